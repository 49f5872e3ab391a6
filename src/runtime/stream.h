/* What the layers above the runtime need from a stream. */
#ifndef SRC_RUNTIME_STREAM_H
#define SRC_RUNTIME_STREAM_H

#include "runtime/gpu/memory.h"

#include <pumice/stream.h>

typedef pumice_status (*stream_work)(pumice_stream *stream, void *payload);

/* Runs `work` in stream order, with the stream to itself. An asynchronous stream copies `bytes` of the
 * payload (keeping 64-byte alignment) and returns at once; the work's failure is then reported by
 * pumice_stream_wait. `work` must not submit to or wait for its own stream. */
pumice_status stream_submit(pumice_stream *stream, stream_work work, void *payload, size_t bytes);

/* The stream's scratch memory, grown to `bytes` and aligned to 64. Only submitted work may use it, until
 * it returns. */
pumice_status stream_workspace(pumice_stream *stream, size_t bytes, void **workspace);

/* From submitted work. A GPU is still busy when that returns, unless it ends with stream_finish. */
pumice_status stream_copy(pumice_stream *stream, const void *source, size_t bytes, void *destination);
pumice_status stream_finish(pumice_stream *stream);
void stream_free(pumice_stream *stream, void *memory);

/* Memory whose first use is on this stream, and so may be a block that its earlier work has yet to finish
 * with. */
pumice_status stream_alloc(pumice_stream *stream, size_t bytes, void **memory);

/* Fails, with the reason alone, unless the stream's work can use these bytes. */
pumice_status stream_check_memory(pumice_stream *stream, const void *memory, size_t bytes);

/* The same, with a name for the memory, as a printf format, before the reason. */
pumice_status stream_check_named(pumice_stream *stream, const void *memory, size_t bytes, const char *name,
                                 ...) __attribute__((format(printf, 4, 5)));

/* Device memory that no stream orders, aligned to 64 bytes. Large CPU blocks ask for huge pages. */
pumice_status device_alloc(pumice_device *device, size_t bytes, void **memory);
void device_free(pumice_device *device, void *memory);

/* The settings that calls read. They lead struct pumice_stream, so that reading one costs no call. */
typedef struct stream_settings {
    pumice_device *device;
    const struct gpu_traits *gpu; /* NULL on the CPU */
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

/* False where stream_check_memory cannot fail, so that small calls on the CPU need not ask. */
static inline bool stream_checks_memory(pumice_stream *stream)
{
    return stream_settings_of(stream)->gpu != NULL || gpu_holds_memory();
}

/* Whether work needs no more than the stream's turn to run on the caller's thread. */
static inline bool stream_runs_at_once(pumice_stream *stream)
{
    return !stream_checks_memory(stream) && !stream_settings_of(stream)->queued &&
           stream_settings_of(stream)->recording == NULL;
}

#endif
