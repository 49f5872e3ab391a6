/* Running one problem on seeded data through a plan, timing it, and checking it against the reference. */
#include "measure.h"

#include "data.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_FLOPS 1e14
#define TIMED_SECONDS 0.1
#define CHECKED_TERMS 2e7

enum { MAX_RUNS = 1000, MIN_SAMPLES = 256, MAX_SAMPLES = 1 << 16 };

typedef struct trial {
    pumice_stream *stream;
    problem p;
    pumice_tensor output;
    pumice_graph *graph;
    pumice_plan *plan;
    double bytes; /* of the tensors so far */
    measurement result;
} trial;

#define END_TRIAL(t, how, ...)                                                                               \
    ((t)->result.outcome = (how), snprintf((t)->result.message, MESSAGE_BYTES, __VA_ARGS__), false)

static bool succeeds(trial *t, pumice_status status)
{
    const outcome how = status == PUMICE_INVALID       ? OUTCOME_BAD
                        : status == PUMICE_UNSUPPORTED ? OUTCOME_SKIPPED
                                                       : OUTCOME_FAILED;
    return status == PUMICE_OK || END_TRIAL(t, how, "%s", pumice_last_error());
}

/* No memory is touched until all of it is known to fit. */
static bool allocate(trial *t, pumice_tensor *x)
{
    const pumice_device_info *device = pumice_device_describe(pumice_stream_device(t->stream));
    const size_t bytes = element_count(x) * pumice_dtype_size(x->dtype);
    t->bytes += (double)bytes * (x->constant ? 2 : 1); /* the plan has its own copy of a constant */
    if (t->bytes > (double)device->memory_bytes)
        return END_TRIAL(t, OUTCOME_BAD, "the tensors need at least %.3g GB, and %s has %.3g GB of memory",
                         t->bytes * 1e-9, device->name, (double)device->memory_bytes * 1e-9);
    return succeeds(t, pumice_alloc(t->stream, bytes, &x->data));
}

/* The inputs are recorded as storage, so that the operation itself meets the line's layouts. */
static bool record(trial *t)
{
    for (int i = 0; i < t->p.input_count; i++)
        if (!allocate(t, &t->p.inputs[i]))
            return false;
    if (!succeeds(t, pumice_graph_begin(t->stream)))
        return false;
    pumice_tensor y = {0};
    pumice_status status = t->p.operation->call(t->stream, &t->p, &y);
    if (status == PUMICE_OK) {
        t->output = y;
        strides_in_order(&y, t->p.output_order, t->output.strides);
        status = pumice_graph_output(t->stream, &y, t->output.strides);
    }
    if (!succeeds(t, pumice_graph_end(t->stream, &t->graph)) || !succeeds(t, status) ||
        !allocate(t, &t->output))
        return false;
    t->result.flops = 2 * t->p.terms * (double)element_count(&y);
    return t->result.flops <= MAX_FLOPS ||
           END_TRIAL(t, OUTCOME_BAD, "one run takes %.3g floating-point operations; the limit is %.0g",
                     t->result.flops, MAX_FLOPS);
}

static bool plan(trial *t, const char *solver)
{
    for (int i = 0; i < t->p.input_count; i++)
        if (!succeeds(t, fill_normal(t->stream, &t->p.inputs[i], (uint64_t)i + 1)))
            return false;
    if (!succeeds(t, pumice_plan_create(t->stream, t->graph, &t->plan)))
        return false;
    const pumice_plan_info *info = pumice_plan_describe(t->plan);
    const pumice_step_info empty = {.solver = "none", .description = "the output is empty"};
    const pumice_step_info *step = info->step_count > 0 ? info->steps : &empty;
    if (solver != NULL && step != &empty && strcmp(step->solver, solver) != 0)
        return END_TRIAL(t, OUTCOME_SKIPPED, "%s has no solver \"%s\"", t->p.name, solver);
    snprintf(t->result.solver, sizeof t->result.solver, "%s", step->solver);
    snprintf(t->result.description, sizeof t->result.description, "%s", step->description);
    t->result.workspace_bytes = info->workspace_bytes + info->tensor_bytes;
    return succeeds(t, fill_normal(t->stream, &t->output, 0));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool time_run(trial *t, double *seconds)
{
    const double start = now();
    const bool ran = succeeds(t, pumice_plan_run(t->stream, t->plan, NULL, &t->output.data)) &&
                     succeeds(t, pumice_stream_wait(t->stream));
    *seconds = now() - start;
    return ran;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median, after one run that warms up and shows how many more there is time for. */
static bool time_runs(trial *t)
{
    double first = 0;
    bool ran = time_run(t, &first);
    const double fitting = fmin(fmax(TIMED_SECONDS / first, first > 1 ? 1 : 3), MAX_RUNS);
    const size_t runs = t->p.iterations > 0 ? (size_t)t->p.iterations : (size_t)fitting;
    double *times = allocated(calloc(runs, sizeof *times));
    for (size_t i = 0; ran && i < runs; i++)
        ran = time_run(t, &times[i]);
    qsort(times, runs, sizeof *times, compare_times);
    t->result.seconds = times[runs / 2];
    free(times);
    return ran;
}

static bool verify(trial *t)
{
    const double bound = error_bound(t->p.dtype);
    const double samples = fmin(fmax(CHECKED_TERMS / (t->p.terms + 1), MIN_SAMPLES), MAX_SAMPLES);
    const void *output = t->output.data;
    if (!succeeds(
            t, pumice_graph_verify(t->stream, t->graph, NULL, &output, (int64_t)samples, &t->result.error)))
        return false;
    return t->result.error <= bound ||
           END_TRIAL(t, OUTCOME_WRONG, "the error %.2g is above the bound %.0e", t->result.error, bound);
}

measurement measure(pumice_stream *stream, const problem *p, const char *solver)
{
    trial t = {.stream = stream, .p = *p};
    if (record(&t) && plan(&t, solver) && time_runs(&t) && verify(&t))
        t.result.outcome = OUTCOME_OK;
    pumice_plan_destroy(t.plan);
    pumice_graph_destroy(t.graph);
    pumice_free(stream, t.output.data);
    for (int i = 0; i < t.p.input_count; i++)
        pumice_free(stream, t.p.inputs[i].data);
    return t.result;
}
