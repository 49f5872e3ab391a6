/* The cases of pumice selftest: every operation, in shapes and layouts that between them reach every kernel.
 */
#include "cases.h"

#define LAST "0231" /* channels last */

static int input_count(const test_case *c)
{
    int count = 0;
    while (count < MOST_INPUTS && c->inputs[count].shape[0] != 0)
        count++;
    return count;
}

static pumice_status matmul(pumice_stream *stream, const test_case *c, const pumice_tensor *x,
                            pumice_tensor *y)
{
    return pumice_matmul(stream, x, x + 1, NULL, &(pumice_epilogue){c->expression, input_count(c) - 2, x + 2},
                         y);
}

static pumice_status conv(pumice_stream *stream, const test_case *c, const pumice_tensor *x, pumice_tensor *y)
{
    const pumice_conv_options how = {.stride = {c->stride, c->stride, c->stride},
                                     .pad_before = {c->pad, c->pad, c->pad},
                                     .pad_after = {c->pad, c->pad, c->pad},
                                     .groups = c->groups,
                                     .epilogue = {c->expression, input_count(c) - 2, x + 2}};
    return pumice_conv(stream, x, x + 1, NULL, &how, y);
}

static pumice_status pointwise(pumice_stream *stream, const test_case *c, const pumice_tensor *x,
                               pumice_tensor *y)
{
    return pumice_pointwise(stream, c->expression, input_count(c), x, y);
}

static pumice_status copy(pumice_stream *stream, const test_case *c, const pumice_tensor *x, pumice_tensor *y)
{
    (void)c;
    return pumice_copy(stream, x, y);
}

static pumice_status concat(pumice_stream *stream, const test_case *c, const pumice_tensor *x,
                            pumice_tensor *y)
{
    return pumice_concat(stream, input_count(c), x, c->axis, y);
}

/* An epsilon of 9 keeps a standard-normal variance positive. */
static pumice_status batch_norm(pumice_stream *stream, const test_case *c, const pumice_tensor *x,
                                pumice_tensor *y)
{
    (void)c;
    return pumice_batch_norm(stream, x, x + 1, x + 2, x + 3, x + 4, 9, y);
}

static pumice_status pool(pumice_stream *stream, const test_case *c, const pumice_tensor *x, pumice_tensor *y)
{
    const pumice_pool_options how = {.mode = c->mode,
                                     .window = {3, 3, 3},
                                     .stride = {c->stride, c->stride, c->stride},
                                     .pad_before = {c->pad, c->pad, c->pad},
                                     .pad_after = {c->pad, c->pad, c->pad}};
    return pumice_pool(stream, x, &how, y);
}

static pumice_status adaptive(pumice_stream *stream, const test_case *c, const pumice_tensor *x,
                              pumice_tensor *y)
{
    return pumice_adaptive_pool(stream, x, c->mode, (int64_t[]){c->stride, c->stride}, y);
}

static pumice_status reduce(pumice_stream *stream, const test_case *c, const pumice_tensor *x,
                            pumice_tensor *y)
{
    return pumice_reduce(stream, x, c->mode, 1, &c->axis, y);
}

static pumice_status softmax(pumice_stream *stream, const test_case *c, const pumice_tensor *x,
                             pumice_tensor *y)
{
    return (c->mode ? pumice_log_softmax : pumice_softmax)(stream, x, c->axis, y);
}

/* clang-format off */
const test_case test_cases[] = {
    {"matmul", "odd", matmul, .inputs = {{{37, 45}, NULL}, {{45, 51}, NULL}}},
    {"matmul", "transposed a", matmul, .inputs = {{{72, 40}, "10"}, {{40, 24}, "10"}}},
    {"matmul", "large", matmul, .inputs = {{{FILLING(128), 136}, NULL}, {{136, 128}, NULL}}},
    {"matmul", "large, transposed b", matmul, .inputs = {{{FILLING(128), 136}, NULL}, {{136, 120}, "10"}, {{120}, NULL}},
     .expression = "relu(x + a)"},
    {"matmul", "long sums", matmul, .inputs = {{{3, 4104}, NULL}, {{4104, 40}, NULL}}},
    {"matmul", "batched", matmul, .inputs = {{{2, 3, 17, 24}, NULL}, {{3, 24, 19}, NULL}}},
    {"conv", "3x3, residual", conv, .pad = 1, .output_order = LAST, .expression = "relu(x * a + b + c)",
     .inputs = {{{2, 24, 9, 11}, LAST}, {{40, 24, 3, 3}, LAST}, {{40, 1, 1}, NULL}, {{40, 1, 1}, NULL}, {{2, 40, 9, 11}, LAST}}},
    {"conv", "large", conv, .pad = 1, .output_order = LAST, .inputs = {{{FILLING(2), 16, 8, 8}, LAST}, {{128, 16, 3, 3}, NULL}}},
    {"conv", "1x1", conv, .output_order = LAST, .inputs = {{{2, 32, 7, 7}, LAST}, {{72, 32, 1, 1}, NULL}}},
    {"conv", "stem, channels first", conv, .stride = 2, .pad = 3, .inputs = {{{1, 3, 30, 33}, NULL}, {{64, 3, 7, 7}, NULL}}},
    {"conv", "3-d, grouped", conv, .groups = 2, .inputs = {{{1, 36, 4, 5, 6}, NULL}, {{100, 18, 2, 3, 2}, NULL}}},
    {"conv", "depthwise", conv, .groups = 32, .pad = 1, .output_order = LAST, .expression = "relu6(x)",
     .inputs = {{{2, 32, 14, 13}, LAST}, {{32, 1, 3, 3}, NULL}}},
    {"conv", "depthwise, channels first", conv, .groups = 10, .stride = 2, .pad = 2,
     .inputs = {{{2, 10, 15, 17}, NULL}, {{20, 1, 5, 5}, NULL}}},
    {"pointwise", "arithmetic", pointwise, .expression = "where(a < b, a * c, clamp(a / (abs(b) + 1), -1, 1) - c)",
     .inputs = {{{33, 70}, NULL}, {{70}, NULL}, {{33, 70}, "10"}}},
    {"pointwise", "functions", pointwise, .inputs = {{{5003}, NULL}},
     .expression = "exp(a) + expm1(a) + log(abs(a) + 1) + log1p(a * a) + tanh(a) + erf(a) + pow(1.5, a) + sqrt(abs(a)) + rsqrt(a * a + 1)"},
    {"pointwise", "activations", pointwise, .inputs = {{{5003}, NULL}},
     .expression = "sigmoid(a) + silu(a) + gelu(a) + gelu_tanh(a) + mish(a) + softplus(a) + hardsigmoid(a) + hardswish(a) + leaky_relu(a, 0.1) + elu(a, 1)"},
    {"copy", "to channels last", copy, .output_order = LAST, .inputs = {{{2, 70, 9, 13}, NULL}}},
    {"concat", "three parts", concat, .axis = 1, .inputs = {{{5, 16, 9}, NULL}, {{5, 3, 9}, "210"}, {{5, 21, 9}, NULL}}},
    {"batch_norm", "inference", batch_norm, .inputs = {{{2, 12, 5, 7}, NULL}, {{12}, NULL}, {{12}, NULL}, {{12}, NULL}, {{12}, NULL}}},
    {"pool", "max", pool, .mode = PUMICE_POOL_MAX, .stride = 2, .pad = 1, .output_order = LAST, .inputs = {{{2, 24, 15, 14}, LAST}}},
    {"pool", "average", pool, .mode = PUMICE_POOL_AVERAGE_PADDED, .stride = 1, .pad = 1, .inputs = {{{2, 5, 4, 9, 7}, NULL}}},
    {"pool", "adaptive", adaptive, .mode = PUMICE_POOL_AVERAGE, .stride = 3, .inputs = {{{2, 12, 10, 11}, NULL}}},
    {"pool", "global", adaptive, .mode = PUMICE_POOL_AVERAGE, .stride = 1, .inputs = {{{2, 136, 7, 7}, LAST}}},
    {"reduce", "sum of rows", reduce, .mode = PUMICE_REDUCE_SUM, .axis = 1, .inputs = {{{70, 1000}, NULL}}},
    {"reduce", "max of columns", reduce, .mode = PUMICE_REDUCE_MAX, .axis = 0, .inputs = {{{700, 75}, NULL}}},
    {"reduce", "mean of many", reduce, .mode = PUMICE_REDUCE_MEAN, .axis = 0, .inputs = {{{300007}, NULL}}},
    {"reduce", "min", reduce, .mode = PUMICE_REDUCE_MIN, .axis = 1, .inputs = {{{9, 33, 11}, NULL}}},
    {"reduce", "product", reduce, .mode = PUMICE_REDUCE_PRODUCT, .axis = 1, .inputs = {{{99, 3}, NULL}}},
    {"softmax", "rows", softmax, .axis = 1, .inputs = {{{3, 2101}, NULL}}},
    {"softmax", "logarithm of columns", softmax, .mode = 1, .axis = 0, .inputs = {{{130, 37}, NULL}}},
};
/* clang-format on */

const int test_case_count = COUNT_OF(test_cases);
