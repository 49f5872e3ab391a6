/* Waiting for other threads: briefly by spinning, then asleep. All of it stays usable in a forked child. */
#ifndef SRC_RUNTIME_SYNC_H
#define SRC_RUNTIME_SYNC_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Never 0, and different in a forked child. An object that remembers it can tell that its threads are gone.
 */
extern uint32_t process_generation;

/* Call once, before any lock is taken. False if memory ran out. */
bool sync_watch_forks(void);

int64_t clock_nanoseconds(void);

/* Spinning for longer would take a core from whatever the host runs next. */
enum { SPIN_NANOSECONDS = 50000 };

/* Start with `spinner s = {0}`. spin_for waits a moment, and is false once `nanoseconds` have passed since
 * its first use. Past SPIN_NANOSECONDS it offers the core to other threads. */
typedef struct spinner {
    uint32_t rounds;
    int64_t start, elapsed;
} spinner;
bool spin_for(spinner *s, int64_t nanoseconds);

/* Sleeps, if `*word` is still `expected`, until a wake whose `groups` has a bit in common. May return early.
 */
void futex_sleep(_Atomic uint32_t *word, uint32_t expected, uint32_t groups);
void futex_wake(_Atomic uint32_t *word, uint32_t groups);

/* A value whose changes can be awaited. */
typedef struct beacon {
    _Atomic uint32_t value, sleepers;
} beacon;
void beacon_set(beacon *b, uint32_t value);
uint32_t beacon_await_change(beacon *b, uint32_t seen);

/* A lock that costs one atomic operation, where a mutex costs two. One that was held at a fork is free in the
 * child. */
typedef struct turn {
    _Atomic uint32_t holder; /* the holder's process_generation, or 0 */
    _Atomic uint32_t sleepers;
} turn;

void turn_await(turn *t);

static inline void turn_take(turn *t)
{
    uint32_t holder = 0;
    if (!atomic_compare_exchange_strong(&t->holder, &holder, process_generation))
        turn_await(t);
}

void turn_wake_sleepers(turn *t);

/* With no fence here, a thread that is just falling asleep can be missed; turn_await's sleep is timed. */
static inline void turn_release(turn *t)
{
    atomic_store_explicit(&t->holder, 0, memory_order_release);
    if (atomic_load_explicit(&t->sleepers, memory_order_relaxed))
        turn_wake_sleepers(t);
}

#endif
