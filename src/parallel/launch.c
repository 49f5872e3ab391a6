/* Launching a user's kernel: the checks, and the operation as which a launch is recorded. */
#include "parallel/launch.h"

#include "base/size.h"
#include "base/status.h"
#include "op/solver.h"
#include "runtime/stream.h"

#include <stdio.h>
#include <string.h>

typedef struct launch {
    const pumice_kernel *kernel;
    void *result;
    bool on_device; /* the result is */
    bool has_spans; /* `firsts` and `steps` are set */
    int64_t extents[PUMICE_KERNEL_MAX_RANK], firsts[PUMICE_KERNEL_MAX_RANK], steps[PUMICE_KERNEL_MAX_RANK];
    alignas(16) unsigned char arguments[PUMICE_KERNEL_MAX_ARGUMENT_BYTES];
} launch;

_Static_assert(sizeof(launch) <= NODE_ATTRIBUTE_BYTES, "a launch is a node's attributes");

pumice_status kernel_run(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                         const int64_t *extents, const void *arguments, void *result)
{
    const kernel_call call = {.kernel = kernel, .extents = extents, .arguments = arguments, .result = result};
    if (stream_settings_of(stream)->gpu != NULL)
        return kernel_run_on_gpu(stream, &call);
    kernel_run_on_cpu(stream, workers, &call);
    return PUMICE_OK;
}

static pumice_status run_with_partials(pumice_stream *stream, const launch *l, void *partials)
{
    const kernel_call call = {.kernel = l->kernel,
                              .extents = l->extents,
                              .firsts = l->has_spans ? l->firsts : NULL,
                              .steps = l->has_spans ? l->steps : NULL,
                              .arguments = l->arguments,
                              .result = l->result,
                              .partials = l->on_device ? partials : NULL};
    if (stream_settings_of(stream)->gpu != NULL)
        return kernel_run_on_gpu(stream, &call);
    kernel_run_adaptive(stream, stream_settings_of(stream)->threads, &call);
    return PUMICE_OK;
}

static pumice_status run_launch(pumice_stream *stream, void *payload)
{
    const launch *l = payload;
    void *partials = NULL;
    if (l->on_device && stream_settings_of(stream)->gpu != NULL)
        TRY(stream_workspace(stream, KERNEL_PARTIAL_BYTES, &partials));
    return run_with_partials(stream, l, partials);
}

static const char *prepare_node(const node *n, solution *s)
{
    const launch *l = NODE_ATTRIBUTES(const launch, n);
    s->blocks = l->result != NULL && !l->on_device;
    s->workspace_bytes = l->on_device && s->gpu != NULL ? KERNEL_PARTIAL_BYTES : 0;
    return NULL;
}

static pumice_status run_node(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                              void *workspace)
{
    (void)s;
    (void)packed;
    return run_with_partials(stream, NODE_ATTRIBUTES(const launch, n), workspace);
}

static void describe_node(const node *n, char *text, size_t size)
{
    (void)snprintf(text, size, "%s", NODE_ATTRIBUTES(const launch, n)->kernel->name);
}

static const solver native_solver = {.name = "native", .prepare = prepare_node, .run = run_node};
static const solver *const solvers[] = {&native_solver, NULL};
static const op_row kernel_op = {
    .name = "kernel", .opaque = true, .describe = describe_node, .solvers = solvers, .gpu_solvers = solvers};

pumice_status kernel_check(pumice_stream *stream, const pumice_kernel *kernel, const int64_t *extents,
                           const void *result)
{
    if (!stream || (kernel->combine && !result))
        return fail(PUMICE_INVALID, "kernel %s: the %s is NULL", kernel->name, stream ? "result" : "stream");
    if (kernel->argument_bytes > PUMICE_KERNEL_MAX_ARGUMENT_BYTES)
        return fail(PUMICE_INVALID, "kernel %s: its parameters take %zu bytes, over the limit of %d",
                    kernel->name, kernel->argument_bytes, PUMICE_KERNEL_MAX_ARGUMENT_BYTES);
    int64_t count = 1;
    bool fits = true;
    bool empty = false;
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (extents[axis] < 0)
            return fail(PUMICE_INVALID, "kernel %s: extent %d is %" PRId64 ", and none may be negative",
                        kernel->name, axis, extents[axis]);
        fits = fits && checked_product(count, extents[axis], &count);
        empty |= extents[axis] == 0;
    }
    if (!fits && !empty)
        return fail(PUMICE_INVALID, "kernel %s: the range has more than 2^56 indices", kernel->name);
    return PUMICE_OK;
}

/* A pointer may be NULL, or one past the end. Those within structs are not seen. */
pumice_status kernel_check_pointers(pumice_stream *stream, const pumice_kernel *kernel, const char *arguments)
{
    for (const pumice_kernel_parameter *p = kernel->parameters(); p->name != NULL; p++) {
        const char *address = NULL;
        if (strchr(p->type, '*') != NULL && p->size == sizeof address)
            memcpy((void *)&address, arguments + p->offset, sizeof address);
        if (address == NULL || stream_check_memory(stream, address, 0) == PUMICE_OK ||
            stream_check_memory(stream, address - 1, 0) == PUMICE_OK)
            continue;
        const pumice_status status = stream_check_memory(stream, address, 0);
        return fail(status, "kernel %s: %s: %s", kernel->name, p->name, pumice_last_error());
    }
    return PUMICE_OK;
}

static pumice_status check_result(pumice_stream *stream, const pumice_kernel *kernel, const void *result)
{
    const pumice_status status = stream_check_memory(stream, result, kernel_value_bytes(kernel));
    return status == PUMICE_OK ? status
                               : fail(status, "kernel %s: the result: %s", kernel->name, pumice_last_error());
}

/* The node's launch lacks only the arguments. */
static inline pumice_status submit(pumice_stream *stream, node *n, const void *arguments)
{
    launch *l = NODE_ATTRIBUTES(launch, n);
    memcpy(l->arguments, arguments, l->kernel->argument_bytes);
    if (stream_settings_of(stream)->recording) {
        node_init(n, &kernel_op);
        return op_submit(stream, n, NULL);
    }
    TRY(stream_submit(stream, run_launch, l, offsetof(launch, arguments) + l->kernel->argument_bytes));
    const bool waits = l->result && !l->on_device && stream_settings_of(stream)->queued;
    return waits ? pumice_stream_wait(stream) : PUMICE_OK;
}

pumice_status pumice_kernel_launch(pumice_stream *stream, const pumice_kernel *kernel, const int64_t *extents,
                                   const void *arguments, void *result)
{
    TRY(kernel_check(stream, kernel, extents, result));
    if (stream_checks_memory(stream))
        TRY(kernel_check_pointers(stream, kernel, arguments));
    node n;
    launch *l = NODE_ATTRIBUTES(launch, &n);
    l->kernel = kernel;
    l->result = result;
    l->on_device = l->has_spans = false;
    for (int axis = 0; axis < kernel->rank; axis++)
        l->extents[axis] = extents[axis];
    return submit(stream, &n, arguments);
}

int64_t kernel_axis_extent(const pumice_axis *axis)
{
    if (axis->is_extent)
        return axis->end;
    const bool rises = axis->step > 0;
    if (rises ? axis->end <= axis->first : axis->end >= axis->first)
        return 0;
    const uint64_t difference = (uint64_t)axis->end - (uint64_t)axis->first;
    const uint64_t step = (uint64_t)axis->step;
    const uint64_t later = rises ? (difference - 1) / step : (-difference - 1) / -step;
    return later < INT64_MAX ? (int64_t)later + 1 : INT64_MAX;
}

pumice_status kernel_find_extents(const pumice_kernel *kernel, const pumice_axis *axes, int64_t *extents)
{
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (axes[axis].step == 0)
            return fail(PUMICE_INVALID, "kernel %s: step %d is 0, and none may be", kernel->name, axis);
        extents[axis] = kernel_axis_extent(&axes[axis]);
    }
    return PUMICE_OK;
}

pumice_status kernel_submit_over(pumice_stream *stream, const pumice_kernel *kernel, const pumice_axis *axes,
                                 const void *arguments, void *result, bool on_device)
{
    node n;
    launch *l = NODE_ATTRIBUTES(launch, &n);
    l->kernel = kernel;
    l->result = result;
    l->on_device = on_device;
    l->has_spans = true;
    for (int axis = 0; axis < kernel->rank; axis++) {
        l->extents[axis] = kernel_axis_extent(&axes[axis]);
        l->firsts[axis] = axes[axis].first;
        l->steps[axis] = axes[axis].step;
    }
    return submit(stream, &n, arguments);
}

pumice_status pumice_kernel_launch_over(pumice_stream *stream, const pumice_kernel *kernel,
                                        const pumice_axis *axes, const void *arguments, void *result,
                                        bool on_device)
{
    int64_t extents[PUMICE_KERNEL_MAX_RANK] = {0};
    TRY(kernel_find_extents(kernel, axes, extents));
    TRY(kernel_check(stream, kernel, extents, result));
    if (stream_checks_memory(stream)) {
        TRY(kernel_check_pointers(stream, kernel, arguments));
        if (on_device)
            TRY(check_result(stream, kernel, result));
    }
    return kernel_submit_over(stream, kernel, axes, arguments, result, on_device);
}
