/* Filters that each read one channel, such as blurs of an image and filters of a signal. Vectors lie along
 * the width, so it suits few channels, or channels first. */
#include "nn/conv/stencil.h"

#include "base/dtype.h"
#include "nn/matmul/engine.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

#include <string.h>

enum { PLANE_VALUES = 8192, SUM_VALUES = 2048, MOST_COLUMNS = 256, TALLEST_WINDOW = 64 };

/* A task makes `rows` by `columns` outputs of one filter. */
typedef struct stencil {
    conv_problem c;
    result_form result;
    int64_t rows, columns, down, across;
} stencil;

typedef struct job {
    const node *n;
    const stencil *s;
    const float *taps;
} job;

/* How many inputs so many outputs read. */
static int64_t inputs_for(const conv_axis *a, int64_t outputs)
{
    return (outputs - 1) * a->stride + (a->window - 1) * a->dilation + 1;
}

static double estimate(const node *n, const stencil *s)
{
    const engine *e = engine_plain();
    const int last = n->output.rank - 1;
    const double moving =
        (n->inputs[0].strides[last] == 1 ? 6e-11 : 6e-10) + (n->output.strides[last] == 1 ? 6e-11 : 6e-10);
    const double tasks =
        (double)n->output.shape[0] * (double)n->output.shape[1] * (double)(s->down * s->across);
    return tasks * (double)(s->rows * s->columns) *
               ((double)s->c.taps * 3 / e->products_per_second + moving) +
           tasks * 1.5e-7;
}

static const char *prepare(const node *n, solution *out)
{
    stencil *s = SOLUTION_STATE(stencil, out);
    const conv_axis *height = &s->c.axes[HEIGHT];
    const conv_axis *width = &s->c.axes[WIDTH];
    if (n->inputs[0].dtype == PUMICE_F64 || n->output.rank > 4 || n->inputs[1].shape[1] != 1)
        return "it needs one channel in each group, one or two axes, and a type other than f64";
    conv_describe(n, &s->c);
    if (width->stride != 1)
        return "it needs a stride of one along the width";
    s->columns =
        min64(round_up(width->output, STENCIL_COLUMNS), height->output > 1 ? MOST_COLUMNS : SUM_VALUES);
    while (s->columns > STENCIL_COLUMNS &&
           inputs_for(height, 1) > PLANE_VALUES / inputs_for(width, s->columns))
        s->columns -= STENCIL_COLUMNS;
    const int64_t spare_rows = PLANE_VALUES / inputs_for(width, s->columns) - inputs_for(height, 1);
    if (spare_rows < 0 || height->window > TALLEST_WINDOW)
        return "the window is too large";
    s->rows = min64(min64(height->output, SUM_VALUES / s->columns), spare_rows / height->stride + 1);
    s->down = ceil_div(height->output, s->rows);
    s->across = ceil_div(width->output, s->columns);
    result_describe(n, n->output.rank - 1, &s->result);
    out->packed_bytes = (size_t)tensor_count(&n->inputs[1]) * sizeof(float);
    out->seconds = estimate(n, s);
    out->workers = cpu_workers_for(out->workers, out->seconds);
    return NULL;
}

static pumice_status pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    pumice_tensor dense = n->inputs[1];
    dense.data = packed;
    dense.dtype = PUMICE_F32;
    tensor_make_dense(&dense, NULL);
    program_run_tensors(stream, s->workers, &program_copy, &n->inputs[1], 0, NULL, &dense);
    return PUMICE_OK;
}

/* Copies `rows` rows of one channel from (top, left), with zeros for the padding. */
static void load_plane(const job *j, int64_t image, int64_t channel, int64_t top, int64_t left, int64_t rows,
                       const block *plane)
{
    const pumice_tensor *x = &j->n->inputs[0];
    const int64_t first_row = max64(0, top);
    const int64_t first = max64(0, left);
    const int64_t inside_rows = min64(top + rows, j->s->c.axes[HEIGHT].input) - first_row;
    const int64_t inside = min64(left + plane->row_stride, j->s->c.axes[WIDTH].input) - first;
    if (inside_rows < rows || inside < plane->row_stride)
        memset(plane->data, 0, (size_t)(rows * plane->row_stride) * sizeof(float));
    if (inside_rows <= 0 || inside <= 0)
        return;
    block from = {NULL, x->dtype, x->rank > 3 ? x->strides[2] : 0, x->strides[x->rank - 1]};
    from.data = element_at(x->data, x->dtype,
                           image * x->strides[0] + channel * x->strides[1] + first_row * from.row_stride +
                               first * from.column_stride);
    block to = *plane;
    to.data = (float *)plane->data + (first_row - top) * plane->row_stride + first - left;
    block_copy(&from, &to, inside_rows, inside);
}

static void run_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const job *j = context;
    const stencil *s = j->s;
    const conv_axis *height = &s->c.axes[HEIGHT];
    const conv_axis *width = &s->c.axes[WIDTH];
    const int64_t column = task % s->across * s->columns;
    const int64_t row = task / s->across % s->down * s->rows;
    const int64_t output_plane = task / s->across / s->down;
    const int64_t filter = output_plane % j->n->output.shape[1];
    const int64_t rows = min64(s->rows, height->output - row);
    const int64_t columns = min64(s->columns, width->output - column);

    alignas(CACHE_LINE) float values[PLANE_VALUES];
    alignas(CACHE_LINE) float totals[SUM_VALUES];
    const block plane = {values, PUMICE_F32, inputs_for(width, s->columns), 1};
    const block sums = {totals, PUMICE_F32, s->columns, 1};
    load_plane(j, output_plane / j->n->output.shape[1], filter / s->c.filters,
               row * height->stride - height->pad, column - width->pad, inputs_for(height, rows), &plane);
    ISA_SELECT(stencil_slide)(s->c.axes, j->taps + filter * s->c.taps, &plane, &sums, rows, columns);
    result_store(j->n, &s->result, &sums, output_plane * height->output + row, column, rows, columns);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)workspace;
    job j = {n, SOLUTION_STATE(const stencil, s), packed};
    cpu_parallel(stream, s->workers, n->output.shape[0] * n->output.shape[1] * j.s->down * j.s->across,
                 run_task, &j);
    return PUMICE_OK;
}

const solver conv_stencil = {.name = "stencil", .prepare = prepare, .pack = pack, .run = run};
