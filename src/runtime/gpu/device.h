/* The GPU device, as the files of this folder share it. */
#ifndef SRC_RUNTIME_GPU_DEVICE_H
#define SRC_RUNTIME_GPU_DEVICE_H

#include "runtime/device.h"
#include "runtime/gpu/vendor.h"

#include <pthread.h>

enum { SIZE_CLASSES = 400 };

/* Memory of one kind that was freed, kept for the next request of about its size. */
typedef struct memory_pool {
    struct pool_block *idle[SIZE_CLASSES];
    size_t used_bytes, idle_bytes;
} memory_pool;

struct gpu_device {
    pumice_device base;
    gpu_vendor *vendor;
    int ordinal, handle;
    void *_Atomic context; /* CUDA's */
    device_attributes attributes;
    gpu_target target;
    char name[16], model[256], arch[ARCH_BYTES];

    memory_pool pools[2]; /* of device memory and of pinned */

    /* The driver's streams are kept for the next, and never destroyed: HIP's events and graphs go on reading
     * the stream that they were last used on. */
    struct gpu_stream *idle_streams;
    turn streams_turn;

    void *kernels;     /* a search tree of those that are loaded */
    turn kernels_turn; /* over the tree, and making the next */
    void *cublaslt;
    pthread_mutex_t compiling; /* so that two threads do not compile the same kernel */
};

typedef struct gpu_stream {
    pumice_stream base;
    uint64_t serial; /* never 0, and never used again */
    void *native;
    bool adopted;
    void *target;         /* where launches go: `native`, or the stream that is being captured */
    gpu_batch *rehearsal; /* collects the kernels instead, if set */
    void *mailbox;
    struct gpu_stream *next_idle;
} gpu_stream;

static inline gpu_device *gpu_of(const pumice_stream *stream)
{
    return (gpu_device *)stream->settings.device;
}

pumice_status gpu_device_open(gpu_vendor *vendor, int ordinal, gpu_device *device);

/* Makes the device current, and fails in a forked child. */
pumice_status gpu_enter(gpu_device *device, intptr_t *previous);

/* Turns the driver's error into a status, with its message. */
pumice_status gpu_status(const gpu_device *device, const char *doing, int error);

/* Evaluates `call`, which gives the driver's error, with the device current, and gives a status. The
 * caller's current device stays as it was. */
#define ON_DEVICE(device, doing, call)                                                                       \
    __extension__({                                                                                          \
        intptr_t previous_device = 0;                                                                        \
        pumice_status outcome = gpu_enter(device, &previous_device);                                         \
        if (outcome == PUMICE_OK) {                                                                          \
            outcome = gpu_status(device, doing, call);                                                       \
            (device)->vendor->leave(device, previous_device);                                                \
        }                                                                                                    \
        outcome;                                                                                             \
    })

#define DRIVER(device, doing, function, ...)                                                                 \
    ON_DEVICE(device, doing, (device)->vendor->call.function(__VA_ARGS__))

/* The same for releasing something, which has nobody to report to, and keeps the thread's message. */
void gpu_release(gpu_device *device, int (*destroy)(void *), void *handle);

/* Tells the pools that all the stream's work is done, so that they never ask about its events again. */
void gpu_memory_forget(const gpu_stream *stream);

/* The device table's entries. */
pumice_status gpu_alloc(pumice_device *device, const memory_request *request, void **memory);
void gpu_free(pumice_device *device, pumice_stream *after, void *memory);
pumice_memory_usage gpu_usage(pumice_device *device);
void gpu_trim(pumice_device *device);
pumice_status gpu_check_memory(pumice_device *device, const void *memory, size_t bytes);
pumice_status gpu_copy(pumice_stream *stream, const void *source, size_t bytes, void *destination);
pumice_status gpu_stream_create(const pumice_stream_options *options, pumice_stream **stream);
void gpu_stream_destroy(pumice_stream *stream);
pumice_status gpu_wait(pumice_stream *stream);
pumice_status gpu_event_create(pumice_device *device, pumice_event **event);
void gpu_event_destroy(pumice_event *event);
pumice_status gpu_event_mark(pumice_stream *stream, pumice_event *event);
pumice_status gpu_event_wait(pumice_event *event);
pumice_status gpu_stream_wait_event(pumice_stream *stream, pumice_event *event);
pumice_status gpu_event_seconds(pumice_event *start, pumice_event *end, double *seconds);

#endif
