/* NVIDIA's compiler. */
#include "base/size.h"
#include "base/status.h"
#include "runtime/gpu/compiler.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 20 };

static struct {
    NVRTC_CALLS(AS_FIELD)
} nvrtc;

static int newest_major; /* a driver loads no code from a later major release than its own */
static int known_count;
static int known[256];

static bool accept(void *handle)
{
    pumice_version_number *version = &nvrtc_compiler.version;
    if (!library_bind(handle, (const char *[]){COMPILER_CALLS(AS_CUDA_NAME) NULL}, &nvrtc_compiler.call) ||
        !library_bind(handle, (const char *[]){NVRTC_CALLS(AS_NAME) NULL}, &nvrtc))
        return false;
    if (nvrtc.nvrtcVersion(&version->major, &version->minor) != 0 ||
        nvrtc.nvrtcGetNumSupportedArchs(&known_count) != 0 || known_count > COUNT_OF(known) ||
        nvrtc.nvrtcGetSupportedArchs(known) != 0)
        return fail(false, "it does not list its targets");
    if (version->major < OLDEST_MAJOR)
        return fail(false, "it is NVRTC %d.%d, and Pumice needs %d or later", version->major, version->minor,
                    OLDEST_MAJOR);
    return version->major <= newest_major ||
           fail(false, "it is NVRTC %d.%d, and the driver runs code only from CUDA %d and earlier",
                version->major, version->minor, newest_major);
}

/* NVRTC opens this by its bare name, and many of its builds do not look beside themselves. */
static void load_builtins(void)
{
    const char *own = nvrtc_compiler.library.path;
    char path[PATH_MAX + 64];
    (void)snprintf(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d", (int)(basename(own) - own), own,
                   nvrtc_compiler.version.major, nvrtc_compiler.version.minor);
    (void)dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static pumice_status load(const char *driver_path, pumice_version_number driver_version)
{
    newest_major = driver_version.major > 0 ? driver_version.major : NEWEST_MAJOR;
    const library_search search = {"libnvrtc",   MADE_BY_NVIDIA, OLDEST_MAJOR - 1,
                                   NEWEST_MAJOR, driver_path,    accept};
    if (!library_find(&search, &nvrtc_compiler.library))
        return fail(PUMICE_UNSUPPORTED, "no usable libnvrtc was found%s%s", *pumice_last_error() ? ": " : "",
                    pumice_last_error());
    load_builtins();

    digest_add(&nvrtc_compiler.identity, &nvrtc_compiler.version, sizeof nvrtc_compiler.version);
    library_identify(&nvrtc_compiler.library, &nvrtc_compiler.identity);
    return PUMICE_OK;
}

static pumice_status aim(const char *arch, int wave, gpu_target *target)
{
    const char *digits = arch + strlen("sm_");
    const size_t length = strspn(digits, "0123456789");
    if (length < 2 || length > 4 || (digits[length] != '\0' && strcmp(digits + length, "a") != 0))
        return fail(PUMICE_INVALID, "\"%.64s\" is not the name of an NVIDIA chip, such as sm_90", arch);
    const int chip = (int)strtol(digits, NULL, 10);
    int nearest = 0;
    for (int i = 0; i < known_count; i++)
        if (known[i] <= chip && known[i] > nearest)
            nearest = known[i];
    if (nearest == 0)
        return fail(PUMICE_UNSUPPORTED, "sm_%d is older than any chip that NVRTC %d.%d compiles for", chip,
                    nvrtc_compiler.version.major, nvrtc_compiler.version.minor);
    target->traits.family = nearest >= 80   ? FAMILY_AMPERE
                            : nearest >= 75 ? FAMILY_TURING
                                            : FAMILY_NVIDIA_PLAIN;
    target->traits.wave = wave > 0 ? wave : 32;
    /* For a chip that is newer than the compiler, the driver finishes the job from PTX. */
    target->format = nearest == chip ? "cubin" : "ptx";
    (void)snprintf(target->name, sizeof target->name, "%s_%d%s", nearest == chip ? "sm" : "compute", nearest,
                   chip == 90 && nearest == chip ? "a" : "");
    target_add_option(target, "--no-cache"); /* NVRTC's own, which would also hide the log */
    target_add_option(target, "--gpu-architecture=%s", target->name);
    target_add_option(target, "--std=c++17");
    target_add_option(target, "--device-as-default-execution-space");
    target_add_option(target, "--fmad=false");
    target_add_option(target, "--disable-warnings");
    target_add_option(target, "--ptxas-options=-v");
    return PUMICE_OK;
}

/* The number in "... 12 registers". */
static int32_t number_before(const char *log, const char *words, int32_t otherwise)
{
    const char *at = strstr(log, words);
    if (at == NULL)
        return otherwise;
    while (at > log && isdigit((unsigned char)at[-1]))
        at--;
    return (int32_t)strtol(at, NULL, 10);
}

static pumice_status extract(const gpu_target *target, void *program, const char *log, gpu_binary *binary)
{
    if (strcmp(target->format, "ptx") == 0) {
        binary->resources = (pumice_kernel_resources){-1, -1, -1};
        return binary_read(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, binary);
    }
    binary->resources = (pumice_kernel_resources){.registers = number_before(log, " registers", -1),
                                                  .spill_bytes = number_before(log, " bytes stack frame", -1),
                                                  .shared_bytes = number_before(log, " bytes smem", 0)};
    return binary_read(program, nvrtc_compiler.call.code_size, nvrtc_compiler.call.code, binary);
}

gpu_compiler nvrtc_compiler = {.title = "NVRTC", .load = load, .aim = aim, .extract = extract};
