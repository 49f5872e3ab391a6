/* The vector solver of softmax: cutting the work into blocks. */
#include "base/size.h"
#include "nn/pointwise/loops.h"
#include "nn/softmax/softmax.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

enum { TASK_ELEMENTS = 1 << 11, SHORTEST_COLUMN_BLOCK = 64 };
enum { X, Y };

typedef struct job {
    const node *n;
    loop_nest lines;
    loop line, axis; /* the innermost of the other loops, and the one that is normalised */
    bool by_rows;
    int64_t width, blocks_per_line;
    size_t scratch_bytes; /* for each worker */
    char *scratch;
} job;

static void plan(const node *n, int workers, job *j)
{
    const int axis = NODE_ATTRIBUTES(const softmax_attributes, n)->axis;
    const pumice_tensor *tensors[] = {n->inputs, &n->output};
    j->n = n;
    j->axis = (loop){n->output.shape[axis], {tensors[X]->strides[axis], tensors[Y]->strides[axis]}};
    loops_make(2, tensors, ~(1U << axis), &j->lines);
    j->line = loops_take_innermost(&j->lines);
    j->by_rows = j->line.strides[X] != 1 || j->line.strides[Y] != 1;
    const int64_t even_share = ceil_div(j->line.extent, ceil_div(workers, loops_count(&j->lines)));
    j->width = j->by_rows ? ceil_div(TASK_ELEMENTS, j->axis.extent)
                          : min64(round_up(even_share, SHORTEST_COLUMN_BLOCK), SOFTMAX_MAX_COLUMNS);
    j->blocks_per_line = ceil_div(j->line.extent, j->width);
    const bool needs_scratch = j->by_rows && (n->output.dtype != PUMICE_F32 || j->axis.strides[Y] != 1);
    j->scratch_bytes =
        needs_scratch ? (size_t)j->width * whole_lines((size_t)j->axis.extent * sizeof(float)) : 0;
}

static int64_t task_count(const job *j)
{
    return loops_count(&j->lines) * j->blocks_per_line;
}

static const char *prepare(const node *n, solution *s)
{
    if (n->inputs[0].dtype == PUMICE_F64 || n->output.dtype == PUMICE_F64)
        return "it works in f32";
    s->seconds = (double)tensor_count(&n->output) * 2.5e-10;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    job j;
    plan(n, s->workers, &j);
    s->workers = (int)min64(s->workers, task_count(&j));
    s->workspace_bytes = (size_t)s->workers * j.scratch_bytes;
    return NULL;
}

static void run_task(void *context, int64_t task, int worker)
{
    const job *j = context;
    const pumice_tensor *tensors[] = {j->n->inputs, &j->n->output};
    const int64_t start = task % j->blocks_per_line * j->width;
    const int64_t count = min64(j->width, j->line.extent - start);
    int64_t offsets[2];
    block blocks[2];
    loops_offsets(&j->lines, task / j->blocks_per_line, offsets);
    for (int t = X; t <= Y; t++)
        blocks[t] =
            (block){element_at(tensors[t]->data, tensors[t]->dtype, offsets[t] + start * j->line.strides[t]),
                    tensors[t]->dtype, (j->by_rows ? &j->line : &j->axis)->strides[t],
                    j->by_rows ? j->axis.strides[t] : 1};
    const bool logarithm = NODE_ATTRIBUTES(const softmax_attributes, j->n)->logarithm;
    float *scratch = j->scratch_bytes > 0 ? (float *)(j->scratch + (size_t)worker * j->scratch_bytes) : NULL;
    if (j->by_rows)
        ISA_SELECT(softmax_rows)(&blocks[X], &blocks[Y], count, j->axis.extent, logarithm, scratch);
    else
        ISA_SELECT(softmax_columns)(&blocks[X], &blocks[Y], j->axis.extent, count, logarithm);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed;
    job j;
    plan(n, s->workers, &j);
    j.scratch = workspace;
    cpu_parallel(stream, s->workers, task_count(&j), run_task, &j);
    return PUMICE_OK;
}

const solver softmax_vector_solver = {.name = "vector", .prepare = prepare, .run = run};
