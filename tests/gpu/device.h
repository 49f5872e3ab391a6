/* For tests of what only GPUs have. Unlike the harness's, these streams do not wait, and the memory is the
 * device's own. */
#ifndef TESTS_GPU_DEVICE_H
#define TESTS_GPU_DEVICE_H

#include "runtime/gpu/device.h"

#undef fail /* cmocka has its own */
#include "support/harness.h"

#include <string.h>

static inline pumice_device *test_device(void)
{
    assert_non_null(test_gpu());
    return pumice_stream_device(test_stream(1));
}

static inline pumice_stream *new_stream(pumice_device *device)
{
    pumice_stream *stream = NULL;
    assert_ok(pumice_stream_create(&(pumice_stream_options){.device = device}, &stream));
    return stream;
}

static inline void *upload(pumice_stream *stream, const void *data, size_t bytes)
{
    void *memory = NULL;
    assert_ok(pumice_alloc(stream, bytes, &memory));
    assert_ok(pumice_memcpy(stream, data, bytes, memory));
    return memory;
}

static inline pumice_tensor floats_at(void *data, int64_t count)
{
    return (pumice_tensor){.data = data, .dtype = PUMICE_F32, .rank = 1, .shape = {count}, .strides = {1}};
}

#define FLOATS(stream, ...)                                                                                  \
    floats_at(upload(stream, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})),                        \
              COUNT_OF(((float[]){__VA_ARGS__})))

#define assert_holds(stream, data, ...)                                                                      \
    do {                                                                                                     \
        const float wanted[] = {__VA_ARGS__};                                                                \
        float found[COUNT_OF(wanted)];                                                                       \
        assert_ok(pumice_memcpy(stream, data, sizeof found, found));                                         \
        assert_memory_equal(found, wanted, sizeof found);                                                    \
    } while (0)

static inline pumice_memory_usage usage_of(pumice_device *device)
{
    pumice_memory_usage usage;
    assert_ok(pumice_device_memory(device, &usage));
    return usage;
}

#endif
