/* The library under failures that only the simulator can cause, and on several devices. It runs on the chips
 * sm_90@64, sm_90@128, gfx1151@256i and gfx942@96, with TEST_DEVICE naming one. */
#include "device.h"

#include "gpusim/extras.h"
#include "gpusim/gpusim.h"

#include <dlfcn.h>

PUMICE_REDUCTION(total, float, sum, (i), ((const float *, x)), { return x[i]; });

typedef struct errand {
    pumice_stream *stream;
    void *x;
    pumice_graph *graph;
    pumice_plan *plan;
    pumice_event *event;
    float sum;
} errand;

static pumice_status record(errand *e)
{
    pumice_tensor x = floats_at(e->x, 2);
    TRY(pumice_graph_begin(e->stream));
    for (int i = 0; i < 3; i++)
        TRY(pumice_pointwise(e->stream, "a * a", 1, &x, &x));
    return pumice_graph_end(e->stream, &e->graph);
}

static pumice_status run_errand(pumice_device *device, errand *e)
{
    double seconds[3];
    TRY(pumice_stream_create(&(pumice_stream_options){.device = device}, &e->stream));
    TRY(pumice_alloc(e->stream, 2 * sizeof(float), &e->x));
    TRY(pumice_memcpy(e->stream, (float[]){1, 2}, 2 * sizeof(float), e->x));
    TRY(record(e));
    TRY(pumice_plan_create(e->stream, e->graph, &e->plan));
    TRY(pumice_plan_run(e->stream, e->plan, NULL, NULL));
    TRY(pumice_plan_profile(e->stream, e->plan, NULL, NULL, seconds));
    TRY(pumice_event_create(e->stream, &e->event));
    TRY(pumice_event_mark(e->stream, e->event));
    TRY(pumice_event_wait(e->event));
    return PUMICE_PARALLEL_REDUCE(e->stream, total, (2), &e->sum, .x = e->x);
}

static void end_errand(errand *e)
{
    pumice_event_destroy(e->event);
    pumice_plan_destroy(e->plan);
    pumice_graph_destroy(e->graph);
    pumice_free(e->stream, e->x);
    pumice_stream_destroy(e->stream);
    pumice_device_trim(test_device());
}

/* Either it fails with the vendor's words, or its result is right. Either way it leaves nothing behind. */
static pumice_status check_errand(const char *words)
{
    const int64_t live = gpusim_live_objects();
    errand e = {0};
    const pumice_status status = run_errand(test_device(), &e);
    if (status != PUMICE_OK && strstr(pumice_last_error(), words) == NULL)
        fail_msg("the message is \"%s\"", pumice_last_error());
    assert_true(status != PUMICE_OK || e.sum == 0x1p64F);
    end_errand(&e);
    assert_int_equal(usage_of(test_device()).used_bytes, 0);
    assert_int_equal(gpusim_live_objects(), live);
    return status;
}

/* The first round meets the compiler and the loading of modules too. */
static void each_call_fails_in_turn(void **state)
{
    (void)state;
    int (*last_error)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "hipGetLastError");
    int failures = 0;
    pumice_stream_destroy(new_stream(test_device())); /* whose native stream is kept */
    for (int round = 0; round < 2; round++) {
        for (int64_t successes = 0; successes == 0 || gpusim_has_failed(); successes++) {
            gpusim_fail(NULL, successes, ERROR_LAUNCH);
            failures += check_errand("error 719") != PUMICE_OK;
            assert_int_equal(last_error(), 0);
        }
    }
    gpusim_fail(NULL, -1, 0);
    assert_true(failures > 100);
    assert_ok(check_errand(""));
}

static void a_lost_device_is_an_error_and_leaks_nothing(void **state)
{
    (void)state;
    const int64_t live = gpusim_live_objects();
    errand e = {0};
    assert_ok(run_errand(test_device(), &e));
    gpusim_lose_devices(ERROR_ADDRESS);
    expect_status(pumice_stream_wait(e.stream), PUMICE_SYSTEM_ERROR,
                  "an illegal memory access was encountered", __FILE__, __LINE__);
    assert_int_equal(pumice_plan_run(e.stream, e.plan, NULL, NULL), PUMICE_SYSTEM_ERROR);
    end_errand(&e);
    gpusim_lose_devices(0);
    assert_int_equal(gpusim_live_objects(), live);
}

static void idle_memory_gives_way_to_a_request(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    const size_t all = (size_t)pumice_device_describe(test_device())->memory_bytes;
    void *memory = NULL;
    for (size_t bytes = all / 3; bytes <= all; bytes += all / 3 - 1000) {
        assert_ok(pumice_alloc(stream, bytes, &memory)); /* the last fits only if it is not rounded up */
        pumice_free(stream, memory);
    }
    assert_int_equal(pumice_alloc(stream, all + 1, &memory), PUMICE_OUT_OF_MEMORY);
    assert_int_equal(usage_of(test_device()).idle_bytes, 0);
    pumice_stream_destroy(stream);
}

static void devices_are_listed_best_first(void **state)
{
    (void)state;
    static const char *const names[] = {"cuda:1", "hip:1", "cuda:0", "hip:0", "cpu"};
    pumice_device *devices[8];
    pumice_device *found = NULL;
    int32_t count = 0;
    assert_ok(pumice_device_list(COUNT_OF(devices), devices, &count));
    assert_int_equal(count, COUNT_OF(names));
    for (int i = 0; i < count; i++)
        assert_string_equal(pumice_device_describe(devices[i])->name, names[i]);
    assert_int_equal(pumice_device_describe(devices[1])->wave, 64);
    assert_refused(pumice_device_find("hip:2", &found), "the last is hip:1");
}

static void work_moves_between_devices(void **state)
{
    (void)state;
    static const char *const names[] = {"cuda:0", "cuda:1", "hip:0", "hip:1"};
    pumice_stream *streams[COUNT_OF(names)];
    pumice_tensor x[COUNT_OF(names)];
    for (int i = 0; i < COUNT_OF(names); i++) {
        pumice_device *device = NULL;
        assert_ok(pumice_device_find(names[i], &device));
        streams[i] = new_stream(device);
        x[i] = FLOATS(streams[i], 2, (float)i);
    }
    pumice_tensor y = {0};
    assert_refused(pumice_copy(streams[0], &x[1], &y), "memory of cuda:1, but the stream is on cuda:0");
    assert_refused(pumice_memcpy(streams[0], x[2].data, 4, x[0].data),
                   "memory of hip:0, which cuda:0 cannot reach");
    for (int i = 0; i < COUNT_OF(names); i++) {
        const int next = (i + 1) % COUNT_OF(names);
        pumice_event *done = NULL;
        assert_ok(pumice_event_create(streams[i], &done));
        assert_ok(pumice_pointwise(streams[i], "a * a", 1, &x[i], &x[i]));
        assert_ok(pumice_event_mark(streams[i], done));
        assert_ok(pumice_stream_wait_event(streams[next], done));
        if (i % 2 == 0) {
            assert_ok(pumice_memcpy(streams[next], x[i].data, sizeof(float), x[next].data));
            assert_holds(streams[next], x[next].data, 4, (float)next);
        }
        pumice_event_destroy(done);
    }

    /* The host program's own choice of device is as it was. */
    void *context = &context;
    int ordinal = -1;
    assert_int_equal(((int (*)(void **))dlsym(RTLD_DEFAULT, "cuCtxGetCurrent"))(&context), 0);
    assert_int_equal(((int (*)(int *))dlsym(RTLD_DEFAULT, "hipGetDevice"))(&ordinal), 0);
    assert_true(context == NULL && ordinal == 0);
    for (int i = 0; i < COUNT_OF(names); i++) {
        pumice_free(streams[i], x[i].data);
        pumice_device_trim(pumice_stream_device(streams[i]));
        pumice_stream_destroy(streams[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_are_listed_best_first),
        cmocka_unit_test(idle_memory_gives_way_to_a_request),
        cmocka_unit_test(work_moves_between_devices),
        cmocka_unit_test(each_call_fails_in_turn),
        cmocka_unit_test(a_lost_device_is_an_error_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
