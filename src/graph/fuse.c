/* Fusion: a pointwise node joins the epilogue of a node whose result only it reads. */
#include "base/status.h"
#include "graph/draft.h"
#include "graph/view.h"
#include "nn/pointwise/pointwise.h"

#include <stdlib.h>

/* Whether the fused node would compute at least as precisely, and round wherever the graph asked to. */
static bool types_allow(const node *producer, const value *between, const node *consumer)
{
    if (between->rounds)
        return false;
    if (node_has_type(producer, PUMICE_F64) || node_has_type(consumer, PUMICE_F64))
        return node_has_only_type(producer, PUMICE_F64) && node_has_only_type(consumer, PUMICE_F64);
    return true;
}

static bool may_join(const draft *d, const node *consumer, const pumice_tensor *view)
{
    const value *between = value_of(d, view);
    if (between == NULL || between->producer == NONE || !view_covers(view, &between->whole))
        return false;
    int reads = 0;
    for (int i = 0; i < consumer->input_count; i++)
        reads += tensor_same_elements(&consumer->inputs[i], view);
    const node *producer = &d->nodes[between->producer];
    const bool has_program = producer->op->takes_epilogue || producer->op == &pointwise_op;
    return reads == between->read_count &&
           (node_is_move(consumer) || (has_program && types_allow(producer, between, consumer)));
}

/* The step that reads `t`, which becomes an operand unless it is one. */
static int read_operand(node *n, const pumice_tensor *t)
{
    int number = 0;
    while (number < node_operand_count(n) && !tensor_same_elements(&node_operands(n)[number], t))
        number++;
    if (number == node_operand_count(n)) {
        if (number >= PUMICE_MAX_OPERANDS || n->input_count == NODE_MAX_INPUTS)
            return PROGRAM_FULL;
        n->inputs[n->input_count++] = *t;
    }
    return program_operand(&n->epilogue, number);
}

/* Extends `fused`, a copy of the producer, by the consumer, whose tensors take the producer's shape. */
static bool join(node *fused, const node *consumer, const pumice_tensor *view)
{
    program *code = &fused->epilogue;
    const pumice_tensor produced = fused->output;
    const int result = code->count > 0 ? code->count - 1 : program_result(code);
    int operands[NODE_MAX_INPUTS];
    for (int i = 0; i < consumer->input_count; i++) {
        pumice_tensor operand;
        if (consumer->inputs[i].id == view->id)
            operands[i] = result;
        else if (view_translate(&produced, view, &consumer->inputs[i], &operand))
            operands[i] = read_operand(fused, &operand);
        else
            return false;
    }
    return view_translate(&produced, view, &consumer->output, &fused->output) &&
           program_finish(code, program_splice(code, &consumer->epilogue, result, operands));
}

/* The rule of tensor.h, which two calls that each kept it may break together. */
static bool overwrites_an_input(const node *n)
{
    for (int i = 0; is_storage(&n->output) && i < n->input_count; i++) {
        const pumice_tensor *t = &n->inputs[i];
        if (is_storage(t) && tensor_may_overlap(t, &n->output) &&
            (i < n->own_inputs || !tensor_same_elements(t, &n->output)))
            return true;
    }
    return false;
}

static void count_reads(draft *d, const node *n, int change)
{
    for (int i = 0; i < n->input_count; i++)
        if (n->inputs[i].id != 0)
            value_of(d, &n->inputs[i])->read_count += change;
}

static int producer_of(const draft *d, const pumice_tensor *t)
{
    return t->id != 0 ? value_of(d, t)->producer : NONE;
}

/* The fused node takes the producer's place, which frees that one's inputs sooner, unless it has to wait
 * for an operand or writes storage that nodes in between may read. Returns the place. */
static int replace(draft *d, int producer, int consumer, const node *fused)
{
    int place = node_has_side_effects(fused) ? consumer : producer;
    for (int i = 0; i < fused->input_count; i++)
        if (producer_of(d, &fused->inputs[i]) > producer)
            place = consumer;
    value *result = value_of(d, &fused->output);
    if (result != NULL) {
        result->whole = fused->output;
        result->producer = place;
        result->rounds |= value_of(d, &d->nodes[producer].output)->rounds;
    }
    count_reads(d, &d->nodes[producer], -1);
    count_reads(d, &d->nodes[consumer], -1);
    count_reads(d, fused, 1);
    d->nodes[producer].op = d->nodes[consumer].op = NULL;
    d->nodes[place] = *fused;
    return place;
}

/* Fuses node `i` with the latest producer that will have it. Returns where the fused node is, or NONE. */
static int fuse_once(draft *d, int i, const int *effects_before)
{
    const node *consumer = &d->nodes[i];
    int latest = NONE;
    node best;
    for (const pumice_tensor *t = consumer->inputs; t < consumer->inputs + consumer->input_count; t++) {
        const int producer = producer_of(d, t);
        /* One of the two moves to the other, and neither may cross a write to memory that it might read. */
        if (producer <= latest || effects_before[producer] != effects_before[i] || !may_join(d, consumer, t))
            continue;
        node fused = d->nodes[producer];
        if (join(&fused, consumer, t) && !overwrites_an_input(&fused)) {
            latest = producer;
            best = fused;
        }
    }
    return latest != NONE ? replace(d, latest, i, &best) : NONE;
}

pumice_status fuse_nodes(draft *d)
{
    int *effects_before = NULL;
    TRY(array_alloc((size_t)d->node_count + 1, sizeof *effects_before, &effects_before));
    for (int i = 0; i < d->node_count; i++)
        effects_before[i + 1] = effects_before[i] + node_has_side_effects(&d->nodes[i]);
    for (int i = 0; i < d->node_count; i++)
        for (int place = i; place != NONE && d->nodes[place].op == &pointwise_op;)
            place = fuse_once(d, place, effects_before);
    free(effects_before);
    draft_index(d);
    return PUMICE_OK;
}
