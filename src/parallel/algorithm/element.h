/* Elements whose size a kernel learns from its arguments. The CPU's compiler makes a loop for each size. */
#ifndef SRC_PARALLEL_ALGORITHM_ELEMENT_H
#define SRC_PARALLEL_ALGORITHM_ELEMENT_H

#include <pumice/kernel.h>

PUMICE_FUNCTION(uint64_t, get_element, (const void *array, int64_t i, size_t bytes), {
    return bytes == 4   ? ((const uint32_t *)array)[i]
           : bytes == 8 ? ((const uint64_t *)array)[i]
           : bytes == 2 ? ((const uint16_t *)array)[i]
                        : ((const uint8_t *)array)[i];
});

PUMICE_FUNCTION(void, set_element, (void *array, int64_t i, size_t bytes, uint64_t bits), {
    if (bytes == 4)
        ((uint32_t *)array)[i] = (uint32_t)bits;
    else if (bytes == 8)
        ((uint64_t *)array)[i] = bits;
    else if (bytes == 2)
        ((uint16_t *)array)[i] = (uint16_t)bits;
    else
        ((uint8_t *)array)[i] = (uint8_t)bits;
});

/* How many of the n elements are in a tile of `size`. */
PUMICE_FUNCTION(int64_t, count_in_tile, (int64_t n, int64_t tile, int64_t size),
                { return n - tile * size < size ? n - tile * size : size; });

#endif
