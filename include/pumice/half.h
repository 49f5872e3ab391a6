/* Conversions between float and the bits of f16 and bf16. They round to nearest with ties to even, keep
 * subnormal values, and have no branches, so loops over them vectorise. */
#ifndef PUMICE_HALF_H
#define PUMICE_HALF_H

#include <stdint.h>

/* GCC inlines nothing else into a kernel that is compiled for another instruction set. */
#define PUMICE_HALF_INLINE static inline __attribute__((always_inline))

PUMICE_HALF_INLINE uint32_t pumice_f32_bits(float number)
{
    uint32_t bits;
    __builtin_memcpy(&bits, &number, sizeof bits);
    return bits;
}

PUMICE_HALF_INLINE float pumice_f32_from_bits(uint32_t bits)
{
    float number;
    __builtin_memcpy(&number, &bits, sizeof number);
    return number;
}

PUMICE_HALF_INLINE float pumice_bf16_to_f32(uint16_t bits)
{
    return pumice_f32_from_bits((uint32_t)bits << 16);
}

PUMICE_HALF_INLINE uint16_t pumice_f32_to_bf16(float number)
{
    const uint32_t bits = pumice_f32_bits(number);
    const uint32_t rounded = bits + 0x7fffU + ((bits >> 16) & 1U);
    return (uint16_t)(((bits & 0x7fffffffU) > 0x7f800000U ? bits | 0x400000U : rounded) >> 16);
}

PUMICE_HALF_INLINE float pumice_f16_to_f32(uint16_t bits)
{
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t subnormal = pumice_f32_bits((float)(int32_t)magnitude * 0x1p-24F);
    const uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7c00U ? 224U : 112U) << 23);
    const uint32_t is_subnormal = 0U - (uint32_t)(magnitude < 0x400U);
    return pumice_f32_from_bits((uint32_t)(bits & 0x8000U) << 16 | (subnormal & is_subnormal) |
                                (normal & ~is_subnormal));
}

PUMICE_HALF_INLINE uint16_t pumice_f32_to_f16(float number)
{
    const uint32_t bits = pumice_f32_bits(number);
    const uint32_t magnitude = bits & 0x7fffffffU;
    /* The last place of 0.5 is that of a subnormal f16, so the addition does the rounding. */
    const uint32_t subnormal = pumice_f32_bits(pumice_f32_from_bits(magnitude) + 0.5F) - 0x3f000000U;
    const uint32_t normal = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    const uint32_t is_subnormal = 0U - (uint32_t)(magnitude < (113U << 23));
    const uint32_t finite = (subnormal & is_subnormal) | (normal & ~is_subnormal);
    const uint32_t result = magnitude > 0x7f800000U ? 0x7e00U : finite < 0x7c00U ? finite : 0x7c00U;
    return (uint16_t)((bits >> 16 & 0x8000U) | result);
}

#endif
