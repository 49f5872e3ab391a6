/* Making a plan from a graph. */
#include "graph/plan.h"

#include "base/status.h"
#include "graph/view.h"
#include "runtime/stream.h"

#include <stdlib.h>

/* Whether the caller had the node write over one of its operands. */
static bool works_in_place(const node *n)
{
    for (int i = n->own_inputs; i < n->input_count; i++)
        if (tensor_same_elements(&n->inputs[i], &n->output))
            return true;
    return false;
}

static pumice_status choose_solvers(const draft *d, pumice_plan *plan)
{
    for (int i = 0; i < d->node_count; i++) {
        choice *c = &plan->steps[i].solvers;
        TRY(choice_make(d->stream, &d->nodes[i], works_in_place(&d->nodes[i]), c));
        if (c->workspace_bytes > plan->info.workspace_bytes)
            plan->info.workspace_bytes = c->workspace_bytes;
    }
    return device_alloc(plan->device, plan->info.workspace_bytes, &plan->workspace);
}

static region region_of(const pumice_tensor *t, bool written)
{
    return (region){*t, tensor_bytes(t), written};
}

/* Comes before the passes, which reshape values and move them into outputs. */
static pumice_status list_regions(const draft *d, pumice_plan *plan)
{
    plan->input_count = d->input_count;
    plan->output_count = d->output_count;
    plan->region_count = d->input_count + d->output_count;
    size_t most = (size_t)plan->region_count;
    TRY(array_alloc(1, sizeof *plan->request + most * sizeof(void *), &plan->request));
    for (int i = 0; i < d->node_count; i++)
        most += (size_t)d->nodes[i].input_count + 1;
    TRY(array_alloc(most, sizeof *plan->regions, &plan->regions));

    for (const value *v = d->values; v < d->values + d->value_count; v++)
        if (v->port != NONE)
            plan->regions[v->port] = region_of(&v->whole, v->port >= d->input_count);
    for (const node *n = d->nodes; n < d->nodes + d->node_count; n++) {
        for (int i = 0; i < n->input_count; i++)
            if (is_storage(&n->inputs[i]))
                plan->regions[plan->region_count++] = region_of(&n->inputs[i], false);
        if (!n->op->opaque && is_storage(&n->output))
            plan->regions[plan->region_count++] = region_of(&n->output, true);
    }
    return PUMICE_OK;
}

static pumice_status make_plan(draft *d, void *context)
{
    pumice_plan *plan = context;
    plan->device = pumice_stream_device(d->stream);
    remove_dead_nodes(d);
    TRY(list_regions(d, plan));
    TRY(fold_constants(d));
    TRY(merge_biases(d));
    TRY(fuse_nodes(d));
    TRY(choose_layouts(d));
    TRY(array_alloc((size_t)d->node_count, sizeof *plan->steps, &plan->steps));
    TRY(slice_batches(d, plan));
    TRY(choose_solvers(d, plan));
    TRY(store_constants(d, plan));
    TRY(describe_steps(d, plan));
    TRY(assign_memory(d, plan));
    plan->nodes = d->nodes;
    d->nodes = NULL;
    return record_replays(d->stream, plan);
}

pumice_status pumice_plan_create(pumice_stream *stream, const pumice_graph *graph, pumice_plan **plan)
{
    if (plan == NULL)
        return fail(PUMICE_INVALID, "plan_create: the place for the plan is NULL");
    pumice_plan *made = NULL;
    TRY(array_alloc(1, sizeof *made, &made));
    const pumice_status status = with_draft("plan_create", stream, graph, make_plan, made);
    if (status == PUMICE_OK)
        *plan = made;
    else
        pumice_plan_destroy(made);
    return status;
}

void pumice_plan_destroy(pumice_plan *plan)
{
    if (plan == NULL)
        return;
    if (plan->last_run != NULL)
        (void)pumice_event_wait(plan->last_run);
    pumice_event_destroy(plan->last_run);
    for (int i = 0; i < plan->info.step_count; i++)
        if (plan->steps[i].replay != NULL)
            gpu_replay_destroy(plan->device, plan->steps[i].replay);
    if (plan->device != NULL) {
        device_free(plan->device, plan->constants);
        device_free(plan->device, plan->arena);
        device_free(plan->device, plan->workspace);
    }
    for (int i = 0; i < plan->info.step_count; i++)
        free((void *)plan->info.steps[i].description);
    free((void *)plan->info.steps);
    free(plan->nodes);
    free(plan->steps);
    free(plan->regions);
    free(plan->patches);
    free(plan->advances);
    free(plan->request);
    free(plan);
}
