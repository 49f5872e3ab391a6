/* Softmax and log-softmax: checks, reference and row. */
#include "nn/softmax/softmax.h"

#include "base/status.h"
#include "nn/reduce/careful_sum.h"
#include "op/tensor.h"

#include <pumice/reduce.h>
#include <stdio.h>
#include <string.h>

static pumice_status infer(const node *n, pumice_tensor *result)
{
    result->dtype = n->inputs[0].dtype;
    result->rank = n->inputs[0].rank;
    memcpy(result->shape, n->inputs[0].shape, sizeof result->shape);
    return PUMICE_OK;
}

static double reference(const node *n, const int64_t *index, double *magnitude)
{
    const softmax_attributes *attributes = NODE_ATTRIBUTES(const softmax_attributes, n);
    const pumice_tensor *x = n->inputs;
    const int64_t count = x->shape[attributes->axis];
    const int64_t stride = x->strides[attributes->axis];
    const int64_t start = tensor_offset(x, index) - index[attributes->axis] * stride;
    double top = -INFINITY;
    for (int64_t i = 0; i < count; i++)
        top = fmax(top, element_load(x->data, x->dtype, start + i * stride));
    careful_sum sum = {0};
    for (int64_t i = 0; i < count; i++)
        careful_add(&sum, exp(element_load(x->data, x->dtype, start + i * stride) - top));
    const double shifted = tensor_load(x, index) - top;
    const double value = attributes->logarithm ? shifted - log(sum.total) : exp(shifted) / sum.total;
    *magnitude = fabs(value);
    return value;
}

static void describe(const node *n, char *text, size_t size)
{
    const softmax_attributes *attributes = NODE_ATTRIBUTES(const softmax_attributes, n);
    (void)snprintf(text, size, "%saxis %d", attributes->logarithm ? "log, " : "", attributes->axis);
}

const op_row softmax_op = {
    .name = "softmax",
    .input_names = (const char *const[]){"x"},
    .layout = LAYOUT_FOLLOW,
    .infer = infer,
    .reference = reference,
    .describe = describe,
    .solvers = (const solver *const[]){&softmax_vector_solver, &softmax_portable_solver, NULL},
    .gpu_solvers = (const solver *const[]){&softmax_gpu_solver, &softmax_portable_solver, NULL}};

static pumice_status submit(pumice_stream *stream, const pumice_tensor *x, softmax_attributes attributes,
                            pumice_tensor *y)
{
    node n;
    node_init(&n, &softmax_op);
    TRY(node_add_input(&n, x));
    TRY(axis_check(softmax_op.name, x->rank, &attributes.axis));
    *NODE_ATTRIBUTES(softmax_attributes, &n) = attributes;
    return op_submit(stream, &n, y);
}

pumice_status pumice_softmax(pumice_stream *stream, const pumice_tensor *x, int32_t axis, pumice_tensor *y)
{
    return submit(stream, x, (softmax_attributes){axis, false}, y);
}

pumice_status pumice_log_softmax(pumice_stream *stream, const pumice_tensor *x, int32_t axis,
                                 pumice_tensor *y)
{
    return submit(stream, x, (softmax_attributes){axis, true}, y);
}
