/* A geometric Asian call option, priced by Monte Carlo and by Sobol's points, against its exact price. The
 * first draws inside the kernel, and the second fills an array with each path's normals.
 *
 *     option [PATHS]
 */
#include "example.h"

#include <math.h>

#define DATES 8
#define SPOT 100.0
#define STRIKE 100.0
#define RATE 0.05
#define VOLATILITY 0.2
enum { SCRAMBLINGS = 16 };

/* The dates are evenly spread over a year, and step k moves the price at dates k and later. */
PUMICE_FUNCTION(double, share_of_step, (int k, double z), {
    const double step = (RATE - VOLATILITY * VOLATILITY / 2) / DATES + VOLATILITY * sqrt(1.0 / DATES) * z;
    return step * (DATES - k) / DATES;
});

PUMICE_FUNCTION(double, payoff, (double log_growth),
                { return exp(-RATE) * fmax(SPOT * exp(log_growth) - STRIKE, 0); });

PUMICE_REDUCTION(drawn_paths, double, sum, (path), ((uint64_t, seed)), {
    pumice_rng rng = pumice_rng_start(PUMICE_PHILOX, seed, path);
    double log_growth = 0;
    for (int k = 0; k < DATES; k++)
        log_growth += share_of_step(k, pumice_rng_normal_f64(&rng, 0, 1));
    return payoff(log_growth);
});

PUMICE_REDUCTION(given_paths, double, sum, (path), ((const double *, normals)), {
    double log_growth = 0;
    for (int k = 0; k < DATES; k++)
        log_growth += share_of_step(k, normals[path * DATES + k]);
    return payoff(log_growth);
});

/* The logarithm of the geometric mean is normal, so Black and Scholes's formula applies. */
static double exact_price(void)
{
    const double mean = log(SPOT) + (RATE - VOLATILITY * VOLATILITY / 2) * (DATES + 1) / (2 * DATES);
    const double deviation = VOLATILITY * sqrt((DATES + 1.0) * (2 * DATES + 1) / 6) / DATES;
    const double d = (mean - log(STRIKE)) / deviation;
    return exp(-RATE) / 2 *
           (exp(mean + deviation * deviation / 2) * erfc(-(d + deviation) / sqrt(2)) -
            STRIKE * erfc(-d / sqrt(2)));
}

/* Independent estimates give the error of their mean. */
static bool report(const char *method, const double *totals, int64_t paths, double *standard_error)
{
    double mean = 0;
    double squares = 0;
    for (int i = 0; i < SCRAMBLINGS; i++)
        mean += totals[i] / (double)paths / SCRAMBLINGS;
    for (int i = 0; i < SCRAMBLINGS; i++)
        squares += pow(totals[i] / (double)paths - mean, 2);
    *standard_error = sqrt(squares / (SCRAMBLINGS - 1) / SCRAMBLINGS);
    printf("%s: %.5f +- %.5f\n", method, mean, *standard_error);
    return is_within(method, fabs(mean - exact_price()), 5 * *standard_error);
}

int main(int argc, char **argv)
{
    const int64_t paths = number_argument(argc, argv, 1, 1 << 16, 256, INT64_C(1) << 32);
    pumice_stream *stream;
    check(pumice_stream_create(NULL, &stream));
    double *normals = device_doubles(stream, paths * DATES);
    double plain[SCRAMBLINGS];
    double quasi[SCRAMBLINGS];
    for (int i = 0; i < SCRAMBLINGS; i++) {
        check(PUMICE_PARALLEL_REDUCE(stream, drawn_paths, (paths), &plain[i], .seed = i));
        const pumice_generator_state state = {
            .engine = PUMICE_SCRAMBLED_SOBOL32, .seed = i, .dimensions = DATES};
        pumice_generator *sobol;
        check(pumice_generator_create(&state, &sobol));
        check(pumice_random_normal(stream, sobol, paths * DATES, PUMICE_F64, 0, 1, normals));
        check(PUMICE_PARALLEL_REDUCE(stream, given_paths, (paths), &quasi[i], .normals = normals));
        pumice_generator_destroy(sobol);
    }
    printf("exact: %.5f\n", exact_price());
    double errors[2];
    bool right = report("Monte Carlo", plain, paths, &errors[0]);
    right &= report("Sobol", quasi, paths, &errors[1]);
    printf("Sobol's standard error is %.0f times smaller\n", errors[0] / errors[1]);
    pumice_free(stream, normals);
    pumice_stream_destroy(stream);
    return !right;
}
