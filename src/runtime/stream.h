/* What the layers above the runtime need from a stream. */
#ifndef SRC_RUNTIME_STREAM_H
#define SRC_RUNTIME_STREAM_H

#include <pumice/stream.h>

typedef pumice_status (*stream_work)(pumice_stream *stream, void *payload);

/* Runs `work` in stream order, with the stream to itself. An asynchronous stream copies `bytes` of the
 * payload (keeping 64-byte alignment) and returns at once; the work's failure is then reported by
 * pumice_stream_wait. `work` must not submit to or wait for its own stream. */
pumice_status stream_submit(pumice_stream *stream, stream_work work, void *payload, size_t bytes);

/* The stream's scratch memory, grown to `bytes` and aligned to 64. Only submitted work may use it, until
 * it returns. */
pumice_status stream_workspace(pumice_stream *stream, size_t bytes, void **workspace);

/* Device memory that no stream orders, aligned to 64 bytes. Large CPU blocks ask for huge pages. */
pumice_status device_alloc(pumice_device *device, size_t bytes, void **memory);
void device_free(pumice_device *device, void *memory);

/* The settings that calls read. They lead struct pumice_stream, so that reading one costs no call. */
typedef struct stream_settings {
    pumice_device *device;
    int threads;
    bool queued;                                      /* submitted work runs on another thread of the host */
    char forced_solver[32];                           /* "" for none */
    struct pumice_graph *recording;                   /* NULL unless recording */
    void (*discard_recording)(struct pumice_graph *); /* for a stream that is destroyed while it records */
} stream_settings;

static inline stream_settings *stream_settings_of(pumice_stream *stream)
{
    return (stream_settings *)stream;
}

#endif
