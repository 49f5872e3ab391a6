/* What the library's portable kernels share: elements of any type, and walks over strided tensors. */
#ifndef SRC_NN_POINTWISE_PORTABLE_H
#define SRC_NN_POINTWISE_PORTABLE_H

#include "nn/pointwise/loops.h"
#include "parallel/launch.h"

#include <math.h>

/* A kernel's text sees macros but no enumeration. */
#define KERNEL_F32 1
#define KERNEL_F64 2
#define KERNEL_F16 3
_Static_assert(KERNEL_F32 == PUMICE_F32 && KERNEL_F64 == PUMICE_F64 && KERNEL_F16 == PUMICE_F16,
               "as tensor.h");

PUMICE_STRUCT(elements, {
    void *data;
    int32_t dtype;
});

PUMICE_FUNCTION(double, element_get, (elements from, int64_t i), {
    if (from.dtype == KERNEL_F32)
        return ((const float *)from.data)[i];
    if (from.dtype == KERNEL_F64)
        return ((const double *)from.data)[i];
    const uint16_t bits = ((const uint16_t *)from.data)[i];
    return from.dtype == KERNEL_F16 ? pumice_f16_to_f32(bits) : pumice_bf16_to_f32(bits);
});

PUMICE_FUNCTION(void, element_put, (elements to, int64_t i, double value), {
    if (to.dtype == KERNEL_F32)
        ((float *)to.data)[i] = (float)value;
    else if (to.dtype == KERNEL_F64)
        ((double *)to.data)[i] = value;
    else
        ((uint16_t *)to.data)[i] =
            to.dtype == KERNEL_F16 ? pumice_f32_to_f16((float)value) : pumice_f32_to_bf16((float)value);
});

/* One tensor's part of a loop nest. */
PUMICE_STRUCT(walk, {
    int32_t depth;
    int64_t extents[PUMICE_MAX_RANK];
    int64_t strides[PUMICE_MAX_RANK];
});

PUMICE_FUNCTION(int64_t, walk_offset, (const walk *w, int64_t position), {
    int64_t offset = 0;
    for (int32_t level = w->depth - 1; level > 0; level--) {
        offset += position % w->extents[level] * w->strides[level];
        position /= w->extents[level];
    }
    return offset + position * w->strides[0];
});

static inline elements elements_of(const pumice_tensor *t)
{
    return (elements){t->data, t->dtype};
}

static inline walk walk_of(const loop_nest *nest, int tensor)
{
    walk w = {.depth = nest->depth};
    for (int level = 0; level < nest->depth; level++) {
        w.extents[level] = nest->loops[level].extent;
        w.strides[level] = nest->loops[level].strides[tensor];
    }
    return w;
}

#endif
