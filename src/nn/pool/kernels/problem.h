/* What the host tells the pooling kernel. */
#ifndef SRC_NN_POOL_KERNELS_PROBLEM_H
#define SRC_NN_POOL_KERNELS_PROBLEM_H

#include "nn/pointwise/kernels/layout.h"
#include "nn/pool/span.h"

/* A thread makes a vector of channels of one pixel. */
typedef struct pool_arguments {
    int32_t takes_max, counts_padding;
    int64_t items, channels;
    divider together; /* how many pixels successive threads take before the next vector: one, or a row */
    divider vectors, outputs[3];
    pool_axis axes[3];
    operand x, y; /* with channels for columns, and strides for the image and then each axis */
} pool_arguments;

#endif
