/* The loops behind program_run_block. */
#ifndef SRC_NN_POINTWISE_BLOCKS_H
#define SRC_NN_POINTWISE_BLOCKS_H

#include "base/dtype.h"
#include "nn/pointwise/pointwise.h"
#include "runtime/cpu/isa.h"

/* A program's blocks in one list: the output, the result, and then the operands. */
enum { BLOCK_OUTPUT, BLOCK_RESULT, BLOCK_OPERANDS, MAX_BLOCKS = BLOCK_OPERANDS + NODE_MAX_INPUTS };

/* The most channels whose interleaving has a path of its own. */
enum { FEW_CHANNELS = 4 };

static inline int block_read_by(const program_step *step)
{
    return step->code == STEP_RESULT ? BLOCK_RESULT : BLOCK_OPERANDS + step->args[0];
}

static inline block block_from(const block *b, int64_t row, int64_t column)
{
    return (block){element_at(b->data, b->dtype, row * b->row_stride + column * b->column_stride), b->dtype,
                   b->row_stride, b->column_stride};
}

static inline block block_transposed(const block *b)
{
    return (block){b->data, b->dtype, b->column_stride, b->row_stride};
}

static inline bool block_runs_down_columns(const block *b)
{
    return b->row_stride == 1 && b->column_stride > 1;
}

/* Copies among f32, f16 and bf16, keeping every bit if the types agree. */
typedef void block_mover(const block *from, const block *to, int64_t rows, int64_t columns);
ISA_DECLARE(block_mover, move_block);

/* Runs a program that has at least one step. */
typedef void block_evaluator(const program *code, int count, const block *blocks, int64_t rows,
                             int64_t columns);
ISA_DECLARE(block_evaluator, evaluate_f32);
ISA_DECLARE(block_evaluator, evaluate_f64);

#endif
