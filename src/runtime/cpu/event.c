/* CPU events. Each mark is an object of its own, so that an event can be marked again, or destroyed, while
 * streams still hold its earlier marks. */
#include "runtime/cpu/event.h"

#include "base/status.h"
#include "runtime/device.h"

#include <stdlib.h>

typedef struct mark {
    _Atomic int holders;
    uint32_t generation;
    beacon reached;
    int64_t nanoseconds;
} mark;

typedef struct cpu_event {
    pumice_event base;
    turn turn;
    mark *latest; /* NULL until marked */
} cpu_event;

static void release(mark *m)
{
    if (m && atomic_fetch_sub(&m->holders, 1) == 1)
        free(m);
}

static mark *hold_latest(pumice_event *event)
{
    cpu_event *e = (cpu_event *)event;
    turn_take(&e->turn);
    mark *m = e->latest;
    if (m)
        atomic_fetch_add(&m->holders, 1);
    turn_release(&e->turn);
    return m;
}

/* Also releases the mark. */
static pumice_status await(mark *m, int64_t *nanoseconds)
{
    const bool lost = m->generation != process_generation && !atomic_load(&m->reached.value);
    if (!lost) {
        beacon_await_change(&m->reached, 0);
        *nanoseconds = m->nanoseconds;
    }
    release(m);
    return lost ? fail(PUMICE_INVALID, "event: its mark was still queued when the process forked")
                : PUMICE_OK;
}

static pumice_status reach_in_order(pumice_stream *stream, void *payload)
{
    (void)stream;
    mark *m = *(mark **)payload;
    m->nanoseconds = clock_nanoseconds();
    beacon_set(&m->reached, 1);
    release(m);
    return PUMICE_OK;
}

static pumice_status await_in_order(pumice_stream *stream, void *payload)
{
    (void)stream;
    int64_t nanoseconds;
    return await(*(mark **)payload, &nanoseconds);
}

pumice_status cpu_event_create(pumice_device *device, pumice_event **event)
{
    cpu_event *e = calloc(1, sizeof *e);
    if (!e)
        return fail(PUMICE_OUT_OF_MEMORY, "event_create: no memory for an event");
    e->base.device = device;
    *event = &e->base;
    return PUMICE_OK;
}

void cpu_event_destroy(pumice_event *event)
{
    release(((cpu_event *)event)->latest);
    free(event);
}

pumice_status cpu_event_mark(pumice_stream *stream, pumice_event *event)
{
    mark *m = malloc(sizeof *m);
    if (!m)
        return fail(PUMICE_OUT_OF_MEMORY, "event_mark: no memory for a mark");
    *m = (mark){.holders = 2, .generation = process_generation}; /* the stream and the event */
    /* Submitted before the event shows it, so that no wait for it can get ahead of it in this stream. */
    const pumice_status status = stream_submit(stream, reach_in_order, &m, sizeof(mark *));
    if (status != PUMICE_OK) {
        free(m);
        return status;
    }
    cpu_event *e = (cpu_event *)event;
    turn_take(&e->turn);
    mark *earlier = e->latest;
    e->latest = m;
    turn_release(&e->turn);
    release(earlier);
    return PUMICE_OK;
}

pumice_status cpu_event_wait(pumice_event *event)
{
    mark *m = hold_latest(event);
    int64_t nanoseconds;
    return m ? await(m, &nanoseconds) : PUMICE_OK;
}

pumice_status cpu_stream_wait_event(pumice_stream *stream, pumice_event *event)
{
    mark *m = hold_latest(event);
    return m ? stream_submit(stream, await_in_order, &m, sizeof(mark *)) : PUMICE_OK;
}

static pumice_status time_of(pumice_event *event, const char *name, int64_t *nanoseconds)
{
    mark *m = hold_latest(event);
    return m ? await(m, nanoseconds)
             : fail(PUMICE_INVALID, "event_seconds: the %s event was never marked", name);
}

pumice_status cpu_event_seconds(pumice_event *start, pumice_event *end, double *seconds)
{
    int64_t from;
    int64_t to;
    TRY(time_of(start, "start", &from));
    TRY(time_of(end, "end", &to));
    *seconds = (double)(to - from) * 1e-9;
    return PUMICE_OK;
}
