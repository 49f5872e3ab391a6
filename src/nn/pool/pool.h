/* Pooling's row, and what its solvers share. Everything here sees three spatial axes, led by unit ones. */
#ifndef SRC_NN_POOL_POOL_H
#define SRC_NN_POOL_POOL_H

#include "nn/pool/span.h"
#include "op/solver.h"
#include "runtime/cpu/isa.h"

#include <pumice/pool.h>

extern const op_row pool_op;

typedef struct pool_attributes {
    pumice_pool_mode mode;
    pool_axis axes[PUMICE_MAX_SPATIAL];
} pool_attributes;

static inline const pool_attributes *pool_attributes_of(const node *n)
{
    return NODE_ATTRIBUTES(const pool_attributes, n);
}

/* The most taps that a window has along an axis. */
static inline int64_t pool_widest(const pool_axis *a)
{
    return a->window > 0 ? a->window : (a->input + a->output - 1) / a->output + (a->input % a->output != 0);
}

enum { POOL_RANK = 2 + PUMICE_MAX_SPATIAL };

/* The tensor as [N, C, D, H, W]. */
pumice_tensor pool_view(const pumice_tensor *t);

extern const solver pool_vector_solver, pool_portable_solver, pool_gpu_solver;

/* Rows of one output plane. Channels are adjacent in both tensors, which are as from pool_view and not f64.
 * They are parts of the whole: x starts at input position (x_depth, x_row), and y at (depth, row). */
typedef struct pool_band {
    pumice_tensor x, y;
    int64_t x_depth, x_row, depth, row;
} pool_band;

typedef void band_pooler(const pool_attributes *what, const pool_band *band);
ISA_DECLARE(band_pooler, pool_channels_last);

#endif
