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
    int64_t extents[PUMICE_KERNEL_MAX_RANK];
    alignas(16) unsigned char arguments[PUMICE_KERNEL_MAX_ARGUMENT_BYTES];
} launch;

_Static_assert(sizeof(launch) <= NODE_ATTRIBUTE_BYTES, "a launch is a node's attributes");

pumice_status kernel_run(pumice_stream *stream, int workers, const pumice_kernel *kernel,
                         const int64_t *extents, const void *arguments, void *result)
{
    if (stream_settings_of(stream)->gpu != NULL)
        return kernel_run_on_gpu(stream, kernel, extents, arguments, result);
    kernel_run_on_cpu(stream, workers, kernel, extents, arguments, result);
    return PUMICE_OK;
}

static pumice_status run_launch(pumice_stream *stream, void *payload)
{
    const launch *l = payload;
    if (stream_settings_of(stream)->gpu != NULL)
        return kernel_run_on_gpu(stream, l->kernel, l->extents, l->arguments, l->result);
    kernel_run_adaptive(stream, stream_settings_of(stream)->threads, l->kernel, l->extents, l->arguments,
                        l->result);
    return PUMICE_OK;
}

static const char *prepare_node(const node *n, solution *s)
{
    s->blocks = NODE_ATTRIBUTES(const launch, n)->result != NULL;
    return NULL;
}

static pumice_status run_node(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                              void *workspace)
{
    (void)s;
    (void)packed;
    (void)workspace;
    return run_launch(stream, NODE_ATTRIBUTES(launch, n));
}

static void describe_node(const node *n, char *text, size_t size)
{
    (void)snprintf(text, size, "%s", NODE_ATTRIBUTES(const launch, n)->kernel->name);
}

static const solver native_solver = {.name = "native", .prepare = prepare_node, .run = run_node};
static const solver *const solvers[] = {&native_solver, NULL};
static const op_row kernel_op = {
    .name = "kernel", .opaque = true, .describe = describe_node, .solvers = solvers, .gpu_solvers = solvers};

static pumice_status check_range(const pumice_kernel *kernel, const int64_t *extents)
{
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
static pumice_status check_pointers(pumice_stream *stream, const pumice_kernel *kernel, const char *arguments)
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

pumice_status pumice_kernel_launch(pumice_stream *stream, const pumice_kernel *kernel, const int64_t *extents,
                                   const void *arguments, void *result)
{
    if (!stream || (kernel->combine && !result))
        return fail(PUMICE_INVALID, "kernel %s: the %s is NULL", kernel->name, stream ? "result" : "stream");
    if (kernel->argument_bytes > PUMICE_KERNEL_MAX_ARGUMENT_BYTES)
        return fail(PUMICE_INVALID, "kernel %s: its parameters take %zu bytes, over the limit of %d",
                    kernel->name, kernel->argument_bytes, PUMICE_KERNEL_MAX_ARGUMENT_BYTES);
    TRY(check_range(kernel, extents));
    if (stream_checks_memory(stream))
        TRY(check_pointers(stream, kernel, arguments));

    node n;
    launch *l = NODE_ATTRIBUTES(launch, &n);
    l->kernel = kernel;
    l->result = result;
    for (int axis = 0; axis < kernel->rank; axis++)
        l->extents[axis] = extents[axis];
    memcpy(l->arguments, arguments, kernel->argument_bytes);
    if (stream_settings_of(stream)->recording) {
        node_init(&n, &kernel_op);
        return op_submit(stream, &n, NULL);
    }
    TRY(stream_submit(stream, run_launch, l, offsetof(launch, arguments) + kernel->argument_bytes));
    return result && stream_settings_of(stream)->queued ? pumice_stream_wait(stream) : PUMICE_OK;
}
