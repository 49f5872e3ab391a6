/* The steps of a pointwise program. GPU kernels share this. */
#ifndef SRC_OP_STEP_H
#define SRC_OP_STEP_H

/* MIN and MAX give NaN if either argument is NaN. relu(x) is MAX(x, 0), and a clamp MIN(MAX(x, low), high).
 * pumice/pointwise.h defines the rest. */
typedef enum step_code {
    STEP_RESULT,   /* the element that the node's own operation produced */
    STEP_OPERAND,  /* operand number args[0] */
    STEP_CONSTANT, /* `constant` */

    /* Two arguments. */
    STEP_ADD,
    STEP_SUBTRACT,
    STEP_MULTIPLY,
    STEP_DIVIDE,
    STEP_LESS,
    STEP_LESS_EQUAL,
    STEP_EQUAL,
    STEP_NOT_EQUAL,
    STEP_MIN,
    STEP_MAX,
    STEP_POW,
    STEP_LEAKY_RELU,
    STEP_ELU,

    /* Three. */
    STEP_WHERE,

    /* One. */
    STEP_NEGATE,
    STEP_ABS,
    STEP_SQRT,
    STEP_RSQRT,
    STEP_HARDSIGMOID,
    STEP_HARDSWISH,
    STEP_EXP,
    STEP_EXPM1,
    STEP_LOG,
    STEP_LOG1P,
    STEP_TANH,
    STEP_ERF,
    STEP_SIGMOID,
    STEP_SILU,
    STEP_GELU,
    STEP_GELU_TANH,
    STEP_MISH,
    STEP_SOFTPLUS,
    STEP_CODES
} step_code;

#endif
