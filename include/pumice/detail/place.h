/* Where a generator is in its engine's words. */
#ifndef PUMICE_DETAIL_PLACE_H
#define PUMICE_DETAIL_PLACE_H

#include <pumice/detail/exact_maths.h>
#include <pumice/engine.h>

/* A distribution turns each group of `words` words into `values` values, and the offset counts those. Until
 * the first draw both are 0, and the offset counts that draw's values. */
typedef struct pumice_offset {
    uint64_t offset;
    uint32_t words, values;
} pumice_offset;

/* Another size of group starts after all the words that earlier values have touched. */
PUMICE_INLINE void pumice_regroup(pumice_offset *place, uint32_t words, uint32_t values)
{
    if (place->words != 0 && (place->words != words || place->values != values)) {
        const uint64_t used =
            (place->offset / place->values + (place->offset % place->values != 0)) * place->words;
        place->offset = (used / words + (used % words != 0)) * values;
    }
    place->words = words;
    place->values = values;
}

PUMICE_INLINE bool pumice_is_sobol(int engine)
{
    return engine >= PUMICE_SOBOL32;
}

/* A dimension has a shift, and then a direction for each bit of the point's Gray code. */
enum { PUMICE_SOBOL_NUMBERS = 65 };

PUMICE_INLINE uint64_t pumice_sobol_coordinate(const uint64_t *numbers, uint64_t point)
{
    uint64_t x = *numbers++;
    for (uint64_t code = point ^ point >> 1; code != 0; code >>= 1)
        x ^= *numbers++ & (0 - (code & 1));
    return x;
}

/* A quantile is taken in the middle of a coordinate's step. */
PUMICE_INLINE uint32_t pumice_sobol_middle(int engine)
{
    return engine == PUMICE_SOBOL32 || engine == PUMICE_SCRAMBLED_SOBOL32 ? 0x80000000U : 0;
}

#endif
