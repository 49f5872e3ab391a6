/* Concatenation. */
#include "support/harness.h"

#include "nn/concat/concat.h"

enum { MANY = 170 };

typedef struct problem {
    int32_t count, axis;
    pumice_tensor parts[MANY];
} problem;

static pumice_status call(pumice_stream *stream, const void *context, pumice_tensor *y)
{
    const problem *p = context;
    return pumice_concat(stream, p->count, p->parts, p->axis, y);
}

static void keeps_the_order_of_any_number_of_parts(void **state)
{
    (void)state;
    static problem p = {.axis = -1};
    double expected[2 * MANY];
    for (int i = 0; i < MANY; i++)
        p.parts[i] = test_values(PUMICE_F16, SHAPE(2, 1), VALUES(i, -i));
    for (p.count = 1; p.count <= MANY; p.count++) {
        for (int i = 0; i < p.count; i++) {
            expected[i] = i;
            expected[p.count + i] = -i;
        }
        pumice_tensor y = {0};
        assert_ok(call(test_stream(1), &p, &y));
        assert_int_equal(y.shape[1], p.count);
        assert_values(&y, expected, 0);
        pumice_free(test_stream(1), y.data);
    }
    test_release();
}

static void matches_the_reference(void **state)
{
    (void)state;
    rng r = {1};
    static problem p;
    for (int trial = 0; trial < 150; trial++) {
        int64_t shape[PUMICE_MAX_RANK];
        const int rank = random_shape(&r, 1, shape);
        const pumice_dtype dtype = random_dtype(&r, true);
        p.count = (int32_t)random_between(&r, 1, trial % 5 == 0 ? 30 : 4);
        p.axis = (int32_t)random_between(&r, 0, rank - 1);
        const int64_t longest = ceil_div(2 * shape[p.axis], p.count);
        int64_t total = 0;
        for (int i = 0; i < p.count; i++) {
            total += shape[p.axis] = random_between(&r, 0, longest);
            p.parts[i] = test_input(&r, dtype, rank, shape, random_form(&r));
        }
        shape[p.axis] = total;
        const pumice_tensor y =
            test_output(&r, trial % 3 == 0 ? PUMICE_F64 : dtype, rank, shape, random_form(&r));
        check_solvers(&concat_op, call, &p, &y, 0, "trial %d", trial);
        test_release();
    }
}

static void refuses_bad_calls(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    pumice_tensor parts[20];
    pumice_tensor y = {0};
    for (int i = 0; i < COUNT_OF(parts); i++)
        parts[i] = test_output(NULL, PUMICE_F32, SHAPE(2, i == 17 ? 4 : 3), FORM_DENSE);
    assert_refused(pumice_concat(stream, 20, parts, 0, &y), "part 17 has shape [2, 4] and part 0 has [2, 3]");
    assert_refused(pumice_concat(stream, 2, parts, 2, &y), "axis 2");
    assert_refused(pumice_concat(stream, 0, parts, 0, &y), "count of parts is 0");
    assert_refused(pumice_concat(stream, 1, NULL, 0, &y), "NULL");
    assert_refused(pumice_concat(stream, 1, parts, 0, parts), "overlaps");
    parts[1].dtype = PUMICE_F16;
    assert_refused(pumice_concat(stream, 2, parts, 0, &y), "part 1 is f16 but part 0 is f32");
    parts[13].rank = -1;
    assert_refused(pumice_concat(stream, 20, parts, 0, &y), "(part 13)");
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_the_order_of_any_number_of_parts),
        cmocka_unit_test(matches_the_reference),
        cmocka_unit_test(refuses_bad_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
