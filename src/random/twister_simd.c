/* The twisters on the CPU, and their jumps (Haramoto and others, "Efficient jump ahead for F2-linear random
 * number generators"). The loops are left to the compiler's vectoriser. */
#include "random/generator.h"

#include <string.h>

/* Below this level, making the words is quicker than a jump. */
enum { LEVELS = 64, LEAST_JUMP_LEVEL = 22 };

_Static_assert(TWISTER_MOST_WORDS + TWISTER_TILE <= COUNT_OF(((word_reader *)0)->words),
               "a reader holds a tile");

PUMICE_EXACT_ATTRIBUTE static void extend(int engine, uint32_t *x)
{
    if (engine == PUMICE_MT19937)
        for (int k = 0; k < TWISTER_TILE; k++)
            x[k + twister_words(PUMICE_MT19937)] = twister_next(PUMICE_MT19937, x + k);
    else
        for (int k = 0; k < TWISTER_TILE; k++)
            x[k + twister_words(PUMICE_MTGP32)] = twister_next(PUMICE_MTGP32, x + k);
}

static void next_tile(int engine, uint32_t *x)
{
    memcpy(x, x + TWISTER_TILE, (size_t)twister_words(engine) * sizeof *x);
    extend(engine, x);
}

/* MT19937 has its authors' seeding where that can serve. */
static void seed(int engine, uint64_t value, uint64_t subsequence, uint32_t *x)
{
    if (engine == PUMICE_MT19937 && value <= UINT32_MAX && subsequence == 0) {
        x[0] = (uint32_t)value;
        for (int k = 1; k < twister_words(engine); k++)
            x[k] = 1812433253U * (x[k - 1] ^ x[k - 1] >> 30) + (uint32_t)k;
    } else {
        for (int k = 0; k < twister_words(engine); k += 4)
            pumice_derive(value, subsequence, PUMICE_FOR_STATE, (uint64_t)k / 4, x + k);
        x[0] |= 0x80000000U; /* so that the state is not all zeros */
    }
    extend(engine, x);
}

static bool bit_of(const uint64_t *polynomial, int bit)
{
    return polynomial[bit / 64] >> bit % 64 & 1;
}

/* sum += term * x^shift, where the word after the term's last is zero, as is the one before its first. */
PUMICE_EXACT_ATTRIBUTE static void add_shifted(const uint64_t *restrict term, int words, int shift,
                                               uint64_t *restrict sum)
{
    for (int k = 0; k <= words; k++)
        sum[shift / 64 + k] ^= term[k] << shift % 64 | term[k - 1] >> 1 >> (63 - shift % 64);
}

PUMICE_EXACT_ATTRIBUTE static bool parity_with(const uint64_t *polynomial, int words, const uint64_t *bits,
                                               int from)
{
    uint64_t sum = 0;
    for (int k = 0; k < words; k++)
        sum ^= polynomial[k] &
               (bits[from / 64 + k] >> from % 64 | bits[from / 64 + k + 1] << 1 << (63 - from % 64));
    return __builtin_parityll(sum);
}

/* With a word of zeros on each side, and room for a square. */
typedef struct polynomial {
    uint64_t before, words[2 * POLYNOMIAL_WORDS + 4];
} polynomial;

/* By Berlekamp and Massey's method, on a bit of each word. */
static void find_characteristic(int engine, polynomial *result)
{
    const int length = 2 * twister_degree(engine);
    uint32_t x[TWISTER_MOST_WORDS + TWISTER_TILE] = {0};
    polynomial backwards = {0};
    seed(engine, 1, 0, x);
    for (int n = 0; n < length; n++) {
        if (n % TWISTER_TILE == 0)
            next_tile(engine, x);
        backwards.words[(length - 1 - n) / 64] |= (uint64_t)(x[n % TWISTER_TILE] & 1)
                                                  << (length - 1 - n) % 64;
    }
    polynomial current = {.words = {1}};
    polynomial earlier[2] = {current};
    int which = 0;
    for (int n = 0, degree = 0, gap = 1; n < length; n++, gap++) {
        if (!parity_with(current.words, degree / 64 + 1, backwards.words, length - 1 - n))
            continue;
        const int words = degree / 64 + 1;
        memcpy(earlier[!which].words, current.words, (size_t)(words + 1) * sizeof(uint64_t));
        add_shifted(earlier[which].words, words, gap, current.words);
        if (2 * degree <= n) {
            degree = n + 1 - degree;
            which = !which;
            gap = 0;
        }
    }
    *result = (polynomial){0};
    for (int k = 0; k <= twister_degree(engine); k++)
        result->words[k / 64] |= (uint64_t)bit_of(current.words, twister_degree(engine) - k) << k % 64;
}

static void square(int engine, const polynomial *characteristic, const uint64_t *from, uint64_t *to)
{
    const int degree = twister_degree(engine);
    polynomial p = {0};
    for (int k = 0; k < degree; k++)
        p.words[k / 32] |= (uint64_t)bit_of(from, k) << k % 32 * 2;
    for (int k = 2 * degree - 2; k >= degree; k--)
        if (bit_of(p.words, k))
            add_shifted(characteristic->words, degree / 64 + 1, k - degree, p.words);
    memcpy(to, p.words, POLYNOMIAL_WORDS * sizeof *to);
}

const uint64_t *ISA_SYMBOL(twister_jumps)(int engine, int levels)
{
    static struct {
        turn turn;
        int levels;
        polynomial characteristic;
        uint64_t jumps[LEVELS][POLYNOMIAL_WORDS];
    } known[2];
    __typeof__(&known[0]) own = &known[engine == PUMICE_MTGP32];
    turn_take(&own->turn);
    for (; own->levels < levels; own->levels++) {
        if (own->levels > 0) {
            square(engine, &own->characteristic, own->jumps[own->levels - 1], own->jumps[own->levels]);
        } else {
            find_characteristic(engine, &own->characteristic);
            own->jumps[0][0] = 2;
        }
    }
    turn_release(&own->turn);
    return own->jumps[0];
}

PUMICE_EXACT_ATTRIBUTE static void jump(int engine, int level, uint32_t *x)
{
    const uint64_t *steps =
        ISA_SYMBOL(twister_jumps)(engine, level + 1) + (ptrdiff_t)level * POLYNOMIAL_WORDS;
    alignas(64) uint32_t sum[TWISTER_MOST_WORDS] = {0};
    const int words = (int)round_up(twister_words(engine), 16);
    for (int bit = 0; bit < twister_degree(engine); bit++) {
        if (bit > 0 && bit % TWISTER_TILE == 0)
            next_tile(engine, x);
        if (bit_of(steps, bit))
            for (int k = 0; k < words; k++)
                sum[k] ^= x[bit % TWISTER_TILE + k];
    }
    memcpy(x, sum, sizeof sum);
    extend(engine, x);
}

uint64_t ISA_SYMBOL(twister_seek)(const random_source *source, word_reader *reader, uint64_t position)
{
    if (!reader->is_started || reader->first > position) {
        seed(source->engine, source->seed, source->subsequence, reader->words);
        reader->is_started = true;
        reader->first = 0;
    }
    while ((position - reader->first) >> LEAST_JUMP_LEVEL != 0) {
        const int level = 63 - __builtin_clzll(position - reader->first);
        jump(source->engine, level, reader->words);
        reader->first += UINT64_C(1) << level;
    }
    for (; position - reader->first >= TWISTER_TILE; reader->first += TWISTER_TILE)
        next_tile(source->engine, reader->words);
    return reader->first + TWISTER_TILE;
}
