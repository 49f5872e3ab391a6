/* Spinning, futexes, and the two small primitives built on them. */
#include "runtime/sync.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

uint32_t process_generation = 1;

static void enter_child(void)
{
    process_generation++;
}

bool sync_watch_forks(void)
{
    return pthread_atfork(NULL, NULL, enter_child) == 0;
}

int64_t clock_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool spin_for(spinner *s, int64_t nanoseconds)
{
    enum { ROUNDS_PER_CLOCK_READING = 64 };
    if (s->elapsed >= nanoseconds)
        return false;
    const bool yields = s->elapsed >= SPIN_NANOSECONDS;
    if (yields)
        sched_yield();
    else
#if defined(__x86_64__)
        __asm__ volatile("pause");
#else
        __asm__ volatile("isb"); /* `yield` does not delay on cores with one thread */
#endif
    if (yields || ++s->rounds % ROUNDS_PER_CLOCK_READING == 0) {
        const int64_t now = clock_nanoseconds();
        if (!s->start)
            s->start = now;
        s->elapsed = now - s->start;
    }
    return true;
}

void futex_sleep(_Atomic uint32_t *word, uint32_t expected, uint32_t groups)
{
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected, NULL, NULL, groups);
}

void futex_wake(_Atomic uint32_t *word, uint32_t groups)
{
    syscall(SYS_futex, word, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL, groups);
}

void beacon_set(beacon *b, uint32_t value)
{
    atomic_store(&b->value, value);
    if (atomic_load(&b->sleepers))
        futex_wake(&b->value, FUTEX_BITSET_MATCH_ANY);
}

uint32_t beacon_await_change(beacon *b, uint32_t seen)
{
    for (spinner s = {0};;) {
        const uint32_t value = atomic_load(&b->value);
        if (value != seen)
            return value;
        if (!spin_for(&s, SPIN_NANOSECONDS)) {
            atomic_fetch_add(&b->sleepers, 1);
            futex_sleep(&b->value, seen, FUTEX_BITSET_MATCH_ANY);
            atomic_fetch_sub(&b->sleepers, 1);
        }
    }
}

void turn_await(turn *t)
{
    static const struct timespec longest_sleep = {.tv_nsec = 2000000};
    for (spinner s = {0};;) {
        uint32_t holder = atomic_load_explicit(&t->holder, memory_order_relaxed);
        if (holder != process_generation) {
            if (atomic_compare_exchange_strong(&t->holder, &holder, process_generation))
                return;
        } else if (!spin_for(&s, SPIN_NANOSECONDS)) {
            atomic_store(&t->sleepers, 1);
            syscall(SYS_futex, &t->holder, FUTEX_WAIT_PRIVATE, holder, &longest_sleep);
        }
    }
}

void turn_wake_sleepers(turn *t)
{
    atomic_store(&t->sleepers, 0);
    futex_wake(&t->holder, FUTEX_BITSET_MATCH_ANY);
}
