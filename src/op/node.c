/* Building a node, and its f64 reference. */
#include "op/node.h"

#include "base/size.h"
#include "base/status.h"
#include "op/solver.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

#include <math.h>

const char *node_input_name(const node *n, int input)
{
    static const char *const numbered[NODE_MAX_INPUTS] = {"input 0", "input 1", "input 2",  "input 3",
                                                          "input 4", "input 5", "input 6",  "input 7",
                                                          "input 8", "input 9", "input 10", "input 11"};
    if (input >= n->own_inputs)
        return "an operand";
    return n->op->input_names != NULL ? n->op->input_names[input] : numbered[input];
}

pumice_status node_add_operand(node *n, const char *name, const pumice_tensor *tensor)
{
    if (n->input_count == NODE_MAX_INPUTS)
        return fail(PUMICE_INVALID, "%s: more than %d input tensors", n->op->name, NODE_MAX_INPUTS);
    TRY(tensor_check(n->op->name, name, tensor));
    n->inputs[n->input_count++] = *tensor;
    return PUMICE_OK;
}

pumice_status node_add_input(node *n, const pumice_tensor *tensor)
{
    n->own_inputs += n->own_inputs < NODE_MAX_INPUTS;
    return node_add_operand(n, node_input_name(n, n->own_inputs - 1), tensor);
}

double node_reference(const node *n, const int64_t *index, double *magnitude)
{
    *magnitude = 0;
    const double result = n->op->reference != NULL ? n->op->reference(n, index, magnitude) : 0;
    if (n->epilogue.count == 0)
        return result;
    double operands[NODE_MAX_INPUTS];
    for (int i = 0; i < node_operand_count(n); i++)
        operands[i] = tensor_load(&node_operands(n)[i], index);
    const double value = program_evaluate(&n->epilogue, result, operands);
    *magnitude = fmax(*magnitude, fabs(value));
    return value;
}

double node_flops(const node *n)
{
    if (n->op->opaque)
        return 0;
    return n->op->flops != NULL ? n->op->flops(n) : (double)tensor_count(&n->output);
}

enum { REFERENCE_TASK_ELEMENTS = 256 };

static void reference_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const node *n = context;
    const pumice_tensor *y = &n->output;
    const int64_t end = min64(tensor_count(y), (task + 1) * REFERENCE_TASK_ELEMENTS);
    for (int64_t position = task * REFERENCE_TASK_ELEMENTS; position < end; position++) {
        int64_t index[PUMICE_MAX_RANK];
        double magnitude = 0;
        tensor_index(y, position, index);
        element_store(y->data, y->dtype, tensor_offset(y, index), node_reference(n, index, &magnitude));
    }
}

static const char *reference_prepare(const node *n, solution *s)
{
    s->seconds = node_flops(n) * 1e-9;
    return NULL;
}

static pumice_status reference_run(pumice_stream *stream, const node *n, const solution *s,
                                   const void *packed, void *workspace)
{
    (void)packed, (void)workspace;
    cpu_parallel(stream, s->workers, ceil_div(tensor_count(&n->output), REFERENCE_TASK_ELEMENTS),
                 reference_task, (void *)n);
    return PUMICE_OK;
}

const solver reference_solver = {.name = "reference", .prepare = reference_prepare, .run = reference_run};
