/* Normalisation. tensor.h has the rules that all operations share. */
#ifndef PUMICE_NORM_H
#define PUMICE_NORM_H

#include <pumice/tensor.h>

PUMICE_BEGIN

/* Batch norm for inference: y = (x - mean) / sqrt(variance + epsilon) * scale + bias.
 *
 * x is [N, C, ...] and the others are [C], of any type. `scale` and `bias` may be NULL. A blank y takes x's
 * type.
 *
 * A recording holds it as x * factor + shift, which a plan can fuse into the operation before it. That
 * form, which PyTorch also uses, errs by up to an f32 rounding of mean * factor. */
PUMICE_API pumice_status pumice_batch_norm(pumice_stream *stream, const pumice_tensor *x,
                                           const pumice_tensor *mean, const pumice_tensor *variance,
                                           const pumice_tensor *scale, const pumice_tensor *bias,
                                           double epsilon, pumice_tensor *y);

PUMICE_END

#endif
