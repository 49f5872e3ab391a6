/* The data on which the commands check operations, and the errors that they allow. */
#include "data.h"

#include <math.h>

enum { CHUNK = 1 << 14 };

size_t element_count(const pumice_tensor *x)
{
    size_t count = 1;
    for (int axis = 0; axis < x->rank; axis++)
        count *= (size_t)x->shape[axis];
    return count;
}

/* Nearly standard normal: the sum of four uniform values, from SplitMix64's hash of `position`. */
static double random_normal(uint64_t position)
{
    uint64_t bits = position * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    bits ^= bits >> 31;
    const uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((double)(int64_t)sum - 2 * 0xffff) * (1.7320508075688772 / 0x10000);
}

pumice_status fill_normal(pumice_stream *stream, const pumice_tensor *x, uint64_t seed)
{
    static union {
        double f64[CHUNK];
        float f32[CHUNK];
        uint16_t half[CHUNK];
    } chunk;
    const size_t count = element_count(x);
    const size_t size = pumice_dtype_size(x->dtype);
    for (size_t start = 0; start < count; start += CHUNK) {
        const size_t length = count - start < CHUNK ? count - start : CHUNK;
        for (size_t i = 0; i < length; i++) {
            const double element = seed != 0 ? random_normal((seed << 56) + start + i) : NAN;
            if (x->dtype == PUMICE_F64)
                chunk.f64[i] = element;
            else if (x->dtype == PUMICE_F32)
                chunk.f32[i] = (float)element;
            else if (x->dtype == PUMICE_F16)
                chunk.half[i] = pumice_f32_to_f16((float)element);
            else
                chunk.half[i] = pumice_f32_to_bf16((float)element);
        }
        pumice_status status = pumice_memcpy(stream, &chunk, length * size, (char *)x->data + start * size);
        if (status != PUMICE_OK || (status = pumice_stream_wait(stream)) != PUMICE_OK)
            return status;
    }
    return PUMICE_OK;
}

double error_bound(pumice_dtype dtype)
{
    static const double bounds[] = {
        [PUMICE_F64] = 1e-14, [PUMICE_F32] = 2e-6, [PUMICE_F16] = 1e-3, [PUMICE_BF16] = 5e-3};
    return bounds[dtype];
}
