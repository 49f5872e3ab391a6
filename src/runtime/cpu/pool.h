/* The threads of one CPU stream. One thread at a time may use a pool. */
#ifndef SRC_RUNTIME_CPU_POOL_H
#define SRC_RUNTIME_CPU_POOL_H

#include "runtime/cpu/parallel.h"

typedef struct thread_pool thread_pool;

/* Worker 0 is the caller of pool_run, so this starts `threads - 1` threads, or none if given an executor.
 * Worker w is bound to cores[w] unless `cores` is NULL. */
pumice_status pool_create(int threads, const int32_t *cores, pumice_executor executor, thread_pool **pool);
void pool_destroy(thread_pool *pool);

/* cpu_parallel, for 1 < workers <= min(threads, count). */
void pool_run(thread_pool *pool, int workers, int64_t count, cpu_task task, void *context);

#endif
