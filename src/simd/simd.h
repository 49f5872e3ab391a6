/* The named vector operations, for files compiled once per instruction set.
 *
 * vf32, vf64, vi32, vu32 and vu64 are GCC vectors of one register, so + - * / & | << and comparisons work on
 * them, and a cast between them keeps the bits. Each instruction set's header defines:
 *
 *   VF32_LANES, VECTOR_REGISTERS, MASKS_ARE_FREE (partial loads and stores cost what whole ones do)
 *   vsplat(float), vsplat64(double)
 *   vfma(a, b, c), vfma64(a, b, c)      a * b + c; rounded once, except in plain C
 *   vmin(a, b), vmax(a, b)                b if either is NaN
 *   vmax_unsigned(a, b)
 *   vany(mask)                            whether a comparison holds in any lane
 *   vsqrt(a), vround(a)                   vround is to the nearest integer, ties to even
 *   vload_first(p, n), vstore_first(p, v, n)     0 < n <= VF32_LANES; other lanes are zero, or untouched
 *   vload_u16(p), vload_u16_first(p, n)          VF32_LANES 16-bit values, as a vu16
 *   vstore_u16(p, v), vstore_u16_first(p, v, n)
 *   vwiden(vu16), vnarrow(vu32)                  zero-extending and truncating
 *   vfrom_f16(vu16), vto_f16(vf32)
 *   vshuffle(v, lanes)                           lane i of the result is v[lanes[i]]
 *   vtranspose(vf32 rows[VF32_LANES])
 *   vmultiply_low(a, b)                          of vu64: the whole products of the lanes' lower halves
 *   vzip_even(a, b), vzip_odd(a, b)              of vu64: a[0], b[0], a[2], b[2], ... or the odd lanes
 *   vstore_streaming(p, v), vfinish_streaming()  past the caches, where is_worth_streaming says so
 *
 * This header adds what can be written once over those. */
#ifndef SRC_SIMD_SIMD_H
#define SRC_SIMD_SIMD_H

#include "base/dtype.h"
#include "base/size.h"

#include SIMD_HEADER

enum { VF64_LANES = VF32_LANES / 2, VECTOR_BYTES = VF32_LANES * 4 };

#define UNROLLED _Pragma("GCC unroll 32")

typedef vf32 unaligned_vf32 __attribute__((aligned(1), may_alias));

/* vfma for a loop that carries many sums, which GCC would otherwise shuffle between registers. */
ALWAYS_INLINE vf32 vfma_in_place(vf32 a, vf32 b, vf32 sum)
{
#if VF32_LANES > 4
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vfma(a, b, sum);
#endif
}

ALWAYS_INLINE vf32 vload(const void *p)
{
    return *(const unaligned_vf32 *)p;
}

ALWAYS_INLINE void vstore(void *p, vf32 v)
{
    *(unaligned_vf32 *)p = v;
}

/* Whether an output is too large to stay in a cache, and aligned for vstore_streaming. */
ALWAYS_INLINE bool is_worth_streaming(const void *output, int64_t bytes)
{
    return bytes >= 24 << 20 && (uintptr_t)output % 16 == 0;
}

/* What formulas use in place of casts, which on a GPU's single numbers would not keep the bits. */
#define vbits(v) ((vu32)(v))
#define vfrom_bits(bits) ((vf32)(bits))
#define vconvert __builtin_convertvector

ALWAYS_INLINE vi32 visnan(vf32 v)
{
    return v != v; /* NOLINT(misc-redundant-expression) */
}

/* `mask` comes from a comparison. */
ALWAYS_INLINE vf32 vselect(vi32 mask, vf32 if_set, vf32 otherwise)
{
    return (vf32)((mask & (vi32)if_set) | (~mask & (vi32)otherwise));
}

ALWAYS_INLINE vf32 vabs(vf32 a)
{
    return (vf32)((vu32)a & 0x7fffffffU);
}

ALWAYS_INLINE vi32 vlane_numbers(void)
{
    vi32 lane;
    UNROLLED
    for (int i = 0; i < VF32_LANES; i++)
        lane[i] = i;
    return lane;
}

/* The lanes' sum, in a fixed order. */
ALWAYS_INLINE float vsum(vf32 v)
{
    UNROLLED
    for (int distance = VF32_LANES / 2; distance > 0; distance /= 2)
        v += vshuffle(v, vlane_numbers() ^ distance);
    return v[0];
}

#if !MASKS_ARE_FREE
/* vshuffle, with zero in the lanes outside the mask. */
ALWAYS_INLINE vf32 vshuffle_where(vi32 mask, vf32 v, vi32 lanes)
{
    return (vf32)((vi32)vshuffle(v, lanes) & mask);
}
#endif

ALWAYS_INLINE vf32 vfrom_bf16(vu16 bits)
{
    return (vf32)(vwiden(bits) << 16);
}

ALWAYS_INLINE vu16 vto_bf16(vf32 v)
{
    const vu32 bits = (vu32)v;
    const vu32 rounded = bits + 0x7fffU + ((bits >> 16) & 1U);
    return vnarrow((vu32)vselect(visnan(v), (vf32)(bits | 0x400000U), (vf32)rounded) >> 16);
}

/* Calls an inlined `function(dtype, ...)` with the type as a constant. */
#define WITH_DTYPE(dtype, function, ...)                                                                     \
    ((dtype) == PUMICE_F32    ? function(PUMICE_F32, __VA_ARGS__)                                            \
     : (dtype) == PUMICE_BF16 ? function(PUMICE_BF16, __VA_ARGS__)                                           \
                              : function(PUMICE_F16, __VA_ARGS__))

/* Loads `n` elements of f32, f16 or bf16 as floats, 0 < n <= VF32_LANES. Constant arguments fold away. */
ALWAYS_INLINE vf32 vload_as(const void *p, pumice_dtype dtype, int64_t n)
{
    const bool whole = (MASKS_ARE_FREE && !__builtin_constant_p(n)) ? false : n == VF32_LANES;
    if (dtype == PUMICE_F32)
        return whole ? vload(p) : vload_first(p, n);
    const vu16 bits = whole ? vload_u16(p) : vload_u16_first(p, n);
    return dtype == PUMICE_BF16 ? vfrom_bf16(bits) : vfrom_f16(bits);
}

ALWAYS_INLINE void vstore_as(void *p, pumice_dtype dtype, vf32 v, int64_t n)
{
    const bool whole = (MASKS_ARE_FREE && !__builtin_constant_p(n)) ? false : n == VF32_LANES;
    if (dtype == PUMICE_F32) {
        whole ? vstore(p, v) : vstore_first(p, v, n);
        return;
    }
    const vu16 bits = dtype == PUMICE_BF16 ? vto_bf16(v) : vto_f16(v);
    whole ? vstore_u16(p, bits) : vstore_u16_first(p, bits, n);
}

#endif
