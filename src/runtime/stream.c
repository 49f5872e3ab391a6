/* Streams: the rules that hold on every device. */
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
    const bool for_cpu = chosen.threads != 0 || chosen.cores || chosen.executor || chosen.asynchronous;
    if (!chosen.device)
        TRY(default_device(for_cpu, &chosen.device));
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

pumice_status stream_finish(pumice_stream *stream)
{
    return stream->settings.gpu ? stream_table(stream)->wait(stream) : PUMICE_OK;
}
