/* The convolution operation, and the view of it that its solvers share. */
#ifndef SRC_NN_CONV_CONV_H
#define SRC_NN_CONV_CONV_H

#include "nn/matmul/result.h"
#include "op/solver.h"

#include <pumice/conv.h>

extern const op_row conv_op;
extern const solver conv_direct, conv_direct_bf16, conv_direct_amx_bf16, conv_direct_amx_split;
extern const solver conv_winograd, conv_winograd_amx_split, conv_depthwise, conv_stencil;
extern const solver conv_planar, conv_planar_bf16, conv_planar_amx_bf16;
extern const solver conv_gpu_direct, conv_gpu_depthwise;

/* The node's attributes: the options, with their defaults filled in. */
typedef struct conv_settings {
    int64_t stride[PUMICE_MAX_SPATIAL], dilation[PUMICE_MAX_SPATIAL];
    int64_t pad_before[PUMICE_MAX_SPATIAL], pad_after[PUMICE_MAX_SPATIAL];
    int64_t groups;
} conv_settings;

enum { DEPTH, HEIGHT, WIDTH };

typedef struct conv_axis {
    int64_t input, output, window, stride, dilation, pad; /* `pad` is before the input */
    int64_t x_stride, w_stride;                           /* in elements */
} conv_axis;

/* Always three spatial axes, with the missing outer ones of extent 1.
 *
 * Solvers read channels that are adjacent in memory. Any other x is copied first, a few images at a time,
 * and the strides here are then the copy's. */
typedef struct conv_problem {
    int64_t images;                    /* in one pass */
    int64_t groups, channels, filters; /* the last two for each group */
    int64_t taps, pixels;              /* in a window, and in an image's output */
    conv_axis axes[PUMICE_MAX_SPATIAL];
    int64_t image_stride;
    size_t copy_bytes; /* of the workspace, which the copy leads */
} conv_problem;

void conv_describe(const node *n, conv_problem *c);

/* The same for a solver that reads x as it lies, in one pass. */
void conv_describe_in_place(const node *n, conv_problem *c);

/* A GPU's solvers are ranked as for this many output pixels, so that a new image size never needs another's
 * kernels. */
enum { RANKED_PIXELS = 1 << 16 };

/* The node for `count` of the images. */
void conv_take_images(const node *n, int64_t first, int64_t count, node *part);

/* Adds the passes and the transpositions to a solution that was prepared for one pass. */
void conv_count_passes(const node *n, const conv_problem *c, solution *s);

/* Calls `run` for each pass, with a node of at most c->images images whose x has adjacent channels. */
pumice_status conv_run_passes(pumice_stream *stream, const node *n, const conv_problem *c, const solution *s,
                              const void *packed, void *workspace,
                              pumice_status (*run)(pumice_stream *, const node *, const solution *,
                                                   const void *, void *));

enum { GATHERED_FILTERS = 16 };

/* Part of the weights. */
typedef struct filter_part {
    int64_t filter, filters; /* at most GATHERED_FILTERS */
    int64_t channel, channels, tap, taps;
} filter_part;

/* Copies it to a block with a row for each channel and a column for each filter, which moves on by
 * `tap_stride` elements for each tap. */
void conv_gather_filters(const node *n, const conv_problem *c, const filter_part *part, block to,
                         int64_t tap_stride);

#endif
