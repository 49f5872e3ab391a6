/* Starting the library's threads, and the floating-point mode that work carries from one thread to another.
 */
#ifndef SRC_RUNTIME_CPU_THREAD_H
#define SRC_RUNTIME_CPU_THREAD_H

#include <pthread.h>
#include <pumice/status.h>

enum { ANY_CORE = -1 };

/* The thread receives no signals but those that it causes itself. */
pumice_status thread_start(int core, void *(*body)(void *), void *argument, pthread_t *thread);

/* Fails unless a thread can be bound to `core`. */
pumice_status thread_check_core(int core);

/* How many cores the calling thread may run on. */
int thread_allowed_cores(void);

/* The rounding direction, the treatment of subnormal values and the traps; not the flags. */
static inline uint32_t float_mode_get(void)
{
#if defined(__x86_64__)
    uint32_t mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    return mode & ~UINT32_C(0x3f);
#else
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
#endif
}

/* To nearest, with subnormal values and no traps. */
#if defined(__x86_64__)
enum { FLOAT_MODE_USUAL = 0x1f80 };
#else
enum { FLOAT_MODE_USUAL = 0 };
#endif

/* Returns the mode that it replaced. */
static inline uint32_t float_mode_set(uint32_t mode)
{
    const uint32_t previous = float_mode_get();
    if (mode != previous)
#if defined(__x86_64__)
        __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
#else
        __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode) : "memory");
#endif
    return previous;
}

#endif
