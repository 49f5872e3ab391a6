/* The named vector operations on AVX-512 (F, BW, DQ and VL). */
#ifndef SRC_SIMD_AVX512_H
#define SRC_SIMD_AVX512_H

#include <immintrin.h>

#define VF32_LANES 16
#define VECTOR_REGISTERS 32
#define MASKS_ARE_FREE 1

#include "simd/types.h"

ALWAYS_INLINE vf32 vsplat(float x)
{
    return _mm512_set1_ps(x);
}

ALWAYS_INLINE vf64 vsplat64(double x)
{
    return _mm512_set1_pd(x);
}

ALWAYS_INLINE vf32 vfma(vf32 a, vf32 b, vf32 c)
{
    return _mm512_fmadd_ps(a, b, c);
}

ALWAYS_INLINE vf64 vfma64(vf64 a, vf64 b, vf64 c)
{
    return _mm512_fmadd_pd(a, b, c);
}

ALWAYS_INLINE vf32 vmin(vf32 a, vf32 b)
{
    return _mm512_min_ps(a, b);
}

ALWAYS_INLINE vf32 vmax(vf32 a, vf32 b)
{
    return _mm512_max_ps(a, b);
}

ALWAYS_INLINE vf32 vsqrt(vf32 a)
{
    return _mm512_sqrt_ps(a);
}

ALWAYS_INLINE vf32 vround(vf32 a)
{
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE __mmask16 first_lanes(int64_t n)
{
    return (__mmask16)_bzhi_u32(0xffff, (unsigned)n);
}

ALWAYS_INLINE vf32 vload_first(const void *p, int64_t n)
{
    return _mm512_maskz_loadu_ps(first_lanes(n), p);
}

ALWAYS_INLINE void vstore_first(void *p, vf32 v, int64_t n)
{
    _mm512_mask_storeu_ps(p, first_lanes(n), v);
}

ALWAYS_INLINE vu16 vload_u16(const void *p)
{
    return (vu16)_mm256_loadu_si256(p);
}

ALWAYS_INLINE vu16 vload_u16_first(const void *p, int64_t n)
{
    return (vu16)_mm256_maskz_loadu_epi16(first_lanes(n), p);
}

ALWAYS_INLINE void vstore_u16(void *p, vu16 v)
{
    _mm256_storeu_si256(p, (__m256i)v);
}

ALWAYS_INLINE void vstore_u16_first(void *p, vu16 v, int64_t n)
{
    _mm256_mask_storeu_epi16(p, first_lanes(n), (__m256i)v);
}

ALWAYS_INLINE void vstore_streaming(float *p, vf32 v)
{
    if ((uintptr_t)p % 64 == 0) {
        _mm512_stream_ps(p, v);
        return;
    }
    _mm_stream_ps(p, _mm512_castps512_ps128(v));
    _mm_stream_ps(p + 4, _mm512_extractf32x4_ps(v, 1));
    _mm_stream_ps(p + 8, _mm512_extractf32x4_ps(v, 2));
    _mm_stream_ps(p + 12, _mm512_extractf32x4_ps(v, 3));
}

ALWAYS_INLINE void vfinish_streaming(void)
{
    _mm_sfence();
}

ALWAYS_INLINE vu32 vmax_unsigned(vu32 a, vu32 b)
{
    return (vu32)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE bool vany(vi32 mask)
{
    return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
}

ALWAYS_INLINE vu32 vwiden(vu16 v)
{
    return (vu32)_mm512_cvtepu16_epi32((__m256i)v);
}

ALWAYS_INLINE vu16 vnarrow(vu32 v)
{
    return (vu16)_mm512_cvtepi32_epi16((__m512i)v);
}

ALWAYS_INLINE vf32 vfrom_f16(vu16 v)
{
    return _mm512_cvtph_ps((__m256i)v);
}

ALWAYS_INLINE vu16 vto_f16(vf32 v)
{
    return (vu16)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE vf32 vshuffle(vf32 v, vi32 lanes)
{
    return _mm512_permutexvar_ps((__m512i)lanes, v);
}

ALWAYS_INLINE vf32 vshuffle_where(vi32 mask, vf32 v, vi32 lanes)
{
    return _mm512_maskz_permutexvar_ps(_mm512_movepi32_mask((__m512i)mask), (__m512i)lanes, v);
}

ALWAYS_INLINE vu64 vmultiply_low(vu64 a, vu64 b)
{
    return (vu64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vu64 vzip_even(vu64 a, vu64 b)
{
    return (vu64)_mm512_unpacklo_epi64((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE vu64 vzip_odd(vu64 a, vu64 b)
{
    return (vu64)_mm512_unpackhi_epi64((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE void vtranspose(vf32 rows[VF32_LANES])
{
    vf32 t[VF32_LANES];
    _Pragma("GCC unroll 4") for (int i = 0; i < 16; i += 4)
    {
        const vf32 low01 = _mm512_unpacklo_ps(rows[i], rows[i + 1]);
        const vf32 high01 = _mm512_unpackhi_ps(rows[i], rows[i + 1]);
        const vf32 low23 = _mm512_unpacklo_ps(rows[i + 2], rows[i + 3]);
        const vf32 high23 = _mm512_unpackhi_ps(rows[i + 2], rows[i + 3]);
        t[i] = _mm512_shuffle_ps(low01, low23, 0x44);
        t[i + 1] = _mm512_shuffle_ps(low01, low23, 0xee);
        t[i + 2] = _mm512_shuffle_ps(high01, high23, 0x44);
        t[i + 3] = _mm512_shuffle_ps(high01, high23, 0xee);
    }
    _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++)
    {
        const vf32 even01 = _mm512_shuffle_f32x4(t[i], t[i + 4], 0x88);
        const vf32 odd01 = _mm512_shuffle_f32x4(t[i], t[i + 4], 0xdd);
        const vf32 even23 = _mm512_shuffle_f32x4(t[i + 8], t[i + 12], 0x88);
        const vf32 odd23 = _mm512_shuffle_f32x4(t[i + 8], t[i + 12], 0xdd);
        rows[i] = _mm512_shuffle_f32x4(even01, even23, 0x88);
        rows[i + 4] = _mm512_shuffle_f32x4(odd01, odd23, 0x88);
        rows[i + 8] = _mm512_shuffle_f32x4(even01, even23, 0xdd);
        rows[i + 12] = _mm512_shuffle_f32x4(odd01, odd23, 0xdd);
    }
}

#endif
