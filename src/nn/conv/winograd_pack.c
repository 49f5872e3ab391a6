/* Transforming and packing the weights of a Winograd convolution. */
#include "nn/conv/winograd.h"
#include "runtime/cpu/parallel.h"

#include <string.h>

/* Filters and channels are taken this many at a time, the channels being a multiple of any engine's step. */
enum { FILTERS = GATHERED_FILTERS, CHANNELS = 32, SLAB = FILTERS * CHANNELS, MOST_SLABS = 6 * 5 };

typedef struct job {
    const node *n;
    const winograd *w;
    char *packed;
    value_range taps, transformed;
    int64_t nonzero; /* counted only until it passes the number of filters */
} job;

/* Fills taps[tap][channel][filter] for the plane of taps at one depth. */
static void gather(job *j, int64_t filter, int64_t filters, int64_t depth_tap, int64_t channel,
                   int64_t channels, float *taps)
{
    const conv_problem *c = &j->w->c;
    const int64_t count = c->axes[HEIGHT].window * c->axes[WIDTH].window;
    if (filters < FILTERS || channels < CHANNELS)
        memset(taps, 0, (size_t)count * SLAB * sizeof(float));
    conv_gather_filters(j->n, c, &(filter_part){filter, filters, channel, channels, depth_tap * count, count},
                        (block){taps, PUMICE_F32, FILTERS, 1}, SLAB);
    const method *unchanged = *ISA_SELECT(winograd_methods);
    value_range seen = {0};
    unchanged->load(&(transform){.in = (char *)taps,
                                 .out = (char *)taps,
                                 .in_group = sizeof(float[SLAB]),
                                 .out_group = sizeof(float[SLAB]),
                                 .count = count,
                                 .channels = SLAB},
                    PUMICE_F32, 0, 1, &seen);
    range_merge(&j->taps, &seen);
    if (__atomic_load_n(&j->nonzero, __ATOMIC_RELAXED) > c->filters)
        return;
    int64_t nonzero = 0;
    for (int64_t i = 0; i < count * SLAB; i++)
        nonzero += taps[i] != 0;
    __atomic_fetch_add(&j->nonzero, nonzero, __ATOMIC_RELAXED);
}

static void pack_slab(job *j, int64_t panel, int64_t column, int64_t depth_index, int64_t start)
{
    const winograd *w = j->w;
    const engine *e = w->engine;
    const int64_t width = min64(w->panel, w->c.filters - panel * w->panel);
    const int64_t filters = min64(FILTERS, width - column);
    const int64_t first = depth_index % w->pieces * w->piece;
    const int64_t channels = min64(CHANNELS, min64(w->piece, w->c.channels - first) - start);
    if (channels <= 0)
        return;
    alignas(CACHE_LINE) float taps[MOST_SLABS][SLAB];
    alignas(CACHE_LINE) float half[MOST_SLABS][SLAB];
    gather(j, panel * w->panel + column, filters, depth_index / w->pieces, first + start, channels, taps[0]);

    const int64_t slab = sizeof taps[0];
    const int64_t across = w->across->window;
    w->down->filter(
        &(transform){(char *)taps, (char *)half, across * slab, slab, across * slab, slab, across, SLAB});
    const int64_t step = engine_step(e, width);
    for (int64_t i = 0; i < w->down->points; i++) {
        w->across->filter(&(transform){(char *)half[i * across], (char *)taps, slab, 0, slab, 0, 1, SLAB});
        for (int64_t k = 0; k < w->across->points; k++) {
            char *to = j->packed + winograd_weights_at(w, panel, i * w->across->points + k, depth_index);
            e->pack(&(block){taps[k], PUMICE_F32, FILTERS, 1}, channels, (int)filters,
                    to + start / e->word * step + column * 4, step, &j->transformed);
        }
    }
}

static void pack_task(void *context, int64_t task, int worker)
{
    (void)worker;
    job *j = context;
    const winograd *w = j->w;
    const int64_t panel = task / w->depth_blocks;
    for (int64_t start = 0; start < w->piece; start += CHANNELS)
        for (int64_t column = 0; column < min64(w->panel, w->c.filters - panel * w->panel); column += FILTERS)
            pack_slab(j, panel, column, task % w->depth_blocks, start);
}

pumice_status winograd_pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    job j = {.n = n, .w = SOLUTION_STATE(const winograd, s), .packed = packed};
    cpu_parallel(stream, s->workers, j.w->panels * j.w->depth_blocks, pack_task, &j);
    /* Filters of one tap each, such as the identity or a shift, should copy their input exactly. */
    return j.nonzero > j.w->c.filters && range_is_moderate(&j.taps) &&
                   engine_carries(j.w->engine, &j.transformed)
               ? PUMICE_OK
               : SOLVER_GIVES_WAY;
}
