/* What the host tells the kernels that reduce lines of terms: reductions and softmax. */
#ifndef SRC_NN_REDUCE_KERNELS_PROBLEM_H
#define SRC_NN_REDUCE_KERNELS_PROBLEM_H

#include "nn/pointwise/kernels/layout.h"

enum { FOLD_SUM, FOLD_PRODUCT, FOLD_MIN, FOLD_MAX };

/* A team of 2^member_shift threads shares the steps of one line, and each step reads a vector. Either the
 * vectors lie along the line, or they lie across it, and the team has a vector of `columns` lines. */
typedef struct lines_arguments {
    int32_t across, member_shift;
    int32_t fold, logarithm;
    float divisor;
    int64_t teams, columns, run_length;
    int64_t steps, part_steps,
        part_stride; /* a long line is cut into parts, each with an output of its own */
    divider column_vectors, parts, run_steps;
    row_loops rows, runs;
    operand tensors[2]; /* x and y by row; a column is the next element of a vector */
    operand by_run[2];  /* their strides in `runs`; a column is the next step within a run */
} lines_arguments;

#endif
