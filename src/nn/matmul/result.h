/* Turning the sums of a matmul or convolution into its output, through the node's epilogue.
 *
 * The output is seen as a matrix: one axis gives the columns, and all the others, in order, the rows. */
#ifndef SRC_NN_MATMUL_RESULT_H
#define SRC_NN_MATMUL_RESULT_H

#include "nn/pointwise/pointwise.h"

/* The epilogues that kernels apply in registers: min(max(sum * scale + shift + residual, low), high).
 * The output and the residual have one type, adjacent columns and evenly spaced rows. */
typedef struct finish {
    char *output;
    const char *residual;                   /* may be NULL */
    const void *scale, *shift;              /* one for each column; may be NULL */
    int64_t output_stride, residual_stride; /* between rows, in bytes */
    pumice_dtype dtype, scale_dtype, shift_dtype;
    bool rounds_natively; /* to bf16, with AVX512-BF16 */
    bool is_distant;      /* the output is too large for the caches, so prefetching it pays */

    float low, high; /* infinite where there is none */
} finish;

/* What can be known of a result without addresses. */
typedef struct result_form {
    int column_axis;
    bool simple;                /* a `finish` expresses it; otherwise sums go through result_store */
    int scale, shift, residual; /* operand numbers, or -1 */
    finish finish;              /* without its pointers */
} result_form;

void result_describe(const node *n, int column_axis, result_form *form);

/* Completes a simple form's `finish` with the node's addresses. */
void result_bind(const node *n, const result_form *form, finish *f);

/* Runs any epilogue on a block of sums and stores it, starting at the output's (row, column). */
void result_store(const node *n, const result_form *form, const block *sums, int64_t row, int64_t column,
                  int64_t rows, int64_t columns);

/* Copies a matrix, converting and transposing as needed. */
void block_copy(const block *from, const block *to, int64_t rows, int64_t columns);

/* Whether the rows of `t`, seen as a matrix, are evenly spaced, and by how many elements. */
bool rows_are_even(const pumice_tensor *t, int column_axis, int64_t *stride);

#endif
