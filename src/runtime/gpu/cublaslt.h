/* cuBLASLt's product, where that library is installed. */
#ifndef SRC_RUNTIME_GPU_CUBLASLT_H
#define SRC_RUNTIME_GPU_CUBLASLT_H

#include <pumice/tensor.h>

/* What NVIDIA advises for Hopper. */
enum { LT_WORKSPACE_BYTES = 32 << 20 };

/* Stored by columns, which are `pitch` elements apart. */
typedef struct lt_matrix {
    void *data;
    pumice_dtype dtype;
    bool transposed; /* the product takes its transpose */
    int64_t rows, columns, pitch, batch_stride;
} lt_matrix;

typedef struct lt_product {
    lt_matrix first, second, result;
    int64_t batches;
} lt_product;

/* Loads it on the first call, which must come after CUDA has started. */
bool cublaslt_is_present(void);

/* From submitted work. Sums are kept in f32 or f64, and f32 is never rounded to TF32. PUMICE_UNSUPPORTED if
 * it has no kernel for this, as when it is older than the chip. */
pumice_status cublaslt_multiply(pumice_stream *stream, const lt_product *product, void *workspace);

#endif
