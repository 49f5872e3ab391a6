/* The solver that computes each element by its operation's f64 reference, on the host whatever the device. */
#include "base/size.h"
#include "base/status.h"
#include "op/host.h"
#include "op/solver.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"
#include "runtime/gpu/kernel.h"
#include "runtime/stream.h"

enum { TASK_ELEMENTS = 256 };

static void run_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const node *n = context;
    const pumice_tensor *y = &n->output;
    const int64_t end = min64(tensor_count(y), (task + 1) * TASK_ELEMENTS);
    for (int64_t position = task * TASK_ELEMENTS; position < end; position++) {
        int64_t index[PUMICE_MAX_RANK];
        double magnitude = 0;
        tensor_index(y, position, index);
        element_store(y->data, y->dtype, tensor_offset(y, index), node_reference(n, index, &magnitude));
    }
}

static const char *prepare(const node *n, solution *s)
{
    s->seconds = node_flops(n) * 1e-9;
    s->blocks = true;
    return NULL;
}

static void run_on_cpu(pumice_stream *stream, int workers, const node *n)
{
    cpu_parallel(stream, workers, ceil_div(tensor_count(&n->output), TASK_ELEMENTS), run_task, (void *)n);
}

/* The output is fetched too, since what lies between its elements is written back. */
static pumice_status run_on_copies(host_copies *copies, const node *n)
{
    node copy = *n;
    pumice_stream *host = NULL;
    for (int i = 0; i < n->input_count; i++)
        TRY(host_fetch(copies, &copy.inputs[i]));
    TRY(host_fetch(copies, &copy.output));
    TRY(host_stream_begin(copies->stream, &host));
    run_on_cpu(host, stream_settings_of(host)->threads, &copy);
    host_stream_end(copies->stream, host);
    return stream_copy(copies->stream, copy.output.data, tensor_bytes(&n->output), n->output.data);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    if (s->gpu == NULL) {
        run_on_cpu(stream, s->workers, n);
        return PUMICE_OK;
    }
    host_copies copies = {.stream = stream};
    const pumice_status status = gpu_is_rehearsing(stream) ? PUMICE_OK : run_on_copies(&copies, n);
    host_release(&copies);
    return status;
}

const solver reference_solver = {.name = "reference", .prepare = prepare, .run = run};
