/* Pooling: checks, reference and row. */
#include "nn/pool/pool.h"

#include "base/size.h"
#include "base/status.h"
#include "nn/reduce/careful_sum.h"
#include "nn/reduce/gpu.h"
#include "op/tensor.h"

#include <stdio.h>

/* The attributes' axis for spatial axis 0. */
static int first_axis(const pumice_tensor *x)
{
    return POOL_RANK - x->rank;
}

pumice_tensor pool_view(const pumice_tensor *t)
{
    pumice_tensor view = *t;
    view.rank = POOL_RANK;
    for (int axis = 2; axis < POOL_RANK; axis++) {
        const int source = axis - first_axis(t);
        view.shape[axis] = source >= 2 ? t->shape[source] : 1;
        view.strides[axis] = source >= 2 ? t->strides[source] : 0;
    }
    return view;
}

static pumice_status infer(const node *n, pumice_tensor *result)
{
    const pumice_tensor *x = n->inputs;
    result->dtype = x->dtype;
    result->rank = x->rank;
    for (int axis = 0; axis < x->rank; axis++)
        result->shape[axis] =
            axis < 2 ? x->shape[axis] : pool_attributes_of(n)->axes[axis - 2 + first_axis(x)].output;
    return PUMICE_OK;
}

/* Visits every tap, inside the input or not, so that it shares no clipping with the solvers. */
static double reference(const node *n, const int64_t *index, double *magnitude)
{
    const pool_attributes *what = pool_attributes_of(n);
    const pumice_tensor *x = n->inputs;
    const pool_axis *axes = what->axes + first_axis(x);
    pumice_tensor window = {.rank = x->rank - 2};
    int64_t starts[PUMICE_MAX_SPATIAL] = {0};
    for (int i = 0; i < window.rank; i++) {
        const pool_axis *a = &axes[i];
        const int64_t o = index[2 + i];
        starts[i] = a->window > 0 ? o * a->stride - a->before : o * a->input / a->output;
        window.shape[i] = a->window > 0 ? a->window : ceil_div((o + 1) * a->input, a->output) - starts[i];
    }
    careful_sum sum = {0};
    double largest = -INFINITY;
    double sizes = 0;
    double divisor = 0;
    for (int64_t tap = 0, taps = tensor_count(&window); tap < taps; tap++) {
        int64_t at[POOL_RANK] = {index[0], index[1]};
        tensor_index(&window, tap, at + 2);
        bool inside = true;
        bool inside_padding = true;
        for (int i = 0; i < window.rank; i++) {
            at[2 + i] = starts[i] + at[2 + i] * axes[i].dilation;
            inside &= at[2 + i] >= 0 && at[2 + i] < axes[i].input;
            inside_padding &= at[2 + i] < axes[i].input + axes[i].after;
        }
        divisor += what->mode == PUMICE_POOL_AVERAGE_PADDED ? inside_padding : inside;
        if (inside) {
            const double term = tensor_load(x, at);
            careful_add(&sum, term);
            sizes += fabs(term);
            largest = reduce_combine(PUMICE_REDUCE_MAX, largest, term);
        }
    }
    *magnitude = what->mode == PUMICE_POOL_MAX ? fabs(largest) : sizes / divisor;
    return what->mode == PUMICE_POOL_MAX ? largest : sum.total / divisor;
}

static double flops(const node *n)
{
    double count = (double)tensor_count(&n->output);
    for (int i = 0; i < PUMICE_MAX_SPATIAL && count > 0; i++)
        count *= (double)pool_widest(&pool_attributes_of(n)->axes[i]);
    return count;
}

static void describe(const node *n, char *text, size_t size)
{
    const pool_attributes *what = pool_attributes_of(n);
    const char *mode = what->mode == PUMICE_POOL_MAX ? "max" : "average";
    pumice_tensor window = {.rank = n->output.rank - 2};
    pumice_tensor stride = window;
    for (int i = 0; i < window.rank; i++) {
        window.shape[i] = what->axes[first_axis(&n->output) + i].window;
        stride.shape[i] = what->axes[first_axis(&n->output) + i].stride;
    }
    if (window.shape[0] == 0)
        (void)snprintf(text, size, "adaptive %s", mode);
    else
        (void)snprintf(text, size, "%s, window %s, stride %s", mode, shape_text(&window).text,
                       shape_text(&stride).text);
}

/* One window over the whole input is a reduction. */
static const char *global_prepare(const node *n, solution *s)
{
    const pool_attributes *what = pool_attributes_of(n);
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++) {
        const pool_span span = pool_span_at(&what->axes[i], 0);
        if (what->axes[i].output != 1 || span.count != what->axes[i].input || span.padded_count != span.count)
            return "the window is not the whole input";
    }
    const pumice_reduce_mode mode = what->mode == PUMICE_POOL_MAX ? PUMICE_REDUCE_MAX : PUMICE_REDUCE_MEAN;
    return (s->gpu != NULL ? reduce_gpu_prepare
                           : reduce_vector_prepare)(n, (reduce_attributes){mode, ALL_AXES << 2}, s);
}

static const solver global_solver = {.name = "global", .prepare = global_prepare, .run = reduce_vector_run};
static const solver global_gpu_solver = {.name = "global", .prepare = global_prepare, .run = reduce_gpu_run};

const op_row pool_op = {
    .name = "pool",
    .images_are_independent = true,
    .input_names = (const char *const[]){"x"},
    .layout = LAYOUT_CHANNELS_LAST,
    .infer = infer,
    .reference = reference,
    .flops = flops,
    .describe = describe,
    .solvers = (const solver *const[]){&global_solver, &pool_vector_solver, &pool_portable_solver, NULL},
    .gpu_solvers =
        (const solver *const[]){&global_gpu_solver, &pool_gpu_solver, &pool_portable_solver, NULL}};

/* Starts the node, and points `axes` at its entry for spatial axis 0. */
static pumice_status begin(node *n, const pumice_tensor *x, pumice_pool_mode mode, pool_axis **axes)
{
    node_init(n, &pool_op);
    TRY(node_add_input(n, x));
    if (x->rank < 3 || x->rank > POOL_RANK)
        return fail(PUMICE_INVALID, "pool: x has shape %s, but must be [N, C] and then 1 to 3 spatial axes",
                    shape_text(x).text);
    if ((unsigned)mode > PUMICE_POOL_AVERAGE_PADDED)
        return fail(PUMICE_INVALID, "pool: mode %d is not a pumice_pool_mode", mode);
    pool_attributes *what = NODE_ATTRIBUTES(pool_attributes, n);
    what->mode = mode;
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++)
        what->axes[i] = (pool_axis){.input = 1, .output = 1, .window = 1, .stride = 1, .dilation = 1};
    *axes = what->axes + first_axis(x);
    return PUMICE_OK;
}

static pumice_status check_range(const char *name, int axis, int64_t value, int64_t lowest, int64_t highest)
{
    if (value < lowest || value > highest)
        return fail(PUMICE_INVALID, "pool: %s[%d] is %" PRId64 ", outside %" PRId64 " to %" PRId64, name,
                    axis, value, lowest, highest);
    return PUMICE_OK;
}

static pumice_status slide(const pumice_pool_options *options, int i, int64_t input, pool_axis *a)
{
    TRY(check_range("window", i, options->window[i], 1, INT32_MAX));
    TRY(check_range("stride", i, options->stride[i], 0, INT32_MAX));
    TRY(check_range("dilation", i, options->dilation[i], 0, INT32_MAX));
    *a = (pool_axis){.input = input,
                     .window = options->window[i],
                     .stride = options->stride[i] > 0 ? options->stride[i] : options->window[i],
                     .dilation = max64(options->dilation[i], 1),
                     .before = options->pad_before[i],
                     .after = options->pad_after[i]};
    const int64_t reach = (a->window - 1) * a->dilation + 1;
    if (min64(a->before, a->after) < 0 || max64(a->before, a->after) >= min64(reach, MAX_ELEMENTS))
        return fail(PUMICE_INVALID,
                    "pool: spatial axis %d has padding %" PRId64 " and %" PRId64
                    ", but each must be at least 0 and less than the window's span of %" PRId64,
                    i, a->before, a->after, reach);
    if (input == 0)
        return PUMICE_OK;
    const int64_t padded = input + a->before + a->after;
    const int64_t room = padded - reach + (options->ceil_mode ? a->stride - 1 : 0);
    if (room < 0)
        return fail(PUMICE_INVALID,
                    "pool: on spatial axis %d the window spans %" PRId64
                    ", more than the padded input's %" PRId64,
                    i, reach, padded);
    a->output = room / a->stride + 1;
    if ((a->output - 1) * a->stride >= input + a->before) /* no window starts in the padding after */
        a->output--;
    return PUMICE_OK;
}

pumice_status pumice_pool(pumice_stream *stream, const pumice_tensor *x, const pumice_pool_options *options,
                          pumice_tensor *y)
{
    if (options == NULL)
        return fail(PUMICE_INVALID, "pool: the options are NULL, but must give a window");
    node n;
    pool_axis *axes = NULL;
    TRY(begin(&n, x, options->mode, &axes));
    for (int i = 0; i < x->rank - 2; i++)
        TRY(slide(options, i, x->shape[2 + i], &axes[i]));
    return op_submit(stream, &n, y);
}

pumice_status pumice_adaptive_pool(pumice_stream *stream, const pumice_tensor *x, pumice_pool_mode mode,
                                   const int64_t *size, pumice_tensor *y)
{
    if (size == NULL)
        return fail(PUMICE_INVALID, "pool: the size is NULL");
    node n;
    pool_axis *axes = NULL;
    TRY(begin(&n, x, mode, &axes));
    for (int i = 0; i < x->rank - 2; i++) {
        const int64_t input = x->shape[2 + i];
        if (input == 0 && size[i] > 0)
            return fail(PUMICE_INVALID, "pool: spatial axis %d is empty, so size[%d] must be 0, not %" PRId64,
                        i, i, size[i]);
        TRY(check_range("size", i, size[i], 0, MAX_ELEMENTS / max64(input, 1)));
        axes[i] = (pool_axis){.input = input, .output = size[i], .dilation = 1};
    }
    return op_submit(stream, &n, y);
}
