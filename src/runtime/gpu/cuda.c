/* NVIDIA's driver. Pumice works in each device's primary context, which the CUDA runtime shares. */
#include "runtime/gpu/device.h"

enum { OLDEST_MAJOR = 12 };

static struct {
    CUDA_CALLS(AS_FIELD)
} cuda;

static bool accept(void *handle)
{
    return library_bind(handle, (const char *[]){DRIVER_CALLS(AS_CUDA_NAME) NULL}, &cuda_vendor.call) &&
           library_bind(handle, (const char *[]){CUDA_CALLS(AS_NAME) NULL}, &cuda);
}

static pumice_status load(void)
{
    const library_search search = {cuda_vendor.driver_stem, MADE_BY_NVIDIA, 1, 1, NULL, accept};
    if (!library_find(&search, &cuda_vendor.driver))
        return fail(PUMICE_UNSUPPORTED, "no usable libcuda was found%s%s", *pumice_last_error() ? ": " : "",
                    pumice_last_error());
    int version = 0;
    (void)cuda_vendor.call.version(&version); /* the toolkit's stub gives none, and cuInit then says so */
    cuda_vendor.about.driver_version = (pumice_version_number){version / 1000, version % 1000 / 10};
    if (version > 0 && version / 1000 < OLDEST_MAJOR)
        return fail(PUMICE_UNSUPPORTED, "the driver is for CUDA %d.%d, and Pumice needs %d or later",
                    version / 1000, version % 1000 / 10, OLDEST_MAJOR);
    return PUMICE_OK;
}

static const char *explain(int error)
{
    const char *text = NULL;
    return cuda.cuGetErrorString(error, &text) == 0 && text != NULL ? text : "the driver gives no reason";
}

static int read_arch(const gpu_device *device, char *arch)
{
    int major = 0;
    int minor = 0;
    int error = cuda_vendor.call.device_attribute(&major, CUDA_MAJOR, device->handle);
    if (error == 0)
        error = cuda_vendor.call.device_attribute(&minor, CUDA_MINOR, device->handle);
    (void)snprintf(arch, ARCH_BYTES, "sm_%d%d", major, minor);
    return error;
}

/* A context takes time and memory, so a device gets it on first use. Threads that race get the same one. */
static int enter(gpu_device *device, intptr_t *previous)
{
    void *context = device->context;
    void *current = NULL;
    int error = 0;
    if (context == NULL && (error = cuda.cuDevicePrimaryCtxRetain(&context, device->handle)) == 0)
        device->context = context;
    if (error == 0)
        error = cuda.cuCtxGetCurrent(&current);
    *previous = (intptr_t)current;
    return error != 0 || current == context ? error : cuda.cuCtxSetCurrent(context);
}

static void leave(const gpu_device *device, intptr_t previous)
{
    if ((void *)previous != device->context)
        (void)cuda.cuCtxSetCurrent((void *)previous);
}

static int copy(void *destination, const void *source, size_t bytes, void *stream)
{
    return cuda.cuMemcpyAsync(destination, source, bytes, stream);
}

/* An address that the driver does not know gives zeros. */
static int locate(const void *address, memory_place *place)
{
    unsigned type = 0;
    unsigned managed = 0;
    int wanted[] = {CUDA_POINTER_TYPE, CUDA_POINTER_MANAGED, CUDA_POINTER_ORDINAL};
    const int error =
        cuda.cuPointerGetAttributes(3, wanted, (void *[]){&type, &managed, &place->ordinal}, address);
    place->kind = managed != 0 || type == MEMORY_OF_HOST ? PLACE_SHARED
                  : type == MEMORY_OF_DEVICE             ? PLACE_DEVICE
                                                         : PLACE_UNKNOWN;
    return error;
}

#define AS_CUDA_NUMBER(field, number, ...) .field = (number),

gpu_vendor cuda_vendor = {
    .name = "cuda",
    .arch_prefix = "sm_",
    .driver_stem = "libcuda",
    /* The last three are WSL's and Jetson's. */
    .signs = {"/dev/nvidiactl", "/proc/driver/nvidia", "/dev/dxg", "/dev/nvgpu", "/dev/nvmap"},
    .attribute_numbers = {DEVICE_ATTRIBUTES(AS_CUDA_NUMBER)},
    .compiler = &nvrtc_compiler,
    .load = load,
    .explain = explain,
    .arch = read_arch,
    .enter = enter,
    .leave = leave,
    .copy = copy,
    .locate = locate,
};
