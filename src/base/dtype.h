/* Element types: their sizes, and reading or writing one element. */
#ifndef SRC_BASE_DTYPE_H
#define SRC_BASE_DTYPE_H

#include <pumice/half.h>
#include <pumice/tensor.h>

static inline bool dtype_is_valid(pumice_dtype dtype)
{
    return dtype >= PUMICE_F32 && dtype <= PUMICE_BF16;
}

static inline int64_t dtype_size(pumice_dtype dtype)
{
    return dtype == PUMICE_F32 ? 4 : dtype == PUMICE_F64 ? 8 : 2;
}

static inline void *element_at(const void *data, pumice_dtype dtype, int64_t index)
{
    return (char *)data + index * dtype_size(dtype);
}

static inline double element_load(const void *data, pumice_dtype dtype, int64_t index)
{
    switch (dtype) {
    case PUMICE_F32:
        return ((const float *)data)[index];
    case PUMICE_F64:
        return ((const double *)data)[index];
    case PUMICE_F16:
        return pumice_f16_to_f32(((const uint16_t *)data)[index]);
    default:
        return pumice_bf16_to_f32(((const uint16_t *)data)[index]);
    }
}

/* Rounds to nearest, ties to even. */
void element_store(void *data, pumice_dtype dtype, int64_t index, double value);

#endif
