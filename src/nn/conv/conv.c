/* Convolution: its checks, its shape rule and its reference. */
#include "nn/conv/conv.h"

#include "base/size.h"
#include "base/status.h"
#include "nn/matmul/matmul.h"
#include "op/tensor.h"

#include <stdio.h>
#include <string.h>

/* Strides, dilations and padding beyond this are refused, so that no index can overflow. */
#define MAX_SETTING (INT64_C(1) << 31)

static pumice_status infer_axis(const node *n, int axis, int64_t *extent)
{
    const conv_settings *o = NODE_ATTRIBUTES(const conv_settings, n);
    const int64_t settings[] = {o->stride[axis], o->dilation[axis], o->pad_before[axis], o->pad_after[axis]};
    static const char *const names[] = {"stride", "dilation", "padding before", "padding after"};
    for (int i = 0; i < COUNT_OF(settings); i++)
        if (settings[i] < 0 || settings[i] > MAX_SETTING)
            return fail(PUMICE_INVALID,
                        "conv: the %s of spatial axis %d is %" PRId64 "; it must be 0 to 2^31", names[i],
                        axis, settings[i]);
    const int64_t window = n->inputs[1].shape[2 + axis];
    const int64_t padded = n->inputs[0].shape[2 + axis] + o->pad_before[axis] + o->pad_after[axis];
    int64_t reach = 0;
    if (window == 0)
        return fail(PUMICE_INVALID, "conv: weights of shape %s have an empty window",
                    shape_text(&n->inputs[1]).text);
    if (!checked_product(window - 1, o->dilation[axis], &reach) || (reach >= padded && padded > 0))
        return fail(PUMICE_INVALID,
                    "conv: on spatial axis %d, a window of %" PRId64 " with dilation %" PRId64
                    " is larger than the padded input of %" PRId64,
                    axis, window, o->dilation[axis], padded);
    *extent = padded == 0 ? 0 : (padded - reach - 1) / o->stride[axis] + 1;
    return PUMICE_OK;
}

static pumice_status infer(const node *n, pumice_tensor *y)
{
    const pumice_tensor *x = &n->inputs[0];
    const pumice_tensor *w = &n->inputs[1];
    const int64_t groups = NODE_ATTRIBUTES(const conv_settings, n)->groups;
    if (x->dtype != w->dtype)
        return fail(PUMICE_INVALID, "conv: x is %s but the weights are %s", pumice_dtype_name(x->dtype),
                    pumice_dtype_name(w->dtype));
    if (groups < 0 || x->shape[1] % groups != 0 || w->shape[0] % groups != 0)
        return fail(PUMICE_INVALID,
                    "conv: %" PRId64 " channels and %" PRId64 " filters do not both divide into %" PRId64
                    " groups",
                    x->shape[1], w->shape[0], groups);
    if (w->shape[1] != x->shape[1] / groups)
        return fail(PUMICE_INVALID,
                    "conv: weights of shape %s take %" PRId64 " channels, but x has %" PRId64
                    " in each group",
                    shape_text(w).text, w->shape[1], x->shape[1] / groups);
    y->dtype = x->dtype;
    y->rank = x->rank;
    y->shape[0] = x->shape[0];
    y->shape[1] = w->shape[0];
    for (int axis = 0; axis < x->rank - 2; axis++)
        TRY(infer_axis(n, axis, &y->shape[2 + axis]));
    return PUMICE_OK;
}

static double reference(const node *n, const int64_t *index, double *magnitude)
{
    const conv_settings *o = NODE_ATTRIBUTES(const conv_settings, n);
    const pumice_tensor *x = &n->inputs[0];
    const pumice_tensor *w = &n->inputs[1];
    const int64_t first_channel = index[1] / (w->shape[0] / o->groups) * w->shape[1];
    int64_t tap[PUMICE_MAX_RANK] = {0};
    reference_sum sum = {0};
    while (tap[1] == 0) {
        int64_t in_x = index[0] * x->strides[0] + first_channel * x->strides[1];
        int64_t in_w = index[1] * w->strides[0];
        bool inside = true;
        for (int axis = 2; inside && axis < x->rank; axis++) {
            const int64_t at = index[axis] * o->stride[axis - 2] + tap[axis] * o->dilation[axis - 2] -
                               o->pad_before[axis - 2];
            inside = at >= 0 && at < x->shape[axis];
            in_x += inside ? at * x->strides[axis] : 0;
            in_w += tap[axis] * w->strides[axis];
        }
        static const double zero = 0;
        static const pumice_tensor padding = {.data = (void *)&zero, .dtype = PUMICE_F64};
        reference_dot(&sum, inside ? x : &padding, inside ? in_x : 0, inside ? x->strides[1] : 0, w, in_w,
                      w->strides[1], w->shape[1]);
        for (int axis = x->rank - 1; ++tap[axis] == w->shape[axis] && axis > 1; axis--)
            tap[axis] = 0;
    }
    *magnitude = sum.magnitude;
    return sum.value;
}

static double flops(const node *n)
{
    const pumice_tensor *w = &n->inputs[1];
    return 2 * (double)tensor_count(&n->output) * (double)tensor_count(w) / (double)max64(w->shape[0], 1);
}

static void describe(const node *n, char *text, size_t size)
{
    const conv_settings *o = NODE_ATTRIBUTES(const conv_settings, n);
    pumice_tensor stride = {.rank = n->output.rank - 2};
    memcpy(stride.shape, o->stride, sizeof o->stride);
    (void)snprintf(text, size, o->groups > 1 ? "stride %s, %" PRId64 " groups" : "stride %s",
                   shape_text(&stride).text, o->groups);
}

const op_row conv_op = {
    .name = "conv",
    .input_names = (const char *const[]){"x", "the weights"},
    .layout = LAYOUT_CHANNELS_LAST,
    .takes_epilogue = true,
    .packs_input_1 = true,
    .images_are_independent = true,
    .infer = infer,
    .reference = reference,
    .flops = flops,
    .describe = describe,
    .solvers =
        (const solver *const[]){&conv_direct_amx_bf16, &conv_direct_amx_split, &conv_direct_bf16,
                                &conv_direct, &conv_winograd_amx_split, &conv_winograd, &conv_depthwise,
                                &conv_stencil, &conv_planar_amx_bf16, &conv_planar_bf16, &conv_planar, NULL},
    .gpu_solvers = (const solver *const[]){&conv_gpu_direct, &conv_gpu_depthwise, NULL},
};

static void take_options(const pumice_conv_options *options, conv_settings *o)
{
    o->groups = options->groups != 0 ? options->groups : 1;
    for (int axis = 0; axis < PUMICE_MAX_SPATIAL; axis++) {
        o->stride[axis] = options->stride[axis] != 0 ? options->stride[axis] : 1;
        o->dilation[axis] = options->dilation[axis] != 0 ? options->dilation[axis] : 1;
        o->pad_before[axis] = options->pad_before[axis];
        o->pad_after[axis] = options->pad_after[axis];
    }
}

pumice_status pumice_conv(pumice_stream *stream, const pumice_tensor *x, const pumice_tensor *weights,
                          const pumice_tensor *bias, const pumice_conv_options *options, pumice_tensor *y)
{
    static const pumice_conv_options defaults;
    options = options != NULL ? options : &defaults;
    node n;
    node_init(&n, &conv_op);
    TRY(node_add_input(&n, x));
    TRY(node_add_input(&n, weights));
    if (x->rank < 3 || x->rank > 2 + PUMICE_MAX_SPATIAL || weights->rank != x->rank)
        return fail(PUMICE_INVALID,
                    "conv: x has shape %s and the weights %s; they need the same rank, from 3 to 5",
                    shape_text(x).text, shape_text(weights).text);
    take_options(options, NODE_ATTRIBUTES(conv_settings, &n));

    pumice_tensor per_channel;
    if (bias != NULL) {
        TRY(tensor_check("conv", "the bias", bias));
        if (bias->rank != 1 || bias->shape[0] != weights->shape[0])
            return fail(PUMICE_INVALID, "conv: the bias has shape %s, but there are %" PRId64 " filters",
                        shape_text(bias).text, weights->shape[0]);
        TRY(pumice_tensor_reshape(bias, x->rank - 1, (int64_t[]){bias->shape[0], 1, 1, 1}, &per_channel));
    }
    TRY(node_set_epilogue(&n, bias != NULL ? &per_channel : NULL, &options->epilogue));
    return op_submit(stream, &n, y);
}
