/* Winograd convolution: choosing its methods and its blocks. */
#include "nn/conv/winograd.h"

#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

#include <math.h>

_Static_assert(sizeof(winograd) <= sizeof(((solution *)0)->state), "the state must fit in a solution");

/* The sums err by at most 2.5e-7, which this keeps within f32's bound of 2e-6. */
#define MAX_AMPLIFICATION 5.5F
/* Limits on the workspace: for one worker, and for weights that are transformed on each call. */
enum { MOST_SCRATCH = 5 << 20, MOST_PASSING_WEIGHTS = 40 << 20 };
enum { MAX_DEPTH_BLOCKS = 64, FEWEST_CHANNELS = 8, TASKS_PER_WORKER = 4 };

static bool fits(const method *m, const conv_axis *axis)
{
    return m->window == axis->window &&
           (m->window == 1 || (m->stride == axis->stride && axis->dilation == 1));
}

static void count_patches(winograd *w)
{
    w->points = (int64_t)w->down->points * w->across->points;
    w->patches_down = ceil_div(w->c.axes[HEIGHT].output, w->down->outputs);
    w->patches_across = ceil_div(w->c.axes[WIDTH].output, w->across->outputs);
    w->patches = w->c.images * w->c.axes[DEPTH].output * w->patches_down * w->patches_across;
}

static double weight_bytes(const winograd *w)
{
    return (double)w->points * (double)w->depth_blocks * (double)winograd_column_bytes(w) *
           (double)round_up(w->c.filters, w->engine->lanes);
}

static double estimate(const node *n, const winograd *w)
{
    const engine *e = w->engine;
    const double rows = (double)w->points * (double)(e->rows > 8 ? round_up(w->patches, 16) : w->patches);
    const double depth = (double)w->depth_blocks * (double)round_up(w->piece, e->depth_multiple);
    const double columns = (double)round_up(w->c.filters, e->lanes);
    /* Weights that do not stay in the second-level cache are read again for each block of patches. Its true
     * size must not sway the choice of method, which shows in the result. */
    const double slowing = weight_bytes(w) > 1e6 ? 1.12 : 1;
    const double arithmetic = rows * (depth + 4) * columns / e->products_per_second * slowing;
    double seconds =
        engine_seconds(arithmetic, weight_bytes(w)) + rows * (depth + columns) * 1.7e-9 / e->lanes + 2e-6;

    if (e->reads != PUMICE_F32)
        seconds += rows * depth * (double)w->panels * e->element_bytes * 1.2e-11;
    if (!n->inputs[1].constant)
        seconds += (double)tensor_count(&n->inputs[1]) * 3e-10 +
                   weight_bytes(w) * (weight_bytes(w) > 12e6 ? 1.2e-10 : 6e-11);
    return seconds;
}

/* Few patches keep a task in the second-level cache, but the further away the weights are, the more patches
 * must share each reading of them. */
static int64_t most_patches(const winograd *w)
{
    const double patch_bytes = (double)w->points * (double)(w->depth_blocks * w->piece + w->panel) * 4;
    const double room = (double)cpu.l2_bytes * 0.85 - weight_bytes(w);
    const int64_t wanted = room >= 12 * patch_bytes ? (int64_t)fmin(room / patch_bytes, 24)
                           : weight_bytes(w) < 8e6  ? 24
                                                    : 54;
    return max64(1, min64(wanted, (int64_t)(MOST_SCRATCH / patch_bytes)) / w->tile_rows) * w->tile_rows;
}

static void cut_for_workers(winograd *w, int64_t patches, int workers)
{
    w->patch_blocks = ceil_div(w->patches, patches);
    w->panel_blocks = 1;
    if (workers == 1 || w->patch_blocks >= 2 * (int64_t)TASKS_PER_WORKER * workers)
        return;
    /* Dividing the filters repeats the input's transform, but divides the reading of the weights. */
    if (w->panels >= 2 * (int64_t)workers && w->patch_blocks < (int64_t)TASKS_PER_WORKER * workers) {
        w->panel_blocks = min64(w->panels, (int64_t)TASKS_PER_WORKER * workers);
        return;
    }
    w->patch_blocks = min64(round_up(w->patch_blocks, workers), ceil_div(w->patches, 4));
    if (w->patch_blocks < workers)
        w->panel_blocks = min64(w->panels, ceil_div(workers, w->patch_blocks));
}

static void lay_out_scratch(winograd *w, int64_t patches)
{
    /* The odd line keeps the points out of each other's cache sets. */
    w->input_bytes = (patches * round_up(w->piece, 16) * 4) | CACHE_LINE;
    w->sum_bytes = (patches * round_up(w->panel, 16) * 4) | CACHE_LINE;
    const int64_t step = w->across->window > 1 ? (int64_t)w->across->outputs * w->across->stride : 1;
    w->strip_patches = max64(1, (STRIP_VALUES / w->down->points - w->across->inputs) / step + 1);
    w->strip_at = CACHE_LINE;
    w->inputs_at = w->strip_at + (size_t)2 * STRIP_VALUES * STRIP_CHANNELS * sizeof(float);
    w->sums_at = w->inputs_at + (size_t)(w->points * w->depth_blocks * w->input_bytes);
    w->staged_at = w->sums_at + (size_t)(w->points * w->sum_bytes);
    w->worker_bytes = w->staged_at + (size_t)w->tile_rows * LONGEST_PIECE * (size_t)w->engine->element_bytes;
}

/* Returns the estimate for the best pair, or infinity if there is none. The batch sways the choice, so the
 * workspace is sized for any pair. */
static double choose_methods(const node *n, winograd *w, size_t *largest_scratch, size_t *largest_weights)
{
    const method *methods = *ISA_SELECT(winograd_methods);
    const method *best[2] = {methods, methods};
    double least = INFINITY;
    for (w->down = methods; w->down < methods + METHOD_COUNT; w->down++) {
        if (!fits(w->down, &w->c.axes[HEIGHT]))
            continue;
        for (w->across = methods + (w->down == methods); w->across < methods + METHOD_COUNT; w->across++) {
            if (!fits(w->across, &w->c.axes[WIDTH]) ||
                w->down->amplification * w->across->amplification > MAX_AMPLIFICATION)
                continue;
            count_patches(w);
            if (!n->inputs[1].constant && weight_bytes(w) > MOST_PASSING_WEIGHTS)
                continue;
            *largest_weights = (size_t)fmax((double)*largest_weights, weight_bytes(w));
            lay_out_scratch(w, most_patches(w));
            *largest_scratch = w->worker_bytes > *largest_scratch ? w->worker_bytes : *largest_scratch;
            const double seconds = estimate(n, w);
            if (seconds < least) {
                least = seconds;
                best[0] = w->down;
                best[1] = w->across;
            }
        }
    }
    w->down = best[0];
    w->across = best[1];
    count_patches(w);
    return least;
}

static const char *prepare(const node *n, solution *s)
{
    winograd *w = SOLUTION_STATE(winograd, s);
    const conv_problem *c = &w->c;
    if (n->inputs[0].dtype == PUMICE_F64)
        return "it does not take f64";
    const char *declined = engine_find((engine_kind)s->solver->variant, PUMICE_F32, &w->engine);
    if (declined != NULL)
        return declined;
    conv_describe(n, &w->c);
    if (c->groups > 1 || c->channels < FEWEST_CHANNELS)
        return "it needs one group, of at least 8 channels";
    w->piece = min64(c->channels, round_up(ceil_div(c->channels, ceil_div(c->channels, LONGEST_PIECE)), 32));

    w->pieces = ceil_div(c->channels, w->piece);
    w->depth_blocks = w->pieces * c->axes[DEPTH].window;
    if (w->depth_blocks > MAX_DEPTH_BLOCKS)
        return "its sums would be too long to keep f32's accuracy";
    w->panel = engine_panel(w->engine, c->filters);
    w->panels = ceil_div(c->filters, w->panel);
    w->tile_rows = engine_tile_rows(w->engine, w->panel);
    size_t largest_scratch = 0;
    s->seconds = choose_methods(n, w, &largest_scratch, &s->packed_bytes);
    if (isinf(s->seconds))
        return "it has no accurate method for this window, stride, dilation and size";

    result_describe(n, 1, &w->result);
    const int64_t patches = most_patches(w);
    lay_out_scratch(w, patches);
    s->workspace_bytes = (size_t)s->workers * largest_scratch;
    if (n->inputs[1].constant)
        s->packed_bytes = (size_t)weight_bytes(w);
    s->workers = cpu_workers_for(s->workers, s->seconds);
    cut_for_workers(w, patches, s->workers);
    conv_count_passes(n, c, s);
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    return conv_run_passes(stream, n, &SOLUTION_STATE(const winograd, s)->c, s, packed, workspace,
                           winograd_run);
}

const solver conv_winograd = {"winograd", ENGINE_F32, true, prepare, winograd_pack, run, NULL};
const solver conv_winograd_amx_split = {
    "winograd-amx-split", ENGINE_AMX_SPLIT, true, prepare, winograd_pack, run, NULL};
