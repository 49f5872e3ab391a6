/* Threads and the cores that they run on. */
#include "runtime/cpu/thread.h"

#include "base/size.h"
#include "base/status.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

/* The most that Linux can be built for. One cpu_set_t holds only 1024. */
enum { MAX_CORES = 8192 };
typedef cpu_set_t core_set[MAX_CORES / CPU_SETSIZE];

int thread_allowed_cores(void)
{
    core_set allowed;
    return sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 1;
}

static int create_without_signals(const pthread_attr_t *attributes, void *(*body)(void *), void *argument,
                                  pthread_t *thread)
{
    static const int own_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (int i = 0; i < COUNT_OF(own_signals); i++)
        sigdelset(&blocked, own_signals[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    const int error = pthread_create(thread, attributes, body, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

pumice_status thread_start(int core, void *(*body)(void *), void *argument, pthread_t *thread)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = 0;
    if (core != ANY_CORE) {
        core_set only;
        CPU_ZERO_S(sizeof only, only);
        CPU_SET_S((size_t)core, sizeof only, only);
        error = pthread_attr_setaffinity_np(&attributes, sizeof only, only);
    }
    if (!error)
        error = create_without_signals(&attributes, body, argument, thread);
    pthread_attr_destroy(&attributes);
    if (error)
        return fail(PUMICE_SYSTEM_ERROR, "stream: cannot start a thread: %s", strerror(error));
    return PUMICE_OK;
}

static void *do_nothing(void *argument)
{
    return argument;
}

/* The caller's affinity does not settle it, since the caller may itself be bound. Only the kernel knows. */
pumice_status thread_check_core(int core)
{
    pthread_t thread;
    if (core < 0 || core >= MAX_CORES || thread_start(core, do_nothing, NULL, &thread) != PUMICE_OK)
        return fail(PUMICE_INVALID, "stream_create: this process cannot start a thread on core %d", core);
    pthread_join(thread, NULL);
    return PUMICE_OK;
}
