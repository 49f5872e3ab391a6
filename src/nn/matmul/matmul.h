/* The matmul operation, and the view of it that its solvers share. */
#ifndef SRC_NN_MATMUL_MATMUL_H
#define SRC_NN_MATMUL_MATMUL_H

#include "nn/pointwise/loops.h"
#include "op/solver.h"

extern const op_row matmul_op;
extern const solver matmul_fma, matmul_bf16, matmul_amx_bf16, matmul_amx_split, matmul_dot, matmul_axpy;
extern const solver matmul_gpu_tiled, matmul_cublaslt;

/* The first of those with no packing and no copy, to which cuBLASLt leaves what it turns out to have no
 * kernel for. */
extern const solver matmul_gpu_in_place;

typedef struct reference_sum {
    double value, magnitude;
} reference_sum;

/* Adds `count` products of elements of two tensors, in f64. */
void reference_dot(reference_sum *sum, const pumice_tensor *a, int64_t a_offset, int64_t a_stride,
                   const pumice_tensor *b, int64_t b_offset, int64_t b_stride, int64_t count);

/* Where B is the same for every batch and A's rows are evenly spaced, the batches count as more rows. */
typedef struct matmul_problem {
    int64_t batches, rows, columns, depth;
    int64_t b_batches; /* how many different matrices B has */
    int64_t a_row_stride, a_depth_stride, b_depth_stride, b_column_stride; /* 1 where the extent is 1 */
} matmul_problem;

void matmul_describe(const node *n, matmul_problem *m);

/* Loops over the output's batches, with the strides of A and B. */
void matmul_batch_loops(const node *n, loop_nest *nest);

/* The offset in elements of an input's matrix for one of the output's batches. */
int64_t matmul_batch_offset(const node *n, int input, int64_t batch);

/* Which of B's different matrices a batch uses, and where that one is. */
int64_t matmul_b_batch(const node *n, int64_t batch);
int64_t matmul_b_offset(const node *n, int64_t b_batch);

#endif
