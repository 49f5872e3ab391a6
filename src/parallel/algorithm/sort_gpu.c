/* A radix sort from the lowest digit. Each pass counts the digits of each tile, scans the counts, and moves
 * the tiles' keys to their places. Each of a group's threads has a run of its tile, and counters of its own.
 */
#include "parallel/algorithm/sort.h"

/* Counters for each digit and thread must fit in scratch memory. */
#define DIGIT_BITS 4
#define DIGITS (1 << DIGIT_BITS)
#define TILE 4096
#define DIGIT_OF(key) ((rank_of(p.form, key) >> p.shift) % DIGITS)

PUMICE_STRUCT(radix_pass, {
    sort_form form;
    int64_t n, tiles, shift;
});

#define COUNT_OWN_RUN                                                                                        \
    PUMICE_SCRATCH uint64_t counters[DIGITS][256];                                                           \
    const int64_t run = TILE / pumice_group_size;                                                            \
    const int64_t begin = tile * TILE + pumice_group_thread * run;                                           \
    const int64_t end = begin + run < p.n ? begin + run : p.n;                                               \
    for (int digit = 0; digit < DIGITS; digit++)                                                             \
        counters[digit][pumice_group_thread] = 0;                                                            \
    for (int64_t i = begin; i < end; i++)                                                                    \
    counters[DIGIT_OF(get_element(keys, i, p.form.key_bytes))][pumice_group_thread]++

PUMICE_GROUP_KERNEL(sort_count, (tile), ((radix_pass, p), (const void *, keys), (uint64_t *, counts)), {
    COUNT_OWN_RUN;
    PUMICE_GROUP_FOR (digit, DIGITS) {
        uint64_t sum = 0;
        for (int thread = 0; thread < pumice_group_size; thread++)
            sum += counters[digit][thread];
        counts[digit * p.tiles + tile] = sum;
    }
});

#define MOVED(array) (const void *, array), (void *, moved_##array)

PUMICE_GROUP_KERNEL(sort_move, (tile), ((radix_pass, p), (uint64_t *, places), MOVED(keys), MOVED(values)), {
    COUNT_OWN_RUN;
    PUMICE_GROUP_FOR (digit, DIGITS) {
        uint64_t place = places[digit * p.tiles + tile];
        for (int thread = 0; thread < pumice_group_size; thread++) {
            const uint64_t count = counters[digit][thread];
            counters[digit][thread] = place;
            place += count;
        }
    }
    for (int64_t i = begin; i < end; i++) {
        const uint64_t key = get_element(keys, i, p.form.key_bytes);
        const int64_t place = (int64_t)counters[DIGIT_OF(key)][pumice_group_thread]++;
        set_element(moved_keys, place, p.form.key_bytes, key);
        if (values != NULL)
            set_element(moved_values, place, p.form.value_bytes, get_element(values, i, p.form.value_bytes));
    }
});

size_t sort_count_bytes_on_gpu(int64_t n)
{
    const int64_t counts = ceil_div(n, TILE) * DIGITS;
    return (size_t)counts * sizeof(uint64_t) + scan_workspace_bytes(counts);
}

/* The number of passes is even, so the last one brings the keys home. */
pumice_status sort_on_gpu(pumice_stream *stream, const sort_problem *s)
{
    radix_pass p = {s->form, s->n, ceil_div(s->n, TILE), 0};
    uint64_t *counts = s->counts;
    const int64_t counters = p.tiles * DIGITS;
    for (int from = 0; p.shift < 8 * (int64_t)p.form.key_bytes; p.shift += DIGIT_BITS, from ^= 1) {
        TRY(KERNEL_FOR(stream, 1, sort_count, (p.tiles), .p = p, .keys = s->keys[from], .counts = counts));
        TRY(scan_now(stream, 1, counters, PUMICE_NUMBER_U64, true, counts, counts, counts + counters));
        TRY(KERNEL_FOR(stream, 1, sort_move, (p.tiles), .p = p, .places = counts, .keys = s->keys[from],
                       .values = s->values[from], .moved_keys = s->keys[!from],
                       .moved_values = s->values[!from]));
    }
    return PUMICE_OK;
}

pumice_status sort_list_kernels(gpu_batch *batch)
{
    const gpu_kernel all[] = {kernel_for_gpu(&sort_count_pumice_kernel),
                              kernel_for_gpu(&sort_move_pumice_kernel)};
    return gpu_batch_add(batch, COUNT_OF(all), all);
}
