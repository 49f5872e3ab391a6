/* The kernel that slides one filter over a padded plane of floats, with vectors along its rows. */
#ifndef SRC_NN_CONV_STENCIL_H
#define SRC_NN_CONV_STENCIL_H

#include "nn/conv/conv.h"
#include "runtime/cpu/isa.h"

/* A row of sums is padded to a multiple of this, and so much more of each row of the plane is read. */
enum { STENCIL_COLUMNS = 64 };

/* `axes` gives the window, with a stride of one along the width. Both blocks have adjacent columns. */
typedef void stencil_kernel(const conv_axis *axes, const float *taps, const block *plane, const block *sums,
                            int64_t rows, int64_t columns);
ISA_DECLARE(stencil_kernel, stencil_slide);

#endif
