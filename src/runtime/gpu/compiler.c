/* What the two compilers share: running one, behind the cache. */
#include "runtime/gpu/compiler.h"

#include "base/status.h"
#include "runtime/device.h"
#include "runtime/gpu/cache.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void target_add_option(gpu_target *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(target->options[target->option_count++], sizeof *target->options, format, arguments);
    va_end(arguments);
}

pumice_status binary_read(void *program, int (*size)(void *, size_t *), int (*code)(void *, char *),
                          gpu_binary *binary)
{
    int error = size(program, &binary->bytes);
    if (error == 0) {
        binary->code = calloc(binary->bytes + 1, 1);
        if (binary->code == NULL)
            return fail(PUMICE_OUT_OF_MEMORY, "no memory for %zu bytes of its output", binary->bytes);
        error = code(program, binary->code);
    }
    return error == 0 ? PUMICE_OK : fail(PUMICE_SYSTEM_ERROR, "reading its output gave error %d", error);
}

static pumice_status run_compiler(const gpu_target *target, int first_option, const char *source,
                                  gpu_binary *binary)
{
    const compiler_calls *call = &target->compiler->call;
    const char *options[MAX_OPTIONS];
    for (int i = 0; i < target->option_count; i++)
        options[i] = target->options[i];
    void *program = NULL;
    int error = call->create(&program, source, "kernel", 0, NULL, NULL);
    if (error != 0)
        return fail(PUMICE_SYSTEM_ERROR, "creating a program gave error %d", error);
    error = call->compile(program, target->option_count - first_option, options + first_option);
    gpu_binary log = {0};
    pumice_status status = binary_read(program, call->log_size, call->log, &log);
    if (status == PUMICE_OK && error == 0)
        status = target->compiler->extract(target, program, log.code, binary);
    else if (status == PUMICE_OK && log.code[0] != '\0')
        status = fail(PUMICE_INVALID, "%s", log.code);
    else if (status == PUMICE_OK)
        status =
            fail(PUMICE_SYSTEM_ERROR, "error %d, with no log. It needs a writable TMPDIR, or /tmp", error);
    free(log.code);
    (void)call->destroy(&program);
    return status;
}

static pumice_status compile(const gpu_target *target, const char *name, const char *source,
                             gpu_binary *binary)
{

    pumice_status status = run_compiler(target, 0, source, binary);
    if (status == PUMICE_INVALID && strstr(pumice_last_error(), target->options[0]) != NULL)
        status = run_compiler(target, 1, source, binary);
    if (status != PUMICE_OK) {
        free(binary->code);
        binary->code = NULL;
        return fail(status, "%s cannot compile %s for %s: %s", target->compiler->title, name, target->name,
                    pumice_last_error());
    }
    runtime_log("compiled %s for %s", name, target->name);

    return PUMICE_OK;
}

pumice_status binary_obtain(const gpu_target *target, const char *name, const char *source,
                            gpu_binary *binary)
{
    *binary = (gpu_binary){0};
    digest key = target->compiler->identity;
    digest_add_text(&key, target->name);
    for (int i = 0; i < target->option_count; i++)
        digest_add_text(&key, target->options[i]);
    digest_add_text(&key, source);
    if (cache_read(key, binary)) {
        binary->was_cached = true;
        runtime_log("read %s for %s from the cache", name, target->name);
        return PUMICE_OK;
    }
    TRY(compile(target, name, source, binary));
    cache_write(key, binary);
    return PUMICE_OK;
}
