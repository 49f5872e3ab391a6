/* The range of a portable kernel's launch. */
#ifndef SRC_PARALLEL_KERNELS_RANGE_H
#define SRC_PARALLEL_KERNELS_RANGE_H

#include "runtime/gpu/kernels/divider.h"

/* It leads the kernel's parameter, and the caller's arguments follow. */
typedef struct pumice_range {
    int64_t count;
    int64_t rounds;     /* that each block of a reduction takes; a power of two */
    void *partials;     /* 8 bytes for each block of a reduction */
    divider extents[7]; /* the slowest first */
} pumice_range;

#endif
