/* The device table, which each kind of device fills, and the leading parts of its devices, streams and
 * events. Arguments are checked before a call reaches the table. */
#ifndef SRC_RUNTIME_DEVICE_H
#define SRC_RUNTIME_DEVICE_H

#include "runtime/stream.h"
#include "runtime/sync.h"

typedef struct device_table {
    pumice_status (*alloc)(pumice_device *device, size_t bytes, void **memory); /* bytes > 0 */
    void (*free)(pumice_device *device, void *memory);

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

/* Fails, naming `call`, if the stream is NULL or is recording. */
pumice_status stream_check_immediate(const char *call, const pumice_stream *stream);

#endif
