/* Each step of a pointwise program in f32, over the named vector operations. GPU kernels share this. */
#ifndef SRC_NN_POINTWISE_STEP_F32_H
#define SRC_NN_POINTWISE_STEP_F32_H

#include "nn/pointwise/formulas.h"
#include "op/step.h"

ALWAYS_INLINE vf32 truth(vi32 mask)
{
    return vselect(mask, vsplat(1), vsplat(0));
}

ALWAYS_INLINE vf32 step_f32(int operation, vf32 a, vf32 b, vf32 c)
{
    switch (operation) {
    case STEP_ADD:
        return a + b;
    case STEP_SUBTRACT:
        return a - b;
    case STEP_MULTIPLY:
        return a * b;
    case STEP_DIVIDE:
        return a / b;
    case STEP_LESS:
        return truth(a < b);
    case STEP_LESS_EQUAL:
        return truth(a <= b);
    case STEP_EQUAL:
        return truth(a == b);
    case STEP_NOT_EQUAL:
        return truth(a != b);
    case STEP_MIN:
        return min_or_nan(a, b);
    case STEP_MAX:
        return max_or_nan(a, b);
    case STEP_POW:
        return formula_pow(a, b);
    case STEP_LEAKY_RELU:
        return formula_leaky_relu(a, b);
    case STEP_ELU:
        return vselect(a < 0, b * formula_expm1(a), a);
    case STEP_WHERE:
        return vselect(a != 0, b, c);
    case STEP_NEGATE:
        return -a;
    case STEP_ABS:
        return vabs(a);
    case STEP_SQRT:
        return vsqrt(a);
    case STEP_RSQRT:
        return 1 / vsqrt(a);
    case STEP_HARDSIGMOID:
        return formula_hardsigmoid(a);
    case STEP_HARDSWISH:
        return gated(a, formula_hardsigmoid(a));
    case STEP_EXP:
        return formula_exp(a);
    case STEP_EXPM1:
        return formula_expm1(a);
    case STEP_LOG:
        return formula_log(a);
    case STEP_LOG1P:
        return formula_log1p(a);
    case STEP_TANH:
        return formula_tanh(a);
    case STEP_ERF:
        return formula_erf(a);
    case STEP_SIGMOID:
        return formula_sigmoid(a);
    case STEP_SILU:
        return gated(a, formula_sigmoid(a));
    case STEP_GELU:
        return formula_gelu(a);
    case STEP_GELU_TANH:
        return formula_gelu_tanh(a);
    case STEP_MISH:
        return formula_mish(a);
    default:
        return formula_softplus(a);
    }
}

#endif
