/* Pooling over 1, 2 or 3 spatial axes, with PyTorch's semantics. tensor.h has the shared rules. */
#ifndef PUMICE_POOL_H
#define PUMICE_POOL_H

#include <pumice/conv.h>

PUMICE_BEGIN

typedef enum pumice_pool_mode {
    PUMICE_POOL_MAX = 0,            /* a NaN in the window gives NaN */
    PUMICE_POOL_AVERAGE = 1,        /* over the part of the window inside the input */
    PUMICE_POOL_AVERAGE_PADDED = 2, /* counting padding as zeros: PyTorch's count_include_pad */
} pumice_pool_mode;

/* Entry i is for spatial axis i, outermost first. A zero stride means the window's size, and a zero
 * dilation one. */
typedef struct pumice_pool_options {
    pumice_pool_mode mode;
    int64_t window[PUMICE_MAX_SPATIAL];
    int64_t stride[PUMICE_MAX_SPATIAL];
    int64_t dilation[PUMICE_MAX_SPATIAL];
    int64_t pad_before[PUMICE_MAX_SPATIAL];
    int64_t pad_after[PUMICE_MAX_SPATIAL];
    bool ceil_mode; /* keep a last window that overhangs the padding */
} pumice_pool_options;

/* x is [N, C, spatial...], in any layout; channels last is faster. Each padding is less than the span of the
 * dilated window, which must fit in the padded input. Windows, strides and dilations are below 2^31. */
PUMICE_API pumice_status pumice_pool(pumice_stream *stream, const pumice_tensor *x,
                                     const pumice_pool_options *options, pumice_tensor *y);

/* Pools to `size`, one extent for each spatial axis, with windows that cover the input evenly. */
PUMICE_API pumice_status pumice_adaptive_pool(pumice_stream *stream, const pumice_tensor *x,
                                              pumice_pool_mode mode, const int64_t *size, pumice_tensor *y);

PUMICE_END

#endif
