/* The seven-point Laplacian of a function whose Laplacian is 3, on the unit cube.
 *
 *     stencil [POINTS_ON_A_SIDE]
 */
#include "example.h"

#include <float.h>
#include <math.h>

enum { ROUNDS = 5 };

PUMICE_FUNCTION(double, parabola, (double x), { return x * (x - 1) / 2; });

PUMICE_KERNEL(sample, (i, j, k), ((int64_t, n), (double, h), (double *, u)), {
    u[(i * n + j) * n + k] = parabola((double)i * h) + parabola((double)j * h) + parabola((double)k * h);
});

PUMICE_KERNEL(laplacian, (i, j, k),
              ((int64_t, n), (double, scale), (const double *, u), (double *restrict, f)), {
                  const int64_t at = (i * n + j) * n + k;
                  f[at] = scale * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] + u[at - n * n] +
                                   u[at + n * n] - 6 * u[at]);
              });

PUMICE_REDUCTION(worst, double, argmax, (i, j, k), ((int64_t, n), (const double *, f)),
                 { return fabs(f[(i * n + j) * n + k] - 3); });

int main(int argc, char **argv)
{
    const int64_t n = number_argument(argc, argv, 1, 512, 3, 10000);
    const double h = 1 / (double)(n - 1);
    pumice_stream *stream;
    check(pumice_stream_create(NULL, &stream));
    double *u = device_doubles(stream, n * n * n);
    double *f = device_doubles(stream, n * n * n);
    check(PUMICE_PARALLEL_FOR(stream, sample, (n, n, n), .n = n, .h = h, .u = u));

    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double begin = seconds_after(stream);
        check(PUMICE_PARALLEL_FOR(stream, laplacian, ((1, n - 1), (1, n - 1), (1, n - 1)), .n = n,
                                  .scale = 1 / (h * h), .u = u, .f = f));
        best = fmin(best, seconds_after(stream) - begin);
    }
    printf("%lld^3 points: %.3g ms, %.1f GB/s\n", (long long)n, 1e3 * best,
           16e-9 * (double)(n * n * n) / best);

    PUMICE_RESULT(worst) error;
    char where[96];
    check(
        PUMICE_PARALLEL_REDUCE(stream, worst, ((1, n - 1), (1, n - 1), (1, n - 1)), &error, .n = n, .f = f));
    snprintf(where, sizeof where, "the worst point, (%lld, %lld, %lld)", (long long)error.index[0],
             (long long)error.index[1], (long long)error.index[2]);
    pumice_free(stream, u);
    pumice_free(stream, f);
    pumice_stream_destroy(stream);
    return !is_within(where, error.value,
                      16 * DBL_EPSILON / (h * h)); /* the formula is exact but for rounding */
}
