/* Atomic operations for the bodies of portable kernels.
 *
 *     type pumice_atomic_add_T(type *place, type value)
 *     type pumice_atomic_min_T(type *place, type value)
 *     type pumice_atomic_max_T(type *place, type value)
 *     type pumice_atomic_exchange_T(type *place, type value)
 *     type pumice_atomic_compare_and_swap_T(type *place, type expected, type value)
 *
 * T is i32, u32, i64, u64, f32 or f64. Each returns what `place` held before. It is atomic among the threads
 * of one device, on that device's memory or a group's scratch, and orders no other access.
 *
 * Integer sums wrap. min and max leave NaN if either number is NaN. compare_and_swap compares bits. Sums of
 * floats depend on the order in which threads arrive, and on NVIDIA's GPUs those of f32 flush subnormal
 * values to zero. */
#ifndef PUMICE_ATOMIC_H
#define PUMICE_ATOMIC_H

#include <pumice/half.h>

/* The formatter cannot follow macros that hold definitions, and types take no parentheses. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter) */

/* On unsigned words. A GPU has its own. */
#ifndef PUMICE_WORD_ADD
#define PUMICE_WORD_ADD(place, value) __atomic_fetch_add(place, value, __ATOMIC_RELAXED)
#define PUMICE_WORD_EXCHANGE(place, value) __atomic_exchange_n(place, value, __ATOMIC_RELAXED)
#define PUMICE_WORD_SWAP_IF(place, expected, value) __sync_val_compare_and_swap(place, expected, value)
#define PUMICE_WORD_LOAD(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#endif

/* Replaces `old` by `formula`. Most calls of min and max change nothing, and so write nothing. */
#define PUMICE_UPDATE_BY_SWAP(T, type, word, formula) \
    for (word seen = PUMICE_WORD_LOAD((word *)place);;) { \
        const type old = pumice_word_to_##T(seen); \
        const word wanted = pumice_##T##_to_word(formula); \
        const word found = wanted == seen ? seen : PUMICE_WORD_SWAP_IF((word *)place, seen, wanted); \
        if (found == seen) \
            return old; \
        seen = found; \
    }

#define PUMICE_ADD_INTEGER(T, type, word) return (type)PUMICE_WORD_ADD((word *)place, (word)value);
#ifndef PUMICE_ADD_FLOAT
#define PUMICE_ADD_FLOAT(T, type, word) PUMICE_UPDATE_BY_SWAP(T, type, word, old + value)
#endif

#define PUMICE_DEFINE_ATOMICS(T, type, word, add, is_nan) \
    PUMICE_HALF_INLINE word pumice_##T##_to_word(type number) \
    { \
        word bits; \
        __builtin_memcpy(&bits, &number, sizeof bits); \
        return bits; \
    } \
    PUMICE_HALF_INLINE type pumice_word_to_##T(word bits) \
    { \
        type number; \
        __builtin_memcpy(&number, &bits, sizeof number); \
        return number; \
    } \
    PUMICE_HALF_INLINE type pumice_atomic_add_##T(type *place, type value) \
    { \
        add(T, type, word) \
    } \
    PUMICE_HALF_INLINE type pumice_atomic_min_##T(type *place, type value) \
    { \
        PUMICE_UPDATE_BY_SWAP(T, type, word, is_nan(T, value) || (!is_nan(T, old) && value < old) ? value : old) \
    } \
    PUMICE_HALF_INLINE type pumice_atomic_max_##T(type *place, type value) \
    { \
        PUMICE_UPDATE_BY_SWAP(T, type, word, is_nan(T, value) || (!is_nan(T, old) && value > old) ? value : old) \
    } \
    PUMICE_HALF_INLINE type pumice_atomic_exchange_##T(type *place, type value) \
    { \
        return pumice_word_to_##T(PUMICE_WORD_EXCHANGE((word *)place, pumice_##T##_to_word(value))); \
    } \
    PUMICE_HALF_INLINE type pumice_atomic_compare_and_swap_##T(type *place, type expected, type value) \
    { \
        return pumice_word_to_##T( \
            PUMICE_WORD_SWAP_IF((word *)place, pumice_##T##_to_word(expected), pumice_##T##_to_word(value))); \
    }

/* By the bits, which -ffast-math leaves alone. */
#define PUMICE_NEVER_NAN(T, x) 0
#define PUMICE_IS_NAN_32(T, x) (pumice_##T##_to_word(x) << 1 > 0xff000000U)
#define PUMICE_IS_NAN_64(T, x) (pumice_##T##_to_word(x) << 1 > 0xffe0000000000000ULL)

PUMICE_DEFINE_ATOMICS(i32, int32_t, unsigned, PUMICE_ADD_INTEGER, PUMICE_NEVER_NAN)
PUMICE_DEFINE_ATOMICS(u32, uint32_t, unsigned, PUMICE_ADD_INTEGER, PUMICE_NEVER_NAN)
PUMICE_DEFINE_ATOMICS(i64, int64_t, unsigned long long, PUMICE_ADD_INTEGER, PUMICE_NEVER_NAN)
PUMICE_DEFINE_ATOMICS(u64, uint64_t, unsigned long long, PUMICE_ADD_INTEGER, PUMICE_NEVER_NAN)
PUMICE_DEFINE_ATOMICS(f32, float, unsigned, PUMICE_ADD_FLOAT, PUMICE_IS_NAN_32)
PUMICE_DEFINE_ATOMICS(f64, double, unsigned long long, PUMICE_ADD_FLOAT, PUMICE_IS_NAN_64)

/* NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter) */
/* clang-format on */

#endif
