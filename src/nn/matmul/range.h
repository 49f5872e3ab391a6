/* Watching the magnitudes of the values that a kernel reads. */
#ifndef SRC_NN_MATMUL_RANGE_H
#define SRC_NN_MATMUL_RANGE_H

#include "nn/matmul/engine.h"
#include "simd/simd.h"

typedef struct vector_range {
    vu32 largest, smallest_negated;
} vector_range;

ALWAYS_INLINE void range_watch(vector_range *range, vf32 v)
{
    const vu32 magnitude = (vu32)vabs(v);
    range->largest = vmax_unsigned(range->largest, magnitude);
    range->smallest_negated = vmax_unsigned(range->smallest_negated, -magnitude);
}

ALWAYS_INLINE uint32_t largest_lane(vu32 v)
{
    uint32_t largest = 0;
    for (int lane = 0; lane < VF32_LANES; lane++)
        largest = v[lane] > largest ? v[lane] : largest;
    return largest;
}

ALWAYS_INLINE void range_report(const vector_range *range, value_range *into)
{
    range_merge(into, &(value_range){largest_lane(range->largest), largest_lane(range->smallest_negated)});
}

#endif
