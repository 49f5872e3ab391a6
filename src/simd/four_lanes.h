/* The operations that NEON and plain C share, which need no intrinsic. */
#ifndef SRC_SIMD_FOUR_LANES_H
#define SRC_SIMD_FOUR_LANES_H

#include "simd/unmasked.h"

ALWAYS_INLINE vf32 vsplat(float x)
{
    return (vf32){x, x, x, x};
}

ALWAYS_INLINE vf64 vsplat64(double x)
{
    return (vf64){x, x};
}

ALWAYS_INLINE vf32 vmin(vf32 a, vf32 b)
{
    const vi32 less = a < b;
    return (vf32)((less & (vi32)a) | (~less & (vi32)b));
}

ALWAYS_INLINE vf32 vmax(vf32 a, vf32 b)
{
    const vi32 greater = a > b;
    return (vf32)((greater & (vi32)a) | (~greater & (vi32)b));
}

/* Arm's cores bypass the caches by themselves. */
ALWAYS_INLINE void vstore_streaming(float *p, vf32 v)
{
    __builtin_memcpy(p, &v, sizeof v);
}

ALWAYS_INLINE void vfinish_streaming(void)
{
}

ALWAYS_INLINE vu32 vmax_unsigned(vu32 a, vu32 b)
{
    const vu32 greater = (vu32)(a > b);
    return (greater & a) | (~greater & b);
}

ALWAYS_INLINE bool vany(vi32 mask)
{
    return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
}

ALWAYS_INLINE vu32 vwiden(vu16 v)
{
    return __builtin_convertvector(v, vu32);
}

ALWAYS_INLINE vu16 vnarrow(vu32 v)
{
    return __builtin_convertvector(v, vu16);
}

ALWAYS_INLINE vf32 vshuffle(vf32 v, vi32 lanes)
{
    return (vf32){v[lanes[0]], v[lanes[1]], v[lanes[2]], v[lanes[3]]};
}

ALWAYS_INLINE vu64 vmultiply_low(vu64 a, vu64 b)
{
    return (vu64){(uint32_t)a[0] * (b[0] & UINT32_MAX), (uint32_t)a[1] * (b[1] & UINT32_MAX)};
}

ALWAYS_INLINE vu64 vzip_even(vu64 a, vu64 b)
{
    return (vu64){a[0], b[0]};
}

ALWAYS_INLINE vu64 vzip_odd(vu64 a, vu64 b)
{
    return (vu64){a[1], b[1]};
}

ALWAYS_INLINE void vtranspose(vf32 rows[VF32_LANES])
{
    const vf32 low01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
    const vf32 high01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
    const vf32 low23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
    const vf32 high23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
    rows[0] = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
    rows[1] = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
    rows[2] = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
    rows[3] = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
}

#endif
