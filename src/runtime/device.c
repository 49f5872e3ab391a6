/* The list of devices, and their memory. */
#include "runtime/device.h"

#include "base/size.h"
#include "base/status.h"
#include "runtime/cpu/device.h"
#include "runtime/environment.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Filled once. A failure is kept, so that every call reports it. */
static struct {
    pumice_status status;
    char message[256];
    environment environment;
    pumice_device *devices[1]; /* best first */
} found;

static pumice_status find_devices(void)
{
    TRY(environment_read(&found.environment));
    if (!sync_watch_forks())
        return fail(PUMICE_OUT_OF_MEMORY, "device: no memory for a fork handler");
    found.devices[0] = cpu_device_open(&found.environment);
    return PUMICE_OK;
}

static void start_once(void)
{
    found.status = find_devices();
    (void)snprintf(found.message, sizeof found.message, "%s", pumice_last_error());
}

static pumice_status start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return found.status == PUMICE_OK ? PUMICE_OK : fail(found.status, "%s", found.message);
}

static pumice_status find_named(const char *source, const char *name, pumice_device **device)
{
    for (int i = 0; i < COUNT_OF(found.devices); i++) {
        if (strcmp(name, found.devices[i]->info.name) == 0) {
            *device = found.devices[i];
            return PUMICE_OK;
        }
    }
    if (strncmp(name, "cuda", strlen("cuda")) == 0 || strncmp(name, "hip", strlen("hip")) == 0)
        return fail(PUMICE_UNSUPPORTED, "%s: \"%.64s\" names a GPU, and this version runs only on \"cpu\"",
                    source, name);
    return fail(PUMICE_INVALID, "%s: no device is named \"%.64s\"; there is \"cpu\"", source, name);
}

pumice_status pumice_device_find(const char *name, pumice_device **device)
{
    if (!device)
        return fail(PUMICE_INVALID, "device_find: the output is NULL");
    TRY(start());
    if (name)
        return find_named("device", name, device);
    if (*found.environment.device)
        return find_named("PUMICE_DEVICE", found.environment.device, device);
    *device = found.devices[0];
    return PUMICE_OK;
}

pumice_status pumice_device_list(int32_t capacity, pumice_device **devices, int32_t *count)
{
    if (capacity < 0)
        return fail(PUMICE_INVALID, "device_list: the capacity %d is negative", capacity);
    if (!count || (capacity > 0 && !devices))
        return fail(PUMICE_INVALID, "device_list: an output is NULL");
    TRY(start());
    for (int i = 0; i < capacity && i < COUNT_OF(found.devices); i++)
        devices[i] = found.devices[i];
    *count = COUNT_OF(found.devices);
    return PUMICE_OK;
}

const pumice_device_info *pumice_device_describe(const pumice_device *device)
{
    return device ? &device->info : NULL;
}

pumice_status device_alloc(pumice_device *device, size_t bytes, void **memory)
{
    if (bytes > 0)
        return device->table->alloc(device, bytes, memory);
    *memory = NULL;
    return PUMICE_OK;
}

void device_free(pumice_device *device, void *memory)
{
    if (memory)
        device->table->free(device, memory);
}
