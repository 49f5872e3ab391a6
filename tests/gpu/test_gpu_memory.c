/* A GPU's memory, copies, streams and events. */
#include "device.h"

#include "support/child.h"

static void the_pool_reuses_and_trims(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    pumice_device_trim(test_device());
    const size_t before = usage_of(test_device()).used_bytes;
    void *first = NULL;
    void *second = NULL;
    assert_ok(pumice_alloc(stream, 1000000, &first));
    assert_int_equal((uintptr_t)first % 64, 0);
    assert_in_range(usage_of(test_device()).used_bytes - before, 1000000, 1125000);
    pumice_free(stream, first);
    pumice_free(stream, first); /* a second time does no harm */
    assert_ok(pumice_stream_wait(stream));
    assert_in_range(usage_of(test_device()).idle_bytes, 1000000, 1125000);
    assert_ok(pumice_alloc(stream, 990000, &second));
    assert_ptr_equal(first, second);
    pumice_free(stream, second);
    pumice_device_trim(test_device());
    assert_int_equal(usage_of(test_device()).used_bytes, before);
    assert_int_equal(usage_of(test_device()).idle_bytes, 0);
    pumice_stream_destroy(stream);
}

static void every_size_gets_room_and_the_pool_stays_bounded(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    static char pattern[1 << 20];
    rng r = {1};
    for (int i = 0; i < 1000; i++) {
        const size_t bytes = (size_t)random_between(&r, 1, INT64_C(1) << random_between(&r, 0, 20));
        void *memory = upload(stream, pattern, bytes);
        pumice_free(stream, memory);
        assert_ok(pumice_stream_wait(stream));
    }
    assert_true(usage_of(test_device()).idle_bytes < 16 * sizeof pattern);
    pumice_device_trim(test_device());
    pumice_stream_destroy(stream);
}

/* Had the second stream been given the block at once, the first one's pending work would overwrite it. */
static void freed_memory_waits_for_the_work_that_uses_it(void **state)
{
    (void)state;
    pumice_stream *streams[] = {new_stream(test_device()), new_stream(test_device())};
    pumice_tensor x = FLOATS(streams[0], 1, 2, 3);
    pumice_device_trim(test_device());
    assert_ok(pumice_pointwise(streams[0], "a + 1", 1, &x, &x));
    pumice_free(streams[0], x.data);
    const pumice_tensor y = FLOATS(streams[1], 7, 8, 9);
    assert_ok(pumice_stream_wait(streams[0]));
    assert_holds(streams[1], y.data, 7, 8, 9);
    pumice_free(streams[1], y.data);
    pumice_stream_destroy(streams[0]);
    pumice_stream_destroy(streams[1]);
}

static void a_chain_of_blanks_needs_two_blocks(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    pumice_tensor x = FLOATS(stream, 1, 2, 3);
    pumice_device_trim(test_device());
    for (int i = 0; i < 100; i++) {
        pumice_tensor y = {0};
        assert_ok(pumice_pointwise(stream, "a + 1", 1, &x, &y));
        pumice_free(stream, x.data);
        x = y;
    }
    assert_int_equal(usage_of(test_device()).idle_bytes, 512);
    assert_holds(stream, x.data, 101, 102, 103);
    pumice_free(stream, x.data);
    pumice_stream_destroy(stream);
}

static void too_much_is_an_error_with_the_vendors_words(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    const size_t before = usage_of(test_device()).used_bytes;
    void *memory = &memory;
    expect_status(pumice_alloc(stream, (size_t)1 << 50, &memory), PUMICE_OUT_OF_MEMORY, "out of memory",
                  __FILE__, __LINE__);
    assert_int_equal(pumice_alloc(stream, SIZE_MAX, &memory), PUMICE_OUT_OF_MEMORY);
    assert_ptr_equal(memory, &memory);
    assert_int_equal(usage_of(test_device()).used_bytes, before);
    assert_ok(pumice_stream_wait(stream));
    pumice_stream_destroy(stream);
}

static void copies_reach_every_kind_of_memory(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    float host[2][3] = {{1, 2, 3}};
    float *pinned = NULL;
    void *device[2];
    assert_ok(pumice_alloc_pinned(stream, sizeof *host, (void **)&pinned));
    device[0] = upload(stream, host[0], sizeof *host);
    host[0][0] = -1; /* the copy has finished with ordinary memory */
    assert_ok(pumice_alloc(stream, sizeof *host, &device[1]));
    assert_ok(pumice_memcpy(stream, device[0], sizeof *host, device[1]));
    assert_ok(pumice_memcpy(stream, device[1], sizeof *host, pinned));
    pumice_tensor mapped = floats_at(pinned, 3);
    assert_ok(pumice_pointwise(stream, "a + 1", 1, &mapped, &mapped));
    assert_ok(pumice_memcpy(stream, pinned, sizeof *host, host[0]));
    assert_ok(pumice_memcpy(stream, host[0], sizeof *host, host[1]));
    assert_memory_equal(host[1], ((float[]){2, 3, 4}), sizeof *host);
    pumice_free(stream, pinned);
    pumice_free(stream, device[0]);
    pumice_free(stream, device[1]);
    pumice_stream_destroy(stream);
}

static void addresses_that_would_fault_are_refused(void **state)
{
    (void)state;
    pumice_device *host_device = NULL;
    assert_ok(pumice_device_find("cpu", &host_device));
    pumice_stream *stream = new_stream(test_device());
    pumice_stream *on_cpu = new_stream(host_device);
    float host[4] = {0};
    pumice_tensor x = FLOATS(stream, 1, 2, 3);
    pumice_tensor outside = floats_at(host, 3);
    pumice_tensor longer = floats_at(x.data, 4);
    pumice_tensor y = {0};
    assert_refused(pumice_copy(stream, &outside, &x), "is the host's memory");
    assert_refused(pumice_copy(stream, &x, &outside), "copy: the output");
    assert_refused(pumice_copy(stream, &longer, &y), "spans 16 bytes, but the allocation ends 12");
    assert_refused(pumice_memcpy(stream, host, sizeof host, x.data), "memcpy: the destination");
    assert_refused(pumice_copy(on_cpu, &x, &outside), "but the stream is on the CPU");
    assert_refused(pumice_memcpy(on_cpu, x.data, 4, host), "but the stream is on the CPU");
    assert_holds(stream, x.data, 1, 2, 3);
    pumice_free(on_cpu, x.data); /* the wrong stream still gives it back */
    assert_refused(pumice_copy(stream, &x, &y), "was freed");
    pumice_stream_destroy(stream);
    pumice_stream_destroy(on_cpu);
}

static void the_callers_own_memory_and_streams_work(void **state)
{
    (void)state;
    gpu_device *gpu = (gpu_device *)test_device();
    void *natives[2] = {NULL, NULL}; /* the second is the default stream */
    void *memory = NULL;
    assert_ok(DRIVER(gpu, "a test", stream_create, &natives[0], STREAM_NON_BLOCKING));
    assert_ok(DRIVER(gpu, "a test", alloc, &memory, 256));
    for (int i = 0; i < COUNT_OF(natives); i++) {
        pumice_stream *stream = NULL;
        pumice_tensor x = floats_at((float *)memory + 1, 2);
        float found[2] = {0};
        assert_ok(pumice_stream_adopt(test_device(), natives[i], &stream));
        assert_ptr_equal(pumice_stream_native(stream), natives[i]);
        assert_ok(pumice_memcpy(stream, (float[]){5, 6}, sizeof found, x.data));
        assert_ok(pumice_pointwise(stream, "a + 1", 1, &x, &x));
        pumice_free(stream, FLOATS(stream, 1).data);
        assert_ok(ON_DEVICE(gpu, "a test", gpu->vendor->copy(found, x.data, sizeof found, natives[i])));
        pumice_stream_destroy(stream);
        assert_ok(DRIVER(gpu, "a test", stream_wait, natives[i])); /* which is still there */
        assert_true(found[0] == 6 && found[1] == 7);
    }
    assert_ok(DRIVER(gpu, "a test", free, memory));
    assert_ok(DRIVER(gpu, "a test", stream_destroy, natives[0]));
    pumice_device_trim(test_device()); /* which must not ask about that stream */
}

static void events_order_and_time_streams(void **state)
{
    (void)state;
    pumice_stream *streams[] = {new_stream(test_device()), new_stream(test_device())};
    pumice_event *start = NULL;
    pumice_event *end = NULL;
    double seconds = -1;
    pumice_tensor x = FLOATS(streams[0], 1, 2);
    assert_ok(pumice_event_create(streams[0], &start));
    assert_ok(pumice_event_create(streams[0], &end));
    assert_ok(pumice_event_wait(start));
    assert_ok(pumice_stream_wait_event(streams[1], start));
    assert_refused(pumice_event_seconds(start, end, &seconds), "never marked");
    assert_ok(pumice_event_mark(streams[0], start));
    assert_ok(pumice_pointwise(streams[0], "a + 1", 1, &x, &x));
    assert_ok(pumice_event_mark(streams[0], end));
    assert_ok(pumice_stream_wait_event(streams[1], end));
    assert_holds(streams[1], x.data, 2, 3);
    assert_ok(pumice_event_seconds(start, end, &seconds));
    assert_true(seconds > 0 && seconds < 60);
    pumice_free(streams[0], x.data);
    pumice_stream_destroy(streams[0]);
    pumice_stream_destroy(streams[1]);
    assert_ok(pumice_event_wait(end)); /* it outlasts its stream */
    pumice_event_destroy(start);
    pumice_event_destroy(end);
}

static void *count_up(void *shared)
{
    pumice_stream *own = NULL;
    float value = 0;
    void *x = NULL;
    bool right = pumice_stream_create(&(pumice_stream_options){.device = pumice_stream_device(shared)},
                                      &own) == PUMICE_OK;
    for (int i = 0; right && i < 50; i++) {
        pumice_stream *stream = i % 2 == 0 ? own : shared;
        right = pumice_alloc(stream, sizeof value, &x) == PUMICE_OK;
        pumice_tensor t = floats_at(x, 1);
        right = right && pumice_memcpy(stream, &value, sizeof value, x) == PUMICE_OK &&
                pumice_pointwise(stream, "abs(a) + 2", 1, &t, &t) == PUMICE_OK &&
                pumice_memcpy(stream, x, sizeof value, &value) == PUMICE_OK;
        pumice_free(stream, x);
    }
    pumice_stream_destroy(own);
    return right && value == 100 ? shared : NULL;
}

static void threads_share_a_device_and_a_stream(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    pthread_t threads[4];
    for (int i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_up, stream), 0);
    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *right = NULL;
        pthread_join(threads[i], &right);
        assert_non_null(right);
    }
    pumice_stream_destroy(stream);
}

static void use_in_child(void *stream)
{
    void *memory = NULL;
    child_expect(pumice_alloc(stream, 1, &memory) == PUMICE_UNSUPPORTED &&
                 strstr(pumice_last_error(), "forked"));
    pumice_stream_destroy(stream);
    pumice_device_trim(test_device());
}

static void a_forked_child_gets_an_error(void **state)
{
    (void)state;
    pumice_stream *stream = new_stream(test_device());
    assert_true(succeeds_in_child(use_in_child, stream));
    assert_refused(
        pumice_stream_create(&(pumice_stream_options){.device = test_device(), .threads = 2}, &stream),
        "for the CPU");
    pumice_stream_destroy(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pool_reuses_and_trims),
        cmocka_unit_test(every_size_gets_room_and_the_pool_stays_bounded),
        cmocka_unit_test(freed_memory_waits_for_the_work_that_uses_it),
        cmocka_unit_test(a_chain_of_blanks_needs_two_blocks),
        cmocka_unit_test(too_much_is_an_error_with_the_vendors_words),
        cmocka_unit_test(copies_reach_every_kind_of_memory),
        cmocka_unit_test(addresses_that_would_fault_are_refused),
        cmocka_unit_test(the_callers_own_memory_and_streams_work),
        cmocka_unit_test(events_order_and_time_streams),
        cmocka_unit_test(threads_share_a_device_and_a_stream),
        cmocka_unit_test(a_forked_child_gets_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
