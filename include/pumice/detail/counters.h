/* The engines that make a block of words from its number: Salmon and others, "Parallel random numbers: as
 * easy as 1, 2, 3". */
#ifndef PUMICE_DETAIL_COUNTERS_H
#define PUMICE_DETAIL_COUNTERS_H

#include <pumice/detail/exact_maths.h>
#include <pumice/engine.h>

#define PUMICE_PHILOX_FACTOR_0 0xd2511f53U
#define PUMICE_PHILOX_FACTOR_1 0xcd9e8d57U
#define PUMICE_PHILOX_KEY_STEP_0 0x9e3779b9U
#define PUMICE_PHILOX_KEY_STEP_1 0xbb67ae85U

/* Four words from the counter's halves. */
PUMICE_INLINE void pumice_philox(uint64_t key, uint64_t low, uint64_t high, uint32_t *x)
{
    x[0] = (uint32_t)low;
    x[1] = (uint32_t)(low >> 32);
    x[2] = (uint32_t)high;
    x[3] = (uint32_t)(high >> 32);
    PUMICE_UNROLLED
    for (uint32_t round = 0; round < 10; round++) {
        const uint64_t first = (uint64_t)x[0] * PUMICE_PHILOX_FACTOR_0;
        const uint64_t second = (uint64_t)x[2] * PUMICE_PHILOX_FACTOR_1;
        x[0] = (uint32_t)(second >> 32) ^ x[1] ^ ((uint32_t)key + round * PUMICE_PHILOX_KEY_STEP_0);
        x[1] = (uint32_t)second;
        x[2] = (uint32_t)(first >> 32) ^ x[3] ^ ((uint32_t)(key >> 32) + round * PUMICE_PHILOX_KEY_STEP_1);
        x[3] = (uint32_t)first;
    }
}

PUMICE_INLINE uint64_t pumice_join_words(const uint32_t *words)
{
    return (uint64_t)words[1] << 32 | words[0];
}

/* Words that depend on a seed and a subsequence, from Philox's blocks 2^63 and up, which no stream reaches.
 */
enum { PUMICE_FOR_STATE = 0, PUMICE_FOR_RETRIES = 1, PUMICE_FOR_SCRAMBLING = 2 };

PUMICE_INLINE void pumice_derive(uint64_t seed, uint64_t subsequence, int purpose, uint64_t block,
                                 uint32_t *words)
{
    pumice_philox(seed, (uint64_t)(128 + purpose) << 56 | block, subsequence, words);
}

PUMICE_INLINE uint64_t pumice_derive_key(uint64_t seed, uint64_t subsequence, int purpose)
{
    uint32_t words[4];
    pumice_derive(seed, subsequence, purpose, 0, words);
    return pumice_join_words(words);
}

/* Twenty rounds on `count` numbers in x, which start as the counter. `key` has room for one more. The
 * rotations are a byte each, for eight rounds, the first round's lowest. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define PUMICE_THREEFRY(name, type, parity)                                                                  \
    PUMICE_INLINE void name(int count, uint64_t rotations_0, uint64_t rotations_1, type *key, type *x)       \
    {                                                                                                        \
        key[count] = parity ^ key[0] ^ key[1] ^ (count == 4 ? key[2] ^ key[3] : 0);                          \
        PUMICE_UNROLLED                                                                                      \
        for (int round = 0; round <= 20; round++) {                                                          \
            PUMICE_UNROLLED                                                                                  \
            for (int k = 0; k < 4; k++)                                                                      \
                if (round % 4 == 0 && k < count)                                                             \
                    x[k] += key[(round / 4 + k) % (count + 1)] + (type)(k == count - 1 ? round / 4 : 0);     \
            PUMICE_UNROLLED                                                                                  \
            for (int k = 0; k < 4; k += 2) {                                                                 \
                const int other = (k + 1 + round % 2 * 2) % count;                                           \
                const int by = (int)((k == 0 ? rotations_0 : rotations_1) >> round % 8 * 8 & 0xff);          \
                if (round < 20 && k < count) {                                                               \
                    x[k] += x[other];                                                                        \
                    x[other] = (x[other] << by | x[other] >> (8 * sizeof(type) - by)) ^ x[k];                \
                }                                                                                            \
            }                                                                                                \
        }                                                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

PUMICE_THREEFRY(pumice_threefry_32, uint32_t, 0x1bd11bdaU)
PUMICE_THREEFRY(pumice_threefry_64, uint64_t, 0x1bd11bdaa9fc1a22U)

PUMICE_INLINE bool pumice_has_counter(int engine)
{
    return engine <= PUMICE_THREEFRY_4X64;
}

PUMICE_INLINE int pumice_block_words(int engine)
{
    return engine == PUMICE_THREEFRY_2X32 ? 2 : engine == PUMICE_THREEFRY_4X64 ? 8 : 4;
}

/* Threefry 2x32 has no room for a subsequence in its counter. */
PUMICE_INLINE uint64_t pumice_counter_key(int engine, uint64_t seed, uint64_t subsequence)
{
    return engine == PUMICE_THREEFRY_2X32 && subsequence != 0
               ? pumice_derive_key(seed, subsequence, PUMICE_FOR_STATE)
               : seed;
}

PUMICE_INLINE void pumice_counter_block(int engine, uint64_t key, uint64_t subsequence, uint64_t block,
                                        uint32_t *words)
{
    uint32_t narrow_key[5] = {(uint32_t)key, (uint32_t)(key >> 32), 0, 0, 0};
    uint32_t narrow[4] = {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)subsequence,
                          (uint32_t)(subsequence >> 32)};
    uint64_t wide_key[5] = {key, 0, 0, 0, 0};
    uint64_t wide[4] = {block, subsequence, 0, 0};
    if (engine == PUMICE_PHILOX)
        pumice_philox(key, block, subsequence, narrow);
    else if (engine == PUMICE_THREEFRY_2X32)
        pumice_threefry_32(2, 0x18101d11061a0f0dU, 0, narrow_key, narrow);
    else if (engine == PUMICE_THREEFRY_4X32)
        pumice_threefry_32(4, 0x12191106170d0b0aU, 0x140a0b14051b151aU, narrow_key, narrow);
    else if (engine == PUMICE_THREEFRY_2X64)
        pumice_threefry_64(2, 0x151820101f0c2a10U, 0, wide_key, wide);
    else
        pumice_threefry_64(4, 0x203a2e190517340eU, 0x20160c2125283910U, wide_key, wide);
    const bool is_wide = engine == PUMICE_THREEFRY_2X64 || engine == PUMICE_THREEFRY_4X64;
    PUMICE_UNROLLED
    for (int k = 0; k < 8; k++)
        if (k < pumice_block_words(engine))
            words[k] = is_wide ? (uint32_t)(wide[k / 2] >> k % 2 * 32) : narrow[k % 4];
}

#endif
