/* Element types: their sizes, and reading or writing one element. */
#ifndef SRC_BASE_DTYPE_H
#define SRC_BASE_DTYPE_H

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

double element_load(const void *data, pumice_dtype dtype, int64_t index);

/* Rounds to nearest, ties to even. */
void element_store(void *data, pumice_dtype dtype, int64_t index, double value);

#endif
