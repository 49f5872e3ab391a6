/* Measuring a run's outputs against the graph's nodes, done one by one in f64. */
#include "base/size.h"
#include "base/status.h"
#include "graph/plan.h"
#include "graph/view.h"
#include "op/host.h"
#include "runtime/cpu/parallel.h"
#include "runtime/stream.h"

#include <math.h>
#include <stdlib.h>

/* FEW_ELEMENTS is where an error relative to the result itself stops meaning anything: a lone sum may
 * cancel to nearly zero. */
enum { FEW_ELEMENTS = 64, PARTS = 64 };

/* A value as the reference sees it. */
typedef struct evaluated {
    pumice_tensor whole; /* with data only while something is still to read it */
    bool needed;         /* by another node, and so computed in full */
    int last_node;       /* that reads it, directly or by sampling its reader */
} evaluated;

typedef struct verification {
    const void *const *inputs;
    const void *const *outputs;
    int64_t samples;
    evaluated *values;
    pumice_stream *host; /* does the work */
    host_copies copies;
    double error;
} verification;

/* Squares are summed in long double, in which those of any double fit. */
typedef struct comparison {
    const node *source;     /* gives the expected elements */
    pumice_tensor expected; /* a view of the source's output, which is dense */
    pumice_tensor actual;
    int64_t count, samples;
    long double squared_error[PARTS], squared_scale[PARTS];
} comparison;

/* One position from each of `samples` even ranges. The first and last elements are always among them. */
static int64_t sample_position(const comparison *c, int64_t sample)
{
    const int64_t start = even_split(c->count, c->samples, sample);
    const int64_t width = even_split(c->count, c->samples, sample + 1) - start;
    if (sample == c->samples - 1)
        return c->count - 1;
    uint64_t hash = (uint64_t)sample * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return start + (int64_t)((hash >> 8) % (uint64_t)width);
}

static double round_to(pumice_dtype dtype, double exact)
{
    double element = 0;
    element_store(&element, dtype, 0, exact);
    return element_load(&element, dtype, 0);
}

static void compare_part(void *context, int64_t part, int worker)
{
    (void)worker;
    comparison *c = context;
    const int64_t end = even_split(c->samples, PARTS, part + 1);
    for (int64_t sample = even_split(c->samples, PARTS, part); sample < end; sample++) {
        int64_t index[PUMICE_MAX_RANK];
        int64_t source_index[PUMICE_MAX_RANK];
        double magnitude = 0;
        tensor_index(&c->actual, sample_position(c, sample), index);
        tensor_index(&c->source->output, c->expected.offset + tensor_offset(&c->expected, index),
                     source_index);
        const double expected = node_reference(c->source, source_index, &magnitude);
        const double rounded = round_to(c->actual.dtype, expected);
        const double actual = tensor_load(&c->actual, index);
        if (isfinite(actual) && isfinite(expected)) {
            const long double difference = (long double)actual - expected;
            const long double scale = c->count < FEW_ELEMENTS && isfinite(magnitude) ? magnitude : expected;
            c->squared_error[part] += difference * difference;
            c->squared_scale[part] += scale * scale;
        } else if (actual != rounded && !(isnan(actual) && isnan(rounded))) {
            c->squared_error[part] = INFINITY;
        }
    }
}

/* `copy` is the node that writes an output. */
static pumice_status compare_output(const draft *d, verification *v, node *copy)
{
    comparison c = {.source = copy, .expected = copy->inputs[0], .actual = copy->output};
    const int number = value_of(d, &copy->output)->port - d->input_count;
    TRY(port_bind(d->stream, "graph_verify", "output", number, v->outputs, &c.actual));
    TRY(host_fetch(&v->copies, &c.actual));
    if (c.expected.id != 0) {
        c.source = &d->nodes[value_of(d, &c.expected)->producer];
    } else {
        tensor_make_dense(&c.expected, NULL);
        c.expected.offset = 0;
    }
    c.count = tensor_count(&c.actual);
    c.samples = v->samples == 0 ? c.count : min64(c.count, v->samples);
    cpu_parallel(v->host, stream_settings_of(v->host)->threads, PARTS, compare_part, &c);

    long double error = 0;
    long double scale = 0;
    for (int part = 0; part < PARTS; part++) {
        error += c.squared_error[part];
        scale += c.squared_scale[part];
    }
    if (error > 0)
        v->error = fmax(v->error, (double)sqrtl(error / scale));
    return PUMICE_OK;
}

static pumice_status evaluate_whole(const draft *d, pumice_stream *host, const node *n, pumice_tensor *whole)
{
    if (!value_of(d, &n->output)->rounds)
        whole->dtype = PUMICE_F64;
    TRY(device_alloc(pumice_stream_device(host), tensor_bytes(whole), &whole->data));
    node precise = *n;
    precise.output = *whole;
    const solution s = {.solver = &reference_solver, .workers = stream_settings_of(host)->threads};
    return reference_solver.run(host, &precise, &s, NULL, NULL);
}

static bool writes_output(const draft *d, const node *n)
{
    return value_of(d, &n->output)->port != NONE;
}

static void find_lifetimes(const draft *d, evaluated *values)
{
    for (int i = 0; i < d->node_count; i++) {
        const node *reader = &d->nodes[i];
        if (writes_output(d, reader)) {
            const value *source = value_of(d, &reader->inputs[0]);
            if (source == NULL || source->producer == NONE)
                continue;
            reader = &d->nodes[source->producer];
        }
        for (const pumice_tensor *t = reader->inputs; t < reader->inputs + reader->input_count; t++) {
            if (t->id == 0)
                continue;
            values[value_number(t)].needed = true;
            values[value_number(t)].last_node = i;
        }
    }
}

static void release_value(const verification *v, evaluated *e)
{
    device_free(pumice_stream_device(v->host), e->whole.data);
    e->whole.data = NULL;
}

static pumice_status visit_node(draft *d, verification *v, int i)
{
    node *n = &d->nodes[i];
    int read[NODE_MAX_INPUTS];
    int read_count = 0;
    for (pumice_tensor *t = n->inputs; t < n->inputs + n->input_count; t++) {
        const value *source = value_of(d, t);
        if (source == NULL)
            TRY(host_fetch(&v->copies, t));
        if (source == NULL || (source->port == NONE && writes_output(d, n)))
            continue;
        if (source->port == NONE)
            read[read_count++] = value_number(t);
        const pumice_tensor *whole = &v->values[value_number(t)].whole;
        t->dtype = whole->dtype;
        t->data = element_at(whole->data, t->dtype, t->offset);
        t->id = 0;
    }
    if (writes_output(d, n))
        return compare_output(d, v, n);
    evaluated *result = &v->values[value_number(&n->output)];
    if (result->needed)
        TRY(evaluate_whole(d, v->host, n, &result->whole));
    for (int k = 0; k < read_count; k++)
        if (v->values[read[k]].last_node == i)
            release_value(v, &v->values[read[k]]);
    return PUMICE_OK;
}

static pumice_status visit_nodes(draft *d, verification *v)
{
    for (int i = 0; i < d->value_count; i++) {
        const int port = d->values[i].port;
        v->values[i].whole = d->values[i].whole;
        if (port == NONE || port >= d->input_count)
            continue;
        TRY(port_bind(d->stream, "graph_verify", "input", port, v->inputs, &v->values[i].whole));
        TRY(host_fetch(&v->copies, &v->values[i].whole));
    }
    find_lifetimes(d, v->values);
    for (int i = 0; i < d->node_count; i++)
        TRY(visit_node(d, v, i));
    return PUMICE_OK;
}

static pumice_status verify_draft(draft *d, void *context)
{
    verification *v = context;
    for (int i = 0; i < d->node_count; i++)
        if (node_has_side_effects(&d->nodes[i]))
            return fail(PUMICE_UNSUPPORTED,
                        "graph_verify: call %d (%s) writes to storage, so what the run read may be gone", i,
                        d->nodes[i].op->name);
    remove_dead_nodes(d);
    TRY(array_alloc((size_t)d->value_count, sizeof *v->values, &v->values));
    v->copies.stream = d->stream;
    pumice_status status = host_stream_begin(d->stream, &v->host);
    if (status == PUMICE_OK)
        status = visit_nodes(d, v);
    for (int i = 0; i < d->value_count; i++)
        if (d->values[i].port == NONE)
            release_value(v, &v->values[i]);
    free(v->values);
    host_release(&v->copies);
    host_stream_end(d->stream, v->host);
    return status;
}

pumice_status pumice_graph_verify(pumice_stream *stream, const pumice_graph *graph, const void *const *inputs,
                                  const void *const *outputs, int64_t samples, double *error)
{
    if (error == NULL)
        return fail(PUMICE_INVALID, "graph_verify: the place for the error is NULL");
    if (samples < 0)
        return fail(PUMICE_INVALID, "graph_verify: samples is %" PRId64 "; it must not be negative", samples);
    verification v = {.inputs = inputs, .outputs = outputs, .samples = samples};
    TRY(with_draft("graph_verify", stream, graph, verify_draft, &v));
    *error = v.error;
    return PUMICE_OK;
}
