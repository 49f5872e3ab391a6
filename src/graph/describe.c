/* Describing a plan's steps for people. */
#include "base/status.h"
#include "graph/plan.h"
#include "graph/view.h"

#include <stdio.h>

/* Such as "f32 [1, 8, 5, 5], [4, 8, 3, 3] -> [1, 4, 3, 3], stride 1x1, max(x + a, 0)". */
static void describe_node(const node *n, FILE *text)
{
    const pumice_tensor *first = n->input_count > 0 ? &n->inputs[0] : &n->output;
    char part[256] = "";
    if (!n->op->opaque) {
        fprintf(text, "%s", pumice_dtype_name(first->dtype));
        for (int i = 0; i < n->own_inputs; i++)
            fprintf(text, " %s%s", shape_text(&n->inputs[i]).text, i + 1 < n->own_inputs ? "," : " ->");
        if (n->output.dtype != first->dtype)
            fprintf(text, " %s%s", n->own_inputs > 0 ? "" : "-> ", pumice_dtype_name(n->output.dtype));
        fprintf(text, " %s", shape_text(&n->output).text);
    }
    if (n->op->describe != NULL)
        n->op->describe(n, part, sizeof part);
    if (part[0] != '\0')
        fprintf(text, "%s%s", n->op->opaque ? "" : ", ", part);
    if (n->epilogue.count > 0) {
        program_print(&n->epilogue, part, sizeof part);
        fprintf(text, ", %s", part);
    }
}

pumice_status describe_steps(const draft *d, pumice_plan *plan)
{
    pumice_step_info *steps = NULL;
    TRY(array_alloc((size_t)d->node_count, sizeof *steps, &steps));
    plan->info.steps = steps;
    plan->info.step_count = d->node_count;
    for (int i = 0; i < d->node_count; i++) {
        const node *n = &d->nodes[i];
        const choice *c = &plan->steps[i].solvers;
        const int64_t slices = plan->steps[i].section.slices;
        char *description = NULL;
        size_t length = 0;
        FILE *text = open_memstream(&description, &length);
        if (text != NULL) {
            describe_node(n, text);
            if (slices > 1)
                fprintf(text, ", %" PRId64 " slices", slices);
            fclose(text);
        }
        if (description == NULL)
            return fail(PUMICE_OUT_OF_MEMORY, "plan_create: no memory to describe step %d", i);
        steps[i] = (pumice_step_info){.op = n->op->name,
                                      .solver = c->solutions[c->first].solver->name,
                                      .description = description,
                                      .flops = node_flops(n) * (double)slices,
                                      .workspace_bytes = c->workspace_bytes};
    }
    return PUMICE_OK;
}

const pumice_plan_info *pumice_plan_describe(const pumice_plan *plan)
{
    return plan != NULL ? &plan->info : NULL;
}
