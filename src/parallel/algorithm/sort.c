/* A radix sort from the lowest digit. Each pass counts the digits of each tile, scans the counts, and moves
 * the tiles' keys to their places. Each of a group's threads has a run of its tile, and counters of its own.
 */
#include "parallel/algorithm/algorithm.h"
#include "parallel/algorithm/element.h"
#include "runtime/stream.h"

/* Counters for each digit and thread must fit in scratch memory, so a GPU's digits are shorter. */
#define CPU_DIGIT_BITS 8
#define GPU_DIGIT_BITS 4
#define DIGITS (1 << (pumice_group_size > 1 ? GPU_DIGIT_BITS : CPU_DIGIT_BITS))
#define COUNTER(digit, thread) counters[(digit)*pumice_group_size + (thread)]

PUMICE_STRUCT(radix_pass, {
    int64_t n, tiles, tile_size;
    size_t key_bytes, value_bytes;
    uint64_t sign;     /* the sign bit, or 0 for unsigned keys */
    uint64_t infinity; /* its bits, or 0 for integers */
    int64_t shift;
});

/* A word whose unsigned order is the keys' order, moved down to the pass's digit. */
PUMICE_FUNCTION(uint64_t, from_digit_up, (radix_pass p, uint64_t key), {
    const uint64_t magnitude = key & (p.sign - 1);
    const uint64_t negative = key == magnitude ? 0 : ~(uint64_t)0;
    const uint64_t as_float =
        magnitude > p.infinity ? ~(uint64_t)0 : p.sign + ((magnitude ^ negative) - negative);
    return (p.infinity != 0 ? as_float : key ^ p.sign) >> p.shift;
});

#define COUNT_OWN_RUN                                                                                        \
    for (int digit = 0; digit < DIGITS; digit++)                                                             \
        COUNTER(digit, pumice_group_thread) = 0;                                                             \
    for (int64_t i = begin; i < end; i++) {                                                                  \
        COUNTER(from_digit_up(p, get_element(keys, i, key_bytes)) % DIGITS, pumice_group_thread)++;          \
    }

#define FIND_OWN_RUN                                                                                         \
    PUMICE_SCRATCH uint64_t counters[256 << GPU_DIGIT_BITS];                                                 \
    const int64_t run = p.tile_size / pumice_group_size;                                                     \
    const int64_t begin = tile * p.tile_size + pumice_group_thread * run;                                    \
    const int64_t end = begin + run < p.n ? begin + run : p.n;                                               \
    const size_t key_bytes = p.key_bytes == 4 ? 4 : 8

PUMICE_GROUP_KERNEL(sort_count, (tile), ((radix_pass, p), (const void *, keys), (uint64_t *, counts)), {
    FIND_OWN_RUN;
    COUNT_OWN_RUN;
    PUMICE_GROUP_FOR (digit, DIGITS) {
        uint64_t sum = 0;
        for (int thread = 0; thread < pumice_group_size; thread++)
            sum += COUNTER(digit, thread);
        counts[digit * p.tiles + tile] = sum;
    }
});

#define MOVED(array) (const void *, array), (void *, moved_##array)

PUMICE_GROUP_KERNEL(sort_move, (tile), ((radix_pass, p), (uint64_t *, places), MOVED(keys), MOVED(values)), {
    FIND_OWN_RUN;
    if (pumice_group_size > 1) {
        COUNT_OWN_RUN;
    }
    PUMICE_GROUP_FOR (digit, DIGITS) {
        uint64_t place = places[digit * p.tiles + tile];
        for (int thread = 0; thread < pumice_group_size; thread++) {
            const uint64_t count = pumice_group_size > 1 ? COUNTER(digit, thread) : 0;
            COUNTER(digit, thread) = place;
            place += count;
        }
    }
    const size_t value_bytes = p.value_bytes == 4 ? 4 : 8;
    for (int64_t i = begin; i < end; i++) {
        const uint64_t key = get_element(keys, i, key_bytes);
        const int64_t place = (int64_t)COUNTER(from_digit_up(p, key) % DIGITS, pumice_group_thread)++;
        set_element(moved_keys, place, key_bytes, key);
        if (values != NULL)
            set_element(moved_values, place, value_bytes, get_element(values, i, value_bytes));
    }
});

static radix_pass first_pass(const algorithm *a, bool on_gpu)
{
    enum { GPU_TILE = 4096, LEAST_CPU_TILE = 4096, CPU_TILES = 256 };
    static const uint64_t infinities[PUMICE_NUMBER_F64 + 1] = {
        [PUMICE_NUMBER_F32] = 0x7f800000, [PUMICE_NUMBER_F64] = 0x7ff0000000000000};
    const int64_t n = a->arrays[0].count;
    const int64_t tile_size = on_gpu ? GPU_TILE : max64(LEAST_CPU_TILE, ceil_div(n, CPU_TILES));
    const bool is_unsigned = a->type == PUMICE_NUMBER_U32 || a->type == PUMICE_NUMBER_U64;
    return (radix_pass){.n = n,
                        .tiles = ceil_div(n, tile_size),
                        .tile_size = tile_size,
                        .key_bytes = number_bytes(a->type),
                        .value_bytes = a->arrays[1].name != NULL ? a->arrays[1].element_bytes : 0,
                        .sign = is_unsigned ? 0 : UINT64_C(1) << (8 * number_bytes(a->type) - 1),
                        .infinity = infinities[a->type]};
}

static int digit_bits(bool on_gpu)
{
    return on_gpu ? GPU_DIGIT_BITS : CPU_DIGIT_BITS;
}

/* It holds a second copy of the keys and of the values, the counts, and the scan's own. */
static size_t workspace_bytes(const algorithm *a, bool on_gpu)
{
    const radix_pass p = first_pass(a, on_gpu);
    const int64_t counts = p.tiles << digit_bits(on_gpu);
    return whole_lines((size_t)p.n * p.key_bytes) + whole_lines((size_t)p.n * p.value_bytes) +
           (size_t)counts * sizeof(uint64_t) + scan_workspace_bytes(counts);
}

/* The number of passes is even, so the last one brings the keys home. */
static pumice_status run(pumice_stream *stream, int workers, const algorithm *a, void *workspace)
{
    const bool on_gpu = stream_settings_of(stream)->gpu != NULL;
    radix_pass p = first_pass(a, on_gpu);
    if (p.n < 2)
        return PUMICE_OK;
    char *spare_values = (char *)workspace + whole_lines((size_t)p.n * p.key_bytes);
    uint64_t *counts = (uint64_t *)(spare_values + whole_lines((size_t)p.n * p.value_bytes));
    const int64_t counters = p.tiles << digit_bits(on_gpu);
    void *const keys[2] = {a->arrays[0].data, workspace};
    void *const values[2] = {a->arrays[1].data, p.value_bytes > 0 ? spare_values : NULL};
    for (int from = 0; p.shift < 8 * (int64_t)p.key_bytes; p.shift += digit_bits(on_gpu), from ^= 1) {
        TRY(KERNEL_FOR(stream, workers, sort_count, (p.tiles), .p = p, .keys = keys[from], .counts = counts));
        TRY(scan_now(stream, workers, counters, PUMICE_NUMBER_U64, true, counts, counts, counts + counters));
        TRY(KERNEL_FOR(stream, workers, sort_move, (p.tiles), .p = p, .places = counts, .keys = keys[from],
                       .values = values[from], .moved_keys = keys[!from], .moved_values = values[!from]));
    }
    return PUMICE_OK;
}

static pumice_status sort(pumice_stream *stream, int64_t n, pumice_number type, void *keys,
                          algorithm_array values)
{
    TRY(algorithm_check_type("sort", type));
    return algorithm_submit(stream,
                            &(algorithm){.name = "sort",
                                         .run = run,
                                         .workspace_bytes = workspace_bytes,
                                         .nanoseconds = 0.5, /* in one launch */
                                         .arrays = {{"keys", keys, n, number_bytes(type), true}, values},
                                         .type = type});
}

pumice_status pumice_sort_keys(pumice_stream *stream, int64_t n, pumice_number type, void *keys)
{
    return sort(stream, n, type, keys, (algorithm_array){0});
}

pumice_status pumice_sort_pairs(pumice_stream *stream, int64_t n, pumice_number type, void *keys,
                                size_t value_bytes, void *values)
{
    if (value_bytes != 4 && value_bytes != 8)
        return fail(PUMICE_INVALID, "sort: a value has %zu bytes, and must have 4 or 8", value_bytes);
    return sort(stream, n, type, keys, (algorithm_array){"values", values, n, value_bytes, true});
}

pumice_status sort_list_kernels(gpu_batch *batch)
{
    const gpu_kernel all[] = {kernel_for_gpu(&sort_count_pumice_kernel),
                              kernel_for_gpu(&sort_move_pumice_kernel)};
    return gpu_batch_add(batch, COUNT_OF(all), all);
}
