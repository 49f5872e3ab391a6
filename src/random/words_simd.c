/* Any stretch of an engine's words, on the CPU. */
#include "random/generator.h"
#include "simd/simd.h"

#include <string.h>

enum { PHILOX_WORDS = 4 * VF64_LANES, PHILOX_CHAINS = VECTOR_REGISTERS / 8 };

/* Clang unrolls well only to a bound that is constant before inlining. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define EACH_CHAIN(c) UNROLLED for (int64_t c = 0; c < PHILOX_CHAINS; c++) if (c < chains)

/* A lane of 64 bits holds a block's word in its lower half, and whatever is left over in its upper. Several
 * vectors hide the multiplier's latency. */
ALWAYS_INLINE void philox_vectors(int chains, const vu64 *keys, uint64_t subsequence, uint64_t block,
                                  uint32_t *words)
{
    vu64 order;
    UNROLLED
    for (int lane = 0; lane < VF64_LANES; lane++)
        order[lane] = (uint64_t)lane / 2 + (uint64_t)lane % 2 * (VF64_LANES / 2);
    const vu64 zero = {0};
    vu64 x[PHILOX_CHAINS][4];
    EACH_CHAIN(c)
    {
        x[c][0] = order + block + (uint64_t)c * VF64_LANES;
        x[c][1] = x[c][0] >> 32;
        x[c][2] = zero + subsequence;
        x[c][3] = x[c][2] >> 32;
    }
    UNROLLED
    for (int64_t round = 0; round < 10; round++) {
        EACH_CHAIN(c)
        {
            const vu64 first = vmultiply_low(x[c][0], zero + PUMICE_PHILOX_FACTOR_0);
            const vu64 second = vmultiply_low(x[c][2], zero + PUMICE_PHILOX_FACTOR_1);
            x[c][0] = second >> 32 ^ x[c][1] ^ keys[2 * round];
            x[c][2] = first >> 32 ^ x[c][3] ^ keys[2 * round + 1];
            x[c][1] = second;
            x[c][3] = first;
        }
    }
    EACH_CHAIN(c)
    {
        const vu64 low = (x[c][0] & UINT32_MAX) | x[c][1] << 32;
        const vu64 high = (x[c][2] & UINT32_MAX) | x[c][3] << 32;
        vstore(words + c * PHILOX_WORDS, (vf32)vzip_even(low, high));
        vstore(words + c * PHILOX_WORDS + VF32_LANES, (vf32)vzip_odd(low, high));
    }
}

static void philox(const random_source *source, uint64_t block, int64_t count, uint32_t *words)
{
    vu64 keys[20];
    keys[0] = (vu64){0} + source->key;
    keys[1] = keys[0] >> 32;
    UNROLLED
    for (int k = 2; k < COUNT_OF(keys); k++)
        keys[k] = keys[k - 2] + (k % 2 == 0 ? PUMICE_PHILOX_KEY_STEP_0 : PUMICE_PHILOX_KEY_STEP_1);
    int64_t done = 0;
    for (; count - done > PHILOX_WORDS; done += (int64_t)PHILOX_CHAINS * PHILOX_WORDS)
        philox_vectors(PHILOX_CHAINS, keys, source->subsequence, block + (uint64_t)done / 4, words + done);
    if (done < count)
        philox_vectors(1, keys, source->subsequence, block + (uint64_t)done / 4, words + done);
}

PUMICE_INLINE void threefry_blocks(int engine, uint64_t key, uint64_t subsequence, uint64_t block,
                                   int64_t count, uint32_t *words)
{
    const int64_t size = pumice_block_words(engine);
    for (int64_t first = 0; first * size < count; first += VF32_LANES)
        for (int64_t k = first; k < first + VF32_LANES; k++)
            pumice_counter_block(engine, key, subsequence, block + (uint64_t)k, words + k * size);
}

PUMICE_EXACT_ATTRIBUTE static void threefry(const random_source *s, uint64_t block, int64_t count,
                                            uint32_t *words)
{
    if (s->engine == PUMICE_THREEFRY_2X32)
        threefry_blocks(PUMICE_THREEFRY_2X32, s->key, s->subsequence, block, count, words);
    else if (s->engine == PUMICE_THREEFRY_2X64)
        threefry_blocks(PUMICE_THREEFRY_2X64, s->key, s->subsequence, block, count, words);
    else if (s->engine == PUMICE_THREEFRY_4X32)
        threefry_blocks(PUMICE_THREEFRY_4X32, s->key, s->subsequence, block, count, words);
    else
        threefry_blocks(PUMICE_THREEFRY_4X64, s->key, s->subsequence, block, count, words);
}

/* It may pass the end by less than a vector. `a` is at least a vector behind `sum`, or is it, or is
 * elsewhere. */
ALWAYS_INLINE void add_words(const uint32_t *a, const uint32_t *b, int64_t count, uint32_t *sum)
{
    for (int64_t k = 0; k < count; k += VF32_LANES)
        vstore(sum + k, (vf32)((vu32)vload(a + k) ^ (vu32)vload(b + k)));
}

/* A row differs from the one before by one bit of the Gray code. The first is made from all its bits. */
static void sobol(const sobol_rows *rows, int width, uint64_t first, int64_t count, uint32_t *words)
{
    static const uint32_t zeros[VF32_LANES];
    const int64_t length = rows->length * width;
    const uint32_t *table = rows->by_width[width - 1];
    uint64_t row = first / (uint64_t)length;
    for (int64_t done = 0, column = (int64_t)(first % (uint64_t)length); done < count;) {
        const int64_t run =
            min64(min64(length - column, count - done), done < length ? length - done : length);
        if (done >= length) {
            add_words(words + done - length, table + (1 + __builtin_ctzll(row)) * length + column, run,
                      words + done);
        } else {
            for (int64_t k = 0; k < run; k += VF32_LANES)
                add_words(zeros, table + column + k, 1, words + done + k);
            for (uint64_t code = row ^ row >> 1; code != 0; code &= code - 1)
                add_words(words + done, table + (1 + __builtin_ctzll(code)) * length + column, run,
                          words + done);
        }
        done += run;
        column += run;
        if (column == length)
            column = 0, row++;
    }
}

PUMICE_EXACT_ATTRIBUTE static void temper(int engine, const uint32_t *restrict x, int64_t count,
                                          uint32_t *restrict words)
{
    if (engine == PUMICE_MT19937)
        for (int64_t k = 0; k < count; k++)
            words[k] = twister_temper(PUMICE_MT19937, x + k);
    else
        for (int64_t k = 0; k < count; k++)
            words[k] = twister_temper(PUMICE_MTGP32, x + k);
}

static void read_tiles(const random_source *source, word_reader *reader, uint64_t first, int64_t count,
                       uint32_t *words)
{
    const bool twists = is_twister(source->engine);
    for (int64_t done = 0; done < count;) {
        const uint64_t position = first + (uint64_t)done;
        const uint64_t end =
            (twists ? ISA_SYMBOL(twister_seek) : ISA_SYMBOL(recurrence_seek))(source, reader, position);
        const int64_t run = min64((int64_t)(end - position), count - done);
        const uint32_t *held = reader->words + (position - reader->first);
        if (twists)
            temper(source->engine, held, run, words + done);
        else
            memcpy(words + done, held, (size_t)run * sizeof *words);
        done += run;
    }
}

const uint32_t *ISA_SYMBOL(random_words)(const random_source *source, word_reader *reader, int width,
                                         uint64_t first, int64_t count, uint32_t *room)
{
    if (pumice_is_sobol(source->engine)) {
        sobol(&source->sobol, width, first, count, room);
        return room;
    }
    if (!pumice_has_counter(source->engine)) {
        read_tiles(source, reader, first, count, room);
        return room;
    }
    const int size = pumice_block_words(source->engine);
    const int64_t early = (int64_t)first & (size - 1);
    (source->engine == PUMICE_PHILOX ? philox : threefry)(source, first >> __builtin_ctz(size), early + count,
                                                          room);
    return room + early;
}
