/* Removing the nodes whose results nothing needs. */
#include "graph/draft.h"
#include "op/tensor.h"

static bool is_needed(const draft *d, const node *n)
{
    if (n->op->opaque)
        return true;
    const value *result = value_of(d, &n->output);
    return tensor_count(&n->output) > 0 && (result == NULL || result->port != NONE || result->read_count > 0);
}

void remove_dead_nodes(draft *d)
{
    for (int i = d->node_count - 1; i >= 0; i--) {
        node *n = &d->nodes[i];
        if (is_needed(d, n))
            continue;
        for (int input = 0; input < n->input_count; input++)
            if (n->inputs[input].id != 0)
                value_of(d, &n->inputs[input])->read_count--;
        n->op = NULL;
    }
    draft_index(d);
}
