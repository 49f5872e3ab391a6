/* Each of the planner's passes, by example. Every plan is also run and checked against the reference. */
#include "../support/child.h"
#include "../support/harness.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PORTS = 16 };

/* The graph that a test is recording, and its plan. */
static struct {
    rng r;
    pumice_stream *stream;
    int input_count, output_count;
    const void *inputs[MAX_PORTS];
    void *outputs[MAX_PORTS];
    pumice_tensor results[MAX_PORTS];
    pumice_plan *plan;
    const pumice_plan_info *info;
} g;

static int begin(void **state)
{
    (void)state;
    memset(&g, 0, sizeof g);
    g.r.state = 1;
    g.stream = test_stream(2);
    return (int)pumice_graph_begin(g.stream);
}

static int release(void **state)
{
    (void)state;
    (void)pumice_graph_end(g.stream, NULL);
    pumice_plan_destroy(g.plan);
    test_release();
    return 0;
}

static pumice_tensor as_input(pumice_tensor t)
{
    g.inputs[g.input_count++] = t.data;
    assert_ok(pumice_graph_input(g.stream, &t));
    return t;
}

static pumice_tensor input(int rank, const int64_t *shape, tensor_form form)
{
    return as_input(test_input(&g.r, PUMICE_F32, rank, shape, form));
}

static pumice_tensor constant(int rank, const int64_t *shape)
{
    pumice_tensor t = test_input(&g.r, PUMICE_F32, rank, shape, FORM_DENSE);
    t.constant = true;
    return t;
}

static void output(pumice_tensor t, tensor_form form)
{
    const pumice_tensor *result = &g.results[g.output_count];
    g.results[g.output_count] = test_output(&g.r, t.dtype, t.rank, t.shape, form);
    g.outputs[g.output_count++] = result->data;
    assert_ok(pumice_graph_output(g.stream, &t, result->strides));
}

#define OPERANDS(...) COUNT_OF(((pumice_tensor[]){__VA_ARGS__})), ((pumice_tensor[]){__VA_ARGS__})

static pumice_tensor apply(const char *expression, int count, const pumice_tensor *operands)
{
    pumice_tensor y = {0};
    assert_ok(pumice_pointwise(g.stream, expression, count, operands, &y));
    return y;
}

static pumice_tensor convert(pumice_tensor x, pumice_dtype dtype)
{
    pumice_tensor y = {.dtype = dtype};
    assert_ok(pumice_copy(g.stream, &x, &y));
    return y;
}

static pumice_tensor conv(pumice_tensor x, int64_t channels, const pumice_tensor *bias)
{
    const pumice_tensor weights = constant(SHAPE(channels, x.shape[1], 1, 1));
    pumice_tensor y = {0};
    assert_ok(pumice_conv(g.stream, &x, &weights, bias, NULL, &y));
    return y;
}

static pumice_tensor linear(pumice_tensor x, int64_t columns)
{
    const pumice_tensor weights = constant(SHAPE(x.shape[x.rank - 1], columns));
    pumice_tensor y = {0};
    assert_ok(pumice_matmul(g.stream, &x, &weights, NULL, NULL, &y));
    return y;
}

static pumice_tensor batch_norm(pumice_tensor x)
{
    const pumice_tensor mean = constant(1, &x.shape[1]);
    const pumice_tensor variance = apply("a * a + 1", OPERANDS(constant(1, &x.shape[1])));
    pumice_tensor y = {0};
    assert_ok(pumice_batch_norm(g.stream, &x, &mean, &variance, &mean, &variance, 1e-5, &y));
    return y;
}

static pumice_tensor softmax(pumice_tensor x)
{
    pumice_tensor y = {0};
    assert_ok(pumice_softmax(g.stream, &x, 1, &y));
    return y;
}

static pumice_tensor reshape(pumice_tensor x, int rank, const int64_t *shape)
{
    assert_ok(pumice_tensor_reshape(&x, rank, shape, &x));
    return x;
}

static pumice_graph *plan_and_run(const char *steps)
{
    pumice_graph *graph = NULL;
    assert_ok(pumice_graph_end(g.stream, &graph));
    assert_ok(pumice_plan_create(g.stream, graph, &g.plan));
    assert_ok(pumice_plan_run(g.stream, g.plan, g.inputs, g.outputs));
    g.info = pumice_plan_describe(g.plan);
    char names[256] = "";
    for (int i = 0, at = 0; i < g.info->step_count; i++)
        at += snprintf(names + at, sizeof names - (size_t)at, "%s%s", i > 0 ? " " : "", g.info->steps[i].op);
    assert_string_equal(names, steps);
    return graph;
}

/* The plan's steps have the operations that `steps` lists, and its outputs are right. */
static void expect_plan(const char *steps)
{
    pumice_graph *graph = plan_and_run(steps);
    double error = 1;
    assert_ok(pumice_graph_verify(g.stream, graph, g.inputs, (const void *const *)g.outputs, 0, &error));
    pumice_graph_destroy(graph);
    assert_true(error <= error_bound(PUMICE_F32));
}

static void expect_expression(int step, const char *expression)
{
    const char *text = g.info->steps[step].description;
    assert_true(strlen(text) >= strlen(expression));
    assert_string_equal(text + strlen(text) - strlen(expression), expression);
}

static void dead_nodes_go(void **state)
{
    (void)state;
    const pumice_tensor x = input(SHAPE(9, 8), FORM_DENSE);
    softmax(linear(x, 8));
    output(apply("a + 1", OPERANDS(x)), FORM_DENSE);
    expect_plan("pointwise");
    assert_int_equal(g.info->constant_bytes, 0);
}

static void constants_fold(void **state)
{
    (void)state;
    const pumice_tensor folded = softmax(linear(constant(SHAPE(4, 100)), 16));
    output(apply("a + b", OPERANDS(input(SHAPE(4, 16), FORM_DENSE), folded)), FORM_DENSE);
    expect_plan("pointwise");
    assert_int_equal(g.info->constant_bytes, 4 * 16 * 4);
}

static void a_constant_is_kept_once_and_without_gaps(void **state)
{
    (void)state;
    pumice_tensor column = constant(SHAPE(16, 100));
    assert_ok(pumice_tensor_slice(&column, 1, 7, 1, 1, &column));
    const pumice_tensor shared = constant(SHAPE(16, 8));
    const pumice_tensor x = input(SHAPE(16, 8), FORM_DENSE);
    output(apply("a * b + c", OPERANDS(x, shared, column)), FORM_DENSE);
    output(apply("a - b", OPERANDS(x, shared)), FORM_DENSE);
    expect_plan("pointwise pointwise");
    assert_int_equal(g.info->constant_bytes, (16 + 16 * 8) * 4);
}

static void a_residual_block_is_one_step(void **state)
{
    (void)state;
    const pumice_tensor x = input(SHAPE(2, 8, 5, 5), FORM_CHANNELS_LAST);
    const pumice_tensor bias = constant(SHAPE(8));
    const pumice_tensor sum = apply("a + b", OPERANDS(batch_norm(conv(x, 8, &bias)), x));
    output(apply("relu(a)", OPERANDS(sum)), FORM_CHANNELS_LAST);
    expect_plan("conv");
    expect_expression(0, "max(x * a + b + c, 0)");
    assert_int_equal(g.info->tensor_bytes, 0);
}

static void the_later_producer_takes_the_sum(void **state)
{
    (void)state;
    const pumice_tensor x = input(SHAPE(9, 8), FORM_DENSE);
    const pumice_tensor first = apply("abs(a)", OPERANDS(linear(x, 8)));
    const pumice_tensor second = linear(x, 8);
    output(apply("a - b", OPERANDS(first, second)), FORM_DENSE);
    expect_plan("matmul matmul");
    expect_expression(0, "abs(x)");
    expect_expression(1, "a - x");
}

static void a_fused_node_waits_for_its_operands(void **state)
{
    (void)state;
    const pumice_tensor x = input(SHAPE(9, 8), FORM_DENSE);
    const pumice_tensor first = linear(x, 8);
    const pumice_tensor second = softmax(x);
    output(apply("a + b", OPERANDS(first, second)), FORM_DENSE);
    expect_plan("softmax matmul");
}

static void a_result_read_twice_fuses_once_its_readers_have(void **state)
{
    (void)state;
    const pumice_tensor y = linear(input(SHAPE(9, 8), FORM_DENSE), 8);
    output(apply("a * b", OPERANDS(y, apply("sigmoid(a)", OPERANDS(y)))), FORM_DENSE);
    expect_plan("matmul");
    expect_expression(0, "x * sigmoid(x)");
}

static void fusion_passes_through_views(void **state)
{
    (void)state;
    pumice_tensor y = reshape(linear(input(SHAPE(12, 8), FORM_DENSE), 10), SHAPE(3, 4, 10));
    y = reshape(apply("gelu(a + b)", OPERANDS(y, constant(SHAPE(10)))), SHAPE(12, 10));
    assert_ok(pumice_tensor_permute(&y, (int32_t[]){1, 0}, &y));
    output(apply("a * b", OPERANDS(y, constant(SHAPE(12)))), FORM_DENSE);
    expect_plan("matmul");
}

static void an_operand_that_cannot_follow_stops_fusion(void **state)
{
    (void)state;
    const pumice_tensor y = reshape(linear(input(SHAPE(12, 8), FORM_DENSE), 10), SHAPE(3, 4, 10));
    output(apply("a + b", OPERANDS(y, constant(SHAPE(4, 1)))), FORM_DENSE);
    expect_plan("matmul pointwise");
}

static void fusion_keeps_to_the_limits(void **state)
{
    (void)state;
    pumice_tensor y = input(SHAPE(9, 8), FORM_DENSE);
    for (int i = 0; i < PUMICE_MAX_OPERANDS; i++)
        y = apply("a + b", OPERANDS(y, constant(SHAPE(8))));
    output(y, FORM_DENSE);
    y = input(SHAPE(9, 8), FORM_DENSE);
    for (int i = 0; i < PROGRAM_MAX_STEPS; i++)
        y = apply("-a", OPERANDS(y));
    output(y, FORM_DENSE);
    expect_plan("pointwise pointwise pointwise pointwise");
}

static void narrowing_keeps_its_rounding(void **state)
{
    (void)state;
    const pumice_tensor x = as_input(test_values(PUMICE_F32, SHAPE(2), VALUES(1 + 0x1p-10, 3)));
    const pumice_tensor narrow = convert(convert(x, PUMICE_BF16), PUMICE_BF16);
    output(apply("a - b", OPERANDS(x, narrow)), FORM_DENSE);
    expect_plan("pointwise pointwise");
    assert_values(&g.results[0], VALUES(0x1p-10, 0), 0);
}

static void widening_keeps_its_precision(void **state)
{
    (void)state;
    const pumice_tensor x = as_input(test_values(PUMICE_F32, SHAPE(1), VALUES(3)));
    output(convert(apply("a + 1e10 - 1e10", OPERANDS(convert(x, PUMICE_F64))), PUMICE_F32), FORM_DENSE);
    expect_plan("pointwise pointwise pointwise");
    assert_values(&g.results[0], VALUES(3), 0);
}

static void nothing_moves_across_a_write(void **state)
{
    (void)state;
    pumice_tensor kept = test_values(PUMICE_F32, SHAPE(2), VALUES(1, 2));
    const pumice_tensor before = apply("a * 10", OPERANDS(kept));
    assert_ok(pumice_pointwise(g.stream, "a + 1", 1, &kept, &kept));
    output(apply("a + b", OPERANDS(before, kept)), FORM_DENSE);
    pumice_graph_destroy(plan_and_run("pointwise pointwise pointwise"));
    assert_values(&g.results[0], VALUES(12, 23), 0);
    assert_ok(pumice_plan_run(g.stream, g.plan, NULL, g.outputs));
    assert_values(&g.results[0], VALUES(23, 34), 0);
}

static void a_write_does_not_move_before_a_read(void **state)
{
    (void)state;
    pumice_tensor kept = test_values(PUMICE_F32, SHAPE(2), VALUES(1, 2));
    const pumice_tensor next = apply("a + 5", OPERANDS(kept));
    output(apply("a * 10", OPERANDS(kept)), FORM_DENSE);
    assert_ok(pumice_copy(g.stream, &next, &kept));
    pumice_graph_destroy(plan_and_run("pointwise pointwise"));
    assert_values(&g.results[0], VALUES(10, 20), 0);
    assert_values(&kept, VALUES(6, 7), 0);
}

PUMICE_KERNEL(twice, (i), ((float *, x)), { x[i] *= 2; });

static void nothing_moves_across_a_kernel(void **state)
{
    (void)state;
    const pumice_tensor kept = test_values(PUMICE_F32, SHAPE(2), VALUES(1, 2));
    const pumice_tensor before = apply("a * 10", OPERANDS(kept));
    assert_ok(PUMICE_PARALLEL_FOR(g.stream, twice, (2), .x = kept.data));
    output(apply("a + b", OPERANDS(before, kept)), FORM_DENSE);
    pumice_graph_destroy(plan_and_run("pointwise kernel pointwise"));
    assert_values(&g.results[0], VALUES(12, 24), 0);
}

static void a_product_does_not_overwrite_its_input(void **state)
{
    (void)state;
    pumice_tensor kept = test_values(PUMICE_F32, SHAPE(2, 2), VALUES(1, 2, 3, 4));
    pumice_tensor square = {0};
    assert_ok(pumice_matmul(g.stream, &kept, &kept, NULL, NULL, &square));
    assert_ok(pumice_copy(g.stream, &square, &kept));
    pumice_graph_destroy(plan_and_run("matmul pointwise"));
    assert_values(&kept, VALUES(7, 10, 15, 22), 0);
}

static void channels_first_input_is_copied_once(void **state)
{
    (void)state;
    const pumice_tensor x = input(SHAPE(2, 8, 6, 6), FORM_DENSE);
    const pumice_tensor parts[] = {conv(x, 4, NULL), conv(x, 4, NULL)};
    pumice_tensor joined = {0};
    pumice_tensor pooled = {0};
    assert_ok(pumice_concat(g.stream, 2, parts, 1, &joined));
    assert_ok(pumice_pool(g.stream, &joined, &(pumice_pool_options){.window = {2, 2}}, &pooled));
    assert_ok(pumice_tensor_slice(&pooled, 1, 2, 4, 1, &pooled));
    output(conv(pooled, 8, NULL), FORM_DENSE);
    expect_plan("pointwise conv conv concat pool conv");
}

static void a_lone_convolution_keeps_channels_first(void **state)
{
    (void)state;
    output(conv(input(SHAPE(2, 8, 6, 6), FORM_DENSE), 4, NULL), FORM_DENSE);
    expect_plan("conv");
    assert_int_equal(g.info->tensor_bytes, 0);
}

static void unit_axes_and_pointwise_nodes_need_no_copy(void **state)
{
    (void)state;
    output(conv(input(SHAPE(2, 1, 6, 6), FORM_DENSE), 4, NULL), FORM_DENSE);
    output(conv(input(SHAPE(9, 8, 1, 1), FORM_DENSE), 8, NULL), FORM_DENSE);
    output(conv(apply("a - 1", OPERANDS(input(SHAPE(2, 3, 6, 6), FORM_DENSE))), 4, NULL), FORM_DENSE);
    expect_plan("conv conv pointwise conv");
}

static void flattening_keeps_the_recorded_order(void **state)
{
    (void)state;
    const pumice_tensor y = conv(input(SHAPE(8, 3, 4, 5), FORM_CHANNELS_LAST), 6, NULL);
    output(linear(reshape(y, SHAPE(8, 120)), 8), FORM_DENSE);
    expect_plan("conv matmul");
}

static void a_value_that_is_read_later_lives_in_its_output(void **state)
{
    (void)state;
    const pumice_tensor y = linear(input(SHAPE(9, 8), FORM_DENSE), 8);
    output(y, FORM_DENSE);
    output(softmax(y), FORM_DENSE);
    output(y, FORM_DENSE);
    expect_plan("matmul softmax pointwise");
    assert_int_equal(g.info->tensor_bytes, 0);
}

static void inputs_and_constants_can_be_outputs(void **state)
{
    (void)state;
    output(input(SHAPE(9, 8), FORM_RANDOM), FORM_RANDOM);
    output(constant(SHAPE(3, 2)), FORM_RANDOM);
    expect_plan("pointwise pointwise");
}

static void empty_tensors_do_nothing(void **state)
{
    (void)state;
    output(softmax(input(SHAPE(0, 8), FORM_DENSE)), FORM_DENSE);
    output(linear(apply("a + 1", OPERANDS(input(SHAPE(2, 0), FORM_DENSE))), 1), FORM_DENSE);
    expect_plan("pointwise");
    assert_values(&g.results[1], VALUES(0, 0), 0);
}

static void a_chain_takes_two_buffers(void **state)
{
    (void)state;
    pumice_tensor y = input(SHAPE(16, 16), FORM_DENSE);
    for (int i = 0; i < 6; i++)
        y = softmax(y);
    output(y, FORM_DENSE);
    expect_plan("softmax softmax softmax softmax softmax softmax");
    assert_int_equal(g.info->tensor_bytes, 2 * 16 * 16 * 4);
}

static void a_residual_is_overwritten_at_its_last_use(void **state)
{
    (void)state;
    const pumice_tensor x = input(SHAPE(16, 16), FORM_DENSE);
    const pumice_tensor residual = softmax(x);
    output(softmax(apply("a + b", OPERANDS(residual, linear(x, 16)))), FORM_DENSE);
    assert_ok(pumice_stream_force_solver(g.stream, "reference"));
    expect_plan("softmax matmul softmax");
    assert_ok(pumice_stream_force_solver(g.stream, NULL));
    assert_int_equal(g.info->tensor_bytes, 16 * 16 * 4);
}

static bool is_sliced(int step)
{
    return strstr(g.info->steps[step].description, " slices") != NULL;
}

/* One value enters the section, one stays within it, and one is read both inside it and after it. */
static void a_large_batch_runs_in_slices(void **state)
{
    (void)state;
    const pumice_tensor entering = softmax(input(SHAPE(8, 2, 150, 150), FORM_CHANNELS_LAST));
    const pumice_tensor within = conv(entering, 8, NULL);
    const pumice_tensor leaving = conv(within, 2, NULL);
    output(apply("a + b", OPERANDS(conv(leaving, 8, NULL), within)), FORM_CHANNELS_LAST);
    output(softmax(leaving), FORM_DENSE);
    expect_plan("softmax conv conv conv softmax");
    assert_true(!is_sliced(0) && is_sliced(1) && is_sliced(2) && is_sliced(3) && !is_sliced(4));
    assert_true(g.info->tensor_bytes < 8 * 8 * 150 * 150 * 4 + 8 * 2 * 150 * 150 * 4);
    assert_true(g.info->steps[1].flops == 2.0 * 8 * 8 * 2 * 150 * 150);

    const float first = (float)test_get(&g.results[0], 0);
    test_poison(&g.results[0]);
    assert_ok(pumice_plan_run(g.stream, g.plan, g.inputs, g.outputs));
    assert_true(test_get(&g.results[0], 0) == first);
}

static void a_step_that_mixes_images_is_not_sliced_with_its_producer(void **state)
{
    (void)state;
    pumice_tensor y = conv(input(SHAPE(8, 2, 150, 150), FORM_CHANNELS_LAST), 8, NULL);
    assert_ok(pumice_tensor_permute(&y, (int32_t[]){1, 0, 2, 3}, &y));
    output(conv(y, 2, NULL), FORM_CHANNELS_LAST);
    pumice_graph *graph = plan_and_run("conv pointwise conv");
    assert_false(is_sliced(0));
    pumice_graph_destroy(graph);
}

static struct {
    pumice_graph *graph;
    pumice_stream *stream; /* the child's */
    int loops;
    bool was_right;
} forking;

static void run_in_child(void *unused)
{
    (void)unused;
    double error = 1;
    test_poison(&g.results[0]);
    child_expect(pumice_plan_run(forking.stream, g.plan, NULL, g.outputs) == PUMICE_OK);
    child_expect(pumice_graph_verify(forking.stream, forking.graph, NULL, (const void *const *)g.outputs, 256,
                                     &error) == PUMICE_OK);
    child_expect(error <= error_bound(PUMICE_F32));
}

/* Stands for another thread, which forks while the run is past its first slice. */
static int32_t fork_in_third_loop(int64_t begin, int64_t end, int64_t grain,
                                  void (*body)(int64_t, int64_t, void *), void *context)
{
    (void)grain;
    if (++forking.loops == 3)
        forking.was_right = succeeds_in_child(run_in_child, NULL);
    body(begin, end, context);
    return 0;
}

static void a_plan_that_was_running_at_a_fork_works_in_the_child(void **state)
{
    (void)state;
    const pumice_tensor stored = test_input(&g.r, PUMICE_F32, SHAPE(8, 2, 150, 150), FORM_CHANNELS_LAST);
    output(conv(conv(stored, 8, NULL), 2, NULL), FORM_CHANNELS_LAST);
    forking.graph = plan_and_run("conv conv");
    forking.stream = test_stream(1);
    assert_true(is_sliced(0));
    pumice_stream *lent = NULL;
    assert_ok(
        pumice_stream_create(&(pumice_stream_options){.threads = 2, .executor = fork_in_third_loop}, &lent));
    assert_ok(pumice_plan_run(lent, g.plan, NULL, g.outputs));
    pumice_stream_destroy(lent);
    pumice_graph_destroy(forking.graph);
    assert_true(forking.was_right);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, release)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(dead_nodes_go),
        TEST(constants_fold),
        TEST(a_constant_is_kept_once_and_without_gaps),
        TEST(a_residual_block_is_one_step),
        TEST(the_later_producer_takes_the_sum),
        TEST(a_fused_node_waits_for_its_operands),
        TEST(a_result_read_twice_fuses_once_its_readers_have),
        TEST(fusion_passes_through_views),
        TEST(an_operand_that_cannot_follow_stops_fusion),
        TEST(fusion_keeps_to_the_limits),
        TEST(narrowing_keeps_its_rounding),
        TEST(widening_keeps_its_precision),
        TEST(nothing_moves_across_a_write),
        TEST(a_write_does_not_move_before_a_read),
        TEST(nothing_moves_across_a_kernel),
        TEST(a_product_does_not_overwrite_its_input),
        TEST(channels_first_input_is_copied_once),
        TEST(a_lone_convolution_keeps_channels_first),
        TEST(unit_axes_and_pointwise_nodes_need_no_copy),
        TEST(flattening_keeps_the_recorded_order),
        TEST(a_value_that_is_read_later_lives_in_its_output),
        TEST(inputs_and_constants_can_be_outputs),
        TEST(empty_tensors_do_nothing),
        TEST(a_chain_takes_two_buffers),
        TEST(a_residual_is_overwritten_at_its_last_use),
        TEST(a_large_batch_runs_in_slices),
        TEST(a_step_that_mixes_images_is_not_sliced_with_its_producer),
        TEST(a_plan_that_was_running_at_a_fork_works_in_the_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
