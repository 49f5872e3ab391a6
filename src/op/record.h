/* The list of recorded nodes. */
#ifndef SRC_OP_RECORD_H
#define SRC_OP_RECORD_H

#include "op/node.h"

#include <pumice/graph.h>

/* A tensor of a graph is a view (id, offset, shape, strides) of one of the graph's values. An input's
 * strides are those of its memory. A node's result is described as dense, whatever layout it gets later. */
struct pumice_graph {
    uint32_t serial; /* the high half of its tensors' ids; the low half is the value's number */
    int node_count, value_count, input_count, output_count;
    int node_capacity, value_capacity, input_capacity, output_capacity;
    node *nodes;           /* in the order recorded */
    pumice_tensor *values; /* each value, whole */
    int *inputs;           /* value numbers */
    struct graph_output {
        pumice_tensor tensor;
        int64_t strides[PUMICE_MAX_RANK];
    } * outputs;
};

static inline int value_number(const pumice_tensor *t)
{
    return (int)(t->id & UINT32_MAX);
}

/* Appends a checked node. A blank output arrives with its type and shape, and is given a value. */
pumice_status record_node(pumice_graph *graph, node *n, bool blank_output);

#endif
