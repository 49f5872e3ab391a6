/* Devices: finding them and describing them. A device handle lasts as long as the process. */
#ifndef PUMICE_DEVICE_H
#define PUMICE_DEVICE_H

#include <pumice/status.h>

PUMICE_BEGIN

typedef struct pumice_device pumice_device;

typedef struct pumice_device_info {
    const char *name;     /* what pumice_device_find and PUMICE_DEVICE take, such as "cpu" */
    const char *model;    /* the maker's name for the chip */
    const char *isa;      /* the instruction set in use: "amx", "avx512", "avx2", "neon" or "generic" */
    int32_t threads;      /* what a stream uses by default, within affinity and cgroup limits */
    int64_t memory_bytes; /* within cgroup limits */
} pumice_device_info;

/* Finds a device by name. NULL names the default: PUMICE_DEVICE if set, otherwise the best one. */
PUMICE_API pumice_status pumice_device_find(const char *name, pumice_device **device);

/* Lists the devices, best first: writes up to `capacity` of them, and how many there are. */
PUMICE_API pumice_status pumice_device_list(int32_t capacity, pumice_device **devices, int32_t *count);

/* The description lasts as long as the device. */
PUMICE_API const pumice_device_info *pumice_device_describe(const pumice_device *device);

PUMICE_END

#endif
