/* Matrix multiplication. tensor.h has the rules that all operations share. */
#ifndef PUMICE_MATMUL_H
#define PUMICE_MATMUL_H

#include <pumice/pointwise.h>

PUMICE_BEGIN

/* y = epilogue(a @ b + bias), with a [..., M, K], b [..., K, N] and y [..., M, N].
 *
 * Leading axes broadcast. To transpose an operand, pass a view from pumice_tensor_permute. a and b have one
 * type, which a blank y takes. `bias` broadcasts to y's shape; it and `epilogue` may be NULL.
 *
 * Sums are kept in f32 (f64 for f64), in blocks, and rounded once after the epilogue. On standard-normal
 * inputs the relative error in norm is within 1e-14 for f64, 2e-6 for f32, 1e-3 for f16 and 5e-3 for bf16.
 * Processors' bf16 instructions take subnormal values as zero, and so do the f16 ones of AMD's MI200. */
PUMICE_API pumice_status pumice_matmul(pumice_stream *stream, const pumice_tensor *a, const pumice_tensor *b,
                                       const pumice_tensor *bias, const pumice_epilogue *epilogue,
                                       pumice_tensor *y);

PUMICE_END

#endif
