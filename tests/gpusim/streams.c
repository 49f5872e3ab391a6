/* Streams, events and graphs. Work runs only when something waits for it, and then only what that depends on.
 */
#include "core.h"

#include <sched.h>
#include <string.h>
#include <time.h>

typedef struct event_work {
    work base;
    event *marked;
    stream *awaited;
    int64_t mark;
} event_work;

stream *stream_of(chip *c, void *handle)
{
    if (handle != NULL || c == NULL)
        return object_as(STREAM, handle);
    if (c->default_stream == NULL) {
        c->default_stream = object_make(STREAM, c, sizeof(stream));
        live_objects--;
    }
    return c->default_stream;
}

void stream_push(stream *s, const work *w)
{
    work *copy = memcpy(allocated(malloc(w->bytes)), w, w->bytes);
    copy->next = NULL;
    copy->chip = s->base.chip;
    *(s->first == NULL ? &s->first : &s->last->next) = copy;
    s->last = copy;
    s->queued++;
    s->asked = false;
}

/* False if the stream's next work cannot finish yet. */
static bool advance(stream *s)
{
    work *w = s->first;
    if (!w->run(w))
        return false;
    s->first = w->next;
    s->done++;
    free(w);
    return true;
}

void stream_run(stream *s, int64_t until)
{
    while (s->done < until) {
        if (advance(s))
            continue;
        /* A kernel polls, for something that another stream or another process will write. */
        for (object *o = newest_object; o != NULL; o = o->older) {
            stream *other = object_as(STREAM, o);
            if (other != NULL && other != s && !other->capturing && other->first != NULL)
                (void)advance(other);
        }
        sched_yield();
    }
    memory_expose(NULL);
}

void streams_finish(const chip *c)
{
    for (object *o = newest_object; o != NULL; o = o->older) {
        stream *s = object_as(STREAM, o);
        if (s != NULL && o->chip == c && !s->capturing)
            stream_run(s, s->queued);
    }
}

static bool reach_mark(work *w)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    ((event_work *)w)->marked->milliseconds = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
    return true;
}

void event_mark(event *e, stream *s)
{
    stream_push(s, &(event_work){.base = {.run = reach_mark, .bytes = sizeof(event_work)}, .marked = e}.base);
    e->marked_on = s;
    e->mark = s->queued;
    e->asked = false;
}

static bool await_mark(work *w)
{
    const event_work *waiting = (event_work *)w;
    while (waiting->awaited->done < waiting->mark)
        if (!advance(waiting->awaited))
            return false;
    return true;
}

void stream_await(stream *s, const event *e)
{
    const event_work w = {{.run = await_mark, .bytes = sizeof w}, NULL, e->marked_on, e->mark};
    if (e->marked_on != NULL)
        stream_push(s, &w.base);
}

stream *graph_copy(int kind, const stream *from)
{
    stream *graph = object_make(kind, from->base.chip, sizeof *graph);
    for (const work *w = from->first; w != NULL; w = w->next)
        stream_push(graph, w);
    return graph;
}

void graph_clear(stream *graph)
{
    for (work *w; (w = graph->first) != NULL; free(w))
        graph->first = w->next;
    graph->done = graph->queued;
}
