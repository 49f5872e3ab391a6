/* The named vector operations on AVX2 with FMA and F16C. */
#ifndef SRC_SIMD_AVX2_H
#define SRC_SIMD_AVX2_H

#include <immintrin.h>

#define VF32_LANES 8
#define VECTOR_REGISTERS 16

#include "simd/unmasked.h"

ALWAYS_INLINE vf32 vsplat(float x)
{
    return _mm256_set1_ps(x);
}

ALWAYS_INLINE vf64 vsplat64(double x)
{
    return _mm256_set1_pd(x);
}

ALWAYS_INLINE vf32 vfma(vf32 a, vf32 b, vf32 c)
{
    return _mm256_fmadd_ps(a, b, c);
}

ALWAYS_INLINE vf64 vfma64(vf64 a, vf64 b, vf64 c)
{
    return _mm256_fmadd_pd(a, b, c);
}

ALWAYS_INLINE vf32 vmin(vf32 a, vf32 b)
{
    return _mm256_min_ps(a, b);
}

ALWAYS_INLINE vf32 vmax(vf32 a, vf32 b)
{
    return _mm256_max_ps(a, b);
}

ALWAYS_INLINE vf32 vsqrt(vf32 a)
{
    return _mm256_sqrt_ps(a);
}

ALWAYS_INLINE vf32 vround(vf32 a)
{
    return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE __m256i first_lanes(int64_t n)
{
    return (__m256i)((vi32){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)n);
}

ALWAYS_INLINE vf32 vload_first(const void *p, int64_t n)
{
    return _mm256_maskload_ps(p, first_lanes(n));
}

ALWAYS_INLINE void vstore_first(void *p, vf32 v, int64_t n)
{
    _mm256_maskstore_ps(p, first_lanes(n), v);
}

ALWAYS_INLINE void vstore_streaming(float *p, vf32 v)
{
    _mm_stream_ps(p, _mm256_castps256_ps128(v));
    _mm_stream_ps(p + 4, _mm256_extractf128_ps(v, 1));
}

ALWAYS_INLINE void vfinish_streaming(void)
{
    _mm_sfence();
}

ALWAYS_INLINE vu32 vmax_unsigned(vu32 a, vu32 b)
{
    return (vu32)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE bool vany(vi32 mask)
{
    return _mm256_movemask_ps((__m256)mask) != 0;
}

ALWAYS_INLINE vu32 vwiden(vu16 v)
{
    return (vu32)_mm256_cvtepu16_epi32((__m128i)v);
}

ALWAYS_INLINE vu16 vnarrow(vu32 v)
{
    const __m256i low = (__m256i)(v & 0xffffU);
    return (vu16)_mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
}

ALWAYS_INLINE vf32 vfrom_f16(vu16 v)
{
    return _mm256_cvtph_ps((__m128i)v);
}

ALWAYS_INLINE vu16 vto_f16(vf32 v)
{
    return (vu16)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
}

ALWAYS_INLINE vf32 vshuffle(vf32 v, vi32 lanes)
{
    return _mm256_permutevar8x32_ps(v, (__m256i)lanes);
}

ALWAYS_INLINE vu64 vmultiply_low(vu64 a, vu64 b)
{
    return (vu64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vu64 vzip_even(vu64 a, vu64 b)
{
    return (vu64)_mm256_unpacklo_epi64((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE vu64 vzip_odd(vu64 a, vu64 b)
{
    return (vu64)_mm256_unpackhi_epi64((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE void vtranspose(vf32 rows[VF32_LANES])
{
    vf32 t[VF32_LANES];
    _Pragma("GCC unroll 2") for (int i = 0; i < 8; i += 4)
    {
        const vf32 low01 = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        const vf32 high01 = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
        const vf32 low23 = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
        const vf32 high23 = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
        t[i] = _mm256_shuffle_ps(low01, low23, 0x44);
        t[i + 1] = _mm256_shuffle_ps(low01, low23, 0xee);
        t[i + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
        t[i + 3] = _mm256_shuffle_ps(high01, high23, 0xee);
    }
    _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++)
    {
        rows[i] = _mm256_permute2f128_ps(t[i], t[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(t[i], t[i + 4], 0x31);
    }
}

#endif
