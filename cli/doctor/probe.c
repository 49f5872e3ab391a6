/* Trying the vendors' libraries and the GPUs themselves, in child processes under a time limit. */
#include "doctor.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 60, POLL_MICROSECONDS = 5000 };

/* `body` fills in `result`. Returns what became of the child, or "" if it finished. */
static text in_child(const visit *v, void (*body)(const void *question, void *result), const void *question,
                     void *result, size_t bytes)
{
    const int64_t seconds = v->given->timeout > 0 ? v->given->timeout : DEFAULT_SECONDS;
    void *shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    allocated(shared != MAP_FAILED ? shared : NULL);
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO); /* whatever a driver prints is no part of the report */
        body(question, shared);
        _exit(0);
    }
    /* A process that hangs in a driver may not even die when it is killed, so it is not waited for. */
    int status = 0;
    pid_t ended = child < 0 ? child : 0;
    for (int64_t i = 0; ended == 0 && i < seconds * 1000000 / POLL_MICROSECONDS; i++) {
        usleep(POLL_MICROSECONDS);
        ended = waitpid(child, &status, WNOHANG);
    }
    if (ended == 0)
        kill(child, SIGKILL);
    memcpy(result, shared, bytes);
    munmap(shared, bytes);
    return ended < 0             ? text_of("could not be tried, for want of a new process")
           : ended == 0          ? text_of("did not finish within %d s", (int)seconds)
           : WIFSIGNALED(status) ? text_of("crashed: %s", strsignal(WTERMSIG(status)))
           : status != 0         ? text_of("ended its process with status %d", WEXITSTATUS(status))
                                 : text_of("%s", "");
}

#define KEEP(array, text) snprintf(array, sizeof(array), "%s", (text) != NULL ? (text) : "")

static void describe_runtime(const void *vendor, void *result)
{
    probed_runtime *r = result;
    pumice_gpu_runtime found = {0};
    if (pumice_gpu_runtime_describe(vendor, &found) != PUMICE_OK)
        found.problem = pumice_last_error();
    KEEP(r->driver_path, found.driver_path);
    KEEP(r->compiler_path, found.compiler_path);
    KEEP(r->problem, found.problem);
    KEEP(r->compiler_problem, found.compiler_problem);
    r->driver_version = found.driver_version;
    r->compiler_version = found.compiler_version;
    r->reported = found.device_count;
    /* By name, so that the other vendor's driver is not loaded. The discrete ones come first. */
    for (int i = 0; i < 2 * found.device_count && r->usable < MOST_GPUS; i++) {
        pumice_device *device = NULL;
        if (pumice_device_find(text_of("%s:%d", (const char *)vendor, i % found.device_count).text,
                               &device) != PUMICE_OK)
            continue;
        const pumice_device_info *info = pumice_device_describe(device);
        if (info->integrated != (i >= found.device_count))
            continue;
        probed_gpu *gpu = &r->gpus[r->usable++];
        KEEP(gpu->name, info->name);
        KEEP(gpu->model, info->model);
        KEEP(gpu->isa, info->isa);
        KEEP(gpu->target, info->target);
        gpu->memory_bytes = info->memory_bytes;
        gpu->integrated = info->integrated;
    }
}

bool probe_runtime(visit *v, probed_runtime *runtime)
{
    const text fate = in_child(v, describe_runtime, v->vendor, runtime, sizeof *runtime);
    if (*fate.text != '\0')
        finding(v, FAULT, "runtime", "sudo dmesg | grep -iE 'amdgpu|kfd|nvrm'; sudo reboot",
                "starting the driver %s", fate.text);
    return *fate.text == '\0';
}

static void launch(const void *name, void *problem)
{
    pumice_stream_options on = {0};
    pumice_stream *stream = NULL;
    const char *wrong = NULL;
    if (pumice_device_find(name, &on.device) != PUMICE_OK || pumice_stream_create(&on, &stream) != PUMICE_OK)
        wrong = pumice_last_error();
    else
        wrong = try_kernels(stream);
    snprintf(problem, TEXT_BYTES, "%s", wrong != NULL ? wrong : "");
}

void probe_launch(visit *v, const probed_gpu *gpu, const char *fix)
{
    char problem[TEXT_BYTES];
    const text fate = in_child(v, launch, gpu->name, problem, sizeof problem);
    if (*fate.text != '\0')
        finding(v, FAULT, "launch", fix,
                "a kernel on %s %s. That is mostly a fault of the firmware or the driver", gpu->name,
                fate.text);
    else if (*problem != '\0')
        finding(v, FAULT, "launch", strstr(problem, "TMPDIR") != NULL ? "export TMPDIR=\"$HOME\"" : fix,
                "a kernel on %s failed: %s", gpu->name, problem);
    else
        finding(v, FINE, "launch", NULL, "%s ran kernels, and their results are right", gpu->name);
}
