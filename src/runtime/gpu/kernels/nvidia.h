/* The prelude's operations on NVIDIA's chips. */

/* Sixteen bytes, which one instruction moves. */
typedef struct alignas(16) chunk {
    uint32_t words[4];
} chunk;

typedef struct alignas(8) half_chunk {
    uint32_t words[2];
} half_chunk;

#include "runtime/gpu/kernels/ptx.h"

ALWAYS_INLINE int thread_index(void)
{
    return (int)threadIdx.x;
}

ALWAYS_INLINE int64_t block_index(void)
{
    return blockIdx.x;
}

ALWAYS_INLINE int64_t block_count(void)
{
    return gridDim.x;
}

ALWAYS_INLINE void barrier(void)
{
    __syncthreads();
}

/* The word of the lane whose number differs by `distance` in its bits. The whole wave must call it. */
ALWAYS_INLINE uint32_t wave_xor(uint32_t word, int distance)
{
    return __shfl_xor_sync(0xffffffffU, word, distance);
}

ALWAYS_INLINE uint64_t multiply_high(uint64_t a, uint64_t b)
{
    return __umul64hi(a, b);
}

ALWAYS_INLINE float from_f16(uint16_t bits)
{
    return ptx_f16_to_f32(bits);
}

ALWAYS_INLINE uint16_t to_f16(float number)
{
    return ptx_f32_to_f16(number);
}

ALWAYS_INLINE uint16_t to_bf16(float number)
{
#if FAMILY == FAMILY_AMPERE
    return ptx_f32_to_bf16(number);
#else
    return pumice_f32_to_bf16(number);
#endif
}

/* The C library's function `name`, correctly rounded where IEEE 754 asks for that. */
#define EXACT_F32(name) ::name##f
#define EXACT_F64(name) ::name
#define LIBRARY_F32(name) ::name##f
#define LIBRARY_F64(name) ::name
#define DECLARE_LIBRARY(result32, result64, name, parameters32, parameters64)
