/* The portable solver of reductions, in f64. Few outputs of many terms take two passes. */
#include "nn/pointwise/portable.h"

#include "base/size.h"
#include "base/status.h"
#include "nn/reduce/careful_sum.h"
#include "nn/reduce/reduce.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

enum { ENOUGH_INDICES = 4096, FEWEST_PART_TERMS = 1024 };

/* `direction` is 1 for the maximum, -1 for the minimum and otherwise 0. */
PUMICE_STRUCT(reduction, {
    int32_t direction;
    int32_t multiplies;
    double identity;
    double divisor;
    elements x;
    elements y;
    walk x_outputs;
    walk y_outputs;
    walk runs;
    int64_t run_length;
    int64_t run_stride;
    int64_t terms;
    int64_t part_terms;
});

PUMICE_KERNEL(reduce_part, (part, output), ((reduction, r)), {
    const int64_t start = walk_offset(&r.x_outputs, output);
    const int64_t first = part * r.part_terms;
    const int64_t end = r.terms - first < r.part_terms ? r.terms : first + r.part_terms;
    careful_sum value = {r.identity, 0};
    for (int64_t position = first; position < end;) {
        const int64_t run = start + walk_offset(&r.runs, position / r.run_length);
        for (int64_t i = position % r.run_length; i < r.run_length && position < end; i++, position++) {
            const double term = element_get(r.x, run + i * r.run_stride);
            if (r.multiplies)
                value.total *= term;
            else if (r.direction == 0)
                careful_add(&value, term);
            else if (term != term || term * r.direction > value.total * r.direction)
                value.total = term;
        }
    }
    element_put(r.y, walk_offset(&r.y_outputs, output) + part, value.total / r.divisor);
});

static int64_t part_count(const node *n)
{
    const int64_t outputs = tensor_count(&n->output);
    return max64(1, min64(ENOUGH_INDICES / outputs, tensor_count(n->inputs) / outputs / FEWEST_PART_TERMS));
}

static const char *prepare(const node *n, solution *s)
{
    const int64_t parts = part_count(n);
    s->seconds = (double)tensor_count(n->inputs) * 2e-9;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    s->workspace_bytes = parts > 1 ? (size_t)(parts * tensor_count(&n->output)) * sizeof(double) : 0;
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed;
    const reduce_attributes what = *NODE_ATTRIBUTES(const reduce_attributes, n);
    const pumice_tensor *tensors[] = {n->inputs, &n->output};
    loop_nest kept;
    loop_nest runs;
    loops_make(2, tensors, ~what.axes, &kept);
    loops_make(1, tensors, what.axes, &runs);
    const int64_t outputs = loops_count(&kept);
    const int64_t terms = loops_count(&runs);
    const int64_t parts = part_count(n);
    const loop inner = loops_take_innermost(&runs);
    reduction last = {.direction = (what.mode == PUMICE_REDUCE_MAX) - (what.mode == PUMICE_REDUCE_MIN),
                      .multiplies = what.mode == PUMICE_REDUCE_PRODUCT,
                      .identity = reduce_identity(what.mode),
                      .divisor = what.mode == PUMICE_REDUCE_MEAN ? (double)terms : 1,
                      .x = elements_of(n->inputs),
                      .y = elements_of(&n->output),
                      .x_outputs = walk_of(&kept, 0),
                      .y_outputs = walk_of(&kept, 1),
                      .runs = walk_of(&runs, 0),
                      .run_length = inner.extent,
                      .run_stride = inner.strides[0],
                      .terms = terms,
                      .part_terms = ceil_div(terms, parts)};
    if (parts > 1) {
        reduction first = last;
        first.divisor = 1;
        first.y = last.x = (elements){workspace, PUMICE_F64};
        first.y_outputs = last.x_outputs = (walk){1, {outputs}, {parts}};
        last.runs = (walk){0};
        last.run_stride = 1;
        last.run_length = last.terms = last.part_terms = parts;
        TRY(KERNEL_FOR(stream, s->workers, reduce_part, (parts, outputs), .r = first));
    }
    return KERNEL_FOR(stream, s->workers, reduce_part, (1, outputs), .r = last);
}

KERNEL_LIST(list_kernels, reduce_part)

const solver reduce_portable_solver = {
    .name = "portable", .prepare = prepare, .run = run, .list_kernels = list_kernels};
