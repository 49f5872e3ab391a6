/* The plan of a Winograd convolution, shared by the files that make it, pack for it and run it.
 *
 * A patch is the outputs that one use of the two methods makes. For each point, the engine multiplies
 * patches x channels by channels x filters. Taps along the depth axis count as more channels. */
#ifndef SRC_NN_CONV_WINOGRAD_H
#define SRC_NN_CONV_WINOGRAD_H

#include "nn/conv/conv.h"
#include "nn/conv/transform.h"

enum {
    LONGEST_PIECE = 128, /* channels in one tile */
    AMPLIFIED_CHAIN =
        32, /* the chain of additions for an f32 result: the methods amplify its rounding errors */
    STRIP_CHANNELS = 64, /* a strip of patches passes between the two methods in the first-level cache */
    STRIP_VALUES = 6 * 18,
};

typedef struct winograd {
    conv_problem c;
    result_form result;
    const engine *engine;
    const method *down, *across;
    int64_t points, patches_down, patches_across, patches;
    int64_t piece, pieces, depth_blocks; /* each depth block is a piece of the channels of one depth tap */
    int panel, tile_rows;
    int64_t panels;

    /* A task takes a block of patches and a block of panels. */
    int64_t patch_blocks, panel_blocks, strip_patches;
    int64_t input_bytes, sum_bytes; /* for one point and depth block, and for one point */
    size_t strip_at, inputs_at, sums_at, staged_at, worker_bytes; /* each worker's scratch */
} winograd;

/* Transformed weights lie in the order in which they are read: by panel, point and depth block. */
static inline int64_t winograd_column_bytes(const winograd *w)
{
    return round_up(w->piece, w->engine->depth_multiple) * w->engine->element_bytes;
}

static inline int64_t winograd_weights_at(const winograd *w, int64_t panel, int64_t point,
                                          int64_t depth_index)
{
    const int64_t width = round_up(min64(w->panel, w->c.filters - panel * w->panel), w->engine->lanes);
    return (panel * w->panel * w->points * w->depth_blocks +
            (point * w->depth_blocks + depth_index) * width) *
           winograd_column_bytes(w);
}

pumice_status winograd_pack(pumice_stream *stream, const node *n, const solution *s, void *packed);
pumice_status winograd_run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                           void *workspace);

#endif
