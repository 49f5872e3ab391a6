/* A fill as a GPU's kernel sees it. */
#ifndef SRC_RANDOM_KERNELS_PROBLEM_H
#define SRC_RANDOM_KERNELS_PROBLEM_H

#include "random/kernels/twister.h"
#include "random/kernels/values.h"
#include "runtime/gpu/kernels/divider.h"

/* A tile has a row of words for each thread. */
enum { FILL_THREADS = 256, ROW_WORDS = 16, FILL_TILE = FILL_THREADS * ROW_WORDS };

typedef struct fill_problem {
    fill_recipe recipe;
    void *y;
    int64_t n;
    uint64_t offset; /* the value that y begins with */

    /* A block takes a span of 2^level words. The first begins at `base`. */
    uint64_t base;
    int64_t spans, level;

    uint64_t key, subsequence;
    pumice_six state;      /* at `base` */
    const uint64_t *table; /* Sobol's numbers, or a twister's jumps */
    divider dimensions;
#if !defined(ENGINE) || ENGINE == 9 || ENGINE == 10
    uint32_t twister[TWISTER_MOST_WORDS]; /* at `base`; other kernels have no room for it */
#endif
} fill_problem;

#endif
