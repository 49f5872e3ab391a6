/* Making a plan ready for a GPU: compiling all its kernels at once, and recording its steps as the vendor's
 * graphs.
 *
 * A graph holds its kernels' addresses. So the steps that touch a run's inputs and outputs are launched one
 * by one, and each stretch between them is a graph that never changes. */
#include "base/status.h"
#include "graph/plan.h"
#include "runtime/stream.h"

typedef struct stretch {
    pumice_plan *plan;
    int first, end;
} stretch;

static pumice_status launch_stretch(pumice_stream *stream, void *context)
{
    const stretch *s = context;
    for (int i = s->first; i < s->end; i++)
        TRY(step_run(stream, s->plan, i));
    return PUMICE_OK;
}

/* The patches are in the order of the steps. */
static bool is_fixed(const pumice_plan *plan, int i, const patch **next)
{
    bool fixed = !plan->steps[i].solvers.solutions[0].blocks;
    for (; *next < plan->patches + plan->patch_count && (void *)(*next)->tensor < (void *)&plan->nodes[i + 1];
         ++*next)
        fixed = false;
    return fixed;
}

pumice_status record_replays(pumice_stream *stream, pumice_plan *plan)
{
    if (stream_settings_of(stream)->gpu == NULL)
        return PUMICE_OK;
    const int count = plan->info.step_count;
    TRY(pumice_event_create(stream, &plan->last_run));
    TRY(gpu_rehearse(stream, launch_stretch, &(stretch){plan, 0, count}));
    const patch *next = plan->patches;
    for (int first = 0, i = 0; i <= count; i++) {
        if (i < count && is_fixed(plan, i, &next))
            continue;
        if (i - first > 1) {
            plan->steps[first].replay_end = i;
            TRY(gpu_replay_create(stream, launch_stretch, &(stretch){plan, first, i},
                                  &plan->steps[first].replay));
        }
        first = i + 1;
    }
    return PUMICE_OK;
}
