/* Running portable kernels from work that is already submitted, such as a solver's `run`. */
#ifndef SRC_PARALLEL_LAUNCH_H
#define SRC_PARALLEL_LAUNCH_H

#include <pumice/kernel.h>

/* PUMICE_PARALLEL_FOR and PUMICE_PARALLEL_REDUCE, at once, on up to `workers` threads. The extents are not
 * checked and the arguments may be of any size. They give no status, since they cannot fail. */
#define KERNEL_FOR(stream, workers, name, extents, ...)                                                      \
    PUMICE_WITH_ARGUMENTS(                                                                                   \
        name, extents, (__VA_ARGS__),                                                                        \
        kernel_run(stream, workers, &name##_pumice_kernel, pumice_extents, &pumice_arguments, NULL))
#define KERNEL_REDUCE(stream, workers, name, extents, result, ...)                                           \
    PUMICE_WITH_ARGUMENTS(name, extents, (__VA_ARGS__),                                                      \
                          kernel_run(stream, workers, &name##_pumice_kernel, pumice_extents,                 \
                                     &pumice_arguments, name##_pumice_result(result)))

void kernel_run(pumice_stream *stream, int workers, const pumice_kernel *kernel, const int64_t *extents,
                const void *arguments, void *result);

/* The same for a kernel of unknown cost: its history decides how many of the workers are worth using. */
void kernel_run_adaptive(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                         const int64_t *extents, const void *arguments, void *result);

#endif
