/* Plans on a GPU, and products too large for the operations' own tests. */
#include "device.h"

#include "graph/plan.h"
#include "support/allocations.h"

PUMICE_KERNEL(bump, (i), ((float *, x)), { x[i] += 1; });
PUMICE_REDUCTION(total, float, sum, (i), ((const float *, x)), { return x[i]; });

static pumice_plan *finish(pumice_stream *stream)
{
    pumice_graph *graph = NULL;
    pumice_plan *plan = NULL;
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    pumice_graph_destroy(graph);
    return plan;
}

/* Six steps that nothing fuses, each of which doubles. */
static pumice_plan *doubling_plan(pumice_stream *stream)
{
    pumice_tensor x = floats_at(NULL, 3);
    assert_ok(pumice_graph_begin(stream));
    assert_ok(pumice_graph_input(stream, &x));
    for (int i = 0; i < 6; i++) {
        pumice_tensor twice;
        assert_ok(pumice_tensor_expand(&x, SHAPE(2, 3), &twice));
        x = (pumice_tensor){0};
        assert_ok(pumice_reduce(stream, &twice, PUMICE_REDUCE_SUM, 1, (int32_t[]){0}, &x));
    }
    assert_ok(pumice_graph_output(stream, &x, NULL));
    return finish(stream);
}

static void the_steps_between_inputs_and_outputs_are_one_graph(void **state)
{
    (void)state;
    pumice_stream *streams[] = {new_stream(test_device()), new_stream(test_device())};
    pumice_plan *plan = doubling_plan(streams[0]);
    assert_int_equal(plan->info.step_count, 6);
    assert_true(plan->steps[0].replay == NULL && plan->steps[1].replay != NULL &&
                plan->steps[1].replay_end == 5);
    const void *inputs[] = {FLOATS(streams[0], 1, 2, 3).data, FLOATS(streams[0], 4, 5, 6).data};
    void *outputs[] = {FLOATS(streams[0], 0, 0, 0).data, FLOATS(streams[0], 0, 0, 0).data};
    const int64_t allocations = allocation_count();
    const pumice_compile_counts counts = pumice_gpu_compile_counts();
    for (int i = 0; i < 2; i++)
        assert_ok(pumice_plan_run(streams[i], plan, &inputs[i], &outputs[i]));
    assert_int_equal(allocation_count(), allocations);
    assert_int_equal(pumice_gpu_compile_counts().compiled + pumice_gpu_compile_counts().cached,
                     counts.compiled + counts.cached);

    /* The runs share the plan's memory, so the second has waited for the first. */
    assert_holds(streams[1], outputs[1], 256, 320, 384);
    assert_holds(streams[1], outputs[0], 64, 128, 192);
    double seconds[6] = {0};
    assert_ok(pumice_plan_profile(streams[1], plan, &inputs[0], &outputs[1], seconds));
    assert_true(seconds[0] > 0 && seconds[5] > 0);
    assert_holds(streams[0], outputs[1], 64, 128, 192);
    assert_refused(pumice_plan_run(streams[0], plan, (const void *[]){seconds}, outputs),
                   "plan_run: input 0: ");
    pumice_plan_destroy(plan);
    for (int i = 0; i < 2; i++) {
        pumice_free(streams[i], (void *)inputs[i]);
        pumice_free(streams[i], outputs[i]);
        pumice_stream_destroy(streams[i]);
    }
}

static void recorded_kernels_replay_around_a_reduction(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    const pumice_tensor x = FLOATS(stream, 0, 10);
    float sum = -1;
    assert_ok(pumice_graph_begin(stream));
    for (int i = 0; i < 6; i++)
        assert_ok(i == 3 ? PUMICE_PARALLEL_REDUCE(stream, total, (2), &sum, .x = x.data)
                         : PUMICE_PARALLEL_FOR(stream, bump, (2), .x = x.data));
    pumice_plan *plan = finish(stream);
    assert_true(sum == -1 && plan->steps[0].replay_end == 3 && plan->steps[4].replay_end == 6);
    assert_holds(stream, x.data, 0, 10);
    for (int run = 0; run < 2; run++) {
        assert_ok(pumice_plan_run(stream, plan, NULL, NULL));
        assert_true(sum == (float)(16 + 10 * run));
    }
    pumice_plan_destroy(plan); /* which waits */
    assert_holds(test_stream(1), x.data, 10, 20);
    pumice_free(stream, x.data);
    pumice_stream_destroy(stream);
}

/* Runs the recording with one output, and checks a sample of it. */
static void check_recording(pumice_stream *stream, const char *solver_name, const pumice_tensor *y,
                            tensor_form form)
{
    const pumice_tensor out = test_output(NULL, y->dtype, y->rank, y->shape, form);
    pumice_graph *graph = NULL;
    pumice_plan *plan = NULL;
    double error = 1;
    assert_ok(pumice_graph_output(stream, y, out.strides));
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_stream_force_solver(stream, solver_name));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    assert_ok(pumice_stream_force_solver(stream, NULL));
    assert_ok(pumice_plan_run(stream, plan, NULL, &out.data));
    assert_ok(pumice_graph_verify(stream, graph, NULL, (const void *[]){out.data}, 20000, &error));
    assert_true(error <= error_bound(y->dtype));
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    test_release();
}

static void tiles_in_bands_cover_the_result(void **state)
{
    (void)state;
    rng r = {1};
    const pumice_tensor a = test_input(&r, PUMICE_F16, SHAPE(2200, 9), FORM_DENSE);
    const pumice_tensor b = test_input(&r, PUMICE_F16, SHAPE(9, 2190), FORM_DENSE);
    pumice_tensor y = {0};
    assert_ok(pumice_graph_begin(test_stream(1)));
    assert_ok(pumice_matmul(test_stream(1), &a, &b, NULL, NULL, &y));
    check_recording(test_stream(1), "tiled", &y, FORM_DENSE);
}

/* Five images of 12 MB in passes of two, two and one. */
static void a_batch_with_channels_first_takes_several_passes(void **state)
{
    (void)state;
    rng r = {2};
    const pumice_tensor x = test_input(&r, PUMICE_F32, SHAPE(5, 3, 870, 870), FORM_DENSE);
    const pumice_tensor w = test_input(&r, PUMICE_F32, SHAPE(64, 3, 2, 2), FORM_DENSE);
    pumice_tensor y = {0};
    assert_ok(pumice_graph_begin(test_stream(1)));
    assert_ok(pumice_conv(test_stream(1), &x, &w, NULL, &(pumice_conv_options){.stride = {40, 40}}, &y));
    check_recording(test_stream(1), "direct", &y, FORM_DENSE);
}

static pumice_status call_number(pumice_stream *stream, int number, const pumice_tensor *x,
                                 const pumice_tensor *w, pumice_tensor *y)
{
    switch (number) {
    case 0:
    case 1:
        return pumice_conv(stream, x, &w[number], NULL,
                           &(pumice_conv_options){.groups = 1 + 7 * number, .pad_before = {2}}, y);
    case 2:
        return pumice_matmul(stream, x, &w[2], NULL, NULL, y);
    case 3:
        return pumice_pool(stream, x, &(pumice_pool_options){.window = {3}, .stride = {1}, .pad_before = {2}},
                           y);
    default:
        return pumice_softmax(stream, x, 0, y);
    }
}

/* Two images 2^31 elements apart, in memory of which little is touched. */
static void offsets_have_64_bits(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    const int64_t apart = (INT64_C(1) << 31) + 512;
    void *memory = NULL;
    if (pumice_alloc(stream, (size_t)(apart + 1024) * 2, &memory) == PUMICE_OUT_OF_MEMORY)
        skip();
    rng r = {4};
    const pumice_tensor near = test_input(&r, PUMICE_F16, SHAPE(2, 8, 16), FORM_CHANNELS_LAST);
    const pumice_tensor w[] = {test_input(&r, PUMICE_F16, SHAPE(8, 8, 3), FORM_DENSE),
                               test_input(&r, PUMICE_F16, SHAPE(8, 1, 3), FORM_DENSE),
                               test_input(&r, PUMICE_F16, SHAPE(16, 16), FORM_DENSE)};
    pumice_tensor far[2] = {near, near};
    for (int i = 0; i < 2; i++) {
        far[i].data = (uint16_t *)memory + 256 * i;
        far[i].strides[0] = apart;
    }
    assert_ok(pumice_copy(stream, &near, &far[0]));
    for (int number = 0; number < 5; number++) {
        pumice_tensor expected = test_output(&r, PUMICE_F16, 3, near.shape, FORM_CHANNELS_LAST);
        pumice_tensor found = test_output(&r, PUMICE_F16, 3, near.shape, FORM_DENSE);
        assert_ok(pumice_stream_force_solver(stream, number == 0 ? "direct" : NULL));
        assert_ok(call_number(stream, number, &near, w, &expected));
        assert_ok(call_number(stream, number, &far[0], w, &far[1]));
        assert_ok(pumice_copy(stream, &far[1], &found));
        assert_true(tensor_error(&found, &expected, NULL) == 0);
    }
    pumice_free(stream, memory);
    pumice_device_trim(test_device());
    test_release();
}

static void a_new_size_compiles_nothing(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    rng r = {3};
    int64_t kernels = 0;
    for (int64_t side = 1; side < 200; side = side * 2 + 1) {
        pumice_tensor x = test_input(&r, PUMICE_F16, SHAPE(1, 16, side + 2, side + 2), FORM_CHANNELS_LAST);
        const pumice_tensor w[] = {test_input(&r, PUMICE_F16, SHAPE(128, 16, 3, 3), FORM_DENSE),
                                   test_input(&r, PUMICE_F16, SHAPE(128, 1, 3, 3), FORM_DENSE)};
        pumice_tensor y[4] = {{0}};
        assert_ok(pumice_conv(stream, &x, &w[0], NULL, NULL, &y[0]));
        assert_ok(pumice_conv(stream, &y[0], &w[1], NULL,
                              &(pumice_conv_options){.groups = 128, .pad_before = {2, 2}}, &y[1]));
        assert_ok(pumice_adaptive_pool(stream, &y[1], PUMICE_POOL_AVERAGE, (int64_t[]){1, 1}, &y[2]));
        assert_ok(pumice_softmax(stream, &y[2], 1, &y[3]));
        const pumice_compile_counts counts = pumice_gpu_compile_counts();
        assert_true(side == 1 || counts.compiled + counts.cached == kernels);
        kernels = counts.compiled + counts.cached;
        for (int i = 0; i < COUNT_OF(y); i++)
            pumice_free(stream, y[i].data);
        test_release();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_steps_between_inputs_and_outputs_are_one_graph),
        cmocka_unit_test(recorded_kernels_replay_around_a_reduction),
        cmocka_unit_test(tiles_in_bands_cover_the_result),
        cmocka_unit_test(a_batch_with_channels_first_takes_several_passes),
        cmocka_unit_test(offsets_have_64_bits),
        cmocka_unit_test(a_new_size_compiles_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
