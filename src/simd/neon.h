/* The named vector operations on NEON. */
#ifndef SRC_SIMD_NEON_H
#define SRC_SIMD_NEON_H

#include <arm_neon.h>

#define VF32_LANES 4
#define VECTOR_REGISTERS 32

#include "simd/four_lanes.h"

ALWAYS_INLINE vf32 vfma(vf32 a, vf32 b, vf32 c)
{
    return (vf32)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

ALWAYS_INLINE vf64 vfma64(vf64 a, vf64 b, vf64 c)
{
    return (vf64)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
}

ALWAYS_INLINE vf32 vsqrt(vf32 a)
{
    return (vf32)vsqrtq_f32((float32x4_t)a);
}

ALWAYS_INLINE vf32 vround(vf32 a)
{
    return (vf32)vrndnq_f32((float32x4_t)a);
}

ALWAYS_INLINE vf32 vfrom_f16(vu16 v)
{
    return (vf32)vcvt_f32_f16((float16x4_t)v);
}

ALWAYS_INLINE vu16 vto_f16(vf32 v)
{
    return (vu16)vcvt_f16_f32((float32x4_t)v);
}

#endif
