/* Elementary functions and activations in f32, written once over the named vector operations. GPU kernels
 * share them.
 *
 * Each is within a few units in the last place (GELU's negative tail loses 4 x^2 more), keeps subnormal
 * values, and gives what step_evaluate does for NaN and infinities. The polynomials are minimax fits of
 * relative error, with coefficients rounded one at a time and the rest refitted. docs/operations.md times
 * them beside SLEEF's. */
#ifndef SRC_NN_POINTWISE_FORMULAS_H
#define SRC_NN_POINTWISE_FORMULAS_H

#include "nn/pointwise/vectors.h"

#include <float.h>
#include <math.h>

/* LN2_HIGH has 15 bits, so its product with an exponent is exact even without a fused multiply-add. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 1.4286068e-6F
#define EXP_UNDERFLOW (-104.0F)
#define EXP_OVERFLOW 89.0F
#define NORMAL_UNDERFLOW 14.5F

/* Coefficients run from the constant term up. */
ALWAYS_INLINE vf32 polynomial(vf32 x, const float *coefficients, int count)
{
    vf32 sum = vsplat(coefficients[count - 1]);
    UNROLLED
    for (int i = count - 2; i >= 0; i--)
        sum = vfma(sum, x, vsplat(coefficients[i]));
    return sum;
}

/* These two keep a NaN in x. */
ALWAYS_INLINE vf32 at_least(vf32 x, float low)
{
    return vmax(vsplat(low), x);
}

ALWAYS_INLINE vf32 at_most(vf32 x, float high)
{
    return vmin(vsplat(high), x);
}

ALWAYS_INLINE vf32 min_or_nan(vf32 a, vf32 b)
{
    return vselect(visnan(a), a, vmin(a, b));
}

ALWAYS_INLINE vf32 max_or_nan(vf32 a, vf32 b)
{
    return vselect(visnan(a), a, vmax(a, b));
}

ALWAYS_INLINE vf32 with_sign_of(vf32 magnitude, vf32 x)
{
    return vfrom_bits(vbits(magnitude) | (vbits(x) & 0x80000000U));
}

/* For -126 <= n <= 127. */
ALWAYS_INLINE vf32 power_of_two(vu32 n)
{
    return vfrom_bits((n + 127U) << 23);
}

/* Returns m such that exp(x) = 2^n (1 + m). The low bits of `n` hold it in two's complement. */
ALWAYS_INLINE vf32 exp_split(vf32 x, vu32 *n)
{
    /* (expm1(r) - r) / r^2 for |r| <= ln(2) / 2 */
    const float fit[] = {0.5F, 1.6666543e-1F, 4.1666422e-2F, 8.366556e-3F, 1.3938945e-3F};
    const vf32 shifted = vfma(x, vsplat((float)M_LOG2E), vsplat(0x1.8p23F));
    const vf32 whole = shifted - 0x1.8p23F;
    const vf32 r = vfma(whole, vsplat(-LN2_LOW), vfma(whole, vsplat(-LN2_HIGH), x));
    *n = vbits(shifted);
    return vfma(r * r, polynomial(r, fit, COUNT_OF(fit)), r);
}

/* exp(x) for x <= 43. Results that vanish are made by a zero factor, since underflow is slow on some chips.
 */
ALWAYS_INLINE vf32 exp_bounded(vf32 x)
{
    vu32 n;
    const vf32 m = exp_split(at_least(x, EXP_UNDERFLOW), &n);
    const vf32 scale = vselect(x < EXP_UNDERFLOW, vsplat(0), power_of_two(n + 64U));
    return vfma(m, scale, scale) * 0x1p-64F;
}

/* exp(x), or exp(x + low) for a `low` within x's last place. */
ALWAYS_INLINE vf32 exp_refined(vf32 x, const vf32 *low)
{
    vu32 n;
    vf32 m = exp_split(at_most(at_least(x, EXP_UNDERFLOW), EXP_OVERFLOW), &n);
    if (low != NULL)
        m = vfma(m + 1, vselect(vabs(x) < 128, *low, vsplat(0)), m);
    const vu32 half = n >> 1;
    const vf32 scale = vselect(x < EXP_UNDERFLOW, vsplat(0), power_of_two(half));
    return vfma(m, scale, scale) * power_of_two(n - half);
}

ALWAYS_INLINE vf32 formula_exp(vf32 x)
{
    return exp_refined(x, NULL);
}

ALWAYS_INLINE vf32 formula_expm1(vf32 x)
{
    vu32 n;
    const vf32 m = exp_split(at_most(at_least(x, -20), EXP_OVERFLOW), &n);
    const vf32 half = power_of_two(n - 1U); /* 2^n itself can overflow */
    return vselect(vabs(x) < 0x1p-30F, x, vfma(m, half, half - 0.5F) * 2);
}

/* Returns f such that |x| = 2^e (1 + f) and sqrt(1/2) <= 1 + f < sqrt(2). Where x is zero, infinite or NaN,
 * e is log |x| and f is finite. */
ALWAYS_INLINE vf32 log_split(vf32 x, vf32 *e)
{
    const vf32 magnitude = vabs(x);
    const vi32 subnormal = magnitude < FLT_MIN;
    const vi32 bits = (vi32)vbits(vselect(subnormal, magnitude * 0x1p23F, magnitude)) - 0x3f3504f3;
    const vf32 exponent = vconvert(bits >> 23, vf32) - vselect(subnormal, vsplat(23), vsplat(0));
    *e = vselect(magnitude == 0, vsplat(-INFINITY), vselect(magnitude <= FLT_MAX, exponent, magnitude));
    return vfrom_bits((vu32)((bits & 0x7fffff) + 0x3f3504f3)) - 1;
}

ALWAYS_INLINE vf32 formula_log(vf32 x)
{
    /* (log1p(f) - f) / f^2 */
    const float fit[] = {-4.9999982e-1F, 3.333393e-1F, -2.5002638e-1F, 1.9963609e-1F,
                         -1.655091e-1F,  1.488169e-1F, -1.4431322e-1F, 8.9895934e-2F};
    vf32 e;
    const vf32 f = log_split(x, &e);
    const vf32 fraction = vfma(f * f, polynomial(f, fit, COUNT_OF(fit)), f);
    return vselect(x < 0, vsplat(NAN), vfma(e, vsplat((float)M_LN2), fraction));
}

ALWAYS_INLINE vf32 formula_log1p(vf32 x)
{
    const vf32 sum = x + 1;
    const vf32 lost = (x - (sum - 1)) / sum;
    return vselect(x == 0, x, formula_log(sum) + vselect(visnan(lost), vsplat(0), lost));
}

ALWAYS_INLINE vf32 formula_pow(vf32 x, vf32 y)
{
    /* exp magnifies the error of y log |x| by up to 100, so that product is formed in f64. */
    vf32 e;
    const vwide f = vconvert(log_split(x, &e), vwide);
    const vwide s = f / (f + 2);
    const vwide s2 = s * s;
    const vwide atanh =
        s + s * s2 * (1. / 3 + s2 * (1. / 5 + s2 * (1. / 7 + s2 * (1. / 9 + s2 * (1. / 11)))));
    const vwide product = vconvert(y, vwide) * (vconvert(e, vwide) * M_LN2 + (atanh + atanh));
    const vf32 high = vconvert(product, vf32);
    const vf32 low = vconvert(product - vconvert(high, vwide), vf32);
    vf32 value = exp_refined(high, &low);

    value = vselect((y == 0) | (x == 1) | ((x == -1) & ~visnan(y)), vsplat(1), value);
    const vi32 whole = vround(y) == y;
    value = vselect(whole & (vround(y * 0.5F) * 2 != y), with_sign_of(value, x), value);
    return vselect(~whole & (x < 0) & (x >= -FLT_MAX), vsplat(NAN), value);
}

ALWAYS_INLINE vf32 formula_tanh(vf32 x)
{
    vu32 n;
    const vf32 m = exp_split(at_most(vabs(x), 10) * 2, &n);
    const vf32 scale = power_of_two(n);
    const vf32 expm1 = vfma(m, scale, scale - 1);
    return with_sign_of(expm1 / (expm1 + 2), x);
}

/* The chance that a standard normal value is above a, for 0 <= a <= NORMAL_UNDERFLOW. */
ALWAYS_INLINE vf32 normal_tail(vf32 a)
{
    /* tail exp(a^2 / 2) / t, with t = 1 / (1 + 5a / 16) */
    const float fit[] = {1.2466235e-1F, 1.2490333e-1F, 1.0967248e-1F,  1.0540194e-1F,
                         -4.523345e-3F, 1.403584e-1F,  -1.3580346e-1F, 3.532841e-2F};
    /* 2^r for |r| <= 1/2 */
    const float exp2_fit[] = {1.0000001F,    6.9314724e-1F, 2.4021916e-1F,
                              5.5500858e-2F, 9.685307e-3F,  1.3520682e-3F};
    const vf32 t = 1 / vfma(a, vsplat(0.3125F), vsplat(1));
    const vf32 factor = a * (float)(-M_LOG2E / 2);
    const vf32 shifted = vfma(factor, a, vsplat(0x1.8p23F));
    const vf32 fraction = polynomial(vfma(factor, a, 0x1.8p23F - shifted), exp2_fit, COUNT_OF(exp2_fit));
    return t * power_of_two(vbits(shifted) + 64U) * polynomial(t, fit, COUNT_OF(fit)) * (fraction * 0x1p-64F);
}

ALWAYS_INLINE vf32 formula_erf(vf32 x)
{
    /* erf(x) / x in powers of x^2, for |x| <= 1 */
    const float fit[] = {1.1283791F,     -3.7612242e-1F, 1.1279441e-1F,
                         -2.6688848e-2F, 4.889928e-3F,   -5.513453e-4F};
    const vf32 far = vfma(normal_tail(at_most(vabs(x), 4) * (float)M_SQRT2), vsplat(-2), vsplat(1));
    return vselect(vabs(x) < 1, x * polynomial(x * x, fit, COUNT_OF(fit)), with_sign_of(far, x));
}

ALWAYS_INLINE vf32 formula_sigmoid(vf32 x)
{
    const vf32 e = exp_bounded(-vabs(x));
    return vselect(x < 0, e, vsplat(1)) / (e + 1);
}

/* x times a gate that closes towards minus infinity, where the limit is zero. */
ALWAYS_INLINE vf32 gated(vf32 x, vf32 gate)
{
    return at_least(x, -FLT_MAX) * gate;
}

ALWAYS_INLINE vf32 formula_gelu(vf32 x)
{
    const vf32 a = at_most(vabs(x), NORMAL_UNDERFLOW);
    return vfma(-a, normal_tail(a), at_least(x, 0));
}

ALWAYS_INLINE vf32 formula_gelu_tanh(vf32 x)
{
    const double scale = M_2_SQRTPI * M_SQRT2;
    return gated(x,
                 formula_sigmoid(x * vfma(x * x, vsplat((float)(0.044715 * scale)), vsplat((float)scale))));
}

/* tanh(log(1 + e)) is n / (n + 2), with n = e (e + 2). */
ALWAYS_INLINE vf32 formula_mish(vf32 x)
{
    const vf32 e = exp_bounded(at_most(x, 20));
    const vf32 n = e * (e + 2);
    return gated(x, n / (n + 2));
}

ALWAYS_INLINE vf32 formula_softplus(vf32 x)
{
    return at_least(x, 0) + formula_log1p(exp_bounded(-vabs(x)));
}

ALWAYS_INLINE vf32 formula_hardsigmoid(vf32 x)
{
    return at_most(at_least(x + 3, 0), 6) * (1.0F / 6);
}

ALWAYS_INLINE vf32 formula_leaky_relu(vf32 x, vf32 slope)
{
    return vselect(x < 0, vselect(slope == 0, vsplat(-0.0F), x * slope), x);
}

#endif
