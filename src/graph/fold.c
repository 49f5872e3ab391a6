/* Constant folding: running, while planning, the nodes whose inputs are all constant. */
#include "base/status.h"
#include "graph/draft.h"
#include "graph/view.h"

static bool can_fold(const draft *d, const node *n)
{
    bool constant = n->output.id != 0 && value_of(d, &n->output)->port == NONE;
    for (int i = 0; constant && i < n->input_count; i++)
        constant = n->inputs[i].constant;
    return constant;
}

static pumice_status fold_node(draft *d, node *n)
{
    const value *result = value_of(d, &n->output);
    TRY(draft_compute(d, n));
    for (int read = result->last_read; read != NONE; read = d->earlier_read[read]) {
        pumice_tensor *view = tensor_of_read(d, read);
        view->data = element_at(n->output.data, view->dtype, view->offset);
        view->id = 0;
        view->offset = 0;
        view->constant = true;
    }
    n->op = NULL;
    return PUMICE_OK;
}

/* A plan copies a constant's whole span, so a slice of something larger is gathered first. */
static pumice_status close_gaps(draft *d, pumice_tensor *t)
{
    const pumice_tensor distinct = view_unbroadcast(t);
    if (tensor_span(&distinct) <= tensor_count(&distinct))
        return PUMICE_OK;
    pumice_tensor dense = distinct;
    int order[PUMICE_MAX_RANK];
    tensor_axis_order(&distinct, order);
    tensor_make_dense(&dense, order);
    node copy;
    node_make_copy(&copy, &distinct, &dense);
    TRY(draft_compute(d, &copy));
    tensor_expand(&copy.output, t);
    *t = copy.output;
    return PUMICE_OK;
}

pumice_status fold_constants(draft *d)
{
    for (node *n = d->nodes; n < d->nodes + d->node_count; n++) {
        if (can_fold(d, n)) {
            TRY(fold_node(d, n));
            continue;
        }
        for (int i = 0; i < n->input_count; i++)
            if (n->inputs[i].constant)
                TRY(close_gaps(d, &n->inputs[i]));
    }
    draft_index(d);
    return PUMICE_OK;
}
