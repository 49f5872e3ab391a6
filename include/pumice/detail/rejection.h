/* The gamma and Poisson distributions. An attempt has no branches, and gives -1 if it is rejected. A NaN is
 * accepted, so that no parameter makes a kernel hang. */
#ifndef PUMICE_DETAIL_REJECTION_H
#define PUMICE_DETAIL_REJECTION_H

#include <pumice/detail/distributions.h>

/* Up to this rate Poisson's values come by inversion. */
#define PUMICE_SMALL_RATE 24
#define PUMICE_MOST_RATE 1e15

/* An attempt's four words. The first attempt's first 64 bits begin with the engine's word. */
PUMICE_INLINE void pumice_attempt_words(pumice_draw d, uint32_t trial, uint32_t *words)
{
    pumice_retry(d, trial, words);
    words[1] = trial == 0 ? d.word : words[1];
}

/* Marsaglia and Tsang, "A simple method for generating gamma variables", with a scale of 1. `is_small` says
 * that the shape is below 1. */
PUMICE_INLINE double pumice_gamma_attempt(pumice_draw draw, uint32_t trial, double shape, bool is_small)
{
    PUMICE_EXACT_PRAGMA
    uint32_t words[4];
    pumice_attempt_words(draw, trial, words);
    const double d = shape + (is_small ? 2.0 / 3 : -1.0 / 3);
    const double z = pumice_normal_quantile_f64(pumice_join_words(words));
    const double t = z * (1 / (3 * __builtin_sqrt(d)));
    const double root = 1 + t > 0x1p-53 ? 1 + t : 0x1p-53;

    /* The log of the chance to accept is 3d (log(1 + t) - t + t^2/2 - t^3/3), which cancels for small t. */
    const double series =
        t * t * t * t *
        __builtin_fma(t, __builtin_fma(t, __builtin_fma(t, 1.0 / 7, -1.0 / 6), 1.0 / 5), -1.0 / 4);
    const double direct =
        __builtin_fma(t, __builtin_fma(t, __builtin_fma(t, -1.0 / 3, 0.5), -1), pumice_log_f64(root));
    const double log_chance = d * (3 * (t * t < 1e-4 ? series : direct));
    const bool rejected =
        (t <= -1) | (pumice_log_f64(__builtin_fma((double)words[2], 0x1p-32, 0x1p-33)) >= log_chance);
    const double log_shrink =
        pumice_log_f64(pumice_fraction((uint64_t)words[3] << 32 | words[0] << 16 | 1)) / shape;
    const double value = d * (root * root * root) * (is_small ? pumice_exp_f64(log_shrink) : 1);
    return rejected ? -1 : value;
}

PUMICE_INLINE double pumice_gamma(pumice_draw d, double shape)
{
    double value = -1;
    for (uint32_t trial = 0; value == -1; trial++)
        value = pumice_gamma_attempt(d, trial, shape, shape < 1);
    return value;
}

/* The log of k's probability, in the form of Loader's "Fast and accurate computation of binomial
 * probabilities", which does not cancel at large rates. */
PUMICE_INLINE double pumice_poisson_log_chance(double k, double rate)
{
    PUMICE_EXACT_PRAGMA
    double factorial = 1;
    PUMICE_UNROLLED
    for (int i = 2; i < 12; i++)
        factorial *= k >= i ? i : 1;
    const bool is_small = k < 12;
    const double log_ratio = pumice_log_f64(is_small ? 1 / rate : k / rate);
    const double log_divisor = pumice_log_f64(is_small ? factorial * factorial : 6.283185307179586 * k);
    const double v = (k - rate) / (k + rate);
    const double deviance = v * v < 0.0295
                                ? v * __builtin_fma(2 * k * v * v, pumice_atanh_rest(v * v), k - rate)
                                : __builtin_fma(k, log_ratio, rate - k);
    const double inverse = is_small ? 0 : 1 / (k + is_small);
    PUMICE_POLYNOMIAL(double, __builtin_fma, stirling, inverse *inverse, 1.0 / 12, -1.0 / 360, 1.0 / 1260,
                      -1.0 / 1680, 1.0 / 1188);
    return -__builtin_fma(
        0.5, log_divisor,
        __builtin_fma(stirling, inverse, is_small ? __builtin_fma(k, log_ratio, rate) : deviance));
}

/* PTRS, of Hoermann's "The transformed rejection method for generating Poisson random variables". */
PUMICE_INLINE double pumice_poisson_attempt(pumice_draw d, uint32_t trial, double rate)
{
    PUMICE_EXACT_PRAGMA
    uint32_t words[4];
    pumice_attempt_words(d, trial, words);
    const double b = __builtin_fma(2.53, __builtin_sqrt(rate), 0.931);
    const double a = __builtin_fma(0.02483, b, -0.059);
    const double u = pumice_unit_f64(pumice_join_words(words) >> 12 << 12, 1) - 0.5;
    const double edge = 0.5 - __builtin_fabs(u);
    const double whole = __builtin_floor(rate); /* apart, or the sum would round at large rates */
    const double k = whole + __builtin_floor(__builtin_fma(2 * a / edge + b, u, rate - whole + 0.43));
    const double height = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    const double log_v = pumice_log_f64(pumice_fraction(pumice_join_words(words + 2) | 1) * height);
    const bool rejected = (k < 0) | (log_v > pumice_poisson_log_chance(k > 0 ? k : 0, rate));
    return rejected ? -1 : k;
}

/* The sums of the probabilities, which start from {exp(-rate), exp(-rate)}. */
PUMICE_INLINE void pumice_poisson_next_sum(double rate, int k, double *term, double *sum)
{
    PUMICE_EXACT_PRAGMA
    *term = *term * (rate / k);
    *sum = __builtin_fma(*term, 1, *sum);
}

PUMICE_INLINE int64_t pumice_poisson(pumice_draw d, double rate)
{
    if (rate > PUMICE_SMALL_RATE) {
        double value = -1;
        for (uint32_t trial = 0; value == -1; trial++)
            value = pumice_poisson_attempt(d, trial, rate);
        return (int64_t)value;
    }
    double term = pumice_exp_f64(-rate);
    double sum = term;
    int k = 0;
    while (!pumice_is_below(d, sum) && term > 0x1p-60)
        pumice_poisson_next_sum(rate, ++k, &term, &sum);
    return k;
}

#endif
