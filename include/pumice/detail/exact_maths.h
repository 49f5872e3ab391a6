/* Functions with the same bits on every device, for random values. They use only operations that IEEE 754
 * rounds one way, and have no branches, so loops over them vectorise. The polynomials are fitted to the
 * stated ranges, and each result is within a few units of the last place. */
#ifndef PUMICE_DETAIL_EXACT_MATHS_H
#define PUMICE_DETAIL_EXACT_MATHS_H

#include <pumice/detail/kernel_macros.h>
#include <pumice/half.h>

/* Compilers unroll it, and then vectorise the loop around it. */
#ifndef PUMICE_UNROLLED
#define PUMICE_UNROLLED _Pragma("GCC unroll 32")
#endif

PUMICE_INLINE uint64_t pumice_f64_bits(double number)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &number, sizeof bits);
    return bits;
}

PUMICE_INLINE double pumice_f64_from_bits(uint64_t bits)
{
    double number;
    __builtin_memcpy(&number, &bits, sizeof number);
    return number;
}

/* Declares `name` as the polynomial in x whose coefficients follow, the constant first. Its even and odd
 * powers are summed apart, which halves the wait for the result. */
#define PUMICE_POLYNOMIAL(type, fused, name, x, ...)                                                         \
    const type name##_terms[] = {__VA_ARGS__};                                                               \
    const int name##_count = sizeof name##_terms / sizeof(type);                                             \
    type name##_sums[2] = {0, 0};                                                                            \
    PUMICE_UNROLLED                                                                                          \
    for (int power = name##_count - 1; power >= 0; power--)                                                  \
        name##_sums[power % 2] = power + 2 < name##_count                                                    \
                                     ? fused(name##_sums[power % 2], (x) * (x), name##_terms[power])         \
                                     : name##_terms[power];                                                  \
    const type name = fused(name##_sums[1], x, name##_sums[0])

/* x / 2^64, rounded once. AVX2 cannot convert 64-bit integers, so each half becomes a fraction's bits. */
PUMICE_INLINE double pumice_fraction(uint64_t x)
{
    PUMICE_EXACT_PRAGMA
    const double high = pumice_f64_from_bits(0x4130000000000000U | x >> 32) - 0x1.00000001p20;
    return high + pumice_f64_from_bits(0x3f30000000000000U | (x & 0xffffffffU));
}

/* Of a positive normal number. */
PUMICE_INLINE float pumice_log_f32(float x)
{
    PUMICE_EXACT_PRAGMA
    const int32_t exponent = (int32_t)(pumice_f32_bits(x) - 0x3f3504f3U) >> 23;
    const float f = pumice_f32_from_bits(pumice_f32_bits(x) - ((uint32_t)exponent << 23)) - 1;
    PUMICE_POLYNOMIAL(float, __builtin_fmaf, p, f, 1, -0.49999997F, 0.3333367F, -0.25001147F, 0.1997205F,
                      -0.16588488F, 0.14834787F, -0.14159647F, 0.087872654F);
    return __builtin_fmaf((float)exponent, 0.6931472F, p * f);
}

/* (atanh(s) - s) / s^3, for q = s^2 up to 0.0295. */
PUMICE_INLINE double pumice_atanh_rest(double q)
{
    PUMICE_EXACT_PRAGMA
    PUMICE_POLYNOMIAL(double, __builtin_fma, p, q, 0.3333333333333333, 0.20000000000000445,
                      0.14285714285397716, 0.11111111196783305, 0.09090897721185993, 0.07693125223970095,
                      0.06634242840327213, 0.06544814580337312);
    return p;
}

PUMICE_INLINE double pumice_log_f64(double x)
{
    PUMICE_EXACT_PRAGMA
    const uint64_t root_of_half = 0x3fe6a09e667f3bcdU;
    const uint64_t moved = pumice_f64_bits(x) + (0x3ff0000000000000U - root_of_half);
    const double exponent = pumice_f64_from_bits(0x4330000000000000U | moved >> 52) - (0x1p52 + 1023);
    const double m = pumice_f64_from_bits((moved & 0xfffffffffffffU) + root_of_half);
    const double s = (m - 1) / (m + 1);
    return __builtin_fma(exponent, 0.6931471805599453,
                         2 * s * __builtin_fma(s * s, pumice_atanh_rest(s * s), 1));
}

/* The power of two is applied in two parts, so that results overflow and underflow as they should. */
PUMICE_INLINE float pumice_exp_f32(float given)
{
    PUMICE_EXACT_PRAGMA
    const float not_large = given < 90 ? given : 90;
    const float x = not_large > -105 ? not_large : -105;
    const float shifted = __builtin_fmaf(x, 1.442695F, 0x1.8p23F + 254);
    const float n = shifted - (0x1.8p23F + 254);
    const float r = __builtin_fmaf(n, 1.9046542e-9F, __builtin_fmaf(n, -0.6931472F, x));
    PUMICE_POLYNOMIAL(float, __builtin_fmaf, p, r, 1, 1, 0.5F, 0.16666505F, 0.041666467F, 0.008369154F,
                      0.0013933647F);
    const uint32_t both = pumice_f32_bits(shifted) & 0x1ffU;
    return p * pumice_f32_from_bits(both >> 1 << 23) * pumice_f32_from_bits((both + 1) >> 1 << 23);
}

PUMICE_INLINE double pumice_exp_f64(double given)
{
    PUMICE_EXACT_PRAGMA
    const double not_large = given < 711 ? given : 711;
    const double x = not_large > -747 ? not_large : -747;
    const double shifted = __builtin_fma(x, 1.4426950408889634, 0x1.8p52 + 2046);
    const double n = shifted - (0x1.8p52 + 2046);
    const double r = __builtin_fma(n, -2.3190468138462996e-17, __builtin_fma(n, -0.6931471805599453, x));
    PUMICE_POLYNOMIAL(double, __builtin_fma, p, r, 1, 1, 0.5000000000000006, 0.1666666666666667,
                      0.041666666666573086, 0.008333333333326136, 0.0013888888932508548,
                      0.00019841269874815834, 2.4801504321690158e-05, 2.7557255406285044e-06,
                      2.7626367775723217e-07, 2.5105214474751413e-08);
    const uint64_t both = pumice_f64_bits(shifted) & 0xfffU;
    return p * pumice_f64_from_bits(both >> 1 << 52) * pumice_f64_from_bits((both + 1) >> 1 << 52);
}

/* The point (sin, cos) on a circle, at 2 pi angle / 2^32. Half a turn only changes the signs. The
 * error is relative to the radius. */
PUMICE_INLINE void pumice_circle_f32(float radius, uint32_t angle, float *point)
{
    PUMICE_EXACT_PRAGMA
    const float r = (float)(int32_t)(angle << 1) * 0x1p-32F;
    const float length = pumice_f32_from_bits(pumice_f32_bits(radius) ^ ((angle ^ angle << 1) & 0x80000000U));
    PUMICE_POLYNOMIAL(float, __builtin_fmaf, sine, r *r, 3.1415927F, -5.1677103F, 2.5500774F, -0.5982904F,
                      0.07765591F);
    PUMICE_POLYNOMIAL(float, __builtin_fmaf, cosine, r *r, 1, -4.9348016F, 4.0586147F, -1.3333132F,
                      0.22275357F);
    point[0] = length * r * sine;
    point[1] = length * cosine;
}

/* The same at 2 pi angle / 2^64. */
PUMICE_INLINE void pumice_circle_f64(double radius, uint64_t angle, double *point)
{
    PUMICE_EXACT_PRAGMA
    const uint64_t moved = angle + ((uint64_t)1 << 62);
    const double r = pumice_f64_from_bits(0x3ff0000000000000U | moved << 1 >> 12) - 1.5;
    const double length = pumice_f64_from_bits(pumice_f64_bits(radius) ^ (moved & (uint64_t)1 << 63));
    PUMICE_POLYNOMIAL(double, __builtin_fma, sine, r *r, 3.141592653589793, -5.167712780049969,
                      2.5501640398773007, -0.5992645293189447, 0.0821458865731029, -0.007370430505916944,
                      0.0004662998161898394, -2.1903497074626018e-05, 7.697826768224191e-07);
    PUMICE_POLYNOMIAL(double, __builtin_fma, cosine, r *r, 1, -4.934802200544679, 4.0587121264167685,
                      -1.3352627688545824, 0.23533063035860233, -0.025806891384027284, 0.0019295742401671152,
                      -0.00010463763434072599, 4.301203720851614e-06, -1.3479054836358117e-07);
    point[0] = length * r * sine;
    point[1] = length * cosine;
}

/* The standard normal's quantile at p = (x + 1/2) / 2^32. Over 2p - 1 it is smooth in w = -log(4p(1 - p)),
 * and one ratio of polynomials covers it. */
PUMICE_INLINE float pumice_normal_quantile_f32(uint32_t x)
{
    PUMICE_EXACT_PRAGMA
    const float tail = __builtin_fmaf((float)(int32_t)(x ^ (0 - (x >> 31))), 0x1p-31F, 0x1p-32F);
    const float w = -pumice_log_f32(tail * (2 - tail));
    PUMICE_POLYNOMIAL(float, __builtin_fmaf, above, w, 1.2533143F, 0.45280072F, 0.089955315F, 0.011896119F,
                      0.001001611F, 2.9210792e-05F);
    PUMICE_POLYNOMIAL(float, __builtin_fmaf, below, w, 1, 0.099486105F, 0.032685608F, 0.0022887741F,
                      0.00016968667F, 1.0040092e-06F);
    return __builtin_fmaf((float)(int32_t)(x ^ 0x80000000U), 0x1p-31F, 0x1p-32F) * above / below;
}

/* The magnitude that a standard normal passes with the probability `tails`, from 2^-64 to 1. */
PUMICE_INLINE double pumice_normal_bound(double tails)
{
    PUMICE_EXACT_PRAGMA
    const double w = -pumice_log_f64(tails * (2 - tails));
    PUMICE_POLYNOMIAL(double, __builtin_fma, above, w, 1.2533141373155003, 0.5701225302159322,
                      0.16808869103341786, 0.03624099811534479, 0.005970113334642213, 0.000782878570135652,
                      8.275685153683318e-05, 7.089329677050922e-06, 4.969588831753672e-07,
                      2.8908889887861406e-08, 1.3863388578847797e-09, 4.688999204242747e-11,
                      1.7544645492976287e-12, 1.997532669980126e-14, 3.9103294860106404e-17);
    PUMICE_POLYNOMIAL(double, __builtin_fma, below, w, 1.0, 0.1930925768260208, 0.07053181606962579,
                      0.010569437048271589, 0.0017304730306060773, 0.0001950144454781877,
                      1.8028781610934694e-05, 1.474588164462878e-06, 8.539127363844477e-08,
                      5.070714891080764e-09, 1.765972826287314e-10, 7.163459733044656e-12,
                      1.610124783958234e-13, 8.149699880083828e-16, 4.2142102258354512e-19);
    return (1 - tails) * above / below;
}

/* The quantile at (x + 1/2) / 2^64. */
PUMICE_INLINE double pumice_normal_quantile_f64(uint64_t x)
{
    const double bound = pumice_normal_bound(pumice_fraction((x ^ (0 - (x >> 63))) << 1 | 1));
    return pumice_f64_from_bits(pumice_f64_bits(bound) | (~x & (uint64_t)1 << 63));
}

#endif
