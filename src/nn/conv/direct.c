/* Direct convolution as a blocked product: rows are output pixels, and columns are filters. Each tap of a
 * window is a run of channels that the engine reads where it lies. */
#include "nn/conv/conv.h"
#include "nn/matmul/product.h"
#include "op/tensor.h"

#include <string.h>

/* With few channels, a row of the window is one run. Every engine can take that many values at once. */
enum { LONGEST_MERGED_RUN = 192, MOST_MERGED_CHANNELS = 24 };

typedef struct direct {
    conv_problem c;
    product p;
    int64_t merged; /* taps in a run */
    bool pointwise; /* the window is one tap, and its pixels are `pixel_stride` apart */
    int64_t pixel_stride;
    bool plain_weights; /* a filter's depth is already in the product's order */
} direct;
_Static_assert(sizeof(direct) <= sizeof(((solution *)0)->state), "the state must fit in a solution");

/* The windows of a tile's pixels. */
typedef struct windows {
    int64_t start[PUMICE_MAX_SPATIAL][MAX_TILE_ROWS]; /* in the input, negative in the padding */
    const char *corner[MAX_TILE_ROWS];                /* where that would be */
} windows;

static bool is_within(int64_t position, int64_t extent)
{
    return (uint64_t)position < (uint64_t)extent;
}

static bool window_is_inside(const conv_axis *a, int64_t start)
{
    return start >= 0 && start + (a->window - 1) * a->dilation < a->input;
}

/* Finds the windows of `count` pixels from `pixel`, and whether all lie inside the input. */
static bool find_windows(const conv_problem *c, const char *x, int64_t size, int64_t pixel, int count,
                         windows *w)
{
    const conv_axis *width = &c->axes[WIDTH];
    bool inside = true;
    int64_t column = pixel % width->output;
    for (int64_t line = pixel / width->output, r = 0; r < count; line++, column = 0) {
        int64_t start[PUMICE_MAX_SPATIAL] = {[WIDTH] = column * width->stride - width->pad};
        int64_t image = line;
        uint64_t offset = 0; /* wraps harmlessly far out in the padding */
        for (int i = HEIGHT; i >= DEPTH; i--) {
            const conv_axis *a = &c->axes[i];
            const int64_t outer = image < a->output ? 0 : a->output == 1 ? image : image / a->output;
            start[i] = (image - outer * a->output) * a->stride - a->pad;
            image = outer;
            inside &= window_is_inside(a, start[i]);
            offset += (uint64_t)start[i] * (uint64_t)a->x_stride;
        }
        offset += (uint64_t)(image * c->image_stride);
        inside &= start[WIDTH] >= 0;
        for (const int64_t end = min64(count, r + width->output - column); r < end;
             r++, start[WIDTH] += width->stride) {
            w->start[DEPTH][r] = start[DEPTH];
            w->start[HEIGHT][r] = start[HEIGHT];
            w->start[WIDTH][r] = start[WIDTH];
            w->corner[r] =
                x + (int64_t)((offset + (uint64_t)start[WIDTH] * (uint64_t)width->x_stride) * (uint64_t)size);
        }
        inside &= window_is_inside(width, start[WIDTH] - width->stride);
    }
    return inside;
}

/* A run of several taps from input column `left`, of which only some lie within `extent`. */
static const char *padded_run(const direct *state, int64_t left, int64_t extent, const char *run,
                              int64_t size, char *buffer)
{
    const int64_t first = max64(0, -left);
    const int64_t end = min64(state->merged, extent - left);
    if (first >= end)
        return zero_segment;
    const int64_t tap_bytes = state->c.channels * size;
    memset(buffer, 0, (size_t)(state->merged * tap_bytes));
    memcpy(buffer + first * tap_bytes, run + first * tap_bytes, (size_t)((end - first) * tap_bytes));
    return buffer;
}

/* How many tiles of `rows` pixels, from the one whose window starts at `left`, lie in its line and clear of
 * the padding at both ends. */
static int64_t tiles_clear_in_line(const conv_axis *a, int64_t left, int rows)
{
    const int64_t last_start =
        min64((a->output - 1) * a->stride - a->pad, a->input - 1 - (a->window - 1) * a->dilation);
    const int64_t room = last_start - left;
    return left < 0 || room < (2 * rows - 1) * a->stride ? 1 : (room + a->stride) / (rows * a->stride);
}

static void point_at_runs(const direct *state, const windows *w, bool all_inside, const depth_block *d,
                          int64_t size, const tile *t, char *buffer)
{
    const conv_axis *axes = state->c.axes;
    const int64_t rows = t->rows;
    const int64_t merged = state->merged;
    int64_t step[PUMICE_MAX_SPATIAL] = {0}; /* from the corner to the run's first tap */
    for (int64_t i = WIDTH, tap = d->first_run * merged; tap > 0; tap /= axes[i--].window)
        step[i] = tap % axes[i].window * axes[i].dilation;
    int64_t extents[MAX_TILE_ROWS]; /* of each row's line of the input; zero in the padding */
    const char **restrict a = t->a;
    for (int64_t run = 0; run < d->runs; run++, a += rows) {
        const int64_t offset = (step[DEPTH] * axes[DEPTH].x_stride + step[HEIGHT] * axes[HEIGHT].x_stride +
                                step[WIDTH] * axes[WIDTH].x_stride) *
                               size;
        for (int64_t r = 0; r < rows && all_inside; r++)
            a[r] = w->corner[r] + offset;
        for (int64_t r = 0; r < rows && !all_inside; r++) {
            if (run == 0 || step[WIDTH] == 0)
                extents[r] = is_within(w->start[DEPTH][r] + step[DEPTH], axes[DEPTH].input) &&
                                     is_within(w->start[HEIGHT][r] + step[HEIGHT], axes[HEIGHT].input)
                                 ? axes[WIDTH].input
                                 : 0;
            const int64_t left = w->start[WIDTH][r] + step[WIDTH];
            a[r] = is_within(left, extents[r]) ? w->corner[r] + offset : zero_segment;
            if (merged > 1 && (left < 0 || left + merged > extents[r]))
                a[r] = padded_run(state, left, extents[r], w->corner[r] + offset, size,
                                  buffer + (run * rows + r) * d->length * size);
        }
        step[WIDTH] += merged * axes[WIDTH].dilation;
        for (int i = WIDTH; i > DEPTH && step[i] == axes[i].window * axes[i].dilation; i--) {
            step[i] = 0;
            step[i - 1] += axes[i - 1].dilation;
        }
    }
}

static bool is_all_padding(const char *const *segment, int rows)
{
    for (int r = 0; r < rows; r++)
        if (segment[r] != zero_segment)
            return false;
    return true;
}

/* Leaves out the runs at either end that are padding in every row, and returns how many at the start. */
static int64_t trim_padding(tile *t)
{
    int64_t first = 0;
    while (t->segments > 1 && is_all_padding(t->a + (t->segments - 1) * t->rows, t->rows))
        t->segments--;
    while (first + 1 < t->segments && is_all_padding(t->a + first * t->rows, t->rows))
        first++;
    t->segments -= first;
    if (first > 0)
        memmove((void *)t->a, (const void *)(t->a + first * t->rows),
                (size_t)(t->segments * t->rows) * sizeof *t->a);
    return first;
}

static int64_t find_rows(const product_operands *o, int64_t group, int64_t row, const depth_block *d, tile *t,
                         char *buffer)
{
    const direct *state = o->context;
    const conv_axis *axes = state->c.axes;
    const pumice_tensor *input = &o->n->inputs[0];
    const int64_t size = dtype_size(input->dtype);
    const char *x = (input->data != NULL ? input->data : (const char *)zero_segment) +
                    (group * state->c.channels + d->start) * size;
    if (state->pointwise) {
        tile_take_rows(t, x + row * state->pixel_stride * size, state->pixel_stride * size);
        return 0;
    }
    const int rows = t->rows;
    windows w;
    w.start[WIDTH][0] = 0;
    const bool all_inside = find_windows(&state->c, x, size, row, rows, &w);
    point_at_runs(state, &w, all_inside, d, size, t, buffer);

    t->a_advance = rows * size * (axes[WIDTH].output > 1 ? axes[WIDTH].stride * axes[WIDTH].x_stride : 0);
    t->down = min64(t->down, tiles_clear_in_line(&axes[WIDTH], w.start[WIDTH][0], rows));
    if (all_inside || state->p.stages)
        return 0;
    const int64_t skipped = trim_padding(t);
    for (int64_t s = 0; s < t->segments && t->down > 1; s++)
        if (t->a[s * rows] == zero_segment)
            t->down = 1;
    return skipped;
}

static block find_columns(const product_operands *o, int64_t group, const depth_block *d, int64_t column,
                          int64_t columns, char *buffer)
{
    const direct *state = o->context;
    const conv_problem *c = &state->c;
    const pumice_tensor *w = &o->n->inputs[1];
    const int64_t filter = group * c->filters + column;
    if (state->plain_weights)
        return (block){element_at(w->data, w->dtype, filter * w->strides[0] + d->start), w->dtype, 1,
                       w->strides[0]};

    const int64_t width = state->p.engine->lanes;
    const int64_t run_stride = round_up(d->length, state->p.engine->word) * width;
    const block gathered = {buffer, w->dtype, width, 1};
    if (run_stride > d->length * width)
        memset(buffer, 0, (size_t)(d->runs * run_stride * dtype_size(w->dtype)));
    if (state->merged == 1) {
        conv_gather_filters(o->n, c,
                            &(filter_part){filter, columns, d->start, d->length, d->first_run, d->runs},
                            gathered, run_stride);
        return gathered;
    }
    for (int64_t run = 0; run < d->runs; run++)
        conv_gather_filters(o->n, c,
                            &(filter_part){filter, columns, 0, c->channels,
                                           (d->first_run + run) * state->merged, state->merged},
                            (block){element_at(buffer, w->dtype, run * run_stride), w->dtype, width, 1},
                            c->channels * width);
    return gathered;
}

static bool is_pointwise(const conv_problem *c, int64_t *pixel_stride)
{
    pumice_tensor pixels = {.rank = 5, .shape = {c->images, 1}, .strides = {c->image_stride}};
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++) {
        const conv_axis *a = &c->axes[i];
        if (a->window > 1 || a->pad > 0 || (a->output - 1) * a->stride >= a->input)
            return false;
        pixels.shape[2 + i] = a->output;
        pixels.strides[2 + i] = a->output > 1 ? a->stride * a->x_stride : 0;
    }
    return rows_are_even(&pixels, 1, pixel_stride);
}

static const char *prepare(const node *n, solution *s)
{
    direct *state = SOLUTION_STATE(direct, s);
    const conv_problem *c = &state->c;
    const engine *e = NULL;
    const char *declined = engine_find((engine_kind)s->solver->variant, n->inputs[0].dtype, &e);
    if (declined != NULL)
        return declined;
    conv_describe(n, &state->c);
    const conv_axis *width = &c->axes[WIDTH];
    const bool merges = width->dilation == 1 && width->x_stride == c->channels && c->channels > 0 &&
                        c->channels <= MOST_MERGED_CHANNELS &&
                        width->window * c->channels <= LONGEST_MERGED_RUN;
    state->merged = merges ? width->window : 1;
    state->pointwise = is_pointwise(c, &state->pixel_stride);
    state->plain_weights = c->taps == 1 && c->channels > 0 && n->inputs[1].strides[1] == 1;
    state->p = (product){.engine = e,
                         .batches = c->groups,
                         .b_batches = c->groups,
                         .rows = c->images * c->pixels,
                         .columns = c->filters,
                         .batch_columns = c->filters,
                         .runs = c->taps / state->merged,
                         .run_length = c->channels * state->merged,
                         .access = n->inputs[1].constant ? B_PACKED : B_PACKED_LATE,
                         .whole_runs = merges,
                         .gathers_b = !state->plain_weights};
    result_describe(n, 1, &state->p.result);
    product_prepare(n, &state->p, s);
    conv_count_passes(n, c, s);
    return NULL;
}

static pumice_status pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    const direct *state = SOLUTION_STATE(const direct, s);
    return product_pack(stream, &state->p, &(product_operands){n, state, find_rows, find_columns, NULL},
                        s->workers, packed);
}

static pumice_status run_pass(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                              void *workspace)
{
    const direct *state = SOLUTION_STATE(const direct, s);
    return product_run(stream, &state->p, &(product_operands){n, state, find_rows, find_columns, NULL},
                       s->workers, packed, workspace);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    return conv_run_passes(stream, n, &SOLUTION_STATE(const direct, s)->c, s, packed, workspace, run_pass);
}

const solver conv_direct = {"direct", ENGINE_F32, false, prepare, pack, run, NULL};
const solver conv_direct_bf16 = {"direct-bf16", ENGINE_BF16, false, prepare, pack, run, NULL};
const solver conv_direct_amx_bf16 = {"direct-amx", ENGINE_AMX_BF16, false, prepare, pack, run, NULL};
const solver conv_direct_amx_split = {"direct-amx-split", ENGINE_AMX_SPLIT, true, prepare, pack, run, NULL};
