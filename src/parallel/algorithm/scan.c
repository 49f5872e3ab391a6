/* Prefix sums: the totals of the tiles, their own scan, and then each tile from its offset. */
#include "parallel/algorithm/algorithm.h"
#include "parallel/algorithm/element.h"

#define RUN 16
#define RUNS 256
#define TILE 4096

/* On a GPU a gap follows each run, so that threads read from different banks. */
#define PLACE(k) ((k) + (pumice_group_size > 1 ? (k) / RUN : 0))

/* With `totals` it writes only the tile's total. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_SCAN(name, type)                                                                              \
    PUMICE_GROUP_KERNEL(name, (tile),                                                                        \
                        ((int64_t, n), (bool, exclusive), (const void *, x), (const void *, offsets),        \
                         (void *, totals), (void *, y)),                                                     \
                        {                                                                                    \
                            PUMICE_SCRATCH type sums[TILE + RUNS];                                           \
                            PUMICE_SCRATCH type before[RUNS];                                                \
                            const int64_t count = count_in_tile(n, tile, TILE);                              \
                            const int64_t runs = (count + RUN - 1) / RUN;                                    \
                            PUMICE_GROUP_FOR (k, count) {                                                    \
                                sums[PLACE(k)] = ((const type *)x)[tile * TILE + k];                         \
                            }                                                                                \
                            PUMICE_GROUP_FOR (k, runs * RUN - count) {                                       \
                                sums[PLACE(count + k)] = 0;                                                  \
                            }                                                                                \
                            PUMICE_GROUP_FOR (run, runs) {                                                   \
                                type sum = 0;                                                                \
                                for (int k = 0; k < RUN; k++) {                                              \
                                    const type earlier = sum;                                                \
                                    sum += sums[PLACE(run * RUN) + k];                                       \
                                    sums[PLACE(run * RUN) + k] = exclusive ? earlier : sum;                  \
                                }                                                                            \
                                before[run] = sum;                                                           \
                            }                                                                                \
                            PUMICE_GROUP_FOR (once, 1) {                                                     \
                                const type offset = offsets != NULL ? ((const type *)offsets)[tile] : 0;     \
                                type sum = 0;                                                                \
                                for (int run = 0; run < runs; run++) {                                       \
                                    const type term = before[run];                                           \
                                    before[run] = offset + sum;                                              \
                                    sum += term;                                                             \
                                }                                                                            \
                                if (totals != NULL)                                                          \
                                    ((type *)totals)[tile] = sum;                                            \
                            }                                                                                \
                            if (totals != NULL)                                                              \
                                return;                                                                      \
                            PUMICE_GROUP_FOR (run, runs) {                                                   \
                                for (int k = 0; k < RUN; k++)                                                \
                                    sums[PLACE(run * RUN) + k] += before[run];                               \
                            }                                                                                \
                            PUMICE_GROUP_FOR (k, count) {                                                    \
                                ((type *)y)[tile * TILE + k] = sums[PLACE(k)];                               \
                            }                                                                                \
                        })
/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): it forgets that the loops have the same bounds */
DEFINE_SCAN(scan_u32, uint32_t);
DEFINE_SCAN(scan_u64, uint64_t);
DEFINE_SCAN(scan_f32, float);
DEFINE_SCAN(scan_f64, double);
/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */

static const pumice_kernel *const kernels[] = {
    [PUMICE_NUMBER_I32] = &scan_u32_pumice_kernel, [PUMICE_NUMBER_U32] = &scan_u32_pumice_kernel,
    [PUMICE_NUMBER_I64] = &scan_u64_pumice_kernel, [PUMICE_NUMBER_U64] = &scan_u64_pumice_kernel,
    [PUMICE_NUMBER_F32] = &scan_f32_pumice_kernel, [PUMICE_NUMBER_F64] = &scan_f64_pumice_kernel};

size_t scan_workspace_bytes(int64_t n)
{
    size_t bytes = 0;
    for (; n > TILE; n = ceil_div(n, TILE))
        bytes += (size_t)ceil_div(n, TILE) * sizeof(uint64_t);
    return bytes;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most 5 deep */
pumice_status scan_now(pumice_stream *stream, int workers, int64_t n, pumice_number type, bool exclusive,
                       const void *x, void *y, void *workspace)
{
    const int64_t tiles = ceil_div(n, TILE);
    scan_u32_pumice_arguments arguments = {
        .n = n, .exclusive = exclusive, .x = x, .y = y}; /* as all have them */
    if (tiles > 1) {
        arguments.totals = workspace;
        TRY(kernel_run(stream, workers, kernels[type], &tiles, &arguments, NULL));
        TRY(scan_now(stream, workers, tiles, type, true, workspace, workspace,
                     (uint64_t *)workspace + tiles));
        arguments.totals = NULL;
        arguments.offsets = workspace;
    }
    return kernel_run(stream, workers, kernels[type], &tiles, &arguments, NULL);
}

static size_t workspace_bytes(const algorithm *a, bool on_gpu)
{
    (void)on_gpu;
    return scan_workspace_bytes(a->arrays[0].count);
}

static pumice_status run(pumice_stream *stream, int workers, const algorithm *a, void *workspace)
{
    const algorithm_array *y = &a->arrays[0];
    const algorithm_array *x = a->arrays[1].name != NULL ? &a->arrays[1] : y;
    return scan_now(stream, workers, y->count, a->type, a->exclusive, x->data, y->data, workspace);
}

static pumice_status scan(pumice_stream *stream, int64_t n, pumice_number type, bool exclusive, const void *x,
                          void *y)
{
    TRY(algorithm_check_type("scan", type));
    const size_t bytes = number_bytes(type);
    return algorithm_submit(
        stream,
        &(algorithm){.name = "scan",
                     .run = run,
                     .workspace_bytes = workspace_bytes,
                     .nanoseconds = 0.3,
                     .arrays = {{"y", y, n, bytes, true}, {x == y ? NULL : "x", (void *)x, n, bytes, false}},
                     .type = type,
                     .exclusive = exclusive});
}

pumice_status pumice_inclusive_scan(pumice_stream *stream, int64_t n, pumice_number type, const void *x,
                                    void *y)
{
    return scan(stream, n, type, false, x, y);
}

pumice_status pumice_exclusive_scan(pumice_stream *stream, int64_t n, pumice_number type, const void *x,
                                    void *y)
{
    return scan(stream, n, type, true, x, y);
}

pumice_status scan_list_kernels(gpu_batch *batch)
{
    const gpu_kernel all[] = {
        kernel_for_gpu(&scan_u32_pumice_kernel), kernel_for_gpu(&scan_u64_pumice_kernel),
        kernel_for_gpu(&scan_f32_pumice_kernel), kernel_for_gpu(&scan_f64_pumice_kernel)};
    return gpu_batch_add(batch, COUNT_OF(all), all);
}
