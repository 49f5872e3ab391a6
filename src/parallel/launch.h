/* Running portable kernels from work that is already submitted, such as a solver's `run`. */
#ifndef SRC_PARALLEL_LAUNCH_H
#define SRC_PARALLEL_LAUNCH_H

#include "runtime/gpu/kernel.h"

#include <pumice/kernel.h>

/* PUMICE_PARALLEL_FOR and PUMICE_PARALLEL_REDUCE, at once, on up to `workers` threads. The extents are not
 * checked and the arguments may take a kilobyte. They fail only on a GPU. */
#define KERNEL_FOR(stream, workers, name, extents, ...)                                                      \
    PUMICE_WITH_ARGUMENTS(                                                                                   \
        name, extents, (__VA_ARGS__),                                                                        \
        kernel_run(stream, workers, &name##_pumice_kernel, pumice_extents, &pumice_arguments, NULL))
#define KERNEL_REDUCE(stream, workers, name, extents, result, ...)                                           \
    PUMICE_WITH_ARGUMENTS(name, extents, (__VA_ARGS__),                                                      \
                          kernel_run(stream, workers, &name##_pumice_kernel, pumice_extents,                 \
                                     &pumice_arguments, name##_pumice_result(result)))

pumice_status kernel_run(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                         const int64_t *extents, const void *arguments, void *result);
pumice_status kernel_run_on_gpu(pumice_stream *stream, const pumice_kernel *kernel, const int64_t *extents,
                                const void *arguments, void *result);
void kernel_run_on_cpu(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                       const int64_t *extents, const void *arguments, void *result);

/* The same for a kernel of unknown cost: its history decides how many of the workers are worth using. */
void kernel_run_adaptive(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                         const int64_t *extents, const void *arguments, void *result);

gpu_kernel kernel_for_gpu(const pumice_kernel *kernel);

/* Defines a solver's `list_kernels`, for one that launches the kernel `name`. */
#define KERNEL_LIST(function, name)                                                                          \
    static pumice_status function(const gpu_traits *gpu, gpu_batch *batch)                                   \
    {                                                                                                        \
        (void)gpu;                                                                                           \
        const gpu_kernel kernel = kernel_for_gpu(&name##_pumice_kernel);                                     \
        return gpu_batch_add(batch, 1, &kernel);                                                             \
    }

static inline int64_t kernel_index_count(const pumice_kernel *kernel, const int64_t *extents)
{
    uint64_t count = 1; /* may wrap on the way to a zero extent */
    for (int axis = 0; axis < kernel->rank; axis++)
        count *= (uint64_t)extents[axis];
    return (int64_t)count;
}

/* Joins the values of equal subtrees of a reduction in kernel.h's order, and writes the result. */
void kernel_join_partials(const pumice_kernel *kernel, int64_t count, uint64_t *partials, void *result);

#endif
