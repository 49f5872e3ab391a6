/* Choosing the order of each value's axes in memory, and adding the copies that operations ask for. */
#include "base/status.h"
#include "graph/draft.h"
#include "graph/view.h"

#include <stdlib.h>

static bool has_channels_last(const pumice_tensor *t)
{
    return t->shape[1] == 1 || t->strides[1] == 1;
}

/* Whether a reader takes the value whole, and wants its channels last. */
static bool wanted_channels_last(const draft *d, const value *v)
{
    for (int read = v->last_read; read != NONE; read = d->earlier_read[read])
        if (read % NODE_MAX_INPUTS == 0 &&
            d->nodes[read / NODE_MAX_INPUTS].op->layout == LAYOUT_CHANNELS_LAST &&
            tensor_same_elements(tensor_of_read(d, read), &v->whole))
            return true;
    return false;
}

/* The largest input that repeats no element, or NULL. */
static const pumice_tensor *leading_input(const node *n)
{
    const pumice_tensor *largest = NULL;
    for (const pumice_tensor *t = n->inputs; t < n->inputs + n->input_count; t++)
        if (t->rank == n->output.rank && !tensor_may_repeat(t) &&
            (largest == NULL || tensor_count(t) > tensor_count(largest)))
            largest = t;
    return largest;
}

/* Whether it is a convolution, say, and the only reader of an input of the graph. */
static bool takes_an_input_alone(const draft *d, const node *n)
{
    const value *source = n->op->packs_input_1 ? value_of(d, &n->inputs[0]) : NULL;
    return source != NULL && source->producer == NONE && source->read_count == 1;
}

static bool goes_out_as_recorded(const draft *d, const value *v)
{
    const node *reader = v->read_count == 1 ? &d->nodes[v->last_read / NODE_MAX_INPUTS] : NULL;
    return reader != NULL && node_is_move(reader) && reader->output.id != 0 &&
           value_of(d, &reader->output)->port != NONE &&
           view_same_layout(&reader->inputs[0], &reader->output);
}

static pumice_tensor preferred_layout(const draft *d, const node *n)
{
    pumice_tensor laid = n->output;
    if (takes_an_input_alone(d, n) && goes_out_as_recorded(d, value_of(d, &n->output)))
        return laid;
    const pumice_tensor *leader = n->op->layout == LAYOUT_FOLLOW ? leading_input(n) : NULL;
    if (n->op->layout == LAYOUT_CHANNELS_LAST ||
        (n->op->layout == LAYOUT_FOLLOW && wanted_channels_last(d, value_of(d, &n->output)))) {
        tensor_make_channels_last(&laid);
    } else if (leader != NULL) {
        int order[PUMICE_MAX_RANK];
        tensor_axis_order(leader, order);
        tensor_make_dense(&laid, order);
    } else {
        tensor_make_dense(&laid, NULL);
    }
    return laid;
}

/* Where a view cannot follow, the value keeps its recorded layout. Its producer can write any strides, so
 * that takes no copy. */
static void lay_out_result(draft *d, node *n)
{
    value *v = value_of(d, &n->output);
    const pumice_tensor laid = preferred_layout(d, n);
    pumice_tensor unused;
    for (int read = v->last_read; read != NONE; read = d->earlier_read[read])
        if (!view_translate(tensor_of_read(d, read), &v->whole, &laid, &unused))
            return;
    for (int read = v->last_read; read != NONE; read = d->earlier_read[read])
        view_translate(tensor_of_read(d, read), &v->whole, &laid, tensor_of_read(d, read));
    v->whole = n->output = laid;
}

/* A value that is moved to an output with the layout it already has can live in that output. */
static void house_in_output(draft *d, node *n)
{
    if (!node_is_move(n) || n->inputs[0].id == 0 || n->output.id == 0)
        return;
    value *source = value_of(d, &n->inputs[0]);
    const int port = value_of(d, &n->output)->port;
    if (port != NONE && source->port == NONE && view_covers(&n->inputs[0], &source->whole) &&
        view_same_layout(&n->inputs[0], &n->output)) {
        source->port = port;
        n->op = NULL;
    }
}

/* With channels first on both sides, a solver changes layouts in smaller pieces than a step of its own would,
 * or needs no change. */
static bool needs_copy(const draft *d, const node *n)
{
    return n->op != NULL && n->op->layout == LAYOUT_CHANNELS_LAST && n->inputs[0].id != 0 &&
           !has_channels_last(&n->inputs[0]) &&
           (has_channels_last(&n->output) || !takes_an_input_alone(d, n));
}

/* `copies` has, for each value, the latest copy of a view of it, which later readers of that view share. */
static void append_with_copy(draft *d, node *n, const node **copies)
{
    if (needs_copy(d, n)) {
        const node **copy = &copies[value_number(&n->inputs[0])];
        if (*copy == NULL || !tensor_same_elements(&(*copy)->inputs[0], &n->inputs[0])) {
            pumice_tensor laid = n->inputs[0];
            tensor_make_channels_last(&laid);
            draft_add_value(d, &laid);
            node_make_copy(&d->nodes[d->node_count], &n->inputs[0], &laid);
            *copy = &d->nodes[d->node_count++];
        }
        n->inputs[0] = (*copy)->output;
    }
    d->nodes[d->node_count++] = *n;
}

static pumice_status insert_copies(draft *d, int most)
{
    node *before = d->nodes;
    const int count = d->node_count;
    const node **copies = NULL;
    pumice_status status = array_alloc((size_t)count + (size_t)most, sizeof *d->nodes, &d->nodes);
    if (status == PUMICE_OK)
        status = array_alloc((size_t)d->value_count, sizeof(void *), (void *)&copies);
    d->node_count = 0;
    for (int i = 0; status == PUMICE_OK && i < count; i++)
        append_with_copy(d, &before[i], copies);
    free((void *)copies);
    free(before);
    return status;
}

pumice_status choose_layouts(draft *d)
{
    int copies = 0;
    for (node *n = d->nodes; n < d->nodes + d->node_count; n++) {
        if (n->output.id != 0 && value_of(d, &n->output)->port == NONE)
            lay_out_result(d, n);
        else
            house_in_output(d, n);
        copies += needs_copy(d, n);
    }
    if (copies > 0)
        TRY(insert_copies(d, copies));
    draft_index(d);
    return PUMICE_OK;
}
