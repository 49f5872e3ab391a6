/* The list of devices, and the choice of the default. */
#include "runtime/device.h"

#include "base/size.h"
#include "base/status.h"
#include "runtime/cpu/device.h"
#include "runtime/environment.h"
#include "runtime/gpu/device.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_DEVICES = 256 };

/* Filled once. A failure is kept, so that every call reports it. */
static struct {
    pumice_status status;
    char message[MESSAGE_BYTES];
    environment environment;
    pumice_device *cpu;
} found;

static pumice_status open_cpu(void)
{
    TRY(environment_read(&found.environment));
    if (!sync_watch_forks())
        return fail(PUMICE_OUT_OF_MEMORY, "device: no memory for a fork handler");
    found.cpu = cpu_device_open(&found.environment);
    return PUMICE_OK;
}

static void start_once(void)
{
    found.status = open_cpu();
    (void)snprintf(found.message, sizeof found.message, "%s", pumice_last_error());
}

pumice_status runtime_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return found.status == PUMICE_OK ? PUMICE_OK : fail(found.status, "%s", found.message);
}

void runtime_log(const char *format, ...)
{
    if (!found.environment.log)
        return;
    char line[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "pumice: %s\n", line);
}

static bool is_better(const pumice_device *a, const pumice_device *b)
{
    return a->info.integrated != b->info.integrated ? b->info.integrated
                                                    : a->info.memory_bytes > b->info.memory_bytes;
}

/* Best first, and equals in the drivers' order. Returns how many there are. */
static int list_devices(pumice_device **devices)
{
    char message[MESSAGE_BYTES]; /* a missing GPU is no failure of the caller's */
    (void)snprintf(message, sizeof message, "%s", pumice_last_error());
    int count = 0;
    for (int v = 0; v < VENDOR_COUNT; v++) {
        gpu_vendor *vendor = gpu_vendors[v];
        if (vendor_start(vendor, false) != PUMICE_OK)
            runtime_log("%s: %s", vendor->name, pumice_last_error());
        for (int i = 0; i < vendor->device_count && count < MAX_DEVICES - 1; i++) {
            int place = count++;
            for (; place > 0 && is_better(&vendor->devices[i].base, devices[place - 1]); place--)
                devices[place] = devices[place - 1];
            devices[place] = &vendor->devices[i].base;
        }
    }
    devices[count] = found.cpu;
    set_error("%s", message);
    return count + 1;
}

/* A launcher's processes take in turn the discrete GPUs, or failing those the integrated ones. */
static pumice_device *best_device(void)
{
    pumice_device *devices[MAX_DEVICES];
    const int gpus = list_devices(devices) - 1;
    int alike = 1;
    while (alike < gpus && devices[alike]->info.integrated == devices[0]->info.integrated)
        alike++;
    return devices[found.environment.local_rank % alike];
}

static pumice_status find_gpu(const char *source, const char *name, gpu_vendor *vendor,
                              pumice_device **device)
{
    const pumice_status started = vendor_start(vendor, true);
    for (int i = 0; i < vendor->device_count; i++) {
        if (strcmp(name, vendor->devices[i].name) == 0 || (strcmp(name, vendor->name) == 0 && i == 0)) {
            *device = &vendor->devices[i].base;
            return PUMICE_OK;
        }
    }
    if (started != PUMICE_OK)
        return fail(PUMICE_UNSUPPORTED, "%s: \"%.64s\" cannot be used: %s. `pumice doctor` says more", source,
                    name, pumice_last_error());
    return fail(PUMICE_INVALID, "%s: no device is named \"%.64s\"; the last is %s", source, name,
                vendor->devices[vendor->device_count - 1].name);
}

static pumice_status find_named(const char *source, const char *name, pumice_device **device)
{
    if (strcmp(name, found.cpu->info.name) == 0) {
        *device = found.cpu;
        return PUMICE_OK;
    }
    const size_t length = strcspn(name, ":");
    for (int v = 0; v < VENDOR_COUNT; v++)
        if (strlen(gpu_vendors[v]->name) == length && strncmp(name, gpu_vendors[v]->name, length) == 0)
            return find_gpu(source, name, gpu_vendors[v], device);
    return fail(PUMICE_INVALID,
                "%s: no device is named \"%.64s\"; names are \"cpu\", \"cuda:N\" and \"hip:N\"", source,
                name);
}

pumice_status default_device(bool for_cpu, pumice_device **device)
{
    TRY(runtime_start());
    if (*found.environment.device)
        return find_named("PUMICE_DEVICE", found.environment.device, device);
    *device = for_cpu ? found.cpu : best_device();
    return PUMICE_OK;
}

pumice_status pumice_device_find(const char *name, pumice_device **device)
{
    if (!device)
        return fail(PUMICE_INVALID, "device_find: the output is NULL");
    TRY(runtime_start());
    return name ? find_named("device", name, device) : default_device(false, device);
}

pumice_status pumice_device_list(int32_t capacity, pumice_device **devices, int32_t *count)
{
    if (capacity < 0)
        return fail(PUMICE_INVALID, "device_list: the capacity %d is negative", capacity);
    if (!count || (capacity > 0 && !devices))
        return fail(PUMICE_INVALID, "device_list: an output is NULL");
    TRY(runtime_start());
    pumice_device *all[MAX_DEVICES];
    *count = list_devices(all);
    for (int i = 0; i < capacity && i < *count; i++)
        devices[i] = all[i];
    return PUMICE_OK;
}

const pumice_device_info *pumice_device_describe(const pumice_device *device)
{
    return device ? &device->info : NULL;
}
