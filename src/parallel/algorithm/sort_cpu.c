/* A radix sort from the highest bits in which the keys differ. A pass leaves buckets that fit in ever nearer
 * caches, and the last leaves about one key in each, for an insertion sort to finish. */
#include "parallel/algorithm/sort.h"
#include "runtime/cpu/parallel.h"

enum { MOST_BITS = 11, MOST_BUCKETS = 1 << MOST_BITS, FEW = 24, LEAST_TILE = 8192, MOST_TILES = 64 };

/* Keys that belong together, and which of the two arrays holds them. */
typedef struct span {
    int64_t begin, end;
    int side;
} span;

/* A key's bucket is (rank - lowest) >> shift. */
typedef struct digit {
    uint64_t lowest, highest;
    int shift, buckets;
} digit;

typedef struct sorter sorter;
struct sorter {
    bool (*is_sorted)(const sort_problem *p, span s);
    void (*measure)(const sort_problem *p, span s, digit *d);
    void (*count)(const sort_problem *p, span s, digit d, int64_t *counts);
    void (*scatter)(const sort_problem *p, span s, digit d, int64_t *places);
    void (*insert)(const sort_problem *p, span s); /* into the caller's arrays */
};

ALWAYS_INLINE uint64_t rank_at(sort_form form, const void *keys, int64_t i)
{
    return rank_of(form, get_element(keys, i, form.key_bytes));
}

ALWAYS_INLINE bool is_sorted(sort_form form, const void *keys, span s)
{
    for (int64_t i = s.begin + 1; i < s.end; i++)
        if (rank_at(form, keys, i - 1) > rank_at(form, keys, i))
            return false;
    return true;
}

ALWAYS_INLINE void measure(sort_form form, const void *keys, span s, digit *d)
{
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (int64_t i = s.begin; i < s.end; i++) {
        const uint64_t rank = rank_at(form, keys, i);
        lowest = rank < lowest ? rank : lowest;
        highest = rank > highest ? rank : highest;
    }
    d->lowest = lowest;
    d->highest = highest;
}

ALWAYS_INLINE void count(sort_form form, const void *keys, span s, digit d, int64_t *counts)
{
    memset(counts, 0, (size_t)d.buckets * sizeof *counts);
    for (int64_t i = s.begin; i < s.end; i++)
        counts[(rank_at(form, keys, i) - d.lowest) >> d.shift]++;
}

ALWAYS_INLINE void scatter(sort_form form, sort_problem p, span s, digit d, int64_t *places)
{
    for (int64_t i = s.begin; i < s.end; i++) {
        const uint64_t key = get_element(p.keys[s.side], i, form.key_bytes);
        const int64_t place = places[(rank_of(form, key) - d.lowest) >> d.shift]++;
        set_element(p.keys[!s.side], place, form.key_bytes, key);
        if (form.value_bytes > 0)
            set_element(p.values[!s.side], place, form.value_bytes,
                        get_element(p.values[s.side], i, form.value_bytes));
    }
}

ALWAYS_INLINE void insert(sort_form form, sort_problem p, span s)
{
    uint64_t highest = 0;
    for (int64_t i = s.begin; i < s.end; i++) {
        const uint64_t key = get_element(p.keys[s.side], i, form.key_bytes);
        const uint64_t value = form.value_bytes > 0 ? get_element(p.values[s.side], i, form.value_bytes) : 0;
        const uint64_t rank = rank_of(form, key);
        int64_t place = i;
        for (bool rises = rank >= highest; !rises;
             rises = --place == s.begin || rank >= rank_at(form, p.keys[0], place - 1)) {
            set_element(p.keys[0], place, form.key_bytes, get_element(p.keys[0], place - 1, form.key_bytes));
            if (form.value_bytes > 0)
                set_element(p.values[0], place, form.value_bytes,
                            get_element(p.values[0], place - 1, form.value_bytes));
        }
        highest = rank > highest ? rank : highest;
        set_element(p.keys[0], place, form.key_bytes, key);
        if (form.value_bytes > 0)
            set_element(p.values[0], place, form.value_bytes, value);
    }
}

/* The loops above, with all but an integer's sign as constants. */
#define MOVES(name, key_bytes, value_bytes, sign, infinity)                                                  \
    static void scatter_##name(const sort_problem *p, span s, digit d, int64_t *places)                      \
    {                                                                                                        \
        scatter((sort_form){key_bytes, value_bytes, sign, infinity}, *p, s, d, places);                      \
    }                                                                                                        \
    static void insert_##name(const sort_problem *p, span s)                                                 \
    {                                                                                                        \
        insert((sort_form){key_bytes, value_bytes, sign, infinity}, *p, s);                                  \
    }

#define SORTER(name, value_bytes)                                                                            \
    {                                                                                                        \
        is_sorted_##name, measure_##name, count_##name, scatter_##name##_##value_bytes,                      \
            insert_##name##_##value_bytes                                                                    \
    }

#define SORTERS(name, key_bytes, sign, infinity)                                                             \
    static bool is_sorted_##name(const sort_problem *p, span s)                                              \
    {                                                                                                        \
        return is_sorted((sort_form){key_bytes, 0, sign, infinity}, p->keys[s.side], s);                     \
    }                                                                                                        \
    static void measure_##name(const sort_problem *p, span s, digit *d)                                      \
    {                                                                                                        \
        measure((sort_form){key_bytes, 0, sign, infinity}, p->keys[s.side], s, d);                           \
    }                                                                                                        \
    static void count_##name(const sort_problem *p, span s, digit d, int64_t *counts)                        \
    {                                                                                                        \
        count((sort_form){key_bytes, 0, sign, infinity}, p->keys[s.side], s, d, counts);                     \
    }                                                                                                        \
    MOVES(name##_0, key_bytes, 0, sign, infinity)                                                            \
    MOVES(name##_4, key_bytes, 4, sign, infinity)                                                            \
    MOVES(name##_8, key_bytes, 8, sign, infinity)                                                            \
    static const sorter name##_sorters[] = {SORTER(name, 0), SORTER(name, 4), SORTER(name, 8)}

SORTERS(i32, 4, p->form.sign, 0);
SORTERS(i64, 8, p->form.sign, 0);
SORTERS(f32, 4, UINT64_C(1) << 31, F32_INFINITY);
SORTERS(f64, 8, UINT64_C(1) << 63, F64_INFINITY);

static const sorter *sorter_for(const sort_form *form)
{
    static const sorter *const sorters[2][2] = {{i32_sorters, i64_sorters}, {f32_sorters, f64_sorters}};
    return &sorters[form->infinity != 0][form->key_bytes == 8][form->value_bytes / 4];
}

static int bit_length(uint64_t positive)
{
    return 64 - __builtin_clzll(positive);
}

/* A pass before the last leaves buckets that are worth a pass of their own. */
static void choose_digit(int64_t n, digit *d)
{
    const int wanted = bit_length((uint64_t)n);
    const int bits =
        wanted <= MOST_BITS + 1 ? (int)min64(wanted, MOST_BITS) : (int)min64(wanted - 8, MOST_BITS);
    d->shift = (int)max64(bit_length(d->highest - d->lowest) - bits, 0);
    d->buckets = (int)((d->highest - d->lowest) >> d->shift) + 1;
}

static void sort_span(const sorter *how, const sort_problem *p, span s);

/* Sorts neighbouring buckets, each of which ends where the next begins. */
/* NOLINTNEXTLINE(misc-no-recursion): a level takes five bits or more */
static void sort_buckets(const sorter *how, const sort_problem *p, span s, const int64_t *ends)
{
    int64_t done = s.begin;
    for (int64_t begin = s.begin; begin < s.end; begin = *ends++) {
        if (*ends - begin > FEW) {
            how->insert(p, (span){done, begin, s.side});
            sort_span(how, p, (span){begin, *ends, s.side});
            done = *ends;
        }
    }
    how->insert(p, (span){done, s.end, s.side});
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_span(const sorter *how, const sort_problem *p, span s)
{
    if (s.end - s.begin <= FEW || how->is_sorted(p, s)) {
        how->insert(p, s);
        return;
    }
    digit d;
    how->measure(p, s, &d);
    choose_digit(s.end - s.begin, &d);
    int64_t places[d.buckets];
    how->count(p, s, d, places);
    int64_t largest = 0;
    for (int64_t bucket = 0, place = s.begin; bucket < d.buckets; bucket++) {
        const int64_t size = places[bucket];
        places[bucket] = place;
        place += size;
        largest = max64(largest, size);
    }
    how->scatter(p, s, d, places);
    s.side = !s.side;
    if (largest <= FEW)
        how->insert(p, s);
    else
        sort_buckets(how, p, s, places);
}

/* A pass that several workers share, a tile to a task. */
typedef struct shared_pass {
    const sorter *how;
    const sort_problem *p;
    span s;
    int64_t tiles, most_alone;
    digit d, of_tiles[MOST_TILES];
    int64_t ends[MOST_BUCKETS];
} shared_pass;

static span tile_of(const shared_pass *pass, int64_t tile)
{
    const span s = pass->s;
    return (span){s.begin + even_split(s.end - s.begin, pass->tiles, tile),
                  s.begin + even_split(s.end - s.begin, pass->tiles, tile + 1), s.side};
}

static int64_t *counts_of(const shared_pass *pass, int64_t tile)
{
    return (int64_t *)pass->p->counts + tile * MOST_BUCKETS;
}

static span bucket_of(const shared_pass *pass, int64_t bucket)
{
    return (span){bucket > 0 ? pass->ends[bucket - 1] : pass->s.begin, pass->ends[bucket], !pass->s.side};
}

static void measure_tile(void *context, int64_t tile, int worker)
{
    (void)worker;
    shared_pass *pass = context;
    pass->how->measure(pass->p, tile_of(pass, tile), &pass->of_tiles[tile]);
}

static void count_tile(void *context, int64_t tile, int worker)
{
    (void)worker;
    const shared_pass *pass = context;
    pass->how->count(pass->p, tile_of(pass, tile), pass->d, counts_of(pass, tile));
}

static void scatter_tile(void *context, int64_t tile, int worker)
{
    (void)worker;
    const shared_pass *pass = context;
    pass->how->scatter(pass->p, tile_of(pass, tile), pass->d, counts_of(pass, tile));
}

static void sort_bucket(void *context, int64_t bucket, int worker)
{
    (void)worker;
    const shared_pass *pass = context;
    const span s = bucket_of(pass, bucket);
    if (s.end - s.begin <= pass->most_alone)
        sort_span(pass->how, pass->p, s);
}

static int64_t most_tiles(int64_t n)
{
    return min64(n / LEAST_TILE, MOST_TILES);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void sort_together(pumice_stream *stream, int workers, const sorter *how, const sort_problem *p,
                          span s)
{
    const int64_t tiles = min64(most_tiles(s.end - s.begin), workers);
    if (tiles < 2 || how->is_sorted(p, s)) {
        sort_span(how, p, s);
        return;
    }
    shared_pass pass = {how,
                        p,
                        s,
                        tiles,
                        .most_alone =
                            max64((s.end - s.begin) / (2 * (int64_t)workers), INT64_C(2) * LEAST_TILE),
                        .d.lowest = UINT64_MAX};
    cpu_parallel(stream, workers, tiles, measure_tile, &pass);
    for (const digit *d = pass.of_tiles; d < pass.of_tiles + tiles; d++) {
        pass.d.lowest = d->lowest < pass.d.lowest ? d->lowest : pass.d.lowest;
        pass.d.highest = d->highest > pass.d.highest ? d->highest : pass.d.highest;
    }
    choose_digit(s.end - s.begin, &pass.d);
    cpu_parallel(stream, workers, tiles, count_tile, &pass);
    for (int64_t bucket = 0, place = s.begin; bucket < pass.d.buckets; pass.ends[bucket++] = place) {
        for (int64_t tile = 0; tile < tiles; tile++) {
            const int64_t size = counts_of(&pass, tile)[bucket];
            counts_of(&pass, tile)[bucket] = place;
            place += size;
        }
    }
    cpu_parallel(stream, workers, tiles, scatter_tile, &pass);
    cpu_parallel(stream, workers, pass.d.buckets, sort_bucket, &pass);
    for (int64_t bucket = 0; bucket < pass.d.buckets; bucket++)
        if (bucket_of(&pass, bucket).end - bucket_of(&pass, bucket).begin > pass.most_alone)
            sort_together(stream, workers, how, p, bucket_of(&pass, bucket));
}

size_t sort_count_bytes_on_cpu(int64_t n)
{
    return (size_t)most_tiles(n) * MOST_BUCKETS * sizeof(int64_t);
}

void sort_on_cpu(pumice_stream *stream, int workers, const sort_problem *p)
{
    sort_together(stream, workers, sorter_for(&p->form), p, (span){0, p->n, 0});
}
