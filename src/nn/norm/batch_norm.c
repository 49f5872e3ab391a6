/* Batch norm for inference, as pointwise programs. */
#include "base/status.h"
#include "nn/pointwise/pointwise.h"
#include "op/tensor.h"
#include "runtime/stream.h"

#include <math.h>
#include <pumice/norm.h>

enum { MEAN, VARIANCE, SCALE, BIAS, PARAMETERS };

static const char *const names[PARAMETERS] = {"the mean", "the variance", "the scale", "the bias"};

/* The parameters are viewed as [C, 1, ...], so that they broadcast over x. One that is absent has no type. */
typedef struct batch_norm {
    const pumice_tensor *x;
    pumice_tensor parameters[PARAMETERS];
    double epsilon;
} batch_norm;

static const op_row immediate_op = {.name = "batch_norm",
                                    .layout = LAYOUT_FOLLOW,
                                    .takes_epilogue = true,
                                    .infer = pointwise_infer,
                                    .solvers = pointwise_solvers,
                                    .gpu_solvers = pointwise_gpu_solvers};

/* The step that reads a tensor which is already checked. */
static int read_tensor(node *n, const pumice_tensor *tensor)
{
    n->inputs[n->input_count] = *tensor;
    return program_operand(&n->epilogue, n->input_count++);
}

static int read_parameter(node *n, const batch_norm *b, int which, double if_absent)
{
    const pumice_tensor *parameter = &b->parameters[which];
    return parameter->dtype != PUMICE_NO_DTYPE ? read_tensor(n, parameter)
                                               : program_constant(&n->epilogue, if_absent);
}

static int apply(node *n, step_code operation, int first, int second)
{
    return program_apply(&n->epilogue, operation, first, second, 0);
}

/* scale / sqrt(variance + epsilon) */
static int gain(node *n, const batch_norm *b)
{
    const int variance = read_parameter(n, b, VARIANCE, 1);
    const int padded = apply(n, STEP_ADD, variance, program_constant(&n->epilogue, b->epsilon));
    const int deviation = apply(n, STEP_SQRT, padded, 0);
    return apply(n, STEP_DIVIDE, read_parameter(n, b, SCALE, 1), deviation);
}

/* Subtracting first keeps every digit of a channel whose mean dwarfs its deviation. */
static pumice_status run_at_once(pumice_stream *stream, const batch_norm *b, pumice_tensor *y)
{
    node n;
    node_init(&n, &immediate_op);
    const int x = read_tensor(&n, b->x);
    const int centred = apply(&n, STEP_SUBTRACT, x, read_parameter(&n, b, MEAN, 0));
    const int scaled = apply(&n, STEP_MULTIPLY, centred, gain(&n, b));
    apply(&n, STEP_ADD, scaled, read_parameter(&n, b, BIAS, 0));
    return op_submit(stream, &n, y);
}

/* x * factor + shift, which a planner fuses into the operation before it. */
static pumice_status record(pumice_stream *stream, const batch_norm *b, pumice_tensor *y)
{
    pumice_tensor factor = {.dtype = b->x->dtype == PUMICE_F64 ? PUMICE_F64 : PUMICE_F32};
    pumice_tensor shift = factor;
    node n;
    node_init(&n, &pointwise_op);
    gain(&n, b);
    TRY(op_submit(stream, &n, &factor));

    node_init(&n, &pointwise_op);
    const int mean = read_parameter(&n, b, MEAN, 0);
    const int moved = apply(&n, STEP_MULTIPLY, mean, read_tensor(&n, &factor));
    apply(&n, STEP_SUBTRACT, read_parameter(&n, b, BIAS, 0), moved);
    TRY(op_submit(stream, &n, &shift));

    return pumice_pointwise(stream, "a * b + c", 3, (pumice_tensor[]){*b->x, factor, shift}, y);
}

pumice_status pumice_batch_norm(pumice_stream *stream, const pumice_tensor *x, const pumice_tensor *mean,
                                const pumice_tensor *variance, const pumice_tensor *scale,
                                const pumice_tensor *bias, double epsilon, pumice_tensor *y)
{
    TRY(tensor_check("batch_norm", "x", x));
    if (x->rank < 2)
        return fail(PUMICE_INVALID, "batch_norm: x has shape %s, but must be [N, C, ...]",
                    shape_text(x).text);
    if (!(epsilon >= 0) || isinf(epsilon))
        return fail(PUMICE_INVALID, "batch_norm: epsilon is %g, but must be finite and not negative",
                    epsilon);
    if (y == NULL)
        return fail(PUMICE_INVALID, "batch_norm: the output is NULL");

    const pumice_tensor *given[PARAMETERS] = {mean, variance, scale, bias};
    batch_norm b = {.x = x, .epsilon = epsilon};
    for (int i = 0; i < PARAMETERS; i++) {
        if (given[i] == NULL && i >= SCALE)
            continue;
        TRY(tensor_check("batch_norm", names[i], given[i]));
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): tensor_check refuses NULL */
        if (given[i]->rank != 1 || given[i]->shape[0] != x->shape[1])
            return fail(PUMICE_INVALID,
                        "batch_norm: %s has shape %s, but must be [%" PRId64 "], the channels of x", names[i],
                        shape_text(given[i]).text, x->shape[1]);
        pumice_tensor *view = &b.parameters[i];
        for (*view = *given[i]; view->rank < x->rank - 1; view->rank++) {
            view->shape[view->rank] = 1;
            view->strides[view->rank] = 0;
        }
    }

    pumice_tensor output = *y;
    if (output.dtype == PUMICE_NO_DTYPE && output.data == NULL)
        output.dtype = x->dtype;
    const bool recording = stream != NULL && stream_settings_of(stream)->recording != NULL;
    TRY(recording ? record(stream, &b, &output) : run_at_once(stream, &b, &output));
    *y = output;
    return PUMICE_OK;
}
