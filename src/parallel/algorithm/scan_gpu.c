/* Prefix sums on a GPU: the totals of the tiles, their tree, and then each tile from its offset. */
#include "parallel/algorithm/element.h"
#include "parallel/algorithm/scan.h"

#define RUNS (SCAN_TILE / SCAN_RUN)

/* A gap follows each run, so that threads read from different banks. */
#define PLACE(k) ((k) + (k) / SCAN_RUN)

/* With a `spacing`, a group grows the tree over SCAN_TILE nodes that are so far apart, of n in all. Otherwise
 * it takes a tile, and without y writes only its total. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_SCAN(name, type)                                                                              \
    PUMICE_GROUP_KERNEL(                                                                                     \
        name, (tile),                                                                                        \
        ((int64_t, n), (int64_t, spacing), (bool, exclusive), (const void *, x), (void *, nodes),            \
         (void *, y)),                                                                                       \
        {                                                                                                    \
            PUMICE_SCRATCH type sums[SCAN_TILE + RUNS];                                                      \
            PUMICE_SCRATCH type before[RUNS];                                                                \
            type *tree = (type *)nodes;                                                                      \
            const int64_t count = count_in_tile(n, tile, SCAN_TILE);                                         \
            if (spacing > 0) {                                                                               \
                GROW_TREE                                                                                    \
                return;                                                                                      \
            }                                                                                                \
            PUMICE_GROUP_FOR (k, SCAN_TILE) {                                                                \
                sums[PLACE(k)] = k < count ? ((const type *)x)[tile * SCAN_TILE + k] : 0;                    \
            }                                                                                                \
            if (y == NULL) {                                                                                 \
                WRITE_TOTAL(type)                                                                            \
                return;                                                                                      \
            }                                                                                                \
            SCAN_RUNS(type)                                                                                  \
            PUMICE_GROUP_FOR (k, count) {                                                                    \
                const type own = !exclusive ? sums[PLACE(k)] : k % SCAN_RUN > 0 ? sums[PLACE(k) - 1] : 0;    \
                ((type *)y)[tile * SCAN_TILE + k] = before[k / SCAN_RUN] + own;                              \
            }                                                                                                \
        })

#define GROW_TREE                                                                                            \
    for (int64_t half = 1; 2 * half <= count; half *= 2) {                                                   \
        PUMICE_GROUP_FOR (pair, count / (2 * half)) {                                                        \
            const int64_t node = (tile * SCAN_TILE + (pair + 1) * 2 * half) * spacing - 1;                   \
            tree[node] = tree[node - half * spacing] + tree[node];                                           \
        }                                                                                                    \
    }

#define WRITE_TOTAL(type)                                                                                    \
    PUMICE_GROUP_FOR (lane, SCAN_LANES) {                                                                    \
        type sum = 0;                                                                                        \
        for (int k = (int)lane; k < SCAN_TILE; k += SCAN_LANES)                                              \
            sum += sums[PLACE(k)];                                                                           \
        before[lane] = sum;                                                                                  \
    }                                                                                                        \
    PUMICE_GROUP_FOR (once, 1) {                                                                             \
        for (int half = SCAN_LANES / 2; half > 0; half /= 2)                                                 \
            for (int lane = 0; lane < half; lane++)                                                          \
                before[lane] += before[lane + half];                                                         \
        tree[tile] = before[0];                                                                              \
    }

#define SCAN_RUNS(type)                                                                                      \
    PUMICE_GROUP_FOR (run, RUNS) {                                                                           \
        type *own = sums + PLACE(run * SCAN_RUN);                                                            \
        for (int half = 1; half < SCAN_RUN; half *= 2)                                                       \
            for (int k = 0; k < SCAN_RUN; k++)                                                               \
                if (k & half)                                                                                \
                    own[k] += own[(k & -2 * half) + half - 1];                                               \
    }                                                                                                        \
    PUMICE_GROUP_FOR (once, 1) {                                                                             \
        type offset = 0;                                                                                     \
        type sum = 0;                                                                                        \
        for (int64_t rest = tile; rest > 0; rest &= rest - 1)                                                \
            offset += tree[rest - 1];                                                                        \
        for (int run = 0; run < RUNS; run++) {                                                               \
            before[run] = offset + sum;                                                                      \
            sum += sums[PLACE(run * SCAN_RUN) + SCAN_RUN - 1];                                               \
        }                                                                                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_SCAN(scan_u32, uint32_t);
DEFINE_SCAN(scan_u64, uint64_t);
DEFINE_SCAN(scan_f32, float);
DEFINE_SCAN(scan_f64, double);

static const pumice_kernel *const kernels[] = {
    [PUMICE_NUMBER_I32] = &scan_u32_pumice_kernel, [PUMICE_NUMBER_U32] = &scan_u32_pumice_kernel,
    [PUMICE_NUMBER_I64] = &scan_u64_pumice_kernel, [PUMICE_NUMBER_U64] = &scan_u64_pumice_kernel,
    [PUMICE_NUMBER_F32] = &scan_f32_pumice_kernel, [PUMICE_NUMBER_F64] = &scan_f64_pumice_kernel};

/* All four have the same parameters. */
static pumice_status launch(pumice_stream *stream, const scan_problem *p, int64_t n, int64_t spacing, void *y)
{
    const int64_t tiles = ceil_div(n, SCAN_TILE);
    const scan_u32_pumice_arguments arguments = {n, spacing, p->exclusive, p->x, p->tree, y};
    return kernel_run(stream, 1, kernels[p->type], &tiles, &arguments, NULL);
}

pumice_status scan_on_gpu(pumice_stream *stream, const scan_problem *p)
{
    const int64_t nodes = (p->n - 1) / SCAN_TILE;
    TRY(launch(stream, p, nodes * SCAN_TILE, 0, NULL));
    for (int64_t spacing = 1; nodes / spacing > 1; spacing *= SCAN_TILE)
        TRY(launch(stream, p, nodes / spacing, spacing, NULL));
    return launch(stream, p, p->n, 0, p->y);
}

pumice_status scan_list_kernels(gpu_batch *batch)
{
    const gpu_kernel all[] = {
        kernel_for_gpu(&scan_u32_pumice_kernel), kernel_for_gpu(&scan_u64_pumice_kernel),
        kernel_for_gpu(&scan_f32_pumice_kernel), kernel_for_gpu(&scan_f64_pumice_kernel)};
    return gpu_batch_add(batch, COUNT_OF(all), all);
}
