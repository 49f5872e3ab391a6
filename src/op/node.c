/* Building a node, and its f64 reference. */
#include "op/node.h"

#include "base/status.h"
#include "op/tensor.h"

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
