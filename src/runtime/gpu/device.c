/* The GPU's device table, and what one device is like. */
#include "runtime/gpu/device.h"

#include "base/size.h"

static const device_table gpu_table = {
    .alloc = gpu_alloc,
    .free = gpu_free,
    .usage = gpu_usage,
    .trim = gpu_trim,
    .check_memory = gpu_check_memory,
    .stream_create = gpu_stream_create,
    .stream_destroy = gpu_stream_destroy,
    .wait = gpu_wait,
    .copy = gpu_copy,
    .event_create = gpu_event_create,
    .event_destroy = gpu_event_destroy,
    .event_mark = gpu_event_mark,
    .event_wait = gpu_event_wait,
    .stream_wait_event = gpu_stream_wait_event,
    .event_seconds = gpu_event_seconds,
};

pumice_status gpu_status(const gpu_device *device, const char *doing, int error)
{
    if (error == 0)
        return PUMICE_OK;
    return fail(error == DRIVER_OUT_OF_MEMORY ? PUMICE_OUT_OF_MEMORY : PUMICE_SYSTEM_ERROR,
                "%s: %s failed: %s (error %d)", device->name, doing, device->vendor->explain(error), error);
}

pumice_status gpu_enter(gpu_device *device, intptr_t *previous)
{
    if (device->vendor->generation != process_generation)
        return fail(
            PUMICE_UNSUPPORTED,
            "%s: the driver was started before this process was forked, and does not work in the child",
            device->name);
    return gpu_status(device, "selecting the device", device->vendor->enter(device, previous));
}

void gpu_release(gpu_device *device, int (*destroy)(void *), void *handle)
{
    const gpu_vendor *vendor = device->vendor;
    if (handle == NULL || vendor->generation != process_generation)
        return;
    intptr_t previous = 0;
    const int entered = vendor->enter(device, &previous);
    const int error = destroy(handle);
    if (error != 0 || entered != 0)
        (void)vendor->explain(error);
    if (entered == 0)
        vendor->leave(device, previous);
}

static int describe(gpu_device *device, size_t *memory_bytes)
{
    const gpu_vendor *vendor = device->vendor;
    const int *numbers = (const int *)&vendor->attribute_numbers;
    int *values = (int *)&device->attributes;
    int error = vendor->call.device_get(&device->handle, device->ordinal);
    for (size_t i = 0; error == 0 && i < sizeof device->attributes / sizeof *values; i++)
        error = vendor->call.device_attribute(&values[i], numbers[i], device->handle);
    if (error == 0)
        error = vendor->call.device_name(device->model, sizeof device->model - 1, device->handle);
    if (error == 0)
        error = vendor->call.device_memory(memory_bytes, device->handle);
    return error == 0 ? vendor->arch(device, device->arch) : error;
}

pumice_status gpu_device_open(gpu_vendor *vendor, int ordinal, gpu_device *device)
{
    *device = (gpu_device){.base.table = &gpu_table,
                           .vendor = vendor,
                           .ordinal = ordinal,
                           .target.compiler = vendor->compiler,
                           .compiling = PTHREAD_MUTEX_INITIALIZER};
    (void)snprintf(device->name, sizeof device->name, "%s:%d", vendor->name, ordinal);
    size_t memory_bytes = 0;
    TRY(gpu_status(device, "describing the device", describe(device, &memory_bytes)));
    if (vendor->compiler->aim(device->arch, device->attributes.wave, &device->target) != PUMICE_OK)
        return fail(PUMICE_UNSUPPORTED, "%s: %s", device->name, pumice_last_error());
    device->target.traits.multiprocessors = (int)max64(device->attributes.multiprocessors, 1);
    device->base.info = (pumice_device_info){.name = device->name,
                                             .model = device->model,
                                             .isa = device->arch,
                                             .threads = 1,
                                             .target = device->target.name,
                                             .memory_bytes = (int64_t)memory_bytes,
                                             .multiprocessors = device->target.traits.multiprocessors,
                                             .wave = device->attributes.wave,
                                             .integrated = device->attributes.integrated != 0};
    runtime_log("%s is %s, %s. Kernels are compiled for %s by %s", device->name, device->model, device->arch,
                device->target.name, vendor->compiler->library.path);
    return PUMICE_OK;
}
