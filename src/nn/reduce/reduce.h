/* The reduction's row, and what its solvers and other families share. */
#ifndef SRC_NN_REDUCE_REDUCE_H
#define SRC_NN_REDUCE_REDUCE_H

#include "nn/pointwise/loops.h"
#include "op/solver.h"
#include "runtime/cpu/isa.h"

#include <math.h>
#include <pumice/reduce.h>

extern const op_row reduce_op;

typedef struct reduce_attributes {
    pumice_reduce_mode mode;
    unsigned axes; /* a bit for each */
} reduce_attributes;

static inline float reduce_identity(pumice_reduce_mode mode)
{
    return mode == PUMICE_REDUCE_MIN   ? INFINITY
           : mode == PUMICE_REDUCE_MAX ? -INFINITY
                                       : (float)(mode == PUMICE_REDUCE_PRODUCT);
}

static inline double reduce_combine(pumice_reduce_mode mode, double total, double term)
{
    if (mode == PUMICE_REDUCE_MIN || mode == PUMICE_REDUCE_MAX)
        return isnan(term) || (mode == PUMICE_REDUCE_MIN ? term < total : term > total) ? term : total;
    return mode == PUMICE_REDUCE_PRODUCT ? total * term : total + term;
}

extern const solver reduce_portable_solver, reduce_gpu_solver;

/* The vector solver's two halves, for any node whose output is such a reduction of its input 0. */
const char *reduce_vector_prepare(const node *n, reduce_attributes what, solution *s);
pumice_status reduce_vector_run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                                void *workspace);

enum { REDUCE_MAX_OUTPUTS = 1024 };

/* Output i combines terms [first, end) of those at x + i * output_stride + offset + j * run_stride, with
 * each offset that `runs` visits and each j in the run. Either that stride or output_stride is one. */
typedef struct reduce_piece {
    pumice_reduce_mode mode;
    const void *x;
    pumice_dtype dtype;
    int64_t outputs, output_stride;
    const loop_nest *runs;
    int64_t run_length, run_stride;
    int64_t first, end;
    double scale;
} reduce_piece;

typedef void piece_reducer(const reduce_piece *piece, float *results);
ISA_DECLARE(piece_reducer, reduce_along);  /* for a run_stride of one */
ISA_DECLARE(piece_reducer, reduce_across); /* for an output_stride of one */

#endif
