/* The fewest loops that visit several tensors of one shape together. */
#include "nn/pointwise/loops.h"

#include "op/tensor.h"

void loops_make(int tensor_count, const pumice_tensor *const *tensors, unsigned axes, loop_nest *nest)
{
    int order[PUMICE_MAX_RANK];
    tensor_axis_order(tensors[0], order);
    loops_make_in_order(tensor_count, tensors, axes, order, nest);
}

void loops_make_in_order(int tensor_count, const pumice_tensor *const *tensors, unsigned axes,
                         const int *order, loop_nest *nest)
{
    nest->depth = 0;
    nest->tensor_count = tensor_count;
    for (int i = 0; i < tensors[0]->rank; i++) {
        const int axis = order != NULL ? order[i] : i;
        const int64_t extent = tensors[0]->shape[axis];
        if (extent == 1 || (axes >> axis & 1U) == 0)
            continue;
        bool merges = nest->depth > 0;
        for (int t = 0; merges && t < tensor_count; t++)
            merges = nest->loops[nest->depth - 1].strides[t] == extent * tensors[t]->strides[axis];
        if (!merges)
            nest->loops[nest->depth++].extent = 1;
        loop *inner = &nest->loops[nest->depth - 1];
        inner->extent *= extent;
        for (int t = 0; t < tensor_count; t++)
            inner->strides[t] = tensors[t]->strides[axis];
    }
}

loop loops_take(loop_nest *nest, int level)
{
    if (level < 0)
        return (loop){.extent = 1};
    const loop taken = nest->loops[level];
    nest->depth--;
    for (int i = level; i < nest->depth; i++)
        nest->loops[i] = nest->loops[i + 1];
    return taken;
}

int loops_transposed_level(const loop_nest *nest, const loop *columns)
{
    for (int t = 1; t < nest->tensor_count; t++)
        for (int level = 0; columns->strides[t] > 1 && level < nest->depth; level++)
            if (nest->loops[level].strides[t] == 1)
                return level;
    return -1;
}

int64_t loops_count(const loop_nest *nest)
{
    int64_t count = 1;
    for (int level = 0; level < nest->depth; level++)
        count *= nest->loops[level].extent;
    return count;
}

void loops_offsets(const loop_nest *nest, int64_t position, int64_t *offsets)
{
    for (int t = 0; t < nest->tensor_count; t++)
        offsets[t] = 0;
    for (int level = nest->depth - 1; level >= 0; level--) {
        const loop *l = &nest->loops[level];
        const int64_t outer = level > 0 ? position / l->extent : 0;
        for (int t = 0; t < nest->tensor_count; t++)
            offsets[t] += (position - outer * l->extent) * l->strides[t];
        position = outer;
    }
}
