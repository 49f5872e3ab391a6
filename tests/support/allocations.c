/* Test programs are linked with --wrap for each function named here. */
#include "support/allocations.h"

#include <stddef.h>

static _Atomic int64_t count;

int64_t allocation_count(void)
{
    return count;
}

#define COUNTED(type, name, parameters, arguments)                                                           \
    type real_##name parameters __asm__("__real_" #name);                                                    \
    type counted_##name parameters __asm__("__wrap_" #name);                                                 \
    type counted_##name parameters                                                                           \
    {                                                                                                        \
        count++;                                                                                             \
        return real_##name arguments;                                                                        \
    }

COUNTED(void *, malloc, (size_t bytes), (bytes))
COUNTED(void *, calloc, (size_t items, size_t bytes), (items, bytes))
COUNTED(void *, realloc, (void *block, size_t bytes), (block, bytes))
COUNTED(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
COUNTED(int, posix_memalign, (void **block, size_t alignment, size_t bytes), (block, alignment, bytes))
