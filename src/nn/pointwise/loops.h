/* The fewest loops that visit several tensors of one shape together. */
#ifndef SRC_NN_POINTWISE_LOOPS_H
#define SRC_NN_POINTWISE_LOOPS_H

#include "op/node.h"

enum { LOOP_MAX_TENSORS = NODE_MAX_INPUTS + 2 };

typedef struct loop {
    int64_t extent;
    int64_t strides[LOOP_MAX_TENSORS];
} loop;

/* Outermost first. */
typedef struct loop_nest {
    int depth, tensor_count;
    loop loops[PUMICE_MAX_RANK];
} loop_nest;

#define ALL_AXES (~0U)

/* Makes loops over the axes in the bit set `axes`, in the memory order of the first tensor, which also gives
 * the extents. Axes of extent one vanish, and axes that follow on in every tensor merge. */
void loops_make(int tensor_count, const pumice_tensor *const *tensors, unsigned axes, loop_nest *nest);

/* The same in `order`, which lists the axes from the outermost. NULL is 0, 1, 2, ... */
void loops_make_in_order(int tensor_count, const pumice_tensor *const *tensors, unsigned axes,
                         const int *order, loop_nest *nest);

/* Removes the loop at `level`. Below level zero is a loop of one step. */
loop loops_take(loop_nest *nest, int level);

static inline loop loops_take_innermost(loop_nest *nest)
{
    return loops_take(nest, nest->depth - 1);
}

/* The level along which a tensor after the first lies in memory, if that is not along `columns`; otherwise
 * -1. */
int loops_transposed_level(const loop_nest *nest, const loop *columns);

int64_t loops_count(const loop_nest *nest);

/* Each tensor's offset at step number `position`. */
void loops_offsets(const loop_nest *nest, int64_t position, int64_t *offsets);

#endif
