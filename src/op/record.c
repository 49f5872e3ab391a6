/* Recording calls into a graph. */
#include "op/record.h"

#include "base/status.h"
#include "op/tensor.h"
#include "runtime/stream.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_RECORDED = 1 << 24 };

/* Makes room for one more item in the array whose address is `array`. */
static pumice_status reserve(void *array, int count, int *capacity, size_t item_bytes)
{
    if (count < *capacity)
        return PUMICE_OK;
    if (count >= MAX_RECORDED)
        return fail(PUMICE_INVALID, "graph: more than %d nodes or tensors", MAX_RECORDED);
    const int wanted = count == 0 ? 8 : 2 * count;
    void *grown = realloc(*(void **)array, (size_t)wanted * item_bytes);
    if (grown == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "graph: no memory to record %d items", wanted);
    *(void **)array = grown;
    *capacity = wanted;
    return PUMICE_OK;
}

static pumice_status add_value(pumice_graph *graph, pumice_tensor *t)
{
    TRY(reserve(&graph->values, graph->value_count, &graph->value_capacity, sizeof *graph->values));
    t->data = NULL;
    t->constant = false;
    t->offset = 0;
    t->id = (uint64_t)graph->serial << 32 | (uint64_t)graph->value_count;
    graph->values[graph->value_count++] = *t;
    return PUMICE_OK;
}

static pumice_status check_member(const pumice_graph *graph, const char *op, const char *name,
                                  const pumice_tensor *t)
{
    if (t->id == 0)
        return PUMICE_OK;
    if (t->id >> 32 != graph->serial || (t->id & UINT32_MAX) >= (uint64_t)graph->value_count)
        return fail(PUMICE_INVALID, "%s: %s is a tensor of another graph", op, name);
    const pumice_tensor *value = &graph->values[value_number(t)];
    if (t->data != NULL || t->constant || t->dtype != value->dtype || t->offset < 0 ||
        t->offset > tensor_span(value) - tensor_span(t))
        return fail(PUMICE_INVALID, "%s: %s is not a view of the graph's %s tensor of shape %s", op, name,
                    pumice_dtype_name(value->dtype), shape_text(value).text);
    return PUMICE_OK;
}

pumice_status record_node(pumice_graph *graph, node *n, bool blank_output)
{
    for (int i = 0; i < n->input_count; i++)
        TRY(check_member(graph, n->op->name, node_input_name(n, i), &n->inputs[i]));
    if (n->output.constant)
        return fail(PUMICE_INVALID, "%s: the output is marked constant", n->op->name);
    TRY(reserve(&graph->nodes, graph->node_count, &graph->node_capacity, sizeof *graph->nodes));
    if (blank_output)
        TRY(add_value(graph, &n->output));
    graph->nodes[graph->node_count++] = *n;
    return PUMICE_OK;
}

static pumice_status recording_of(const char *op, pumice_stream *stream, pumice_graph **graph)
{
    *graph = stream != NULL ? stream_settings_of(stream)->recording : NULL;
    if (*graph == NULL)
        return fail(PUMICE_INVALID, "%s: the stream is %s", op, stream == NULL ? "NULL" : "not recording");
    return PUMICE_OK;
}

pumice_status pumice_graph_begin(pumice_stream *stream)
{
    static atomic_uint serials;
    if (stream == NULL || stream_settings_of(stream)->recording != NULL)
        return fail(PUMICE_INVALID, "graph_begin: the stream is %s",
                    stream == NULL ? "NULL" : "already recording");
    pumice_graph *graph = calloc(1, sizeof *graph);
    if (graph == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "graph_begin: no memory for a graph");
    graph->serial = atomic_fetch_add(&serials, 1) % INT32_MAX + 1;
    stream_settings_of(stream)->recording = graph;
    stream_settings_of(stream)->discard_recording = pumice_graph_destroy;
    return PUMICE_OK;
}

pumice_status pumice_graph_input(pumice_stream *stream, pumice_tensor *tensor)
{
    pumice_graph *graph = NULL;
    TRY(recording_of("graph_input", stream, &graph));
    TRY(tensor_check_form("graph_input", "the tensor", tensor));
    TRY(reserve(&graph->inputs, graph->input_count, &graph->input_capacity, sizeof *graph->inputs));
    TRY(add_value(graph, tensor));
    graph->inputs[graph->input_count++] = value_number(tensor);
    return PUMICE_OK;
}

pumice_status pumice_graph_output(pumice_stream *stream, const pumice_tensor *tensor, const int64_t *strides)
{
    pumice_graph *graph = NULL;
    TRY(recording_of("graph_output", stream, &graph));
    TRY(tensor_check("graph_output", "the tensor", tensor));
    TRY(check_member(graph, "graph_output", "the tensor", tensor));
    pumice_tensor written;
    TRY(pumice_tensor_init(NULL, tensor->dtype, tensor->rank, tensor->shape, strides, &written));
    if (tensor_may_repeat(&written))
        return fail(PUMICE_INVALID, "graph_output: the strides do not keep the elements apart");
    TRY(reserve(&graph->outputs, graph->output_count, &graph->output_capacity, sizeof *graph->outputs));
    struct graph_output *output = &graph->outputs[graph->output_count++];
    output->tensor = *tensor;
    for (int axis = 0; axis < PUMICE_MAX_RANK; axis++)
        output->strides[axis] = written.strides[axis];
    return PUMICE_OK;
}

pumice_status pumice_graph_end(pumice_stream *stream, pumice_graph **graph)
{
    pumice_graph *recorded = NULL;
    TRY(recording_of("graph_end", stream, &recorded));
    stream_settings_of(stream)->recording = NULL;
    if (graph != NULL)
        *graph = recorded;
    else
        pumice_graph_destroy(recorded);
    return PUMICE_OK;
}

void pumice_graph_destroy(pumice_graph *graph)
{
    if (graph == NULL)
        return;
    free(graph->nodes);
    free(graph->values);
    free(graph->inputs);
    free(graph->outputs);
    free(graph);
}
