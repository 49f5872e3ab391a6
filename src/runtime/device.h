/* The device table, which each kind of device fills, and the leading parts of its devices, streams and
 * events. Arguments are checked before a call reaches the table. */
#ifndef SRC_RUNTIME_DEVICE_H
#define SRC_RUNTIME_DEVICE_H

#include "runtime/stream.h"
#include "runtime/sync.h"

typedef struct memory_request {
    size_t bytes; /* not zero */
    bool pinned;
    pumice_stream *first_user; /* NULL if it is not known */
} memory_request;

typedef struct device_table {
    pumice_status (*alloc)(pumice_device *device, const memory_request *request, void **memory);

    /* From work submitted to `after`, or with NULL if nothing uses the memory any more. */
    void (*free)(pumice_device *device, pumice_stream *after, void *memory);
    pumice_status (*check_memory)(pumice_device *device, const void *memory, size_t bytes);

    /* NULL if it has no pool. */
    pumice_memory_usage (*usage)(pumice_device *device);
    void (*trim)(pumice_device *device);

    /* The stream comes back with `threads` and `queued` set, and the rest of its leading part zero. */
    pumice_status (*stream_create)(const pumice_stream_options *options, pumice_stream **stream);
    void (*stream_destroy)(pumice_stream *stream); /* after a wait */

    /* These two are called with the stream's turn held, `enqueue` only on a stream that is `queued`. */
    pumice_status (*enqueue)(pumice_stream *stream, stream_work work, void *payload, size_t bytes);
    pumice_status (*wait)(pumice_stream *stream);

    /* Called from submitted work. */
    pumice_status (*copy)(pumice_stream *stream, const void *source, size_t bytes, void *destination);

    pumice_status (*event_create)(pumice_device *device, pumice_event **event);
    void (*event_destroy)(pumice_event *event);
    pumice_status (*event_mark)(pumice_stream *stream, pumice_event *event);
    pumice_status (*event_wait)(pumice_event *event);
    pumice_status (*stream_wait_event)(pumice_stream *stream, pumice_event *event);
    pumice_status (*event_seconds)(pumice_event *start, pumice_event *end, double *seconds);
} device_table;

struct pumice_device {
    const device_table *table;
    pumice_device_info info;
};

struct pumice_stream {
    stream_settings settings;
    turn turn;

    void *workspace;
    size_t workspace_bytes;
};

struct pumice_event {
    pumice_device *device;
};

static inline const device_table *stream_table(const pumice_stream *stream)
{
    return stream->settings.device->table;
}

static inline bool device_is_gpu(const pumice_device *device)
{
    return device->info.wave > 0;
}

/* Reads the environment and opens the CPU, once. */
pumice_status runtime_start(void);

/* That of PUMICE_DEVICE, or else the best one or, `for_cpu`, the CPU. */
pumice_status default_device(bool for_cpu, pumice_device **device);

/* Writes a line to standard error if PUMICE_LOG asks for that. */
void runtime_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails, naming `call`, if the stream is NULL or is recording. */
pumice_status stream_check_immediate(const char *call, const pumice_stream *stream);

#endif
