/* Pointwise expressions and copies. */
#include "support/harness.h"

#include "nn/pointwise/pointwise.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct problem {
    const char *expression;
    int count;
    pumice_tensor operands[3];
} problem;

static pumice_status call(pumice_stream *stream, const void *context, pumice_tensor *y)
{
    const problem *p = context;
    return pumice_pointwise(stream, p->expression, p->count, p->operands, y);
}

static void functions_have_known_values(void **state)
{
    (void)state;
    static const struct {
        const char *expression;
        double values[2]; /* at -0.75 and 2.5, from mpmath at 40 digits */
    } cases[] = {
        {"abs(a)", {0.75, 2.5}},
        {"sqrt(abs(a))", {0.8660254037844386, 1.5811388300841898}},
        {"rsqrt(abs(a))", {1.1547005383792515, 0.6324555320336759}},
        {"exp(a)", {0.4723665527410147, 12.182493960703473}},
        {"expm1(a)", {-0.5276334472589853, 11.182493960703473}},
        {"log(abs(a))", {-0.2876820724517809, 0.9162907318741551}},
        {"log1p(a)", {-1.3862943611198906, 1.252762968495368}},
        {"tanh(a)", {-0.6351489523872873, 0.9866142981514303}},
        {"erf(a)", {-0.7111556336535151, 0.999593047982555}},
        {"pow(1.5, a)", {0.7377879464668811, 2.7556759606310752}},
        {"sigmoid(a)", {0.320821300824607, 0.9241418199787564}},
        {"silu(a)", {-0.24061597561845527, 2.310354549946891}},
        {"gelu(a)", {-0.16997051428265114, 2.4844758366855597}},
        {"gelu_tanh(a)", {-0.1700394448343797, 2.484915733910001}},
        {"mish(a)", {-0.2764947145054652, 2.471392304557881}},
        {"softplus(a)", {0.38687100611489994, 2.5788897342925496}},
        {"hardsigmoid(a)", {0.375, 0.9166666666666666}},
        {"hardswish(a)", {-0.28125, 2.2916666666666665}},
        {"leaky_relu(a, 0.25)", {-0.1875, 2.5}},
        {"elu(a, 2)", {-1.0552668945179706, 2.5}},
    };
    for (pumice_dtype dtype = PUMICE_F32; dtype <= PUMICE_BF16; dtype++) {
        const pumice_tensor a = test_values(dtype, SHAPE(2), VALUES(-0.75, 2.5));
        pumice_tensor y = test_output(NULL, dtype, SHAPE(2), FORM_DENSE);
        for (int i = 0; i < COUNT_OF(cases); i++) {
            assert_ok(pumice_pointwise(test_stream(1), cases[i].expression, 1, &a, &y));
            assert_values(&y, cases[i].values, error_bound(dtype));
        }
    }
    test_release();
}

static void activations_reach_their_limits(void **state)
{
    (void)state;
    static const char *const expressions[] = {"relu(a)", "silu(a)",     "gelu(a)",      "gelu_tanh(a)",
                                              "mish(a)", "softplus(a)", "hardswish(a)", "leaky_relu(a, 0)"};
    for (pumice_dtype dtype = PUMICE_F32; dtype <= PUMICE_F64; dtype++) {
        const pumice_tensor a =
            test_values(dtype, SHAPE(8), VALUES(-INFINITY, -3e38, NAN, 3e38, INFINITY, -1e4, -NAN, -1e20));
        pumice_tensor y = test_output(NULL, dtype, SHAPE(8), FORM_DENSE);
        for (int i = 0; i < COUNT_OF(expressions); i++) {
            assert_ok(pumice_pointwise(test_stream(1), expressions[i], 1, &a, &y));
            assert_values(&y, VALUES(0, 0, NAN, 3e38, INFINITY, 0, NAN, 0), 1e-7);
        }
    }
    test_release();
}

/* In units of the last place. Gates that hold exp(-x^2) or the like magnify the rounding of its argument. */
static double allowed_error(step_code operation, double x)
{
    const bool magnifies = x < 0 && x > -15 && (operation == STEP_GELU || operation == STEP_GELU_TANH);
    return magnifies ? 8 + 4 * x * x : operation == STEP_HARDSWISH || operation >= STEP_ERF ? 8 : 4;
}

static bool is_close(step_code operation, double x, double value, double exact)
{
    const float rounded = (float)exact;
    if (!isfinite(rounded) || !isfinite(value))
        return value == rounded || (isnan(value) && isnan(exact));
    if (exact == 0 && value == 0 && operation <= STEP_ERF && operation != STEP_ELU)
        return signbit(exact) == signbit(value);
    const bool gated = operation >= STEP_SILU && x < 0 && x > -200; /* scales a gate that may be subnormal */
    return fabs(value - exact) <=
           allowed_error(operation, x) * fabs(exact) * FLT_EPSILON + (gated ? 1 - x : 1) * FLT_TRUE_MIN;
}

static float hard_value(rng *r)
{
    static const float special[] = {
        0,      1,     2,      3,      0.5F,    INFINITY,    NAN,          FLT_MAX,        FLT_MIN,
        1e-40F, 88.7F, 88.75F, 103.5F, 0x1p24F, 0x1p23F + 1, FLT_TRUE_MIN, 1 + FLT_EPSILON};
    const float sign = random_chance(r, 0.5) ? -1 : 1;
    switch (random_between(r, 0, 4)) {
    case 0:
        return sign * special[random_between(r, 0, COUNT_OF(special) - 1)];
    case 1:
        return pumice_f32_from_bits((uint32_t)random_bits(r));
    case 2:
        return (float)(40 * random_normal(r));
    default:
        return (float)(2 * random_normal(r));
    }
}

static void every_step_is_right_across_the_range(void **state)
{
    (void)state;
    enum { COUNT = 50003 };
    rng r = {2};
    pumice_tensor operands[3];
    pumice_tensor y = test_output(NULL, PUMICE_F32, SHAPE(COUNT), FORM_DENSE);
    const float *out = y.data;
    float *args[3];
    for (int k = 0; k < 3; k++) {
        operands[k] = test_output(NULL, PUMICE_F32, SHAPE(COUNT), FORM_DENSE);
        args[k] = operands[k].data;
        for (int i = 0; i < COUNT; i++)
            args[k][i] = hard_value(&r);
    }
    for (step_code operation = STEP_ADD; operation < STEP_CODES; operation++) {
        node n;
        node_init(&n, &pointwise_op);
        for (int k = 0; k < 3; k++) {
            assert_ok(node_add_operand(&n, "an operand", &operands[k]));
            program_operand(&n.epilogue, k);
        }
        program_finish(&n.epilogue, program_apply(&n.epilogue, operation, 0, 1, 2));
        assert_ok(op_submit(test_stream(1), &n, &y));

        for (int i = 0; i < COUNT; i++) {
            const double exact = step_evaluate(operation, args[0][i], args[1][i], args[2][i]);
            if (!is_close(operation, args[0][i], out[i], exact))
                fail_msg("%s of %.9g, %.9g is %.9g, not %.9g", step_names[operation], args[0][i], args[1][i],
                         out[i], exact);
        }
    }
    test_release();
}

static pumice_tensor broadcast_input(rng *r, pumice_dtype dtype, int rank, const int64_t *shape)
{
    int64_t own[PUMICE_MAX_RANK];
    const int dropped = random_chance(r, 0.2) ? (int)random_between(r, 0, rank) : 0;
    for (int axis = dropped; axis < rank; axis++)
        own[axis - dropped] = random_chance(r, 0.3) ? 1 : shape[axis];
    return test_input(r, dtype, rank - dropped, own, random_form(r));
}

static void matches_the_reference_on_any_strides(void **state)
{
    (void)state;
    static const char *const expressions[] = {
        "a + b",
        "c",
        "1.5",
        "exp(b)",
        "relu(a * b + c)",
        "(c + a * b) / 4 - a * b",
        "exp(b) + a * c",
        "clamp(a, b, c) / 3",
        "gelu(a) * sigmoid(b - 1)",
        "where(a > c, tanh(b), -c)",
        "a * (b * rsqrt(abs(c) + 1)) + erf(c) * silu(b) + mish(a) - softplus(a * 2) + log1p(a * a)",
    };
    rng r = {3};
    for (int trial = 0; trial < (test_gpu() != NULL ? 44 : 500); trial++) { /* each compiles a kernel */
        int64_t shape[PUMICE_MAX_RANK];
        const int rank = random_shape(&r, 0, shape);
        const bool wide = random_chance(&r, 0.2);
        problem p = {expressions[trial % COUNT_OF(expressions)], 3, {{0}}};
        p.operands[0] = test_input(&r, random_dtype(&r, wide), rank, shape, random_form(&r));
        for (int i = 1; i < p.count; i++)
            p.operands[i] = broadcast_input(&r, random_dtype(&r, wide), rank, shape);
        const pumice_tensor y = test_output(&r, random_dtype(&r, wide), rank, shape, random_form(&r));
        check_solvers(&pointwise_op, call, &p, &y, error_bound(y.dtype), "trial %d, %s", trial, p.expression);
        test_release();
    }
}

/* Blocks taller and wider than the evaluator's bands and strips, with work to hoist out of both. */
static void hoists_broadcast_work(void **state)
{
    (void)state;
    static const int64_t shapes[][2] = {{5000, 9}, {1300, 49}, {9, 5000}, {300, 300}};
    static const char *const expressions[] = {"a * b", "exp(b) * a + tanh(c) * b", "exp(b)", "abs(c)"};
    rng r = {7};
    for (int trial = 0; trial < 32; trial++) {
        const int64_t *shape = shapes[trial % 4];
        const tensor_form form = trial < 16 ? FORM_DENSE : FORM_RANDOM;
        const problem p = {expressions[trial / 4 % 4],
                           3,
                           {test_input(&r, random_dtype(&r, false), 2, shape, form),
                            test_input(&r, random_dtype(&r, false), SHAPE(shape[0], 1), form),
                            test_input(&r, random_dtype(&r, false), SHAPE(shape[1]), form)}};
        const pumice_tensor y = test_output(&r, PUMICE_F32, 2, shape, form);
        check_solvers(&pointwise_op, call, &p, &y, error_bound(y.dtype), "trial %d", trial);
        test_release();
    }
}

static void copies_round_once_between_any_layouts(void **state)
{
    (void)state;
    rng r = {4};
    for (int trial = 0; trial < 1500; trial++) {
        int64_t shape[PUMICE_MAX_RANK];
        const int rank = random_shape(&r, 0, shape);
        const pumice_dtype dtype = random_dtype(&r, true);
        pumice_tensor x = random_chance(&r, 0.2) ? broadcast_input(&r, dtype, rank, shape)
                                                 : test_input(&r, dtype, rank, shape, random_form(&r));
        pumice_tensor y = test_output(&r, random_dtype(&r, true), rank, shape, random_form(&r));
        assert_ok(pumice_copy(test_stream(3), &x, &y));
        assert_ok(pumice_tensor_expand(&x, rank, shape, &x));
        for (int64_t i = 0; i < tensor_count(&y); i++) {
            double wanted = 0;
            element_store(&wanted, y.dtype, 0, test_get(&x, i));
            if (memcmp(&wanted, test_element(&y, i), pumice_dtype_size(y.dtype)) != 0)
                fail_msg("trial %d: element %lld of %s differs", trial, (long long)i, shape_text(&y).text);
        }
        test_release();
    }
}

static void a_copy_within_a_type_keeps_every_bit(void **state)
{
    (void)state;
    for (pumice_dtype dtype = PUMICE_F16; dtype <= PUMICE_BF16; dtype++) {
        const pumice_tensor x = test_output(NULL, dtype, SHAPE(1, 256, 256), FORM_DENSE);
        pumice_tensor y = test_output(NULL, dtype, SHAPE(1, 256, 256), FORM_CHANNELS_LAST);
        for (int i = 0; i <= UINT16_MAX; i++)
            ((uint16_t *)x.data)[i] = (uint16_t)i;
        assert_ok(pumice_copy(test_stream(3), &x, &y));
        for (int i = 0; i <= UINT16_MAX; i++)
            assert_int_equal(*(uint16_t *)test_element(&y, i), i);
    }
    test_release();
}

static void works_in_place(void **state)
{
    (void)state;
    rng r = {5};
    for (int trial = 0; trial < 100; trial++) {
        int64_t shape[PUMICE_MAX_RANK];
        const int rank = random_shape(&r, 0, shape);
        pumice_tensor operands[] = {test_input(&r, random_dtype(&r, true), rank, shape, random_form(&r)),
                                    broadcast_input(&r, PUMICE_F32, rank, shape)};
        pumice_tensor apart = test_output(&r, operands[0].dtype, rank, shape, FORM_DENSE);
        assert_ok(pumice_pointwise(test_stream(3), "tanh(a + b) * a", 2, operands, &apart));
        assert_ok(pumice_pointwise(test_stream(3), "tanh(a + b) * a", 2, operands, operands));
        assert_true(tensor_error(operands, &apart, NULL) == 0);
        test_release();
    }
}

static void fills_in_a_blank(void **state)
{
    (void)state;
    rng r = {6};
    pumice_stream *stream = test_stream(1);
    const pumice_tensor operands[] = {test_input(&r, PUMICE_BF16, SHAPE(2, 3, 4), FORM_CHANNELS_LAST),
                                      test_input(&r, PUMICE_F16, SHAPE(4), FORM_DENSE),
                                      test_input(&r, PUMICE_F64, SHAPE(0, 1, 1, 1), FORM_DENSE)};
    static const pumice_dtype dtypes[] = {PUMICE_BF16, PUMICE_F32, PUMICE_F64};
    for (int count = 1; count <= 3; count++) {
        pumice_tensor y = {0};
        assert_ok(pumice_pointwise(stream, "a", count, operands, &y));
        assert_int_equal(y.dtype, dtypes[count - 1]);
        assert_string_equal(shape_text(&y).text, count < 3 ? "[2, 3, 4]" : "[0, 2, 3, 4]");
        assert_true(count == 3 || y.strides[1] == 1);
        pumice_free(stream, y.data);
    }
    pumice_tensor dense = {0};
    assert_ok(pumice_copy(stream, operands, &dense));
    assert_int_equal(dense.strides[2], 1);
    assert_true(tensor_error(&dense, operands, NULL) == 0);
    pumice_free(stream, dense.data);
    test_release();
}

static void refuses_bad_calls(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    pumice_tensor operands[] = {test_output(NULL, PUMICE_F32, SHAPE(2, 3), FORM_DENSE),
                                test_output(NULL, PUMICE_F32, SHAPE(4), FORM_DENSE),
                                {0}};
    pumice_tensor y = {0};
    assert_refused(pumice_pointwise(stream, "a + b", 2, operands, &y),
                   "operand a of shape [2, 3] and operand b of shape [4] do not broadcast");
    assert_refused(pumice_pointwise(stream, "a", 3, operands, &y), "operand c");
    assert_refused(pumice_pointwise(stream, "x", 1, operands, &y), "only in an epilogue");
    assert_refused(pumice_pointwise(stream, "1", 0, operands, &y), "operand count is 0");
    assert_refused(pumice_pointwise(stream, "a", 9, operands, &y), "outside 0 to 8");
    assert_refused(pumice_pointwise(stream, "a", 1, NULL, &y), "operands are NULL");
    assert_refused(pumice_copy(stream, &operands[0], &operands[1]), "does not broadcast to the output's [4]");
    assert_refused(pumice_copy(stream, NULL, &y), "copy: x");
    assert_null(y.data);
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_have_known_values),
        cmocka_unit_test(activations_reach_their_limits),
        cmocka_unit_test(every_step_is_right_across_the_range),
        cmocka_unit_test(matches_the_reference_on_any_strides),
        cpu_unit_test(hoists_broadcast_work),
        cmocka_unit_test(copies_round_once_between_any_layouts),
        cmocka_unit_test(a_copy_within_a_type_keeps_every_bit),
        cmocka_unit_test(works_in_place),
        cmocka_unit_test(fills_in_a_blank),
        cmocka_unit_test(refuses_bad_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
