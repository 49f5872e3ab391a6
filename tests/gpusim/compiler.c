/* libnvrtc and libhiprtc: they check the options, and leave the source to the script `compile`, which is
 * built in so that a change to it changes the library's identity. */
#include "exports.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

COMPILER_CALLS(AS_DECLARATION)
COMGR_CALLS(AS_OWN_DECLARATION)

__attribute__((visibility("hidden"))) extern const char script[], header[];
__asm__(".section .rodata\n"
        "script: .incbin \"" FOLDER "/compile\"\n.byte 0\n"
        "header: .incbin \"" FOLDER "/machine.h\"\n.incbin \"" FOLDER "/builtins.h\"\n.byte 0\n.text\n");

enum { SOURCE = 3, OUTPUT };

typedef struct text {
    char *bytes;
    size_t size;
} text;

typedef struct program {
    object base;
    char *source;
    text log, image;
    bool portable; /* it is PTX */
} program;

#define PROGRAM_CALL(name, handle)                                                                           \
    NAMED_CALL(name, refused);                                                                               \
    program *p = object_as(PROGRAM, handle);                                                                 \
    if (p == NULL)                                                                                           \
    return ERROR_VALUE

int sim_create(void **handle, const char *source, const char *name, int header_count, const char **headers,
               const char **names)
{
    (void)name, (void)headers, (void)names;
    NAMED_CALL(name_of_create, refused);
    if (header_count != 0)
        return ERROR_VALUE;
    program *p = *handle = object_make(PROGRAM, NULL, sizeof *p);
    p->source = allocated(strdup(source));
    return 0;
}

#if !IS_HIP
static const int known_chips[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
#endif

/* Gives the macro that names the chip to builtins.h. Like the real one, hipRTC crashes on an unknown chip. */
static bool name_chip(const char *target, char *macro, size_t size)
{
    const char *digits = target + strcspn(target, "0123456789");
#if IS_HIP
    char name[128];
    (void)snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", target);
    if (amd_comgr_get_isa_metadata(name, &(uint64_t){0}) != 0)
        complain("hipRTC was given the unknown target %s", target);
    const long number = strtol(digits, NULL, 16);
    (void)snprintf(macro, size, "-DGPUSIM_GFX=%ld", number < 0x100 ? number << 8 : number);
    return true;
#else
    bool known = false;
    for (int i = 0; i < COUNT_OF(known_chips); i++)
        known |= strtol(digits, NULL, 10) == known_chips[i];
    (void)snprintf(macro, size, "-DGPUSIM_SM=%ld", strtol(digits, NULL, 10));
    return known;
#endif
}

static int memory_file(const char *contents)
{
    const int file = memfd_create("gpusim", MFD_CLOEXEC);
    const int high = fcntl(file, F_DUPFD_CLOEXEC, OUTPUT + 1);
    close(file);
    if (pwrite(high, contents, strlen(contents), 0) != (ssize_t)strlen(contents))
        complain("cannot make a file in memory");
    return high;
}

/* Reads and closes the file, leaving room for `lead` bytes before it and a zero after. */
static text take_file(int file, size_t lead)
{
    const size_t size = (size_t)lseek(file, 0, SEEK_END);
    const text t = {allocated(calloc(lead + size + 1, 1)), lead + size + 1};
    if (pread(file, t.bytes + lead, size, 0) != (ssize_t)size)
        complain("cannot read a file in memory");
    close(file);
    return t;
}

static bool build(program *p, const char *target, const char *macro, int count, const char **options)
{
    const int files[] = {memory_file(header), -1, memory_file(""), memory_file(p->source), memory_file("")};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < COUNT_OF(files); i++)
        if (files[i] >= 0)
            posix_spawn_file_actions_adddup2(&actions, files[i], i);
    const char *words[64] = {"sh", "-c", script, "compile", macro};
    memcpy((void *)(words + 5), (const void *)options, (size_t)count * sizeof *options);
    pid_t child = 0;
    int status = 1;
    if (posix_spawn(&child, "/bin/sh", &actions, NULL, (char **)words, environ) == 0)
        while (waitpid(child, &status, 0) < 0 && kill(child, 0) == 0)
            continue;
    posix_spawn_file_actions_destroy(&actions);
    close(files[STDIN_FILENO]);
    close(files[SOURCE]);
    p->log = take_file(files[STDERR_FILENO], 0);
    p->image = take_file(files[OUTPUT], sizeof(image_header));
    image_header *image = (image_header *)p->image.bytes;
    *image = (image_header){"gpusim", "", p->image.size - sizeof *image - 1};
    (void)snprintf(image->target, sizeof image->target, "%s", target);
    return status == 0;
}

static program *program_to_compile(void *handle, int *error)
{
    NAMED_CALL(name_of_compile, (*error = refused, NULL));
    return object_as(PROGRAM, handle);
}

static int refuse(program *p, const char *option)
{
    char log[256];
    (void)snprintf(log, sizeof log, "error: unsupported option '%s'", option);
    p->log = take_file(memory_file(log), 0);
    return ERROR_OPTION;
}

/* It does not hold the lock while the compiler runs. */
int sim_compile(void *handle, int count, const char **options)
{
    int error = ERROR_VALUE;
    program *p = program_to_compile(handle, &error);
    if (p == NULL || count > 32)
        return error;
    const char *target = "";
    for (int i = 0; i < count; i++) {
        if (strcmp(options[i], setting("GPUSIM_UNKNOWN_OPTION", "")) == 0)
            return refuse(p, options[i]);
        if (strstr(options[i], "-arch") != NULL || strncmp(options[i], "-Xclang=gfx", 11) == 0)
            target = strchr(options[i], '=') + 1;
    }
    char macro[64];
    if (!name_chip(target, macro, sizeof macro))
        return refuse(p, target);
    p->portable = *target == 'c';
    return build(p, target, macro, count, options) ? 0 : ERROR_COMPILATION;
}

int sim_log_size(void *handle, size_t *size)
{
    PROGRAM_CALL(name_of_log_size, handle);
    *size = p->log.bytes != NULL ? p->log.size : 1;
    return 0;
}

int sim_log(void *handle, char *log)
{
    PROGRAM_CALL(name_of_log, handle);
    memcpy(log, p->log.bytes != NULL ? p->log.bytes : "", p->log.bytes != NULL ? p->log.size : 1);
    return 0;
}

int sim_code_size(void *handle, size_t *size)
{
    PROGRAM_CALL(name_of_code_size, handle);
    *size = p->portable ? 0 : p->image.size;
    return 0;
}

int sim_code(void *handle, char *code)
{
    PROGRAM_CALL(name_of_code, handle);
    memcpy(code, p->image.bytes, p->portable ? 0 : p->image.size);
    return 0;
}

int sim_destroy(void **handle)
{
    __attribute__((cleanup(call_end))) const int refused = call_begin(name_of_destroy);
    program *p = object_as(PROGRAM, *handle);
    if (p == NULL)
        return ERROR_VALUE;
    free(p->source);
    free(p->log.bytes);
    free(p->image.bytes);
    object_end(&p->base);
    return refused;
}

#if !IS_HIP
NVRTC_CALLS(AS_OWN_DECLARATION)

int nvrtcVersion(int *major, int *minor)
{
    *major = 13;
    *minor = 0;
    return 0;
}

int nvrtcGetNumSupportedArchs(int *count)
{
    *count = COUNT_OF(known_chips);
    return 0;
}

int nvrtcGetSupportedArchs(int *chips)
{
    memcpy(chips, known_chips, sizeof known_chips);
    return 0;
}

int nvrtcGetPTXSize(void *handle, size_t *size)
{
    PROGRAM_CALL(__func__, handle);
    *size = p->image.size;
    return 0;
}

int nvrtcGetPTX(void *handle, char *code)
{
    PROGRAM_CALL(__func__, handle);
    memcpy(code, p->image.bytes, p->image.size);
    return 0;
}
#endif
