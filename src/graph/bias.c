/* Merging a constant bias into the scale and shift that follow it, as batch norm does a convolution:
 * (x + bias) * scale + shift becomes x * scale + (bias * scale + shift), which solvers do in registers. */
#include "base/status.h"
#include "graph/draft.h"
#include "graph/view.h"
#include "nn/pointwise/pointwise.h"
#include "op/host.h"

#include <math.h>
#include <string.h>

static bool computes(const node *n, const char *expression)
{
    char text[16];
    program_print(&n->epilogue, text, sizeof text);
    return strcmp(text, expression) == 0;
}

/* The producer of the first operand of `n`, if the two match the pattern. */
static node *find_biased(const draft *d, const node *n)
{
    if (n->op != &pointwise_op || n->input_count != 3 || !n->inputs[1].constant || !n->inputs[2].constant)
        return NULL;
    const value *v = value_of(d, &n->inputs[0]);
    if (v == NULL || v->producer == NONE || v->read_count != 1 || v->rounds ||
        !tensor_same_elements(&n->inputs[0], &v->whole))
        return NULL;
    node *producer = &d->nodes[v->producer];
    const bool matches = node_operand_count(producer) == 1 && node_operands(producer)->constant &&
                         !node_has_type(producer, PUMICE_F64) && !node_has_type(n, PUMICE_F64) &&
                         computes(producer, "x + a") && computes(n, "a * b + c");
    return matches ? producer : NULL;
}

/* Shrinks the node to the extents of its first operand, if the others vary along no further axis. */
static bool shrink_to_bias(node *n)
{
    n->output = view_unbroadcast(&n->inputs[0]);
    n->output.dtype = PUMICE_F32;
    tensor_make_dense(&n->output, NULL);
    for (int i = 0; i < n->input_count; i++) {
        n->inputs[i] = view_unbroadcast(&n->inputs[i]);
        if (!tensor_expand(&n->inputs[i], &n->output))
            return false;
    }
    return true;
}

static pumice_status check_finite(pumice_stream *stream, pumice_tensor dense, bool *finite)
{
    host_copies copies = {.stream = stream};
    const pumice_status status = host_fetch(&copies, &dense);
    *finite = status == PUMICE_OK;
    for (int64_t i = 0, count = tensor_count(&dense); *finite && i < count; i++)
        *finite = isfinite(element_load(dense.data, dense.dtype, i));
    host_release(&copies);
    return status;
}

pumice_status merge_biases(draft *d)
{
    for (node *n = d->nodes; n < d->nodes + d->node_count; n++) {
        node *producer = find_biased(d, n);
        if (producer == NULL)
            continue;
        node shift = *n;
        shift.inputs[0] = *node_operands(producer);
        if (!shrink_to_bias(&shift))
            continue;
        bool finite = false;
        TRY(draft_compute(d, &shift));
        TRY(check_finite(d->stream, shift.output, &finite));
        if (!finite)
            continue;
        tensor_expand(&shift.output, &n->output);
        n->inputs[2] = shift.output;
        producer->input_count = producer->own_inputs;
        producer->epilogue.count = 0;
    }
    return PUMICE_OK;
}
