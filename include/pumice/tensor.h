/* Tensors: descriptions of strided memory, views of them, and the rules that all operations share.
 *
 * Outputs. An operation's last argument is its output, in one of two forms:
 *   - A tensor with storage, of the result's shape, any element type and any strides that keep its
 *     elements apart.
 *   - A blank, `pumice_tensor y = {0}`, optionally with `dtype` set. The call fills it in. While the stream
 *     records, it becomes a tensor of the graph, without storage (graph.h). Otherwise it gets new memory,
 *     which the caller releases with pumice_free(stream, y.data).
 *
 * Aliasing. An output must not overlap an input, except that it may be the very same elements as an
 * operand of a pointwise expression or an epilogue. Other overlap is refused.
 *
 * Sizes. An extent of zero is valid. Data needs only the alignment of its element type.
 *
 * Memory. On a GPU's stream, data is that GPU's memory, from any allocator, or pinned or managed memory. Any
 * other address is refused.
 *
 * Determinism. An operation gives the same bits on every run with the same instruction set or model of GPU
 * and the same libraries, whatever the thread count. */
#ifndef PUMICE_TENSOR_H
#define PUMICE_TENSOR_H

#include <pumice/stream.h>

PUMICE_BEGIN

#define PUMICE_MAX_RANK 8

typedef enum pumice_dtype {
    PUMICE_NO_DTYPE = 0,
    PUMICE_F32 = 1,
    PUMICE_F64 = 2,
    PUMICE_F16 = 3,
    PUMICE_BF16 = 4,
} pumice_dtype;

/* A plain value: copy it freely. It never owns its data. */
typedef struct pumice_tensor {
    void *data; /* the element at index zero; NULL in a tensor of a graph */
    pumice_dtype dtype;
    int32_t rank;
    int64_t shape[PUMICE_MAX_RANK];
    int64_t strides[PUMICE_MAX_RANK]; /* in elements, never negative; zero repeats an element */
    bool constant; /* lets a plan read the values once, when it is created, and keep them packed */

    /* Set by the library in tensors of a graph, and zero otherwise. */
    uint64_t id;
    int64_t offset;
} pumice_tensor;

/* Bytes in one element, and a name such as "bf16". 0 and "none" for anything that is not a type. */
PUMICE_API size_t pumice_dtype_size(pumice_dtype dtype);
PUMICE_API const char *pumice_dtype_name(pumice_dtype dtype);

/* Describes `data`. NULL `strides` means dense, with the last axis moving fastest. */
PUMICE_API pumice_status pumice_tensor_init(void *data, pumice_dtype dtype, int32_t rank,
                                            const int64_t *shape, const int64_t *strides,
                                            pumice_tensor *tensor);

/* Views share their source's elements and run no work. `view` may be `source` itself. Negative axes count
 * from the end. */

/* Axis i of the view is axis order[i] of the source. */
PUMICE_API pumice_status pumice_tensor_permute(const pumice_tensor *source, const int32_t *order,
                                               pumice_tensor *view);

/* Keeps `count` positions of one axis: start, start + step, and so on. */
PUMICE_API pumice_status pumice_tensor_slice(const pumice_tensor *source, int32_t axis, int64_t start,
                                             int64_t count, int64_t step, pumice_tensor *view);

/* Broadcasts to `shape`, as NumPy does. */
PUMICE_API pumice_status pumice_tensor_expand(const pumice_tensor *source, int32_t rank, const int64_t *shape,
                                              pumice_tensor *view);

/* The same elements in the same order under another shape. PUMICE_UNSUPPORTED if no strides can express
 * that: pumice_copy the source into a blank first. */
PUMICE_API pumice_status pumice_tensor_reshape(const pumice_tensor *source, int32_t rank,
                                               const int64_t *shape, pumice_tensor *view);

PUMICE_END

#endif
