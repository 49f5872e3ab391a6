/* pumice selftest: each case in each type, run at once and as a plan, against the f64 reference. */
#include "../data.h"
#include "cases.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

enum { SAMPLES = 4096, MESSAGE_BYTES = 2048 };

typedef struct trial {
    pumice_stream *stream;
    const test_case *c;
    pumice_dtype dtype;
    pumice_tensor inputs[MOST_INPUTS], output;
    pumice_graph *graph;
    pumice_plan *plan;
    double error;
    char solver[64], problem[MESSAGE_BYTES];
} trial;

#define TRY(call)                                                                                            \
    if ((call) != PUMICE_OK)                                                                                 \
    return false

/* Gives a tensor, whose shape is set, its strides and its memory. */
static bool place(trial *t, const char *order, pumice_tensor *x)
{
    int64_t stride = 1;
    for (int i = x->rank - 1; i >= 0; i--) {
        const int axis = order != NULL ? order[i] - '0' : i;
        x->strides[axis] = stride;
        stride *= x->shape[axis];
    }
    x->id = 0;
    return pumice_alloc(t->stream, element_count(x) * pumice_dtype_size(x->dtype), &x->data) == PUMICE_OK;
}

static bool make_inputs(trial *t)
{
    const pumice_device_info *device = pumice_device_describe(pumice_stream_device(t->stream));
    const int64_t units = device->multiprocessors > 0 ? device->multiprocessors : 4;
    for (int i = 0; i < MOST_INPUTS && t->c->inputs[i].shape[0] != 0; i++) {
        const case_input *from = &t->c->inputs[i];
        pumice_tensor *x = &t->inputs[i];
        for (x->dtype = t->dtype; x->rank < COUNT_OF(from->shape) && from->shape[x->rank] != 0; x->rank++) {
            const int64_t extent = from->shape[x->rank];
            x->shape[x->rank] = extent > 0 ? extent : -extent * (units + 1) - 1;
        }
        if (!place(t, from->order, x))
            return false;
        TRY(fill_normal(t->stream, x, (uint64_t)i + 1));
    }
    return true;
}

/* In the plan, the weights are constants. */
static bool record(trial *t)
{
    pumice_tensor inputs[MOST_INPUTS];
    memcpy(inputs, t->inputs, sizeof inputs);
    inputs[1].constant = true;
    pumice_tensor y = {0};
    TRY(pumice_graph_begin(t->stream));
    bool recorded = t->c->call(t->stream, t->c, inputs, &y) == PUMICE_OK;
    t->output = y;
    recorded = recorded && place(t, t->c->output_order, &t->output) &&
               pumice_graph_output(t->stream, &y, t->output.strides) == PUMICE_OK;
    return pumice_graph_end(t->stream, &t->graph) == PUMICE_OK && recorded;
}

static bool run_both_ways(trial *t)
{
    TRY(pumice_plan_create(t->stream, t->graph, &t->plan));
    snprintf(t->solver, sizeof t->solver, "%s", pumice_plan_describe(t->plan)->steps[0].solver);
    for (int planned = 0; planned < 2; planned++) {
        const void *output = t->output.data;
        double error = 0;
        TRY(fill_normal(t->stream, &t->output, 0));
        TRY(planned ? pumice_plan_run(t->stream, t->plan, NULL, &t->output.data)
                    : t->c->call(t->stream, t->c, t->inputs, &t->output));
        TRY(pumice_graph_verify(t->stream, t->graph, NULL, &output, SAMPLES, &error));
        t->error = fmax(t->error, error);
    }
    return true;
}

static void run_trial(trial *t)
{
    if (!make_inputs(t) || !record(t) || !run_both_ways(t)) {
        snprintf(t->problem, sizeof t->problem, "%s", pumice_last_error());
        t->error = NAN;
    } else if (!(t->error <= error_bound(t->dtype))) {
        snprintf(t->problem, sizeof t->problem, "the error %.2g is above the bound %.0e", t->error,
                 error_bound(t->dtype));
    }
    pumice_plan_destroy(t->plan);
    pumice_graph_destroy(t->graph);
    pumice_free(t->stream, t->output.data);
    for (int i = 0; i < MOST_INPUTS; i++)
        pumice_free(t->stream, t->inputs[i].data);
}

static void print_json(const char *op, const char *name, const trial *t)
{
    json_object *object = allocated(json_object_new_object());
    json_add_text(object, "device", pumice_device_describe(pumice_stream_device(t->stream))->name);
    json_add_text(object, "op", op);
    json_add_text(object, "case", name);
    json_add_text(object, "dtype", t->c != NULL ? pumice_dtype_name(t->dtype) : NULL);
    json_add_text(object, "solver", *t->solver != '\0' ? t->solver : NULL);
    json_add_number(object, "error", t->error);
    json_object_object_add(object, "ok", json_object_new_boolean(*t->problem == '\0'));
    json_add_text(object, "message", *t->problem != '\0' ? t->problem : NULL);
    json_print(object);
}

static const pumice_dtype dtypes[] = {PUMICE_F32, PUMICE_F16, PUMICE_BF16, PUMICE_F64};

/* Returns how many of its types failed. */
static int run_case(pumice_stream *stream, const test_case *c, bool json)
{
    static trial trials[COUNT_OF(dtypes)];
    int failures = 0;
    if (!json)
        printf("%-10s %-26s", c->op, c->name);
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        trial *t = &trials[i];
        fflush(stdout); /* so that a crash shows where it was */
        *t = (trial){.stream = stream, .c = c, .dtype = dtypes[i]};
        run_trial(t);
        failures += *t->problem != '\0';
        if (json)
            print_json(c->op, c->name, t);
        else if (*t->problem != '\0')
            printf(" %8s", isnan(t->error) ? "FAILED" : "WRONG");
        else
            printf(" %8.1e", t->error);
    }
    if (!json)
        printf("  %s\n", trials[0].solver);
    for (int i = 0; !json && i < COUNT_OF(dtypes); i++)
        if (*trials[i].problem != '\0')
            printf("    %s: %s\n", pumice_dtype_name(dtypes[i]), trials[i].problem);
    return failures;
}

static int run_kernels(pumice_stream *stream, bool json)
{
    static trial t;
    const char *problem = try_kernels(stream);
    t = (trial){.stream = stream, .error = problem != NULL ? NAN : 0};
    snprintf(t.problem, sizeof t.problem, "%s", problem != NULL ? problem : "");
    if (json)
        print_json("kernel", "loop and reduction", &t);
    else
        printf("%-10s %-26s %s%s\n", "kernel", "loop and reduction",
               problem != NULL ? "  FAILED: " : "   exact", t.problem);
    return problem != NULL;
}

static void print_heading(const pumice_device_info *device)
{
    struct utsname system;
    pumice_gpu_runtime runtime;
    uname(&system);
    printf("Pumice %s on %s %s, %s\n", pumice_version(), system.sysname, system.release, system.machine);
    printf("%s: %s, %s, %.1f GiB\n", device->name, device->model, device->isa,
           (double)device->memory_bytes / (1 << 30));
    if (device->wave > 0 &&
        pumice_gpu_runtime_describe(*device->name == 'c' ? "cuda" : "hip", &runtime) == PUMICE_OK)
        printf("driver %s, version %d.%d\ncompiler %s, for %s\n", runtime.driver_path,
               runtime.driver_version.major, runtime.driver_version.minor, runtime.compiler_path,
               device->target);
    printf("\n%-37s", "error against the f64 reference");
    for (int i = 0; i < COUNT_OF(dtypes); i++)
        printf(" %8s", pumice_dtype_name(dtypes[i]));
    printf("  solver of f32\n");
}

static bool is_named(const options *given, const char *op)
{
    bool named = given->word_count == 0;
    for (int i = 0; i < given->word_count; i++)
        named |= strcmp(given->words[i], op) == 0;
    return named;
}

int command_selftest(const options *given)
{
    for (int i = 0; i < given->word_count; i++) {
        bool known = strcmp(given->words[i], "kernel") == 0;
        for (int k = 0; k < test_case_count; k++)
            known |= strcmp(given->words[i], test_cases[k].op) == 0;
        if (!known)
            return complain(STATUS_BAD_INPUT, "selftest has no operation \"%s\"", given->words[i]);
    }
    pumice_stream *stream = NULL;
    if (!open_stream(given, &stream))
        return STATUS_BAD_INPUT;
    if (!given->json)
        print_heading(pumice_device_describe(pumice_stream_device(stream)));
    int checks = is_named(given, "kernel");
    int failures = checks > 0 ? run_kernels(stream, given->json) : 0;
    for (const test_case *c = test_cases; c < test_cases + test_case_count; c++) {
        checks += is_named(given, c->op) ? COUNT_OF(dtypes) : 0;
        failures += is_named(given, c->op) ? run_case(stream, c, given->json) : 0;
    }
    if (!given->json)
        printf("\n%d of %d checks passed\n", checks - failures, checks);
    pumice_stream_destroy(stream);
    return failures > 0 ? STATUS_FAILED : STATUS_RIGHT;
}
