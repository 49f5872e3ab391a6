/* Running a plan. */
#include "base/status.h"
#include "graph/plan.h"
#include "op/tensor.h"
#include "runtime/stream.h"
#include "runtime/sync.h"

#include <stdio.h>
#include <stdlib.h>

static pumice_status run_section(pumice_stream *stream, pumice_plan *plan, const section *s, double *seconds)
{
    for (int64_t slice = 0; slice < s->slices; slice++) {
        for (int i = s->first_advance; i < s->end_advance && slice > 0; i++) {
            const advance *a = &plan->advances[i];
            a->tensor->data = (char *)a->tensor->data + a->bytes;
        }
        for (int i = s->first; i < s->end; i++) {
            const int64_t start = seconds != NULL ? clock_nanoseconds() : 0;
            TRY(step_run(stream, plan, i));
            if (seconds != NULL)
                seconds[i] = (slice > 0 ? seconds[i] : 0) + 1e-9 * (double)(clock_nanoseconds() - start);
        }
    }
    return PUMICE_OK;
}

static pumice_status launch_steps(pumice_stream *stream, const pumice_plan *plan)
{
    for (int i = 0; i < plan->info.step_count;) {
        const step *st = &plan->steps[i];
        TRY(st->replay != NULL ? gpu_replay_launch(stream, st->replay) : step_run(stream, plan, i));
        i = st->replay != NULL ? st->replay_end : i + 1;
    }
    return PUMICE_OK;
}

/* All the steps are queued before any time is read, so that the GPU does not wait for the host between them.
 */
static pumice_status time_launches(pumice_stream *stream, const pumice_plan *plan, pumice_event **marks,
                                   double *seconds)
{
    const int count = plan->info.step_count;
    for (int i = 0; i <= count; i++)
        TRY(pumice_event_create(stream, &marks[i]));
    for (int i = 0; i <= count; i++) {
        TRY(pumice_event_mark(stream, marks[i]));
        if (i < count)
            TRY(step_run(stream, plan, i));
    }
    for (int i = 0; i < count; i++)
        TRY(pumice_event_seconds(marks[i], marks[i + 1], &seconds[i]));
    return PUMICE_OK;
}

static pumice_status profile_launches(pumice_stream *stream, const pumice_plan *plan, double *seconds)
{
    pumice_event **marks = NULL;
    TRY(array_alloc((size_t)plan->info.step_count + 1, sizeof(void *), (void *)&marks));
    const pumice_status status = time_launches(stream, plan, marks, seconds);
    for (int i = 0; i <= plan->info.step_count; i++)
        pumice_event_destroy(marks[i]);
    free((void *)marks);
    return status;
}

static pumice_status run_on_gpu(pumice_stream *stream, const pumice_plan *plan, double *seconds)
{
    TRY(pumice_stream_wait_event(stream, plan->last_run));
    const pumice_status status =
        seconds != NULL ? profile_launches(stream, plan, seconds) : launch_steps(stream, plan);
    const pumice_status marked = pumice_event_mark(stream, plan->last_run);
    return status != PUMICE_OK ? status : marked;
}

static pumice_status run_on_cpu(pumice_stream *stream, pumice_plan *plan, double *seconds)
{
    for (int i = 0; i < plan->info.step_count; i = plan->steps[i].section.end)
        TRY(run_section(stream, plan, &plan->steps[i].section, seconds));
    return PUMICE_OK;
}

/* It sets every address that moves, since a forked child may find the plan in the middle of a run. */
static pumice_status run_steps(pumice_stream *stream, void *payload)
{
    const run_request *request = payload;
    pumice_plan *plan = request->plan;
    turn_take(&plan->running);
    for (const advance *a = plan->advances; a < plan->advances + plan->advance_count; a++)
        a->tensor->data = a->start;
    for (const patch *p = plan->patches; p < plan->patches + plan->patch_count; p++)
        p->tensor->data = element_at(request->addresses[p->port], p->tensor->dtype, p->offset);
    const pumice_status status = stream_settings_of(stream)->gpu != NULL
                                     ? run_on_gpu(stream, plan, request->seconds)
                                     : run_on_cpu(stream, plan, request->seconds);
    turn_release(&plan->running);
    return status;
}

pumice_status port_bind(pumice_stream *stream, const char *op, const char *kind, int number,
                        const void *const *addresses, pumice_tensor *t)
{
    if (addresses == NULL)
        return fail(PUMICE_INVALID, "%s: the list of %ss is NULL", op, kind);
    t->data = (void *)addresses[number];
    t->id = 0;
    if (t->data == NULL && tensor_count(t) > 0)
        return fail(PUMICE_INVALID, "%s: %s %d is NULL", op, kind, number);
    if (((uintptr_t)t->data & (uintptr_t)(dtype_size(t->dtype) - 1)) != 0)
        return fail(PUMICE_INVALID, "%s: %s %d, at %p, is not aligned for %s", op, kind, number, t->data,
                    pumice_dtype_name(t->dtype));
    if (!stream_checks_memory(stream) || t->data == NULL || tensor_count(t) == 0)
        return PUMICE_OK;
    return stream_check_named(stream, t->data, tensor_bytes(t), "%s: %s %d", op, kind, number);
}

typedef struct region_name {
    char text[48];
} region_name;

static region_name name_region(const pumice_plan *plan, int i)
{
    region_name name = {"a tensor with storage that the graph uses"};
    if (i < plan->input_count)
        snprintf(name.text, sizeof name.text, "input %d", i);
    else if (i < plan->input_count + plan->output_count)
        snprintf(name.text, sizeof name.text, "output %d", i - plan->input_count);
    return name;
}

/* Each run tests many pairs, and nearly all of them lie far apart. */
static bool regions_overlap(const region *a, const region *b)
{
    const uintptr_t gap = (uintptr_t)b->tensor.data - (uintptr_t)a->tensor.data;
    return (gap < a->bytes || -gap < b->bytes) && tensor_may_overlap(&a->tensor, &b->tensor);
}

/* Tensors with storage were checked against each other when they were recorded. */
static pumice_status check_overlap(const char *op, const pumice_plan *plan)
{
    const int ports = plan->input_count + plan->output_count;
    for (int i = 0; i < plan->region_count; i++) {
        const int others = !plan->regions[i].written ? 0 : i < ports ? plan->region_count : ports;
        for (int j = 0; j < others; j++)
            if (j != i && regions_overlap(&plan->regions[i], &plan->regions[j]))
                return fail(PUMICE_INVALID, "%s: %s is written and overlaps %s", op,
                            name_region(plan, i).text, name_region(plan, j).text);
    }
    return PUMICE_OK;
}

static pumice_status bind_and_submit(const char *op, pumice_stream *stream, pumice_plan *plan,
                                     const void *const *inputs, void *const *outputs)
{
    const int ports = plan->input_count + plan->output_count;
    for (int port = 0; port < ports; port++) {
        pumice_tensor *t = &plan->regions[port].tensor;
        TRY(port < plan->input_count
                ? port_bind(stream, op, "input", port, inputs, t)
                : port_bind(stream, op, "output", port - plan->input_count, (const void *const *)outputs, t));
        plan->request->addresses[port] = t->data;
    }
    TRY(check_overlap(op, plan));
    return stream_submit(stream, run_steps, plan->request,
                         sizeof *plan->request + (size_t)ports * sizeof(void *));
}

static pumice_status submit_run(const char *op, pumice_stream *stream, pumice_plan *plan,
                                const void *const *inputs, void *const *outputs, double *seconds)
{
    if (stream == NULL || plan == NULL)
        return fail(PUMICE_INVALID, "%s: the %s is NULL", op, stream == NULL ? "stream" : "plan");
    const stream_settings *settings = stream_settings_of(stream);
    if (settings->recording != NULL)
        return fail(PUMICE_INVALID, "%s: the stream is recording, and a plan cannot be recorded", op);
    if (settings->device != plan->device)
        return fail(PUMICE_INVALID, "%s: the plan is for %s, but the stream is on %s", op,
                    pumice_device_describe(plan->device)->name,
                    pumice_device_describe(settings->device)->name);
    turn_take(&plan->submitting);
    plan->request->plan = plan;
    plan->request->seconds = seconds;
    const pumice_status status = bind_and_submit(op, stream, plan, inputs, outputs);
    turn_release(&plan->submitting);
    return status;
}

pumice_status pumice_plan_run(pumice_stream *stream, pumice_plan *plan, const void *const *inputs,
                              void *const *outputs)
{
    return submit_run("plan_run", stream, plan, inputs, outputs, NULL);
}

pumice_status pumice_plan_profile(pumice_stream *stream, pumice_plan *plan, const void *const *inputs,
                                  void *const *outputs, double *seconds)
{
    if (seconds == NULL)
        return fail(PUMICE_INVALID, "plan_profile: the place for the times is NULL");
    TRY(submit_run("plan_profile", stream, plan, inputs, outputs, seconds));
    return pumice_stream_wait(stream);
}
