/* Events: the rules that hold on every device. */
#include "base/status.h"
#include "runtime/device.h"

static pumice_status check_event(const char *call, const pumice_event *event, const pumice_device *device)
{
    if (!event)
        return fail(PUMICE_INVALID, "%s: an event is NULL", call);
    if (device && event->device != device)
        return fail(PUMICE_INVALID, "%s: an event of %s cannot be used on %s", call, event->device->info.name,
                    device->info.name);
    return PUMICE_OK;
}

pumice_status pumice_event_create(pumice_stream *stream, pumice_event **event)
{
    if (!stream || !event)
        return fail(PUMICE_INVALID, "event_create: the %s is NULL", stream ? "output" : "stream");
    return stream_table(stream)->event_create(stream->settings.device, event);
}

void pumice_event_destroy(pumice_event *event)
{
    if (event)
        event->device->table->event_destroy(event);
}

pumice_status pumice_event_mark(pumice_stream *stream, pumice_event *event)
{
    TRY(stream_check_immediate("event_mark", stream));
    TRY(check_event("event_mark", event, stream->settings.device));
    return stream_table(stream)->event_mark(stream, event);
}

pumice_status pumice_event_wait(pumice_event *event)
{
    TRY(check_event("event_wait", event, NULL));
    return event->device->table->event_wait(event);
}

pumice_status pumice_stream_wait_event(pumice_stream *stream, pumice_event *event)
{
    TRY(stream_check_immediate("stream_wait_event", stream));
    TRY(check_event("stream_wait_event", event, NULL));
    if (event->device->table != stream_table(stream))
        return pumice_event_wait(event);
    return stream_table(stream)->stream_wait_event(stream, event);
}

pumice_status pumice_event_seconds(pumice_event *start, pumice_event *end, double *seconds)
{
    TRY(check_event("event_seconds", start, NULL));
    TRY(check_event("event_seconds", end, start->device));
    if (!seconds)
        return fail(PUMICE_INVALID, "event_seconds: the output is NULL");
    return start->device->table->event_seconds(start, end, seconds);
}
