/* Launching a user's kernel: the checks, and the operation as which a launch is recorded. */
#include "parallel/launch.h"

#include "base/size.h"
#include "base/status.h"
#include "op/solver.h"
#include "parallel/cpu.h"
#include "runtime/device.h"

#include <stdio.h>
#include <string.h>

/* A call that outlives its caller, in a queue or a graph. */
typedef struct launch {
    const pumice_kernel *kernel;
    void *result;
    pumice_launch_settings settings;
    kernel_range range;
    alignas(16) unsigned char arguments[PUMICE_KERNEL_MAX_ARGUMENT_BYTES];
} launch;

_Static_assert(sizeof(launch) <= NODE_ATTRIBUTE_BYTES, "a launch is a node's attributes");

static kernel_call call_of(const launch *l)
{
    return (kernel_call){.kernel = l->kernel,
                         .extents = l->range.extents,
                         .firsts = l->range.firsts,
                         .steps = l->range.steps,
                         .arguments = l->arguments,
                         .result = l->result,
                         .settings = l->settings};
}

static void keep_call(const kernel_call *call, launch *l)
{
    l->kernel = call->kernel;
    l->result = call->result;
    l->settings = call->settings;
    for (int axis = 0; axis < call->kernel->rank; axis++) {
        l->range.extents[axis] = call->extents[axis];
        l->range.firsts[axis] = kernel_first(call, axis);
        l->range.steps[axis] = kernel_step(call, axis);
    }
    memcpy(l->arguments, call->arguments, call->kernel->argument_bytes);
}

pumice_status kernel_run(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                         const int64_t *extents, const void *arguments, void *result)
{
    const kernel_call call = {.kernel = kernel, .extents = extents, .arguments = arguments, .result = result};
    if (stream->settings.gpu != NULL)
        return kernel_run_on_gpu(stream, &call, NULL);
    kernel_run_on_cpu(stream, workers, &call);
    return PUMICE_OK;
}

static pumice_status run_with_partials(pumice_stream *stream, const kernel_call *call, void *partials)
{
    if (stream->settings.gpu != NULL)
        return kernel_run_on_gpu(stream, call, partials);
    if (call->settings.cpu_threads > 0)
        kernel_run_on_cpu(stream, (int)min64(call->settings.cpu_threads, stream->settings.threads), call);
    else
        kernel_run_adaptive(stream, call);
    return PUMICE_OK;
}

static pumice_status run_call(pumice_stream *stream, void *payload)
{
    const kernel_call *call = payload;
    void *partials = NULL;
    if (call->settings.result_on_device && stream->settings.gpu != NULL)
        TRY(stream_workspace(stream, KERNEL_PARTIAL_BYTES, &partials));
    return run_with_partials(stream, call, partials);
}

static pumice_status run_queued(pumice_stream *stream, void *payload)
{
    kernel_call call = call_of(payload);
    return run_call(stream, &call);
}

static const char *prepare_node(const node *n, solution *s)
{
    const launch *l = NODE_ATTRIBUTES(const launch, n);
    s->blocks = l->result != NULL && !l->settings.result_on_device;
    s->workspace_bytes = l->settings.result_on_device && s->gpu != NULL ? KERNEL_PARTIAL_BYTES : 0;
    return NULL;
}

static pumice_status run_node(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                              void *workspace)
{
    (void)s;
    (void)packed;
    const kernel_call call = call_of(NODE_ATTRIBUTES(const launch, n));
    return run_with_partials(stream, &call, workspace);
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
        return stream_check_named(stream, address, 0, "kernel %s: %s", kernel->name, p->name);
    }
    return PUMICE_OK;
}

static pumice_status check_settings(pumice_stream *stream, const kernel_call *call)
{
    const pumice_kernel *kernel = call->kernel;
    const pumice_launch_settings *s = &call->settings;
    if (s->cpu_threads < 0 || s->most_groups < 0)
        return fail(PUMICE_INVALID, "kernel %s: %s is %d, and may not be negative", kernel->name,
                    s->cpu_threads < 0 ? "cpu_threads" : "most_groups",
                    s->cpu_threads < 0 ? s->cpu_threads : s->most_groups);
    if (s->group_size != 0 &&
        (s->group_size < 64 || s->group_size > 1024 || (s->group_size & (s->group_size - 1)) != 0))
        return fail(PUMICE_INVALID, "kernel %s: group_size is %d, and must be a power of two from 64 to 1024",
                    kernel->name, s->group_size);
    if ((s->result_on_device || s->start_from_result) && call->result == NULL)
        return fail(PUMICE_INVALID, "kernel %s: its settings speak of a result, and the launch has none",
                    kernel->name);
    if (s->start_from_result && kernel_finds_index(kernel))
        return fail(PUMICE_INVALID, "kernel %s: %s cannot start from its result", kernel->name,
                    kernel->operation);
    if (s->result_on_device && stream_checks_memory(stream))
        return stream_check_named(stream, call->result, kernel_value_bytes(kernel), "kernel %s: the result",
                                  kernel->name);
    return PUMICE_OK;
}

pumice_status kernel_submit(pumice_stream *stream, const kernel_call *call)
{
    if (!stream->settings.recording && !stream->settings.queued)
        return stream_submit(stream, run_call, (void *)call, 0);
    node n;
    node_init(&n, &kernel_op);
    launch *l = NODE_ATTRIBUTES(launch, &n);
    keep_call(call, l);
    if (stream->settings.recording)
        return op_submit(stream, &n, NULL);
    TRY(stream_submit(stream, run_queued, l, offsetof(launch, arguments) + l->kernel->argument_bytes));
    return l->result && !l->settings.result_on_device ? pumice_stream_wait(stream) : PUMICE_OK;
}

static pumice_status check_and_submit(pumice_stream *stream, const kernel_call *call)
{
    TRY(kernel_check(stream, call->kernel, call->extents, call->result));
    TRY(check_settings(stream, call));
    if (stream_checks_memory(stream))
        TRY(kernel_check_pointers(stream, call->kernel, call->arguments));
    return kernel_submit(stream, call);
}

__attribute__((noinline)) static pumice_status launch_extents(pumice_stream *stream,
                                                              const pumice_kernel *kernel,
                                                              const int64_t *extents, const void *arguments,
                                                              void *result)
{
    return check_and_submit(
        stream,
        &(kernel_call){.kernel = kernel, .extents = extents, .arguments = arguments, .result = result});
}

/* Whether a launch with one index can go straight to the native loop: nothing in it can be wrong, it is one
 * block at most, and no thread or clock is wanted. The position that argmin finds is then its index. */
ALWAYS_INLINE bool is_short(pumice_stream *stream, const pumice_kernel *kernel, int64_t count,
                            const void *result)
{
    return stream != NULL && stream_runs_at_once(stream) &&
           kernel->argument_bytes <= PUMICE_KERNEL_MAX_ARGUMENT_BYTES &&
           (uint64_t)count - 1 < (kernel->combine != NULL ? PUMICE_REDUCTION_BLOCK : INT32_MAX) &&
           (kernel->combine != NULL ? result != NULL : kernel_skips_timing(kernel->history, count));
}

pumice_status pumice_kernel_launch(pumice_stream *stream, const pumice_kernel *kernel, const int64_t *extents,
                                   const void *arguments, void *result)
{
    const int64_t count = extents[0];
    if (kernel->rank != 1 || !is_short(stream, kernel, count, result))
        return launch_extents(stream, kernel, extents, arguments, result);
    pumice_cursor cursor;
    cursor.extents[0] = count;
    cursor.index[0] = cursor.first[0] = cursor.position = 0;
    cursor.step[0] = 1;
    turn_take(&stream->turn);
    kernel_native_loop(kernel, true)(arguments, &cursor, count, result);
    turn_release(&stream->turn);
    return PUMICE_OK;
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

pumice_status kernel_find_range(const pumice_kernel *kernel, const pumice_axis *axes, kernel_range *range)
{
    for (int axis = 0; axis < kernel->rank; axis++) {
        if (axes[axis].step == 0)
            return fail(PUMICE_INVALID, "kernel %s: step %d is 0, and none may be", kernel->name, axis);
        range->extents[axis] = kernel_axis_extent(&axes[axis]);
        range->firsts[axis] = axes[axis].first;
        range->steps[axis] = axes[axis].step;
    }
    return PUMICE_OK;
}

pumice_status pumice_kernel_launch_over(pumice_stream *stream, const pumice_kernel *kernel,
                                        const pumice_axis *axes, const void *arguments, void *result,
                                        const pumice_launch_settings *settings)
{
    kernel_range range;
    TRY(kernel_find_range(kernel, axes, &range));
    return check_and_submit(
        stream, &(kernel_call){.kernel = kernel,
                               .extents = range.extents,
                               .firsts = range.firsts,
                               .steps = range.steps,
                               .arguments = arguments,
                               .result = result,
                               .settings = settings != NULL ? *settings : (pumice_launch_settings){0}});
}
