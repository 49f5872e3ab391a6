/* Keeping the flagged elements: each tile's count, a scan of the counts, and each tile's copy. */
#include "parallel/algorithm/algorithm.h"
#include "parallel/algorithm/element.h"

#define TILE 4096

PUMICE_GROUP_KERNEL(select_count, (tile), ((int64_t, n), (const uint8_t *, flags), (int64_t *, counts)), {
    uint16_t count;
    PUMICE_GROUP_REDUCE(uint16_t, sum, &count, k, count_in_tile(n, tile, TILE), flags[tile * TILE + k] != 0);
    PUMICE_GROUP_FOR (once, 1) {
        counts[tile] = count;
    }
});

#define INPUTS (int64_t, n), (size_t, bytes), (const void *, x), (const uint8_t *, flags)

/* Each thread lists the chosen of its run. The others go to a spare place of its own, which saves a branch.
 */
PUMICE_GROUP_KERNEL(select_copy, (tile), (INPUTS, (int64_t *, ends), (void *, y), (int64_t *, total)), {
    PUMICE_SCRATCH uint16_t chosen[TILE + 256];
    PUMICE_SCRATCH int counts[256];
    const int begin = pumice_group_thread * (TILE / pumice_group_size);
    const int64_t end =
        begin + count_in_tile(count_in_tile(n, tile, TILE), pumice_group_thread, TILE / pumice_group_size);
    int place = 0;
    for (int k = begin; k < end && pumice_group_size > 1; k++)
        place += flags[tile * TILE + k] != 0;
    counts[pumice_group_thread] = place;
    PUMICE_GROUP_BARRIER();
    place = 0;
    for (int thread = 0; thread < pumice_group_thread; thread++)
        place += counts[thread];
    for (int k = begin; k < end; k++) {
        const int is_chosen = flags[tile * TILE + k] != 0;
        chosen[is_chosen * place + (1 - is_chosen) * (TILE + pumice_group_thread)] = (uint16_t)k;
        place += is_chosen;
    }
    const int64_t first = tile > 0 ? ends[tile - 1] : 0;
    PUMICE_GROUP_FOR (k, ends[tile] - first) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all are listed */
        set_element(y, first + k, bytes, get_element(x, tile * TILE + chosen[k], bytes));
    }
    if (pumice_group_thread == 0 && (tile + 1) * TILE >= n)
        *total = ends[tile];
});

static int64_t tiles_of(const algorithm *a)
{
    return max64(ceil_div(a->arrays[0].count, TILE), 1);
}

static size_t workspace_bytes(const algorithm *a, bool on_gpu)
{
    (void)on_gpu;
    return (size_t)tiles_of(a) * sizeof(int64_t) + scan_workspace_bytes(tiles_of(a));
}

static pumice_status run(pumice_stream *stream, int workers, const algorithm *a, void *workspace)
{
    const algorithm_array *x = &a->arrays[0];
    const uint8_t *flags = a->arrays[1].data;
    const int64_t tiles = tiles_of(a);
    int64_t *counts = workspace;
    TRY(KERNEL_FOR(stream, workers, select_count, (tiles), .n = x->count, .flags = flags, .counts = counts));
    TRY(scan_now(stream, workers, tiles, PUMICE_NUMBER_I64, false, counts, counts, counts + tiles));
    return KERNEL_FOR(stream, workers, select_copy, (tiles), .n = x->count, .bytes = x->element_bytes,
                      .x = x->data, .flags = flags, .ends = counts, .y = a->arrays[2].data,
                      .total = a->arrays[3].data);
}

pumice_status pumice_select(pumice_stream *stream, int64_t n, size_t element_bytes, const void *x,
                            const uint8_t *flags, void *y, int64_t *count)
{
    return algorithm_submit(stream, &(algorithm){.name = "select",
                                                 .run = run,
                                                 .workspace_bytes = workspace_bytes,
                                                 .nanoseconds = 0.5,
                                                 .arrays = {{"x", (void *)x, n, element_bytes, false},
                                                            {"flags", (void *)flags, n, 1, false},
                                                            {"y", y, n, element_bytes, true},
                                                            {"count", count, 1, sizeof *count, true}}});
}

pumice_status select_list_kernels(gpu_batch *batch)
{
    const gpu_kernel all[] = {kernel_for_gpu(&select_count_pumice_kernel),
                              kernel_for_gpu(&select_copy_pumice_kernel)};
    return gpu_batch_add(batch, COUNT_OF(all), all);
}
