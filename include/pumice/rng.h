/* Random values inside portable kernels, or in any C code.
 *
 *     PUMICE_KERNEL(walk, (i), ((uint64_t, seed), (float *, x)), {
 *         pumice_rng rng = pumice_rng_start(PUMICE_PHILOX, seed, i);
 *         for (int step = 0; step < 100; step++)
 *             x[i] += pumice_rng_normal_f32(&rng, 0, 1);
 *     });
 *
 * Draws give the very values that random.h's calls do, made in the same order on a generator with the same
 * engine, seed and subsequence. Outside kernels that needs -ffp-contract=off, and no -ffast-math. Nothing is
 * checked: parameters keep to random.h's rules. For f16 and bf16, convert an f32 with half.h. */
#ifndef PUMICE_RNG_H
#define PUMICE_RNG_H

#include <pumice/detail/place.h>
#include <pumice/detail/recurrences.h>
#include <pumice/detail/rejection.h>

/* A plain value, which may be kept in device memory between launches. Its fields are private. */
typedef struct pumice_rng {
    int32_t engine;
    bool has_spare; /* the next value is the second of a pair of normals */
    double spare;
    pumice_offset place;
    uint64_t seed, subsequence, key, retry_key;
    uint64_t held; /* which block `block` is, or how many steps `state` has made */
    uint32_t block[8];
    pumice_six state;
    const uint64_t *numbers;
} pumice_rng;

/* For the engines up to PUMICE_LFSR113, in the same short time for any subsequence. */
PUMICE_INLINE pumice_rng pumice_rng_start(int engine, uint64_t seed, uint64_t subsequence)
{
    const pumice_rng rng = {engine,
                            false,
                            0,
                            {0, 0, 0},
                            seed,
                            subsequence,
                            pumice_counter_key(engine, seed, subsequence),
                            pumice_derive_key(seed, subsequence, PUMICE_FOR_RETRIES),
                            pumice_has_counter(engine) ? ~(uint64_t)0 : 0,
                            {0},
                            pumice_recurrence_start(engine, seed, subsequence),
                            NULL};
    return rng;
}

/* For one of a Sobol generator's dimensions, with the table from pumice_generator_sobol_table. Each draw is
 * that coordinate of the next point. */
PUMICE_INLINE pumice_rng pumice_rng_start_sobol(const uint64_t *table, int64_t dimension)
{
    const pumice_rng rng = {(int32_t)table[0],
                            false,
                            0,
                            {0, 0, 0},
                            table[1],
                            (uint64_t)dimension,
                            0,
                            table[2],
                            0,
                            {0},
                            {{0}},
                            table + 3 + dimension * PUMICE_SOBOL_NUMBERS};
    return rng;
}

/* Drops so many values of the latest draw's distribution or, before any draw, of the first one's. It takes
 * constant time for Philox and Threefry, and otherwise time in the count's logarithm. */
PUMICE_INLINE void pumice_rng_skip(pumice_rng *rng, uint64_t values)
{
    rng->place.offset += values;
    rng->has_spare = false;
}

#include <pumice/detail/rng_words.h>

PUMICE_INLINE uint32_t pumice_rng_u32(pumice_rng *rng)
{
    return pumice_rng_draw(rng).word;
}

PUMICE_INLINE uint64_t pumice_rng_u64(pumice_rng *rng)
{
    uint32_t words[2];
    pumice_rng_take(rng, 2, 1, words);
    return pumice_join_words(words);
}

/* `ends` is a pumice_ends. */
PUMICE_INLINE float pumice_rng_uniform_f32(pumice_rng *rng, float low, float high, int ends)
{
    PUMICE_EXACT_PRAGMA
    return pumice_stretch_f32(pumice_unit_f32(pumice_rng_u32(rng), pumice_lift(ends)), low, high - low,
                              ends == PUMICE_CLOSED_OPEN ? low : pumice_next_f32(low, 1),
                              ends == PUMICE_OPEN_CLOSED ? high : pumice_next_f32(high, -1));
}

PUMICE_INLINE double pumice_rng_uniform_f64(pumice_rng *rng, double low, double high, int ends)
{
    PUMICE_EXACT_PRAGMA
    return pumice_stretch_f64(pumice_unit_f64(pumice_rng_u64(rng), pumice_lift(ends)), low, high - low,
                              ends == PUMICE_CLOSED_OPEN ? low : pumice_next_f64(low, 1),
                              ends == PUMICE_OPEN_CLOSED ? high : pumice_next_f64(high, -1));
}

PUMICE_INLINE float pumice_rng_normal_f32(pumice_rng *rng, float mean, float deviation)
{
    PUMICE_EXACT_PRAGMA
    const float z = pumice_is_sobol(rng->engine) ? pumice_normal_quantile_f32(pumice_rng_u32(rng))
                                                 : (float)pumice_rng_paired_normal(rng, 2);
    return __builtin_fmaf(z, deviation, mean);
}

PUMICE_INLINE double pumice_rng_normal_f64(pumice_rng *rng, double mean, double deviation)
{
    PUMICE_EXACT_PRAGMA
    const double z = pumice_is_sobol(rng->engine)
                         ? pumice_normal_quantile_f64(pumice_rng_u64(rng) | pumice_sobol_middle(rng->engine))
                         : pumice_rng_paired_normal(rng, 4);
    return __builtin_fma(z, deviation, mean);
}

PUMICE_INLINE float pumice_rng_log_normal_f32(pumice_rng *rng, float mean, float deviation)
{
    return pumice_exp_f32(pumice_rng_normal_f32(rng, mean, deviation));
}

PUMICE_INLINE double pumice_rng_log_normal_f64(pumice_rng *rng, double mean, double deviation)
{
    return pumice_exp_f64(pumice_rng_normal_f64(rng, mean, deviation));
}

PUMICE_INLINE float pumice_rng_exponential_f32(pumice_rng *rng, float scale)
{
    PUMICE_EXACT_PRAGMA
    return scale * pumice_exponential_f32(pumice_rng_u32(rng));
}

PUMICE_INLINE double pumice_rng_exponential_f64(pumice_rng *rng, double scale)
{
    PUMICE_EXACT_PRAGMA
    return scale * pumice_exponential_f64(pumice_rng_u64(rng) | pumice_sobol_middle(rng->engine));
}

/* Rounded to float, it is the f32 value. */
PUMICE_INLINE double pumice_rng_gamma(pumice_rng *rng, double shape, double scale)
{
    PUMICE_EXACT_PRAGMA
    return scale * pumice_gamma(pumice_rng_draw(rng), shape);
}

PUMICE_INLINE bool pumice_rng_bernoulli(pumice_rng *rng, double p)
{
    return pumice_is_below(pumice_rng_draw(rng), p);
}

/* Both ends are included. */
PUMICE_INLINE int64_t pumice_rng_integer(pumice_rng *rng, int64_t low, int64_t high)
{
    const uint64_t most = (uint64_t)high - (uint64_t)low;
    uint32_t words[2] = {0, 0};
    const bool few = most < PUMICE_FEW_INTEGERS;
    const pumice_draw d = few ? pumice_rng_take(rng, 1, 1, words + 1) : pumice_rng_take(rng, 2, 1, words);
    return (int64_t)((uint64_t)low + pumice_integer(d, pumice_join_words(words), few ? 32 : 64, most));
}

PUMICE_INLINE int64_t pumice_rng_poisson(pumice_rng *rng, double rate)
{
    return pumice_poisson(pumice_rng_draw(rng), rate);
}

/* With a table from pumice_discrete_table. */
PUMICE_INLINE int64_t pumice_rng_discrete(pumice_rng *rng, int64_t count, const uint64_t *table)
{
    return pumice_discrete(pumice_rng_u64(rng), (uint64_t)count, table);
}

#endif
