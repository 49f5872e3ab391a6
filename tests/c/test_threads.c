/* cpu_parallel, on the stream's own threads and on lent ones. */
#include "runtime/cpu/parallel.h"
#include "runtime/stream.h"
#include "support/allocations.h"
#include "support/child.h"
#include "support/harness.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MAX_TASKS = 300, MAX_WORKERS = 40 };

static pumice_stream *stream_with(pumice_stream_options options)
{
    pumice_stream *stream;
    assert_ok(pumice_stream_create(&options, &stream));
    return stream;
}

/* Plain memory, so that ThreadSanitizer checks the ordering that the pool promises. */
typedef struct tally {
    int workers;
    int visits[MAX_TASKS];
    int64_t by_worker[MAX_WORKERS];
    atomic_bool busy[MAX_WORKERS];
    atomic_bool broken;
} tally;

static void count_visit(void *context, int64_t task, int worker)
{
    tally *t = context;
    if (worker >= t->workers || atomic_exchange_explicit(&t->busy[worker], true, memory_order_relaxed))
        t->broken = true;
    t->visits[task]++;
    t->by_worker[worker]++;
    if (task == 17)
        sched_yield();
    atomic_store_explicit(&t->busy[worker], false, memory_order_relaxed);
}

static bool random_jobs_are_right(pumice_stream *stream, uint64_t seed, int jobs)
{
    rng r = {seed};
    for (int job = 0; job < jobs; job++) {
        tally t = {.workers = (int)random_between(&r, 1, random_chance(&r, 0.5) ? 4 : MAX_WORKERS)};
        const int64_t count = random_between(&r, 0, random_chance(&r, 0.9) ? 9 : MAX_TASKS);
        cpu_parallel(stream, t.workers, count, count_visit, &t);
        for (int task = 0; task < MAX_TASKS; task++)
            t.broken |= t.visits[task] != (task < count);
        if (t.broken)
            return false;
        if (random_chance(&r, 0.01))
            usleep(100); /* about when workers fall asleep */
    }
    return true;
}

static void each_task_runs_once_and_nothing_is_allocated(void **unused)
{
    (void)unused;
    const int threads[] = {1, 2, 3, MAX_WORKERS};
    for (int i = 0; i < COUNT_OF(threads); i++) {
        const int64_t at_start = allocation_count();
        pumice_stream *stream = stream_with((pumice_stream_options){.threads = threads[i]});
        const int64_t before = allocation_count();
        assert_true(before > at_start);
        assert_true(random_jobs_are_right(stream, i, threads[i] > 3 ? 300 : 5000));
        assert_int_equal(allocation_count(), before);
        pumice_stream_destroy(stream);
    }
}

/* Every worker takes one task, since each waits for all the others: this hangs unless all are woken. */
typedef struct meeting {
    int workers;
    atomic_int arrived;
    pthread_t threads[MAX_WORKERS];
    int cores[MAX_WORKERS];
    float sums[MAX_WORKERS];
} meeting;

static void attend(void *context, int64_t task, int worker)
{
    (void)task;
    meeting *m = context;
    static const volatile float tiny = 0x1p-30F;
    m->threads[worker] = pthread_self();
    m->cores[worker] = sched_getcpu();
    m->sums[worker] = 1 + tiny;
    for (m->arrived++; m->arrived < m->workers;)
        usleep(50);
    if (worker == 1)
        usleep(3000); /* the caller falls asleep too */
}

static pumice_status meet(pumice_stream *stream, void *payload)
{
    meeting *m = *(meeting **)payload;
    cpu_parallel(stream, m->workers, m->workers, attend, m);
    return PUMICE_OK;
}

static bool hold(pumice_stream *stream, meeting *m)
{
    return stream_submit(stream, meet, &m, sizeof(meeting *)) == PUMICE_OK &&
           pumice_stream_wait(stream) == PUMICE_OK;
}

static void sleeping_workers_wake(void **unused)
{
    (void)unused;
    pumice_stream *stream = stream_with((pumice_stream_options){.threads = MAX_WORKERS});
    for (int workers = 2; workers <= MAX_WORKERS; workers += 2) {
        meeting m = {.workers = workers};
        usleep(2000);
        assert_true(hold(stream, &m));
        assert_true(pthread_equal(m.threads[0], pthread_self()));
        assert_false(pthread_equal(m.threads[workers - 1], pthread_self()));
    }
    pumice_stream_destroy(stream);
}

static atomic_int stalled;

static void stall(int number)
{
    (void)number;
    for (stalled = 1; stalled;)
        usleep(100);
}

static void a_stalled_worker_does_not_hold_up_a_join(void **unused)
{
    (void)unused;
#ifdef __SANITIZE_THREAD__
    skip(); /* it holds a signal back until the thread's next call into the C library */
#endif
    pumice_stream *stream = stream_with((pumice_stream_options){.threads = 3});
    meeting m = {.workers = 3};
    assert_true(hold(stream, &m));
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = stall}, NULL);
    pthread_kill(m.threads[1], SIGPROF);
    while (!stalled)
        usleep(100);
    assert_true(random_jobs_are_right(stream, 1, 300));
    stalled = 0;
    assert_true(random_jobs_are_right(stream, 2, 300));
    pumice_stream_destroy(stream);
}

typedef struct range {
    int64_t begin;
    void (*body)(int64_t, int64_t, void *);
    void *context;
    bool kept_its_mode;
} range;

static void *run_range(void *argument)
{
    range *r = argument;
    fesetround(FE_DOWNWARD);
    r->body(r->begin, r->begin + 1, r->context);
    static const volatile float tiny = 0x1p-30F;
    r->kept_its_mode = 1 - tiny < 1;
    return NULL;
}

static atomic_int lent_calls;
static atomic_bool lent_mode_was_lost;

static int32_t on_new_threads(int64_t begin, int64_t end, int64_t grain,
                              void (*body)(int64_t, int64_t, void *), void *context)
{
    (void)grain;
    pthread_t threads[MAX_WORKERS];
    range ranges[MAX_WORKERS];
    for (int64_t i = begin; i < end; i++) {
        ranges[i] = (range){i, body, context, false};
        pthread_create(&threads[i], NULL, run_range, &ranges[i]);
    }
    for (int64_t i = begin; i < end; i++) {
        pthread_join(threads[i], NULL);
        lent_mode_was_lost |= !ranges[i].kept_its_mode;
    }
    lent_calls++;
    return 0;
}

static int32_t backwards(int64_t begin, int64_t end, int64_t grain, void (*body)(int64_t, int64_t, void *),
                         void *context)
{
    (void)grain;
    body(end, end, context);
    body(begin + 1, end, context);
    body(begin, begin + 1, context);
    lent_calls++;
    return 0;
}

static int32_t failing(int64_t begin, int64_t end, int64_t grain, void (*body)(int64_t, int64_t, void *),
                       void *context)
{
    (void)begin, (void)end, (void)grain, (void)body, (void)context;
    lent_calls++;
    return 1;
}

static void any_executor_gets_the_work_done(void **unused)
{
    (void)unused;
    const pumice_executor executors[] = {on_new_threads, backwards, failing};
    for (int i = 0; i < COUNT_OF(executors); i++) {
        pumice_stream *stream = stream_with((pumice_stream_options){.threads = 4, .executor = executors[i]});
        lent_calls = 0;
        assert_true(random_jobs_are_right(stream, i, 100));
        assert_in_range(lent_calls, 30, 99);
        pumice_stream_destroy(stream);
    }
}

static void every_thread_follows_the_callers_rounding(void **unused)
{
    (void)unused;
    const pumice_stream_options kinds[] = {
        {.threads = 3}, {.threads = 3, .asynchronous = true}, {.threads = 3, .executor = on_new_threads}};
    for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
        pumice_stream *stream = stream_with(kinds[kind]);
        for (int upward = 1; upward >= 0; upward--) {
            meeting m = {.workers = 3};
            fesetround(upward ? FE_UPWARD : FE_TONEAREST);
            assert_true(hold(stream, &m));
            for (int worker = 0; worker < 3; worker++)
                assert_int_equal(m.sums[worker] > 1, upward);
        }
        pumice_stream_destroy(stream);
    }
    assert_false(lent_mode_was_lost);
}

static void threads_are_bound_on_request(void **unused)
{
    (void)unused;
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    int32_t cores[3];
    for (int found = 0, core = 0; found < 3; core = (core + 1) % CPU_SETSIZE)
        if (CPU_ISSET(core, &allowed))
            cores[found++] = core;
    pumice_stream *stream =
        stream_with((pumice_stream_options){.threads = 3, .cores = cores, .asynchronous = true});
    meeting m = {.workers = 3};
    assert_true(hold(stream, &m));
    for (int worker = 0; worker < 3; worker++) {
        assert_int_equal(m.cores[worker], cores[worker]);
        pthread_getaffinity_np(m.threads[worker], sizeof allowed, &allowed);
        assert_int_equal(CPU_COUNT(&allowed), 1);
    }
    pumice_stream_destroy(stream);
}

static void *use_own_stream(void *right)
{
    pumice_stream *stream = NULL;
    *(bool *)right = pumice_stream_create(&(pumice_stream_options){.threads = 3}, &stream) == PUMICE_OK &&
                     random_jobs_are_right(stream, 5, 1000);
    pumice_stream_destroy(stream);
    return NULL;
}

static void streams_work_side_by_side(void **unused)
{
    (void)unused;
    pthread_t threads[3];
    bool right[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, use_own_stream, &right[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    assert_true(right[0] && right[1] && right[2]);
}

static void use_in_child(void *stream)
{
    meeting m = {.workers = 3};
    child_expect(hold(stream, &m));
    child_expect(random_jobs_are_right(stream, 3, 300));
    pumice_stream_destroy(stream);
}

static void destroy_in_child(void *stream)
{
    pumice_stream_destroy(stream);
}

/* One more than can arrive, so that the meeting lasts until the test ends it. */
static meeting unending = {.workers = 4};

static void *hold_unending(void *stream)
{
    meeting *m = &unending;
    (void)stream_submit(stream, meet, &m, sizeof(meeting *));
    return NULL;
}

static void a_child_can_use_a_stream_that_was_busy_at_the_fork(void **unused)
{
    (void)unused;
    if (!CHILDREN_CAN_START_THREADS)
        skip();
    pumice_stream *stream = stream_with((pumice_stream_options){.threads = 3});
    pthread_t thread;
    pthread_create(&thread, NULL, hold_unending, stream);
    while (unending.arrived < 3)
        usleep(100);
    assert_true(succeeds_in_child(use_in_child, stream));
    assert_true(succeeds_in_child(destroy_in_child, stream));
    unending.arrived++;
    pthread_join(thread, NULL);
    assert_true(succeeds_in_child(use_in_child, stream));
    pumice_stream_destroy(stream);
}

int main(void)
{
    alarm(300);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_and_nothing_is_allocated),
        cmocka_unit_test(sleeping_workers_wake),
        cmocka_unit_test(a_stalled_worker_does_not_hold_up_a_join),
        cmocka_unit_test(any_executor_gets_the_work_done),
        cmocka_unit_test(every_thread_follows_the_callers_rounding),
        cmocka_unit_test(threads_are_bound_on_request),
        cmocka_unit_test(streams_work_side_by_side),
        cmocka_unit_test(a_child_can_use_a_stream_that_was_busy_at_the_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
