/* Checking an algorithm's call, and running it as an operation. */
#include "op/solver.h"
#include "parallel/algorithm/algorithm.h"
#include "parallel/array.h"
#include "runtime/cpu/parallel.h"

_Static_assert(sizeof(algorithm) <= NODE_ATTRIBUTE_BYTES, "a call is a node's attributes");

static double seconds_of(const algorithm *a)
{
    return 1e-9 * a->nanoseconds * (double)a->arrays[0].count;
}

static size_t workspace_of(const algorithm *a, bool on_gpu)
{
    return a->workspace_bytes != NULL ? a->workspace_bytes(a, on_gpu) : 0;
}

static const char *prepare(const node *n, solution *s)
{
    const algorithm *a = NODE_ATTRIBUTES(const algorithm, n);
    s->seconds = seconds_of(a);
    s->workers = cpu_workers_for(s->workers, s->seconds);
    s->workspace_bytes = workspace_of(a, s->gpu != NULL);
    return NULL;
}

/* With one solver there is nothing to choose, and a short call would feel the choosing. */
static pumice_status run_at_once(pumice_stream *stream, void *payload)
{
    const algorithm *a = payload;
    void *workspace;
    TRY(stream_workspace(stream, workspace_of(a, false), &workspace));
    return a->run(stream, cpu_workers_for(stream_settings_of(stream)->threads, seconds_of(a)), a, workspace);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed;
    const algorithm *a = NODE_ATTRIBUTES(const algorithm, n);
    return a->run(stream, s->workers, a, workspace);
}

static void describe(const node *n, char *text, size_t size)
{
    const algorithm *a = NODE_ATTRIBUTES(const algorithm, n);
    (void)snprintf(text, size, "%s of %" PRId64, a->name, a->arrays[0].count);
}

static const solver portable = {.name = "portable", .prepare = prepare, .run = run};
static const solver *const solvers[] = {&portable, NULL};
static const op_row algorithm_op = {
    .name = "algorithm", .opaque = true, .describe = describe, .solvers = solvers, .gpu_solvers = solvers};

static size_t bytes_of(const algorithm_array *array)
{
    return (size_t)array->count * array->element_bytes;
}

static pumice_status check_array(pumice_stream *stream, const char *name, const algorithm_array *array)
{
    const size_t size = array->element_bytes;
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return fail(PUMICE_INVALID, "%s: an element of %s has %zu bytes, and must have 1, 2, 4 or 8", name,
                    array->name, size);
    return array_check(stream, name, array->name, array->data, array->count, size);
}

pumice_status algorithm_submit(pumice_stream *stream, const algorithm *a)
{
    for (int i = 0; i < COUNT_OF(a->arrays) && a->arrays[i].name != NULL; i++) {
        const algorithm_array *array = &a->arrays[i];
        TRY(check_array(stream, a->name, array));
        for (const algorithm_array *other = a->arrays; other < array; other++)
            if ((array->is_written || other->is_written) &&
                arrays_overlap(array->data, bytes_of(array), other->data, bytes_of(other)))
                return fail(PUMICE_INVALID, "%s: %s and %s overlap", a->name, other->name, array->name);
    }
    if (stream_runs_at_once(stream))
        return stream_submit(stream, run_at_once, (void *)a, 0);
    node n;
    node_init(&n, &algorithm_op);
    *NODE_ATTRIBUTES(algorithm, &n) = *a;
    return op_submit(stream, &n, NULL);
}

pumice_status algorithm_check_type(const char *name, pumice_number type)
{
    if (type < PUMICE_NUMBER_I32 || type > PUMICE_NUMBER_F64)
        return fail(PUMICE_INVALID, "%s: the type is %d, which is no pumice_number", name, (int)type);
    return PUMICE_OK;
}
