/* Measuring errors, and checking a call under every solver. */
#include "harness.h"

#include "op/record.h"
#include "op/solver.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_OUTPUTS = 64 };

void expect_status(pumice_status status, pumice_status wanted, const char *text, const char *file, int line)
{
    if (status == wanted && strstr(pumice_last_error(), text) != NULL)
        return;
    print_error("wanted status %d \"%s\", but got %d \"%s\"\n", wanted, text, status,
                status != PUMICE_OK ? pumice_last_error() : "");
    _fail(file, line);
}

double error_bound(pumice_dtype dtype)
{
    return dtype == PUMICE_F64 ? 1e-14 : dtype == PUMICE_F32 ? 2e-6 : dtype == PUMICE_F16 ? 1e-3 : 5e-3;
}

static bool same_value(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static double within_range_of(pumice_dtype dtype, double value)
{
    double stored = 0;
    element_store(&stored, dtype, 0, value);
    const double rounded = element_load(&stored, dtype, 0);
    return fabs(rounded - value) <= error_bound(dtype) * fabs(value) ? value : rounded;
}

double tensor_error(const pumice_tensor *out, const pumice_tensor *reference, const double *magnitudes)
{
    assert_true(tensor_same_shape(out, reference));
    const int64_t count = tensor_count(out);
    double errors = 0;
    double sizes = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = test_get(out, i);
        const double wanted = within_range_of(out->dtype, test_get(reference, i));
        if (!isfinite(value) || !isfinite(wanted)) {
            if (!same_value(value, wanted))
                return INFINITY;
            continue;
        }
        const bool by_terms = count < FEW_OUTPUTS && magnitudes != NULL && isfinite(magnitudes[i]);
        const double size = by_terms ? fmax(magnitudes[i], fabs(wanted)) : wanted;
        errors += (value - wanted) * (value - wanted);
        sizes += size * size;
    }
    return errors == 0 ? 0 : sqrt(errors / sizes);
}

void assert_values(const pumice_tensor *t, const double *expected, double tolerance)
{
    for (int64_t i = 0, count = tensor_count(t); i < count; i++) {
        const double value = test_get(t, i);
        if (!same_value(value, expected[i]) &&
            !(isfinite(expected[i]) && fabs(value - expected[i]) <= tolerance * fabs(expected[i])))
            fail_msg("element %lld is %.17g, not %.17g", (long long)i, value, expected[i]);
    }
}

typedef struct trial {
    test_call call;
    const void *context;
    pumice_tensor y, reference, first; /* `first` keeps the result from one thread */
    double magnitudes[FEW_OUTPUTS];
    double bound;
    char label[256];
} trial;

static pumice_status call_with(const trial *t, const char *solver_name, int threads, pumice_tensor y)
{
    pumice_stream *stream = test_stream(threads);
    test_poison(&y);
    assert_ok(pumice_stream_force_solver(stream, solver_name));
    const pumice_status status = t->call(stream, t->context, &y);
    assert_ok(pumice_stream_force_solver(stream, NULL));
    return status;
}

/* Only a node knows the magnitudes of its terms, so the call is recorded. */
static void find_magnitudes(trial *t)
{
    pumice_stream *stream = test_stream(1);
    pumice_graph *graph = NULL;
    assert_ok(pumice_graph_begin(stream));
    const pumice_status status = t->call(stream, t->context, &t->y);
    assert_ok(pumice_graph_end(stream, &graph));
    for (int64_t i = 0; graph->node_count == 1 && i < tensor_count(&graph->nodes->output); i++) {
        int64_t index[PUMICE_MAX_RANK];
        tensor_index(&graph->nodes->output, i, index);
        node_reference(graph->nodes, index, &t->magnitudes[i]);
    }
    pumice_graph_destroy(graph);
    assert_ok(status);
}

/* False if the solver declines. */
static bool check_solver(const trial *t, const char *name)
{
    const char *shown = name != NULL ? name : "the usual solver";
    const size_t bytes = (size_t)dtype_size(t->y.dtype);
    const int64_t count = tensor_count(&t->y);
    const pumice_status status = call_with(t, name, 1, t->y);
    if (status == PUMICE_UNSUPPORTED && name != NULL)
        return false;
    if (status != PUMICE_OK)
        fail_msg("%s: %s fails: %s", t->label, shown, pumice_last_error());
    const double error = tensor_error(&t->y, &t->reference, t->magnitudes);
    if (!(error <= t->bound))
        fail_msg("%s: %s errs by %g, over %g, in %s %s", t->label, shown, error, t->bound,
                 pumice_dtype_name(t->y.dtype), shape_text(&t->y).text);

    for (int64_t i = 0; i < count; i++)
        memcpy(element_at(t->first.data, t->y.dtype, i), test_element(&t->y, i), bytes);
    assert_ok(call_with(t, name, 3, t->y));
    for (int64_t i = 0; i < count; i++)
        if (memcmp(element_at(t->first.data, t->y.dtype, i), test_element(&t->y, i), bytes) != 0 &&
            !(isnan(test_get(&t->first, i)) && isnan(test_get(&t->y, i))))
            fail_msg("%s: %s gives %a at element %lld on one thread, but %a on three", t->label, shown,
                     test_get(&t->first, i), (long long)i, test_get(&t->y, i));
    return true;
}

uint64_t check_solvers(const op_row *op, test_call call, const void *context, const pumice_tensor *y,
                       double bound, const char *label, ...)
{
    trial t = {.call = call,
               .context = context,
               .y = *y,
               .reference = test_output(NULL, PUMICE_F64, y->rank, y->shape, FORM_DENSE),
               .first = test_output(NULL, y->dtype, y->rank, y->shape, FORM_DENSE),
               .bound = bound};
    va_list arguments;
    va_start(arguments, label);
    (void)vsnprintf(t.label, sizeof t.label, label, arguments);
    va_end(arguments);

    if (call_with(&t, reference_solver.name, 1, t.reference) != PUMICE_OK)
        fail_msg("%s: the reference fails: %s", t.label, pumice_last_error());
    if (tensor_count(y) < FEW_OUTPUTS)
        find_magnitudes(&t);
    uint64_t ran = 0;
    for (int i = 0; solvers_on(op, test_gpu())[i] != NULL; i++)
        ran |= (uint64_t)check_solver(&t, solvers_on(op, test_gpu())[i]->name) << i;
    check_solver(&t, NULL);
    return tensor_count(y) > 0 ? ran : 0;
}

uint64_t solver_bits(const op_row *op, const char *name)
{
    uint64_t bits = 0;
    for (int i = 0; solvers_on(op, test_gpu())[i] != NULL; i++)
        bits |= (uint64_t)(name == NULL || strcmp(name, solvers_on(op, test_gpu())[i]->name) == 0) << i;
    assert_true(bits != 0);
    return bits;
}
