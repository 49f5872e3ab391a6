/* Reductions on a GPU. Few lines of many terms take two passes. */
#include "nn/reduce/gpu.h"

#include "base/status.h"
#include "op/tensor.h"

#include <string.h>

/* Enough threads to keep a multiprocessor's memory busy, and enough steps to repay a thread or a part. */
enum { THREADS_PER_MULTIPROCESSOR = 1024, MEMBER_STEPS = 4, PART_MEMBER_STEPS = 32 };

/* Successive threads that read at least this many vectors use whole cache lines. */
enum { LINE_VECTORS = 8 };

void fold_name(const gpu_kernel *kernel, FILE *text)
{
    const char *file = strrchr(kernel->from->file, '/') + 1;
    fprintf(text, "%.*s_%s", (int)strcspn(file, "."), file, pumice_dtype_name(kernel->settings[0]));
}

gpu_kernel fold_kernel(const gpu_template *from, pumice_dtype dtype)
{
    return (gpu_kernel){.from = from, .threads = FOLD_THREADS, .settings = {dtype}};
}

pumice_status fold_list_kernels(const gpu_template *from, gpu_batch *batch)
{
    const gpu_kernel kernels[] = {fold_kernel(from, PUMICE_F32), fold_kernel(from, PUMICE_F16),
                                  fold_kernel(from, PUMICE_BF16)};
    return gpu_batch_add(batch, COUNT_OF(kernels), kernels);
}

const char *fold_prepare(const node *n, solution *s)
{
    if (n->inputs[0].dtype == PUMICE_F64 || n->output.dtype == PUMICE_F64)
        return "it does not take f64";
    s->seconds = gpu_memory_seconds(s->gpu, (double)tensor_count(n->inputs));
    return NULL;
}

static int member_shift(const gpu_traits *gpu, const lines_arguments *p)
{
    const int64_t most =
        p->across ? FOLD_THREADS / min64(p->column_vectors.value, LINE_VECTORS) : FOLD_THREADS;
    const int64_t filling = (int64_t)gpu->multiprocessors * THREADS_PER_MULTIPROCESSOR / p->teams;
    const int64_t wanted = max64(min64(filling, p->part_steps / MEMBER_STEPS),
                                 p->across ? 1 : min64(p->part_steps, max64(gpu->wave, p->part_steps / 16)));
    return 63 - __builtin_clzll((uint64_t)max64(min64(wanted, most), 1));
}

void lines_describe(const gpu_traits *gpu, const pumice_tensor *x, const pumice_tensor *y, unsigned axes,
                    lines_arguments *p)
{
    pumice_tensor spread = *y;
    tensor_expand(&spread, x);
    const pumice_tensor *tensors[] = {x, &spread};
    loop_nest rows;
    loop_nest runs;
    loops_make(2, tensors, ~axes, &rows);
    loops_make(2, tensors, axes, &runs);
    const loop run = loops_take_innermost(&runs);
    const loop *nearest = rows.depth > 0 ? &rows.loops[rows.depth - 1] : NULL;
    const bool across = nearest != NULL && (run.extent <= 1 || nearest->strides[0] < run.strides[0]);
    const loop columns = loops_take(&rows, across ? rows.depth - 1 : -1);
    const int64_t vector = VECTOR_FOR(x->dtype);
    const int64_t run_steps = across ? run.extent : ceil_div(run.extent, vector);

    *p = (lines_arguments){.across = across,
                           .divisor = 1,
                           .columns = columns.extent,
                           .run_length = run.extent,
                           .steps = loops_count(&runs) * run_steps,
                           .column_vectors = divider_of(ceil_div(columns.extent, vector)),
                           .parts = divider_of(1),
                           .run_steps = divider_of(run_steps)};
    for (int t = 0; t < 2; t++) {
        p->tensors[t] = operand_of(tensors[t], (across ? columns : run).strides[t]);
        p->by_run[t].column_stride = run.strides[t] * (across ? 1 : vector);
    }
    nest_describe(&rows, &p->rows, p->tensors);
    nest_describe(&runs, &p->runs, p->by_run);
    p->teams = loops_count(&rows) * p->column_vectors.value;
    p->part_steps = p->steps;
    p->member_shift = member_shift(gpu, p);
}

pumice_status lines_launch(pumice_stream *stream, const gpu_kernel *kernel, const lines_arguments *p)
{
    return gpu_launch(stream, kernel, ceil_div(p->teams, FOLD_THREADS >> p->member_shift), p);
}

static const gpu_template reduce_template = {"nn/reduce/kernels/reduce.h", {"ELEMENT"}, fold_name, NULL};

typedef struct reduce_state {
    reduce_attributes what;
    int64_t parts;
} reduce_state;

const char *reduce_gpu_prepare(const node *n, reduce_attributes what, solution *s)
{
    lines_arguments p;
    lines_describe(s->gpu, n->inputs, &n->output, what.axes, &p);
    const int64_t filling =
        ((int64_t)s->gpu->multiprocessors * THREADS_PER_MULTIPROCESSOR >> p.member_shift) / p.teams;
    const int64_t parts = max64(1, min64(filling, (p.steps >> p.member_shift) / PART_MEMBER_STEPS));
    *SOLUTION_STATE(reduce_state, s) = (reduce_state){what, parts};
    s->workspace_bytes = parts > 1 ? (size_t)(parts * tensor_count(&n->output)) * sizeof(float) : 0;
    return fold_prepare(n, s);
}

pumice_status reduce_gpu_run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                             void *workspace)
{
    (void)packed;
    static const int folds[] = {[PUMICE_REDUCE_PRODUCT] = FOLD_PRODUCT,
                                [PUMICE_REDUCE_MIN] = FOLD_MIN,
                                [PUMICE_REDUCE_MAX] = FOLD_MAX};
    const reduce_state *state = SOLUTION_STATE(const reduce_state, s);
    const gpu_kernel kernels[] = {fold_kernel(&reduce_template, n->inputs[0].dtype),
                                  fold_kernel(&reduce_template, PUMICE_F32)};
    TRY(gpu_require(stream, COUNT_OF(kernels), kernels));
    pumice_tensor terms = n->inputs[0];
    unsigned axes = state->what.axes;
    lines_arguments p;
    if (state->parts > 1) {
        /* The parts stand along one of the reduced axes, for the second pass to reduce. */
        pumice_tensor parts = n->output;
        const int axis = __builtin_ctz(axes);
        parts.data = workspace;
        parts.dtype = PUMICE_F32;
        tensor_make_dense(&parts, NULL);
        lines_describe(s->gpu, &terms, &parts, axes, &p);
        p.fold = folds[state->what.mode];
        p.parts = divider_of(state->parts);
        p.part_steps = ceil_div(p.steps, state->parts);
        p.part_stride = tensor_count(&parts);
        p.teams *= state->parts;
        TRY(lines_launch(stream, &kernels[0], &p));
        terms = parts;
        terms.shape[axis] = state->parts;
        terms.strides[axis] = p.part_stride;
    }
    lines_describe(s->gpu, &terms, &n->output, axes, &p);
    p.fold = folds[state->what.mode];
    const int64_t count = tensor_count(n->inputs) / tensor_count(&n->output);
    p.divisor = state->what.mode == PUMICE_REDUCE_MEAN ? (float)count : 1;
    return lines_launch(stream, &kernels[state->parts > 1], &p);
}

static const char *prepare(const node *n, solution *s)
{
    return reduce_gpu_prepare(n, *NODE_ATTRIBUTES(const reduce_attributes, n), s);
}

static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    (void)gpu;
    return fold_list_kernels(&reduce_template, batch);
}

const solver reduce_gpu_solver = {
    .name = "vector", .prepare = prepare, .run = reduce_gpu_run, .list_kernels = list_kernels};
