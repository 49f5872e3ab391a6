/* Portable kernels on the CPU: cutting a range into tasks, and joining a reduction's blocks. */
#include "base/size.h"
#include "parallel/launch.h"
#include "runtime/cpu/isa.h"
#include "runtime/cpu/parallel.h"
#include "runtime/sync.h"

#include <string.h>

enum { TASKS_PER_WORKER = 8, MAX_REDUCTION_TASKS = 1024 };

typedef uint64_t partial; /* room for a reduction's value */

typedef struct range_job {
    const pumice_kernel *kernel;
    pumice_native_loop loop;
    const int64_t *extents;
    const void *arguments;
    int64_t count, task_size;
    partial *partials; /* one for each task of a reduction */

    /* If set, the caller's first task is timed. */
    bool wants_time;
    float nanoseconds_per_index;
} range_job;

static void seek(const range_job *job, int64_t position, pumice_cursor *cursor)
{
    const int rank = job->kernel->rank;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t extent = job->extents[rank - 1 - axis];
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
static void reduce_blocks(const range_job *job, pumice_cursor *cursor, int64_t count, partial *value)
{
    if (count <= PUMICE_REDUCTION_BLOCK) {
        job->loop(job->arguments, cursor, count, value);
        return;
    }
    partial later;
    reduce_blocks(job, cursor, left_subtree(count), value);
    reduce_blocks(job, cursor, count - left_subtree(count), &later);
    job->kernel->combine(value, &later);
}

static void run_task(void *context, int64_t task, int worker)
{
    range_job *job = context;
    const int64_t begin = task * job->task_size;
    const int64_t count = min64(job->task_size, job->count - begin);
    const bool timed = worker == 0 && job->wants_time;
    const int64_t start = timed ? clock_nanoseconds() : 0;
    pumice_cursor cursor;
    seek(job, begin, &cursor);
    if (job->partials)
        reduce_blocks(job, &cursor, count, &job->partials[task]);
    else
        job->loop(job->arguments, &cursor, count, NULL);
    if (timed) {
        job->nanoseconds_per_index = (float)max64(clock_nanoseconds() - start, 1) / (float)count;
        job->wants_time = false;
    }
}

/* A reduction's tasks are whole subtrees, so their size has no effect on the order of operations. A loop's
 * are whole vectors and cache lines, once that no longer upsets the balance. */
static int64_t task_size(const range_job *job, int workers)
{
    const int64_t tasks = (int64_t)workers * TASKS_PER_WORKER;
    if (!job->kernel->combine) {
        const int64_t size = ceil_div(job->count, tasks);
        return size >= 256 ? round_up(size, 64) : size;
    }
    const int64_t least = ceil_div(job->count, min64(2 * tasks, MAX_REDUCTION_TASKS));
    return 2 * left_subtree(max64(least, PUMICE_REDUCTION_BLOCK));
}

void kernel_join_partials(const pumice_kernel *kernel, int64_t count, uint64_t *partials, void *result)
{
    for (int64_t distance = 1; distance < count; distance *= 2)
        for (int64_t i = 0; i + distance < count; i += 2 * distance)
            kernel->combine(&partials[i], &partials[i + distance]);
    memcpy(result, partials, kernel->result_bytes);
}

static void run_job(pumice_stream *stream, int workers, range_job *job, void *result)
{
    if (job->count == 0 && !result)
        return;
    partial partials[MAX_REDUCTION_TASKS];
    job->partials = result ? partials : NULL;
    const bool alone = workers == 1 || job->count == 0;
    job->task_size = alone ? job->count : task_size(job, workers);
    const int64_t tasks = alone ? 1 : ceil_div(job->count, job->task_size);
    if (alone)
        run_task(job, 0, 0);
    else
        cpu_parallel(stream, workers, tasks, run_task, job);
    if (result)
        kernel_join_partials(job->kernel, tasks, partials, result);

    job->partials = NULL;
}

static range_job job_for(const pumice_kernel *kernel, const int64_t *extents, const void *arguments)
{

    const int clone =
        cpu.isa >= ISA_AVX512 ? 2 : cpu.isa == ISA_AVX2 && extents[kernel->rank - 1] <= INT32_MAX;
    return (range_job){.kernel = kernel,
                       .loop = kernel->loops[clone],
                       .extents = extents,
                       .arguments = arguments,
                       .count = kernel_index_count(kernel, extents)};
}

void kernel_run_on_cpu(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                       const int64_t *extents, const void *arguments, void *result)
{
    range_job job = job_for(kernel, extents, arguments);
    run_job(stream, workers, &job, result);
}

/* Reading the clock would double the cost of the shortest launches, so only some of those are timed. Threads
 * share a history without a lock: a lost update costs only time. */
static bool is_due_for_timing(pumice_kernel_history *history, double seconds)
{
    enum { SHORT_LAUNCHES_PER_TIMING = 8 };
    if (seconds > 1e-6)
        return true;
    const uint32_t launches = __atomic_load_n(&history->untimed_launches, __ATOMIC_RELAXED) + 1;
    __atomic_store_n(&history->untimed_launches, launches % SHORT_LAUNCHES_PER_TIMING, __ATOMIC_RELAXED);
    return launches == SHORT_LAUNCHES_PER_TIMING;
}

/* A hundred indices may be a hundred additions or a hundred rows of a fractal. Only the clock can tell. */
void kernel_run_adaptive(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                         const int64_t *extents, const void *arguments, void *result)
{
    range_job job = job_for(kernel, extents, arguments);
    if (workers == 1 || job.count <= (result ? PUMICE_REDUCTION_BLOCK : 1)) {
        run_job(stream, 1, &job, result);
        return;
    }
    float known;
    __atomic_load(&kernel->history->nanoseconds_per_index, &known, __ATOMIC_RELAXED);
    const double seconds = known > 0 ? 1e-9 * known * (double)job.count : 1;
    job.wants_time = is_due_for_timing(kernel->history, seconds);
    run_job(stream, cpu_workers_for(workers, seconds), &job, result);
    if (job.nanoseconds_per_index > 0) {
        /* It falls by halves, so that light launches between heavy ones do not make those serial. */
        float learnt = job.nanoseconds_per_index > known / 2 ? job.nanoseconds_per_index : known / 2;
        __atomic_store(&kernel->history->nanoseconds_per_index, &learnt, __ATOMIC_RELAXED);
    }
}
