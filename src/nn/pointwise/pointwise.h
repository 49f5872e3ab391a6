/* What other operations use of pointwise programs: building them, and running them on the CPU. */
#ifndef SRC_NN_POINTWISE_POINTWISE_H
#define SRC_NN_POINTWISE_POINTWISE_H

#include "op/node.h"

extern const op_row pointwise_op;

/* For rows that are a pointwise program under another name. */
pumice_status pointwise_infer(const node *n, pumice_tensor *result);
extern const solver *const pointwise_solvers[], *const pointwise_gpu_solvers[];

/* Gives a node, whose own inputs are in place, the epilogue `epilogue(x + bias)`. Either may be NULL. */
pumice_status node_set_epilogue(node *n, const pumice_tensor *bias, const pumice_epilogue *epilogue);

/* The empty program. */
extern const program program_copy;

/* A matrix within a tensor. Strides are in elements, and may be zero in what is read. */
typedef struct block {
    void *data;
    pumice_dtype dtype;
    int64_t row_stride, column_stride;
} block;

/* output = code(result, operands) over rows x columns, on the calling thread. An empty program copies
 * `result`, converting and transposing as needed. `result` may be NULL if the program does not use it. */
void program_run_block(const program *code, const block *result, int operand_count, const block *operands,
                       const block *output, int64_t rows, int64_t columns);

/* The same over tensors that all have the output's shape, on up to `workers` threads, from submitted work. */
void program_run_tensors(pumice_stream *stream, int workers, const program *code, const pumice_tensor *result,
                         int operand_count, const pumice_tensor *operands, const pumice_tensor *output);

/* An estimate for one thread. */
double program_seconds(const program *code, int64_t elements);

#endif
