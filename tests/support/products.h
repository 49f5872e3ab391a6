/* What the tests of matmul and convolution share. */
#ifndef TESTS_SUPPORT_PRODUCTS_H
#define TESTS_SUPPORT_PRODUCTS_H

#include "harness.h"

/* One of the forms that kernels finish in registers, a near miss of those, or none. `operands` has room for
 * three, which are made to fit `y`, whose columns or channels lie along `axis`. */
pumice_epilogue random_epilogue(rng *r, const pumice_tensor *y, int axis, tensor_form form,
                                pumice_tensor *operands);

/* Ends the recording, and plans and runs it unless `recorded` is a failure. Returns the first failure. */
pumice_status run_recording(pumice_stream *stream, pumice_status recorded);

/* False if the harness is recording the call already. */
bool begin_recording(pumice_stream *stream);

#endif
