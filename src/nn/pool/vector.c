/* The vector solver of pooling: cutting the work into bands of rows.
 *
 * Vectors lie along channels. A tensor in another layout is transposed a band at a time, while in cache. */
#include "base/size.h"
#include "nn/pointwise/pointwise.h"
#include "nn/pool/pool.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

enum { BATCH, CHANNELS, DEPTH, HEIGHT, WIDTH };
enum { STAGED_CHANNELS = 64, STAGED_ELEMENTS = 1 << 16, MOST_STAGED_ELEMENTS = 1 << 22, TASK_TAPS = 1 << 16 };

/* Rows of a window are summed in f32, and then their sums. */
enum { LONGEST_SUM = 256 };

typedef struct plan {
    bool stages_x, stages_y;
    int64_t channels, rows;  /* in a task */
    size_t x_bytes, y_bytes; /* staged by each worker */
} plan;

typedef struct job {
    plan p;
    const pool_attributes *what;
    pumice_tensor x, y;
    pumice_stream *stream;
    char *workspace;
} job;

/* The most input positions that `count` neighbouring windows span. */
static int64_t reach(const pool_axis *a, int64_t count)
{
    const int64_t step = a->window > 0 ? a->stride : ceil_div(a->input, a->output);
    return min64(a->input, (count - 1) * step + (pool_widest(a) - 1) * a->dilation + 1);
}

static const char *prepare(const node *n, solution *s)
{
    const pumice_tensor x = pool_view(n->inputs);
    const pumice_tensor y = pool_view(&n->output);
    const pool_attributes *what = pool_attributes_of(n);
    const pool_axis *axes = what->axes;
    if (x.dtype == PUMICE_F64 || y.dtype == PUMICE_F64)
        return "it works in f32";
    if (what->mode != PUMICE_POOL_MAX &&
        max64(pool_widest(&axes[0]) * min64(pool_widest(&axes[1]), LONGEST_SUM + 1), pool_widest(&axes[2])) >
            LONGEST_SUM)
        return "the window is too large to sum in f32";

    plan *p = SOLUTION_STATE(plan, s);
    *p = (plan){.stages_x = x.strides[CHANNELS] != 1 && x.shape[CHANNELS] > 1,
                .stages_y = y.strides[CHANNELS] != 1 && y.shape[CHANNELS] > 1,
                .channels = x.shape[CHANNELS]};
    const double taps = node_flops(n);
    const double rows = (double)(y.shape[BATCH] * y.shape[DEPTH] * y.shape[HEIGHT]);
    p->rows = min64(y.shape[HEIGHT], 1 + (int64_t)(TASK_TAPS * rows / taps));
    if (p->stages_x || p->stages_y) {
        p->channels = min64(p->channels, STAGED_CHANNELS);
        const int64_t x_row = reach(&axes[0], 1) * x.shape[WIDTH] * p->channels;
        const int64_t y_row = y.shape[WIDTH] * p->channels;
        if (max64(x_row * reach(&axes[1], 1), y_row) > MOST_STAGED_ELEMENTS)
            return "channels are not last, and a row is too long to transpose";
        const int64_t per_row = x_row * ceil_div(x.shape[HEIGHT], y.shape[HEIGHT]) + y_row;
        p->rows = min64(y.shape[HEIGHT], ceil_div(STAGED_ELEMENTS, per_row));
        p->x_bytes = whole_lines((size_t)(x_row * reach(&axes[1], p->rows) * dtype_size(x.dtype)));
        p->y_bytes = whole_lines((size_t)(y_row * p->rows * dtype_size(y.dtype)));
    }
    s->seconds = (taps + (double)tensor_count(&x)) * 5e-11;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    s->workspace_bytes = (size_t)s->workers * (p->x_bytes + p->y_bytes);
    return NULL;
}

/* Narrows an axis to at most `count` positions from `start`. */
static void narrow(pumice_tensor *t, int axis, int64_t start, int64_t count)
{
    t->data = element_at(t->data, t->dtype, start * t->strides[axis]);
    t->shape[axis] = min64(count, t->shape[axis] - start);
}

/* Narrows x to what `count` windows from `position` read. Returns where that starts. */
static int64_t narrow_input(pumice_tensor *x, int axis, const pool_axis *a, int64_t position, int64_t count)
{
    const int64_t start =
        a->window > 0 ? max64(0, position * a->stride - a->before) : pool_span_at(a, position).first;
    narrow(x, axis, start, reach(a, count));
    return start;
}

static void stage(pumice_tensor *t, void *memory)
{
    t->data = memory;
    tensor_make_channels_last(t);
}

static void run_task(void *context, int64_t task, int worker)
{
    const job *j = context;
    const plan *p = &j->p;
    const int64_t bands = ceil_div(j->y.shape[HEIGHT], p->rows);
    const int64_t groups = ceil_div(j->y.shape[CHANNELS], p->channels);
    const int64_t planes = task / bands / j->y.shape[DEPTH];
    pool_band band = {
        .x = j->x, .y = j->y, .depth = task / bands % j->y.shape[DEPTH], .row = task % bands * p->rows};
    narrow(&band.x, BATCH, planes / groups, 1);
    narrow(&band.y, BATCH, planes / groups, 1);
    narrow(&band.x, CHANNELS, planes % groups * p->channels, p->channels);
    narrow(&band.y, CHANNELS, planes % groups * p->channels, p->channels);
    narrow(&band.y, DEPTH, band.depth, 1);
    narrow(&band.y, HEIGHT, band.row, p->rows);
    band.x_depth = narrow_input(&band.x, DEPTH, &j->what->axes[0], band.depth, 1);
    band.x_row = narrow_input(&band.x, HEIGHT, &j->what->axes[1], band.row, band.y.shape[HEIGHT]);

    const size_t own = (size_t)worker * (p->x_bytes + p->y_bytes);
    const pumice_tensor x = band.x;
    const pumice_tensor y = band.y;
    if (p->stages_x) {
        stage(&band.x, j->workspace + own);
        program_run_tensors(j->stream, 1, &program_copy, &x, 0, NULL, &band.x);
    }
    if (p->stages_y)
        stage(&band.y, j->workspace + own + p->x_bytes);
    ISA_SELECT(pool_channels_last)(j->what, &band);
    if (p->stages_y)
        program_run_tensors(j->stream, 1, &program_copy, &band.y, 0, NULL, &y);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed;
    job j = {*SOLUTION_STATE(const plan, s),
             pool_attributes_of(n),
             pool_view(n->inputs),
             pool_view(&n->output),
             stream,
             workspace};
    const int64_t *shape = j.y.shape;
    cpu_parallel(stream, s->workers,
                 shape[BATCH] * ceil_div(shape[CHANNELS], j.p.channels) * shape[DEPTH] *
                     ceil_div(shape[HEIGHT], j.p.rows),
                 run_task, &j);
    return PUMICE_OK;
}

const solver pool_vector_solver = {.name = "vector", .prepare = prepare, .run = run};
