/* Division by a number that the host knows, as a multiplication. GPUs have no instruction that divides. */
#ifndef SRC_RUNTIME_GPU_KERNELS_DIVIDER_H
#define SRC_RUNTIME_GPU_KERNELS_DIVIDER_H

#include <stdint.h>

typedef struct divider {
    int64_t value;
    uint64_t magic;
    int64_t shift;
} divider;

#ifdef ENTRY
/* Divides `*number`, which is not negative, and returns the remainder. */
ALWAYS_INLINE int64_t divide(int64_t *number, const divider *by)
{
    const int64_t quotient = (int64_t)(multiply_high((uint64_t)*number * 2, by->magic) >> (int)by->shift);
    const int64_t remainder = *number - quotient * by->value;
    *number = quotient;
    return remainder;
}
#else
/* Granlund and Montgomery, "Division by invariant integers using multiplication", theorem 4.2, for 63 bits. A
 * zero, by which nothing is divided, counts as one. */
static inline divider divider_of(int64_t value)
{
    if (value <= 1)
        return (divider){1, (UINT64_C(1) << 63) + 1, 0};
    const int shift = 64 - __builtin_clzll((uint64_t)value - 1);
    return (divider){value, (uint64_t)(((unsigned __int128)1 << (63 + shift)) / (uint64_t)value) + 1, shift};
}
#endif

#endif
