/* The named vector operations in plain C, which the compiler maps to whatever the baseline has. */
#ifndef SRC_SIMD_GENERIC_H
#define SRC_SIMD_GENERIC_H

#include <pumice/half.h>

#define VF32_LANES 4
#define PLAIN_C
#define VECTOR_REGISTERS 16

#include "simd/four_lanes.h"

ALWAYS_INLINE vf32 vfma(vf32 a, vf32 b, vf32 c)
{
    return a * b + c;
}

ALWAYS_INLINE vf64 vfma64(vf64 a, vf64 b, vf64 c)
{
    return a * b + c;
}

ALWAYS_INLINE vf32 vsqrt(vf32 a)
{
    return (vf32){__builtin_sqrtf(a[0]), __builtin_sqrtf(a[1]), __builtin_sqrtf(a[2]), __builtin_sqrtf(a[3])};
}

ALWAYS_INLINE vf32 vround(vf32 a)
{
    /* From 2^23 up every float is an integer, so adding that much rounds. */
    const vu32 sign = (vu32)a & 0x80000000U;
    const vf32 magnitude = (vf32)((vu32)a ^ sign);
    const vf32 shift = (vf32)((magnitude < 0x1p23F) & (vi32)vsplat(0x1p23F));
    return (vf32)((vu32)(magnitude + shift - shift) | sign);
}

static __attribute__((noinline, unused)) vf32 vfrom_f16(vu16 v)
{
    return (vf32){pumice_f16_to_f32(v[0]), pumice_f16_to_f32(v[1]), pumice_f16_to_f32(v[2]),
                  pumice_f16_to_f32(v[3])};
}

static __attribute__((noinline, unused)) vu16 vto_f16(vf32 v)
{
    return (vu16){pumice_f32_to_f16(v[0]), pumice_f32_to_f16(v[1]), pumice_f32_to_f16(v[2]),
                  pumice_f32_to_f16(v[3])};
}

#endif
