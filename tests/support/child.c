/* Forked children for tests. */
#include "support/child.h"

#include <pumice/status.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void child_check(bool holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s:%d: in a child, not true: %s (last error: %s)\n", file, line, text,
                  pumice_last_error());
    _exit(1);
}

/* As waitpid gives it, or that of a plain failure. */
static int status_of(void (*body)(void *), void *argument, bool quiet)
{
    (void)fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        /* cmocka's handlers would carry on with the other tests. */
        (void)signal(SIGSEGV, SIG_DFL);
        (void)signal(SIGILL, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        if (quiet)
            close(STDERR_FILENO);
        alarm(60);
        body(argument);
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child ? status : W_EXITCODE(1, 0);
}

bool succeeds_in_child(void (*body)(void *), void *argument)
{
    return status_of(body, argument, false) == 0;
}

bool dies_in_child(void (*body)(void *), void *argument)
{
    const int status = status_of(body, argument, true);
    return WIFSIGNALED(status) && WTERMSIG(status) != SIGALRM;
}
