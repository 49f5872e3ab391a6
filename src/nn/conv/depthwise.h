/* The kernel of depthwise convolution: one row of output, with vectors along the channels. */
#ifndef SRC_NN_CONV_DEPTHWISE_H
#define SRC_NN_CONV_DEPTHWISE_H

#include "nn/conv/conv.h"
#include "runtime/cpu/isa.h"

/* Packed weights are f32, as [filter / DEPTHWISE_GROUP][channel][tap][filter % DEPTHWISE_GROUP]. */
enum { DEPTHWISE_GROUP = 16, DEPTHWISE_MAX_LINES = 64 };

typedef struct depthwise_row {
    const conv_axis *width;
    pumice_dtype dtype;
    int group;                          /* channels in each */
    int lines;                          /* rows of the window that lie inside the input */
    const char *x[DEPTHWISE_MAX_LINES]; /* each one's first column, at the first channel */
    int64_t tap[DEPTHWISE_MAX_LINES];   /* and the number of its first tap */
    const float *weights;               /* of the first channel, a multiple of DEPTHWISE_GROUP */
    int64_t taps, channels;             /* no more channels than the zero segment holds */
    int64_t first, count;               /* output columns */
    const finish *finish;
    int64_t row, column; /* of the first output, for `finish` */
} depthwise_row;

typedef void depthwise_kernel(const depthwise_row *r);
ISA_DECLARE(depthwise_kernel, depthwise_run_row);

#endif
