/* From an engine's words to a distribution's values, for every device and for users' kernels. */
#ifndef PUMICE_DETAIL_DISTRIBUTIONS_H
#define PUMICE_DETAIL_DISTRIBUTIONS_H

#include <pumice/detail/counters.h>

/* The next number up from x, if `direction` is 1, or down, if it is -1. */
PUMICE_INLINE float pumice_next_f32(float x, int direction)
{
    const uint32_t bits = x == 0 ? (direction < 0 ? 0x80000000U : 0) : pumice_f32_bits(x);
    return pumice_f32_from_bits(bits + ((bits >> 31 == 0) == (direction > 0) ? 1 : ~0U));
}

PUMICE_INLINE double pumice_next_f64(double x, int direction)
{
    const uint64_t bits = x == 0 ? (uint64_t)(direction < 0) << 63 : pumice_f64_bits(x);
    return pumice_f64_from_bits(bits + ((bits >> 63 == 0) == (direction > 0) ? 1 : ~(uint64_t)0));
}

/* Where in its step a uniform value lies. */
PUMICE_INLINE float pumice_lift(int ends)
{
    return ends == PUMICE_OPEN_CLOSED ? 1 : ends == PUMICE_OPEN_OPEN ? 0.5F : 0;
}

/* Rounding could reach an open end, so a uniform value is kept from `lowest` to `highest`. */
PUMICE_INLINE float pumice_stretch_f32(float unit, float low, float width, float lowest, float highest)
{
    PUMICE_EXACT_PRAGMA
    const float value = __builtin_fmaf(unit, width, low);
    const float not_low = value > lowest ? value : lowest;
    return not_low < highest ? not_low : highest;
}

PUMICE_INLINE double pumice_stretch_f64(double unit, double low, double width, double lowest, double highest)
{
    PUMICE_EXACT_PRAGMA
    const double value = __builtin_fma(unit, width, low);
    const double not_low = value > lowest ? value : lowest;
    return not_low < highest ? not_low : highest;
}

PUMICE_INLINE float pumice_unit_f32(uint32_t word, float lift)
{
    PUMICE_EXACT_PRAGMA
    return __builtin_fmaf((float)(int32_t)(word >> 8), 0x1p-24F, lift * 0x1p-24F);
}

PUMICE_INLINE double pumice_unit_f64(uint64_t x, double lift)
{
    PUMICE_EXACT_PRAGMA
    return __builtin_fma(lift, 0x1p-53, pumice_fraction(x >> 11 << 11));
}

/* In (0, 1], with all the word's bits near 0, where they make the tails. */
PUMICE_INLINE float pumice_fine_unit_f32(uint32_t word)
{
    PUMICE_EXACT_PRAGMA
    return __builtin_fmaf((float)word, 0x1p-32F, 0x1p-33F);
}

/* Two standard normals, by Box and Muller's method. */
PUMICE_INLINE void pumice_normal_pair_f32(float unit, uint32_t angle, float *pair)
{
    PUMICE_EXACT_PRAGMA
    pumice_circle_f32(__builtin_sqrtf(-2 * pumice_log_f32(unit)), angle, pair);
}

PUMICE_INLINE void pumice_normal_pair_f64(double unit, uint64_t angle, double *pair)
{
    PUMICE_EXACT_PRAGMA
    pumice_circle_f64(__builtin_sqrt(-2 * pumice_log_f64(unit)), angle, pair);
}

PUMICE_INLINE float pumice_exponential_f32(uint32_t word)
{
    PUMICE_EXACT_PRAGMA
    const uint32_t least = 0x81; /* whose unit does not round to 1 */
    return -pumice_log_f32(__builtin_fmaf((float)(0 - (word > least ? word : least)), 0x1p-32F, -0x1p-33F));
}

PUMICE_INLINE double pumice_exponential_f64(uint64_t x)
{
    PUMICE_EXACT_PRAGMA
    const uint64_t least = 0x401;
    return -pumice_log_f64(pumice_fraction(0 - (x > least ? x : least)));
}

/* A value's first word, and the key and place from which it draws whatever more it needs. */
typedef struct pumice_draw {
    uint64_t key, position;
    uint32_t word;
} pumice_draw;

PUMICE_INLINE void pumice_retry(pumice_draw d, uint32_t trial, uint32_t *words)
{
    pumice_philox(d.key, d.position, (uint64_t)trial << 32 | d.word, words);
}

/* Whether a uniform number, whose first 32 bits are the word, is below p. */
PUMICE_INLINE bool pumice_is_below(pumice_draw d, double p)
{
    PUMICE_EXACT_PRAGMA
    const double left = __builtin_fma(p, 0x1p32, -(double)d.word);
    if (left <= 0 || left >= 1)
        return left > 0;
    uint32_t more[4];
    pumice_retry(d, 0, more);
    return pumice_fraction(pumice_join_words(more)) < left;
}

PUMICE_INLINE uint64_t pumice_multiply_high(uint64_t a, uint64_t b)
{
    const uint64_t middle = (a >> 32) * (b & 0xffffffffU) + ((a & 0xffffffffU) * (b & 0xffffffffU) >> 32);
    const uint64_t other = (a & 0xffffffffU) * (b >> 32) + (middle & 0xffffffffU);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
}

/* An integer takes one word if it has no more values than this, and otherwise two. */
#define PUMICE_FEW_INTEGERS 0x100000U

/* From 0 to `most`, by Lemire's method. `x` has its `bits` at the top. */
PUMICE_INLINE uint64_t pumice_integer(pumice_draw d, uint64_t x, int bits, uint64_t most)
{
    const uint64_t count = most + 1;
    const uint64_t mask = ~(uint64_t)0 >> (64 - bits);
    for (uint32_t trial = 0; count != 0; trial++) {
        const uint64_t rest = x * count >> (64 - bits);
        if (rest >= count || rest >= (mask - most) % count)
            return pumice_multiply_high(x, count);
        uint32_t more[4];
        pumice_retry(d, trial, more);
        x = pumice_join_words(more) << (64 - bits);
    }
    return x;
}

/* Walker's alias method. An entry has the index of its alias, above its own share of 2^32. */
PUMICE_INLINE uint32_t pumice_discrete(uint64_t x, uint64_t count, const uint64_t *table)
{
    const uint64_t index = pumice_multiply_high(x, count);
    return (uint32_t)(x * count >> 32 < (table[index] & 0xffffffffU) ? index : table[index] >> 32);
}

#endif
