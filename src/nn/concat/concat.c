/* Concatenation: a copy of each part into a slice of the output. */
#include "nn/concat/concat.h"

#include "base/size.h"
#include "base/status.h"
#include "nn/pointwise/gpu.h"
#include "nn/pointwise/pointwise.h"
#include "op/solver.h"
#include "op/tensor.h"

#include <math.h>
#include <stdio.h>

static int axis_of(const node *n)
{
    return NODE_ATTRIBUTES(const concat_attributes, n)->axis;
}

static pumice_status joined_form(int count, const pumice_tensor *parts, int axis, pumice_tensor *result)
{
    *result = (pumice_tensor){.dtype = parts[0].dtype, .rank = parts[0].rank};
    for (int i = 0; i < count; i++) {
        const pumice_tensor *part = &parts[i];
        if (part->dtype != result->dtype)
            return fail(PUMICE_INVALID, "concat: part %d is %s but part 0 is %s; all must have one type", i,
                        pumice_dtype_name(part->dtype), pumice_dtype_name(result->dtype));
        bool fits = part->rank == result->rank;
        for (int a = 0; fits && a < part->rank; a++) {
            fits = a == axis || part->shape[a] == parts[0].shape[a];
            result->shape[a] = part->shape[a] + (a == axis ? result->shape[a] : 0);
        }
        if (!fits)
            return fail(PUMICE_INVALID,
                        "concat: part %d has shape %s and part 0 has %s; they may differ only along axis %d",
                        i, shape_text(part).text, shape_text(parts).text, axis);
        if (result->shape[axis] > MAX_ELEMENTS)
            return fail(PUMICE_INVALID, "concat: the extents along axis %d add up to more than 2^56", axis);
    }
    return PUMICE_OK;
}

static pumice_status infer(const node *n, pumice_tensor *result)
{
    return joined_form(n->own_inputs, n->inputs, axis_of(n), result);
}

static double reference(const node *n, const int64_t *index, double *magnitude)
{
    const int axis = axis_of(n);
    int64_t within[PUMICE_MAX_RANK] = {0};
    for (int a = 0; a < n->output.rank; a++)
        within[a] = index[a];
    const pumice_tensor *part = n->inputs;
    for (; within[axis] >= part->shape[axis]; part++)
        within[axis] -= part->shape[axis];
    const double value = tensor_load(part, within);
    *magnitude = fabs(value);
    return value;
}

static void describe(const node *n, char *text, size_t size)
{
    (void)snprintf(text, size, "axis %d", axis_of(n));
}

static const char *prepare(const node *n, solution *s)
{
    s->seconds = program_seconds(&program_copy, tensor_count(&n->output));
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    const int axis = axis_of(n);
    pumice_tensor slice = n->output;
    int64_t start = 0;
    for (int i = 0; i < n->own_inputs; i++) {
        slice.data = element_at(n->output.data, slice.dtype, start * slice.strides[axis]);
        slice.shape[axis] = n->inputs[i].shape[axis];
        if (s->gpu != NULL)
            TRY(copy_launch(stream, &n->inputs[i], &slice));
        else
            program_run_tensors(stream, s->workers, &program_copy, &n->inputs[i], 0, NULL, &slice);
        start += slice.shape[axis];
    }
    return PUMICE_OK;
}

static const solver copy_solver = {.name = "copy", .prepare = prepare, .run = run};
static const solver *const solvers[] = {&copy_solver, NULL};

const op_row concat_op = {.name = "concat",
                          .layout = LAYOUT_FOLLOW,
                          .infer = infer,
                          .reference = reference,
                          .describe = describe,
                          .solvers = solvers,
                          .gpu_solvers = solvers};

/* Parts beyond what a node holds are first joined in groups, as few parts as will do. */
static pumice_status join(pumice_stream *stream, int64_t count, const pumice_tensor *parts, int axis,
                          pumice_tensor *y)
{
    const int64_t largest_group = max64(NODE_MAX_INPUTS, ceil_div(count, NODE_MAX_INPUTS));
    void *temporaries[NODE_MAX_INPUTS] = {NULL};
    pumice_status status = PUMICE_OK;
    node n;
    node_init(&n, &concat_op);
    NODE_ATTRIBUTES(concat_attributes, &n)->axis = axis;
    for (int slot = 0; count > 0 && status == PUMICE_OK; slot++) {
        const int64_t size = min64(largest_group, max64(1, count - (NODE_MAX_INPUTS - 1 - slot)));
        pumice_tensor group = {0};
        if (size > 1)
            status = join(stream, size, parts, axis, &group);
        temporaries[slot] = group.data;
        if (status == PUMICE_OK)
            status = node_add_input(&n, size > 1 ? &group : parts);
        parts += size;
        count -= size;
    }
    if (status == PUMICE_OK)
        status = op_submit(stream, &n, y);
    for (int slot = 0; slot < NODE_MAX_INPUTS; slot++)
        if (temporaries[slot] != NULL)
            pumice_free(stream, temporaries[slot]);
    return status;
}

/* Whether groups of parts can go straight to their slices of y. If not, `join` says what is wrong with it. */
static bool takes_slices(int count, const pumice_tensor *parts, const pumice_tensor *whole,
                         const pumice_tensor *y)
{
    bool fit = y != NULL && y->data != NULL && tensor_check("concat", "the output", y) == PUMICE_OK &&
               tensor_same_shape(y, whole) && !tensor_may_repeat(y);
    for (int i = 0; fit && i < count; i++)
        fit = parts[i].id != 0 || !tensor_may_overlap(&parts[i], y);
    return fit;
}

pumice_status pumice_concat(pumice_stream *stream, int32_t count, const pumice_tensor *parts, int32_t axis,
                            pumice_tensor *y)
{
    if (count < 1)
        return fail(PUMICE_INVALID, "concat: the count of parts is %d, but must be at least 1", count);
    if (parts == NULL)
        return fail(PUMICE_INVALID, "concat: the parts are NULL");
    for (int i = 0; i < count; i++) {
        if (tensor_check("concat", "a part", &parts[i]) != PUMICE_OK)
            return fail(PUMICE_INVALID, "%s (part %d)", pumice_last_error(), i);
    }
    TRY(axis_check("concat", parts[0].rank, &axis));
    pumice_tensor whole;
    TRY(joined_form(count, parts, axis, &whole));
    if (count <= NODE_MAX_INPUTS || !takes_slices(count, parts, &whole, y))
        return join(stream, count, parts, axis, y);
    for (int64_t first = 0, start = 0; first < count; first += NODE_MAX_INPUTS) {
        const int size = (int)min64(count - first, NODE_MAX_INPUTS);
        pumice_tensor slice;
        TRY(joined_form(size, parts + first, axis, &whole));
        TRY(pumice_tensor_slice(y, axis, start, whole.shape[axis], 1, &slice));
        TRY(join(stream, size, parts + first, axis, &slice));
        start += whole.shape[axis];
    }
    return PUMICE_OK;
}
