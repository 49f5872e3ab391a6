/* Portable kernels on the CPU: cutting a range into tasks, and joining a reduction's blocks. */
#include "parallel/cpu.h"

#include "base/size.h"
#include "parallel/launch.h"
#include "runtime/cpu/parallel.h"
#include "runtime/stream.h"
#include "runtime/sync.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

enum { TASKS_PER_WORKER = 8, MOST_TASKS_PER_WORKER = 32, UNTIMED_LAUNCHES = 63 };

typedef struct range_job {
    const kernel_call *call;
    pumice_native_loop loop;
    int64_t count, task_size;
    int tasks_per_worker;
    char *partials; /* one for each task of a reduction */

    /* If set, the caller's first task is timed. */
    bool wants_time;
    float nanoseconds_per_index;
} range_job;

static void seek(const kernel_call *call, int64_t position, pumice_cursor *cursor)
{
    const int rank = call->kernel->rank;
    cursor->position = position;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t extent = call->extents[rank - 1 - axis];
        cursor->first[axis] = kernel_first(call, rank - 1 - axis);
        cursor->step[axis] = kernel_step(call, rank - 1 - axis);
        const int64_t outer = position > 0 && position >= extent ? position / extent : 0;
        cursor->extents[axis] = extent;
        cursor->index[axis] = position - outer * extent;
        position = outer;
    }
}

/* The largest power of two below `count`, which is at least 2. */
static int64_t left_subtree(int64_t count)
{
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)count - 1));
}

/* NOLINTNEXTLINE(misc-no-recursion): at most 46 deep */
static void reduce_blocks(const range_job *job, pumice_cursor *cursor, int64_t count, void *value)
{
    if (count <= PUMICE_REDUCTION_BLOCK) {
        job->loop(job->call->arguments, cursor, count, value);
        cursor->position += count;
        return;
    }
    alignas(64) char later[PUMICE_REDUCTION_MAX_BYTES];
    reduce_blocks(job, cursor, left_subtree(count), value);
    reduce_blocks(job, cursor, count - left_subtree(count), later);
    job->call->kernel->combine(value, later);
}

static void run_task(void *context, int64_t task, int worker)
{
    range_job *job = context;
    const int64_t begin = task * job->task_size;
    const int64_t count = min64(job->task_size, job->count - begin);
    const bool timed = worker == 0 && job->wants_time;
    const int64_t start = timed ? clock_nanoseconds() : 0;
    pumice_cursor cursor;
    seek(job->call, begin, &cursor);
    if (job->partials)
        reduce_blocks(job, &cursor, count, job->partials + task * job->call->kernel->result_bytes);
    else
        job->loop(job->call->arguments, &cursor, count, NULL);
    if (timed) {
        job->nanoseconds_per_index = (float)max64(clock_nanoseconds() - start, 1) / (float)count;
        job->wants_time = false;
    }
}

/* A reduction's tasks are whole subtrees, so their size has no effect on the order of operations. A loop's
 * are whole vectors and cache lines, once that no longer upsets the balance. */
static int64_t task_size(const range_job *job, int workers)
{
    const int64_t tasks = (int64_t)workers * job->tasks_per_worker;
    if (!job->call->kernel->combine) {
        const int64_t size = ceil_div(job->count, tasks);
        return size >= 256 ? round_up(size, 64) : size;
    }
    const int64_t least = ceil_div(
        job->count, min64(2 * tasks, KERNEL_PARTIAL_BYTES / (int64_t)job->call->kernel->result_bytes));
    return 2 * left_subtree(max64(least, PUMICE_REDUCTION_BLOCK));
}

static void write_indices(const kernel_call *call, int64_t position, int64_t *indices)
{
    const int rank = call->kernel->rank;
    const bool empty = kernel_index_count(call->kernel, call->extents) == 0;
    pumice_cursor cursor = {0};
    seek(call, position, &cursor);
    for (int axis = 0; axis < rank; axis++)
        indices[rank - 1 - axis] = empty ? -1 : pumice_index_at(&cursor, axis, 0);
}

void kernel_join_partials(const kernel_call *call, int64_t count, void *partials)
{
    const size_t bytes = call->kernel->result_bytes;
    char *parts = partials;
    for (int64_t distance = 1; distance < count; distance *= 2)
        for (int64_t i = 0; i + distance < count; i += 2 * distance)
            call->kernel->combine(parts + i * bytes, parts + (i + distance) * bytes);
    if (call->settings.start_from_result)
        call->kernel->combine(call->result, parts);
    else
        memcpy(call->result, parts, bytes);
    if (kernel_finds_index(call->kernel)) {
        int64_t *indices = (int64_t *)call->result + 1;
        write_indices(call, indices[0], indices);
    }
}

static void run_job(pumice_stream *stream, int workers, range_job *job)
{
    const bool reduces = job->call->result != NULL;
    if (job->count == 0 && !reduces)
        return;
    alignas(64) char partials[KERNEL_PARTIAL_BYTES];
    job->partials = reduces ? partials : NULL;
    const bool alone = workers == 1 || job->count == 0;
    job->task_size = alone ? job->count : task_size(job, workers);
    const int64_t tasks = alone ? 1 : ceil_div(job->count, job->task_size);
    if (alone)
        run_task(job, 0, 0);
    else
        cpu_parallel(stream, workers, tasks, run_task, job);
    if (reduces)
        kernel_join_partials(job->call, tasks, partials);
    job->partials = NULL;
}

static bool last_index_is_narrow(const kernel_call *call)
{
    const int last = call->kernel->rank - 1;
    const int64_t first = kernel_first(call, last);
    return call->extents[last] <= INT32_MAX && first >= INT32_MIN && first <= INT32_MAX - call->extents[last];
}

static range_job job_for(const kernel_call *call)
{
    return (range_job){.call = call,
                       .loop = kernel_native_loop(call->kernel, last_index_is_narrow(call)),
                       .count = kernel_index_count(call->kernel, call->extents),
                       .tasks_per_worker = TASKS_PER_WORKER};
}

void kernel_run_on_cpu(pumice_stream *stream, int workers, const kernel_call *call)
{
    range_job job = job_for(call);
    run_job(stream, workers, &job);
}

/* A hundred indices may be a hundred additions or a hundred rows of a fractal. Only the clock can tell. */
void kernel_run_adaptive(pumice_stream *stream, const kernel_call *call)
{
    pumice_kernel_history *history = call->kernel->history;
    range_job job = job_for(call);
    if (job.count <= (call->result ? PUMICE_REDUCTION_BLOCK : 0) || kernel_skips_timing(history, job.count)) {
        run_job(stream, 1, &job);
        return;
    }
    const float known = kernel_known_cost(history);
    const float shares = (known > 0 ? known * (float)job.count : 1e9F) * (2 / KERNEL_SHORT_NANOSECONDS);
    const int threads = stream_settings_of(stream)->threads;
    const int workers = shares >= (float)threads ? threads : shares >= 2 ? (int)shares : 1;
    /* A task costs a little to hand out, and the last one leaves the other workers idle. */
    job.tasks_per_worker = (int)fminf(1 + sqrtf(shares / (float)workers) / 2, MOST_TASKS_PER_WORKER);
    job.wants_time = true;
    run_job(stream, workers, &job);
    if (job.nanoseconds_per_index > 0) {
        /* It falls by halves, so that light launches between heavy ones do not make those serial. */
        float learnt = job.nanoseconds_per_index > known / 2 ? job.nanoseconds_per_index : known / 2;
        __atomic_store(&history->nanoseconds_per_index, &learnt, __ATOMIC_RELAXED);
        __atomic_store_n(&history->untimed_launches, UNTIMED_LAUNCHES, __ATOMIC_RELAXED);
    }
}
