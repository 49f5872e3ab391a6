/* Filling an array. */
#include "parallel/algorithm/algorithm.h"
#include "parallel/algorithm/element.h"

PUMICE_KERNEL(fill, (i), ((size_t, bytes), (uint64_t, bits), (void *, y)),
              { set_element(y, i, bytes, bits); });

pumice_status fill_now(pumice_stream *stream, int workers, const algorithm_array *y, uint64_t bits)
{
    return KERNEL_FOR(stream, workers, fill, (y->count), .bytes = y->element_bytes, .bits = bits,
                      .y = y->data);
}

static pumice_status run(pumice_stream *stream, int workers, const algorithm *a, void *workspace)
{
    (void)workspace;
    return fill_now(stream, workers, &a->arrays[0], a->bits);
}

pumice_status pumice_fill(pumice_stream *stream, int64_t n, size_t element_bytes, const void *value, void *y)
{
    if (value == NULL)
        return fail(PUMICE_INVALID, "fill: the value is NULL");
    algorithm a = {.name = "fill",
                   .run = run,
                   .nanoseconds = 0.01 * (double)element_bytes,
                   .arrays = {{"y", y, n, element_bytes, true}}};
    if (element_bytes <= sizeof a.bits)
        memcpy(&a.bits, value, element_bytes);
    return algorithm_submit(stream, &a);
}

pumice_status fill_list_kernels(gpu_batch *batch)
{
    const gpu_kernel kernel = kernel_for_gpu(&fill_pumice_kernel);
    return gpu_batch_add(batch, 1, &kernel);
}
