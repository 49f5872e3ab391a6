/* What every kernel sees in place of the host's and the vendors' headers: types, and one name for each thing
 * that the two vendors spell differently. The macros FAMILY, WAVE, THREADS and ENTRY come before it. */
#include "runtime/gpu/kernels/family.h"

#define NVIDIA FAMILY_IS_NVIDIA(FAMILY)

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;
typedef long ptrdiff_t, intptr_t;
typedef unsigned long size_t, uintptr_t;

#if NVIDIA
#define ALWAYS_INLINE static __forceinline__
#define BOUNDS_FOR(blocks) __launch_bounds__(THREADS, blocks)
#define __builtin_memcpy memcpy
#define __builtin_inff() __int_as_float(0x7f800000)
#define __builtin_nanf(payload) __int_as_float(0x7fc00000)
#else
#pragma clang force_cuda_host_device begin
#define BOUNDS_FOR(blocks) __launch_bounds__(THREADS)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#ifndef __global__
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#endif
#ifndef __launch_bounds__
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#endif
#endif

#define KERNEL(type, name) extern "C" __global__ void __launch_bounds__(THREADS) ENTRY(const type name)
/* One that NVIDIA's compiler should fit to `blocks` blocks on a multiprocessor. Left to itself, it spills a
 * little to fit more. */
#define LARGE_KERNEL(blocks, type, name) extern "C" __global__ void BOUNDS_FOR(blocks) ENTRY(const type name)

#define SHARED __shared__

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* As kernel.h has them, for headers that the host shares. */
#define PUMICE_STRUCT(name, ...) typedef struct name __VA_ARGS__ name
#define PUMICE_FUNCTION(type, name, parameters, ...) ALWAYS_INLINE type name parameters __VA_ARGS__

#undef NULL
#undef INFINITY
#undef NAN
#define NULL nullptr
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#include <pumice/half.h>

#if NVIDIA
#include "runtime/gpu/kernels/nvidia.h"
#else
#include "runtime/gpu/kernels/amd.h"
#endif

ALWAYS_INLINE int lane_index(void)
{
    return thread_index() & (WAVE - 1);
}

/* The first of a thread's items, and the step to its next, when items are dealt to all the launch's threads.
 */
ALWAYS_INLINE int64_t first_item(void)
{
    return block_index() * THREADS + thread_index();
}

ALWAYS_INLINE int64_t item_step(void)
{
    return block_count() * THREADS;
}

ALWAYS_INLINE int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* How many of the next `most` positions come before an end that is `left` away. */
ALWAYS_INLINE int count_within(int64_t left, int most)
{
    return left >= most ? most : left > 0 ? (int)left : 0;
}
