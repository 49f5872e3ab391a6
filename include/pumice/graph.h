/* Graphs and plans: record calls once, plan them, and run the plan many times.
 *
 * Between pumice_graph_begin and pumice_graph_end, operations on the stream are checked and recorded
 * instead of run. A recorded call may use three kinds of tensor:
 *   - Tensors of the graph: inputs, blank outputs that earlier calls filled in, and views of either. The
 *     planner may lay them out as it likes or fuse them away. Each is written once, by the call that made it.
 *   - Tensors with storage, which every run reads or writes in place.
 *   - Tensors with storage marked `constant`, which are read only by pumice_plan_create and
 *     pumice_graph_verify. A plan keeps its own copy. */
#ifndef PUMICE_GRAPH_H
#define PUMICE_GRAPH_H

#include <pumice/tensor.h>

PUMICE_BEGIN

typedef struct pumice_graph pumice_graph;
typedef struct pumice_plan pumice_plan;

PUMICE_API pumice_status pumice_graph_begin(pumice_stream *stream);

/* Makes `tensor`, which gives a type, a shape and strides, the graph's next input. Its data is ignored. */
PUMICE_API pumice_status pumice_graph_input(pumice_stream *stream, pumice_tensor *tensor);

/* Makes `tensor` the graph's next output, which runs write with `strides` (NULL: dense). */
PUMICE_API pumice_status pumice_graph_output(pumice_stream *stream, const pumice_tensor *tensor,
                                             const int64_t *strides);

/* Ends the recording. A NULL `graph` discards it. */
PUMICE_API pumice_status pumice_graph_end(pumice_stream *stream, pumice_graph **graph);
PUMICE_API void pumice_graph_destroy(pumice_graph *graph);

/* Measures a run's outputs against the graph's operations done one by one with their f64 references.
 *
 * `error` is the largest, over the outputs, of |out - ref| / |ref| in the 2-norm; with fewer than 64
 * elements the divisor is the norm of the summed magnitudes of the terms. It is infinite if a NaN or an
 * infinity is out of place. Outputs larger than `samples` (0: no limit) are compared at that many seeded
 * positions. A graph that writes tensors with storage or holds a user's kernel is refused, since the run
 * may have changed what it read. Blocks. */
PUMICE_API pumice_status pumice_graph_verify(pumice_stream *stream, const pumice_graph *graph,
                                             const void *const *inputs, const void *const *outputs,
                                             int64_t samples, double *error);

/* Fuses, lays out, chooses solvers, packs constants and allocates all the memory that runs need. Nothing is
 * timed. The plan does not refer to the graph. It runs on any stream of the same device, on no more threads
 * than `stream` has. Blocks. */
PUMICE_API pumice_status pumice_plan_create(pumice_stream *stream, const pumice_graph *graph,
                                            pumice_plan **plan);

/* The plan's runs must have finished. NULL is ignored. */
PUMICE_API void pumice_plan_destroy(pumice_plan *plan);

/* Runs the plan on one device pointer for each input and output, in the order they were declared. Outputs
 * must not overlap each other, inputs or the graph's tensors with storage, nor inputs the storage that it
 * writes. It allocates nothing, and cannot be recorded. Runs of one plan take turns. */
PUMICE_API pumice_status pumice_plan_run(pumice_stream *stream, pumice_plan *plan, const void *const *inputs,
                                         void *const *outputs);

/* As pumice_plan_run, but blocks and writes each step's time to `seconds`. */
PUMICE_API pumice_status pumice_plan_profile(pumice_stream *stream, pumice_plan *plan,
                                             const void *const *inputs, void *const *outputs,
                                             double *seconds);

typedef struct pumice_step_info {
    const char *op;          /* "conv", "matmul", ... */
    const char *solver;      /* a name that pumice_stream_force_solver takes */
    const char *description; /* shapes, attributes and what was fused, for people */
    double flops;            /* of the plain method, counting a multiply-add as two */
    size_t workspace_bytes;
} pumice_step_info;

typedef struct pumice_plan_info {
    int32_t step_count;
    const pumice_step_info *steps;
    size_t tensor_bytes;    /* intermediate tensors, which share memory by lifetime */
    size_t workspace_bytes; /* the solvers' scratch memory */
    size_t constant_bytes;  /* constants, as packed */
} pumice_plan_info;

/* The description lasts as long as the plan. */
PUMICE_API const pumice_plan_info *pumice_plan_describe(const pumice_plan *plan);

PUMICE_END

#endif
