/* The rules that every operation shares, and the choice between recording a node and running it. */
#include "base/status.h"
#include "op/record.h"
#include "op/solver.h"
#include "op/tensor.h"
#include "runtime/stream.h"

#include <string.h>

typedef struct call {
    const node *n; /* NULL if the call is queued, and so needs the copy */
    choice c;
    node copy;
} call;

static pumice_status run_call(pumice_stream *stream, void *payload)
{
    const call *work = payload;
    void *workspace = NULL;
    if (work->c.workspace_bytes > 0)
        TRY(stream_workspace(stream, work->c.workspace_bytes, &workspace));
    return choice_run(stream, work->n != NULL ? work->n : &work->copy, &work->c, NULL, workspace);
}

static pumice_status run_now(pumice_stream *stream, node *n, bool in_place)
{
    for (int i = 0; i < n->input_count; i++) {
        if (n->inputs[i].id != 0)
            return fail(PUMICE_INVALID, "%s: %s is a tensor of a graph, but the stream is not recording",
                        n->op->name, node_input_name(n, i));
        n->inputs[i].constant = false;
    }
    call work;
    TRY(choice_make(stream, n, in_place, &work.c));
    work.n = stream_settings_of(stream)->queued ? NULL : n;
    if (work.n == NULL)
        memcpy(&work.copy, n, sizeof *n);
    return stream_submit(stream, run_call, &work, sizeof work);
}

static pumice_status expand_operands(node *n)
{
    for (int i = n->own_inputs; i < n->input_count; i++)
        if (!tensor_expand(&n->inputs[i], &n->output))
            return fail(PUMICE_INVALID,
                        "%s: a bias or operand of shape %s does not broadcast to the result's %s",
                        n->op->name, shape_text(&n->inputs[i]).text, shape_text(&n->output).text);
    return PUMICE_OK;
}

/* Replaces the inferred output by the caller's. */
static pumice_status accept_output(node *n, const pumice_tensor *output, bool *in_place)
{
    const char *op = n->op->name;
    TRY(tensor_check(op, "the output", output));
    if (output->id != 0)
        return fail(PUMICE_INVALID,
                    "%s: the output is a tensor of a graph, which is written only once; pass a blank", op);
    if (!tensor_same_shape(output, &n->output))
        return fail(PUMICE_INVALID, "%s: the output has shape %s, but the result has %s", op,
                    shape_text(output).text, shape_text(&n->output).text);
    if (tensor_may_repeat(output))
        return fail(PUMICE_INVALID, "%s: the output's strides do not keep its elements apart", op);
    for (int i = 0; i < n->input_count; i++) {
        if (n->inputs[i].id != 0 || !tensor_may_overlap(&n->inputs[i], output))
            continue;
        if (i < n->own_inputs || !tensor_same_elements(&n->inputs[i], output))
            return fail(PUMICE_INVALID, "%s: the output overlaps %s", op, node_input_name(n, i));
        *in_place = true;
    }
    n->output = *output;
    return PUMICE_OK;
}

/* A new output keeps the layout of the first input that has all its axes. */
static void lay_out(node *n)
{
    int order[PUMICE_MAX_RANK];
    for (int i = 0; i < n->input_count && n->op->layout != LAYOUT_DENSE; i++) {
        if (n->inputs[i].rank == n->output.rank && !tensor_may_repeat(&n->inputs[i])) {
            tensor_axis_order(&n->inputs[i], order);
            tensor_make_dense(&n->output, order);
            return;
        }
    }
}

/* Whether the stream's device can reach each tensor that has data. */
static pumice_status check_memory(pumice_stream *stream, const node *n)
{
    for (int i = 0; i <= n->input_count; i++) {
        const pumice_tensor *t = i < n->input_count ? &n->inputs[i] : &n->output;
        if (t->data != NULL && tensor_span(t) > 0)
            TRY(stream_check_named(stream, t->data, tensor_bytes(t), "%s: %s", n->op->name,
                                   i < n->input_count ? node_input_name(n, i) : "the output"));
    }
    return PUMICE_OK;
}

static pumice_status submit_blank(pumice_stream *stream, node *n, pumice_tensor *output)
{
    pumice_graph *recording = stream_settings_of(stream)->recording;
    pumice_tensor *y = &n->output;
    if (output->dtype != PUMICE_NO_DTYPE)
        y->dtype = output->dtype;
    TRY(tensor_check_form(n->op->name, "the result", y));
    tensor_make_dense(y, NULL);
    if (recording != NULL) {
        TRY(record_node(recording, n, true));
    } else {
        lay_out(n);
        TRY(stream_alloc(stream, tensor_bytes(y), &y->data));
        const pumice_status status = run_now(stream, n, false);
        if (status != PUMICE_OK) {
            pumice_free(stream, y->data);
            return status;
        }
    }
    *output = *y;
    return PUMICE_OK;
}

pumice_status op_submit(pumice_stream *stream, node *n, pumice_tensor *output)
{
    if (stream == NULL)
        return fail(PUMICE_INVALID, "%s: the stream is NULL", n->op->name);
    bool in_place = false;
    n->output = (pumice_tensor){0};
    if (!n->op->opaque) {
        if (output == NULL)
            return fail(PUMICE_INVALID, "%s: the output is NULL", n->op->name);
        TRY(n->op->infer(n, &n->output));
        TRY(expand_operands(n));
        const bool blank = output->data == NULL && output->id == 0 && output->rank == 0;
        if (!blank)
            TRY(accept_output(n, output, &in_place));
        if (stream_checks_memory(stream))
            TRY(check_memory(stream, n));
        if (blank)
            return submit_blank(stream, n, output);
    }
    pumice_graph *recording = stream_settings_of(stream)->recording;
    return recording != NULL ? record_node(recording, n, false) : run_now(stream, n, in_place);
}
