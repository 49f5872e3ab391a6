/* Reductions along axes. */
#include "support/harness.h"

#include "nn/reduce/reduce.h"

typedef struct problem {
    pumice_tensor x;
    pumice_reduce_mode mode;
    int32_t axis_count, axes[PUMICE_MAX_RANK];
} problem;

static pumice_status call(pumice_stream *stream, const void *context, pumice_tensor *y)
{
    const problem *p = context;
    return pumice_reduce(stream, &p->x, p->mode, p->axis_count, p->axes, y);
}

static void check_values(const problem *p, int rank, const int64_t *shape, const double *expected)
{
    const pumice_tensor y = test_output(NULL, PUMICE_F32, rank, shape, FORM_DENSE);
    check_solvers(&reduce_op, call, p, &y, 2e-7, "mode %d", p->mode);
    assert_values(&y, expected, 2e-7);
}

static void has_known_values(void **state)
{
    (void)state;
    const pumice_tensor x = test_values(PUMICE_BF16, SHAPE(2, 3), VALUES(-1, -2, -6, 4, NAN, INFINITY));
    static const double by_row[][2] = {{-9, NAN}, {-3, NAN}, {-12, NAN}, {-6, NAN}, {-1, NAN}};
    static const double by_column[][3] = {
        {3, NAN, INFINITY}, {1.5, NAN, INFINITY}, {-4, NAN, -INFINITY}, {-1, NAN, -6}, {4, NAN, INFINITY}};
    static const double identities[] = {0, NAN, 1, INFINITY, -INFINITY};
    const pumice_tensor empty = test_output(NULL, PUMICE_F32, SHAPE(0, 1), FORM_DENSE);
    for (pumice_reduce_mode mode = 0; mode <= PUMICE_REDUCE_MAX; mode++) {
        check_values(&(problem){x, mode, 1, {-1}}, SHAPE(2, 1), by_row[mode]);
        check_values(&(problem){x, mode, 1, {0}}, SHAPE(1, 3), by_column[mode]);
        check_values(&(problem){empty, mode, 1, {0}}, SHAPE(1, 1), &identities[mode]);
        check_values(&(problem){empty, mode, 1, {1}}, SHAPE(0, 1), NULL);
    }
    test_release();
}

static void matches_the_reference(void **state)
{
    (void)state;
    rng r = {1};
    uint64_t ran = 0;
    for (int trial = 0; trial < 800; trial++) {
        int64_t shape[PUMICE_MAX_RANK];
        const int rank = random_shape(&r, 0, shape);
        problem p = {test_input(&r, random_dtype(&r, true), rank, shape, random_form(&r)), trial % 5, 0, {0}};
        for (int axis = 0; axis < rank; axis++) {
            if (random_chance(&r, 0.5)) {
                p.axes[p.axis_count++] = random_chance(&r, 0.5) ? axis : axis - rank;
                shape[axis] = 1;
            }
        }
        const int64_t count = tensor_count(&p.x);
        /* A long product stays in range, and exact, with few factors besides 1 and -1. */
        for (int64_t i = 0; p.mode == PUMICE_REDUCE_PRODUCT && i < count; i++)
            if (!random_chance(&r, 4.0 / (double)count))
                test_set(&p.x, i, copysign(1, test_get(&p.x, i)));
        if (random_chance(&r, 0.2))
            test_set(&p.x, random_between(&r, 0, count - 1), random_chance(&r, 0.5) ? NAN : -INFINITY);
        const pumice_tensor y = test_output(&r, random_chance(&r, 0.7) ? p.x.dtype : random_dtype(&r, true),
                                            rank, shape, random_form(&r));
        ran |= check_solvers(&reduce_op, call, &p, &y, error_bound(y.dtype), "trial %d", trial);
        test_release();
    }
    assert_int_equal(ran, solver_bits(&reduce_op, NULL));
}

/* Equal terms all round the same way: a running f32 sum of these is out by a percent. */
static void long_sums_stay_accurate(void **state)
{
    (void)state;
    static const int64_t shapes[][3] = {{1, 1, 1500000}, {700000, 2, 1}, {300000, 2, 2}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        const problem p = {
            test_output(NULL, PUMICE_F32, 3, shapes[i], FORM_DENSE), PUMICE_REDUCE_MEAN, 2, {0, 2}};
        for (int64_t k = 0; k < tensor_count(&p.x); k++)
            ((float *)p.x.data)[k] = 0.1F;
        const pumice_tensor y = test_output(NULL, PUMICE_F32, SHAPE(1, shapes[i][1], 1), FORM_DENSE);
        assert_int_equal(check_solvers(&reduce_op, call, &p, &y, 2e-6, "shape %d", i),
                         solver_bits(&reduce_op, NULL));
        assert_values(&y, VALUES(0.1, 0.1), 2e-6);
        test_release();
    }
}

static void refuses_bad_calls(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    const pumice_tensor x = test_output(NULL, PUMICE_F32, SHAPE(2, 3), FORM_DENSE);
    pumice_tensor y = {0};
    assert_refused(call(stream, &(problem){x, PUMICE_REDUCE_SUM, 2, {1, -1}}, &y), "axis 1 is listed twice");
    assert_refused(call(stream, &(problem){x, PUMICE_REDUCE_SUM, 1, {2}}, &y), "axis 2");
    assert_refused(call(stream, &(problem){x, PUMICE_REDUCE_SUM, 3, {0}}, &y), "axis count is 3");
    assert_refused(call(stream, &(problem){x, 5, 1, {0}}, &y), "mode 5");
    assert_refused(pumice_reduce(stream, &x, PUMICE_REDUCE_SUM, 1, NULL, &y), "axes are NULL");
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_known_values),
        cmocka_unit_test(matches_the_reference),
        cmocka_unit_test(long_sums_stay_accurate),
        cmocka_unit_test(refuses_bad_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
