/* AMD's compiler. */
#include "base/size.h"
#include "base/status.h"
#include "runtime/gpu/compiler.h"

#include <fnmatch.h>
#include <string.h>

static struct {
    COMGR_CALLS(AS_FIELD)
} comgr;

/* A chip that the compiler does not know is compiled for its family's generic target. Some releases have no
 * maths library for those, so the library is that of the family's `first` chip. */
static const struct family {
    const char *pattern;
    int family;
    const char *generic, *first;
} families[] = {
    {"gfx90a", FAMILY_CDNA, NULL, NULL},
    {"gfx9[45]?", FAMILY_CDNA, "gfx9-4-generic", "gfx942"},
    {"gfx103?", FAMILY_AMD_PLAIN, "gfx10-3-generic", "gfx1030"},
    {"gfx11[05]?", FAMILY_RDNA3, "gfx11-generic", "gfx1100"},
    {"gfx120?", FAMILY_RDNA4, "gfx12-generic", "gfx1200"},
    {"*", FAMILY_AMD_PLAIN, NULL, NULL},
};

static bool accept_hiprtc(void *handle)
{
    return library_bind(handle, (const char *[]){COMPILER_CALLS(AS_HIP_NAME) NULL}, &hiprtc_compiler.call);
}

static bool accept_comgr(void *handle)
{
    return library_bind(handle, (const char *[]){COMGR_CALLS(AS_NAME) NULL}, &comgr);
}

static pumice_status load(const char *driver_path, pumice_version_number driver_version)
{
    static library helper;
    const int major = driver_version.major;
    library_search search = {"libhiprtc", MADE_BY_AMD,  major > 0 ? major : 6, major > 0 ? major : 16,
                             driver_path, accept_hiprtc};
    bool found = library_find(&search, &hiprtc_compiler.library);
    if (found) {
        search =
            (library_search){"libamd_comgr", MADE_BY_AMD, 2, 12, hiprtc_compiler.library.path, accept_comgr};
        found = library_find(&search, &helper);
    }
    if (!found)
        return fail(PUMICE_UNSUPPORTED, "no usable %s was found%s%s", search.stem,
                    *pumice_last_error() ? ": " : "", pumice_last_error());
    /* hiprtcVersion gives the same number in every release. */
    library_identify(&hiprtc_compiler.library, &hiprtc_compiler.identity);
    library_identify(&helper, &hiprtc_compiler.identity);
    return PUMICE_OK;
}

/* hipRTC crashes on a chip or a feature that it does not know, so it is given none that comgr refuses. */
static bool is_known(const char *arch)
{
    char name[2 * ARCH_BYTES];
    uint64_t metadata = 0;
    (void)snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", arch);
    if (comgr.amd_comgr_get_isa_metadata(name, &metadata) != 0)
        return false;
    (void)comgr.amd_comgr_destroy_metadata(metadata);
    return true;
}

static pumice_status choose_processor(const char *arch, const char *chip, const struct family *f,
                                      gpu_target *target)
{
    if (is_known(chip)) {
        if (!is_known(arch))
            return fail(PUMICE_INVALID, "\"%s\" names a feature that %s does not have", arch, chip);
        (void)snprintf(target->name, sizeof target->name, "%s", arch);
        target_add_option(target, "--offload-arch=%s", arch);
        return PUMICE_OK;
    }
    if (f->generic == NULL || !is_known(f->generic) || !is_known(f->first))
        return fail(PUMICE_UNSUPPORTED,
                    "%s knows neither %s nor a generic target for it; install a newer ROCm",
                    hiprtc_compiler.library.path, chip);
    (void)snprintf(target->name, sizeof target->name, "%s", f->generic);
    target_add_option(target, "--offload-arch=%s", f->first);
    target_add_option(target, "-mcode-object-version=6");
    target_add_option(target, "-Xclang=-target-cpu");
    target_add_option(target, "-Xclang=%s", f->generic);
    return PUMICE_OK;
}

static pumice_status aim(const char *arch, int wave, gpu_target *target)
{
    const size_t length = strlen("gfx") + strspn(arch + strlen("gfx"), "0123456789abcdef");
    if (length < strlen("gfx900") || length > strlen("gfx12000") || strlen(arch) >= ARCH_BYTES ||
        (arch[length] != '\0' && arch[length] != ':'))
        return fail(PUMICE_INVALID, "\"%.64s\" is not the name of an AMD chip, such as gfx1151", arch);
    char chip[ARCH_BYTES];
    (void)snprintf(chip, sizeof chip, "%.*s", (int)length, arch);
    const struct family *f = families;
    while (fnmatch(f->pattern, chip, 0) != 0)
        f++;
    const int usual_wave = length == strlen("gfx900") ? 64 : 32;
    target->traits.wave = wave > 0 ? wave : usual_wave;
    target->traits.family = target->traits.wave == usual_wave ? f->family : FAMILY_AMD_PLAIN;
    target->format = "hsaco";
    target_add_option(target, "--hiprtc-no-builtin-header"); /* which takes most of a small compile */
    TRY(choose_processor(arch, chip, f, target));
    if (target->traits.wave > usual_wave)
        target_add_option(target, "-mwavefrontsize64");
    target_add_option(target, "-std=c++17");
    target_add_option(target, "-O3");
    target_add_option(target, "-ffp-contract=off");
    target_add_option(target, "-fno-strict-aliasing");
    target_add_option(target, "-Wno-c++11-narrowing");
    target_add_option(target, "-w");
    return PUMICE_OK;
}

/* A number in the code object's metadata, which is MessagePack: the key, then a byte below 128 or a marker
 * and 1, 2 or 4 bytes. */
static int32_t metadata_number(const gpu_binary *binary, const char *key)
{
    const unsigned char *at = memmem(binary->code, binary->bytes, key, strlen(key));
    if (at == NULL || at + strlen(key) + 5 > (const unsigned char *)binary->code + binary->bytes)
        return -1;
    at += strlen(key);
    if (*at < 0xcc || *at > 0xce)
        return *at < 0x80 ? *at : -1;
    uint32_t number = 0;
    for (int i = 1; i <= 1 << (*at - 0xcc); i++)
        number = number << 8 | at[i];
    return (int32_t)number;
}

static pumice_status extract(const gpu_target *target, void *program, const char *log, gpu_binary *binary)
{
    (void)target, (void)log;
    TRY(binary_read(program, hiprtc_compiler.call.code_size, hiprtc_compiler.call.code, binary));
    binary->resources = (pumice_kernel_resources){
        .registers = metadata_number(binary, ".vgpr_count"),
        .spill_bytes = (int32_t)max64(metadata_number(binary, ".private_segment_fixed_size"),
                                      4 * max64(metadata_number(binary, ".vgpr_spill_count"), 0)),
        .shared_bytes = metadata_number(binary, ".group_segment_fixed_size")};
    return PUMICE_OK;
}

gpu_compiler hiprtc_compiler = {.title = "hipRTC", .load = load, .aim = aim, .extract = extract};
