/* Reductions along axes: checks, reference and row. */
#include "nn/reduce/reduce.h"

#include "base/status.h"
#include "nn/reduce/careful_sum.h"
#include "op/tensor.h"

#include <stdio.h>

static const reduce_attributes *attributes_of(const node *n)
{
    return NODE_ATTRIBUTES(const reduce_attributes, n);
}

static bool reduces(const node *n, int axis)
{
    return (attributes_of(n)->axes >> axis & 1U) != 0;
}

static pumice_status infer(const node *n, pumice_tensor *result)
{
    const pumice_tensor *x = n->inputs;
    if ((unsigned)attributes_of(n)->mode > PUMICE_REDUCE_MAX)
        return fail(PUMICE_INVALID, "reduce: mode %d is not a pumice_reduce_mode", attributes_of(n)->mode);
    result->dtype = x->dtype;
    result->rank = x->rank;
    for (int axis = 0; axis < x->rank; axis++)
        result->shape[axis] = reduces(n, axis) ? 1 : x->shape[axis];
    return PUMICE_OK;
}

static double reference(const node *n, const int64_t *index, double *magnitude)
{
    const pumice_reduce_mode mode = attributes_of(n)->mode;
    pumice_tensor terms = n->inputs[0];
    const int64_t start = tensor_offset(&terms, index);
    for (int axis = 0; axis < terms.rank; axis++)
        terms.shape[axis] = reduces(n, axis) ? terms.shape[axis] : 1;

    const int64_t count = tensor_count(&terms);
    careful_sum sum = {0};
    double total = reduce_identity(mode);
    double sizes = 0;
    for (int64_t position = 0; position < count; position++) {
        int64_t within[PUMICE_MAX_RANK];
        tensor_index(&terms, position, within);
        const double term = element_load(terms.data, terms.dtype, start + tensor_offset(&terms, within));
        careful_add(&sum, term);
        total = reduce_combine(mode, total, term);
        sizes += fabs(term);
    }
    if (mode != PUMICE_REDUCE_SUM && mode != PUMICE_REDUCE_MEAN) {
        *magnitude = fabs(total);
        return total;
    }
    const double divisor = mode == PUMICE_REDUCE_MEAN ? (double)count : 1;
    *magnitude = sizes / divisor;
    return sum.total / divisor;
}

static double flops(const node *n)
{
    return (double)tensor_count(n->inputs);
}

static void describe(const node *n, char *text, size_t size)
{
    static const char *const modes[] = {"sum", "mean", "product", "min", "max"};
    pumice_tensor axes = {0};
    for (int axis = 0; axis < n->output.rank; axis++)
        if (reduces(n, axis))
            axes.shape[axes.rank++] = axis;
    (void)snprintf(text, size, "%s over axes %s", modes[attributes_of(n)->mode], shape_text(&axes).text);
}

static const char *vector_prepare(const node *n, solution *s)
{
    return reduce_vector_prepare(n, *attributes_of(n), s);
}

static const solver vector_solver = {.name = "vector", .prepare = vector_prepare, .run = reduce_vector_run};

const op_row reduce_op = {.name = "reduce",
                          .input_names = (const char *const[]){"x"},
                          .layout = LAYOUT_FOLLOW,
                          .infer = infer,
                          .reference = reference,
                          .flops = flops,
                          .describe = describe,
                          .solvers = (const solver *const[]){&vector_solver, &reduce_portable_solver, NULL},
                          .gpu_solvers =
                              (const solver *const[]){&reduce_gpu_solver, &reduce_portable_solver, NULL}};

pumice_status pumice_reduce(pumice_stream *stream, const pumice_tensor *x, pumice_reduce_mode mode,
                            int32_t axis_count, const int32_t *axes, pumice_tensor *y)
{
    node n;
    node_init(&n, &reduce_op);
    TRY(node_add_input(&n, x));
    if (axis_count < 0 || axis_count > x->rank)
        return fail(PUMICE_INVALID, "reduce: the axis count is %d, outside 0 to %d, the rank of x",
                    axis_count, x->rank);
    if (axis_count > 0 && axes == NULL)
        return fail(PUMICE_INVALID, "reduce: the axis count is %d, but the axes are NULL", axis_count);
    reduce_attributes *attributes = NODE_ATTRIBUTES(reduce_attributes, &n);
    *attributes = (reduce_attributes){.mode = mode};
    for (int i = 0; i < axis_count; i++) {
        int32_t axis = axes[i];
        TRY(axis_check("reduce", x->rank, &axis));
        if (reduces(&n, axis))
            return fail(PUMICE_INVALID, "reduce: axis %d is listed twice", axis);
        attributes->axes |= 1U << axis;
    }
    return op_submit(stream, &n, y);
}
