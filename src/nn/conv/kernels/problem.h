/* What the host tells the depthwise kernel. */
#ifndef SRC_NN_CONV_KERNELS_PROBLEM_H
#define SRC_NN_CONV_KERNELS_PROBLEM_H

#include "nn/pointwise/kernels/layout.h"

/* Outputs along the width that one thread makes, and for which it reads each weight once. Gathering takes
 * registers. */
#define PIXELS_FOR(wide) ((wide) ? 4 : 2)

typedef struct depthwise_axis {
    divider output;
    int64_t input, window, stride, dilation, pad, input_stride;
} depthwise_axis;

/* A thread takes a vector of one set's filters. They read either one channel each, in step, with a
 * `filter_stride` that is not zero, or all the same `channels`. */
typedef struct depthwise_arguments {
    const void *x, *weights; /* the weights are [tap][channel][filter], and `pitch` filters wide */
    int64_t items, pitch;
    int64_t channels, filters; /* in a set */
    int64_t image_stride, set_stride, channel_stride, filter_stride;
    divider set_vectors, vectors, strips;
    divider
        together; /* how many strips successive threads take before the next vector: one, or all in a row */
    depthwise_axis axes[3];
    epilogue e;
} depthwise_arguments;

#endif
