/* Streams, their memory, and events. */
#include "runtime/stream.h"
#include "support/allocations.h"
#include "support/child.h"
#include "support/harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static pumice_stream *new_stream(bool asynchronous)
{
    pumice_stream *stream;
    assert_ok(
        pumice_stream_create(&(pumice_stream_options){.threads = 3, .asynchronous = asynchronous}, &stream));
    return stream;
}

static pumice_event *marked_event(pumice_stream *stream)
{
    pumice_event *event;
    assert_ok(pumice_event_create(stream, &event));
    assert_ok(pumice_event_mark(stream, event));
    return event;
}

static atomic_bool gate_is_open;

static pumice_status await_gate(pumice_stream *stream, void *payload)
{
    (void)stream, (void)payload;
    while (!gate_is_open)
        usleep(100);
    return PUMICE_OK;
}

/* Holds back an asynchronous stream until gate_is_open is set. */
static void close_gate(pumice_stream *stream)
{
    gate_is_open = false;
    assert_ok(stream_submit(stream, await_gate, NULL, 0));
}

static void bad_arguments_are_refused(void **unused)
{
    (void)unused;
    pumice_stream *stream = NULL;
    const int32_t cores[] = {5000, -1};
    assert_refused(pumice_stream_create(&(pumice_stream_options){.threads = -1}, &stream), "-1 threads");
    assert_refused(pumice_stream_create(&(pumice_stream_options){.threads = 1025}, &stream), "1 to 1024");
    assert_refused(pumice_stream_create(&(pumice_stream_options){.cores = cores}, &stream),
                   "needs `threads`");
    assert_refused(pumice_stream_create(&(pumice_stream_options){.threads = 1, .cores = cores}, &stream),
                   "core 5000");
    assert_refused(pumice_stream_create(&(pumice_stream_options){.threads = 1, .cores = cores + 1}, &stream),
                   "core -1");
    assert_null(stream);

    stream = new_stream(false);
    char bytes[8] = "";
    void *memory = NULL;
    assert_refused(pumice_alloc(NULL, 1, &memory), "stream is NULL");
    assert_int_equal(pumice_alloc(stream, SIZE_MAX, &memory), PUMICE_OUT_OF_MEMORY);
    assert_refused(pumice_memcpy(stream, bytes, 4, bytes + 3), "overlap");
    assert_refused(pumice_memcpy(stream, bytes + 3, 4, bytes), "overlap");
    assert_refused(pumice_memcpy(stream, NULL, 4, bytes), "source is NULL");
    assert_ok(pumice_memcpy(stream, NULL, 0, NULL));
    assert_refused(pumice_stream_force_solver(stream, "a name that no solver could ever have"), "longer");
    assert_refused(pumice_event_mark(stream, NULL), "event is NULL");

    pumice_event *event = marked_event(stream);
    assert_ok(pumice_graph_begin(stream));
    assert_refused(pumice_memcpy(stream, bytes, 4, bytes + 4), "recording");
    assert_refused(pumice_event_mark(stream, event), "recording");
    pumice_event_destroy(event);
    pumice_stream_destroy(stream); /* LeakSanitizer checks that the recording goes too */
}

static void memory_is_aligned_and_copied_in_order(void **unused)
{
    (void)unused;
    const size_t sizes[] = {0, 1, 1000, (256 << 10) + 1, (2 << 20) + 7};
    for (int i = 0; i < 2 * COUNT_OF(sizes); i++) {
        pumice_stream *stream = new_stream(i % 2);
        const size_t bytes = sizes[i / 2];
        void *blocks[3];
        for (int block = 0; block < 3; block++) {
            assert_ok(pumice_alloc(stream, bytes, &blocks[block]));
            assert_int_equal((uintptr_t)blocks[block] % (bytes >= 2 << 20 ? 2 << 20 : 64), 0);
            assert_int_equal(blocks[block] == NULL, bytes == 0);
        }
        for (size_t at = 0; at < bytes; at++)
            ((uint8_t *)blocks[0])[at] = (uint8_t)(at % 251 + i);
        assert_ok(pumice_memcpy(stream, blocks[0], bytes, blocks[1]));
        assert_ok(pumice_memcpy(stream, blocks[1], bytes, blocks[2]));
        pumice_free(stream, blocks[1]);
        assert_ok(pumice_stream_wait(stream));
        assert_true(bytes == 0 || memcmp(blocks[0], blocks[2], bytes) == 0);
        pumice_free(stream, blocks[0]);
        pumice_free(stream, blocks[2]);
        pumice_stream_destroy(stream);
    }
}

typedef struct message {
    int64_t *next; /* the number expected, or -1 after any fault */
    int64_t number;
    size_t length;
    uint8_t text[70000];
} message;

static pumice_status receive(pumice_stream *stream, void *payload)
{
    const message *m = payload;
    void *workspace;
    const bool whole = m->text[0] == (uint8_t)m->number && m->text[m->length - 1] == (uint8_t)m->number;
    const bool has_room = stream_workspace(stream, m->length, &workspace) == PUMICE_OK;
    if (has_room)
        memset(workspace, 0, m->length);
    *m->next =
        whole && has_room && (uintptr_t)payload % 64 == 0 && *m->next == m->number ? m->number + 1 : -1;
    return PUMICE_OK;
}

static void queued_work_keeps_its_order_and_payloads(void **unused)
{
    (void)unused;
    pumice_stream *stream = new_stream(true);
    static _Alignas(64) message m;
    static int64_t next;
    int64_t allocations = 0;
    rng r = {1};
    for (m.next = &next; m.number < 3000; m.number++) {
        m.length =
            m.number % 1000 == 0 ? sizeof m.text : (size_t)random_between(&r, 1, m.number % 9 ? 200 : 65500);
        m.text[0] = m.text[m.length - 1] = (uint8_t)m.number;
        assert_ok(stream_submit(stream, receive, &m, offsetof(message, text) + m.length));
        if (m.number == 0) /* too large to queue, so it has run, and the workspace has its full size */
            allocations = allocation_count();
    }
    pumice_stream_destroy(stream);
    assert_int_equal(next, 3000);
    assert_int_equal(allocation_count(), allocations);
}

static pumice_status find_device(pumice_stream *stream, void *name)
{
    (void)stream;
    pumice_device *device;
    return pumice_device_find(name, &device);
}

static void a_wait_reports_the_first_failure_once(void **unused)
{
    (void)unused;
    pumice_stream *stream = new_stream(true);
    assert_ok(stream_submit(stream, find_device, "first", sizeof "first"));
    assert_ok(stream_submit(stream, find_device, "second", sizeof "second"));
    assert_refused(pumice_stream_wait(stream), "first");
    assert_ok(pumice_stream_wait(stream));
    pumice_stream_destroy(stream);
}

static int64_t turns;

static pumice_status take_turn(pumice_stream *stream, void *payload)
{
    (void)stream, (void)payload;
    const int64_t before = turns;
    if (before % 500 == 0)
        usleep(200);
    turns = before + 1;
    return PUMICE_OK;
}

static void *take_turns(void *stream)
{
    for (int i = 0; i < 5000; i++)
        (void)(i % 1000 ? stream_submit(stream, take_turn, NULL, 0) : pumice_stream_wait(stream));
    return NULL;
}

static void threads_that_share_a_stream_take_turns(void **unused)
{
    (void)unused;
    for (int asynchronous = 0; asynchronous < 2; asynchronous++) {
        pumice_stream *stream = new_stream(asynchronous);
        pthread_t threads[4];
        turns = 0;
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, take_turns, stream);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
        assert_ok(pumice_stream_wait(stream));
        assert_int_equal(turns, 4 * 4995);
        pumice_stream_destroy(stream);
    }
}

static void an_event_orders_two_streams_even_if_marked_again_and_destroyed(void **unused)
{
    (void)unused;
    pumice_stream *first = new_stream(true);
    pumice_stream *second = new_stream(true);
    int values[3] = {7, 0, 0};
    close_gate(first);
    assert_ok(pumice_memcpy(first, &values[0], sizeof(int), &values[1]));
    pumice_event *event = marked_event(first);
    assert_ok(pumice_stream_wait_event(second, event));
    assert_ok(pumice_memcpy(second, &values[1], sizeof(int), &values[2]));
    assert_ok(pumice_event_mark(test_stream(1), event));
    assert_ok(pumice_event_wait(event));
    pumice_event_destroy(event);
    usleep(5000);
    gate_is_open = true;
    assert_ok(pumice_stream_wait(second));
    assert_int_equal(values[2], 7);
    pumice_stream_destroy(first);
    pumice_stream_destroy(second);
}

static void events_time_the_work_between_them(void **unused)
{
    (void)unused;
    pumice_stream *stream = new_stream(true);
    pumice_event *never;
    assert_ok(pumice_event_create(stream, &never));
    assert_ok(pumice_event_wait(never));
    assert_ok(pumice_stream_wait_event(stream, never));

    pumice_event *start = marked_event(stream);
    assert_ok(pumice_event_wait(start));
    close_gate(stream);
    pumice_event *end = marked_event(stream);
    usleep(5000);
    gate_is_open = true;
    double seconds;
    assert_ok(pumice_event_seconds(start, end, &seconds));
    assert_true(seconds >= 0.005 && seconds < 300);
    assert_refused(pumice_event_seconds(start, never, &seconds), "end event was never marked");
    pumice_event_destroy(never);
    pumice_event_destroy(start);
    pumice_event_destroy(end);
    pumice_stream_destroy(stream);
}

static pumice_event *pending;

static void carry_on_in_child(void *stream)
{
    if (pending) {
        child_expect(pumice_event_wait(pending) == PUMICE_INVALID);
        child_expect(pumice_stream_wait(stream) == PUMICE_INVALID && strstr(pumice_last_error(), "forked"));
    }
    int values[2] = {7, 0};
    child_expect(pumice_memcpy(stream, &values[0], sizeof(int), &values[1]) == PUMICE_OK);
    child_expect(pumice_stream_wait(stream) == PUMICE_OK && values[1] == 7);
    pumice_stream_destroy(stream);
}

static void a_child_is_told_of_work_that_the_fork_cut_off(void **unused)
{
    (void)unused;
    if (!CHILDREN_CAN_START_THREADS)
        skip();
    pumice_stream *stream = new_stream(true);
    usleep(50000); /* a sanitizer's own locks must not be held by starting threads at the fork */
    assert_true(succeeds_in_child(carry_on_in_child, stream));
    close_gate(stream);
    pending = marked_event(stream);
    assert_true(succeeds_in_child(carry_on_in_child, stream));
    gate_is_open = true;
    assert_ok(pumice_event_wait(pending));
    pumice_event_destroy(pending);
    pumice_stream_destroy(stream);
}

int main(void)
{
    alarm(300);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(memory_is_aligned_and_copied_in_order),
        cmocka_unit_test(queued_work_keeps_its_order_and_payloads),
        cmocka_unit_test(a_wait_reports_the_first_failure_once),
        cmocka_unit_test(threads_that_share_a_stream_take_turns),
        cmocka_unit_test(an_event_orders_two_streams_even_if_marked_again_and_destroyed),
        cmocka_unit_test(events_time_the_work_between_them),
        cmocka_unit_test(a_child_is_told_of_work_that_the_fork_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
