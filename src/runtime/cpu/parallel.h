/* Running tasks on the threads of a CPU stream. */
#ifndef SRC_RUNTIME_CPU_PARALLEL_H
#define SRC_RUNTIME_CPU_PARALLEL_H

#include <pumice/stream.h>

/* `worker` is below the count given to cpu_parallel, and no two tasks run at once under the same one, so
 * it can index scratch memory. */
typedef void (*cpu_task)(void *context, int64_t task, int worker);

/* Runs tasks 0 to count - 1 on up to `workers` threads, the caller's among them, and returns when all are
 * done. Worker w starts on the w-th even share of the tasks, in order, and then takes what the others have
 * left, so the same share tends to meet the same cache in successive calls. Tasks may run one after another
 * and must not wait for each other. With one worker or one task no thread is woken. It allocates nothing
 * and cannot fail: whatever a lent executor leaves undone, the caller runs. */
void cpu_parallel(pumice_stream *stream, int workers, int64_t count, cpu_task task, void *context);

/* How many of `available` workers are worth using on work that takes one thread `seconds`. */
static inline int cpu_workers_for(int available, double seconds)
{
    const double worthwhile = seconds * (1 / 1.3e-6);
    return worthwhile >= available ? available : worthwhile >= 2 ? (int)worthwhile : 1;
}

#endif
