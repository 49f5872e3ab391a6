/* BabelStream's five kernels, which measure memory bandwidth.
 *
 *     babelstream [DOUBLES]
 */
#include "example.h"

#include <float.h>
#include <math.h>

enum { ROUNDS = 10, KERNELS = 5 };

PUMICE_KERNEL(fill, (i), ((double, value), (double *, x)), { x[i] = value; });
PUMICE_KERNEL(copy, (i), ((const double *, a), (double *, c)), { c[i] = a[i]; });
PUMICE_KERNEL(scale, (i), ((double, s), (const double *, c), (double *, b)), { b[i] = s * c[i]; });
PUMICE_KERNEL(add, (i), ((const double *, a), (const double *, b), (double *, c)), { c[i] = a[i] + b[i]; });
PUMICE_KERNEL(triad, (i), ((double, s), (const double *, b), (const double *, c), (double *, a)),
              { a[i] = b[i] + s * c[i]; });
PUMICE_REDUCTION(dot, double, sum, (i), ((const double *, a), (const double *, b)), { return a[i] * b[i]; });
PUMICE_REDUCTION(worst, double, max, (i), ((double, expected), (const double *, x)),
                 { return fabs(x[i] / expected - 1); });

int main(int argc, char **argv)
{
    const int64_t n = number_argument(argc, argv, 1, 1 << 25, 1, INT64_C(1) << 40);
    const double s = 0.4;
    double expected[3] = {0.1, 0.2, 0};
    double *arrays[3];
    pumice_stream *stream;
    check(pumice_stream_create(NULL, &stream));
    for (int i = 0; i < 3; i++) {
        arrays[i] = device_doubles(stream, n);
        check(PUMICE_PARALLEL_FOR(stream, fill, (n), .value = expected[i], .x = arrays[i]));
    }
    double *a = arrays[0];
    double *b = arrays[1];
    double *c = arrays[2];

    double best[KERNELS] = {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY};
    double sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double times[KERNELS + 1] = {seconds_after(stream)};
        check(PUMICE_PARALLEL_FOR(stream, copy, (n), .a = a, .c = c));
        times[1] = seconds_after(stream);
        check(PUMICE_PARALLEL_FOR(stream, scale, (n), .s = s, .c = c, .b = b));
        times[2] = seconds_after(stream);
        check(PUMICE_PARALLEL_FOR(stream, add, (n), .a = a, .b = b, .c = c));
        times[3] = seconds_after(stream);
        check(PUMICE_PARALLEL_FOR(stream, triad, (n), .s = s, .b = b, .c = c, .a = a));
        times[4] = seconds_after(stream);
        check(PUMICE_PARALLEL_REDUCE(stream, dot, (n), &sum, .a = a, .b = b));
        times[5] = seconds_after(stream);
        for (int k = 0; k < KERNELS; k++)
            best[k] = fmin(best[k], times[k + 1] - times[k]);
        expected[1] = s * expected[0];
        expected[2] = expected[0] + expected[1];
        expected[0] = expected[1] + s * expected[2];
    }

    const char *const names[KERNELS] = {"copy", "scale", "add", "triad", "dot"};
    const int arrays_moved[KERNELS] = {2, 2, 3, 3, 2};
    for (int k = 0; k < KERNELS; k++)
        printf("%-6s %8.1f GB/s\n", names[k], 8e-9 * arrays_moved[k] * (double)n / best[k]);
    bool right = is_within("dot", fabs(sum / ((double)n * expected[0] * expected[1]) - 1), 1e-8);
    for (int i = 0; i < 3; i++) {
        double error;
        check(PUMICE_PARALLEL_REDUCE(stream, worst, (n), &error, .expected = expected[i], .x = arrays[i]));
        right &= is_within((const char *[]){"a", "b", "c"}[i], error, 100 * DBL_EPSILON);
        pumice_free(stream, arrays[i]);
    }
    pumice_stream_destroy(stream);
    return !right;
}
