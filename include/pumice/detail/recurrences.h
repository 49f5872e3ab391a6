/* The engines that step a state of up to six words: Marsaglia's XORWOW, and L'Ecuyer's LFSR113, MRG32k3a and
 * MRG31k3p. Each is linear, so n steps are a polynomial in one step: x^n modulo the characteristic
 * polynomial. */
#ifndef PUMICE_DETAIL_RECURRENCES_H
#define PUMICE_DETAIL_RECURRENCES_H

#include <pumice/detail/counters.h>

/* A state or a polynomial. An MRG has three words for each of its halves, the oldest or lowest first. The
 * others have bits; XORWOW's last word is its running sum, or the number of steps. */
typedef struct pumice_six {
    uint32_t w[6];
} pumice_six;

#define PUMICE_MRG32_M1 4294967087U
#define PUMICE_MRG32_M2 4294944443U
#define PUMICE_MRG31_M1 2147483647U
#define PUMICE_MRG31_M2 2147462579U
#define PUMICE_XORWOW_INCREMENT 362437U

/* Macros, so that they serve vectors too. Each makes a step on the words s, and sets `word`. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PUMICE_XORWOW_STEP(type, s, word)                                                                    \
    do {                                                                                                     \
        const type oldest = s[0] ^ s[0] >> 2;                                                                \
        s[0] = s[1], s[1] = s[2], s[2] = s[3], s[3] = s[4];                                                  \
        s[4] ^= s[4] << 4 ^ oldest ^ oldest << 1;                                                            \
        s[5] += PUMICE_XORWOW_INCREMENT;                                                                     \
        word = s[4] + s[5];                                                                                  \
    } while (0)

#define PUMICE_TAUSWORTHE(z, bits, q, s) ((z & ~0U << (32 - bits)) << s ^ (z << q ^ z) >> (bits - s))
#define PUMICE_LFSR113_STEP(type, s, word)                                                                   \
    do {                                                                                                     \
        s[0] = PUMICE_TAUSWORTHE(s[0], 31, 6, 18);                                                           \
        s[1] = PUMICE_TAUSWORTHE(s[1], 29, 2, 2);                                                            \
        s[2] = PUMICE_TAUSWORTHE(s[2], 28, 13, 7);                                                           \
        s[3] = PUMICE_TAUSWORTHE(s[3], 25, 3, 13);                                                           \
        word = s[0] ^ s[1] ^ s[2] ^ s[3];                                                                    \
    } while (0)

/* sum = (sum + term) % m, where the sum is below 2m and m below 2^31. */
#define PUMICE_ADD_MODULO(sum, term, m) (sum += (term) - (m), sum += (m) & (0 - (sum >> 31)))

/* The engine gives 31 bits. A word's lowest is that of the second half, on which the difference does not
 * depend. */
#define PUMICE_MRG31K3P_STEP(type, s, word)                                                                  \
    do {                                                                                                     \
        type first = s[0];                                                                                   \
        PUMICE_ADD_MODULO(first, (s[0] << 8 >> 1 | s[0] >> 24), PUMICE_MRG31_M1);                            \
        PUMICE_ADD_MODULO(first, (s[1] << 23 >> 1 | s[1] >> 9), PUMICE_MRG31_M1);                            \
        type both = s[3];                                                                                    \
        PUMICE_ADD_MODULO(both, s[5], PUMICE_MRG31_M2);                                                      \
        type second = s[3];                                                                                  \
        PUMICE_ADD_MODULO(second, both << 16 >> 1, PUMICE_MRG31_M2);                                         \
        PUMICE_ADD_MODULO(second, (both >> 16) * 21069, PUMICE_MRG31_M2);                                    \
        s[0] = s[1], s[1] = s[2], s[2] = first, s[3] = s[4], s[4] = s[5], s[5] = second;                     \
        PUMICE_ADD_MODULO(first, PUMICE_MRG31_M1 - 1 - second, PUMICE_MRG31_M1);                             \
        word = first << 1 | (second & 1);                                                                    \
    } while (0)

/* Spreads MRG32k3a's results, less one, over all 32 bits. */
#define PUMICE_MRG32_WORD(result) ((result) + (((result) >> 16) * 209 >> 16))

/* Moves the state of XORWOW or LFSR113 on by the steps that the polynomial stands for. Its words move down
 * and are not indexed, so that they stay in a GPU's registers. */
#define PUMICE_JUMP_BITS(type, step, degree, polynomial, s)                                                  \
    do {                                                                                                     \
        pumice_six left = polynomial;                                                                        \
        type sum[6] = {s[0] & 0, s[0] & 0, s[0] & 0,                                                         \
                       s[0] & 0, s[0] & 0, s[5] + left.w[5] * PUMICE_XORWOW_INCREMENT};                      \
        type unused;                                                                                         \
        for (int first = 0; first < degree; first += 32) {                                                   \
            for (int i = 0; i < 32; i++) {                                                                   \
                PUMICE_UNROLLED                                                                              \
                for (int k = 0; k < 5; k++)                                                                  \
                    sum[k] ^= s[k] & (0 - (left.w[0] >> i & 1));                                             \
                step(type, s, unused);                                                                       \
            }                                                                                                \
            left.w[0] = left.w[1], left.w[1] = left.w[2], left.w[2] = left.w[3], left.w[3] = left.w[4];      \
        }                                                                                                    \
        (void)unused;                                                                                        \
        PUMICE_UNROLLED                                                                                      \
        for (int k = 0; k < 6; k++)                                                                          \
            s[k] = sum[k];                                                                                   \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

PUMICE_INLINE bool pumice_is_mrg(int engine)
{
    return engine == PUMICE_MRG32K3A || engine == PUMICE_MRG31K3P;
}

PUMICE_INLINE uint32_t pumice_mrg_modulus(int engine, int half)
{
    return engine == PUMICE_MRG32K3A ? (half == 0 ? PUMICE_MRG32_M1 : PUMICE_MRG32_M2)
                                     : (half == 0 ? PUMICE_MRG31_M1 : PUMICE_MRG31_M2);
}

/* What a half's word k is multiplied by, towards its next. */
PUMICE_INLINE uint32_t pumice_mrg_factor(int engine, int half, int k)
{
    const uint32_t factors[2][2][3] = {
        {{PUMICE_MRG32_M1 - 810728, 1403580, 0}, {PUMICE_MRG32_M2 - 1370589, 0, 527612}},
        {{129, 1 << 22, 0}, {32769, 0, 32768}}};
    return factors[engine == PUMICE_MRG31K3P][half][k];
}

/* From 1 to the first modulus, for the step just made. */
PUMICE_INLINE uint32_t pumice_mrg32_result(const pumice_six *s)
{
    return s->w[2] - s->w[5] + (s->w[2] <= s->w[5] ? PUMICE_MRG32_M1 : 0);
}

PUMICE_INLINE uint32_t pumice_recurrence_step(int engine, pumice_six *state)
{
    uint32_t *s = state->w;
    uint32_t word;
    if (engine == PUMICE_XORWOW) {
        PUMICE_XORWOW_STEP(uint32_t, s, word);
    } else if (engine == PUMICE_LFSR113) {
        PUMICE_LFSR113_STEP(uint32_t, s, word);
    } else if (engine == PUMICE_MRG31K3P) {
        PUMICE_MRG31K3P_STEP(uint32_t, s, word);
    } else {
        const uint64_t first = (uint64_t)1403580 * s[1] + (uint64_t)810728 * (PUMICE_MRG32_M1 - s[0]);
        const uint64_t second = (uint64_t)527612 * s[5] + (uint64_t)1370589 * (PUMICE_MRG32_M2 - s[3]);
        s[0] = s[1], s[1] = s[2], s[2] = (uint32_t)(first % PUMICE_MRG32_M1);
        s[3] = s[4], s[4] = s[5], s[5] = (uint32_t)(second % PUMICE_MRG32_M2);
        word = PUMICE_MRG32_WORD(pumice_mrg32_result(state) - 1);
    }
    return word;
}

/* No part of it is all zeros. */
PUMICE_INLINE pumice_six pumice_recurrence_start(int engine, uint64_t seed, uint64_t subsequence)
{
    uint32_t words[8];
    pumice_derive(seed, subsequence, PUMICE_FOR_STATE, 0, words);
    pumice_derive(seed, subsequence, PUMICE_FOR_STATE, 1, words + 4);
    pumice_six s;
    PUMICE_UNROLLED
    for (int k = 0; k < 6; k++)
        s.w[k] = pumice_is_mrg(engine) ? 1 + words[k] % (pumice_mrg_modulus(engine, k / 3) - 1)
                                       : words[k] | (k == 0 || engine == PUMICE_LFSR113 ? 128 : 0);
    return s;
}

/* The polynomial times x. */
PUMICE_INLINE pumice_six pumice_one_more_step(int engine, pumice_six a)
{
    const uint32_t characteristic[2][5] = {{0x60001, 0x8610030, 0x62121, 0xf3c0035, 0xf0e},
                                           {0xb540d7e9, 0xb3826e2a, 0x9797b7d6, 0x22768, 0}};
    const uint32_t overflows = engine == PUMICE_XORWOW ? a.w[4] >> 31 : a.w[3] >> 16 & 1;
    pumice_six next;
    PUMICE_UNROLLED
    for (int k = 0; k < 6; k++) {
        const int half = k / 3;
        if (pumice_is_mrg(engine))
            next.w[k] = (uint32_t)(((uint64_t)a.w[3 * half + 2] * pumice_mrg_factor(engine, half, k % 3) +
                                    (k % 3 > 0 ? a.w[(k + 5) % 6] : 0)) %
                                   pumice_mrg_modulus(engine, half));
        else
            next.w[k] = k == 5 ? a.w[5] + 1
                               : (a.w[k] << 1 | (k > 0 ? a.w[(k + 5) % 6] >> 31 : 0)) ^
                                     (characteristic[engine == PUMICE_LFSR113][k % 5] & (0 - overflows));
    }
    return next;
}

/* The sum of a's coefficients, each times what so many steps make of b, which is a state or a polynomial. */
PUMICE_INLINE pumice_six pumice_apply(int engine, bool to_state, pumice_six a, pumice_six b)
{
#define PUMICE_EITHER_STEP(type, s, word)                                                                    \
    (word) = to_state ? pumice_recurrence_step(engine, &b) : (b = pumice_one_more_step(engine, b), 0)
    if (!pumice_is_mrg(engine)) {
        const uint32_t steps = a.w[5] + b.w[5];
        PUMICE_JUMP_BITS(uint32_t, PUMICE_EITHER_STEP, (engine == PUMICE_XORWOW ? 160 : 113), a, b.w);
        b.w[5] = to_state ? b.w[5] : steps;
        return b;
    }
    uint64_t sums[6] = {0};
    PUMICE_UNROLLED
    for (int i = 0; i < 3; i++) {
        PUMICE_UNROLLED
        for (int k = 0; k < 6; k++)
            sums[k] = (sums[k] + (uint64_t)a.w[k / 3 * 3 + i] * b.w[k]) % pumice_mrg_modulus(engine, k / 3);
        uint32_t unused;
        PUMICE_EITHER_STEP(, , unused);
        (void)unused;
    }
    PUMICE_UNROLLED
    for (int k = 0; k < 6; k++)
        b.w[k] = (uint32_t)sums[k];
    return b;
#undef PUMICE_EITHER_STEP
}

#define PUMICE_WITH_RECURRENCE(engine, function, ...)                                                        \
    ((engine) == PUMICE_XORWOW     ? function(PUMICE_XORWOW, __VA_ARGS__)                                    \
     : (engine) == PUMICE_LFSR113  ? function(PUMICE_LFSR113, __VA_ARGS__)                                   \
     : (engine) == PUMICE_MRG32K3A ? function(PUMICE_MRG32K3A, __VA_ARGS__)                                  \
                                   : function(PUMICE_MRG31K3P, __VA_ARGS__))

/* Jumps are rare and long, so they stay out of line. */
#ifndef PUMICE_OUT_OF_LINE
#define PUMICE_OUT_OF_LINE static __attribute__((noinline, unused))
#endif

PUMICE_OUT_OF_LINE pumice_six pumice_multiply(int engine, pumice_six a, pumice_six b)
{
    return PUMICE_WITH_RECURRENCE(engine, pumice_apply, false, a, b);
}

PUMICE_OUT_OF_LINE pumice_six pumice_jump(int engine, pumice_six polynomial, pumice_six state)
{
    return PUMICE_WITH_RECURRENCE(engine, pumice_apply, true, polynomial, state);
}

PUMICE_INLINE pumice_six pumice_no_steps(int engine)
{
    const pumice_six one = {{1, 0, 0, pumice_is_mrg(engine), 0, 0}};
    return one;
}

/* The polynomial for so many steps. */
PUMICE_OUT_OF_LINE pumice_six pumice_steps(int engine, uint64_t count)
{
    pumice_six power = pumice_no_steps(engine);
    for (int bit = 63; bit >= 0; bit--) {
        if (count >> bit > 1)
            power = pumice_multiply(engine, power, power);
        if (count >> bit & 1)
            power = PUMICE_WITH_RECURRENCE(engine, pumice_one_more_step, power);
    }
    return power;
}

PUMICE_OUT_OF_LINE pumice_six pumice_recurrence_skip(int engine, uint64_t count, pumice_six state)
{
    if (count > (pumice_is_mrg(engine) ? 64 : 2048))
        return pumice_jump(engine, pumice_steps(engine, count), state);
    for (; count > 0; count--)
        pumice_recurrence_step(engine, &state);
    return state;
}

#endif
