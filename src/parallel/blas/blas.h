/* What level-1 BLAS's two types share. */
#ifndef SRC_PARALLEL_BLAS_BLAS_H
#define SRC_PARALLEL_BLAS_BLAS_H

#include "runtime/gpu/kernel.h"

typedef struct blas_vector {
    const char *name; /* "axpy: x" */
    const void *lowest;
    int64_t stride;
    bool is_written;
} blas_vector;

pumice_status blas_check_vector(pumice_stream *stream, int64_t n, size_t element_bytes, const blas_vector *v);

/* For a call whose result the host finishes. */
pumice_status blas_check_immediate(pumice_stream *stream, const char *name, const void *result);

pumice_status blas_list_kernels_f32(gpu_batch *batch);
pumice_status blas_list_kernels_f64(gpu_batch *batch);

#endif
