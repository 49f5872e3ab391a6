/* The draft: a working copy of a graph, which the planner's passes rewrite in turn. */
#ifndef SRC_GRAPH_DRAFT_H
#define SRC_GRAPH_DRAFT_H

#include "op/record.h"
#include "op/solver.h"

enum { NONE = -1 };

/* The memory behind a tensor of the graph. Views address it as `whole` does. */
typedef struct value {
    pumice_tensor whole; /* as its producer writes it, or as the caller passes it */
    int port;            /* which of a run's inputs and then outputs holds it; NONE: the plan's arena */
    bool rounds;         /* it was narrowed on purpose, so no pass may keep more precision */

    bool sliced; /* it lives within a section, and holds one slice at a time */

    /* From draft_index. A read is numbered node * NODE_MAX_INPUTS + input. */
    int producer; /* NONE for an input */
    int read_count;
    int last_read;
} value;

/* Each graph output is a value of its own that a copy node writes, and that nothing reads. Empty inputs
 * of nodes are constants. */
typedef struct draft {
    pumice_stream *stream;
    int node_count, value_count, input_count, output_count;
    node *nodes;         /* in the order they run; a pass removes one by clearing its `op` */
    value *values;       /* with room for one more for each node */
    int *earlier_read;   /* for each read, the one before it of the same value, or NONE */
    struct held *memory; /* behind the constants that passes computed */
} draft;

static inline value *value_of(const draft *d, const pumice_tensor *t)
{
    return t->id != 0 ? &d->values[value_number(t)] : NULL;
}

static inline pumice_tensor *tensor_of_read(const draft *d, int read)
{
    return &d->nodes[read / NODE_MAX_INPUTS].inputs[read % NODE_MAX_INPUTS];
}

/* Memory of the caller's that runs use in place. */
static inline bool is_storage(const pumice_tensor *t)
{
    return t->id == 0 && !t->constant;
}

static inline bool node_has_side_effects(const node *n)
{
    return n->op->opaque || is_storage(&n->output);
}

/* Zeroed host memory for `count` items. `array` is the address of the pointer to set. */
pumice_status array_alloc(size_t count, size_t item_bytes, void *array);

/* Runs `work` on a draft of the graph, as work of the stream's, and waits for it. */
pumice_status with_draft(const char *op, pumice_stream *stream, const pumice_graph *graph,
                         pumice_status (*work)(draft *d, void *context), void *context);

/* Closes the gaps that removed nodes left, and finds each value's producer and reads. */
void draft_index(draft *d);

/* Gives `t` a new value in the arena, of which it is the whole. */
void draft_add_value(draft *d, pumice_tensor *t);

/* Makes `n` copy `source` to `destination`, which has its shape. */
void node_make_copy(node *n, const pumice_tensor *source, const pumice_tensor *destination);

/* Whether the node only moves elements, with no change of type. */
bool node_is_move(const node *n);

/* Whether any of its tensors has type `dtype`, and whether all have. */
bool node_has_type(const node *n, pumice_dtype dtype);
bool node_has_only_type(const node *n, pumice_dtype dtype);

/* Runs a node whose inputs are all constant. Its output becomes a constant that lasts as long as the draft.
 */
pumice_status draft_compute(draft *d, node *n);

/* The passes, in the order they run. Each takes and leaves an indexed draft. */
void remove_dead_nodes(draft *d);
pumice_status fold_constants(draft *d);
pumice_status merge_biases(draft *d);
pumice_status fuse_nodes(draft *d);
pumice_status choose_layouts(draft *d);

#endif
