/* The row of softmax and log-softmax, and what its solvers share. */
#ifndef SRC_NN_SOFTMAX_SOFTMAX_H
#define SRC_NN_SOFTMAX_SOFTMAX_H

#include "nn/pointwise/pointwise.h"
#include "op/solver.h"
#include "runtime/cpu/isa.h"

extern const op_row softmax_op;

typedef struct softmax_attributes {
    int32_t axis; /* counted from the start */
    bool logarithm;
} softmax_attributes;

extern const solver softmax_vector_solver, softmax_portable_solver, softmax_gpu_solver;

enum { SOFTMAX_MAX_COLUMNS = 512 };

/* No block is f64. */

/* Normalises each row. `scratch` holds them, each rounded up to whole cache lines. It is NULL if y is f32
 * with a column stride of one. */
typedef void row_normaliser(const block *x, const block *y, int64_t rows, int64_t columns, bool logarithm,
                            float *scratch);
ISA_DECLARE(row_normaliser, softmax_rows);

/* Normalises each of up to SOFTMAX_MAX_COLUMNS columns. Both column strides are one. */
typedef void column_normaliser(const block *x, const block *y, int64_t rows, int64_t columns, bool logarithm);
ISA_DECLARE(column_normaliser, softmax_columns);

#endif
