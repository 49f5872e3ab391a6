/* A fill of KIND from ENGINE. A block makes a tile of words in shared memory, and then its values, so that
 * neighbouring threads write neighbouring elements. */
#define PUMICE_OUT_OF_LINE ALWAYS_INLINE /* there is one jump, and a call would need a stack */
#include "parallel/kernels/rng.h"
#include "random/kernels/problem.h"

static_assert(PUMICE_MT19937 == 9 && PUMICE_MTGP32 == 10 && TWISTER_TILE == FILL_TILE, "as problem.h has it");

/* A gap follows each row, so that threads write to different banks. */
ALWAYS_INLINE int place_of(int word)
{
    return word + word / ROW_WORDS;
}

ALWAYS_INLINE void write_group(const fill_problem *p, const uint32_t *tile, int word, uint64_t position)
{
    const kind_form form = form_of(KIND);
    const uint64_t group = position / form.words;
    const int64_t element = (int64_t)(group * form.values - p->offset);
    if (element <= -form.values || element >= p->n)
        return;
    uint32_t words[4];
    uint64_t values[4];
    if (pumice_is_sobol(ENGINE)) {
        int64_t point = (int64_t)group;
        const int64_t dimension = divide(&point, &p->dimensions);
        const uint64_t x = pumice_sobol_coordinate(p->table + dimension * PUMICE_SOBOL_NUMBERS, point);
        words[0] = (uint32_t)x;
        words[form.words - 1] = (uint32_t)(x >> 32);
    } else {
        UNROLLED
        for (int k = 0; k < form.words; k++)
            words[k] = tile[place_of(word) + k];
    }
    group_values(KIND, &p->recipe, words, group, element, values);
    UNROLLED
    for (int v = 0; v < form.values; v++)
        if (element + v >= 0 && element + v < p->n)
            store_bits(p->recipe.type, converted(form.type, p->recipe.type, p->recipe.low, values[v]), p->y,
                       element + v);
}

/* The tile's rows are `row_step` words apart in the stream. */
ALWAYS_INLINE void write_tile(const fill_problem *p, const uint32_t *tile, uint64_t first, uint64_t row_step)
{
    barrier();
    ROLLED
    for (int word = thread_index() * form_of(KIND).words; word < FILL_TILE;
         word += THREADS * form_of(KIND).words)
        write_group(p, tile, word, first + word / ROW_WORDS * row_step + word % ROW_WORDS);
    barrier();
}

ALWAYS_INLINE bool is_needed(const fill_problem *p, uint64_t position)
{
    return (int64_t)(position / form_of(KIND).words * form_of(KIND).values - p->offset) < p->n;
}

#if ENGINE == 9 || ENGINE == 10

/* Makes a tile of words after the state at x, as many at a time as do not depend on one another. */
ALWAYS_INLINE void extend(uint32_t *x)
{
    const int together = count_within(twister_words(ENGINE) - twister_middle(ENGINE), THREADS);
    for (int first = 0; first < FILL_TILE; first += together) {
        barrier();
        const int k = first + thread_index();
        if (thread_index() < together && k < FILL_TILE)
            x[k + twister_words(ENGINE)] = twister_next(ENGINE, x + k);
    }
    barrier();
}

ALWAYS_INLINE void copy_state(const uint32_t *from, uint32_t *x)
{
    barrier();
    for (int k = thread_index(); k < twister_words(ENGINE); k += THREADS)
        x[k] = from[k];
}

ALWAYS_INLINE void jump(const uint64_t *polynomial, uint32_t *sums, uint32_t *x)
{
    for (int first = 0; first < twister_degree(ENGINE); first += FILL_TILE) {
        extend(x);
        for (int k = thread_index(); k < twister_words(ENGINE); k += THREADS) {
            uint32_t sum = first > 0 ? sums[k] : 0;
            for (int bit = 0; bit < count_within(twister_degree(ENGINE) - first, FILL_TILE); bit++)
                if (polynomial[(first + bit) / 64] >> bit % 64 & 1)
                    sum ^= x[bit + k];
            sums[k] = sum;
        }
        copy_state(x + FILL_TILE, x);
    }
    copy_state(sums, x);
}

ALWAYS_INLINE void fill_span(const fill_problem *p, int64_t span, uint32_t *tile)
{
    SHARED uint32_t x[TWISTER_MOST_WORDS + FILL_TILE];
    copy_state(p->twister, x);
    for (int bit = 0; span >> bit != 0; bit++)
        if (span >> bit & 1)
            jump(p->table + (p->level + bit) * POLYNOMIAL_WORDS, tile, x);
    const uint64_t first = p->base + (span << p->level);
    for (uint64_t done = 0; done >> p->level == 0 && is_needed(p, first + done); done += FILL_TILE) {
        extend(x);
        for (int k = thread_index(); k < FILL_TILE; k += THREADS)
            tile[place_of(k)] = twister_temper(ENGINE, x + k);
        write_tile(p, tile, first + done, ROW_WORDS);
        copy_state(x + FILL_TILE, x);
    }
}

#else

/* With a recurrence, each thread jumps to a stretch of its own. */
ALWAYS_INLINE void fill_span(const fill_problem *p, int64_t span, uint32_t *tile)
{
    const bool steps = !pumice_has_counter(ENGINE) && !pumice_is_sobol(ENGINE);
    const uint64_t row_step = steps ? ((uint64_t)1 << p->level) / THREADS : ROW_WORDS;
    uint32_t *row = tile + place_of(thread_index() * ROW_WORDS);
    uint64_t first = p->base + (span << p->level);
    pumice_six state = p->state;
    if (steps && is_needed(p, first + thread_index() * row_step))
        state = pumice_recurrence_skip(ENGINE, first - p->base + thread_index() * row_step, state);
    for (uint64_t done = 0; done >> p->level == 0 && is_needed(p, first); done += FILL_TILE) {
        const int size = steps ? 1 : pumice_block_words(ENGINE);
        UNROLLED
        for (int k = 0; k < ROW_WORDS; k += size) {
            if (steps)
                row[k] = pumice_recurrence_step(ENGINE, &state);
            else if (pumice_has_counter(ENGINE))
                pumice_counter_block(ENGINE, p->key, p->subsequence,
                                     (first + thread_index() * ROW_WORDS + k) / size, row + k);
        }
        write_tile(p, tile, first, row_step);
        first += steps ? ROW_WORDS : FILL_TILE;
    }
}

#endif

KERNEL(fill_problem, p)
{
    SHARED uint32_t tile[FILL_TILE + THREADS];
    for (int64_t span = block_index(); span < p.spans; span += block_count())
        fill_span(&p, span, tile);
}
