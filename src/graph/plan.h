/* The plan: steps whose solvers, constants and memory are settled. */
#ifndef SRC_GRAPH_PLAN_H
#define SRC_GRAPH_PLAN_H

#include "graph/draft.h"
#include "runtime/gpu/kernel.h"
#include "runtime/sync.h"

/* A tensor of a step that moves on by `bytes` from one slice to the next. */
typedef struct advance {
    pumice_tensor *tensor;
    int64_t bytes;
    void *start; /* its address in the first slice, unless a patch gives that */
} advance;

/* Steps [first, end) run together once for each slice of their batch. Most are alone, with one slice. */
typedef struct section {
    int first, end;
    int first_advance, end_advance;
    int64_t slices;
} section;

typedef struct step {
    section section;
    choice solvers;
    const void *packed; /* the solvers' form of a constant input 1, or NULL */
    gpu_replay *replay; /* runs the steps from this one to before `replay_end`; or NULL */
    int replay_end;
} step;

/* A tensor of a step that lies in one of a run's inputs or outputs. */
typedef struct patch {
    pumice_tensor *tensor;
    int port;
    int64_t offset; /* in elements */
} patch;

/* The caller's memory, as a graph uses it. */
typedef struct region {
    pumice_tensor tensor;
    size_t bytes; /* that it spans */
    bool written;
} region;

/* What a run is given. */
typedef struct run_request {
    pumice_plan *plan;
    double *seconds;   /* NULL unless profiling */
    void *addresses[]; /* by port */
} run_request;

struct pumice_plan {
    pumice_device *device;
    pumice_plan_info info;
    node *nodes; /* one for each step */
    step *steps;
    void *constants, *arena, *workspace;

    int input_count, output_count, region_count, patch_count, advance_count;
    region *regions; /* the inputs, the outputs, and then the tensors with storage */
    patch *patches;
    advance *advances;

    /* Two locks, so that a caller can queue a run while an earlier one is under way. */
    turn submitting; /* over `request` and the addresses in `regions` */
    turn running;    /* over the nodes, the arena and the workspace */
    run_request *request;

    pumice_event *last_run; /* on a GPU, where a run outlasts its turn */
};

/* The last stages of planning, in the order they run. Solvers are chosen after the first. */
pumice_status slice_batches(draft *d, pumice_plan *plan);
pumice_status store_constants(draft *d, pumice_plan *plan);
pumice_status describe_steps(const draft *d, pumice_plan *plan);
pumice_status assign_memory(draft *d, pumice_plan *plan);
pumice_status record_replays(pumice_stream *stream, pumice_plan *plan);

static inline pumice_status step_run(pumice_stream *stream, const pumice_plan *plan, int i)
{
    return choice_run(stream, &plan->nodes[i], &plan->steps[i].solvers, plan->steps[i].packed,
                      plan->workspace);
}

/* Checks that the caller has an address for input or output number `number`, and sets it in `t`. */
pumice_status port_bind(pumice_stream *stream, const char *op, const char *kind, int number,
                        const void *const *addresses, pumice_tensor *t);

#endif
