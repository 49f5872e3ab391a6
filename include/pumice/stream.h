/* Streams, which order work on a device, with their memory and events.
 *
 * A CPU stream runs each call before returning unless it was created asynchronous. A GPU's stream checks
 * and queues each call. Threads may share a stream; their calls take turns. */
#ifndef PUMICE_STREAM_H
#define PUMICE_STREAM_H

#include <pumice/device.h>

PUMICE_BEGIN

typedef struct pumice_stream pumice_stream;
typedef struct pumice_event pumice_event;

/* A host's parallel loop, lent in place of Pumice's own threads. It calls `body` on disjoint ranges that
 * cover [begin, end), at once or one after another, and returns when none is running. The caller does
 * any work that it left, whatever it returns. PyTorch's torch_parallel_for has this signature. */
typedef int32_t (*pumice_executor)(int64_t begin, int64_t end, int64_t grain,
                                   void (*body)(int64_t begin, int64_t end, void *context), void *context);

/* Zero means the default in every field. All but `device` are for the CPU, and with one of them the
 * CPU counts as the best device. */
typedef struct pumice_stream_options {
    pumice_device *device;
    int32_t threads;          /* CPU threads; no result depends on it */
    const int32_t *cores;     /* `threads` core numbers, to which the stream's own threads are bound */
    bool asynchronous;        /* CPU calls are checked and queued, and run on a thread of the stream's */
    pumice_executor executor; /* runs the stream's parallel work */
} pumice_stream_options;

/* `options` may be NULL. */
PUMICE_API pumice_status pumice_stream_create(const pumice_stream_options *options, pumice_stream **stream);

/* Waits for queued work, then frees the stream. NULL is ignored. */
PUMICE_API void pumice_stream_destroy(pumice_stream *stream);

/* Blocks until the stream's work is done. Returns the first failure of queued work since the last wait. */
PUMICE_API pumice_status pumice_stream_wait(pumice_stream *stream);

PUMICE_API pumice_device *pumice_stream_device(const pumice_stream *stream);

/* Makes later calls and plans on this stream use the named solver for each operation that has one of
 * that name; where it declines, the call fails with PUMICE_UNSUPPORTED and the reason. Every operation has
 * the slow f64 solver "reference". NULL restores the usual choice, the cheapest by estimate. */
PUMICE_API pumice_status pumice_stream_force_solver(pumice_stream *stream, const char *name);

/* Allocates device memory, aligned to 64 bytes and not cleared. Zero bytes gives NULL. */
PUMICE_API pumice_status pumice_alloc(pumice_stream *stream, size_t bytes, void **memory);

/* The same for host memory that the device's kernels can also use, and that it copies without blocking. */
PUMICE_API pumice_status pumice_alloc_pinned(pumice_stream *stream, size_t bytes, void **memory);

/* Frees memory from either call once the stream's earlier work is done. NULL is ignored. */
PUMICE_API void pumice_free(pumice_stream *stream, void *memory);

/* Copies between any two of host and device memory, in stream order. The ranges must not overlap. It
 * cannot be recorded: use pumice_copy. On a GPU's stream it also reaches that vendor's other GPUs, and it
 * blocks if either side is host memory that is not pinned. */
PUMICE_API pumice_status pumice_memcpy(pumice_stream *stream, const void *source, size_t bytes,
                                       void *destination);

/* An event marks a point in a stream. One that was never marked counts as reached. */
PUMICE_API pumice_status pumice_event_create(pumice_stream *stream, pumice_event **event);
PUMICE_API void pumice_event_destroy(pumice_event *event);
PUMICE_API pumice_status pumice_event_mark(pumice_stream *stream, pumice_event *event);

/* Blocks the caller until the latest mark is reached. */
PUMICE_API pumice_status pumice_event_wait(pumice_event *event);

/* Holds back the stream's later work until the event's latest mark is reached. Between the CPU and a GPU, or
 * GPUs of two vendors, it does so by blocking the caller. */
PUMICE_API pumice_status pumice_stream_wait_event(pumice_stream *stream, pumice_event *event);

/* The time from one mark to another. Blocks until both are reached. */
PUMICE_API pumice_status pumice_event_seconds(pumice_event *start, pumice_event *end, double *seconds);

PUMICE_END

#endif
