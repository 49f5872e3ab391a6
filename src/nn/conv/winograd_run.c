/* Running a Winograd convolution: each task transforms a block of patches, multiplies and transforms back. */
#include "base/dtype.h"
#include "nn/conv/winograd.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

#include <math.h>
#include <pumice/half.h>

#include <string.h>

typedef struct job {
    const node *n;
    const winograd *w;
    const char *weights;
    char *workspace;
    finish finish;
    value_range inputs, transformed;
} job;

/* Adjacent patches in one row. */
typedef struct strip {
    int64_t image, plane, down, across; /* `down` and `across` count patches */
    int64_t count;
    int64_t first; /* in its block */
} strip;

static strip strip_at(const winograd *w, int64_t block_start, int64_t patch, int64_t block_end)
{
    const int64_t row = patch / w->patches_across;
    const int64_t plane = row / w->patches_down;
    const int64_t planes = w->c.axes[DEPTH].output;
    strip s = {plane / planes,     plane % planes, row % w->patches_down, patch % w->patches_across, 0,
               patch - block_start};
    s.count = min64(min64(w->strip_patches, w->patches_across - s.across), block_end - patch);
    return s;
}

/* Which of `count` positions from `start`, `step` apart, lie in [0, extent). */
static void clip(int64_t start, int64_t step, int64_t count, int64_t extent, int64_t *first, int64_t *end)
{
    *first = min64(count, step == 1 ? max64(0, -start) : ceil_div(max64(0, -start), step));
    *end = max64(*first, min64(count, step == 1 ? extent - start : ceil_div(max64(0, extent - start), step)));
}

static void load_strip(const job *j, const strip *s, int64_t depth_index, char *scratch, value_range *range)
{
    const winograd *w = j->w;
    const conv_axis *axes = w->c.axes;
    const pumice_tensor *x = &j->n->inputs[0];
    const int64_t size = dtype_size(x->dtype);
    const int64_t spacing = w->across->window > 1 ? 1 : axes[WIDTH].stride; /* of the columns that are read */
    const int64_t step = w->across->window > 1 ? w->across->outputs * axes[WIDTH].stride : 1;
    const int64_t columns = (s->count - 1) * step + w->across->inputs;
    const int64_t z =
        s->plane * axes[DEPTH].stride + depth_index / w->pieces * axes[DEPTH].dilation - axes[DEPTH].pad;
    const int64_t top = s->down * w->down->outputs * axes[HEIGHT].stride - axes[HEIGHT].pad;
    const int64_t left = s->across * step * spacing - axes[WIDTH].pad;
    int64_t first_row = 0, end_row = 0, first = 0, end = 0;
    clip(top, 1, w->down->inputs, axes[HEIGHT].input, &first_row, &end_row);
    if (z >= 0 && z < axes[DEPTH].input && first_row < end_row)
        clip(left, spacing, columns, axes[WIDTH].input, &first, &end);

    const int64_t channel = depth_index % w->pieces * w->piece;
    const int64_t length = min64(w->piece, w->c.channels - channel);
    const int64_t patch_bytes = round_up(w->piece, 16) * 4;
    const int64_t point_bytes = w->depth_blocks * w->input_bytes;
    const int64_t value = STRIP_CHANNELS * sizeof(float);
    const int64_t column_bytes = w->down->points * value;
    char *half = scratch + w->strip_at; /* [column][point down][channel] */
    char *out = scratch + w->inputs_at + depth_index * w->input_bytes + s->first * patch_bytes;
    if (first > 0)
        memset(half, 0, (size_t)(first * column_bytes));
    if (end < columns)
        memset(half + end * column_bytes, 0, (size_t)((columns - end) * column_bytes));
    for (int64_t c = 0; c < length; c += STRIP_CHANNELS) {
        const int64_t channels = min64(STRIP_CHANNELS, length - c);
        if (first < end) {
            const int64_t corner = s->image * w->c.image_stride + z * axes[DEPTH].x_stride +
                                   top * axes[HEIGHT].x_stride +
                                   (left + first * spacing) * axes[WIDTH].x_stride + channel + c;
            w->down->load(&(transform){element_at(x->data, x->dtype, corner), half + first * column_bytes,
                                       axes[HEIGHT].x_stride * size, spacing * axes[WIDTH].x_stride * size,
                                       value, column_bytes, end - first, channels},
                          x->dtype, (int)first_row, (int)end_row, range);
        }
        for (int64_t i = 0; i < w->down->points; i++)
            w->across->input(&(transform){half + i * value, out + i * w->across->points * point_bytes + c * 4,
                                          column_bytes, step * column_bytes, point_bytes, patch_bytes,
                                          s->count, channels});
    }
}

static void store_strip(const job *j, const strip *s, int64_t filter, int64_t filters, char *scratch)
{
    const winograd *w = j->w;
    const conv_axis *axes = w->c.axes;
    const int64_t top = s->down * w->down->outputs;
    const int64_t left = s->across * w->across->outputs;
    const int64_t rows = min64(w->down->outputs, axes[HEIGHT].output - top);
    const int64_t columns = min64(s->count * w->across->outputs, axes[WIDTH].output - left);
    const int64_t pixel =
        s->image * w->c.pixels + (s->plane * axes[HEIGHT].output + top) * axes[WIDTH].output + left;
    const int64_t patch_bytes = round_up(w->panel, 16) * 4;
    const int64_t value = STRIP_CHANNELS * sizeof(float);
    const int64_t column_bytes = w->down->points * value;
    const char *sums = scratch + w->sums_at + s->first * patch_bytes;
    char *half = scratch + w->strip_at; /* [column][point down][filter] */
    for (int64_t i = 0; i < w->down->points; i++)
        w->across->output(&(transform){sums + i * w->across->points * w->sum_bytes, half + i * value,
                                       w->sum_bytes, patch_bytes, column_bytes,
                                       w->across->outputs * column_bytes, s->count, filters});
    if (w->result.simple) {
        w->down->store(&(transform){half, NULL, value, column_bytes, axes[WIDTH].output, 0, columns, filters},
                       &j->finish, pixel, filter, (int)rows);
        return;
    }
    char *whole = half + STRIP_VALUES * value;
    w->down->output(&(transform){half, whole, value, column_bytes, columns * value, value, columns, filters});
    for (int64_t i = 0; i < rows; i++)
        result_store(j->n, &w->result, &(block){whole + i * columns * value, PUMICE_F32, STRIP_CHANNELS, 1},
                     pixel + i * axes[WIDTH].output, filter, columns, filters);
}

static void multiply_panel(job *j, int64_t panel, int64_t patches, char *scratch)
{
    const winograd *w = j->w;
    const engine *e = w->engine;
    const bool stages = e->reads != PUMICE_F32;
    const row_tiles tiles = engine_cut_rows(e, patches, w->tile_rows);
    const int64_t patch_bytes = round_up(w->piece, 16) * 4;
    const char *rows[MAX_TILE_ROWS + TILE_SLACK] = {0};
    tile t = {.a = rows,
              .across = 1,
              .chain = j->n->output.dtype == PUMICE_F32 ? AMPLIFIED_CHAIN : LONGEST_CHAIN,
              .columns = (int)min64(w->panel, w->c.filters - panel * w->panel),
              .sums_stride = round_up(w->panel, 16) * 4};
    t.b = j->weights + winograd_weights_at(w, panel, 0, 0);
    t.b_step = engine_step(e, t.columns);
    t.prefetch_step = engine_prefetch_step(t.b_step, tiles.count);
    const int64_t block_bytes = round_up(t.columns, e->lanes) * winograd_column_bytes(w);
    const char *inputs = scratch + w->inputs_at;
    for (int64_t point = 0; point < w->points; point++) {
        for (int64_t index = 0, channel = 0; index < w->depth_blocks;
             index++, t.b += block_bytes, inputs += w->input_bytes) {
            const int64_t length = min64(w->piece, w->c.channels - channel);
            channel = channel + length < w->c.channels ? channel + length : 0;
            t.carry = index > 0;
            t.prefetch = t.b + max64(block_bytes, 32 << 10);
            for (int64_t i = 0, row = 0; i < tiles.count; i += t.down, row += t.down * t.rows) {
                row_tiles_take(&tiles, i, stages ? i + 1 : tiles.count, &t);
                tile_take_rows(&t, inputs + row * patch_bytes, patch_bytes);
                t.segments = 1;
                t.length = length;
                t.sums = scratch + w->sums_at + point * w->sum_bytes + row * t.sums_stride;
                if (stages)
                    e->stage(&t, PUMICE_F32, scratch + w->staged_at, &j->transformed);
                e->multiply(&t);
            }
        }
    }
}

static void run_task(void *context, int64_t task, int worker)
{
    job *j = context;
    const winograd *w = j->w;
    char *scratch = j->workspace + (size_t)worker * w->worker_bytes;
    const int64_t patch_block = task / w->panel_blocks;
    const int64_t start = even_split(w->patches, w->patch_blocks, patch_block);
    const int64_t end = even_split(w->patches, w->patch_blocks, patch_block + 1);

    int64_t *loaded = (int64_t *)scratch; /* the block of patches that this worker transformed last */
    if (*loaded != patch_block) {
        value_range range = {0};
        for (int64_t patch = start; patch < end;) {
            const strip s = strip_at(w, start, patch, end);
            for (int64_t index = 0; index < w->depth_blocks; index++)
                load_strip(j, &s, index, scratch, &range);
            patch += s.count;
        }
        range_merge(&j->inputs, &range);
        *loaded = patch_block;
    }
    if (w->engine->begin != NULL)
        w->engine->begin();
    const int64_t end_panel = even_split(w->panels, w->panel_blocks, task % w->panel_blocks + 1);
    for (int64_t panel = even_split(w->panels, w->panel_blocks, task % w->panel_blocks); panel < end_panel;
         panel++) {
        multiply_panel(j, panel, end - start, scratch);
        for (int64_t patch = start; patch < end;) {
            const strip s = strip_at(w, start, patch, end);
            store_strip(j, &s, panel * w->panel, min64(w->panel, w->c.filters - panel * w->panel), scratch);
            patch += s.count;
        }
    }
    if (w->engine->end != NULL)
        w->engine->end();
}

/* A patch's rounding errors follow its largest input, and reach outputs whose own windows do not hold that.
 * An epilogue may then clamp the large outputs away, so inputs far above the usual size are not carried. */
static bool has_outliers(const pumice_tensor *x, const value_range *range)
{
    enum { SAMPLES = 64, MOST_ABOVE_MEDIAN = 1024 };
    const float usual = pumice_f32_from_bits(range->largest) / MOST_ABOVE_MEDIAN;
    const uint64_t count = (uint64_t)tensor_count(x);
    int votes = 0;
    for (uint64_t i = 1; i <= SAMPLES && count > 0; i++) {
        uint64_t position = i * 0x9e3779b97f4a7c15U; /* a fraction, whose digits are the index */
        int64_t offset = 0;
        for (int axis = 0; axis < x->rank; axis++) {
            const unsigned __int128 scaled = (unsigned __int128)position * (uint64_t)x->shape[axis];
            offset += (int64_t)(scaled >> 64) * x->strides[axis];
            position = (uint64_t)scaled;
        }
        const double magnitude = fabs(element_load(x->data, x->dtype, offset));
        votes += magnitude == 0 ? 0 : magnitude < usual ? 1 : -1;
    }
    return votes > 0;
}

pumice_status winograd_run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                           void *workspace)
{
    job j = {.n = n, .w = SOLUTION_STATE(const winograd, s), .weights = packed, .workspace = workspace};
    result_bind(n, &j.w->result, &j.finish);
    for (int worker = 0; worker < s->workers; worker++)
        *(int64_t *)(j.workspace + (size_t)worker * j.w->worker_bytes) = -1;
    cpu_parallel(stream, s->workers, j.w->patch_blocks * j.w->panel_blocks, run_task, &j);
    return range_is_moderate(&j.inputs) && !has_outliers(&n->inputs[0], &j.inputs) &&
                   engine_carries(j.w->engine, &j.transformed)
               ? PUMICE_OK
               : SOLVER_GIVES_WAY;
}
