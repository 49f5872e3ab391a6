/* AMD's driver, from ROCm 6 on. */
#include "runtime/gpu/device.h"

enum { OLDEST_MAJOR = 6, NEWEST_MAJOR = 16 };

static struct {
    HIP_CALLS(AS_FIELD)
} hip;

static bool accept(void *handle)
{
    return library_bind(handle, (const char *[]){DRIVER_CALLS(AS_HIP_NAME) NULL}, &hip_vendor.call) &&
           library_bind(handle, (const char *[]){HIP_CALLS(AS_NAME) NULL}, &hip);
}

static bool accept_any_release(void *handle)
{
    return library_bind(handle, (const char *[]){"hipRuntimeGetVersion", NULL},
                        (void *)&hip_vendor.call.version);
}

static pumice_status load(void)
{
    library_search search = {hip_vendor.driver_stem, MADE_BY_AMD, OLDEST_MAJOR, NEWEST_MAJOR, NULL, accept};
    char reason[MESSAGE_BYTES] = "";
    const bool usable = library_find(&search, &hip_vendor.driver);
    (void)snprintf(reason, sizeof reason, "%s", pumice_last_error());

    /* An older one is loaded only to learn which it is. */
    search = (library_search){search.stem, MADE_BY_AMD, 4, OLDEST_MAJOR - 1, NULL, accept_any_release};
    int version = 0;
    if (usable || library_find(&search, &hip_vendor.driver))
        (void)hip_vendor.call.version(&version);
    const pumice_version_number release = {version / 10000000, version / 100000 % 100};
    hip_vendor.about.driver_version = release;
    if (usable)
        return PUMICE_OK;
    if (release.major > 0 && release.major < OLDEST_MAJOR)
        return fail(PUMICE_UNSUPPORTED, "%s is from ROCm %d.%d, and Pumice needs %d or later",
                    hip_vendor.driver.path, release.major, release.minor, OLDEST_MAJOR);
    return fail(PUMICE_UNSUPPORTED, "no usable libamdhip64 was found%s%s", *reason ? ": " : "", reason);
}

/* HIP keeps the thread's last error, and the host program would take it for its own. */
static const char *explain(int error)
{
    (void)hip.hipGetLastError();
    return hip.hipGetErrorString(error);
}

static int read_arch(const gpu_device *device, char *arch)
{
    hip_properties properties = {0};
    const int error = hip.hipGetDevicePropertiesR0600(&properties, device->handle);
    (void)snprintf(arch, ARCH_BYTES, "%.*s", ARCH_BYTES - 1, properties.arch);
    return error;
}

static int enter(gpu_device *device, intptr_t *previous)
{
    int current = 0;
    const int error = hip.hipGetDevice(&current);
    *previous = current;
    return error != 0 || current == device->ordinal ? error : hip.hipSetDevice(device->ordinal);
}

static void leave(const gpu_device *device, intptr_t previous)
{
    if (previous != device->ordinal && hip.hipSetDevice((int)previous) != 0)
        (void)hip.hipGetLastError();
}

static int copy(void *destination, const void *source, size_t bytes, void *stream)
{
    return hip.hipMemcpyAsync(destination, source, bytes, HIP_COPY_BY_ADDRESS, stream);
}

/* An address that the driver does not know is an error in some releases, and of type zero in others. */
static int locate(const void *address, memory_place *place)
{
    hip_pointer found = {0};
    const int error = hip.hipPointerGetAttributes(&found, address);
    place->ordinal = found.ordinal;
    place->kind = error != 0 || found.type == 0                          ? PLACE_UNKNOWN
                  : found.type == MEMORY_OF_DEVICE && found.managed == 0 ? PLACE_DEVICE
                                                                         : PLACE_SHARED;
    if (error != HIP_INVALID_VALUE)
        return error;
    (void)explain(error);
    return 0;
}

#define AS_HIP_NUMBER(field, cuda_number, cuda_name, number, name) .field = (number),

gpu_vendor hip_vendor = {
    .name = "hip",
    .arch_prefix = "gfx",
    .driver_stem = "libamdhip64",
    .signs = {"/dev/kfd", "/dev/dxg"},
    .attribute_numbers = {DEVICE_ATTRIBUTES(AS_HIP_NUMBER)},
    .compiler = &hiprtc_compiler,
    .load = load,
    .explain = explain,
    .arch = read_arch,
    .enter = enter,
    .leave = leave,
    .copy = copy,
    .locate = locate,
};
