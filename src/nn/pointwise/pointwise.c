/* The pointwise operation and the copy, which are an epilogue and nothing else. */
#include "nn/pointwise/pointwise.h"

#include "base/status.h"
#include "nn/pointwise/parse.h"
#include "op/solver.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"
#include "runtime/stream.h"

static pumice_status add_operands(node *n, int32_t count, const pumice_tensor *operands)
{
    static const char *const names[PUMICE_MAX_OPERANDS] = {"operand a", "operand b", "operand c",
                                                           "operand d", "operand e", "operand f",
                                                           "operand g", "operand h"};
    if (count < 0 || count > PUMICE_MAX_OPERANDS)
        return fail(PUMICE_INVALID, "%s: the operand count is %d, outside 0 to %d", n->op->name, count,
                    PUMICE_MAX_OPERANDS);
    if (count > 0 && operands == NULL)
        return fail(PUMICE_INVALID, "%s: the operand count is %d, but the operands are NULL", n->op->name,
                    count);
    for (int i = 0; i < count; i++)
        TRY(node_add_operand(n, names[i], &operands[i]));
    return PUMICE_OK;
}

pumice_status node_set_epilogue(node *n, const pumice_tensor *bias, const pumice_epilogue *epilogue)
{
    const bool has_expression = epilogue != NULL && epilogue->expression != NULL;
    if (!has_expression && epilogue != NULL && epilogue->operand_count != 0)
        return fail(PUMICE_INVALID, "%s: the epilogue's operand count is %d, but it has no expression",
                    n->op->name, epilogue->operand_count);
    if (bias == NULL && !has_expression)
        return PUMICE_OK;
    program *code = &n->epilogue;
    int result = program_result(code);
    if (bias != NULL) {
        TRY(node_add_operand(n, "the bias", bias));
        result = program_apply(code, STEP_ADD, result, program_operand(code, 0), 0);
    }
    if (!has_expression)
        return PUMICE_OK;
    const expression_scope scope = {n->op->name, true, result, node_operand_count(n),
                                    epilogue->operand_count};
    TRY(add_operands(n, epilogue->operand_count, epilogue->operands));
    return expression_parse(epilogue->expression, &scope, code);
}

pumice_status pointwise_infer(const node *n, pumice_tensor *result)
{
    result->dtype = n->inputs[0].dtype;
    for (int i = 0; i < n->input_count; i++) {
        const pumice_tensor *operand = &n->inputs[i];
        if (operand->rank > result->rank)
            result->rank = operand->rank;
        if (operand->dtype != result->dtype)
            result->dtype =
                operand->dtype == PUMICE_F64 || result->dtype == PUMICE_F64 ? PUMICE_F64 : PUMICE_F32;
    }
    for (int back = 1; back <= result->rank; back++) {
        int64_t extent = 1;
        int owner = 0;
        for (int i = 0; i < n->input_count; i++) {
            const pumice_tensor *operand = &n->inputs[i];
            const int64_t own = back <= operand->rank ? operand->shape[operand->rank - back] : 1;
            if (own == 1 || own == extent)
                continue;
            if (extent != 1)
                return fail(PUMICE_INVALID,
                            "%s: operand %c of shape %s and operand %c of shape %s do not broadcast together",
                            n->op->name, 'a' + owner, shape_text(&n->inputs[owner]).text, 'a' + i,
                            shape_text(operand).text);
            extent = own;
            owner = i;
        }
        result->shape[result->rank - back] = extent;
    }
    return PUMICE_OK;
}

static const char *prepare(const node *n, solution *s)
{
    s->seconds = program_seconds(&n->epilogue, tensor_count(&n->output));
    s->workers = cpu_workers_for(s->workers, s->seconds);
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    program_run_tensors(stream, s->workers, &n->epilogue, NULL, n->input_count, n->inputs, &n->output);
    return PUMICE_OK;
}

static const solver vector_solver = {.name = "vector", .prepare = prepare, .run = run};
const solver *const pointwise_solvers[] = {&vector_solver, NULL};

const op_row pointwise_op = {.name = "pointwise",
                             .images_are_independent = true,
                             .layout = LAYOUT_FOLLOW,
                             .takes_epilogue = true,
                             .infer = pointwise_infer,
                             .solvers = pointwise_solvers,
                             .gpu_solvers = pointwise_gpu_solvers};

/* Only for copies that run at once, whose blank output is dense. A graph chooses its own layouts. */
static const op_row copy_op = {.name = "copy",
                               .layout = LAYOUT_DENSE,
                               .images_are_independent = true,
                               .takes_epilogue = true,
                               .infer = pointwise_infer,
                               .solvers = pointwise_solvers,
                               .gpu_solvers = pointwise_gpu_solvers};

pumice_status pumice_pointwise(pumice_stream *stream, const char *expression, int32_t operand_count,
                               const pumice_tensor *operands, pumice_tensor *y)
{
    if (operand_count == 0)
        return fail(PUMICE_INVALID,
                    "pointwise: the operand count is 0, but one must give the result's shape");
    node n;
    node_init(&n, &pointwise_op);
    TRY(add_operands(&n, operand_count, operands));
    TRY(expression_parse(expression, &(expression_scope){.op = n.op->name, .operand_count = operand_count},
                         &n.epilogue));
    return op_submit(stream, &n, y);
}

pumice_status pumice_copy(pumice_stream *stream, const pumice_tensor *x, pumice_tensor *y)
{
    node n;
    node_init(&n, &copy_op);
    TRY(node_add_operand(&n, "x", x));
    program_operand(&n.epilogue, 0);
    if (y != NULL && y->rank != 0) {
        TRY(tensor_check("copy", "the output", y));
        if (!tensor_expand(&n.inputs[0], y))
            return fail(PUMICE_INVALID, "copy: x of shape %s does not broadcast to the output's %s",
                        shape_text(x).text, shape_text(y).text);
    }
    if (stream != NULL && stream_settings_of(stream)->recording != NULL)
        n.op = &pointwise_op;
    return op_submit(stream, &n, y);
}
