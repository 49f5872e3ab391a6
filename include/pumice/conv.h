/* Convolution. tensor.h has the rules that all operations share. */
#ifndef PUMICE_CONV_H
#define PUMICE_CONV_H

#include <pumice/pointwise.h>

PUMICE_BEGIN

#define PUMICE_MAX_SPATIAL 3

/* Entry i is for spatial axis i, outermost first. Zero means the default: stride, dilation and groups of
 * one, and no padding. */
typedef struct pumice_conv_options {
    int64_t stride[PUMICE_MAX_SPATIAL];
    int64_t dilation[PUMICE_MAX_SPATIAL];
    int64_t pad_before[PUMICE_MAX_SPATIAL];
    int64_t pad_after[PUMICE_MAX_SPATIAL];
    int64_t groups;
    pumice_epilogue epilogue;
} pumice_conv_options;

/* y = epilogue(cross-correlation of x with weights, plus bias), over 1, 2 or 3 spatial axes.
 *
 * Shapes are always x [N, C, spatial...], weights [K, C / groups, window...], bias [K] and
 * y [N, K, spatial...]; strides say whether channels lie first or last in memory. Channels last is faster.
 * x and weights have one type, which a blank y takes. `bias` and `options` may be NULL. Padding is zeros,
 * which may or may not be multiplied: that shows only where a weight is infinite or NaN.
 *
 * Accuracy is as for pumice_matmul. The workspace does not grow with the batch, except on a GPU for sums of
 * over 2^17 terms. */
PUMICE_API pumice_status pumice_conv(pumice_stream *stream, const pumice_tensor *x,
                                     const pumice_tensor *weights, const pumice_tensor *bias,
                                     const pumice_conv_options *options, pumice_tensor *y);

PUMICE_END

#endif
