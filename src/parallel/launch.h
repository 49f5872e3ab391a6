/* Running portable kernels from work that is already submitted, such as a solver's `run`. */
#ifndef SRC_PARALLEL_LAUNCH_H
#define SRC_PARALLEL_LAUNCH_H

#include "runtime/gpu/kernel.h"

#include <pumice/kernel.h>
#include <string.h>

/* PUMICE_PARALLEL_FOR and PUMICE_PARALLEL_REDUCE, at once, on up to `workers` threads. The range is extents,
 * which are not checked, and the arguments may take a kilobyte. They fail only on a GPU. */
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

/* A launch. Its arrays have the slowest axis first. */
typedef struct kernel_call {
    const pumice_kernel *kernel;
    const int64_t *extents;
    const int64_t *firsts, *steps; /* NULL for 0 and 1 */
    const void *arguments;
    void *result; /* NULL unless it is a reduction */
    pumice_launch_settings settings;
} kernel_call;

enum { KERNEL_PARTIAL_BYTES = GPU_MAILBOX_BYTES };

/* `partials` is KERNEL_PARTIAL_BYTES of the GPU's memory, if the result is to be there too. */
pumice_status kernel_run_on_gpu(pumice_stream *stream, const kernel_call *call, void *partials);
void kernel_run_on_cpu(pumice_stream *stream, int workers, const kernel_call *call);

/* The same for a kernel of unknown cost: its history decides how many of the threads are worth using. */
void kernel_run_adaptive(pumice_stream *stream, const kernel_call *call);

gpu_kernel kernel_for_gpu(const pumice_kernel *kernel);
pumice_status parallel_list_kernels(gpu_batch *batch);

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

static inline int64_t kernel_first(const kernel_call *call, int axis)
{
    return call->firsts != NULL ? call->firsts[axis] : 0;
}

static inline int64_t kernel_step(const kernel_call *call, int axis)
{
    return call->steps != NULL ? call->steps[axis] : 1;
}

/* Whether a reduction is argmin or argmax. Their part is a value in 8 bytes, and then a position. */
static inline bool kernel_finds_index(const pumice_kernel *kernel)
{
    return kernel->result_bytes == 16 &&
           (strcmp(kernel->operation, "argmin") == 0 || strcmp(kernel->operation, "argmax") == 0);
}

/* The size of what a reduction's caller gets. */
static inline size_t kernel_value_bytes(const pumice_kernel *kernel)
{
    return kernel_finds_index(kernel) ? (1 + (size_t)kernel->rank) * 8 : kernel->result_bytes;
}

/* The steps of pumice_kernel_launch_over, which is not called from submitted work. */
typedef struct kernel_range {
    int64_t extents[PUMICE_KERNEL_MAX_RANK], firsts[PUMICE_KERNEL_MAX_RANK], steps[PUMICE_KERNEL_MAX_RANK];
} kernel_range;
pumice_status kernel_find_range(const pumice_kernel *kernel, const pumice_axis *axes, kernel_range *range);
pumice_status kernel_check(pumice_stream *stream, const pumice_kernel *kernel, const int64_t *extents,
                           const void *result);
pumice_status kernel_check_pointers(pumice_stream *stream, const pumice_kernel *kernel,
                                    const char *arguments);
pumice_status kernel_submit(pumice_stream *stream, const kernel_call *call);

/* The step is not 0. INT64_MAX stands for any greater number. */
int64_t kernel_axis_extent(const pumice_axis *axis);

/* Joins the parts of equal subtrees of a reduction in kernel.h's order, and writes the result. */
void kernel_join_partials(const kernel_call *call, int64_t count, void *partials);

#endif
