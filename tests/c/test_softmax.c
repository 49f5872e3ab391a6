/* Softmax and log-softmax. */
#include "support/harness.h"

#include "nn/softmax/softmax.h"

#include <math.h>

typedef struct problem {
    pumice_tensor x;
    int32_t axis;
    bool logarithm;
} problem;

static pumice_status call(pumice_stream *stream, const void *context, pumice_tensor *y)
{
    const problem *p = context;
    return (p->logarithm ? pumice_log_softmax : pumice_softmax)(stream, &p->x, p->axis, y);
}

static void has_known_values(void **state)
{
    (void)state;
    static const double rows[][2] = {{0, 1},        {1e7, 1e7 + 1},         {-3e38, 3e38}, {-INFINITY, -5},
                                     {INFINITY, 0}, {-INFINITY, -INFINITY}, {1, NAN}};
    const double low = 1 / (1 + M_E);
    const double expected[] = {low, 1 - low, low, 1 - low, 0, 1, 0, 1, NAN, NAN, NAN, NAN, NAN, NAN};
    double logarithms[COUNT_OF(expected)];
    for (int i = 0; i < COUNT_OF(expected); i++)
        logarithms[i] = log(expected[i]);
    for (tensor_form form = FORM_DENSE; form <= FORM_CHANNELS_LAST; form++) {
        problem p = {test_output(NULL, PUMICE_F32, SHAPE(1, 7, 2), form), -1, false};
        for (int i = 0; i < COUNT_OF(expected); i++)
            test_set(&p.x, i, rows[i / 2][i % 2]);
        const pumice_tensor y = test_output(NULL, PUMICE_F32, SHAPE(1, 7, 2), form);
        check_solvers(&softmax_op, call, &p, &y, 1e-6, "softmax");
        assert_values(&y, expected, 1e-6);
        p.logarithm = true;
        check_solvers(&softmax_op, call, &p, &y, 1e-6, "log-softmax");
        assert_values(&y, logarithms, 1e-6);
    }
    test_release();
}

static void matches_the_reference(void **state)
{
    (void)state;
    rng r = {1};
    uint64_t ran = 0;
    for (int trial = 0; trial < 400; trial++) {
        int64_t shape[PUMICE_MAX_RANK];
        const int rank = random_shape(&r, 1, shape);
        const tensor_form form = random_form(&r);
        const problem p = {test_input(&r, random_dtype(&r, true), rank, shape, form),
                           (int32_t)random_between(&r, -rank, rank - 1), trial % 2};
        const bool alike = random_chance(&r, 0.7);
        const pumice_tensor y = test_output(&r, alike ? p.x.dtype : random_dtype(&r, true), rank, shape,
                                            alike ? form : random_form(&r));
        if (tensor_count(&y) * shape[(p.axis + rank) % rank] < 3000000) /* the reference's cost */
            ran |= check_solvers(&softmax_op, call, &p, &y, error_bound(y.dtype), "trial %d", trial);
        test_release();
    }
    assert_int_equal(ran, solver_bits(&softmax_op, NULL));
}

static void long_lines_stay_accurate(void **state)
{
    (void)state;
    enum { COUNT = 300001 };
    for (tensor_form form = FORM_DENSE; form <= FORM_CHANNELS_LAST; form++) {
        const pumice_tensor x = test_output(NULL, PUMICE_F32, SHAPE(1, COUNT, 2), form);
        pumice_tensor y = test_output(NULL, PUMICE_F32, SHAPE(1, COUNT, 2), form);
        for (int64_t i = 0; i < tensor_count(&x); i++)
            test_set(&x, i, i < 2);
        assert_ok(pumice_softmax(test_stream(3), &x, 1, &y));
        assert_true(fabs(test_get(&y, 1) * (1 + (COUNT - 1) / M_E) - 1) < 2e-6);
        test_release();
    }
}

static void takes_empty_tensors_and_refuses_a_bad_axis(void **state)
{
    (void)state;
    const pumice_tensor x = test_output(NULL, PUMICE_F16, SHAPE(2, 0), FORM_DENSE);
    pumice_tensor y = {0};
    assert_refused(pumice_softmax(test_stream(1), &x, -3, &y), "axis -3");
    assert_ok(pumice_softmax(test_stream(1), &x, 1, &y));
    assert_true(tensor_same_shape(&x, &y));
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_known_values),
        cmocka_unit_test(matches_the_reference),
        cmocka_unit_test(long_lines_stay_accurate),
        cmocka_unit_test(takes_empty_tensors_and_refuses_a_bad_axis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
