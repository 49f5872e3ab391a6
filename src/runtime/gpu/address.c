/* Where a caller's address lies: whether kernels can use it, and how to copy to or from it.
 *
 * A kernel that touches a bad address takes the whole process's use of the GPU with it, so addresses are
 * checked beforehand. */
#include "runtime/gpu/device.h"
#include "runtime/gpu/memory.h"

#include <string.h>

/* `place` is unknown for the host's ordinary memory. */
static pumice_status locate(gpu_device *device, const void *address, size_t bytes, memory_place *place)
{
    const owned_memory owned = gpu_memory_at(address);
    const gpu_device *owner = (const gpu_device *)owned.device;
    if (owner == NULL)
        return ON_DEVICE(device, "looking up an address", device->vendor->locate(address, place));
    if (owned.freed)
        return fail(PUMICE_INVALID, "%p was freed", address);
    if (bytes > owned.bytes_left)
        return fail(PUMICE_INVALID, "it spans %zu bytes, but the allocation ends %zu bytes after %p", bytes,
                    owned.bytes_left, address);
    if (owner->vendor != device->vendor && !owned.pinned)
        return fail(PUMICE_INVALID, "%p is memory of %s, which %s cannot reach", address, owner->name,
                    device->name);
    place->kind = owner->vendor != device->vendor ? PLACE_UNKNOWN
                  : owned.pinned                  ? PLACE_SHARED
                                                  : PLACE_DEVICE;
    place->ordinal = owner->ordinal;
    return PUMICE_OK;
}

pumice_status gpu_check_memory(pumice_device *device, const void *memory, size_t bytes)
{
    gpu_device *gpu = (gpu_device *)device;
    memory_place place = {0};
    TRY(locate(gpu, memory, bytes, &place));
    if (place.kind == PLACE_UNKNOWN)
        return fail(PUMICE_INVALID,
                    "%p is the host's memory, which %s cannot reach. Use pumice_alloc and pumice_memcpy, or "
                    "choose the device \"cpu\"",
                    memory, gpu->name);
    if (place.kind == PLACE_DEVICE && place.ordinal != gpu->ordinal)
        return fail(PUMICE_INVALID, "%p is memory of %s:%d, but the stream is on %s", memory,
                    gpu->vendor->name, place.ordinal, gpu->name);
    return PUMICE_OK;
}

/* The drivers may or may not have finished with ordinary host memory when they return, so this waits. */
pumice_status gpu_copy(pumice_stream *stream, const void *source, size_t bytes, void *destination)
{
    gpu_device *gpu = gpu_of(stream);
    memory_place from = {0};
    memory_place to = {0};
    pumice_status status = locate(gpu, source, bytes, &from);
    if (status != PUMICE_OK)
        return fail(status, "memcpy: the source: %s", pumice_last_error());
    status = locate(gpu, destination, bytes, &to);
    if (status != PUMICE_OK)
        return fail(status, "memcpy: the destination: %s", pumice_last_error());
    if (from.kind == PLACE_UNKNOWN && to.kind == PLACE_UNKNOWN) {
        TRY(gpu_wait(stream));
        memcpy(destination, source, bytes);
        return PUMICE_OK;
    }
    TRY(ON_DEVICE(gpu, "a copy",
                  gpu->vendor->copy(destination, source, bytes, ((gpu_stream *)stream)->native)));
    return from.kind == PLACE_UNKNOWN || to.kind == PLACE_UNKNOWN ? gpu_wait(stream) : PUMICE_OK;
}
