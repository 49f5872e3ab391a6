/* Running pointwise programs on a GPU, from submitted work. */
#ifndef SRC_NN_POINTWISE_GPU_H
#define SRC_NN_POINTWISE_GPU_H

#include "base/size.h"
#include "nn/pointwise/generate.h"
#include "op/solver.h"

/* output = code(operands), which all have its shape. */
pumice_status program_launch(pumice_stream *stream, const program *code, int operand_count,
                             const pumice_tensor *operands, const pumice_tensor *output);
pumice_status copy_launch(pumice_stream *stream, const pumice_tensor *from, const pumice_tensor *to);

/* The kernel that adds up the slices of a result and runs its epilogue. A slice is a matrix of `sums` whose
 * rows are slices_pitch apart. */
gpu_kernel slices_kernel(const program_form *form, pumice_dtype sums);
pumice_status slices_launch(pumice_stream *stream, const gpu_kernel *kernel, const epilogue *e,
                            const void *partials, int64_t slices, int64_t rows, int64_t columns);

static inline int64_t slices_pitch(int64_t columns)
{
    return round_up(columns, VECTOR_FOR(TYPE_F16));
}

/* Estimates only rank solvers, so one multiprocessor is taken to be like any other. */
#define GPU_LAUNCH_SECONDS 3e-6

static inline double gpu_memory_seconds(const gpu_traits *gpu, double bytes)
{
    return bytes / (15e9 * gpu->multiprocessors);
}

#endif
