/* Portable kernels on a GPU, beside the same kernels on the CPU. */
#include "device.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

PUMICE_STRUCT(box, { int64_t extents[7]; });

PUMICE_KERNEL(visit, (i, j, k, l, m, n, o), ((box, b), (int *, visits)), {
    const int64_t index[] = {i, j, k, l, m, n, o};
    int64_t place = 0;
    for (int axis = 0; axis < 7; axis++)
        place = place * b.extents[axis] + index[axis];
    visits[place]++;
});

static void each_index_is_visited_once(void **state)
{
    (void)state;
    static const int64_t edges[] = {0, 1, 255, 256, 257, 65537};
    rng r = {1};
    for (int trial = 0; trial < 7 * COUNT_OF(edges); trial++) {
        box b;
        int64_t count = 1;
        for (int axis = 0; axis < 7; count *= b.extents[axis++])
            b.extents[axis] =
                axis == trial % 7 ? edges[trial / 7] : random_between(&r, 1, edges[trial / 7] > 300 ? 1 : 3);
        int *visits =
            memset(test_memory((size_t)(count + 1) * sizeof(int)), 0, (size_t)(count + 1) * sizeof(int));
        const int64_t *e = b.extents;
        assert_ok(PUMICE_PARALLEL_FOR(test_stream(1), visit, (e[0], e[1], e[2], e[3], e[4], e[5], e[6]),
                                      .b = b, .visits = visits));
        for (int64_t i = 0; i <= count; i++)
            assert_int_equal(visits[i], i < count);
        test_memory_free(visits);
    }
}

/* Terms of many magnitudes, so that any other order gives other bits. */
PUMICE_FUNCTION(float, term, (int64_t i),
                { return (float)((i * 2654435761 >> 7) % 2001 - 1000) / (float)(i % 97 + 3); });
PUMICE_REDUCTION(sum_f32, float, sum, (i, j), ((int64_t, columns)), { return term(i * columns + j); });
PUMICE_REDUCTION(product_f64, double, product, (i), (), { return 1 + term(i) / 1e5; });
PUMICE_REDUCTION(max_f32, float, max, (i), ((int64_t, odd)),
                 { return i == odd ? NAN : -1 - fabsf(term(i)); });
PUMICE_REDUCTION(min_i8, int8_t, min, (i), (), { return (int8_t)(term(i) / 3); });

#define assert_agree(type, name, extents, ...)                                                               \
    do {                                                                                                     \
        type results[2];                                                                                     \
        assert_ok(PUMICE_PARALLEL_REDUCE(one_cpu_thread(), name, extents, &results[0], __VA_ARGS__));        \
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(1), name, extents, &results[1], __VA_ARGS__));          \
        assert_memory_equal(&results[0], &results[1], sizeof *results);                                      \
    } while (0)

static void reductions_have_the_cpus_bits(void **state)
{
    (void)state;
    static const int64_t counts[] = {0, 1, 31, 33, 1024, 1025, 8191, 8193, 5 * 8192 + 7, 300001};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        assert_agree(float, sum_f32, (3, counts[i]), .columns = counts[i]);
        assert_agree(double, product_f64, (counts[i]), );
        assert_agree(float, max_f32, (counts[i]), .odd = -1);
        assert_agree(int8_t, min_i8, (counts[i]), );
    }
    assert_agree(float, sum_f32, (7, 10000003), .columns = 10000003); /* several rounds for each block */
    float highest = 0;
    assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(1), max_f32, (9000), &highest, .odd = 8999));
    assert_true(isnan(highest));
}

PUMICE_STRUCT(pair, {
    float class;
    double new;
});

PUMICE_FUNCTION(pair, pair_of, (double x), {
    const pair made = {x, x};
    return made;
});

enum { EXACT = 24, ROUNDED = 32 };

/* What C and C++, or the host's library and the GPU's, might take differently. */
/* NOLINTBEGIN(performance-type-promotion-in-math-fn) */
PUMICE_KERNEL(as_in_c, (WAVE), ((const float *restrict, inputs), (double *, results), (bool, flag)), {
    const float x = inputs[WAVE];
    const float *nothing = NULL;
    const pair this = pair_of(x);
    int exponent = 0;
    float whole = 0;
    const double fraction = frexp(x, &exponent);
    const float part = modff(x, &whole);
    const double values[] = {x * x + x,
                             fmaf(x, x, x),
                             sqrt(x),
                             sqrtf(x),
                             x / 3,
                             1.0 / x,
                             floor(x),
                             ceilf(x),
                             rint(x),
                             roundf(x),
                             trunc(x),
                             fmin(x, 1),
                             fmodf(x, 0.75F),
                             isnan(x) != 0,
                             isinf(x) != 0,
                             isfinite(x) != 0,
                             signbit(x) != 0,
                             isfinite(x) ? fraction + exponent + part * whole : 0,
                             flag && nothing == NULL ? this.class + this.new : HUGE_VAL,
                             x < FLT_MAX ? DBL_EPSILON : INFINITY,
                             pumice_f16_to_f32(pumice_f32_to_f16(x)),
                             pumice_bf16_to_f32(pumice_f32_to_bf16(x)),
                             fabs(x) < 1e9 ? abs((int)x) + lround(x) : 0,
                             ldexp(x, 3) * M_PI,
                             exp(x),
                             logf(x),
                             sin(x),
                             cosf(x),
                             tanh(x),
                             pow(x, 1.5),
                             atan2f(x, 2),
                             erfc(x)};
    for (int k = 0; k < 32; k++)
        results[WAVE * 32 + k] = values[k];
});
/* NOLINTEND(performance-type-promotion-in-math-fn) */

static void a_body_means_what_it_does_in_c(void **state)
{
    (void)state;
    const pumice_tensor x = test_values(
        PUMICE_F32, SHAPE(10), VALUES(0.1, -2.5, 3.5, 1e-40, -0.0, 7.3, 65519, INFINITY, NAN, 1.0000001));
    const pumice_tensor y = test_output(NULL, PUMICE_F64, SHAPE(10, ROUNDED), FORM_DENSE);
    double expected[10 * ROUNDED];
    assert_ok(PUMICE_PARALLEL_FOR(one_cpu_thread(), as_in_c, (10), .inputs = x.data, .results = expected,
                                  .flag = true));
    assert_ok(PUMICE_PARALLEL_FOR(test_stream(1), as_in_c, (10), .inputs = x.data, .results = y.data,
                                  .flag = true));
    for (int i = 0; i < COUNT_OF(expected); i++) {
        const double found = test_get(&y, i);
        if (!(found == expected[i] || (isnan(found) && isnan(expected[i])) ||
              (i % ROUNDED >= EXACT && fabs(found - expected[i]) <= 1e-6 * fabs(expected[i]))))
            fail_msg("value %d of %g is %a, but %a on the CPU", i % ROUNDED, test_get(&x, i / ROUNDED), found,
                     expected[i]);
    }
    test_release();
}

static float only_on_the_host(void)
{
    return 1;
}

enum { BROKEN_LINE = __LINE__ + 1 };
PUMICE_KERNEL(broken, (i), ((float *, x)), { x[i] = only_on_the_host(); });

static void mistakes_are_errors_that_say_where(void **state)
{
    (void)state;
    char place[64];
    float host = 0;
    (void)snprintf(place, sizeof place, "%d", BROKEN_LINE);
    assert_refused(PUMICE_PARALLEL_FOR(test_stream(1), broken, (1), .x = &host), "kernel broken: x: ");
    for (int round = 0; round < 2; round++) {
        assert_refused(PUMICE_PARALLEL_FOR(test_stream(1), broken, (0)), "cannot compile kernel_broken");
        assert_non_null(strstr(pumice_last_error(), "only_on_the_host"));
        assert_non_null(strstr(strstr(pumice_last_error(), "test_gpu_kernels.c"), place));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_index_is_visited_once),
        cmocka_unit_test(reductions_have_the_cpus_bits),
        cmocka_unit_test(a_body_means_what_it_does_in_c),
        cmocka_unit_test(mistakes_are_errors_that_say_where),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed;
}
