/* What level-1 BLAS's two types share. */
#ifndef SRC_PARALLEL_BLAS_BLAS_H
#define SRC_PARALLEL_BLAS_BLAS_H

#include "parallel/array.h"
#include "runtime/gpu/kernel.h"

/* Gives the number of elements from the lowest of two or more to the highest. */
pumice_status blas_find_span(const char *routine, const char *name, int64_t n, int64_t stride,
                             bool is_written, int64_t *span);

/* For a call whose result the host finishes. */
pumice_status blas_check_immediate(pumice_stream *stream, const char *name, const void *result);

pumice_status blas_list_kernels_f32(gpu_batch *batch);
pumice_status blas_list_kernels_f64(gpu_batch *batch);

#endif
