/* Sharing one arena among the intermediate values by lifetime, and giving every tensor its address. */
#include "base/size.h"
#include "base/status.h"
#include "graph/plan.h"
#include "graph/view.h"
#include "runtime/stream.h"

#include <stdlib.h>
#include <string.h>

/* Looking at only the latest free buffers keeps the pass linear. A value does not take a buffer far larger
 * than itself, which it might hold for long. */
enum { SEARCH_DEPTH = 64, MOST_SLACK = 8 };

/* A part of the arena that values use one after another. It grows to the largest of them. */
typedef struct buffer {
    size_t bytes, offset;
} buffer;

typedef struct arena {
    buffer *buffers;
    int *free;      /* buffers, the most recently freed last */
    int *buffer_of; /* by value */
    int buffer_count, free_count;
} arena;

static bool in_arena(const draft *d, const pumice_tensor *t)
{
    return t->id != 0 && value_of(d, t)->port == NONE;
}

/* The most recently freed buffer that fits, since it is the likeliest to be in cache; else the largest one
 * that is too small. */
static int take_buffer(arena *a, size_t bytes)
{
    int best = NONE;
    for (int i = a->free_count - 1; i >= 0 && i >= a->free_count - SEARCH_DEPTH; i--) {
        const size_t size = a->buffers[a->free[i]].bytes;
        if (size / MOST_SLACK > bytes)
            continue;
        if (best == NONE || size > a->buffers[a->free[best]].bytes)
            best = i;
        if (size >= bytes)
            break;
    }
    int taken = a->buffer_count;
    if (best == NONE) {
        a->buffer_count++;
    } else {
        taken = a->free[best];
        memmove(&a->free[best], &a->free[best + 1], (size_t)(--a->free_count - best) * sizeof *a->free);
    }
    if (bytes > a->buffers[taken].bytes)
        a->buffers[taken].bytes = bytes;
    return taken;
}

/* Whether step `i` may write its output over its input `t`. */
static bool can_overwrite(const draft *d, int i, const pumice_tensor *t)
{
    const node *n = &d->nodes[i];
    if (!in_arena(d, t) || value_of(d, t)->last_read / NODE_MAX_INPUTS != i ||
        !view_covers(t, &value_of(d, t)->whole) || !view_same_layout(t, &n->output))
        return false;
    for (int input = 0; input < n->input_count; input++)
        if (n->inputs[input].id == t->id &&
            (input < n->own_inputs || !tensor_same_elements(&n->inputs[input], t)))
            return false;
    return true;
}

static int buffer_for_output(const draft *d, arena *a, int i, const step *s)
{
    const node *n = &d->nodes[i];
    for (int input = n->own_inputs; input < n->input_count; input++)
        if (!s->solvers.solutions[0].solver->may_give_way && can_overwrite(d, i, &n->inputs[input]) &&
            value_of(d, &n->inputs[input])->sliced == (s->section.slices > 1))
            return a->buffer_of[value_number(&n->inputs[input])];
    return take_buffer(a, whole_lines(tensor_bytes(&n->output)));
}

/* Frees those that step `i` is the last to read and does not overwrite, if they are `sliced` or not. */
static void free_inputs(const draft *d, arena *a, int i, bool sliced)
{
    const node *n = &d->nodes[i];
    const int written = in_arena(d, &n->output) ? a->buffer_of[value_number(&n->output)] : NONE;
    for (int input = 0; input < n->input_count; input++) {
        const pumice_tensor *t = &n->inputs[input];
        if (in_arena(d, t) && value_of(d, t)->last_read == i * NODE_MAX_INPUTS + input &&
            value_of(d, t)->sliced == sliced && a->buffer_of[value_number(t)] != written)
            a->free[a->free_count++] = a->buffer_of[value_number(t)];
    }
}

/* Values that enter or leave a section are in use throughout it. */
static void share_within(const draft *d, const pumice_plan *plan, const section *s, arena *a)
{
    for (int i = s->first; i < s->end && s->slices > 1; i++) {
        const pumice_tensor *t = &d->nodes[i].output;
        if (in_arena(d, t) && !value_of(d, t)->sliced)
            a->buffer_of[value_number(t)] = take_buffer(a, whole_lines(tensor_bytes(&value_of(d, t)->whole)));
    }
    for (int i = s->first; i < s->end; i++) {
        const pumice_tensor *t = &d->nodes[i].output;
        if (in_arena(d, t) && (s->slices == 1 || value_of(d, t)->sliced))
            a->buffer_of[value_number(t)] = buffer_for_output(d, a, i, &plan->steps[i]);
        free_inputs(d, a, i, true);
    }
    for (int i = s->first; i < s->end; i++)
        free_inputs(d, a, i, false);
}

/* Turns a tensor of the graph into one with storage, or one that runs give it. */
static void place_tensor(const draft *d, const arena *a, pumice_plan *plan, pumice_tensor *t)
{
    if (in_arena(d, t)) {
        const buffer *b = &a->buffers[a->buffer_of[value_number(t)]];
        t->data = element_at((char *)plan->arena + b->offset, t->dtype, t->offset);
    } else if (t->id != 0) {
        plan->patches[plan->patch_count++] = (patch){t, value_of(d, t)->port, t->offset};
    }
    t->id = 0;
    t->offset = 0;
}

static pumice_status fill_arena(draft *d, pumice_plan *plan, arena *a)
{
    const size_t steps = (size_t)d->node_count;
    TRY(array_alloc(steps, sizeof *a->buffers, &a->buffers));
    TRY(array_alloc(steps, sizeof *a->free, &a->free));
    TRY(array_alloc((size_t)d->value_count, sizeof *a->buffer_of, &a->buffer_of));
    TRY(array_alloc(steps * (NODE_MAX_INPUTS + 1), sizeof *plan->patches, &plan->patches));
    for (int i = 0; i < d->node_count; i = plan->steps[i].section.end)
        share_within(d, plan, &plan->steps[i].section, a);

    size_t *total = &plan->info.tensor_bytes;
    for (buffer *b = a->buffers; b < a->buffers + a->buffer_count; b++) {
        b->offset = *total;
        if (__builtin_add_overflow(*total, b->bytes, total))
            return fail(PUMICE_OUT_OF_MEMORY, "plan_create: the tensors need more than 2^64 bytes");
    }
    TRY(device_alloc(plan->device, *total, &plan->arena));
    for (node *n = d->nodes; n < d->nodes + d->node_count; n++) {
        for (int input = 0; input < n->input_count; input++)
            place_tensor(d, a, plan, &n->inputs[input]);
        place_tensor(d, a, plan, &n->output);
    }
    for (int i = 0; i < plan->advance_count; i++)
        plan->advances[i].start = plan->advances[i].tensor->data;
    return PUMICE_OK;
}

pumice_status assign_memory(draft *d, pumice_plan *plan)
{
    arena a = {0};
    const pumice_status status = fill_arena(d, plan, &a);
    free(a.buffers);
    free(a.free);
    free(a.buffer_of);
    return status;
}
