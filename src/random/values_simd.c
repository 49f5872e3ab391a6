/* The CPU's loops from words to values. Most are kernels/values.h, vectorised by the compiler. Where that has
 * branches, a loop here settles nearly all values, with the same results, and leaves the rest to it. */
#include "random/values_simd.h"

PUMICE_INLINE void one_group(int kind, const fill_recipe *r, const batch *b, int64_t g, void *values)
{
    const kind_form form = form_of(kind);
    uint64_t bits[4];
    group_values(kind, r, b->words + g * form.words, b->group + (uint64_t)g, b->element + g * form.values,
                 bits);
    store_bits(form.type, bits[0], values, g * form.values);
    if (form.values == 2)
        store_bits(form.type, bits[1], values, 2 * g + 1);
}

/* Compilers take enough groups at a time to fill a vector of the loop's narrowest type. So storing a short
 * number makes them interleave several vectors, whose formulas would otherwise each wait on itself. */
PUMICE_INLINE void in_vectors(int kind, fill_recipe r, batch b, void *restrict values)
{
    const int64_t groups = (b.groups + GROUP_STEP - 1) & -GROUP_STEP;
    uint16_t unread[BATCH_WORDS + GROUP_STEP];
    for (int64_t g = 0; g < groups; g++) {
        unread[g] = (uint16_t)r.type;
        one_group(kind, &r, &b, g, values);
    }
    __asm__("" : : "m"(unread));
}

PUMICE_INLINE void one_by_one(int kind, fill_recipe r, batch b, void *restrict values)
{
    for (int64_t g = 0; g < b.groups; g++)
        one_group(kind, &r, &b, g, values);
}

/* These three return whether some value is in doubt. */

static bool quick_bernoulli(double p, const batch *b, uint32_t *values)
{
    const uint32_t threshold = (uint32_t)fmin(p * 0x1p32, UINT32_MAX);
    vi32 doubt = {0};
    for (int64_t g = 0; g < b->groups; g += VF32_LANES) {
        const vu32 words = (vu32)vload(b->words + g);
        vstore(values + g, (vf32)((words < threshold) & 1));
        doubt |= words == threshold;
    }
    return vany(doubt);
}

PUMICE_EXACT_ATTRIBUTE static bool quick_integers(uint32_t count, batch b, uint32_t *restrict values)
{
    uint32_t least = UINT32_MAX;
    for (int64_t g = 0; g < b.groups; g++) {
        values[g] = (uint32_t)((uint64_t)b.words[g] * count >> 32);
        least = b.words[g] * count < least ? b.words[g] * count : least;
    }
    return least < -count % count;
}

ALWAYS_INLINE vu32 look_up(const uint32_t *table, int size, vi32 index)
{
    vf32 found = vshuffle(vload(table), index & (VF32_LANES - 1));
    UNROLLED
    for (int first = VF32_LANES; first < size; first += VF32_LANES)
        found = vselect(index >= first, vshuffle(vload(table + first), index & (VF32_LANES - 1)), found);
    return (vu32)found;
}

/* A binary search. It meets any threshold that equals the word, and a word past the last has no answer here.
 */
ALWAYS_INLINE bool search_poisson(int levels, const poisson_table *table, batch b, uint32_t *values)
{
    vu32 nearest = {0};
    vu32 largest = {0};
    for (int64_t g = 0; g < b.groups; g += VF32_LANES) {
        const vu32 words = (vu32)vload(b.words + g);
        vi32 index = {0};
        UNROLLED
        for (int level = 0; level < levels; level++) {
            const vu32 threshold = look_up(table->thresholds[level], 1 << level, index);
            nearest = vmax_unsigned(nearest, ~(threshold ^ words));
            index = index + index - (threshold < words);
        }
        largest = vmax_unsigned(largest, (vu32)index);
        vstore(values + g, (vf32)index);
    }
    return vany((nearest == UINT32_MAX) | (largest == (1U << levels) - 1));
}

static bool quick_poisson(const poisson_table *table, const batch *b, uint32_t *values)
{
    return table->levels == 4   ? search_poisson(4, table, *b, values)
           : table->levels == 5 ? search_poisson(5, table, *b, values)
                                : search_poisson(6, table, *b, values);
}

/* Makes an attempt at every value, and then again at those that were rejected. */
PUMICE_INLINE void by_attempts(int kind, bool is_small, fill_recipe r, batch b, uint64_t *restrict values)
{
    enum { ROOM = BATCH_WORDS + GROUP_STEP };
    int32_t places[ROOM];
    uint32_t words[ROOM];
    double rates[ROOM];
    double results[ROOM];
    int64_t left = 0;
    for (int32_t g = 0; g < b.groups; g++) {
        const double rate = kind == POISSON_EACH ? rate_at(r.table, r.most, b.element + g) : r.first;
        if (kind == POISSON_EACH && rate <= PUMICE_SMALL_RATE)
            values[g] = (uint64_t)pumice_poisson(draw_of(&r, b.group + (uint64_t)g, b.words[g]), rate);
        else
            places[left] = g, words[left] = b.words[g], rates[left++] = rate;
    }
    for (int64_t k = left; k % GROUP_STEP != 0; k++)
        places[k] = 0, words[k] = 0, rates[k] = rates[0];
    for (uint32_t attempt = 0; left > 0; attempt++) {
        const int64_t whole = (left + GROUP_STEP - 1) & -GROUP_STEP;
        for (int64_t k = 0; k < whole; k++) {
            const pumice_draw d = {r.retry_key, b.group + (uint64_t)places[k], words[k]};
            results[k] = kind == GAMMA
                             ? pumice_gamma_attempt(d, attempt, r.first, is_small)
                             : pumice_poisson_attempt(d, attempt, kind == POISSON_EACH ? rates[k] : r.first);
        }
        int64_t rejected = 0;
        for (int64_t k = 0; k < left; k++) {
            values[places[k]] =
                kind == GAMMA ? pumice_f64_bits(r.second * results[k]) : (uint64_t)(int64_t)results[k];
            places[rejected] = places[k], words[rejected] = words[k], rates[rejected] = rates[k];
            rejected += results[k] == -1;
        }
        left = rejected;
    }
}

PUMICE_INLINE void make_values(int kind, const random_fill *f, const batch *b, void *values)
{
    const fill_recipe *r = &f->recipe;
    if (kind == GAMMA && r->first < 1)
        by_attempts(kind, true, *r, *b, values);
    else if (kind == GAMMA || kind == LARGE_POISSON || kind == POISSON_EACH)
        by_attempts(kind, false, *r, *b, values);
    else if (kind > BITS_64 && kind < GAMMA)
        in_vectors(kind, *r, *b, values);
    else if (kind == BERNOULLI       ? quick_bernoulli(r->first, b, values)
             : kind == FEW_INTEGERS  ? quick_integers((uint32_t)r->most + 1, *b, values)
             : kind == SMALL_POISSON ? quick_poisson(&f->generator->poisson, b, values)
                                     : kind > BITS_64 && kind != PERMUTATION)
        one_by_one(kind, *r, *b, values);
}

#define KIND_FUNCTION(name, words, values_in_group, type)                                                    \
    PUMICE_EXACT_ATTRIBUTE static void make_##name(const random_fill *f, const batch *b, void *values)       \
    {                                                                                                        \
        make_values(name, f, b, values);                                                                     \
    }
FILL_KINDS(KIND_FUNCTION)

#define KIND_ENTRY(name, words, values, type) make_##name,
values_function *const ISA_SYMBOL(random_values)[FILL_KIND_COUNT] = {FILL_KINDS(KIND_ENTRY)};
