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

static void describe(const node *n, bool may_copy, conv_problem *c)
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
    if (may_copy && needs_copy(&x)) {
        tensor_make_channels_last(&x);
        const int64_t image_bytes = x.strides[0] * dtype_size(x.dtype);
        c->copy_bytes = whole_lines((size_t)max64(PASS_BYTES, image_bytes));
        /* Equal passes let one blocking serve them all. */
        c->images = largest_divisor(x.shape[0], (int64_t)c->copy_bytes / image_bytes);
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

void conv_describe(const node *n, conv_problem *c)
{
    describe(n, true, c);
}

void conv_describe_in_place(const node *n, conv_problem *c)
{
    describe(n, false, c);
}

void conv_count_passes(const node *n, const conv_problem *c, solution *s)
{
    s->workspace_bytes += c->copy_bytes;
    s->seconds *= (double)n->output.shape[0] / (double)c->images;
    const double transposed = (c->copy_bytes > 0 ? (double)tensor_count(&n->inputs[0]) : 0) +
                              (needs_copy(&n->output) ? (double)tensor_count(&n->output) : 0);
    s->seconds += transposed * 2e-10;
}

static void keep_images(pumice_tensor *t, int64_t first, int64_t count)
{
    t->data = element_at(t->data, t->dtype, first * t->strides[0]);
    t->shape[0] = count;
}

void conv_take_images(const node *n, int64_t first, int64_t count, node *part)
{
    *part = *n;
    keep_images(&part->inputs[0], first, count);
    keep_images(&part->output, first, count);
    for (int i = n->own_inputs; i < n->input_count; i++)
        keep_images(&part->inputs[i], first, count);
}

pumice_status conv_run_passes(pumice_stream *stream, const node *n, const conv_problem *c, const solution *s,
                              const void *packed, void *workspace,
                              pumice_status (*run)(pumice_stream *, const node *, const solution *,
                                                   const void *, void *))
{
    if (c->copy_bytes == 0)
        return run(stream, n, s, packed, workspace);
    for (int64_t first = 0; first < n->output.shape[0]; first += c->images) {
        node pass;
        conv_take_images(n, first, c->images, &pass);
        const pumice_tensor source = pass.inputs[0];
        pass.inputs[0].data = workspace;
        tensor_make_channels_last(&pass.inputs[0]);
        program_run_tensors(stream, s->workers, &program_copy, &source, 0, NULL, &pass.inputs[0]);
        TRY(run(stream, &pass, s, packed, (char *)workspace + c->copy_bytes));
    }
    return PUMICE_OK;
}

static int64_t tap_offset(const conv_problem *c, int64_t tap)
{
    int64_t offset = 0;
    for (int i = WIDTH; tap > 0; tap /= c->axes[i--].window)
        offset += tap % c->axes[i].window * c->axes[i].w_stride;
    return offset;
}

/* Whether each filter is dense, with its channels outermost. */
static bool has_channels_first(const pumice_tensor *w)
{
    int64_t count = 1;
    for (int axis = w->rank - 1; axis > 0; count *= w->shape[axis--])
        if (w->shape[axis] > 1 && w->strides[axis] != count)
            return false;
    return true;
}

void conv_gather_filters(const node *n, const conv_problem *c, const filter_part *part, block to,
                         int64_t tap_stride)
{
    enum { ROWS = 288 };
    const pumice_tensor *w = &n->inputs[1];
    const bool whole_windows = c->taps > 1 && c->taps <= ROWS && has_channels_first(w);
    const int64_t chunk = whole_windows ? ROWS / c->taps : part->channels;
    for (int64_t done = 0; done < part->channels; done += chunk) {
        const int64_t channels = min64(chunk, part->channels - done);
        block from = {element_at(w->data, w->dtype,
                                 part->filter * w->strides[0] + (part->channel + done) * w->strides[1]),
                      w->dtype, w->strides[1], w->strides[0]};
        /* One transposition of all the taps leaves only whole rows to move. */
        alignas(CACHE_LINE) double turned[ROWS * GATHERED_FILTERS];
        if (whole_windows) {
            from.row_stride = 1;
            block_copy(&from, &(block){turned, to.dtype, GATHERED_FILTERS, 1}, channels * c->taps,
                       part->filters);
            from = (block){turned, to.dtype, c->taps * GATHERED_FILTERS, 1};
        }
        for (int64_t i = 0; i < part->taps; i++) {
            block source = from;
            block target = to;
            source.data =
                element_at(from.data, from.dtype,
                           whole_windows ? (part->tap + i) * GATHERED_FILTERS : tap_offset(c, part->tap + i));
            target.data = element_at(to.data, to.dtype, i * tap_stride + done * to.row_stride);
            block_copy(&source, &target, channels, part->filters);
        }
    }
}
