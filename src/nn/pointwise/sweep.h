/* One step of a program in f32, over a block. For files compiled once per instruction set. */
#ifndef SRC_NN_POINTWISE_SWEEP_H
#define SRC_NN_POINTWISE_SWEEP_H

#include "nn/pointwise/blocks.h"

/* A sum that has absorbed the product in it, to save a sweep. It still rounds twice. */
enum { STEP_MULTIPLY_ADD = STEP_CODES };

static inline int sweep_arity(int operation)
{
    return operation == STEP_MULTIPLY_ADD ? 3 : step_arity(operation);
}

/* Every column stride is one, except that an f32 argument's may be zero. */
typedef void step_sweep(const block *args, const block *output, int64_t rows, int64_t columns);

/* By step code. */
extern step_sweep *const ISA_SYMBOL(sweeps)[];

#endif
