/* The CPU's device table: its memory and its streams. */
#include "runtime/cpu/device.h"

#include "base/size.h"
#include "base/status.h"
#include "runtime/cpu/cgroup.h"
#include "runtime/cpu/event.h"
#include "runtime/cpu/pool.h"
#include "runtime/cpu/queue.h"
#include "runtime/cpu/thread.h"
#include "runtime/device.h"
#include "runtime/gpu/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, COPY_PIECE = 256 << 10 };

typedef struct cpu_stream {
    pumice_stream base;
    thread_pool *pool; /* NULL with one thread */
    work_queue *queue; /* NULL unless asynchronous */
} cpu_stream;

static pumice_status cpu_alloc(pumice_device *device, const memory_request *request, void **memory)
{
    const size_t bytes = request->bytes;
    const bool large = bytes >= HUGE_PAGE;
    void *block;
    if (bytes > (size_t)MAX_ELEMENTS || posix_memalign(&block, large ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return fail(PUMICE_OUT_OF_MEMORY,
                    "cannot allocate %zu bytes on the CPU, which has %" PRId64 " in all", bytes,
                    device->info.memory_bytes);
    if (large)
        (void)madvise(block, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE); /* refusal costs only time */
    *memory = block;
    return PUMICE_OK;
}

static void cpu_free(pumice_device *device, pumice_stream *after, void *memory)
{
    (void)device, (void)after;
    free(memory);
}

static pumice_status cpu_check_memory(pumice_device *device, const void *memory, size_t bytes)
{
    (void)device, (void)bytes;
    const owned_memory owned = gpu_memory_at(memory);
    if (owned.device && !owned.pinned)
        return fail(PUMICE_INVALID, "%p is memory of %s, but the stream is on the CPU", memory,
                    owned.device->info.name);
    return PUMICE_OK;
}

static pumice_status check_options(const pumice_stream_options *options)
{
    if (options->threads < 0 || options->threads > MAX_THREADS)
        return fail(PUMICE_INVALID, "stream_create: %d threads; it must be 0, for the default, or 1 to %d",
                    options->threads, MAX_THREADS);
    if (!options->cores)
        return PUMICE_OK;
    if (options->threads == 0)
        return fail(PUMICE_INVALID, "stream_create: `cores` needs `threads`, which is its length");
    if (options->executor)
        return fail(PUMICE_INVALID, "stream_create: `cores` cannot bind the threads of a lent executor");
    for (int i = 0; i < options->threads; i++)
        TRY(thread_check_core(options->cores[i]));
    return PUMICE_OK;
}

static void cpu_stream_destroy(pumice_stream *stream)
{
    cpu_stream *s = (cpu_stream *)stream;
    queue_destroy(s->queue);
    pool_destroy(s->pool);
    free(s);
}

static pumice_status cpu_stream_create(const pumice_stream_options *options, pumice_stream **stream)
{
    TRY(check_options(options));
    cpu_stream *s = calloc(1, sizeof *s);
    if (!s)
        return fail(PUMICE_OUT_OF_MEMORY, "stream_create: no memory for a stream");
    const int threads = options->threads ? options->threads : options->device->info.threads;
    s->base.settings.threads = threads;
    s->base.settings.queued = options->asynchronous;

    pumice_status status = PUMICE_OK;
    if (threads > 1)
        status = pool_create(threads, options->cores, options->executor, &s->pool);
    if (status == PUMICE_OK && options->asynchronous)
        status = queue_create(&s->base, options->cores ? options->cores[0] : ANY_CORE, &s->queue);
    if (status == PUMICE_OK)
        *stream = &s->base;
    else
        cpu_stream_destroy(&s->base);
    return status;
}

static pumice_status cpu_enqueue(pumice_stream *stream, stream_work work, void *payload, size_t bytes)
{
    return queue_push(((cpu_stream *)stream)->queue, work, payload, bytes);
}

static pumice_status cpu_wait(pumice_stream *stream)
{
    return stream->settings.queued ? queue_wait(((cpu_stream *)stream)->queue) : PUMICE_OK;
}

void cpu_parallel(pumice_stream *stream, int workers, int64_t count, cpu_task task, void *context)
{
    const int64_t useful = min64(min64(workers, stream->settings.threads), count);
    if (useful > 1) {
        pool_run(((cpu_stream *)stream)->pool, (int)useful, count, task, context);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        task(context, i, 0);
}

typedef struct copy_job {
    const char *source;
    char *destination;
    int64_t bytes, pieces;
} copy_job;

static void copy_piece(void *context, int64_t piece, int worker)
{
    (void)worker;
    const copy_job *copy = context;
    const int64_t begin = even_split(copy->bytes, copy->pieces, piece);
    const int64_t end = even_split(copy->bytes, copy->pieces, piece + 1);
    memcpy(copy->destination + begin, copy->source + begin, (size_t)(end - begin));
}

/* Pieces are as large as can be, since memcpy bypasses the cache only for large ones. */
static pumice_status cpu_copy(pumice_stream *stream, const void *source, size_t bytes, void *destination)
{
    const int64_t pieces = min64(ceil_div((int64_t)bytes, COPY_PIECE), stream->settings.threads);
    copy_job copy = {source, destination, (int64_t)bytes, pieces};
    cpu_parallel(stream, (int)pieces, pieces, copy_piece, &copy);
    return PUMICE_OK;
}

static const device_table cpu_table = {
    .alloc = cpu_alloc,
    .free = cpu_free,
    .check_memory = cpu_check_memory,
    .stream_create = cpu_stream_create,
    .stream_destroy = cpu_stream_destroy,
    .enqueue = cpu_enqueue,
    .wait = cpu_wait,
    .copy = cpu_copy,
    .event_create = cpu_event_create,
    .event_destroy = cpu_event_destroy,
    .event_mark = cpu_event_mark,
    .event_wait = cpu_event_wait,
    .stream_wait_event = cpu_stream_wait_event,
    .event_seconds = cpu_event_seconds,
};

pumice_device *cpu_device_open(const environment *settings)
{
    static pumice_device device = {.table = &cpu_table};
    cpu = isa_detect(settings->isa_cap);
    const cgroup_limits limits = cgroup_read_limits("");
    const int64_t cores = min64(min64(thread_allowed_cores(), limits.cores), MAX_THREADS);
    device.info = (pumice_device_info){
        .name = "cpu",
        .model = processor_model(),
        .isa = isa_name(cpu.isa),
        .threads = settings->threads ? settings->threads : (int32_t)cores,
        .memory_bytes = min64(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), limits.memory_bytes),
    };
    return &device;
}
