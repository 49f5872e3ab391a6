/* Partial loads and stores for instruction sets that lack masks at some element width. */
#ifndef SRC_SIMD_UNMASKED_H
#define SRC_SIMD_UNMASKED_H

#include "simd/types.h"

#define MASKS_ARE_FREE 0

/* Copies an even number of bytes, less than a vector, without calling the C library. */
ALWAYS_INLINE void copy_short(void *to, const void *from, int64_t bytes)
{
    char *out = to;
    const char *in = from;
    _Pragma("GCC unroll 4") for (int size = VF32_LANES * 2; size >= 2; size /= 2)
    {
        if (bytes & size) {
            __builtin_memcpy(out, in, (size_t)size);
            out += size;
            in += size;
        }
    }
}

ALWAYS_INLINE vu16 vload_u16(const void *p)
{
    vu16 v;
    __builtin_memcpy(&v, p, sizeof v);
    return v;
}

ALWAYS_INLINE void vstore_u16(void *p, vu16 v)
{
    __builtin_memcpy(p, &v, sizeof v);
}

static __attribute__((noinline, unused)) vu16 vload_u16_first(const void *p, int64_t n)
{
    vu16 v = {0};
    copy_short(&v, p, 2 * n);
    return v;
}

static __attribute__((noinline, unused)) void vstore_u16_first(void *p, vu16 v, int64_t n)
{
    copy_short(p, &v, 2 * n);
}

#if VF32_LANES == 4
ALWAYS_INLINE vf32 vload_first(const void *p, int64_t n)
{
    typedef float unaligned_float __attribute__((aligned(1)));
    const unaligned_float *f = p;
    return (vf32){f[0], n > 1 ? f[1] : 0, n > 2 ? f[2] : 0, n > 3 ? f[3] : 0};
}

ALWAYS_INLINE void vstore_first(void *p, vf32 v, int64_t n)
{
    copy_short(p, &v, 4 * n);
}
#endif

#endif
