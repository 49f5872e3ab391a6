/* Element types. */
#include "base/dtype.h"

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
