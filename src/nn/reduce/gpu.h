/* Reducing lines on a GPU: what reductions share with softmax and pooling. None of it serves f64. */
#ifndef SRC_NN_REDUCE_GPU_H
#define SRC_NN_REDUCE_GPU_H

#include "nn/pointwise/gpu.h"
#include "nn/reduce/kernels/problem.h"
#include "nn/reduce/reduce.h"

enum { FOLD_THREADS = 256 };

/* A template's kernels differ only in ELEMENT, and are named after its file and that. */
void fold_name(const gpu_kernel *kernel, FILE *text);
gpu_kernel fold_kernel(const gpu_template *from, pumice_dtype dtype);
pumice_status fold_list_kernels(const gpu_template *from, gpu_batch *batch);

/* The `prepare` of each such solver. */
const char *fold_prepare(const node *n, solution *s);

/* Describes the lines of x along `axes`, each in one part. y has x's shape, or extents of one on those axes.
 */
void lines_describe(const gpu_traits *gpu, const pumice_tensor *x, const pumice_tensor *y, unsigned axes,
                    lines_arguments *p);
pumice_status lines_launch(pumice_stream *stream, const gpu_kernel *kernel, const lines_arguments *p);

/* The solver's two halves, for any node whose output is such a reduction of its input 0. */
const char *reduce_gpu_prepare(const node *n, reduce_attributes what, solution *s);
pumice_status reduce_gpu_run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                             void *workspace);

#endif
