/* The rest of libamdhip64. */
#include "exports.h"

#include <stdio.h>

HIP_CALLS(AS_OWN_DECLARATION)

static _Thread_local int last_error;

int noted(int error)
{
    last_error = error != 0 ? error : last_error;
    return error;
}

int hipGetLastError(void)
{
    const int error = last_error;
    last_error = 0;
    return error;
}

const char *hipGetErrorString(int error)
{
    return error_text(error);
}

int hipGetDevice(int *ordinal)
{
    DRIVER_CALL(__func__);
    *ordinal = current_chip(HIP)->ordinal;
    return 0;
}

int hipSetDevice(int ordinal)
{
    DRIVER_CALL(__func__);
    REQUIRE(chip_at(HIP, ordinal) != NULL, ERROR_DEVICE);
    set_current_chip(HIP, chip_at(HIP, ordinal));
    return 0;
}

#ifndef ROCM_5
int hipGetDevicePropertiesR0600(hip_properties *properties, int device)
{
    DRIVER_CALL(__func__);
    REQUIRE(chip_at(HIP, device) != NULL, ERROR_DEVICE);
    *properties = (hip_properties){0};
    (void)snprintf(properties->arch, sizeof properties->arch, "%s", chip_at(HIP, device)->arch);
    return 0;
}
#endif

int hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *handle)
{
    DRIVER_CALL(__func__);
    REQUIRE(kind == HIP_COPY_BY_ADDRESS, ERROR_VALUE);
    return queue_copy(to, from, bytes, handle);
}

int hipPointerGetAttributes(hip_pointer *found, const void *address)
{
    DRIVER_CALL(__func__);
    const allocation *a = memory_at(address);
    REQUIRE(a != NULL && a->chip->vendor == HIP, ERROR_VALUE);
    *found = (hip_pointer){.type = a->pinned ? MEMORY_OF_HOST : MEMORY_OF_DEVICE,
                           .ordinal = a->chip->ordinal,
                           .on_device = (void *)address};
    return 0;
}
