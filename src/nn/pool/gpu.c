/* Pooling on a GPU. */
#include "nn/reduce/gpu.h"

#include "nn/pool/kernels/problem.h"
#include "nn/pool/pool.h"
#include "op/tensor.h"

static const gpu_template pool_template = {"nn/pool/kernels/pool.h", {"ELEMENT"}, fold_name, NULL};

static operand operand_by_axis(const pumice_tensor *t)
{
    const pumice_tensor view = pool_view(t);
    operand o = operand_of(t, view.strides[1]);
    for (int axis = 0; axis <= PUMICE_MAX_SPATIAL; axis++)
        o.strides[axis] = view.strides[axis > 0 ? axis + 1 : 0];
    return o;
}

/* A reduction shares a window among threads, and so wins wherever it applies. */
static const char *prepare(const node *n, solution *s)
{
    const char *declined = fold_prepare(n, s);
    s->seconds = 2 * s->seconds + GPU_LAUNCH_SECONDS;
    return declined;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)s, (void)packed, (void)workspace;
    const pool_attributes *what = pool_attributes_of(n);
    pool_arguments p = {.takes_max = what->mode == PUMICE_POOL_MAX,
                        .counts_padding = what->mode == PUMICE_POOL_AVERAGE_PADDED,
                        .channels = n->output.shape[1],
                        .x = operand_by_axis(n->inputs),
                        .y = operand_by_axis(&n->output)};
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++) {
        p.axes[i] = what->axes[i];
        p.outputs[i] = divider_of(what->axes[i].output);
    }
    p.together = p.x.column_stride > p.x.strides[3] ? p.outputs[2] : divider_of(1);
    p.vectors = divider_of(ceil_div(p.channels, VECTOR_FOR(n->inputs[0].dtype)));
    p.items = tensor_count(&n->output) / p.channels * p.vectors.value;
    const gpu_kernel kernel = fold_kernel(&pool_template, n->inputs[0].dtype);
    return gpu_launch(stream, &kernel, ceil_div(p.items, FOLD_THREADS), &p);
}

static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    (void)gpu;
    return fold_list_kernels(&pool_template, batch);
}

const solver pool_gpu_solver = {
    .name = "vector", .prepare = prepare, .run = run, .list_kernels = list_kernels};
