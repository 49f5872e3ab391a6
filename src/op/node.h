/* The operation row, and the node: one use of an operation, as a value that holds no pointer into its caller.
 */
#ifndef SRC_OP_NODE_H
#define SRC_OP_NODE_H

#include "op/program.h"

#include <pumice/pointwise.h>
#include <stdalign.h>

enum { NODE_MAX_INPUTS = 12, NODE_ATTRIBUTE_BYTES = 592 };

typedef struct node node;
typedef struct solver solver;

/* How the planner lays out an operation's output, and what it arranges for input 0. */
typedef enum op_layout {
    LAYOUT_DENSE,         /* last axis fastest */
    LAYOUT_FOLLOW,        /* the axis order of its largest input */
    LAYOUT_CHANNELS_LAST, /* axis 1 fastest, in the output and preferably in input 0 */
} op_layout;

typedef struct op_row {
    const char *name;
    const char *const *input_names; /* of its own inputs, for messages; NULL: they are numbered */
    op_layout layout;
    bool takes_epilogue;
    bool packs_input_1; /* some solvers rearrange input 1, which a plan does once if it is constant */
    bool images_are_independent; /* index i of axis 0 of the output needs only that of the inputs, weights
                                    apart */
    bool opaque;                 /* has no tensors and may touch any memory: a user's kernel */

    /* Checks the node's own inputs and attributes, and sets the result's rank, shape and default type. The
     * tensors themselves are already checked. */
    pumice_status (*infer)(const node *n, pumice_tensor *result);

    /* One element of the result before the epilogue, in f64, and the sum of its terms' magnitudes. It reads
     * inputs of any type. NULL where the epilogue is all there is. */
    double (*reference)(const node *n, const int64_t *index, double *magnitude);

    double (*flops)(const node *n);                           /* NULL: one per output element */
    void (*describe)(const node *n, char *text, size_t size); /* the attributes, for people; may be NULL */
    const solver *const *solvers, *const *gpu_solvers;        /* each ends with NULL */
} op_row;

struct node {
    const op_row *op;
    int own_inputs;  /* the operation's inputs come first, */
    int input_count; /* then the epilogue's operands, expanded to the output's shape by op_submit */
    pumice_tensor output;
    pumice_tensor inputs[NODE_MAX_INPUTS];
    program epilogue;
    alignas(16) unsigned char attributes[NODE_ATTRIBUTE_BYTES]; /* a struct of the operation's */
};

#define NODE_ATTRIBUTES(type, n) ((type *)(n)->attributes)

/* Leaves the unused parts unset: clearing them would cost a small matmul more than its arithmetic. */
static inline void node_init(node *n, const op_row *op)
{
    n->op = op;
    n->own_inputs = n->input_count = n->epilogue.count = 0;
}

static inline const pumice_tensor *node_operands(const node *n)
{
    return n->inputs + n->own_inputs;
}

static inline int node_operand_count(const node *n)
{
    return n->input_count - n->own_inputs;
}

/* Check a caller's tensor and append it, own inputs before any operand. */
pumice_status node_add_input(node *n, const pumice_tensor *tensor);
pumice_status node_add_operand(node *n, const char *name, const pumice_tensor *tensor);

/* What messages call input number `input`. */
const char *node_input_name(const node *n, int input);

/* The end of every public operation: applies the shape rule, checks `output` or fills in a blank (tensor.h),
 * and then records the node or runs it. An opaque node has a NULL `output`. */
pumice_status op_submit(pumice_stream *stream, node *n, pumice_tensor *output);

/* One element of the output, epilogue included, in f64. */
double node_reference(const node *n, const int64_t *index, double *magnitude);

double node_flops(const node *n);

#endif
