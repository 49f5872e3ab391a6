/* Batch norm, at once and in a plan. */
#include "support/harness.h"

#include <math.h>

enum { MEAN, VARIANCE, SCALE, BIAS, PARAMETERS };

typedef struct problem {
    pumice_tensor x, parameters[PARAMETERS]; /* one without a type is left out */
    double epsilon;
} problem;

static pumice_status call(pumice_stream *stream, const problem *p, pumice_tensor *y)
{
    const pumice_tensor *given[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++)
        given[i] = p->parameters[i].dtype != PUMICE_NO_DTYPE ? &p->parameters[i] : NULL;
    return pumice_batch_norm(stream, &p->x, given[MEAN], given[VARIANCE], given[SCALE], given[BIAS],
                             p->epsilon, y);
}

static void run_as_plan(const problem *p, pumice_tensor *y)
{
    pumice_stream *stream = test_stream(3);
    pumice_graph *graph = NULL;
    pumice_plan *plan = NULL;
    assert_ok(pumice_graph_begin(stream));
    assert_ok(call(stream, p, y));
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    test_poison(y);
    assert_ok(pumice_plan_run(stream, plan, NULL, NULL));
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
}

static pumice_tensor by_definition(const problem *p)
{
    const pumice_tensor y = test_output(NULL, PUMICE_F64, p->x.rank, p->x.shape, FORM_DENSE);
    for (int64_t i = 0; i < tensor_count(&y); i++) {
        double v[PARAMETERS] = {[SCALE] = 1};
        for (int k = 0; k < PARAMETERS; k++)
            if (p->parameters[k].dtype != PUMICE_NO_DTYPE)
                v[k] = test_get(&p->parameters[k], i / y.strides[1] % y.shape[1]);
        test_set(&y, i, (test_get(&p->x, i) - v[MEAN]) / sqrt(v[VARIANCE] + p->epsilon) * v[SCALE] + v[BIAS]);
    }
    return y;
}

static void matches_the_definition(void **state)
{
    (void)state;
    rng r = {1};
    for (int trial = 0; trial < (test_gpu() != NULL ? 12 : 200); trial++) { /* each compiles kernels */
        int64_t shape[PUMICE_MAX_RANK];
        const int rank = random_shape(&r, 2, shape);
        problem p = {test_input(&r, random_dtype(&r, true), rank, shape, random_form(&r)), {{0}}, 1e-3};
        for (int k = 0; k < PARAMETERS; k++)
            if (k < SCALE || random_chance(&r, 0.7))
                p.parameters[k] = test_input(&r, random_dtype(&r, false), 1, &shape[1], random_form(&r));
        for (int64_t c = 0; c < shape[1]; c++)
            test_set(&p.parameters[VARIANCE], c, fabs(test_get(&p.parameters[VARIANCE], c)));
        const pumice_tensor expected = by_definition(&p);
        pumice_tensor y = test_output(&r, p.x.dtype, rank, shape, random_form(&r));
        assert_ok(call(test_stream(3), &p, &y));
        assert_true(tensor_error(&y, &expected, NULL) <= error_bound(y.dtype));
        run_as_plan(&p, &y);
        assert_true(tensor_error(&y, &expected, NULL) <= error_bound(y.dtype));
        test_release();
    }
}

static void a_constant_channel_gives_its_bias(void **state)
{
    (void)state;
    const problem p = {test_values(PUMICE_F32, SHAPE(1, 2, 2), VALUES(3, 3, 1e7, 1e7)),
                       {test_values(PUMICE_F32, SHAPE(2), VALUES(3, 1e7)),
                        test_values(PUMICE_F32, SHAPE(2), VALUES(0, 0)),
                        {0},
                        test_values(PUMICE_F32, SHAPE(2), VALUES(0.25, -0.5))},
                       1e-5};
    pumice_tensor y = test_output(NULL, PUMICE_F32, SHAPE(1, 2, 2), FORM_DENSE);
    assert_ok(call(test_stream(1), &p, &y));
    assert_values(&y, VALUES(0.25, 0.25, -0.5, -0.5), 0);

    /* A plan rounds the shift, which is about 3e9. */
    run_as_plan(&p, &y);
    assert_true(fabs(test_get(&y, 0) - 0.25) < 1e-4 && fabs(test_get(&y, 3) + 0.5) <= 256);
    test_release();
}

static void keeps_a_small_deviation_in_bf16(void **state)
{
    (void)state;
    rng r = {2};
    const problem p = {
        test_input(&r, PUMICE_BF16, SHAPE(4, 1, 50), FORM_DENSE),
        {test_values(PUMICE_F32, SHAPE(1), VALUES(5)), test_values(PUMICE_F32, SHAPE(1), VALUES(0.01))},
        1e-5};
    for (int64_t i = 0; i < tensor_count(&p.x); i++)
        test_set(&p.x, i, 5 + 0.1 * test_get(&p.x, i));
    const pumice_tensor expected = by_definition(&p);
    pumice_tensor y = {0};
    assert_ok(call(test_stream(1), &p, &y));
    assert_int_equal(y.dtype, PUMICE_BF16);
    assert_true(tensor_error(&y, &expected, NULL) <= error_bound(PUMICE_BF16));
    run_as_plan(&p, &y);
    assert_true(tensor_error(&y, &expected, NULL) <= error_bound(PUMICE_BF16));
    pumice_free(test_stream(1), y.data);
    test_release();
}

static void takes_an_empty_batch_and_refuses_bad_calls(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    const pumice_tensor x = test_output(NULL, PUMICE_F32, SHAPE(0, 3), FORM_DENSE);
    const pumice_tensor three = test_values(PUMICE_F32, SHAPE(3), VALUES(1, 2, 3));
    const pumice_tensor one = test_values(PUMICE_F32, SHAPE(1), VALUES(1));
    pumice_tensor y = {0};
    assert_refused(call(stream, &(problem){x, {three, three, one}, 0}, &y),
                   "the scale has shape [1], but must be [3]");
    assert_refused(call(stream, &(problem){x, {three}, 0}, &y), "the variance");
    assert_refused(call(stream, &(problem){three, {three, three}, 0}, &y), "must be [N, C, ...]");
    assert_refused(call(stream, &(problem){x, {three, three}, NAN}, &y), "epsilon is nan");
    assert_refused(call(stream, &(problem){x, {three, three}, -1}, &y), "epsilon is -1");
    assert_int_equal(y.dtype, PUMICE_NO_DTYPE);
    assert_ok(call(stream, &(problem){x, {three, three}, 0}, &y));
    assert_true(tensor_same_shape(&x, &y));
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_definition),
        cmocka_unit_test(a_constant_channel_gives_its_bias),
        cmocka_unit_test(keeps_a_small_deviation_in_bf16),
        cmocka_unit_test(takes_an_empty_batch_and_refuses_bad_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
