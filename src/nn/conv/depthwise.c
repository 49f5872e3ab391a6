/* Depthwise convolution, in which each channel has one filter of its own, and groups so small that a vector
 * holds several. */
#include "nn/conv/depthwise.h"

#include "base/dtype.h"
#include "base/size.h"
#include "nn/matmul/engine.h"
#include "runtime/cpu/parallel.h"

#include <math.h>
#include <string.h>

/* An epilogue that needs result_store takes this many pixels by channels at a time. */
enum { MAX_TAPS = 2048, BUFFER_PIXELS = 56, BUFFER_CHANNELS = 64, TASKS_PER_WORKER = 4 };

typedef struct depthwise {
    conv_problem c;
    result_form result;
    int64_t rows, segments, tasks; /* a long row is cut into segments when there are few rows */
} depthwise;

typedef struct job {
    const node *n;
    const depthwise *d;
    const float *weights;
    finish finish;
} job;

static const char *prepare(const node *n, solution *s)
{
    depthwise *d = SOLUTION_STATE(depthwise, s);
    const conv_problem *c = &d->c;
    if (n->inputs[0].dtype == PUMICE_F64)
        return "it does not take f64";
    conv_describe(n, &d->c);
    const engine *e = engine_plain();
    if (c->channels != c->filters || c->channels == 0 || e->lanes % c->channels != 0 ||
        c->channels == DEPTHWISE_GROUP)
        return "it needs as many filters as channels in each group: 1, 2, 4 or 8, within one vector";
    if (c->taps * c->channels > MAX_TAPS || c->taps / c->axes[WIDTH].window > DEPTHWISE_MAX_LINES)
        return "the window is too large";
    result_describe(n, 1, &d->result);
    const int64_t channels = round_up(c->groups * c->channels, DEPTHWISE_GROUP);
    s->packed_bytes = (size_t)(channels * c->taps * c->channels) * sizeof(float);
    s->seconds = (double)c->images * (double)c->pixels * (double)channels *
                 (double)(c->taps * c->channels + 12) * 1.25 / e->products_per_second;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    const int64_t wanted = s->workers > 1 ? (int64_t)s->workers * TASKS_PER_WORKER : 1;
    d->rows = c->images * c->pixels / c->axes[WIDTH].output;
    d->segments = min64(ceil_div(wanted, d->rows), ceil_div(c->axes[WIDTH].output, BUFFER_PIXELS));
    d->tasks = min64(wanted, d->rows * d->segments);
    conv_count_passes(n, c, s);
    return NULL;
}

static pumice_status pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    (void)stream;
    const conv_problem *c = &SOLUTION_STATE(const depthwise, s)->c;
    const int64_t filters = c->groups * c->filters;
    memset(packed, 0, s->packed_bytes);
    for (int64_t filter = 0; filter < filters; filter += DEPTHWISE_GROUP)
        conv_gather_filters(
            n, c,
            &(filter_part){filter, min64(DEPTHWISE_GROUP, filters - filter), 0, c->channels, 0, c->taps},
            (block){(float *)packed + filter * c->taps * c->channels, PUMICE_F32, c->taps * DEPTHWISE_GROUP,
                    1},
            DEPTHWISE_GROUP);

    return PUMICE_OK;
}

static void find_lines(const job *j, int64_t row, depthwise_row *r)
{
    const conv_problem *c = &j->d->c;
    const conv_axis *planes = &c->axes[DEPTH];
    const conv_axis *rows = &c->axes[HEIGHT];
    const pumice_tensor *x = &j->n->inputs[0];
    const int64_t plane = row / rows->output;
    const int64_t image = plane / planes->output * c->image_stride;
    const int64_t front = plane % planes->output * planes->stride - planes->pad;
    const int64_t top = row % rows->output * rows->stride - rows->pad;
    r->lines = 0;
    for (int64_t i = 0, z = front; i < planes->window; i++, z += planes->dilation) {
        for (int64_t k = 0, y = top; k < rows->window; k++, y += rows->dilation) {
            if (z < 0 || z >= planes->input || y < 0 || y >= rows->input || c->axes[WIDTH].input == 0)
                continue;
            r->x[r->lines] = element_at(x->data, x->dtype, image + z * planes->x_stride + y * rows->x_stride);
            r->tap[r->lines++] = (i * rows->window + k) * c->axes[WIDTH].window;
        }
    }
}

static void run_through_buffer(const job *j, const depthwise_row *whole)
{
    alignas(CACHE_LINE) float buffer[BUFFER_PIXELS][BUFFER_CHANNELS];
    const finish to_buffer = {.output = (char *)buffer,
                              .output_stride = sizeof buffer[0],
                              .dtype = PUMICE_F32,
                              .low = -INFINITY,
                              .high = INFINITY};
    depthwise_row r = *whole;
    r.finish = &to_buffer;
    r.row = r.column = 0;
    for (int64_t done = 0; done < whole->count; done += BUFFER_PIXELS) {
        r.first = whole->first + done;
        r.count = min64(BUFFER_PIXELS, whole->count - done);
        ISA_SELECT(depthwise_run_row)(&r);
        result_store(j->n, &j->d->result, &(block){buffer, PUMICE_F32, BUFFER_CHANNELS, 1}, whole->row + done,
                     whole->column, r.count, r.channels);
    }
}

static void run_row(const job *j, depthwise_row *r)
{
    const int64_t most = j->d->result.simple ? MAX_SEGMENT_BYTES / sizeof(float) : BUFFER_CHANNELS;
    const int64_t channels = j->d->c.groups * r->group;
    for (r->column = 0; r->column < channels; r->column += most) {
        r->channels = min64(most, channels - r->column);
        r->weights = j->weights + r->column * r->taps * r->group;
        if (j->d->result.simple)
            ISA_SELECT(depthwise_run_row)(r);
        else
            run_through_buffer(j, r);
        for (int line = 0; line < r->lines; line++)
            r->x[line] = element_at(r->x[line], r->dtype, r->channels);
    }
}

static void run_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const job *j = context;
    const depthwise *d = j->d;
    const conv_axis *width = &d->c.axes[WIDTH];
    depthwise_row r = {.width = width,
                       .dtype = j->n->inputs[0].dtype,
                       .taps = d->c.taps,
                       .group = (int)d->c.channels,
                       .finish = &j->finish};
    const int64_t end = even_split(d->rows * d->segments, d->tasks, task + 1);
    for (int64_t i = even_split(d->rows * d->segments, d->tasks, task); i < end; i++) {
        const int64_t row = i / d->segments;
        r.first = even_split(width->output, d->segments, i % d->segments);
        r.count = even_split(width->output, d->segments, i % d->segments + 1) - r.first;
        r.row = row * width->output + r.first;
        find_lines(j, row, &r);
        run_row(j, &r);
    }
}

static pumice_status run_pass(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                              void *workspace)
{
    (void)workspace;
    job j = {.n = n, .d = SOLUTION_STATE(const depthwise, s), .weights = packed};
    result_bind(n, &j.d->result, &j.finish);
    cpu_parallel(stream, s->workers, j.d->tasks, run_task, &j);
    return PUMICE_OK;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    return conv_run_passes(stream, n, &SOLUTION_STATE(const depthwise, s)->c, s, packed, workspace, run_pass);
}

const solver conv_depthwise = {.name = "depthwise", .prepare = prepare, .pack = pack, .run = run};
