/* What each step of a pointwise program means, in f64. GPU kernels share this. */
#ifndef SRC_OP_STEP_F64_H
#define SRC_OP_STEP_F64_H

#include "base/size.h"
#include "op/step.h"

#include <math.h>

ALWAYS_INLINE double sigmoid_f64(double x)
{
    return (x < 0 ? exp(x) : 1) / (1 + exp(-fabs(x)));
}

ALWAYS_INLINE double softplus_f64(double x)
{
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

ALWAYS_INLINE double hardsigmoid_f64(double x)
{
    return x <= -3 ? 0 : x >= 3 ? 1 : (x + 3) / 6;
}

/* x times a gate that closes towards minus infinity, where the limit is zero. */
ALWAYS_INLINE double gated_f64(double x, double gate)
{
    return gate == 0 ? -0.0 : x * gate;
}

ALWAYS_INLINE double step_f64(int operation, double first, double second, double third)
{
    const double x = first;
    switch (operation) {
    case STEP_ADD:
        return first + second;
    case STEP_SUBTRACT:
        return first - second;
    case STEP_MULTIPLY:
        return first * second;
    case STEP_DIVIDE:
        return first / second;
    case STEP_LESS:
        return first < second;
    case STEP_LESS_EQUAL:
        return first <= second;
    case STEP_EQUAL:
        return first == second;
    case STEP_NOT_EQUAL:
        return first != second;
    case STEP_MIN:
        return first < second || isnan(first) ? first : second;
    case STEP_MAX:
        return first > second || isnan(first) ? first : second;
    case STEP_POW:
        return pow(first, second);
    case STEP_LEAKY_RELU:
        return x < 0 ? gated_f64(x, second) : x;
    case STEP_ELU:
        return x < 0 ? second * expm1(x) : x;
    case STEP_WHERE:
        return first != 0 ? second : third;
    case STEP_NEGATE:
        return -x;
    case STEP_ABS:
        return fabs(x);
    case STEP_SQRT:
        return sqrt(x);
    case STEP_RSQRT:
        return 1 / sqrt(x);
    case STEP_HARDSIGMOID:
        return hardsigmoid_f64(x);
    case STEP_HARDSWISH:
        return gated_f64(x, hardsigmoid_f64(x));
    case STEP_EXP:
        return exp(x);
    case STEP_EXPM1:
        return expm1(x);
    case STEP_LOG:
        return log(x);
    case STEP_LOG1P:
        return log1p(x);
    case STEP_TANH:
        return tanh(x);
    case STEP_ERF:
        return erf(x);
    case STEP_SIGMOID:
        return sigmoid_f64(x);
    case STEP_SILU:
        return gated_f64(x, sigmoid_f64(x));
    case STEP_GELU:
        return gated_f64(x, erfc(-x * M_SQRT1_2) / 2);
    case STEP_GELU_TANH: /* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel */
        return gated_f64(x, sigmoid_f64(M_2_SQRTPI * M_SQRT2 * (x + 0.044715 * x * x * x)));
    case STEP_MISH:
        return gated_f64(x, tanh(softplus_f64(x)));
    case STEP_SOFTPLUS:
        return softplus_f64(x);
    default:
        return NAN;
    }
}

#endif
