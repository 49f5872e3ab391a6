/* Arithmetic on counts and sizes. */
#ifndef SRC_BASE_SIZE_H
#define SRC_BASE_SIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { CACHE_LINE = 64 };

/* No tensor holds or spans more elements, so byte counts and sums of a few extents cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t ceil_div(int64_t a, int64_t b)
{
    /* Small calls, which would feel a division, mostly ask for a single part. */
    return !__builtin_constant_p(b) && a > 0 && a <= b ? 1 : (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple)
{
    return ceil_div(a, multiple) * multiple;
}

static inline size_t whole_lines(size_t bytes)
{
    return (bytes + CACHE_LINE - 1) & ~(size_t)(CACHE_LINE - 1);
}

/* Multiplies two counts. False if the product passes MAX_ELEMENTS. */
static inline bool checked_product(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product) && *product <= MAX_ELEMENTS;
}

/* The largest divisor of `total` up to `most`. Both are positive. */
static inline int64_t largest_divisor(int64_t total, int64_t most)
{
    int64_t divisor = min64(total, most);
    while (total % divisor != 0)
        divisor--;
    return divisor;
}

/* Where part `index` begins when `total` is cut into `parts` that differ by at most one. */
static inline int64_t even_split(int64_t total, int64_t parts, int64_t index)
{
    return total / parts * index + min64(index, total % parts);
}

#endif
