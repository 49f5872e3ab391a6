/* Reductions in vector registers. */
#ifndef SRC_NN_REDUCE_LANES_H
#define SRC_NN_REDUCE_LANES_H

#include "nn/pointwise/formulas.h"
#include "nn/reduce/reduce.h"

ALWAYS_INLINE vf32 lanes_combine(pumice_reduce_mode mode, vf32 total, vf32 term)
{
    return mode == PUMICE_REDUCE_MIN       ? min_or_nan(term, total)
           : mode == PUMICE_REDUCE_MAX     ? max_or_nan(term, total)
           : mode == PUMICE_REDUCE_PRODUCT ? total * term
                                           : total + term;
}

/* Combines the lanes in a fixed order. */
ALWAYS_INLINE float lanes_fold(pumice_reduce_mode mode, vf32 v)
{
    UNROLLED
    for (int distance = VF32_LANES / 2; distance > 0; distance /= 2)
        v = lanes_combine(mode, v, vshuffle(v, vlane_numbers() ^ distance));
    return v[0];
}

/* Lanes from `n` up become `filler`. */
ALWAYS_INLINE vf32 lanes_keep(vf32 v, int64_t n, float filler)
{
    return vselect(vlane_numbers() < (int32_t)n, v, vsplat(filler));
}

/* Combines `count` adjacent elements. Each lane takes a few dozen, and the total is kept in f64. */
ALWAYS_INLINE double reduce_run(pumice_dtype dtype, pumice_reduce_mode mode, const void *x, int64_t count)
{
    enum { CHAINS = 4, STEP = CHAINS * VF32_LANES, BLOCK = 32 * STEP };
    const vf32 identity = vsplat(reduce_identity(mode));
    double total = 0;
    for (int64_t start = 0; start < count; start += BLOCK) {
        const int64_t end = min64(count, start + BLOCK);
        vf32 all = identity;
        int64_t i = start;
        if (end - i >= STEP) {
            vf32 chains[CHAINS] = {identity, identity, identity, identity};
            for (; end - i >= STEP; i += STEP) {
                UNROLLED
                for (int64_t k = 0; k < CHAINS; k++)
                    chains[k] =
                        lanes_combine(mode, chains[k],
                                      vload_as(element_at(x, dtype, i + k * VF32_LANES), dtype, VF32_LANES));
            }
            all = lanes_combine(mode, lanes_combine(mode, chains[0], chains[1]),
                                lanes_combine(mode, chains[2], chains[3]));
        }
        for (; end - i >= VF32_LANES; i += VF32_LANES)
            all = lanes_combine(mode, all, vload_as(element_at(x, dtype, i), dtype, VF32_LANES));
        if (i < end)
            all = lanes_combine(
                mode, all,
                lanes_keep(vload_as(element_at(x, dtype, i), dtype, end - i), end - i, identity[0]));
        const double folded = lanes_fold(mode, all);
        total = start == 0 ? folded : reduce_combine(mode, total, folded);
    }
    return total;
}

#endif
