/* pumice doctor: its report, and the checks that both vendors have. */
#include "doctor.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void finding(visit *v, verdict level, const char *check, const char *fix, const char *format, ...)
{
    static const char *const names[] = {"ok", "warning", "fault"};
    char message[2 * TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    v->counts[level]++;
    if (v->given->json) {
        json_object *object = allocated(json_object_new_object());
        json_add_text(object, "vendor", v->vendor);
        json_add_text(object, "check", check);
        json_add_text(object, "status", names[level]);
        json_add_text(object, "message", message);
        json_add_text(object, "fix", fix);
        json_print(object);
    } else {
        printf("%-8s %-5s %-11s %s\n", names[level], v->vendor, check, message);
        if (fix != NULL)
            printf("%26s fix: %s\n", "", fix);
    }
    fflush(stdout);
}

/* True if a variable may be why the runtime reports fewer GPUs than there are. */
static bool check_visibility(visit *v, const probed_runtime *runtime, int present, const advice *fixes)
{
    const bool only_integrated = runtime->usable > 0 && runtime->gpus[0].integrated;
    bool hides = false;
    for (const char *const *variable = fixes->visibility; *variable != NULL; variable++) {
        const char *value = getenv(*variable);
        if (value == NULL || runtime->reported >= present)
            continue;
        hides = true;
        finding(v, runtime->reported == 0 ? FAULT : WARNING, "visibility",
                text_of("unset %s", *variable).text,
                "%s is \"%s\", and the runtime shows %d of the %d GPUs%s", *variable, value,
                runtime->reported, present, only_integrated ? ", so the integrated one is used" : "");
    }
    if (!hides && runtime->reported > 0 && runtime->reported < present)
        finding(v, WARNING, "visibility", fixes->install_driver,
                "the runtime shows %d of the %d GPUs%s. It does not support the others, or they were not "
                "given to this job",
                runtime->reported, present, only_integrated ? ", so the integrated one is used" : "");
    return hides;
}

static void check_gpu(visit *v, const probed_gpu *gpu, const advice *fixes)
{
    finding(v, FINE, "device", NULL, "%s is %s, %s, %.1f GiB%s", gpu->name, gpu->model, gpu->isa,
            (double)gpu->memory_bytes / (1 << 30), gpu->integrated ? ", integrated" : "");
    if (strncmp(gpu->target, gpu->isa, strlen(gpu->isa)) != 0)
        finding(v, WARNING, "compiler", fixes->newer_compiler,
                "the compiler is older than %s, so kernels are compiled for %s", gpu->isa, gpu->target);
    probe_launch(v, gpu, fixes->failed_launch);
}

static text with_version(const char *path, pumice_version_number version)
{
    return version.major > 0 ? text_of("%s, version %d.%d", path, version.major, version.minor)
                             : text_of("%s", path);
}

void check_runtime(visit *v, const probed_runtime *runtime, int present, const advice *fixes)
{
    if (*runtime->driver_path != '\0')
        finding(v, FINE, "runtime", NULL, "%s",
                with_version(runtime->driver_path, runtime->driver_version).text);
    if (*runtime->compiler_path != '\0')
        finding(v, FINE, "compiler", NULL, "%s",
                with_version(runtime->compiler_path, runtime->compiler_version).text);
    if (present == 0 && runtime->reported == 0) {
        finding(v, FINE, "device", NULL, "there is no GPU of this vendor's");
        return;
    }
    const bool hidden = *runtime->driver_path != '\0' && check_visibility(v, runtime, present, fixes);
    const bool lacks_compiler = *runtime->compiler_problem != '\0';
    if (lacks_compiler)
        finding(v, FAULT, "compiler", fixes->install_compiler, "%s", runtime->compiler_problem);
    if (runtime->reported == 0 && !hidden)
        finding(v, FAULT, "runtime", fixes->install_driver, "%s", runtime->problem);
    else if (runtime->reported > runtime->usable && !lacks_compiler)
        finding(v, FAULT, "compiler", fixes->newer_compiler, "%s", runtime->problem);
    for (int i = 0; i < runtime->usable; i++)
        check_gpu(v, &runtime->gpus[i], fixes);
}

int command_doctor(const options *given)
{
    visit v = {.given = given, .vendor = "cpu"};
    pumice_device *cpu = NULL;
    if (!machine_has(&v, "/"))
        return complain(STATUS_BAD_INPUT, "--root: \"%s\" is not a folder", given->root);
    if (pumice_device_find("cpu", &cpu) != PUMICE_OK)
        return complain(STATUS_BAD_INPUT, "%s", pumice_last_error());
    const pumice_device_info *info = pumice_device_describe(cpu);
    finding(&v, FINE, "device", NULL, "%s, %s, %d threads; Pumice %s on Linux %s", info->model, info->isa,
            info->threads, pumice_version(), machine_read(&v, "/proc/sys/kernel/osrelease").text);
    v.vendor = "cuda";
    examine_nvidia(&v);
    v.vendor = "hip";
    examine_amd(&v);
    if (!given->json)
        printf("%d fault%s, %d warning%s\n", v.counts[FAULT], v.counts[FAULT] == 1 ? "" : "s",
               v.counts[WARNING], v.counts[WARNING] == 1 ? "" : "s");
    return v.counts[FAULT] > 0 ? STATUS_FAILED : STATUS_RIGHT;
}
