/* Level-1 BLAS, against plain loops. */
#include "support/harness.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Every element of the memory is a normal value, so one that should be left alone can be checked too. */
typedef struct vector {
    pumice_tensor memory;
    int64_t n, stride;
    double *expected; /* of all the memory */
} vector;

static vector random_vector(rng *r, pumice_dtype dtype, int64_t n, bool may_repeat)
{
    vector v = {.n = n, .stride = random_chance(r, 0.5) ? 1 : random_between(r, -3, 3)};
    v.stride += v.stride == 0 && !may_repeat;
    const int64_t size = max64(n - 1, 0) * llabs(v.stride) + 1;
    v.memory = test_input(r, dtype, SHAPE(size), FORM_DENSE);
    v.expected = malloc((size_t)size * sizeof(double));
    for (int64_t i = 0; i < size; i++)
        v.expected[i] = test_get(&v.memory, i);
    return v;
}

static double *element(const vector *v, int64_t i)
{
    return v->expected + (v->stride < 0 ? i - (v->n - 1) : i) * v->stride;
}

/* `bound` is absolute: the values are about 1. */
static void assert_as_expected(const vector *v, double bound)
{
    for (int64_t i = 0; i < v->memory.shape[0]; i++) {
        assert_true(fabs(test_get(&v->memory, i) - v->expected[i]) <= bound);
        v->expected[i] = test_get(&v->memory, i);
    }
}

#define OF(v) (v).memory.data, (v).stride
#define CALL(routine, ...)                                                                                   \
    assert_ok(single ? pumice_##routine##_f32(test_stream(3), n, __VA_ARGS__)                                \
                     : pumice_##routine##_f64(test_stream(3), n, __VA_ARGS__))

static const int64_t lengths[] = {0, 1, 2, 15, 33, 1024, 1025, 20011};

static void updates_touch_their_elements_alone(void **unused)
{
    (void)unused;
    rng r = {1};
    for (int trial = 0; trial < 6 * COUNT_OF(lengths); trial++) {
        const bool single = trial % 2;
        const int64_t n = lengths[trial / 6];
        const double bound = 8 * (single ? FLT_EPSILON : DBL_EPSILON);
        vector x = random_vector(&r, single ? PUMICE_F32 : PUMICE_F64, n, false);
        vector y = random_vector(&r, x.memory.dtype, n, false);
        vector source = random_vector(&r, x.memory.dtype, n, true);

        CALL(axpy, -0.75F, OF(source), OF(y));
        CALL(scal, 0.375F, OF(x));
        for (int64_t i = 0; i < n; i++) {
            *element(&y, i) -= 0.75 * *element(&source, i);
            *element(&x, i) *= 0.375;
        }
        assert_as_expected(&x, bound);
        assert_as_expected(&y, bound);

        CALL(rot, OF(x), OF(y), 0.875F, -0.625F);
        CALL(swap, OF(x), OF(y));
        for (int64_t i = 0; i < n; i++) {
            const double turned = 0.875 * *element(&x, i) - 0.625 * *element(&y, i);
            *element(&x, i) = 0.875 * *element(&y, i) + 0.625 * *element(&x, i);
            *element(&y, i) = turned;
        }
        assert_as_expected(&x, bound);
        assert_as_expected(&y, bound);

        CALL(copy, OF(source), OF(x));
        for (int64_t i = 0; i < n; i++)
            *element(&x, i) = *element(&source, i);
        assert_as_expected(&x, 0);
        assert_as_expected(&source, 0);
        free(x.expected);
        free(y.expected);
        free(source.expected);
        test_release();
    }
}

static void reductions_are_within_the_bound(void **unused)
{
    (void)unused;
    rng r = {2};
    for (int trial = 0; trial < 6 * COUNT_OF(lengths); trial++) {
        const bool single = trial % 2;
        const int64_t n = lengths[trial / 6];
        vector x = random_vector(&r, single ? PUMICE_F32 : PUMICE_F64, n, true);
        vector y = random_vector(&r, x.memory.dtype, n, true);
        long double dot = 0;
        long double magnitudes = 0;
        long double asum = 0;
        long double squares = 0;
        int64_t largest = n > 0 ? 0 : -1;
        for (int64_t i = 0; i < n; i++) {
            const long double value = *element(&x, i);
            dot += value * *element(&y, i);
            magnitudes += fabsl(value * *element(&y, i));
            asum += fabsl(value);
            squares += value * value;
            largest = fabsl(value) > fabs(*element(&x, largest)) ? i : largest;
        }
        const double bound = error_bound(x.memory.dtype);
        const pumice_tensor result = test_output(&r, x.memory.dtype, SHAPE(1), FORM_DENSE);
        int64_t found;
        CALL(dot, OF(x), OF(y), result.data);
        assert_true(fabsl(test_get(&result, 0) - dot) <= bound * magnitudes);
        CALL(asum, OF(x), result.data);
        assert_true(fabsl(test_get(&result, 0) - asum) <= bound * asum);
        CALL(nrm2, OF(x), result.data);
        assert_true(fabsl(test_get(&result, 0) - sqrtl(squares)) <= bound * sqrtl(squares));
        CALL(iamax, OF(x), &found);
        assert_int_equal(found, largest);
        free(x.expected);
        free(y.expected);
        test_release();
    }
}

static void lengths_and_rotations_hold_over_the_whole_range(void **unused)
{
    (void)unused;
    double *x = test_memory(3 * sizeof *x);
    float *y = (float *)(x + 2);
    for (int exponent = -1074; exponent <= 1021; exponent += exponent < -1060 || exponent > 1000 ? 1 : 13) {
        double length;
        double c;
        double s;
        x[0] = ldexp(3, exponent);
        x[1] = ldexp(-4, exponent);
        assert_ok(pumice_nrm2_f64(test_stream(1), 2, x, 1, &length));
        assert_true(length == ldexp(5, exponent));
        assert_ok(pumice_rotg_f64(&x[0], &x[1], &c, &s));
        assert_true(x[0] == -length && c == -0.6 && s == 0.8 && x[1] == 1 / c);
    }
    for (int exponent = -149; exponent <= 125; exponent += 2) {
        float length;
        float c;
        float s;
        y[0] = ldexpf(4, exponent);
        y[1] = ldexpf(-3, exponent);
        assert_ok(pumice_nrm2_f32(test_stream(1), 2, y, 1, &length));
        assert_true(length == ldexpf(5, exponent));
        assert_ok(pumice_rotg_f32(&y[0], &y[1], &c, &s));
        assert_true(y[0] == length && c == 0.8F && s == -0.6F && y[1] == s);
    }
    const double edges[][6] = {{0, 0, 0, 0, 1, 0}, {-2, 0, -2, 0, 1, 0}, {0, -2, -2, 1, 0, 1}};
    for (int i = 0; i < COUNT_OF(edges); i++) {
        double v[4] = {edges[i][0], edges[i][1]};
        assert_ok(pumice_rotg_f64(v, v + 1, v + 2, v + 3));
        for (int k = 0; k < 4; k++)
            assert_true(v[k] == edges[i][2 + k]);
    }
    test_memory_free(x);
}

static void infinities_and_nans_show(void **unused)
{
    (void)unused;
    pumice_stream *stream = test_stream(1);
    double *x = test_values(PUMICE_F64, SHAPE(4), VALUES(1, -INFINITY, NAN, NAN)).data;
    double length;
    int64_t largest;
    assert_ok(pumice_nrm2_f64(stream, 2, x, 1, &length));
    assert_true(length == INFINITY);
    assert_ok(pumice_nrm2_f64(stream, 3, x, 1, &length));
    assert_true(isnan(length));
    assert_ok(pumice_iamax_f64(stream, 4, x, 1, &largest));
    assert_int_equal(largest, 2);
    assert_ok(pumice_axpy_f64(stream, 1, 0, x + 2, 1, x, 1));
    assert_true(x[0] == 1);
    test_release();
}

static void bad_calls_are_refused(void **unused)
{
    (void)unused;
    pumice_stream *stream = test_stream(1);
    float *x = test_memory(4 * sizeof *x);
    float result;
    assert_refused(pumice_scal_f32(NULL, 1, 2, x, 1), "scal: the stream is NULL");
    assert_refused(pumice_scal_f32(stream, -1, 2, x, 1), "scal: x has -1 elements");
    assert_refused(pumice_copy_f32(stream, 2, x, 1, NULL, 1), "copy: y is NULL");
    assert_refused(pumice_copy_f32(stream, 2, x, 1, x + 2, 0), "stride may not be 0");
    assert_refused(pumice_scal_f64(stream, 1, 2, (void *)(x + 1), 1), "not aligned");
    assert_refused(pumice_asum_f32(stream, 3, x, INT64_MAX, &result), "more than 2^56");
    assert_refused(pumice_asum_f32(stream, 2, x, INT64_MIN, &result), "more than 2^56");
    assert_refused(pumice_asum_f32(stream, 2, x, 1, NULL), "result is NULL");
    assert_refused(pumice_iamax_f32(stream, 2, x, 1, NULL), "result is NULL");
    assert_refused(pumice_rotg_f32(x, x + 1, NULL, x + 3), "c is NULL");
    pumice_graph *graph;
    assert_ok(pumice_graph_begin(stream));
    assert_refused(pumice_nrm2_f32(stream, 2, x, 1, &result), "cannot be recorded");
    assert_ok(pumice_scal_f32(stream, 1, 2, x, 1));
    assert_ok(pumice_graph_end(stream, &graph));
    pumice_graph_destroy(graph);
    test_memory_free(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(updates_touch_their_elements_alone),
        cmocka_unit_test(reductions_are_within_the_bound),
        cmocka_unit_test(lengths_and_rotations_hold_over_the_whole_range),
        cmocka_unit_test(infinities_and_nans_show),
        cmocka_unit_test(bad_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
