/* What a fill makes of each group of words, on the CPU and on GPUs. */
#ifndef SRC_RANDOM_KERNELS_VALUES_H
#define SRC_RANDOM_KERNELS_VALUES_H

#include "base/size.h"

#include <math.h>
#include <pumice/rng.h>

/* The floats are numbered as pumice_dtype. */
enum { AS_F32 = 1, AS_F64, AS_F16, AS_BF16, AS_8_BITS, AS_16_BITS, AS_32_BITS, AS_64_BITS };

/* X(name, words in a group, its values, their type). A kind in f64 follows its twin in f32. */
#define FILL_KINDS(X)                                                                                        \
    X(BITS_8, 1, 4, AS_8_BITS)                                                                               \
    X(BITS_16, 1, 2, AS_16_BITS)                                                                             \
    X(BITS_32, 1, 1, AS_32_BITS)                                                                             \
    X(BITS_64, 2, 1, AS_64_BITS)                                                                             \
    X(TOP_BITS, 1, 1, AS_32_BITS)                                                                            \
    X(UNIFORM_32, 1, 1, AS_F32)                                                                              \
    X(UNIFORM_64, 2, 1, AS_F64)                                                                              \
    X(NORMAL_32, 2, 2, AS_F32)                                                                               \
    X(NORMAL_64, 4, 2, AS_F64)                                                                               \
    X(LOG_NORMAL_32, 2, 2, AS_F32)                                                                           \
    X(LOG_NORMAL_64, 4, 2, AS_F64)                                                                           \
    X(QUANTILE_32, 1, 1, AS_F32)                                                                             \
    X(QUANTILE_64, 2, 1, AS_F64)                                                                             \
    X(LOG_QUANTILE_32, 1, 1, AS_F32)                                                                         \
    X(LOG_QUANTILE_64, 2, 1, AS_F64)                                                                         \
    X(EXPONENTIAL_32, 1, 1, AS_F32)                                                                          \
    X(EXPONENTIAL_64, 2, 1, AS_F64)                                                                          \
    X(GAMMA, 1, 1, AS_F64)                                                                                   \
    X(BERNOULLI, 1, 1, AS_32_BITS)                                                                           \
    X(FEW_INTEGERS, 1, 1, AS_32_BITS)                                                                        \
    X(MANY_INTEGERS, 2, 1, AS_64_BITS)                                                                       \
    X(SMALL_POISSON, 1, 1, AS_32_BITS)                                                                       \
    X(LARGE_POISSON, 1, 1, AS_64_BITS)                                                                       \
    X(POISSON_EACH, 1, 1, AS_64_BITS)                                                                        \
    X(DISCRETE, 2, 1, AS_32_BITS)                                                                            \
    X(PERMUTATION, 4, 1, AS_64_BITS)

#define KIND_ENUMERATOR(name, words, values, type) name,
typedef enum fill_kind { FILL_KINDS(KIND_ENUMERATOR) FILL_KIND_COUNT } fill_kind;

typedef struct kind_form {
    int words, values, type;
} kind_form;

ALWAYS_INLINE kind_form form_of(int kind)
{
#define KIND_FORM(name, words, values, type) {words, values, type},
    static const kind_form forms[] = {FILL_KINDS(KIND_FORM)};
    return forms[kind];
}

ALWAYS_INLINE int type_bytes(int type)
{
    return type == AS_8_BITS                      ? 1
           : type == AS_F64 || type == AS_64_BITS ? 8
           : type == AS_F32 || type == AS_32_BITS ? 4
                                                  : 2;
}

typedef struct fill_recipe {
    int32_t kind, type;     /* the type is the output's */
    double first, second;   /* low and width; mean and deviation; shape and scale; or the one parameter */
    double lowest, highest; /* of a uniform */
    uint64_t low, most;     /* added to integers; their largest before that, a table's size, or a shift */
    const void *table;      /* a discrete one, or rates, which are f64 if `most` is 8 */
    float lift;

    /* From the generator. */
    uint32_t middle;
    uint64_t retry_key, positions_per_group;
} fill_recipe;

ALWAYS_INLINE pumice_draw draw_of(const fill_recipe *r, uint64_t group, uint32_t word)
{
    const pumice_draw d = {r->retry_key, group * r->positions_per_group, word};
    return d;
}

PUMICE_INLINE uint64_t scaled_f32(const fill_recipe *r, bool exponential, float z)
{
    const float value = fmaf(z, (float)r->second, (float)r->first);
    return pumice_f32_bits(exponential ? pumice_exp_f32(value) : value);
}

PUMICE_INLINE uint64_t scaled_f64(const fill_recipe *r, bool exponential, double z)
{
    const double value = fma(z, r->second, r->first);
    return pumice_f64_bits(exponential ? pumice_exp_f64(value) : value);
}

PUMICE_INLINE uint64_t stretched_f32(const fill_recipe *r, float unit)
{
    return pumice_f32_bits(
        pumice_stretch_f32(unit, (float)r->first, (float)r->second, (float)r->lowest, (float)r->highest));
}

PUMICE_INLINE uint64_t stretched_f64(const fill_recipe *r, double unit)
{
    return pumice_f64_bits(pumice_stretch_f64(unit, r->first, r->second, r->lowest, r->highest));
}

ALWAYS_INLINE double rate_at(const void *rates, uint64_t bytes, int64_t i)
{
    return bytes == 8 ? ((const double *)rates)[i] : ((const float *)rates)[i];
}

/* The bits of a kind's one value. x is the group's word, or its two. */
PUMICE_INLINE uint64_t single_value(int kind, const fill_recipe *r, uint64_t x, pumice_draw d,
                                    int64_t element)
{
    switch (kind) {
    case TOP_BITS:
        return d.word >> (int)r->most;
    case UNIFORM_32:
        return stretched_f32(r, pumice_unit_f32(d.word, r->lift));
    case UNIFORM_64:
        return stretched_f64(r, pumice_unit_f64(x, r->lift));
    case QUANTILE_32:
    case LOG_QUANTILE_32:
        return scaled_f32(r, kind == LOG_QUANTILE_32, pumice_normal_quantile_f32(d.word));
    case QUANTILE_64:
    case LOG_QUANTILE_64:
        return scaled_f64(r, kind == LOG_QUANTILE_64, pumice_normal_quantile_f64(x | r->middle));
    case EXPONENTIAL_32:
        return pumice_f32_bits((float)r->second * pumice_exponential_f32(d.word));
    case EXPONENTIAL_64:
        return pumice_f64_bits(r->second * pumice_exponential_f64(x | r->middle));
    case GAMMA:
        return pumice_f64_bits(r->second * pumice_gamma(d, r->first));
    case BERNOULLI:
        return pumice_is_below(d, r->first);
    case FEW_INTEGERS:
        return pumice_integer(d, x << 32, 32, r->most);
    case MANY_INTEGERS:
        return pumice_integer(d, x, 64, r->most);
    case SMALL_POISSON:
    case LARGE_POISSON:
        return (uint64_t)pumice_poisson(d, r->first);
    case POISSON_EACH:
        return (uint64_t)pumice_poisson(d, rate_at(r->table, r->most, element));
    case DISCRETE:
        return pumice_discrete(x, r->most, (const uint64_t *)r->table);
    default:
        return x;
    }
}

/* The bits of a group's values. `element` is the place of its first in the output. */
PUMICE_INLINE void group_values(int kind, const fill_recipe *r, const uint32_t *words, uint64_t group,
                                int64_t element, uint64_t *values)
{
    const kind_form form = form_of(kind);
    uint64_t x[2] = {words[0], 0};
    if (form.words > 1)
        __builtin_memcpy(x, words, sizeof *x);
    if (kind == NORMAL_32 || kind == LOG_NORMAL_32) {
        float pair[2];
        pumice_normal_pair_f32(pumice_fine_unit_f32(words[0]), words[1], pair);
        values[0] = scaled_f32(r, kind == LOG_NORMAL_32, pair[0]);
        values[1] = scaled_f32(r, kind == LOG_NORMAL_32, pair[1]);
    } else if (kind == NORMAL_64 || kind == LOG_NORMAL_64) {
        double pair[2];
        __builtin_memcpy(x + 1, words + 2, sizeof *x);
        pumice_normal_pair_f64(pumice_fraction(x[0] | 1), x[1], pair);
        values[0] = scaled_f64(r, kind == LOG_NORMAL_64, pair[0]);
        values[1] = scaled_f64(r, kind == LOG_NORMAL_64, pair[1]);
    } else if (form.values > 1) {
        values[0] = x[0];
        values[1] = x[0] >> 32 / form.values;
        values[2] = x[0] >> 16;
        values[3] = x[0] >> 24;
    } else {
        values[0] = single_value(kind, r, x[0], draw_of(r, group, words[form.words - 1]), element);
    }
}

ALWAYS_INLINE void store_bits(int type, uint64_t bits, void *y, int64_t i)
{
    if (type_bytes(type) == 4)
        ((uint32_t *)y)[i] = (uint32_t)bits;
    else if (type_bytes(type) == 8)
        ((uint64_t *)y)[i] = bits;
    else if (type_bytes(type) == 2)
        ((uint16_t *)y)[i] = (uint16_t)bits;
    else
        ((uint8_t *)y)[i] = (uint8_t)bits;
}

/* From a kind's type to the output's. */
PUMICE_INLINE uint64_t converted(int from, int to, uint64_t low, uint64_t bits)
{
    if (from >= AS_8_BITS || from == to)
        return from >= AS_8_BITS ? bits + low : bits;
    const float value =
        from == AS_F64 ? (float)pumice_f64_from_bits(bits) : pumice_f32_from_bits((uint32_t)bits);
    return to == AS_F16    ? pumice_f32_to_f16(value)
           : to == AS_BF16 ? pumice_f32_to_bf16(value)
                           : pumice_f32_bits(value);
}

#endif
