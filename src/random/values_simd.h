/* The CPU's loops from words to values. Each takes whole vectors of groups, past the end if need be. */
#ifndef SRC_RANDOM_VALUES_SIMD_H
#define SRC_RANDOM_VALUES_SIMD_H

#include "random/generator.h"
#include "simd/simd.h"

enum { BATCH_WORDS = 1024, GROUP_STEP = 16 };

typedef struct batch {
    const uint32_t *words;
    uint64_t group; /* the first */
    int64_t groups, element;
} batch;

typedef void values_function(const random_fill *f, const batch *b, void *values);
extern values_function *const ISA_SYMBOL(random_values)[FILL_KIND_COUNT];

#endif
