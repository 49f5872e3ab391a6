/* The CPU's entries for events in the device table. */
#ifndef SRC_RUNTIME_CPU_EVENT_H
#define SRC_RUNTIME_CPU_EVENT_H

#include <pumice/stream.h>

pumice_status cpu_event_create(pumice_device *device, pumice_event **event);
void cpu_event_destroy(pumice_event *event);
pumice_status cpu_event_mark(pumice_stream *stream, pumice_event *event);
pumice_status cpu_event_wait(pumice_event *event);
pumice_status cpu_stream_wait_event(pumice_stream *stream, pumice_event *event);
pumice_status cpu_event_seconds(pumice_event *start, pumice_event *end, double *seconds);

#endif
