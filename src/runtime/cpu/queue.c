/* A ring of work with one writer and one reader. */
#include "runtime/cpu/queue.h"

#include "base/size.h"
#include "base/status.h"
#include "runtime/cpu/thread.h"
#include "runtime/sync.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An entry that begins near the end of the ring runs on into spare room, so that none is in two pieces. */
enum { RING_BYTES = 1 << 20, MAX_ENTRY_BYTES = 1 << 16 };

typedef struct entry {
    stream_work work; /* NULL ends the thread */
    uint32_t bytes;   /* with the payload */
    uint32_t float_mode;
    alignas(CACHE_LINE) unsigned char payload[];
} entry;

struct work_queue {
    alignas(CACHE_LINE) beacon written; /* both count bytes, and wrap */
    alignas(CACHE_LINE) beacon done;
    pumice_stream *stream;
    int core;
    pthread_t thread;
    uint32_t generation; /* of the process in which the thread runs */
    pumice_status failure;
    char message[MESSAGE_BYTES];
    alignas(CACHE_LINE) unsigned char ring[RING_BYTES + MAX_ENTRY_BYTES];
};

static entry *entry_at(work_queue *queue, uint32_t position)
{
    return (entry *)(queue->ring + position % RING_BYTES);
}

static void keep_first_failure(work_queue *queue, pumice_status status)
{
    if (status != PUMICE_OK && queue->failure == PUMICE_OK) {
        queue->failure = status;
        (void)snprintf(queue->message, sizeof queue->message, "%s", pumice_last_error());
    }
}

static void *serve(void *argument)
{
    work_queue *queue = argument;
    pthread_setname_np(pthread_self(), "pumice-stream");
    for (uint32_t position = 0;;) {
        beacon_await_change(&queue->written, position);
        entry *next = entry_at(queue, position);
        if (!next->work)
            return NULL;
        float_mode_set(next->float_mode);
        keep_first_failure(queue, next->work(queue->stream, next->payload));
        position += next->bytes;
        beacon_set(&queue->done, position);
    }
}

/* Starts the thread unless this process has it. What a parent had queued may be half done, so it is dropped.
 */
static pumice_status ensure_thread(work_queue *queue)
{
    if (queue->generation == process_generation)
        return PUMICE_OK;
    if (queue->written.value != queue->done.value)
        keep_first_failure(queue,
                           fail(PUMICE_INVALID, "stream: work that was queued when the process forked did "
                                                "not finish in the child; wait for a stream before forking"));
    queue->written = (beacon){0};
    queue->done = (beacon){0};
    TRY(thread_start(queue->core, serve, queue, &queue->thread));
    queue->generation = process_generation;
    return PUMICE_OK;
}

static void await_room(work_queue *queue, uint32_t bytes)
{
    const uint32_t written = atomic_load(&queue->written.value);
    for (uint32_t done = atomic_load(&queue->done.value); written - done > RING_BYTES - bytes;)
        done = beacon_await_change(&queue->done, done);
}

pumice_status queue_push(work_queue *queue, stream_work work, void *payload, size_t bytes)
{
    TRY(ensure_thread(queue));
    if (bytes > MAX_ENTRY_BYTES - sizeof(entry)) {
        await_room(queue, RING_BYTES);
        keep_first_failure(queue, work(queue->stream, payload));
        return PUMICE_OK;
    }
    const uint32_t entry_bytes = (uint32_t)(sizeof(entry) + whole_lines(bytes));
    await_room(queue, entry_bytes);
    const uint32_t position = atomic_load(&queue->written.value);
    entry *last = entry_at(queue, position);
    *last = (entry){.work = work, .bytes = entry_bytes, .float_mode = float_mode_get()};
    if (bytes > 0)
        memcpy(last->payload, payload, bytes);
    beacon_set(&queue->written, position + entry_bytes);
    return PUMICE_OK;
}

pumice_status queue_wait(work_queue *queue)
{
    TRY(ensure_thread(queue));
    await_room(queue, RING_BYTES);
    const pumice_status failure = queue->failure;
    queue->failure = PUMICE_OK;
    return failure == PUMICE_OK ? PUMICE_OK : fail(failure, "%s", queue->message);
}

pumice_status queue_create(pumice_stream *stream, int core, work_queue **queue)
{
    work_queue *q = aligned_alloc(CACHE_LINE, sizeof *q);
    if (!q)
        return fail(PUMICE_OUT_OF_MEMORY, "stream_create: no memory for a queue");
    memset(q, 0, offsetof(work_queue, ring));
    q->stream = stream;
    q->core = core;
    const pumice_status status = ensure_thread(q);
    if (status == PUMICE_OK)
        *queue = q;
    else
        free(q);
    return status;
}

void queue_destroy(work_queue *queue)
{
    if (queue && queue->generation == process_generation && queue_push(queue, NULL, NULL, 0) == PUMICE_OK)
        pthread_join(queue->thread, NULL);
    free(queue);
}
