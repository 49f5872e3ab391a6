/* The Mersenne twisters: Matsumoto and Nishimura's MT19937, and Saito and Matsumoto's MTGP32 of period
 * 2^11213 - 1, with the first parameter set that cuRAND has. Each extends a sequence x, whose last words are
 * its state. */
#ifndef SRC_RANDOM_KERNELS_TWISTER_H
#define SRC_RANDOM_KERNELS_TWISTER_H

#include "base/size.h"

#include <pumice/engine.h>

/* A polynomial has a bit for each power of one step. A jump of 2^level steps is x^(2^level), reduced. */
enum { TWISTER_MOST_WORDS = 624, TWISTER_TILE = 4096, POLYNOMIAL_WORDS = 312 };

ALWAYS_INLINE bool is_twister(int engine)
{
    return engine == PUMICE_MT19937 || engine == PUMICE_MTGP32;
}

ALWAYS_INLINE int twister_words(int engine)
{
    return engine == PUMICE_MT19937 ? 624 : 351;
}

ALWAYS_INLINE int twister_degree(int engine)
{
    return engine == PUMICE_MT19937 ? 19937 : 11213;
}

ALWAYS_INLINE int twister_middle(int engine)
{
    return engine == PUMICE_MT19937 ? 397 : 88;
}

ALWAYS_INLINE uint32_t if_bit(uint32_t word, int bit, uint32_t value)
{
    return value & (uint32_t)((int32_t)(word << (31 - bit)) >> 31);
}

/* The word that follows the state at x. */
ALWAYS_INLINE uint32_t twister_next(int engine, const uint32_t *x)
{
    if (engine == PUMICE_MT19937)
        return x[397] ^ (x[1] ^ ((x[0] ^ x[1]) & 0x80000000U)) >> 1 ^ if_bit(x[1], 0, 0x9908b0dfU);
    const uint32_t joined = (x[0] & 0xfff80000U) ^ x[1];
    const uint32_t y = joined ^ joined << 19 ^ x[88] >> 5;
    return y ^ if_bit(y, 0, 0xaba4d62cU) ^ if_bit(y, 1, 0xbb076f87U) ^ if_bit(y, 2, 0x22000000U) ^
           if_bit(y, 3, 0x95baU);
}

/* The result of that step. */
ALWAYS_INLINE uint32_t twister_temper(int engine, const uint32_t *x)
{
    uint32_t y = x[twister_words(engine)];
    if (engine == PUMICE_MT19937) {
        y ^= y >> 11;
        y ^= y << 7 & 0x9d2c5680U;
        y ^= y << 15 & 0xefc60000U;
        return y ^ y >> 18;
    }
    const uint32_t half = x[87] ^ x[87] >> 16;
    const uint32_t t = half ^ half >> 8;
    return y ^ if_bit(t, 0, 0x06100000U) ^ if_bit(t, 1, 0x25d80000U) ^ if_bit(t, 2, 0x282c0000U) ^
           if_bit(t, 3, 0x3302de00U);
}

#endif
