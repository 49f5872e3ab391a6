/* Running plans, and verifying their outputs. */
#include "../support/allocations.h"
#include "../support/harness.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* y = softmax(conv(relu(conv(x, constant)), stored)). */
static struct {
    rng r;
    pumice_tensor x, constant, stored, y;
    const void *input;
    pumice_graph *graph;
    pumice_plan *plan;
} net;

static int make_net(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(3);
    net.r.state = 7;
    net.x = test_input(&net.r, PUMICE_F32, SHAPE(2, 16, 12, 12), FORM_DENSE);
    net.constant = test_input(&net.r, PUMICE_F32, SHAPE(16, 16, 3, 3), FORM_DENSE);
    net.stored = test_input(&net.r, PUMICE_F32, SHAPE(4, 16, 1, 1), FORM_DENSE);
    net.y = test_output(&net.r, PUMICE_F32, SHAPE(2, 4, 10, 10), FORM_DENSE);
    net.constant.constant = true;
    net.input = net.x.data;
    pumice_tensor t[4] = {net.x};
    const pumice_conv_options relu = {.epilogue = {.expression = "relu(x) / 64"}};
    assert_ok(pumice_graph_begin(stream));
    assert_ok(pumice_graph_input(stream, &t[0]));
    assert_ok(pumice_conv(stream, &t[0], &net.constant, NULL, &relu, &t[1]));
    assert_ok(pumice_conv(stream, &t[1], &net.stored, NULL, NULL, &t[2]));
    assert_ok(pumice_softmax(stream, &t[2], 1, &t[3]));
    assert_ok(pumice_graph_output(stream, &t[3], NULL));
    assert_ok(pumice_graph_end(stream, &net.graph));
    assert_ok(pumice_plan_create(stream, net.graph, &net.plan));
    assert_ok(pumice_plan_run(stream, net.plan, &net.input, &net.y.data));
    return 0;
}

static int release(void **state)
{
    (void)state;
    pumice_plan_destroy(net.plan);
    pumice_graph_destroy(net.graph);
    test_release();
    return 0;
}

static double error_of(const pumice_graph *graph, const void *input, const void *output, int64_t samples)
{
    double error = NAN;
    assert_ok(pumice_graph_verify(test_stream(2), graph, &input, &output, samples, &error));
    return error;
}

static double net_error(int64_t samples)
{
    return error_of(net.graph, net.x.data, net.y.data, samples);
}

static pumice_tensor like_output(void)
{
    return test_output(&net.r, PUMICE_F32, net.y.rank, net.y.shape, FORM_DENSE);
}

static bool matches_output(const pumice_tensor *y)
{
    return memcmp(y->data, net.y.data, (size_t)tensor_count(y) * sizeof(float)) == 0;
}

static void running_allocates_nothing(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(3);
    pumice_plan *plan = NULL;
    const int64_t at_first = allocation_count();
    assert_ok(pumice_plan_create(stream, net.graph, &plan));
    const int64_t planned = allocation_count();
    assert_true(planned > at_first);
    assert_ok(pumice_plan_run(stream, plan, &net.input, &net.y.data));
    assert_int_equal(allocation_count(), planned);
    pumice_plan_destroy(plan);
}

static void a_plan_outlives_its_graph_and_constants(void **state)
{
    (void)state;
    pumice_graph_destroy(net.graph);
    net.graph = NULL;
    test_poison(&net.constant);
    const pumice_tensor y = like_output();
    assert_ok(pumice_plan_run(test_stream(3), net.plan, &net.input, &y.data));
    assert_true(matches_output(&y));
}

static void changed_storage_is_seen(void **state)
{
    (void)state;
    test_set(&net.stored, 5, 3);
    assert_true(net_error(0) > 1e-3);
    assert_ok(pumice_plan_run(test_stream(3), net.plan, &net.input, &net.y.data));
    assert_true(net_error(0) <= error_bound(PUMICE_F32));
}

static void any_thread_count_gives_the_same_bits(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 5; threads += 4) {
        const pumice_tensor y = like_output();
        assert_ok(pumice_plan_run(test_stream(threads), net.plan, &net.input, &y.data));
        assert_true(matches_output(&y));
    }
}

static void queued_runs_keep_their_own_addresses(void **state)
{
    (void)state;
    pumice_stream *stream = NULL;
    pumice_plan *plan = NULL;
    pumice_tensor y[8];
    assert_ok(pumice_stream_create(&(pumice_stream_options){.asynchronous = true}, &stream));
    assert_ok(pumice_plan_create(stream, net.graph, &plan));
    for (int i = 0; i < COUNT_OF(y); i++)
        y[i] = like_output();
    for (int i = 0; i < COUNT_OF(y); i++) {
        void *output = y[i].data;
        assert_ok(pumice_plan_run(stream, plan, &net.input, &output));
    }
    assert_ok(pumice_stream_wait(stream));
    for (int i = 0; i < COUNT_OF(y); i++)
        assert_true(matches_output(&y[i]));
    pumice_plan_destroy(plan);
    pumice_stream_destroy(stream);
}

typedef struct caller {
    pthread_t thread;
    pumice_stream *stream;
    pumice_tensor y;
    int wrong;
} caller;

static void *run_often(void *context)
{
    caller *c = context;
    for (int i = 0; i < 50; i++)
        c->wrong += pumice_plan_run(c->stream, net.plan, &net.input, &c->y.data) || !matches_output(&c->y);
    return NULL;
}

static void threads_share_a_plan(void **state)
{
    (void)state;
    caller callers[3];
    for (int i = 0; i < COUNT_OF(callers); i++) {
        callers[i] = (caller){.stream = test_stream(i + 1), .y = like_output()};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, run_often, &callers[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(callers); i++) {
        pthread_join(callers[i].thread, NULL);
        assert_int_equal(callers[i].wrong, 0);
    }
}

static void profiling_times_every_step(void **state)
{
    (void)state;
    double seconds[5] = {0};
    const pumice_tensor y = like_output();
    assert_int_equal(pumice_plan_describe(net.plan)->step_count, 4);
    assert_ok(pumice_plan_profile(test_stream(1), net.plan, &net.input, &y.data, seconds));
    assert_true(matches_output(&y));
    for (int i = 0; i < COUNT_OF(seconds); i++)
        assert_int_equal(seconds[i] > 0, i < 4);
}

static void bad_runs_are_refused(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    const void **in = &net.input;
    assert_refused(pumice_plan_run(stream, NULL, in, &net.y.data), "the plan is NULL");
    assert_refused(pumice_plan_run(stream, net.plan, NULL, &net.y.data), "the list of inputs is NULL");
    assert_refused(pumice_plan_run(stream, net.plan, in, (void *[]){NULL}), "output 0 is NULL");
    assert_refused(pumice_plan_run(stream, net.plan, in, (void *[]){(char *)net.y.data + 2}), "not aligned");
    assert_refused(pumice_plan_run(stream, net.plan, in, (void *[]){test_element(&net.x, 9)}),
                   "output 0 is written and overlaps input 0");
    assert_refused(pumice_plan_run(stream, net.plan, in, &net.stored.data),
                   "output 0 is written and overlaps");
    assert_ok(pumice_graph_begin(stream));
    assert_refused(pumice_plan_run(stream, net.plan, in, &net.y.data), "recording");
    assert_ok(pumice_graph_end(stream, NULL));
}

static void written_storage_is_no_input_and_cannot_be_verified(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    pumice_tensor x = net.y;
    pumice_graph *graph = NULL;
    pumice_plan *plan = NULL;
    double error = 0;
    assert_ok(pumice_graph_begin(stream));
    assert_ok(pumice_graph_input(stream, &x));
    assert_ok(pumice_softmax(stream, &x, 0, &net.y));
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    assert_refused(pumice_plan_run(stream, plan, (const void *[]){net.y.data}, NULL), "overlaps input 0");
    assert_int_equal(pumice_graph_verify(stream, graph, &net.input, NULL, 0, &error), PUMICE_UNSUPPORTED);
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
}

static void verify_measures_the_error(void **state)
{
    (void)state;
    const int64_t count = tensor_count(&net.y);
    assert_true(net_error(0) > 0 && net_error(0) <= error_bound(PUMICE_F32));
    for (int64_t i = 0; i < count; i++)
        test_set(&net.y, i, test_get(&net.y, i) * 1.01);
    assert_true(fabs(net_error(0) - 0.01) < 1e-5);
    assert_true(fabs(net_error(10) - 0.01) < 1e-5);
    test_set(&net.y, count / 2, NAN);
    assert_true(isinf(net_error(0)));
    assert_true(fabs(net_error(2) - 0.01) < 1e-5);
    test_set(&net.y, count - 1, INFINITY);
    assert_true(isinf(net_error(2)));
}

static void verify_knows_cancellation_and_special_values(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    pumice_tensor x = test_values(PUMICE_F32, SHAPE(2), VALUES(0, 0));
    pumice_tensor sum = {0};
    pumice_graph *graph = NULL;
    assert_ok(pumice_graph_begin(stream));
    assert_ok(pumice_graph_input(stream, &x));
    assert_ok(pumice_reduce(stream, &x, PUMICE_REDUCE_SUM, 1, (int32_t[]){0}, &sum));
    assert_ok(pumice_graph_output(stream, &sum, NULL));
    assert_ok(pumice_graph_end(stream, &graph));
    assert_true(error_of(graph, (float[]){4, -4}, (float[]){1}, 0) == 0.125);
    assert_true(error_of(graph, (float[]){0, 0}, (float[]){0}, 0) == 0);
    assert_true(isinf(error_of(graph, (float[]){0, 0}, (float[]){1e-30F}, 0)));
    assert_true(error_of(graph, (float[]){NAN, 1}, (float[]){NAN}, 0) == 0);
    assert_true(isinf(error_of(graph, (float[]){NAN, 1}, (float[]){1}, 0)));
    assert_true(error_of(graph, (float[]){3e38F, 3e38F}, (float[]){INFINITY}, 0) == 0);
    assert_true(isinf(error_of(graph, (float[]){3e38F, 3e38F}, (float[]){-INFINITY}, 0)));
    pumice_graph_destroy(graph);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_net, release)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(running_allocates_nothing),
        TEST(a_plan_outlives_its_graph_and_constants),
        TEST(changed_storage_is_seen),
        TEST(any_thread_count_gives_the_same_bits),
        TEST(queued_runs_keep_their_own_addresses),
        TEST(threads_share_a_plan),
        TEST(profiling_times_every_step),
        TEST(bad_runs_are_refused),
        TEST(written_storage_is_no_input_and_cannot_be_verified),
        TEST(verify_measures_the_error),
        TEST(verify_knows_cancellation_and_special_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
