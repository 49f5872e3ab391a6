/* Depthwise convolution on a GPU, and any other whose groups are small. */
#include "base/status.h"
#include "nn/conv/conv.h"
#include "nn/conv/kernels/problem.h"
#include "nn/matmul/tiles.h"
#include "op/tensor.h"

/* One accumulator of 16-bit inputs stays accurate up to MOST_TERMS. */
enum { THREADS = 256, MOST_TERMS = 1 << 17 };

static void name_kernel(const gpu_kernel *kernel, FILE *text)
{
    const program_form *form = kernel->detail;
    fprintf(text, "depthwise_%s%s", kernel->settings[1] ? "" : "gather_",
            pumice_dtype_name(kernel->settings[0]));
    if (form->types[0] != kernel->settings[0])
        fprintf(text, "_to_%s", pumice_dtype_name(form->types[0]));
    program_name(kernel, text);
}

/* The one that gathers and the wide one. Only a run knows the alignment, so it needs both. */
static void kernels_for(pumice_dtype dtype, const program_form *form, gpu_kernel *kernels)
{
    static const gpu_template from = {
        "nn/conv/kernels/depthwise.h", {"ELEMENT", "WIDE"}, name_kernel, program_write};
    for (int wide = 0; wide < 2; wide++) {
        kernels[wide] = (gpu_kernel){.from = &from, .threads = THREADS, .settings = {dtype, wide}};
        kernel_take_program(&kernels[wide], form);
    }
}

/* The weights with their filters adjacent, then their channels, then their taps. */
static pumice_tensor packed_weights(const node *n, const void *data)
{
    pumice_tensor w = n->inputs[1];
    w.data = (void *)data;
    w.strides[0] = 1;
    w.strides[1] = slices_pitch(w.shape[0]);
    int64_t stride = w.strides[1] * w.shape[1];
    for (int axis = w.rank - 1; axis > 1; stride *= w.shape[axis--])
        w.strides[axis] = stride;
    return w;
}

static const char *prepare(const node *n, solution *s)
{
    conv_problem c;
    conv_describe_in_place(n, &c);
    if (c.taps * c.channels > MOST_TERMS)
        return "its sums would be too long to stay accurate";
    const pumice_tensor w = packed_weights(n, NULL);
    s->packed_bytes = tensor_bytes(&w);
    const double terms = (double)(c.taps * c.channels);
    const int64_t lanes = c.channels * c.filters == 1 ? 1 : round_up(c.filters, VECTOR_FOR(n->output.dtype));
    const double sums = (double)RANKED_PIXELS * (double)(c.groups * lanes);
    /* A thread reads its terms one after another, at about a microsecond each. */
    s->seconds = GPU_LAUNCH_SECONDS + 1e-6 * terms + 2 * sums * terms / (4e10 * s->gpu->multiprocessors);
    return NULL;
}

static pumice_status pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    (void)s;
    const pumice_tensor w = packed_weights(n, packed);
    return copy_launch(stream, &n->inputs[1], &w);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)s, (void)workspace;
    const pumice_tensor *x = &n->inputs[0];
    conv_problem c;
    conv_describe_in_place(n, &c);
    const bool in_step = c.channels * c.filters == 1;
    const int64_t sets = in_step ? 1 : c.groups;
    const bool wide = in_step && c.groups % VECTOR_FOR(n->output.dtype) == 0 && lies_in_chunks(x, 1) &&
                      is_on_chunk(x->data);
    const int64_t strips = ceil_div(c.axes[WIDTH].output, PIXELS_FOR(wide));
    depthwise_arguments p = {.x = x->data,
                             .weights = packed,
                             .pitch = slices_pitch(n->output.shape[1]),
                             .channels = c.channels,
                             .filters = in_step ? c.groups : c.filters,
                             .image_stride = c.image_stride,
                             .set_stride = c.channels * x->strides[1],
                             .channel_stride = x->strides[1],
                             .filter_stride = in_step ? x->strides[1] : 0,
                             .strips = divider_of(strips),
                             .together = divider_of(x->strides[1] > c.axes[WIDTH].x_stride ? strips : 1)};
    p.set_vectors = divider_of(ceil_div(p.filters, VECTOR_FOR(n->output.dtype)));
    p.vectors = divider_of(sets * p.set_vectors.value);
    p.items = c.images * c.pixels / c.axes[WIDTH].output * strips * p.vectors.value;
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++) {
        const conv_axis *a = &c.axes[i];
        p.axes[i] = (depthwise_axis){divider_of(a->output), a->input, a->window,  a->stride,
                                     a->dilation,           a->pad,   a->x_stride};
    }
    program_form form;
    epilogue_describe(n, 1, &form, &p.e);
    gpu_kernel kernels[2];
    kernels_for(x->dtype, &form, kernels);
    TRY(gpu_require(stream, COUNT_OF(kernels), kernels));

    return gpu_launch(stream, &kernels[wide], ceil_div(p.items, THREADS), &p);
}

static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    (void)gpu;
    for (pumice_dtype dtype = PUMICE_F32; dtype <= PUMICE_BF16; dtype++) {
        const program_form form = epilogue_usual_form(dtype);
        gpu_kernel kernels[2];
        kernels_for(dtype, &form, kernels);
        TRY(gpu_batch_add(batch, COUNT_OF(kernels), kernels));
    }
    return PUMICE_OK;
}

const solver conv_gpu_depthwise = {
    .name = "depthwise", .prepare = prepare, .pack = pack, .run = run, .list_kernels = list_kernels};
