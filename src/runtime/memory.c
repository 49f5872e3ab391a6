/* Memory: the rules that hold on every device. */
#include "runtime/gpu/memory.h"
#include "base/status.h"
#include "runtime/device.h"

#include <stdarg.h>
#include <stdio.h>

static pumice_status allocate(pumice_device *device, memory_request request, void **memory)
{
    if (request.bytes > 0)
        return device->table->alloc(device, &request, memory);
    *memory = NULL;
    return PUMICE_OK;
}

pumice_status device_alloc(pumice_device *device, size_t bytes, void **memory)
{
    return allocate(device, (memory_request){.bytes = bytes}, memory);
}

void device_free(pumice_device *device, void *memory)
{
    if (memory)
        device->table->free(device, NULL, memory);
}

pumice_status stream_alloc(pumice_stream *stream, size_t bytes, void **memory)
{
    return allocate(stream->settings.device, (memory_request){.bytes = bytes, .first_user = stream}, memory);
}

void stream_free(pumice_stream *stream, void *memory)
{
    pumice_device *owner = gpu_memory_at(memory).device;
    if (owner && owner != stream->settings.device) {
        (void)stream_finish(stream);
        device_free(owner, memory);
    } else if (memory) {
        stream_table(stream)->free(stream->settings.device, stream, memory);
    }
}

pumice_status stream_check_memory(pumice_stream *stream, const void *memory, size_t bytes)
{
    return stream_table(stream)->check_memory(stream->settings.device, memory, bytes);
}

pumice_status stream_check_named(pumice_stream *stream, const void *memory, size_t bytes, const char *name,
                                 ...)
{
    const pumice_status status = stream_check_memory(stream, memory, bytes);
    if (status == PUMICE_OK)
        return status;
    char text[256];
    va_list arguments;
    va_start(arguments, name);
    (void)vsnprintf(text, sizeof text, name, arguments);
    va_end(arguments);
    return fail(status, "%s: %s", text, pumice_last_error());
}

pumice_status stream_workspace(pumice_stream *stream, size_t bytes, void **workspace)
{
    if (bytes > stream->workspace_bytes) {
        /* Forgotten before it is freed, in case another thread forks in between. */
        void *outgrown = stream->workspace;
        stream->workspace_bytes = 0;
        stream->workspace = NULL;
        stream_free(stream, outgrown);
        TRY(stream_alloc(stream, bytes, &stream->workspace));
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

pumice_status pumice_alloc_pinned(pumice_stream *stream, size_t bytes, void **memory)
{
    if (!stream || !memory)
        return fail(PUMICE_INVALID, "alloc_pinned: the %s is NULL", stream ? "output" : "stream");
    return allocate(stream->settings.device, (memory_request){.bytes = bytes, .pinned = true}, memory);
}

static pumice_status free_in_order(pumice_stream *stream, void *payload)
{
    stream_free(stream, *(void **)payload);
    return PUMICE_OK;
}

void pumice_free(pumice_stream *stream, void *memory)
{
    if (stream && memory)
        (void)stream_submit(stream, free_in_order, (void *)&memory, sizeof memory);
}

pumice_status pumice_device_memory(pumice_device *device, pumice_memory_usage *usage)
{
    if (!device || !usage)
        return fail(PUMICE_INVALID, "device_memory: the %s is NULL", device ? "output" : "device");
    *usage = device->table->usage ? device->table->usage(device) : (pumice_memory_usage){0};
    return PUMICE_OK;
}

void pumice_device_trim(pumice_device *device)
{
    if (device && device->table->trim)
        device->table->trim(device);
}

pumice_status stream_copy(pumice_stream *stream, const void *source, size_t bytes, void *destination)
{
    return bytes > 0 ? stream_table(stream)->copy(stream, source, bytes, destination) : PUMICE_OK;
}

typedef struct copy_request {
    const void *source;
    void *destination;
    size_t bytes;
} copy_request;

static pumice_status copy_in_order(pumice_stream *stream, void *payload)
{
    const copy_request *copy = payload;
    return stream_copy(stream, copy->source, copy->bytes, copy->destination);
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
    /* A GPU's copy reaches more than its kernels do, and makes its own checks. */
    if (!stream->settings.gpu &&
        (stream_check_memory(stream, source, bytes) || stream_check_memory(stream, destination, bytes)))
        return fail(PUMICE_INVALID, "memcpy: %s", pumice_last_error());
    copy_request copy = {source, destination, bytes};
    return stream_submit(stream, copy_in_order, &copy, sizeof copy);
}
