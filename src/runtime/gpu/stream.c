/* A GPU's streams and events. */
#include "runtime/gpu/device.h"

#include <stdlib.h>

typedef struct gpu_event {
    pumice_event base;
    void *native;
    atomic_bool marked;
} gpu_event;

static gpu_stream *take_idle_stream(gpu_device *device)
{
    turn_take(&device->streams_turn);
    gpu_stream *s = device->idle_streams;
    if (s != NULL)
        device->idle_streams = s->next_idle;
    turn_release(&device->streams_turn);
    return s;
}

static pumice_status make_stream(gpu_device *device, bool adopted, void *native, pumice_stream **stream)
{
    static _Atomic uint64_t serials;
    TRY(ON_DEVICE(device, "", 0)); /* which fails in a forked child */
    gpu_stream *s = adopted ? NULL : take_idle_stream(device);
    if (s != NULL) {
        native = s->native;
    } else if ((s = malloc(sizeof *s)) == NULL) {
        return fail(PUMICE_OUT_OF_MEMORY, "stream_create: no memory for a stream");
    } else if (!adopted) {
        /* It does not wait for the vendor's default stream, on which the host program may have work. */
        const pumice_status status =
            DRIVER(device, "creating a stream", stream_create, &native, STREAM_NON_BLOCKING);
        if (status != PUMICE_OK) {
            free(s);
            return status;
        }
    }
    *s = (gpu_stream){.base.settings = {.device = &device->base, .gpu = &device->target.traits, .threads = 1},
                      .serial = atomic_fetch_add(&serials, 1) + 1,
                      .native = native,
                      .adopted = adopted,
                      .target = native};
    *stream = &s->base;
    return PUMICE_OK;
}

pumice_status gpu_stream_create(const pumice_stream_options *options, pumice_stream **stream)
{
    if (options->threads != 0 || options->cores != NULL || options->executor != NULL)
        return fail(PUMICE_INVALID, "stream_create: threads, cores and executors are for the CPU, not for %s",
                    options->device->info.name);
    return make_stream((gpu_device *)options->device, false, NULL, stream);
}

pumice_status pumice_stream_adopt(pumice_device *device, void *native, pumice_stream **stream)
{
    if (device == NULL || stream == NULL)
        return fail(PUMICE_INVALID, "stream_adopt: the %s is NULL", device == NULL ? "device" : "output");
    if (!device_is_gpu(device))
        return fail(PUMICE_INVALID, "stream_adopt: %s is not a GPU", device->info.name);
    return make_stream((gpu_device *)device, true, native, stream);
}

void *pumice_stream_native(const pumice_stream *stream)
{
    return stream != NULL && stream->settings.gpu != NULL ? ((const gpu_stream *)stream)->native : NULL;
}

void gpu_stream_destroy(pumice_stream *stream)
{
    gpu_stream *s = (gpu_stream *)stream;
    device_free(stream->settings.device, s->mailbox);
    if (s->adopted) {
        gpu_memory_forget(s);
        free(s);
        return;
    }
    gpu_device *device = gpu_of(stream);
    turn_take(&device->streams_turn);
    s->next_idle = device->idle_streams;
    device->idle_streams = s;
    turn_release(&device->streams_turn);
}

pumice_status gpu_wait(pumice_stream *stream)
{
    return DRIVER(gpu_of(stream), "the stream's work", stream_wait, ((gpu_stream *)stream)->native);
}

pumice_status gpu_mailbox(pumice_stream *stream, void **mailbox)
{
    gpu_stream *s = (gpu_stream *)stream;
    if (s->mailbox == NULL)
        TRY(gpu_alloc(stream->settings.device, &(memory_request){.bytes = GPU_MAILBOX_BYTES, .pinned = true},
                      &s->mailbox));
    *mailbox = s->mailbox;
    return PUMICE_OK;
}

pumice_status gpu_event_create(pumice_device *device, pumice_event **event)
{
    gpu_event *e = calloc(1, sizeof *e);
    if (e == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "event_create: no memory for an event");
    e->base.device = device;
    const pumice_status status =
        DRIVER((gpu_device *)device, "creating an event", event_create, &e->native, 0);
    if (status == PUMICE_OK)
        *event = &e->base;
    else
        free(e);
    return status;
}

void gpu_event_destroy(pumice_event *event)
{
    gpu_device *device = (gpu_device *)event->device;
    gpu_release(device, device->vendor->call.event_destroy, ((gpu_event *)event)->native);
    free(event);
}

pumice_status gpu_event_mark(pumice_stream *stream, pumice_event *event)
{
    gpu_event *e = (gpu_event *)event;
    TRY(DRIVER(gpu_of(stream), "marking an event", event_mark, e->native, ((gpu_stream *)stream)->native));
    e->marked = true;
    return PUMICE_OK;
}

pumice_status gpu_event_wait(pumice_event *event)
{
    return DRIVER((gpu_device *)event->device, "the work before an event", event_wait,
                  ((gpu_event *)event)->native);
}

pumice_status gpu_stream_wait_event(pumice_stream *stream, pumice_event *event)
{
    if (((gpu_device *)event->device)->vendor != gpu_of(stream)->vendor)
        return gpu_event_wait(event);
    return DRIVER(gpu_of(stream), "waiting for an event", stream_wait_event, ((gpu_stream *)stream)->native,
                  ((gpu_event *)event)->native, 0);
}

pumice_status gpu_event_seconds(pumice_event *start, pumice_event *end, double *seconds)
{
    const gpu_event *first = (gpu_event *)start;
    const gpu_event *last = (gpu_event *)end;
    if (!first->marked || !last->marked)
        return fail(PUMICE_INVALID, "event_seconds: an event was never marked");
    float milliseconds = 0;
    TRY(gpu_event_wait(start));
    TRY(gpu_event_wait(end));
    TRY(DRIVER((gpu_device *)start->device, "timing events", event_milliseconds, &milliseconds, first->native,
               last->native));
    *seconds = 1e-3 * milliseconds;
    return PUMICE_OK;
}
