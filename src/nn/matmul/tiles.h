/* Cutting a product into tiles for a GPU, and launching them. Matmul and convolution both end here. */
#ifndef SRC_NN_MATMUL_TILES_H
#define SRC_NN_MATMUL_TILES_H

#include "nn/matmul/kernels/problem.h"
#include "nn/pointwise/gpu.h"

enum { CHUNK_BYTES = 16 };

typedef struct tile_problem {
    pumice_dtype dtype, output;
    int reads;    /* a READS_ of kernels/problem.h, for operands that lie in chunks */
    bool gathers; /* they do not */
    int64_t batches, rows, columns, depth, taps;
} tile_problem;

/* The workspace that tiles_launch needs. It follows the number of sums only where each has over 2^17 terms.
 */
size_t tiles_workspace(const gpu_traits *gpu, const tile_problem *t);

double tiles_seconds(const gpu_traits *gpu, const tile_problem *t);

/* `p` comes with the operands, their strides, the windows and the batches. The node gives the epilogue.
 * Operands that turn out to be misaligned are gathered. */
pumice_status tiles_launch(pumice_stream *stream, const node *n, int column_axis, const tile_problem *problem,
                           product_arguments *p, void *workspace);

/* The kernels for one way of reading, in every type, with the usual epilogue. */
pumice_status tiles_list_kernels(const gpu_traits *gpu, int reads, gpu_batch *batch);

static inline bool is_on_chunk(const void *data)
{
    return (uintptr_t)data % CHUNK_BYTES == 0;
}

/* Whether chunks can be read whole along `axis`, if the data is aligned. */
bool lies_in_chunks(const pumice_tensor *t, int axis);

/* `t` at `data`, dense but for rows along `axis` that are padded to whole chunks. Repeated axes stay so. */
pumice_tensor chunked_like(const pumice_tensor *t, int axis, const void *data);

/* Copies `t` into that form, each repeated element once. */
pumice_status chunked_copy(pumice_stream *stream, const pumice_tensor *t, int axis, void *data);

#endif
