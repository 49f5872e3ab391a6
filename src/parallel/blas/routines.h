/* Level-1 BLAS as portable kernels, for the type REAL. TYPED(name) adds the type's suffix, and ABSOLUTE is
 * its fabs. */
#include "base/size.h"
#include "base/status.h"
#include "parallel/blas/blas.h"
#include "parallel/launch.h"

#include <math.h>
#include <pumice/blas.h>

/* Here a pointer is to the first element. Compilers make each loop a version for strides of one. */
#define READ(v) (const REAL *, v), (int64_t, v##_stride)
#define WRITTEN(v) (REAL *restrict, v), (int64_t, v##_stride)
#define AT(v) v[i * v##_stride] /* NOLINT(bugprone-macro-parentheses) */
#define PASS(v) .v = n > 0 && v##_stride < 0 ? (v) + (1 - n) * v##_stride : (v), .v##_stride = v##_stride

PUMICE_KERNEL(TYPED(axpy), (i), ((REAL, alpha), READ(x), WRITTEN(y)), { AT(y) += alpha * AT(x); });
PUMICE_KERNEL(TYPED(scal), (i), ((REAL, alpha), WRITTEN(x)), { AT(x) *= alpha; });
PUMICE_KERNEL(TYPED(copy), (i), (READ(x), WRITTEN(y)), { AT(y) = AT(x); });
PUMICE_KERNEL(TYPED(swap), (i), (WRITTEN(x), WRITTEN(y)), {
    const REAL old = AT(x);
    AT(x) = AT(y);
    AT(y) = old;
});
PUMICE_KERNEL(TYPED(rot), (i), ((REAL, c), (REAL, s), WRITTEN(x), WRITTEN(y)), {
    const REAL old = AT(x);
    AT(x) = c * old + s * AT(y);
    AT(y) = c * AT(y) - s * old;
});
PUMICE_REDUCTION(TYPED(dot), REAL, sum, (i), (READ(x), READ(y)), { return AT(x) * AT(y); });
PUMICE_REDUCTION(TYPED(asum), REAL, sum, (i), (READ(x)), { return ABSOLUTE(AT(x)); });
PUMICE_REDUCTION(TYPED(iamax), REAL, argmax, (i), (READ(x)), { return ABSOLUTE(AT(x)); });
PUMICE_REDUCTION(TYPED(nrm2), double, sum, (i), ((double, scale), READ(x)), {
    const double scaled = scale * AT(x);
    return scaled * scaled;
});

ALWAYS_INLINE pumice_status check_vector(pumice_stream *stream, const char *routine, const char *name,
                                         int64_t n, const REAL *lowest, int64_t stride, bool is_written)
{
    if (__builtin_expect(stride == 1 || n < 2, 1))
        return array_check(stream, routine, name, lowest, n, sizeof *lowest);
    int64_t span;
    TRY(blas_find_span(routine, name, n, stride, is_written, &span));
    return array_check(stream, routine, name, lowest, span, sizeof *lowest);
}

#define CHECK(routine, v, is_written) TRY(check_vector(stream, #routine, #v, n, v, v##_stride, is_written))

pumice_status TYPED(pumice_axpy)(pumice_stream *stream, int64_t n, REAL alpha, const REAL *x,
                                 int64_t x_stride, REAL *y, int64_t y_stride)
{
    CHECK(axpy, x, false);
    CHECK(axpy, y, true);
    return alpha == 0 ? PUMICE_OK
                      : PUMICE_PARALLEL_FOR(stream, TYPED(axpy), (n), .alpha = alpha, PASS(x), PASS(y));
}

pumice_status TYPED(pumice_scal)(pumice_stream *stream, int64_t n, REAL alpha, REAL *x, int64_t x_stride)
{
    CHECK(scal, x, true);
    return PUMICE_PARALLEL_FOR(stream, TYPED(scal), (n), .alpha = alpha, PASS(x));
}

pumice_status TYPED(pumice_copy)(pumice_stream *stream, int64_t n, const REAL *x, int64_t x_stride, REAL *y,
                                 int64_t y_stride)
{
    CHECK(copy, x, false);
    CHECK(copy, y, true);
    return PUMICE_PARALLEL_FOR(stream, TYPED(copy), (n), PASS(x), PASS(y));
}

pumice_status TYPED(pumice_swap)(pumice_stream *stream, int64_t n, REAL *x, int64_t x_stride, REAL *y,
                                 int64_t y_stride)
{
    CHECK(swap, x, true);
    CHECK(swap, y, true);
    return PUMICE_PARALLEL_FOR(stream, TYPED(swap), (n), PASS(x), PASS(y));
}

pumice_status TYPED(pumice_rot)(pumice_stream *stream, int64_t n, REAL *x, int64_t x_stride, REAL *y,
                                int64_t y_stride, REAL c, REAL s)
{
    CHECK(rot, x, true);
    CHECK(rot, y, true);
    return PUMICE_PARALLEL_FOR(stream, TYPED(rot), (n), .c = c, .s = s, PASS(x), PASS(y));
}

pumice_status TYPED(pumice_rotg)(REAL *a, REAL *b, REAL *c, REAL *s)
{
    if (a == NULL || b == NULL || c == NULL || s == NULL)
        return fail(PUMICE_INVALID, "rotg: %s is NULL",
                    a == NULL   ? "a"
                    : b == NULL ? "b"
                    : c == NULL ? "c"
                                : "s");
    if (*b == 0) {
        *c = 1;
        *s = *b = 0;
        return PUMICE_OK;
    }
    /* Dividing by the larger keeps c and s right where r overflows or is subnormal. */
    const bool a_is_larger = ABSOLUTE(*a) > ABSOLUTE(*b);
    const double larger = a_is_larger ? *a : *b;
    const double along = *a / larger;
    const double across = *b / larger;
    const double length = sqrt(along * along + across * across);
    *c = (REAL)(along / length);
    *s = (REAL)(across / length);
    *a = (REAL)(larger * length);
    *b = a_is_larger ? *s : *c != 0 ? 1 / *c : 1;
    return PUMICE_OK;
}

pumice_status TYPED(pumice_dot)(pumice_stream *stream, int64_t n, const REAL *x, int64_t x_stride,
                                const REAL *y, int64_t y_stride, REAL *result)
{
    CHECK(dot, x, false);
    CHECK(dot, y, false);
    return PUMICE_PARALLEL_REDUCE(stream, TYPED(dot), (n), result, PASS(x), PASS(y));
}

pumice_status TYPED(pumice_asum)(pumice_stream *stream, int64_t n, const REAL *x, int64_t x_stride,
                                 REAL *result)
{
    CHECK(asum, x, false);
    return PUMICE_PARALLEL_REDUCE(stream, TYPED(asum), (n), result, PASS(x));
}

/* A double holds the square of any float. Doubles whose squares leave the range go round again, scaled. */
pumice_status TYPED(pumice_nrm2)(pumice_stream *stream, int64_t n, const REAL *x, int64_t x_stride,
                                 REAL *result)
{
    CHECK(nrm2, x, false);
    TRY(blas_check_immediate(stream, "nrm2", result));
    double squares;
    TRY(PUMICE_PARALLEL_REDUCE(stream, TYPED(nrm2), (n), &squares, .scale = 1, PASS(x)));
    const double scale = sizeof(REAL) < sizeof squares ? 1
                         : isinf(squares)              ? 0x1p-600
                         : squares < 0x1p-900          ? 0x1p600
                                                       : 1;
    if (scale != 1)
        TRY(PUMICE_PARALLEL_REDUCE(stream, TYPED(nrm2), (n), &squares, .scale = scale, PASS(x)));
    *result = (REAL)(sqrt(squares) / scale);
    return PUMICE_OK;
}

pumice_status TYPED(pumice_iamax)(pumice_stream *stream, int64_t n, const REAL *x, int64_t x_stride,
                                  int64_t *result)
{
    CHECK(iamax, x, false);
    TRY(blas_check_immediate(stream, "iamax", result));
    PUMICE_RESULT(TYPED(iamax)) largest;
    TRY(PUMICE_PARALLEL_REDUCE(stream, TYPED(iamax), (n), &largest, PASS(x)));
    *result = largest.index[0];
    return PUMICE_OK;
}

#define FOR_GPU(routine) kernel_for_gpu(&PUMICE_JOIN(TYPED(routine), _pumice_kernel))

pumice_status TYPED(blas_list_kernels)(gpu_batch *batch)
{
    const gpu_kernel kernels[] = {FOR_GPU(axpy), FOR_GPU(scal), FOR_GPU(copy), FOR_GPU(swap), FOR_GPU(rot),
                                  FOR_GPU(dot),  FOR_GPU(asum), FOR_GPU(nrm2), FOR_GPU(iamax)};
    return gpu_batch_add(batch, COUNT_OF(kernels), kernels);
}
