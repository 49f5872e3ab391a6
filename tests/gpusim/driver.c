/* The calls that the two drivers have alike. */
#include "exports.h"

#include <stdio.h>

DRIVER_CALLS(AS_DECLARATION)
EXTRA_CALLS(AS_DECLARATION)

#define CALL(field) DRIVER_CALL(name_of_##field)

/* Starts a call that works on the thread's current chip, `here`. */
#define CHIP_CALL(field)                                                                                     \
    CALL(field);                                                                                             \
    chip *here = current_chip(VENDOR);                                                                       \
    REQUIRE(here != NULL, ERROR_CONTEXT)

/* And on one of its streams, `s`. */
#define STREAM_CALL(field, handle)                                                                           \
    CHIP_CALL(field);                                                                                        \
    stream *s = stream_of(here, handle);                                                                     \
    REQUIRE(s != NULL && s->base.chip == here, ERROR_HANDLE)

/* A call that destroys something does so even when it reports a failure, as after a lost device. */
#define ENDING_CALL(field) __attribute__((cleanup(call_end))) const int refused = call_begin(name_of_##field)

const char *error_text(int error)
{
    return error == 0                      ? "no error"
           : error == DRIVER_OUT_OF_MEMORY ? "out of memory"
           : error == ERROR_NO_DEVICE      ? "no device is detected"
           : error == ERROR_ADDRESS        ? "an illegal memory access was encountered"
                                           : "the simulator refused the call";
}

int sim_init(unsigned flags)
{
    NAMED_CALL(name_of_init, noted(refused));
    return noted(flags != 0 ? ERROR_VALUE : chips_start(VENDOR));
}

int sim_version(int *version)
{
    NAMED_CALL(name_of_version, noted(refused));
    *version = (int)strtol(IS_HIP ? setting("GPUSIM_HIP_VERSION", "60342134")
                                  : setting("GPUSIM_CUDA_VERSION", "13000"),
                           NULL, 10);
    return 0;
}

int sim_device_count(int *count)
{
    CALL(device_count);
    *count = chip_count(VENDOR);
    return 0;
}

int sim_device_get(int *device, int ordinal)
{
    CALL(device_get);
    REQUIRE(chip_at(VENDOR, ordinal) != NULL, ERROR_DEVICE);
    *device = ordinal;
    return 0;
}

int sim_device_name(char *name, int size, int device)
{
    CALL(device_name);
    REQUIRE(chip_at(VENDOR, device) != NULL, ERROR_DEVICE);
    (void)snprintf(name, (size_t)size, "Simulated GPU");
    return 0;
}

int sim_device_attribute(int *value, int attribute, int device)
{
    CALL(device_attribute);
    const chip *c = chip_at(VENDOR, device);
    REQUIRE(c != NULL, ERROR_DEVICE);
#define ANSWER(field, cuda, cuda_name, hip, hip_name)                                                        \
    if (attribute == (IS_HIP ? (hip) : (cuda)))                                                              \
        return *value = c->attributes.field, 0;
    DEVICE_ATTRIBUTES(ANSWER)
    REQUIRE(!IS_HIP && (attribute == CUDA_MAJOR || attribute == CUDA_MINOR), ERROR_VALUE);
    const int number = (int)strtol(c->arch + sizeof "sm_" - 1, NULL, 10);
    *value = attribute == CUDA_MAJOR ? number / 10 : number % 10;
    return 0;
}

int sim_device_memory(size_t *bytes, int device)
{
    CALL(device_memory);
    REQUIRE(chip_at(VENDOR, device) != NULL, ERROR_DEVICE);
    *bytes = chip_at(VENDOR, device)->memory_bytes;
    return 0;
}

int sim_alloc(void **address, size_t bytes)
{
    CHIP_CALL(alloc);
    return noted(memory_alloc(here, false, bytes, address));
}

int sim_alloc_pinned(void **address, size_t bytes, unsigned flags)
{
    CHIP_CALL(alloc_pinned);
    return noted(flags > (PINNED_PORTABLE | PINNED_MAPPED) ? ERROR_VALUE
                                                           : memory_alloc(here, true, bytes, address));
}

int sim_free(void *address)
{
    ENDING_CALL(free);
    return noted(memory_free(false, false, address) ?: refused);
}

int sim_free_pinned(void *address)
{
    ENDING_CALL(free_pinned);
    return noted(memory_free(true, false, address) ?: refused);
}

int sim_ipc_export(ipc_handle *handle, void *address)
{
    CALL(ipc_export);
    return noted(memory_export(address, handle));
}

int sim_ipc_open(void **address, ipc_handle handle, unsigned flags)
{
    CHIP_CALL(ipc_open);
    return noted(flags > 1 ? ERROR_VALUE : memory_import(here, &handle, address));
}

int sim_ipc_close(void *address)
{
    ENDING_CALL(ipc_close);
    return noted(memory_free(false, true, address) ?: refused);
}

typedef struct copy_work {
    work base;
    void *to;
    const void *from;
    size_t bytes;
} copy_work;

static bool run_copy(work *w)
{
    const copy_work *copy = (copy_work *)w;
    memory_copy(copy->to, copy->from, copy->bytes);
    return true;
}

/* Even a copy of ordinary host memory stays pending, as it may on hardware. */
int queue_copy(void *to, const void *from, size_t bytes, void *handle)
{
    stream *s = stream_of(current_chip(VENDOR), handle);
    REQUIRE(s != NULL && s->base.chip == current_chip(VENDOR), ERROR_HANDLE);
    const char *ends[] = {to, from};
    for (int i = 0; i < COUNT_OF(ends); i++) {
        const allocation *a = memory_at(ends[i]);
        REQUIRE(a == NULL || (bytes <= (size_t)(a->address + a->bytes - ends[i]) &&
                              (a->pinned || a->chip->vendor == VENDOR)),
                ERROR_VALUE);
        REQUIRE(a != NULL || !s->capturing, ERROR_CAPTURING);
    }
    stream_push(s, &(copy_work){{.run = run_copy, .bytes = sizeof(copy_work)}, to, from, bytes}.base);
    return 0;
}

int sim_stream_create(void **handle, unsigned flags)
{
    CHIP_CALL(stream_create);
    REQUIRE(flags <= STREAM_NON_BLOCKING, ERROR_VALUE);
    *handle = object_make(STREAM, here, sizeof(stream));
    return 0;
}

int sim_stream_destroy(void *handle)
{
    ENDING_CALL(stream_destroy);
    stream *s = object_as(STREAM, handle);
    REQUIRE(s != NULL, ERROR_HANDLE);
    s->capturing ? graph_clear(s) : stream_run(s, s->queued);
    object_end(&s->base);
    return noted(refused);
}

int sim_stream_wait(void *handle)
{
    STREAM_CALL(stream_wait, handle);
    REQUIRE(!s->capturing, ERROR_CAPTURING);
    stream_run(s, s->queued);
    return 0;
}

/* The first question about pending work finds it unfinished, and the second finished. */
static int query(stream *s, int64_t until, bool *asked)
{
    if (s != NULL && s->done < until && !*asked)
        return *asked = true, noted(DRIVER_NOT_READY);
    if (s != NULL)
        stream_run(s, until);
    return 0;
}

int sim_stream_query(void *handle)
{
    STREAM_CALL(stream_query, handle);
    REQUIRE(!s->capturing, ERROR_CAPTURING);
    return query(s, s->queued, &s->asked);
}

/* HIP would read freed memory. */
static event *event_to_ask(void *handle)
{
    event *e = object_as(EVENT, handle);
    if (IS_HIP && e != NULL && e->marked_on != NULL && object_as(STREAM, e->marked_on) == NULL)
        complain("an event was used after the stream that it was marked on was destroyed");
    return e;
}

int sim_stream_wait_event(void *handle, void *awaited, unsigned flags)
{
    STREAM_CALL(stream_wait_event, handle);
    const event *e = event_to_ask(awaited);
    REQUIRE(e != NULL && e->base.chip->vendor == VENDOR && flags == 0, ERROR_HANDLE);
    REQUIRE(!s->capturing, ERROR_CAPTURING);
    stream_await(s, e);
    return 0;
}

int sim_event_create(void **handle, unsigned flags)
{
    CHIP_CALL(event_create);
    event *e = *handle = object_make(EVENT, here, sizeof *e);
    e->timed = (flags & EVENT_UNTIMED) == 0;
    return 0;
}

int sim_event_destroy(void *handle)
{
    ENDING_CALL(event_destroy);
    REQUIRE(object_as(EVENT, handle) != NULL, ERROR_HANDLE);
    object_end(handle);
    return noted(refused);
}

int sim_event_mark(void *marked, void *handle)
{
    STREAM_CALL(event_mark, handle);
    event *e = object_as(EVENT, marked);
    REQUIRE(e != NULL && e->base.chip == here, ERROR_HANDLE);
    REQUIRE(!s->capturing, ERROR_CAPTURING);
    event_mark(e, s);
    return 0;
}

int sim_event_query(void *handle)
{
    CALL(event_query);
    event *e = event_to_ask(handle);
    REQUIRE(e != NULL, ERROR_HANDLE);
    return query(e->marked_on, e->mark, &e->asked);
}

int sim_event_wait(void *handle)
{
    CALL(event_wait);
    const event *e = event_to_ask(handle);
    REQUIRE(e != NULL, ERROR_HANDLE);
    return query(e->marked_on, e->mark, &(bool){true});
}

int sim_event_milliseconds(float *milliseconds, void *start, void *end)
{
    CALL(event_milliseconds);
    const event *ends[] = {object_as(EVENT, start), object_as(EVENT, end)};
    for (int i = 0; i < COUNT_OF(ends); i++) {
        REQUIRE(ends[i] != NULL && ends[i]->timed && ends[i]->marked_on != NULL, ERROR_HANDLE);
        REQUIRE(ends[i]->marked_on->done >= ends[i]->mark, DRIVER_NOT_READY);
    }
    *milliseconds = (float)(ends[1]->milliseconds - ends[0]->milliseconds);
    return 0;
}

int sim_module_load(void **handle, const void *image)
{
    CHIP_CALL(module_load);
    return noted(module_load(here, image, (module **)handle));
}

int sim_module_unload(void *handle)
{
    ENDING_CALL(module_unload);
    REQUIRE(object_as(MODULE, handle) != NULL, ERROR_HANDLE);
    module_unload(handle);
    return noted(refused);
}

int sim_module_function(void **handle, void *from, const char *name)
{
    CALL(module_function);
    REQUIRE(object_as(MODULE, from) != NULL, ERROR_HANDLE);
    return noted(module_function(from, name, (function **)handle));
}

int sim_launch(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
               unsigned block_y, unsigned block_z, unsigned shared_bytes, void *handle, void **parameters,
               void **extra)
{
    STREAM_CALL(launch, handle);
    function *f = object_as(FUNCTION, kernel);
    REQUIRE(f != NULL && f->base.chip == here && object_as(MODULE, f->from) != NULL, ERROR_HANDLE);
    REQUIRE(shared_bytes == 0 && extra == NULL, ERROR_VALUE); /* neither is simulated */
    return noted(grid_launch(s, f, (struct gpusim_index){grid_x, grid_y, grid_z},
                             (struct gpusim_index){block_x, block_y, block_z}, parameters));
}

int sim_capture_begin(void *handle, int mode)
{
    STREAM_CALL(capture_begin, handle);
    REQUIRE(handle != NULL && !s->capturing && mode <= CAPTURE_RELAXED, ERROR_CAPTURING);
    stream_run(s, s->queued);
    s->capturing = true;
    return 0;
}

int sim_capture_end(void *handle, void **graph)
{
    STREAM_CALL(capture_end, handle);
    REQUIRE(s->capturing, ERROR_VALUE);
    *graph = graph_copy(GRAPH, s);
    graph_clear(s);
    s->capturing = false;
    return 0;
}

static int end_graph(int kind, void *handle, int refused)
{
    REQUIRE(object_as(kind, handle) != NULL, ERROR_HANDLE);
    graph_clear(handle);
    object_end(handle);
    return noted(refused);
}

int sim_graph_destroy(void *handle)
{
    ENDING_CALL(graph_destroy);
    return end_graph(GRAPH, handle, refused);
}

int sim_replay_destroy(void *handle)
{
    ENDING_CALL(replay_destroy);
    return end_graph(REPLAY, handle, refused);
}

int sim_replay_create(void **handle, void *graph, unsigned long long flags)
{
    CALL(replay_create);
    REQUIRE(object_as(GRAPH, graph) != NULL && flags == 0, ERROR_VALUE);
    *handle = graph_copy(REPLAY, graph);
    return 0;
}

int sim_replay_launch(void *replay, void *handle)
{
    STREAM_CALL(replay_launch, handle);
    const stream *graph = object_as(REPLAY, replay);
    REQUIRE(graph != NULL && graph->base.chip == here, ERROR_HANDLE);
    for (const work *w = graph->first; w != NULL; w = w->next)
        stream_push(s, w);
    return 0;
}
