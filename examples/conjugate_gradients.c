/* Conjugate gradients on the tridiagonal matrix (1, 4, 1), with a right-hand side of 0.5. The step lengths
 * stay on the device, so the host never waits.
 *
 *     conjugate_gradients [UNKNOWNS]
 */
#include "example.h"

#include <math.h>

enum { ITERATIONS = 30 };

/* The unknowns are elements 1 to n of each vector, between two zeros. */
PUMICE_FUNCTION(double, row_times, (const double *v, int64_t i), { return v[i - 1] + 4 * v[i] + v[i + 1]; });

/* Once the residual is exactly zero, so is every step. */
PUMICE_FUNCTION(double, ratio, (const double *a, const double *b), { return *a / (*b > 0 ? *b : 1); });

PUMICE_KERNEL(start, (i), ((int64_t, n), (double *, x), (double *, r), (double *, p)), {
    x[i] = 0;
    r[i] = p[i] = i >= 1 && i <= n ? 0.5 : 0;
});

PUMICE_REDUCTION(curvature, double, sum, (i), ((const double *, p)), { return p[i] * row_times(p, i); });
PUMICE_REDUCTION(squares, double, sum, (i), ((const double *, r)), { return r[i] * r[i]; });

PUMICE_KERNEL(descend, (i),
              ((const double *, rr), (const double *, pap), (const double *, p), (double *restrict, x),
               (double *restrict, r)),
              {
                  x[i] += ratio(rr, pap) * p[i];
                  r[i] -= ratio(rr, pap) * row_times(p, i);
              });

PUMICE_KERNEL(turn, (i),
              ((const double *, rr), (const double *, old_rr), (const double *, r), (double *restrict, p)),
              { p[i] = r[i] + ratio(rr, old_rr) * p[i]; });

PUMICE_REDUCTION(residual, double, max, (i), ((const double *, x)), { return fabs(row_times(x, i) - 0.5); });

static void solve(pumice_stream *stream, int64_t n, double *x)
{
    double *r = device_doubles(stream, n + 2);
    double *p = device_doubles(stream, n + 2);
    double *sums = device_doubles(stream, 3);
    double *pap = sums + 2;
    check(PUMICE_PARALLEL_FOR(stream, start, (n + 2), .n = n, .x = x, .r = r, .p = p));
    check(PUMICE_PARALLEL_REDUCE_ON_DEVICE(stream, squares, ((1, n + 1)), sums, .r = r));
    for (int k = 0; k < ITERATIONS; k++) {
        double *rr = sums + k % 2;
        double *next_rr = sums + 1 - k % 2;
        check(PUMICE_PARALLEL_REDUCE_ON_DEVICE(stream, curvature, ((1, n + 1)), pap, .p = p));
        check(
            PUMICE_PARALLEL_FOR(stream, descend, ((1, n + 1)), .rr = rr, .pap = pap, .p = p, .x = x, .r = r));
        check(PUMICE_PARALLEL_REDUCE_ON_DEVICE(stream, squares, ((1, n + 1)), next_rr, .r = r));
        check(PUMICE_PARALLEL_FOR(stream, turn, ((1, n + 1)), .rr = next_rr, .old_rr = rr, .r = r, .p = p));
    }
    pumice_free(stream, r);
    pumice_free(stream, p);
    pumice_free(stream, sums);
}

int main(int argc, char **argv)
{
    const int64_t n = number_argument(argc, argv, 1, 10000000, 10, INT64_C(1) << 40);
    pumice_stream *stream;
    check(pumice_stream_create(NULL, &stream));
    double *x = device_doubles(stream, n + 2);

    const double times_1978[10] = {209, 153, 168, 164, 165, 165, 164, 168, 153, 209};
    double small[10];
    double error = 0;
    solve(stream, 10, x);
    check(pumice_memcpy(stream, x + 1, sizeof small, small));
    for (int i = 0; i < 10; i++)
        error += fabs(small[i] - times_1978[i] / 1978);
    bool right = is_within("10 unknowns, against the exact answer", error, 1e-14);

    const double begin = seconds_after(stream);
    solve(stream, n, x);
    printf("%lld unknowns: %.3g ms for each iteration\n", (long long)n,
           1e3 * (seconds_after(stream) - begin) / ITERATIONS);
    check(PUMICE_PARALLEL_REDUCE(stream, residual, ((1, n + 1)), &error, .x = x));
    right &= is_within("the largest residual", error, 1e-14);
    pumice_free(stream, x);
    pumice_stream_destroy(stream);
    return !right;
}
