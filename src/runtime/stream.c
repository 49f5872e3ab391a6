/* Streams and the memory that they order: the rules that hold on every device. */
#include "base/status.h"
#include "runtime/device.h"

#include <string.h>

pumice_status stream_check_immediate(const char *call, const pumice_stream *stream)
{
    if (!stream)
        return fail(PUMICE_INVALID, "%s: the stream is NULL", call);
    if (stream->settings.recording)
        return fail(PUMICE_INVALID, "%s: the stream is recording a graph, and this call cannot be recorded",
                    call);
    return PUMICE_OK;
}

pumice_status pumice_stream_create(const pumice_stream_options *options, pumice_stream **stream)
{
    if (!stream)
        return fail(PUMICE_INVALID, "stream_create: the output is NULL");
    pumice_stream_options chosen = options ? *options : (pumice_stream_options){0};
    if (!chosen.device)
        TRY(pumice_device_find(NULL, &chosen.device));
    TRY(chosen.device->table->stream_create(&chosen, stream));
    (*stream)->settings.device = chosen.device;
    return PUMICE_OK;
}

void pumice_stream_destroy(pumice_stream *stream)
{
    if (!stream)
        return;
    (void)pumice_stream_wait(stream);
    if (stream->settings.recording && stream->settings.discard_recording)
        stream->settings.discard_recording(stream->settings.recording);
    device_free(stream->settings.device, stream->workspace);
    stream_table(stream)->stream_destroy(stream);
}

pumice_status pumice_stream_wait(pumice_stream *stream)
{
    if (!stream)
        return fail(PUMICE_INVALID, "stream_wait: the stream is NULL");
    turn_take(&stream->turn);
    const pumice_status status = stream_table(stream)->wait(stream);
    turn_release(&stream->turn);
    return status;
}

pumice_device *pumice_stream_device(const pumice_stream *stream)
{
    return stream ? stream->settings.device : NULL;
}

pumice_status pumice_stream_force_solver(pumice_stream *stream, const char *name)
{
    if (!stream)
        return fail(PUMICE_INVALID, "stream_force_solver: the stream is NULL");
    if (!name)
        name = "";
    if (strlen(name) >= sizeof stream->settings.forced_solver)
        return fail(PUMICE_INVALID, "stream_force_solver: \"%.64s\" is longer than any solver's name", name);
    memcpy(stream->settings.forced_solver, name, strlen(name) + 1);
    return PUMICE_OK;
}

pumice_status stream_submit(pumice_stream *stream, stream_work work, void *payload, size_t bytes)
{
    turn_take(&stream->turn);
    const pumice_status status = stream->settings.queued
                                     ? stream_table(stream)->enqueue(stream, work, payload, bytes)
                                     : work(stream, payload);
    turn_release(&stream->turn);
    return status;
}

pumice_status stream_workspace(pumice_stream *stream, size_t bytes, void **workspace)
{
    if (bytes > stream->workspace_bytes) {
        /* Forgotten before it is freed, in case another thread forks in between. */
        void *outgrown = stream->workspace;
        stream->workspace_bytes = 0;
        stream->workspace = NULL;
        device_free(stream->settings.device, outgrown);
        TRY(device_alloc(stream->settings.device, bytes, &stream->workspace));
        stream->workspace_bytes = bytes;
    }
    *workspace = stream->workspace;
    return PUMICE_OK;
}

pumice_status pumice_alloc(pumice_stream *stream, size_t bytes, void **memory)
{
    if (!stream || !memory)
        return fail(PUMICE_INVALID, "alloc: the %s is NULL", stream ? "output" : "stream");
    return device_alloc(stream->settings.device, bytes, memory);
}

static pumice_status free_in_order(pumice_stream *stream, void *payload)
{
    device_free(stream->settings.device, *(void **)payload);
    return PUMICE_OK;
}

void pumice_free(pumice_stream *stream, void *memory)
{
    if (stream && memory)
        (void)stream_submit(stream, free_in_order, &memory, sizeof memory);
}

typedef struct copy_request {
    const void *source;
    void *destination;
    size_t bytes;
} copy_request;

static pumice_status copy_in_order(pumice_stream *stream, void *payload)
{
    const copy_request *copy = payload;
    return stream_table(stream)->copy(stream, copy->source, copy->bytes, copy->destination);
}

pumice_status pumice_memcpy(pumice_stream *stream, const void *source, size_t bytes, void *destination)
{
    TRY(stream_check_immediate("memcpy", stream));
    if (bytes == 0)
        return PUMICE_OK;
    if (!source || !destination)
        return fail(PUMICE_INVALID, "memcpy: the %s is NULL", source ? "destination" : "source");
    const uintptr_t from = (uintptr_t)source;
    const uintptr_t to = (uintptr_t)destination;
    const size_t distance = from < to ? to - from : from - to;
    if (distance < bytes)
        return fail(PUMICE_INVALID, "memcpy: ranges of %zu bytes that begin %zu apart overlap", bytes,
                    distance);
    copy_request copy = {source, destination, bytes};
    return stream_submit(stream, copy_in_order, &copy, sizeof copy);
}
