/* The bf16 instructions of AVX512-BF16 and AMX, for AVX-512 files that have checked for them at run time.
 * They are assembly so that no file needs wider compiler flags, which would let them leak into other code. */
#ifndef SRC_SIMD_BF16_X86_H
#define SRC_SIMD_BF16_X86_H

#include "simd/simd.h"

/* sum + the two products of each lane's pair of bf16. */
ALWAYS_INLINE vf32 vdot_bf16(vf32 a, vf32 b, vf32 sum)
{
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

/* Rounds to nearest even, flushing subnormal values: `low` fills the first half of the result. */
ALWAYS_INLINE vf32 vround_bf16(vf32 low, vf32 high)
{
    vf32 both;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(low), "v"(high));
    return both;
}

ALWAYS_INLINE void vstore_rounded_bf16(void *p, vf32 v, int64_t n)
{
    vu16 bits;
    __asm__("vcvtneps2bf16 %1, %0" : "=v"(bits) : "v"(v));
    __builtin_constant_p(n) && n == VF32_LANES ? vstore_u16(p, bits) : vstore_u16_first(p, bits, n);
}

/* The first `n` of a register's 32 16-bit values, 0 < n <= 32. */
ALWAYS_INLINE vf32 vload_halves(const void *p, int64_t n)
{
    return (vf32)_mm512_maskz_loadu_epi16(_bzhi_u32(~0U, (unsigned)n), p);
}

ALWAYS_INLINE void vstore_halves(void *p, vf32 v, int64_t n)
{
    _mm512_mask_storeu_epi16(p, _bzhi_u32(~0U, (unsigned)n), (__m512i)v);
}

/* The pair (bits, 0) in every lane. */
ALWAYS_INLINE vf32 vsplat_first_half(uint16_t bits)
{
    return (vf32)_mm512_maskz_set1_epi16(0x55555555, (short)bits);
}

/* Pairs each 16-bit value of `first` with the one at its place in `second`. */
ALWAYS_INLINE void vpair_halves(vf32 first, vf32 second, vf32 *low, vf32 *high)
{
    const vu32 order = (vu32)vlane_numbers() * 0x10001U + 0x200000U;
    *low = (vf32)_mm512_permutex2var_epi16((__m512i)first, (__m512i)order, (__m512i)second);
    *high = (vf32)_mm512_permutex2var_epi16((__m512i)first, (__m512i)(order + 0x100010U), (__m512i)second);
}

/* Makes all eight tiles 16 rows of 64 bytes. */
ALWAYS_INLINE void amx_configure(void)
{
    static const struct {
        uint8_t palette, start_row, reserved[14];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1,
                .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

ALWAYS_INLINE void amx_release(void)
{
    __asm__ volatile("tilerelease");
}

/* Tile numbers are literals. A streaming load leaves the first-level cache to what will be read again. */
#define AMX_ZERO(tile) __asm__ volatile("tilezero %%tmm" #tile : :)
#define AMX_LOAD(tile, p, stride)                                                                            \
    __asm__ volatile("tileloadd (%0,%1,1), %%tmm" #tile : : "r"(p), "r"((int64_t)(stride)) : "memory")
#define AMX_STREAM(tile, p, stride)                                                                          \
    __asm__ volatile("tileloaddt1 (%0,%1,1), %%tmm" #tile : : "r"(p), "r"((int64_t)(stride)) : "memory")
#define AMX_STORE(tile, p, stride)                                                                           \
    __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1,1)" : : "r"(p), "r"((int64_t)(stride)) : "memory")
#define AMX_DOT(sum, a, b) __asm__ volatile("tdpbf16ps %%tmm" #b ", %%tmm" #a ", %%tmm" #sum : :)

#endif
