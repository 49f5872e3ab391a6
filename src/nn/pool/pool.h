/* Pooling's row, and what its solvers share. Everything here sees three spatial axes, led by unit ones. */
#ifndef SRC_NN_POOL_POOL_H
#define SRC_NN_POOL_POOL_H

#include "op/solver.h"
#include "runtime/cpu/isa.h"

#include <pumice/kernel.h>
#include <pumice/pool.h>

extern const op_row pool_op;

/* A window of zero means adaptive windows. */
PUMICE_STRUCT(pool_axis, {
    int64_t input;
    int64_t output;
    int64_t window;
    int64_t stride;
    int64_t dilation;
    int64_t before;
    int64_t after;
});

typedef struct pool_attributes {
    pumice_pool_mode mode;
    pool_axis axes[PUMICE_MAX_SPATIAL];
} pool_attributes;

static inline const pool_attributes *pool_attributes_of(const node *n)
{
    return NODE_ATTRIBUTES(const pool_attributes, n);
}

/* A window's taps inside the input, and how many lie inside the padded input. */
PUMICE_STRUCT(pool_span, {
    int64_t first;
    int64_t count;
    int64_t padded_count;
});

PUMICE_FUNCTION(pool_span, pool_span_at, (const pool_axis *a, int64_t position), {
    pool_span span = {position * a->stride - a->before, a->window, a->window};
    if (a->window == 0) {
        span.first = position * a->input / a->output;
        span.count = ((position + 1) * a->input + a->output - 1) / a->output - span.first;
        span.padded_count = span.count;
        return span;
    }
    const int64_t overhang = span.first + (a->window - 1) * a->dilation + 1 - a->input;
    if (overhang > a->after)
        span.padded_count -= (overhang - a->after + a->dilation - 1) / a->dilation;
    if (overhang > 0)
        span.count -= (overhang + a->dilation - 1) / a->dilation;
    if (span.first < 0) {
        const int64_t skipped = (a->dilation - 1 - span.first) / a->dilation;
        span.first += skipped * a->dilation;
        span.count -= skipped;
    }
    return span;
});

/* The most taps that a window has along an axis. */
static inline int64_t pool_widest(const pool_axis *a)
{
    return a->window > 0 ? a->window : (a->input + a->output - 1) / a->output + (a->input % a->output != 0);
}

enum { POOL_RANK = 2 + PUMICE_MAX_SPATIAL };

/* The tensor as [N, C, D, H, W]. */
pumice_tensor pool_view(const pumice_tensor *t);

extern const solver pool_vector_solver, pool_portable_solver;

/* Rows of one output plane. Channels are adjacent in both tensors, which are as from pool_view and not f64.
 * They are parts of the whole: x starts at input position (x_depth, x_row), and y at (depth, row). */
typedef struct pool_band {
    pumice_tensor x, y;
    int64_t x_depth, x_row, depth, row;
} pool_band;

typedef void band_pooler(const pool_attributes *what, const pool_band *band);
ISA_DECLARE(band_pooler, pool_channels_last);

#endif
