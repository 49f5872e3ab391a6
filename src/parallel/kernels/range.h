/* The range of a portable kernel's launch. */
#ifndef SRC_PARALLEL_KERNELS_RANGE_H
#define SRC_PARALLEL_KERNELS_RANGE_H

#include "runtime/gpu/kernels/divider.h"

/* It leads the kernel's parameter, and the caller's arguments follow. Its size is a multiple of 16. */
typedef struct pumice_range {
    int64_t count;
    divider extents[7]; /* the slowest first */
    int64_t firsts[7], steps[7];

    /* For a reduction. */
    int64_t parts;
    int64_t rounds; /* in a part; a power of two */
    void *partials; /* one for each part */
    void *result;   /* NULL if the host joins the parts */
    int64_t joins;  /* this launch joins the parts that the one before made */
    int64_t starts_from_result;
} pumice_range;

#endif
