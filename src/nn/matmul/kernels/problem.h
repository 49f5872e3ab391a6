/* What the host tells the product kernel, which serves matmul and convolution. */
#ifndef SRC_NN_MATMUL_KERNELS_PROBLEM_H
#define SRC_NN_MATMUL_KERNELS_PROBLEM_H

#include "nn/pointwise/kernels/layout.h"

/* How the operands are read. All but the last need aligned chunks, which mostly run along the depth. */
#define READS_PLAIN 0
#define READS_B_ACROSS 1 /* B's run along its columns */
#define READS_WINDOWS 2  /* a row of A is a window of an image */
#define READS_GATHERED 3 /* the same, with any strides and alignment. A matmul has windows of one pixel */

/* One step of the sum takes this many chunks of 16 bytes from each row of A and each column of B. */
enum { STEP_CHUNKS = 4 };

typedef struct window_axis {
    divider output, window;
    int32_t input, stride, dilation, pad;
    int64_t input_stride;
} window_axis;

/* For each batch, rows x columns sums over `taps` runs of `depth` terms. Each run counts as a whole number of
 * chunks, so that no chunk straddles two. */
typedef struct product_arguments {
    int64_t rows, columns, depth, taps;
    divider padded_depth;
    int64_t a_row_stride, a_depth_stride; /* with windows, between images and between channels */
    int64_t b_column_stride, b_depth_stride, b_tap_stride;
    window_axis axes[3];

    row_loops batches;
    operand inputs[2];
    int64_t batch_rows, batch_columns; /* how far the output moves on from one batch to the next */

    /* A task is one slice of the sums of one tile. Tiles go down a band first, so that neighbours share B. */
    int64_t tasks, slice_steps, band_shift;
    divider tiles_across, bands, slices;
    void *partials; /* where the slices go, if there are several */
    int64_t slice_rows, pitch;

    epilogue e;
} product_arguments;

#endif
