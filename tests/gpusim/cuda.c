/* The rest of libcuda. A context is its chip. */
#include "exports.h"

CUDA_CALLS(AS_OWN_DECLARATION)

int noted(int error)
{
    return error;
}

int cuGetErrorString(int error, const char **text)
{
    *text = error_text(error);
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    DRIVER_CALL(__func__);
    REQUIRE(chip_at(CUDA, device) != NULL, ERROR_DEVICE);
    *context = chip_at(CUDA, device);
    return 0;
}

int cuCtxGetCurrent(void **context)
{
    DRIVER_CALL(__func__);
    *context = current_chip(CUDA);
    return 0;
}

int cuCtxSetCurrent(void *context)
{
    DRIVER_CALL(__func__);
    set_current_chip(CUDA, context);
    return 0;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *handle)
{
    DRIVER_CALL(__func__);
    return queue_copy(to, from, bytes, handle);
}

int cuPointerGetAttributes(unsigned count, int *attributes, void **answers, const void *address)
{
    DRIVER_CALL(__func__);
    const allocation *a = memory_at(address);
    const bool known = a != NULL && a->chip->vendor == CUDA;
    for (unsigned i = 0; i < count; i++) {
        int *answer = answers[i];
        if (attributes[i] == CUDA_POINTER_TYPE)
            *answer = !known ? 0 : a->pinned ? MEMORY_OF_HOST : MEMORY_OF_DEVICE;
        else if (attributes[i] == CUDA_POINTER_ORDINAL)
            *answer = known ? a->chip->ordinal : -2;
        else if (attributes[i] == CUDA_POINTER_MANAGED)
            *answer = 0;
        else
            return ERROR_VALUE;
    }
    return 0;
}
