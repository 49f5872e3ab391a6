/* The solvers' view of a convolution: three axes, and an input whose channels are adjacent. */
#include "base/size.h"
#include "base/status.h"
#include "nn/conv/conv.h"
#include "op/tensor.h"

/* A pass copies about this much of x, and at least one image. */
enum { PASS_BYTES = 2 << 20 };

static bool needs_copy(const pumice_tensor *x)
{
    return x->shape[1] > 1 && x->strides[1] != 1 && tensor_count(x) > 0;
}

void conv_describe(const node *n, conv_problem *c)
{
    const conv_settings *o = NODE_ATTRIBUTES(const conv_settings, n);
    const pumice_tensor *w = &n->inputs[1];
    pumice_tensor x = n->inputs[0];
    *c = (conv_problem){.images = x.shape[0],
                        .groups = o->groups,
                        .channels = w->shape[1],
                        .filters = w->shape[0] / o->groups,
                        .taps = 1,
                        .pixels = 1};
    if (needs_copy(&x)) {
        tensor_make_channels_last(&x);
        const int64_t image_bytes = x.strides[0] * dtype_size(x.dtype);
        c->copy_bytes = whole_lines((size_t)max64(PASS_BYTES, image_bytes));
        c->images = min64((int64_t)c->copy_bytes / image_bytes, x.shape[0]);
        /* Equal passes let one blocking serve them all. */
        while (x.shape[0] % c->images != 0)
            c->images--;
    }
    c->image_stride = x.strides[0];
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++) {
        const int axis = i + x.rank - PUMICE_MAX_SPATIAL;
        c->axes[i] = axis < 2
                         ? (conv_axis){1, 1, 1, 1, 1, 0, 0, 0}
                         : (conv_axis){x.shape[axis],       n->output.shape[axis], w->shape[axis],
                                       o->stride[axis - 2], o->dilation[axis - 2], o->pad_before[axis - 2],
                                       x.strides[axis],     w->strides[axis]};
        c->taps *= c->axes[i].window;
        c->pixels *= c->axes[i].output;
    }
}

void conv_count_passes(const node *n, const conv_problem *c, solution *s)
{
    s->workspace_bytes += c->copy_bytes;
    s->seconds *= (double)n->output.shape[0] / (double)c->images;
}

static void keep_images(pumice_tensor *t, int64_t first, int64_t count)
{
    t->data = element_at(t->data, t->dtype, first * t->strides[0]);
    t->shape[0] = count;
}

pumice_status conv_run_passes(pumice_stream *stream, const node *n, const conv_problem *c, const solution *s,
                              const void *packed, void *workspace,
                              pumice_status (*run)(pumice_stream *, const node *, const solution *,
                                                   const void *, void *))
{
    if (c->copy_bytes == 0)
        return run(stream, n, s, packed, workspace);
    for (int64_t first = 0; first < n->output.shape[0]; first += c->images) {

        node pass = *n;
        keep_images(&pass.inputs[0], first, c->images);
        keep_images(&pass.output, first, c->images);
        for (int i = n->own_inputs; i < n->input_count; i++)
            keep_images(&pass.inputs[i], first, c->images);
        const pumice_tensor source = pass.inputs[0];
        pass.inputs[0].data = workspace;
        tensor_make_channels_last(&pass.inputs[0]);
        program_run_tensors(stream, s->workers, &program_copy, &source, 0, NULL, &pass.inputs[0]);
        TRY(run(stream, &pass, s, packed, (char *)workspace + c->copy_bytes));
    }
    return PUMICE_OK;
}

void conv_copy_filter(const node *n, const conv_problem *c, int64_t filter, int64_t first_tap, int64_t taps,
                      int64_t channel, int64_t channels, const block *to)
{
    const pumice_tensor *w = &n->inputs[1];
    int64_t even = 1; /* taps in a row that are evenly spaced */
    int64_t stride = 0;
    for (int i = WIDTH;
         i >= DEPTH && (even == 1 || c->axes[i].window == 1 || c->axes[i].w_stride == stride * even); i--) {
        stride = even == 1 ? c->axes[i].w_stride : stride;
        even *= c->axes[i].window;
    }
    for (int64_t done = 0, count = 0; done < taps && channels > 0; done += count) {
        int64_t tap = first_tap + done;
        count = min64(taps - done, even - tap % even);
        int64_t offset = filter * w->strides[0] + channel * w->strides[1];
        for (int i = WIDTH; tap > 0; tap /= c->axes[i--].window)
            offset += tap % c->axes[i].window * c->axes[i].w_stride;
        block part = *to;
        part.data = element_at(to->data, to->dtype, done * to->row_stride);
        block_copy(&(block){element_at(w->data, w->dtype, offset), w->dtype, stride, w->strides[1]}, &part,
                   count, channels);
    }
}
