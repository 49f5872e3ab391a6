/* Pointwise expressions with broadcasting, copies and concatenation. tensor.h has the shared rules.
 *
 * An expression is ASCII text, such as "relu(a * b + 0.5)". White space is ignored.
 *
 *   Names       a to h are the operands, in order. In an epilogue, x is the operation's result.
 *   Numbers     As in C, without a suffix, in any locale: 2, .5, 1e-5, 0x1.8p3. Also inf and nan.
 *   Operators   From the tightest: unary - and +; * and /; + and -; < <= > >= == !=, which give 0 or 1 and
 *               do not chain. Parentheses group.
 *   Choices     where(c, p, q)             p where c is not zero, and q elsewhere
 *               min(p, q), max(p, q)       NaN if either is NaN
 *               clamp(v, low, high)        min(max(v, low), high)
 *   Maths       abs, sqrt, rsqrt, exp, expm1, log, log1p, tanh, erf and pow(p, q), with C's special values,
 *               except that pow(p, 0.5) and pow(p, -0.5) are sqrt(p) and rsqrt(p), as in PyTorch
 *   Activations relu, relu6, sigmoid, silu, gelu, gelu_tanh, mish, softplus, hardsigmoid, hardswish,
 *               leaky_relu(v, slope) and elu(v, alpha), as PyTorch defines them. At an infinity each gives
 *               its limit.
 *
 * An expression holds at most 4096 characters, 32 levels of nesting, and 48 distinct names, numbers and
 * operations. Repeated parts count, and are computed, once. Parts made only of numbers are computed in f64.
 */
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

/* y = expression, in which a, b, ... h are the 1 to 8 operands, broadcast together as NumPy does.
 *
 * Operands may differ in type. Arithmetic is in f32, or in f64 if any tensor is f64, and the result is
 * rounded once. A blank y takes the operands' type if they share one, and the arithmetic's otherwise. */
PUMICE_API pumice_status pumice_pointwise(pumice_stream *stream, const char *expression,
                                          int32_t operand_count, const pumice_tensor *operands,
                                          pumice_tensor *y);

/* y = x, converting the type and the layout, and broadcasting x to y's shape. A blank y is dense.
 * A copy within one type keeps every bit. */
PUMICE_API pumice_status pumice_copy(pumice_stream *stream, const pumice_tensor *x, pumice_tensor *y);

/* Joins any positive `count` of tensors of one type whose shapes differ only along `axis`. */
PUMICE_API pumice_status pumice_concat(pumice_stream *stream, int32_t count, const pumice_tensor *parts,
                                       int32_t axis, pumice_tensor *y);

PUMICE_END

#endif
