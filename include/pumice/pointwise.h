/* Pointwise expressions with broadcasting, copies and concatenation. tensor.h has the shared rules. */
#ifndef PUMICE_POINTWISE_H
#define PUMICE_POINTWISE_H

#include <pumice/tensor.h>

PUMICE_BEGIN

#define PUMICE_MAX_OPERANDS 8

/* Work applied to each element of a matmul's or convolution's result while it is still in cache. The
 * expression calls that result x, as in "relu(x + a)". Operands broadcast to the result's shape. */
typedef struct pumice_epilogue {
    const char *expression; /* NULL: none */
    int32_t operand_count;
    const pumice_tensor *operands;
} pumice_epilogue;

/* y = expression, in which a, b, ... h are the operands, broadcast together as NumPy does.
 *
 * Operands may differ in type. Arithmetic is in f32, or in f64 if any tensor is f64, and the result is
 * rounded once. A blank y takes the operands' type if they share one, and the arithmetic's otherwise. */
PUMICE_API pumice_status pumice_pointwise(pumice_stream *stream, const char *expression,
                                          int32_t operand_count, const pumice_tensor *operands,
                                          pumice_tensor *y);

/* y = x, converting the type and the layout, and broadcasting x to y's shape. A blank y is dense. */
PUMICE_API pumice_status pumice_copy(pumice_stream *stream, const pumice_tensor *x, pumice_tensor *y);

/* Joins `count` tensors of one type whose shapes differ only along `axis`. */
PUMICE_API pumice_status pumice_concat(pumice_stream *stream, int32_t count, const pumice_tensor *parts,
                                       int32_t axis, pumice_tensor *y);

PUMICE_END

#endif
