/* The thread pool.
 *
 * A job's tasks are cut into one share per worker. The caller publishes the job and then waits for tasks,
 * never for threads: a worker that arrives late finds nothing left, and nobody has waited for it. */
#include "runtime/cpu/pool.h"

#include "base/size.h"
#include "base/status.h"
#include "runtime/cpu/thread.h"
#include "runtime/sync.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* Processors fetch cache lines in pairs. */
enum { APART = 2 * CACHE_LINE };

/* While a job is open its end is near, and a sleep would add the time of a wake-up to it or to the next. */
enum { OPEN_JOB_NANOSECONDS = 1000000 };

typedef struct job {
    cpu_task task;
    void *context;
    int64_t count;
    int64_t base; /* what the shares' counters count from */
    int32_t workers;
    uint32_t float_mode;
} job;

enum { JOB_WORDS = sizeof(job) / sizeof(uint64_t) };

/* The counters are never reset. Each job has a base at or above all that earlier jobs can reach, and a lower
 * value means zero. So starting a job writes to no share, and a worker that still holds an old job sees every
 * share as used up. */
typedef struct share {
    alignas(APART) _Atomic int64_t claimed;
    _Atomic int64_t finished;
} share;

typedef struct member {
    share share;
    alignas(APART) thread_pool *pool;
    int core;
    pthread_t thread;
} member;

struct thread_pool {
    /* A sequence lock: the job is open while `sequence` is odd, and is rewritten only while it is even. */
    alignas(APART) _Atomic uint64_t sequence;
    _Atomic uint64_t published[JOB_WORDS];
    _Atomic bool stopping;

    alignas(APART) _Atomic uint32_t asleep; /* a bit for each group of workers that needs waking */
    _Atomic uint32_t caller_asleep;
    int threads;
    pumice_executor executor;

    /* The caller's alone. */
    alignas(APART) int64_t next_base;
    uint64_t jobs;
    int started; /* members 1 to `started` have threads */
    uint32_t generation;

    member members[];
};

static uint32_t group_of(const thread_pool *pool, int worker)
{
    return UINT32_C(1) << (worker * 32 / pool->threads);
}

static int64_t share_size(const job *j, int owner)
{
    return j->count / j->workers + (owner < j->count % j->workers);
}

/* Adds `amount` to a share's counter unless that has reached `limit`. Returns the count before. */
static int64_t advance(_Atomic int64_t *counter, int64_t base, int64_t amount, int64_t limit)
{
    int64_t seen = atomic_load_explicit(counter, memory_order_relaxed);
    for (;;) {
        const int64_t count = max64(seen - base, 0);
        if (count >= limit || atomic_compare_exchange_weak(counter, &seen, base + count + amount))
            return count;
    }
}

static void run_share(thread_pool *pool, const job *j, int owner, int worker)
{
    share *s = &pool->members[owner].share;
    const int64_t first = even_split(j->count, j->workers, owner);
    const int64_t size = share_size(j, owner);
    int64_t done = 0;
    for (int64_t next = 0; next + 1 < size || done == 0; done++) {
        next = advance(&s->claimed, j->base, 1, size);
        if (next >= size)
            break;
        j->task(j->context, first + next, worker);
    }
    if (done == 0)
        return;
    advance(&s->finished, j->base, done, size);
    if (atomic_load(&pool->caller_asleep) && atomic_exchange(&pool->caller_asleep, 0))
        futex_wake(&pool->caller_asleep, UINT32_MAX);
}

static void take_part(thread_pool *pool, const job *j, int worker)
{
    for (int owner = worker; owner < j->workers; owner++)
        run_share(pool, j, owner, worker);
    for (int owner = 0; owner < worker; owner++)
        run_share(pool, j, owner, worker);
}

/* False if the job closed while it was being read. */
static bool read_job(thread_pool *pool, uint64_t sequence, job *j)
{
    uint64_t words[JOB_WORDS];
    for (int i = 0; i < JOB_WORDS; i++)
        words[i] = atomic_load_explicit(&pool->published[i], memory_order_acquire);
    memcpy(j, words, sizeof *j);
    return atomic_load_explicit(&pool->sequence, memory_order_relaxed) == sequence;
}

static void sleep_until_needed(thread_pool *pool, int worker, uint64_t seen)
{
    const uint32_t group = group_of(pool, worker);
    const uint32_t asleep = atomic_fetch_or(&pool->asleep, group) | group;
    if (atomic_load(&pool->sequence) == seen && !atomic_load(&pool->stopping))
        futex_sleep(&pool->asleep, asleep, group);
}

static void wake(thread_pool *pool, int workers)
{
    const uint32_t groups = group_of(pool, workers - 1) * 2 - 1;
    if (atomic_load(&pool->asleep) & groups) {
        atomic_fetch_and(&pool->asleep, ~groups);
        futex_wake(&pool->asleep, groups);
    }
}

static void *serve(void *argument)
{
    const member *self = argument;
    thread_pool *pool = self->pool;
    const int worker = (int)(self - pool->members);
    pthread_setname_np(pthread_self(), "pumice-worker");

    uint64_t seen = 0;
    bool in_open_job = false;
    spinner idle = {0};
    while (!atomic_load_explicit(&pool->stopping, memory_order_relaxed)) {
        const uint64_t sequence = atomic_load_explicit(&pool->sequence, memory_order_acquire);
        if (sequence == seen) {
            if (spin_for(&idle, in_open_job ? OPEN_JOB_NANOSECONDS : SPIN_NANOSECONDS))
                continue;
            sleep_until_needed(pool, worker, seen);
            /* Woken too late for one job, it should still be in time for the next. */
            if (!(atomic_load(&pool->asleep) & group_of(pool, worker)))
                idle = (spinner){0};
            continue;
        }
        seen = sequence;
        job j;
        const bool needed = sequence % 2 == 1 && read_job(pool, sequence, &j) && worker < j.workers;
        if (needed) {
            float_mode_set(j.float_mode);
            take_part(pool, &j, worker);
        }
        if (needed || in_open_job)
            idle = (spinner){0};
        in_open_job = needed;
    }
    return NULL;
}

static pumice_status start_threads(thread_pool *pool)
{
    pool->generation = process_generation;
    for (pool->started = 0; pool->started + 1 < pool->threads; pool->started++) {
        member *m = &pool->members[pool->started + 1];
        TRY(thread_start(m->core, serve, m, &m->thread));
    }
    return PUMICE_OK;
}

static void await_share(thread_pool *pool, const job *j, int owner)
{
    const _Atomic int64_t *finished = &pool->members[owner].share.finished;
    const int64_t goal = j->base + share_size(j, owner);
    for (spinner s = {0}; atomic_load_explicit(finished, memory_order_acquire) != goal;) {
        if (spin_for(&s, OPEN_JOB_NANOSECONDS))
            continue;
        atomic_store(&pool->caller_asleep, 1);
        if (atomic_load(finished) != goal)
            futex_sleep(&pool->caller_asleep, 1, UINT32_MAX);
    }
}

static void run_on_own_threads(thread_pool *pool, const job *j)
{
    if (pool->generation != process_generation) {
        /* Forked, perhaps during a job. If threads cannot be had, the caller does their shares. */
        atomic_store(&pool->sequence, 2 * ++pool->jobs);
        (void)start_threads(pool);
    }
    uint64_t words[JOB_WORDS];
    memcpy(words, j, sizeof *j);
    for (int i = 0; i < JOB_WORDS; i++)
        atomic_store_explicit(&pool->published[i], words[i], memory_order_release);
    atomic_store(&pool->sequence, 2 * pool->jobs + 1);
    wake(pool, j->workers);

    take_part(pool, j, 0);
    for (int owner = 0; owner < j->workers; owner++)
        await_share(pool, j, owner);
    atomic_store_explicit(&pool->sequence, 2 * ++pool->jobs, memory_order_release);
}

typedef struct lent_job {
    thread_pool *pool;
    const job *job;
} lent_job;

/* Ranges are disjoint, so `begin` is a worker number that no other thread has. */
static void take_part_as_guest(int64_t begin, int64_t end, void *context)
{
    const lent_job *lent = context;
    if (begin >= end)
        return;
    const uint32_t own_mode = float_mode_set(lent->job->float_mode);
    take_part(lent->pool, lent->job, (int)begin);
    float_mode_set(own_mode);
}

static void run_on_executor(thread_pool *pool, const job *j)
{
    lent_job lent = {pool, j};
    (void)pool->executor(0, j->workers, 1, take_part_as_guest, &lent);
    take_part(pool, j, 0); /* whatever it left */
}

void pool_run(thread_pool *pool, int workers, int64_t count, cpu_task task, void *context)
{
    const job j = {task, context, count, pool->next_base, workers, float_mode_get()};
    pool->next_base += share_size(&j, 0);
    if (pool->executor)
        run_on_executor(pool, &j);
    else
        run_on_own_threads(pool, &j);
}

pumice_status pool_create(int threads, const int32_t *cores, pumice_executor executor, thread_pool **pool)
{
    const size_t bytes = sizeof(thread_pool) + (size_t)threads * sizeof(member);
    thread_pool *p = aligned_alloc(APART, bytes);
    if (!p)
        return fail(PUMICE_OUT_OF_MEMORY, "stream_create: no memory for a pool of %d threads", threads);
    memset(p, 0, bytes);
    p->threads = threads;
    p->executor = executor;
    for (int worker = 0; worker < threads; worker++) {
        p->members[worker].pool = p;
        p->members[worker].core = cores ? cores[worker] : ANY_CORE;
    }
    const pumice_status status = executor ? PUMICE_OK : start_threads(p);
    if (status == PUMICE_OK)
        *pool = p;
    else
        pool_destroy(p);
    return status;
}

void pool_destroy(thread_pool *pool)
{
    if (pool && pool->generation == process_generation) {
        atomic_store(&pool->stopping, true);
        wake(pool, pool->threads);
        for (int worker = 1; worker <= pool->started; worker++)
            pthread_join(pool->members[worker].thread, NULL);
    }
    free(pool);
}
