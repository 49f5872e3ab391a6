/* Devices: finding them and describing them. A device handle lasts as long as the process. */
#ifndef PUMICE_DEVICE_H
#define PUMICE_DEVICE_H

#include <pumice/status.h>

PUMICE_BEGIN

typedef struct pumice_device pumice_device;

typedef struct pumice_device_info {
    const char *name;  /* what pumice_device_find and PUMICE_DEVICE take: "cpu", "cuda:0", "hip:1" */
    const char *model; /* the maker's name for the chip */
    const char
        *isa; /* "amx", "avx512", "avx2", "neon" or "generic"; on a GPU, such as "sm_90" or "gfx1151" */
    int32_t threads;      /* of the host that a stream uses by default, within affinity and cgroup limits */
    int64_t memory_bytes; /* on the CPU, within cgroup limits */

    /* Zero on the CPU. */
    const char *target; /* what kernels are compiled for: the chip, or a more general target if the compiler
                           is older */
    int32_t multiprocessors;
    int32_t wave;    /* threads that run in step */
    bool integrated; /* it shares the host's memory */
} pumice_device_info;

/* Finds a device by name; "cuda" and "hip" are their first devices. Asking for "cpu" loads no GPU driver. A
 * GPU that cannot be used gives PUMICE_UNSUPPORTED and the reason.
 *
 * NULL names the default: PUMICE_DEVICE if set, otherwise the discrete GPU with the most memory, then an
 * integrated one, then the CPU. Processes of one launcher take the GPUs in turn, by their local rank. */
PUMICE_API pumice_status pumice_device_find(const char *name, pumice_device **device);

/* Lists the devices, best first: writes up to `capacity` of them, and how many there are. */
PUMICE_API pumice_status pumice_device_list(int32_t capacity, pumice_device **devices, int32_t *count);

/* The description lasts as long as the device. */
PUMICE_API const pumice_device_info *pumice_device_describe(const pumice_device *device);

/* A GPU keeps the memory that is freed, device and pinned, for later requests. The CPU gives zeros. */
typedef struct pumice_memory_usage {
    size_t used_bytes, idle_bytes;
} pumice_memory_usage;

PUMICE_API pumice_status pumice_device_memory(pumice_device *device, pumice_memory_usage *usage);

/* Gives the idle memory back to the driver, first waiting for any work that used it. This also happens by
 * itself before an allocation would fail. */
PUMICE_API void pumice_device_trim(pumice_device *device);

PUMICE_END

#endif
