/* Element types. */
#include "base/dtype.h"

#include <pumice/half.h>

size_t pumice_dtype_size(pumice_dtype dtype)
{
    return dtype_is_valid(dtype) ? (size_t)dtype_size(dtype) : 0;
}

const char *pumice_dtype_name(pumice_dtype dtype)
{
    static const char *const names[] = {
        [PUMICE_F32] = "f32", [PUMICE_F64] = "f64", [PUMICE_F16] = "f16", [PUMICE_BF16] = "bf16"};
    return dtype_is_valid(dtype) ? names[dtype] : "none";
}

double element_load(const void *data, pumice_dtype dtype, int64_t index)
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

void element_store(void *data, pumice_dtype dtype, int64_t index, double value)
{
    switch (dtype) {
    case PUMICE_F32:
        ((float *)data)[index] = (float)value;
        break;
    case PUMICE_F64:
        ((double *)data)[index] = value;
        break;
    case PUMICE_F16:
        ((uint16_t *)data)[index] = pumice_f32_to_f16((float)value);
        break;
    default:
        ((uint16_t *)data)[index] = pumice_f32_to_bf16((float)value);
        break;
    }
}
