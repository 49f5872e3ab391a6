/* The device under test: its streams, and memory that a test can read. */
#include "harness.h"

#include "runtime/stream.h"

#include <stdlib.h>

enum { MAX_THREADS = 8 };

static pumice_stream *streams[MAX_THREADS + 1];

/* Before the destructors of the drivers, which were loaded earlier. */
static void destroy_streams(void)
{
    for (int i = 0; i < COUNT_OF(streams); i++) {
        pumice_stream_destroy(streams[i]);
        streams[i] = NULL;
    }
}

static const char *gpu_name(void)
{
    return getenv("TEST_DEVICE");
}

static pumice_stream *lasting_stream(int place, const char *device, int threads)
{
    if (streams[place] == NULL) {
        pumice_stream_options options = {.threads = threads};
        assert_ok(pumice_device_find(device, &options.device));
        assert_ok(pumice_stream_create(&options, &streams[place]));
        assert_int_equal(atexit(destroy_streams), 0);
    }
    return streams[place];
}

pumice_stream *test_stream(int threads)
{
    assert_in_range(threads, 1, MAX_THREADS);
    return gpu_name() != NULL ? lasting_stream(threads, gpu_name(), 0)
                              : lasting_stream(threads, "cpu", threads);
}

pumice_stream *one_cpu_thread(void)
{
    return lasting_stream(0, "cpu", 1);
}

const struct gpu_traits *test_gpu(void)
{
    return gpu_name() != NULL ? stream_settings_of(test_stream(1))->gpu : NULL;
}

void *test_memory(size_t bytes)
{
    void *memory = NULL;
    if (test_gpu() == NULL)
        return aligned_alloc(CACHE_LINE, whole_lines(bytes));
    assert_ok(pumice_alloc_pinned(test_stream(1), bytes, &memory));
    return memory;
}

void test_memory_free(void *memory)
{
    if (test_gpu() == NULL) {
        free(memory);
        return;
    }
    pumice_free(test_stream(1), memory);
}

static bool is_gpu_test_stream(pumice_stream *stream)
{
    for (int i = 0; stream_settings_of(stream)->gpu != NULL && i < COUNT_OF(streams); i++)
        if (stream == streams[i])
            return true;
    return false;
}

/* Test programs are linked with --wrap for these two. */
__typeof__(stream_submit) real_submit __asm__("__real_stream_submit"), waiting_submit
    __asm__("__wrap_stream_submit");
__typeof__(stream_alloc) real_alloc __asm__("__real_stream_alloc"), readable_alloc
    __asm__("__wrap_stream_alloc");

pumice_status waiting_submit(pumice_stream *stream, stream_work work, void *payload, size_t bytes)
{
    const pumice_status status = real_submit(stream, work, payload, bytes);
    return status == PUMICE_OK && is_gpu_test_stream(stream) ? pumice_stream_wait(stream) : status;
}

pumice_status readable_alloc(pumice_stream *stream, size_t bytes, void **memory)
{
    return (is_gpu_test_stream(stream) ? pumice_alloc_pinned : real_alloc)(stream, bytes, memory);
}
