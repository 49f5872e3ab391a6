/* Making a draft of a graph, and what the passes over it share. */
#include "graph/draft.h"

#include "base/status.h"
#include "graph/view.h"
#include "nn/pointwise/pointwise.h"
#include "op/tensor.h"
#include "runtime/stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct held {
    struct held *next;
    void *data;
};

pumice_status array_alloc(size_t count, size_t item_bytes, void *array)
{
    *(void **)array = calloc(count + 1, item_bytes);
    if (*(void **)array == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "graph: no memory for %zu items of %zu bytes", count, item_bytes);
    return PUMICE_OK;
}

void node_make_copy(node *n, const pumice_tensor *source, const pumice_tensor *destination)
{
    *n = (node){.op = &pointwise_op,
                .input_count = 1,
                .output = *destination,
                .inputs = {*source},
                .epilogue = {.count = 1, .steps = {{.code = STEP_OPERAND}}}};
}

bool node_is_move(const node *n)
{
    return n->op == &pointwise_op && n->input_count == 1 && n->epilogue.count == 1 &&
           n->epilogue.steps[0].code == STEP_OPERAND && n->inputs[0].dtype == n->output.dtype;
}

static int count_of_type(const node *n, pumice_dtype dtype)
{
    int count = n->output.dtype == dtype;
    for (int i = 0; i < n->input_count; i++)
        count += n->inputs[i].dtype == dtype;
    return count;
}

bool node_has_type(const node *n, pumice_dtype dtype)
{
    return count_of_type(n, dtype) > 0;
}

bool node_has_only_type(const node *n, pumice_dtype dtype)
{
    return count_of_type(n, dtype) == n->input_count + 1;
}

/* Whether the output's type holds the values of none of the inputs that matter. A bf16 tensor scaled by an
 * f32 one into bf16 is not narrowed; an f32 one copied into bf16 is. */
static bool node_narrows(const node *n)
{
    const int count = n->own_inputs > 0 ? n->own_inputs : n->input_count;
    for (int i = 0; i < count; i++)
        if (n->inputs[i].dtype == n->output.dtype ||
            dtype_size(n->inputs[i].dtype) < dtype_size(n->output.dtype))
            return false;
    return true;
}

void draft_index(draft *d)
{
    for (int v = 0; v < d->value_count; v++) {
        d->values[v].producer = d->values[v].last_read = NONE;
        d->values[v].read_count = 0;
    }
    int kept = 0;
    for (int i = 0; i < d->node_count; i++) {
        if (d->nodes[i].op == NULL)
            continue;
        node *n = &d->nodes[kept];
        if (kept < i)
            *n = d->nodes[i];
        for (int input = 0; input < n->input_count; input++) {
            value *read = value_of(d, &n->inputs[input]);
            if (read == NULL)
                continue;
            d->earlier_read[kept * NODE_MAX_INPUTS + input] = read->last_read;
            read->last_read = kept * NODE_MAX_INPUTS + input;
            read->read_count++;
        }
        if (n->output.id != 0)
            value_of(d, &n->output)->producer = kept;
        kept++;
    }
    d->node_count = kept;
}

void draft_add_value(draft *d, pumice_tensor *t)
{
    t->data = NULL;
    t->constant = false;
    t->offset = 0;
    t->id = UINT64_C(1) << 32 | (uint64_t)d->value_count;
    d->values[d->value_count++] = (value){.whole = *t, .port = NONE};
}

pumice_status draft_compute(draft *d, node *n)
{
    struct held *memory = NULL;
    TRY(array_alloc(1, sizeof *memory, &memory));
    memory->next = d->memory;
    d->memory = memory;
    TRY(device_alloc(pumice_stream_device(d->stream), tensor_bytes(&n->output), &memory->data));
    n->output.data = memory->data;
    n->output.id = 0;
    n->output.constant = true;

    /* Packing pays only over many runs, so the solver is not told that its inputs are constant. */
    node once = *n;
    for (int i = 0; i < once.input_count; i++)
        once.inputs[i].constant = false;
    choice c;
    void *workspace = NULL;
    TRY(choice_make(d->stream, &once, false, &c));
    TRY(stream_workspace(d->stream, c.workspace_bytes, &workspace));
    return choice_run(d->stream, &once, &c, NULL, workspace);
}

static void add_output(draft *d, const struct graph_output *output, int port)
{
    pumice_tensor written = output->tensor;
    memcpy(written.strides, output->strides, sizeof written.strides);
    draft_add_value(d, &written);
    value_of(d, &written)->port = port;
    node_make_copy(&d->nodes[d->node_count++], &output->tensor, &written);
}

static void settle_tensors(draft *d, node *n)
{
    if (n->op->opaque)
        n->output = (pumice_tensor){0};
    if (n->output.id != 0)
        value_of(d, &n->output)->rounds = node_narrows(n);
    for (pumice_tensor *t = n->inputs; t < n->inputs + n->input_count; t++) {
        if (tensor_count(t) > 0)
            continue;
        t->data = NULL;
        t->id = 0;
        t->offset = 0;
        t->constant = true;
    }
}

static pumice_status draft_fill(draft *d, const pumice_graph *graph)
{
    const size_t nodes = (size_t)graph->node_count + (size_t)graph->output_count;
    d->input_count = graph->input_count;
    d->output_count = graph->output_count;
    TRY(array_alloc(nodes, sizeof *d->nodes, &d->nodes));
    TRY(array_alloc((size_t)graph->value_count + 2 * nodes, sizeof *d->values, &d->values));
    TRY(array_alloc(2 * nodes, NODE_MAX_INPUTS * sizeof *d->earlier_read, &d->earlier_read));
    for (int v = 0; v < graph->value_count; v++)
        d->values[d->value_count++] = (value){.whole = graph->values[v], .port = NONE};
    for (int i = 0; i < graph->input_count; i++)
        d->values[graph->inputs[i]].port = i;
    for (int i = 0; i < graph->node_count; i++)
        d->nodes[d->node_count++] = graph->nodes[i];
    for (int i = 0; i < graph->output_count; i++)
        add_output(d, &graph->outputs[i], graph->input_count + i);
    for (int i = 0; i < d->node_count; i++)
        settle_tensors(d, &d->nodes[i]);
    draft_index(d);
    return PUMICE_OK;
}

static void draft_release(draft *d)
{
    while (d->memory != NULL) {
        struct held *memory = d->memory;
        d->memory = memory->next;
        device_free(pumice_stream_device(d->stream), memory->data);
        free(memory);
    }
    free(d->nodes);
    free(d->values);
    free(d->earlier_read);
}

/* It carries its own outcome, since another thread's wait on a shared stream could take the stream's. */
typedef struct draft_job {
    const pumice_graph *graph;
    pumice_status (*work)(draft *d, void *context);
    void *context;
    pumice_status status;
    char message[MESSAGE_BYTES];
} draft_job;

static pumice_status run_job(pumice_stream *stream, void *payload)
{
    draft_job *job = *(draft_job **)payload;
    draft d = {.stream = stream};
    job->status = draft_fill(&d, job->graph);
    if (job->status == PUMICE_OK)
        job->status = job->work(&d, job->context);
    snprintf(job->message, sizeof job->message, "%s", pumice_last_error());
    const pumice_status finished = stream_finish(stream); /* with the draft's memory */
    draft_release(&d);
    return finished;
}

pumice_status with_draft(const char *op, pumice_stream *stream, const pumice_graph *graph,
                         pumice_status (*work)(draft *d, void *context), void *context)
{
    if (stream == NULL || graph == NULL)
        return fail(PUMICE_INVALID, "%s: the %s is NULL", op, stream == NULL ? "stream" : "graph");
    draft_job job = {.graph = graph, .work = work, .context = context};
    draft_job *payload = &job;
    TRY(stream_submit(stream, run_job, (void *)&payload, sizeof(void *)));
    TRY(pumice_stream_wait(stream));
    return job.status == PUMICE_OK ? PUMICE_OK : fail(job.status, "%s", job.message);
}
