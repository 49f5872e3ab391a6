/* What the rest of the runtime asks about memory that a GPU allocated. */
#ifndef SRC_RUNTIME_GPU_MEMORY_H
#define SRC_RUNTIME_GPU_MEMORY_H

#include <pumice/device.h>
#include <stdatomic.h>

/* Part of one of Pumice's own allocations. */
typedef struct owned_memory {
    pumice_device *device; /* NULL if the address is in none */
    bool pinned;
    size_t bytes_left; /* from the address to the end of what was asked for */
    bool freed;
} owned_memory;

extern _Atomic size_t gpu_block_count;

static inline bool gpu_holds_memory(void)
{
    return atomic_load_explicit(&gpu_block_count, memory_order_relaxed) > 0;
}
owned_memory gpu_memory_at(const void *address);

#endif
