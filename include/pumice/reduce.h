/* Reductions of tensors along axes, and softmax. tensor.h has the rules that all operations share. */
#ifndef PUMICE_REDUCE_H
#define PUMICE_REDUCE_H

#include <pumice/tensor.h>

PUMICE_BEGIN

typedef enum pumice_reduce_mode {
    PUMICE_REDUCE_SUM = 0,
    PUMICE_REDUCE_MEAN = 1,
    PUMICE_REDUCE_PRODUCT = 2,
    PUMICE_REDUCE_MIN = 3, /* min and max give NaN if any term is NaN */
    PUMICE_REDUCE_MAX = 4,
} pumice_reduce_mode;

/* Reduces x over `axis_count` distinct axes, which stay in y with extent one. Negative axes count from the
 * end. Sums are kept in f32 or better, in blocks. With no terms the result is the mode's identity (an
 * infinity for min and max), and a mean is NaN. */
PUMICE_API pumice_status pumice_reduce(pumice_stream *stream, const pumice_tensor *x, pumice_reduce_mode mode,
                                       int32_t axis_count, const int32_t *axes, pumice_tensor *y);

/* Softmax along one axis, and its logarithm. As in PyTorch, a line gives NaN throughout if it holds a NaN or
 * plus infinity, or only minus infinity. */
PUMICE_API pumice_status pumice_softmax(pumice_stream *stream, const pumice_tensor *x, int32_t axis,
                                        pumice_tensor *y);
PUMICE_API pumice_status pumice_log_softmax(pumice_stream *stream, const pumice_tensor *x, int32_t axis,
                                            pumice_tensor *y);

PUMICE_END

#endif
