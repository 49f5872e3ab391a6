/* What the shortest launches on the CPU share with the others. */
#ifndef SRC_PARALLEL_CPU_H
#define SRC_PARALLEL_CPU_H

#include "runtime/cpu/isa.h"

#include <pumice/kernel.h>

/* A launch that takes less than this is not worth a second thread. */
#define KERNEL_SHORT_NANOSECONDS 1200.0F

/* `narrow` says that the last index fits in 32 bits. */
static inline pumice_native_loop kernel_native_loop(const pumice_kernel *kernel, bool narrow)
{
    return kernel->loops[cpu.isa >= ISA_AVX512 ? 2 : cpu.isa == ISA_AVX2 && narrow];
}

/* Threads share a history without a lock: a lost update costs only time. */
static inline float kernel_known_cost(pumice_kernel_history *history)
{
    float nanoseconds;
    __atomic_load(&history->nanoseconds_per_index, &nanoseconds, __ATOMIC_RELAXED);
    return nanoseconds;
}

/* Reading the clock would take longer than the shortest launches do, so only some of those are timed. */
static inline bool kernel_skips_timing(pumice_kernel_history *history, int64_t count)
{
    const uint32_t left = __atomic_load_n(&history->untimed_launches, __ATOMIC_RELAXED);
    if (left == 0 || kernel_known_cost(history) * (float)count >= KERNEL_SHORT_NANOSECONDS)
        return false;
    __atomic_store_n(&history->untimed_launches, left - 1, __ATOMIC_RELAXED);
    return true;
}

#endif
