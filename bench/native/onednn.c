/* oneDNN's matmul and convolution, with primitives, layouts and scratch memory all prepared beforehand. */
#include "jobs.h"

#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SOURCE, WEIGHTS, RESULT, SCRATCH, ARGUMENTS };

typedef struct {
    job base;
    dnnl_primitive_t primitive;
    dnnl_memory_t given[SCRATCH]; /* the caller's tensors */
    dnnl_exec_arg_t arguments[ARGUMENTS];
} onednn_job;

/* The operands as the caller has them, and as the primitive is asked to take them. */
typedef struct {
    void *data[SCRATCH];
    dnnl_memory_desc_t given[SCRATCH], asked[SCRATCH];
} operands;

static dnnl_engine_t engine;
static dnnl_stream_t queue;
static dnnl_primitive_attr_t attributes;

/* A call that fails here is a fault of the benchmark's. */
static void must(dnnl_status_t status)
{
    if (status != dnnl_success) {
        (void)fprintf(stderr, "oneDNN failed with status %d\n", (int)status);
        abort();
    }
}

const char *onednn_start(void)
{
    static char text[40];
    must(dnnl_engine_create(&engine, dnnl_cpu, 0));
    must(dnnl_stream_create(&queue, engine, dnnl_stream_default_flags));
    must(dnnl_primitive_attr_create(&attributes));
    must(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    const dnnl_version_t *version = dnnl_version();
    (void)snprintf(text, sizeof text, "oneDNN %d.%d.%d", version->major, version->minor, version->patch);
    return text;
}

static void describe(operands *o, int which, const pumice_tensor *t, bool any_layout)
{
    const dnnl_data_type_t type = t->dtype == PUMICE_BF16 ? dnnl_bf16 : dnnl_f32;
    dnnl_dims_t shape = {0};
    dnnl_dims_t strides = {0};
    memcpy(shape, t->shape, sizeof t->shape);
    memcpy(strides, t->strides, sizeof t->strides);
    o->data[which] = t->data;
    must(dnnl_memory_desc_create_with_strides(&o->given[which], t->rank, shape, type, strides));
    must(any_layout
             ? dnnl_memory_desc_create_with_tag(&o->asked[which], t->rank, shape, type, dnnl_format_tag_any)
             : dnnl_memory_desc_clone(&o->asked[which], o->given[which]));
}

static void reorder(dnnl_memory_t from, dnnl_memory_t to)
{
    if (from == to)
        return;
    const_dnnl_memory_desc_t from_layout = NULL;
    const_dnnl_memory_desc_t to_layout = NULL;
    dnnl_primitive_desc_t description = NULL;
    dnnl_primitive_t primitive = NULL;
    must(dnnl_memory_get_memory_desc(from, &from_layout));
    must(dnnl_memory_get_memory_desc(to, &to_layout));
    must(dnnl_reorder_primitive_desc_create(&description, from_layout, engine, to_layout, engine, NULL));
    must(dnnl_primitive_create(&primitive, description));
    must(dnnl_primitive_execute(primitive, queue, 2,
                                (dnnl_exec_arg_t[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}));
    dnnl_primitive_destroy(primitive);
    dnnl_primitive_desc_destroy(description);
}

static int run(job *base)
{
    const onednn_job *j = (const onednn_job *)base;
    return (int)dnnl_primitive_execute(j->primitive, queue, ARGUMENTS, j->arguments);
}

static void release(job *base)
{
    onednn_job *j = (onednn_job *)base;
    reorder(j->arguments[RESULT].memory, j->given[RESULT]);
    for (int i = 0; i < ARGUMENTS; i++) {
        if (i != SCRATCH && j->given[i] != j->arguments[i].memory)
            dnnl_memory_destroy(j->given[i]);
        dnnl_memory_destroy(j->arguments[i].memory);
    }
    dnnl_primitive_destroy(j->primitive);
}

static void bind_arguments(onednn_job *j, dnnl_primitive_desc_t description, const operands *o)
{
    static const int names[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD};
    for (int i = 0; i < ARGUMENTS; i++) {
        const_dnnl_memory_desc_t chosen =
            dnnl_primitive_desc_query_md(description, dnnl_query_exec_arg_md, names[i]);
        j->arguments[i].arg = names[i];
        if (i != SCRATCH)
            must(dnnl_memory_create(&j->given[i], o->given[i], engine, o->data[i]));
        if (i != SCRATCH && dnnl_memory_desc_equal(chosen, o->given[i]))
            j->arguments[i].memory = j->given[i];
        else
            must(dnnl_memory_create(&j->arguments[i].memory, chosen, engine, DNNL_MEMORY_ALLOCATE));
    }
    reorder(j->given[SOURCE], j->arguments[SOURCE].memory);
    reorder(j->given[WEIGHTS], j->arguments[WEIGHTS].memory);
}

/* Consumes its arguments. `description` is NULL where oneDNN declined. */
static job *create(dnnl_primitive_desc_t description, operands *o)
{
    onednn_job *j = description ? malloc(sizeof *j) : NULL;
    if (j) {
        j->base = (job){run, release};
        must(dnnl_primitive_create(&j->primitive, description));
        bind_arguments(j, description, o);
    }
    dnnl_primitive_desc_destroy(description);
    for (int i = 0; i < SCRATCH; i++) {
        dnnl_memory_desc_destroy(o->given[i]);
        dnnl_memory_desc_destroy(o->asked[i]);
    }
    return (job *)j;
}

job *onednn_matmul_job(const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y)
{
    operands o;
    describe(&o, SOURCE, a, false);
    describe(&o, WEIGHTS, b, b->constant);
    describe(&o, RESULT, y, false);
    dnnl_primitive_desc_t description = NULL;
    dnnl_matmul_primitive_desc_create(&description, engine, o.asked[SOURCE], o.asked[WEIGHTS], NULL,
                                      o.asked[RESULT], attributes);
    return create(description, &o);
}

/* oneDNN takes grouped weights as [groups, K / groups, C / groups, window...]. */
static pumice_tensor split_groups(const pumice_tensor *weights, int64_t groups)
{
    pumice_tensor split = *weights;
    if (groups > 1) {
        memcpy(split.shape + 1, weights->shape, weights->rank * sizeof(int64_t));
        memcpy(split.strides + 1, weights->strides, weights->rank * sizeof(int64_t));
        split.rank++;
        split.shape[0] = groups;
        split.shape[1] /= groups;
        split.strides[0] *= split.shape[1];
    }
    return split;
}

job *onednn_conv_job(const pumice_tensor *x, const pumice_tensor *weights, const pumice_tensor *y,
                     const int64_t *stride, const int64_t *dilation, const int64_t *pad_before,
                     const int64_t *pad_after, bool own_layout)
{
    const pumice_tensor grouped = split_groups(weights, x->shape[1] / weights->shape[1]);
    operands o;
    describe(&o, SOURCE, x, own_layout);
    describe(&o, WEIGHTS, &grouped, true);
    describe(&o, RESULT, y, own_layout);
    dnnl_dims_t gaps = {0};
    for (int axis = 0; axis < x->rank - 2; axis++)
        gaps[axis] = dilation[axis] - 1;
    dnnl_primitive_desc_t description = NULL;
    dnnl_convolution_forward_primitive_desc_create(
        &description, engine, dnnl_forward_inference, dnnl_convolution_auto, o.asked[SOURCE],
        o.asked[WEIGHTS], NULL, o.asked[RESULT], stride, gaps, pad_before, pad_after, attributes);
    return create(description, &o);
}
