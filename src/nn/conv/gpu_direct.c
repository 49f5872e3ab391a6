/* Convolution on a GPU's tiles, as an implicit matmul: a row for each window, and a batch for each group. */
#include "base/status.h"
#include "nn/conv/conv.h"
#include "nn/matmul/tiles.h"
#include "op/tensor.h"

/* An x that would be gathered is first copied with its channels last, PASS_BYTES or one image at a time, if
 * each element is then used often enough. */
enum { PASS_BYTES = 32 << 20, USES_THAT_PAY = 256 };

/* The kernel keeps a window's position in 32 bits. */
enum { MOST_REACH = 1 << 30 };

typedef struct direct_state {
    int64_t images;    /* in one pass */
    size_t copy_bytes; /* of the workspace, which the copy leads; 0 if x is read in place */
    bool gathers;
} direct_state;

/* Whether the convolution is a plain product, with a row for each of x's pixels. */
static bool is_plain(const node *n, const conv_problem *c, int64_t *row_stride)
{
    bool plain = c->taps == 1;
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++)
        plain &= c->axes[i].stride == 1 && c->axes[i].pad == 0 && c->axes[i].output == c->axes[i].input;
    return plain && rows_are_even(&n->inputs[0], 1, row_stride);
}

static tile_problem tiles_of(const node *n, const conv_problem *c, int64_t images, int reads, bool gathers)
{
    return (tile_problem){n->inputs[0].dtype, n->output.dtype, reads,       gathers, c->groups,
                          images * c->pixels, c->filters,      c->channels, c->taps};
}

/* Whether the weights can be read where they are: in chunks, with evenly spaced taps. */
static bool weights_will_do(const pumice_tensor *w)
{
    pumice_tensor taps = *w;
    int64_t stride = 0;
    taps.shape[0] = 1;
    return !w->constant && lies_in_chunks(w, 1) && rows_are_even(&taps, 1, &stride);
}

/* Every weight is copied, even where they repeat, so that the taps are evenly spaced. */
static pumice_tensor packed_weights(const node *n, const void *data)
{
    pumice_tensor w = n->inputs[1];
    tensor_make_dense(&w, NULL);
    return chunked_like(&w, 1, data);
}

static const char *prepare(const node *n, solution *s)
{
    const pumice_tensor *x = &n->inputs[0];
    const conv_settings *o = NODE_ATTRIBUTES(const conv_settings, n);
    for (int axis = 2; axis < x->rank; axis++)
        if (x->shape[axis] + o->pad_before[axis - 2] + o->pad_after[axis - 2] > MOST_REACH ||
            max64(o->stride[axis - 2], o->dilation[axis - 2]) > MOST_REACH)
            return "an axis is longer than 2^30";
    conv_problem c;
    conv_describe_in_place(n, &c);
    direct_state *state = SOLUTION_STATE(direct_state, s);
    *state = (direct_state){.images = c.images};
    const bool groups_align = c.groups == 1 || c.channels * dtype_size(x->dtype) % CHUNK_BYTES == 0;
    state->gathers = !lies_in_chunks(x, 1) || !groups_align;
    if (state->gathers && groups_align && c.filters * c.taps >= USES_THAT_PAY && tensor_count(x) > 0) {
        pumice_tensor image = *x;
        image.shape[0] = image.strides[0] = 1;
        const int64_t image_bytes = chunked_like(&image, 1, NULL).strides[0] * dtype_size(x->dtype);
        state->copy_bytes = whole_lines((size_t)max64(PASS_BYTES, image_bytes));
        state->images = ceil_div(c.images, ceil_div(c.images, (int64_t)state->copy_bytes / image_bytes));
        state->gathers = false;
    }
    if (!weights_will_do(&n->inputs[1])) {
        const pumice_tensor packed = packed_weights(n, NULL);
        s->packed_bytes = tensor_bytes(&packed);
    }
    tile_problem pass = tiles_of(n, &c, state->images, READS_WINDOWS, state->gathers);
    s->workspace_bytes = state->copy_bytes + tiles_workspace(s->gpu, &pass);
    pass.rows = RANKED_PIXELS;
    s->seconds = tiles_seconds(s->gpu, &pass);
    return NULL;
}

static pumice_status pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    (void)s;
    const pumice_tensor w = packed_weights(n, packed);
    return copy_launch(stream, &n->inputs[1], &w);
}

static pumice_status run_pass(pumice_stream *stream, const node *n, bool gathers, void *workspace)
{
    const pumice_tensor *x = &n->inputs[0];
    pumice_tensor w = n->inputs[1];
    conv_problem c;
    conv_describe_in_place(n, &c);
    product_arguments p = {.a_depth_stride = c.channels > 1 ? x->strides[1] : 1,
                           .b_column_stride = w.strides[0],
                           .b_depth_stride = c.channels > 1 ? w.strides[1] : 1,
                           .batches = {.depth = 1},
                           .inputs = {operand_of(x, 0), operand_of(&w, 0)},
                           .batch_columns = c.filters};
    p.inputs[0].strides[0] = c.channels * x->strides[1];
    p.inputs[1].strides[0] = c.filters * w.strides[0];
    w.shape[0] = 1;
    (void)rows_are_even(&w, 1, &p.b_tap_stride);
    const int reads = is_plain(n, &c, &p.a_row_stride) ? READS_PLAIN : READS_WINDOWS;
    for (int i = 0; reads == READS_WINDOWS && i < PUMICE_MAX_SPATIAL; i++) {
        const conv_axis *a = &c.axes[i];
        p.axes[i] =
            (window_axis){divider_of(a->output), divider_of(a->window), (int32_t)a->input, (int32_t)a->stride,
                          (int32_t)a->dilation,  (int32_t)a->pad,       a->x_stride};
        p.a_row_stride = c.image_stride;
    }
    const tile_problem tiles = tiles_of(n, &c, c.images, reads, gathers);
    return tiles_launch(stream, n, 1, &tiles, &p, workspace);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    const direct_state *state = SOLUTION_STATE(const direct_state, s);
    for (int64_t first = 0; first < n->output.shape[0]; first += state->images) {
        node pass;
        conv_take_images(n, first, min64(state->images, n->output.shape[0] - first), &pass);
        if (s->packed_bytes > 0)
            pass.inputs[1] = packed_weights(n, packed);
        if (state->copy_bytes > 0) {
            TRY(chunked_copy(stream, &pass.inputs[0], 1, workspace));
            pass.inputs[0] = chunked_like(&pass.inputs[0], 1, workspace);
        }
        TRY(run_pass(stream, &pass, state->gathers, (char *)workspace + state->copy_bytes));
    }
    return PUMICE_OK;
}

static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    return tiles_list_kernels(gpu, READS_WINDOWS, batch);
}

const solver conv_gpu_direct = {
    .name = "direct", .prepare = prepare, .pack = pack, .run = run, .list_kernels = list_kernels};
