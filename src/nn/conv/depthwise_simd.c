/* Depthwise convolution of one row. A vector of channels is loaded once for all the outputs that use it. */
#include "nn/conv/depthwise.h"

#include "nn/matmul/engine.h"
#include "nn/matmul/finish.h"

enum { PIXELS = 7, WIDEST_UNROLLED = 7, MOST_INPUTS = 2 * (PIXELS - 1) + WIDEST_UNROLLED };

/* Output columns [first, first + count). */
typedef struct span {
    int64_t first, count, left; /* `left` is the input column under the first tap */
    int64_t step;               /* bytes between input columns */

    /* For an unrolled window, each line's input columns, less `offset`. Padding is the zero segment. */
    const char *inputs[DEPTHWISE_MAX_LINES * MOST_INPUTS];
    int64_t offset;
} span;

#define INPUTS(window, stride) ((PIXELS - 1) * (stride) + (window))

/* With groups, `source` gives each lane the channel that it multiplies now. */
ALWAYS_INLINE vf32 load_channels(const char *p, pumice_dtype dtype, int64_t lanes, const vi32 *source)
{
    const vf32 v = vload_as(p, dtype, lanes);
    return source != NULL ? vshuffle(v, *source) : v;
}

ALWAYS_INLINE void add_line(int window, int stride, pumice_dtype dtype, const vi32 *source,
                            const char *const *inputs, int64_t offset, const float *weights, int64_t lanes,
                            vf32 *sums)
{
    vf32 taps[WIDEST_UNROLLED];
    UNROLLED
    for (int64_t k = 0; k < window; k++)
        taps[k] = vload(weights + k * DEPTHWISE_GROUP);
    UNROLLED
    for (int j = 0; j < INPUTS(window, stride); j++) {
        const vf32 v = load_channels(inputs[j] + offset, dtype, lanes, source);
        UNROLLED
        for (int k = j % stride; k < window; k += stride)
            if (j >= k && (j - k) / stride < PIXELS)
                sums[(j - k) / stride] = vfma(v, taps[k], sums[(j - k) / stride]);
    }
}

/* For any window, stride and dilation, and for sums too long for one chain of additions. */
ALWAYS_INLINE void add_any_line(const conv_axis *a, pumice_dtype dtype, const vi32 *source, const span *s,
                                const char *x, const float *weights, int64_t lanes, vf32 *sums)
{
    for (int64_t start = 0; start < a->window; start += LONGEST_CHAIN / 2) {
        vf32 part[PIXELS] = {{0}};
        for (int64_t k = start; k < min64(a->window, start + LONGEST_CHAIN / 2); k++) {
            const vf32 tap = vload(weights + k * DEPTHWISE_GROUP);
            UNROLLED
            for (int p = 0; p < PIXELS; p++) {
                const int64_t j = s->left + p * a->stride + k * a->dilation;
                part[p] = vfma(load_channels(j >= 0 && j < a->input ? x + j * s->step : zero_segment, dtype,
                                             lanes, source),
                               tap, part[p]);
            }
        }
        UNROLLED
        for (int p = 0; p < PIXELS; p++)
            sums[p] += part[p];
    }
}

ALWAYS_INLINE void run_vector(int window, int stride, bool grouped, pumice_dtype dtype,
                              const depthwise_row *r, const finish *f, const span *s, int64_t channel,
                              int64_t lanes)
{
    vf32 sums[PIXELS];
    UNROLLED
    for (int p = 0; p < PIXELS; p++)
        sums[p] = vsplat(0);
    const int group = grouped ? r->group : 1;
    const float *weights =
        r->weights + (channel & -DEPTHWISE_GROUP) * r->taps * group + (channel & (DEPTHWISE_GROUP - 1));
    const int64_t offset = channel * dtype_size(dtype);
    for (int member = 0; member < group; member++, weights += r->taps * DEPTHWISE_GROUP) {
        const vi32 members = (vlane_numbers() & -group) + member;
        const vi32 *source = grouped ? &members : NULL;
        for (int64_t line = 0; line < r->lines; line++) {
            const float *taps = weights + r->tap[line] * DEPTHWISE_GROUP;
            if (window > 0)
                add_line(window, stride, dtype, source, s->inputs + line * INPUTS(window, stride),
                         s->offset + offset, taps, lanes, sums);
            else
                add_any_line(r->width, dtype, source, s, r->x[line] + offset, taps, lanes, sums);
        }
    }

    const int64_t row = r->row + s->first - r->first;
    if (f->dtype != dtype || f->residual != NULL || (!MASKS_ARE_FREE && lanes < VF32_LANES)) {
        vf32 spilled[PIXELS];
        UNROLLED
        for (int p = 0; p < PIXELS; p++)
            spilled[p] = sums[p];
        ISA_SYMBOL(finish_block)
        (r->finish, (float *)spilled, VF32_LANES, row, r->column + channel, s->count, lanes);
        return;
    }
    const column_finish c = finish_columns(f, dtype, r->column + channel, lanes);
    UNROLLED
    for (int p = 0; p < PIXELS; p++)
        if (p < s->count)
            finish_vector(f, &c, dtype, row + p, sums[p], lanes);
}

ALWAYS_INLINE void run_row(pumice_dtype dtype, int window, int stride, bool grouped, const depthwise_row *r)
{
    const conv_axis *a = r->width;
    const finish f = *r->finish;
    const int64_t channels = r->channels;
    const int64_t inputs = INPUTS(window, stride);
    span s;
    s.step = a->x_stride * dtype_size(dtype);
    bool was_inside = false;
    for (s.first = r->first; s.first < r->first + r->count; s.first += PIXELS) {
        s.count = min64(PIXELS, r->first + r->count - s.first);
        s.left = s.first * a->stride - a->pad;
        const bool inside = s.left >= 0 && s.left + inputs <= a->input;
        s.offset = inside && was_inside ? s.offset + (int64_t)PIXELS * stride * s.step : 0;
        for (int64_t j = 0; j < inputs && !(inside && was_inside); j++)
            for (int64_t line = 0; line < r->lines; line++)
                s.inputs[line * inputs + j] = s.left + j >= 0 && s.left + j < a->input
                                                  ? r->x[line] + (s.left + j) * s.step
                                                  : zero_segment;
        was_inside = inside;

        int64_t c = 0;
        for (; window > 0 && channels - c >= VF32_LANES; c += VF32_LANES)
            run_vector(window, stride, grouped, dtype, r, &f, &s, c, VF32_LANES);
        for (; c < channels; c += VF32_LANES)
            run_vector(MASKS_ARE_FREE ? window : 0, stride, grouped, dtype, r, &f, &s, c,
                       min64(channels - c, VF32_LANES));
    }
}

/* Window and stride, with zeros for any, and whether groups have several channels. */
#ifdef PLAIN_C
#define SHAPES(X) X(3, 1, 0) X(0, 0, 0) X(0, 0, 1)
#else
#define SHAPES(X)                                                                                            \
    X(3, 1, 0)                                                                                               \
    X(3, 2, 0) X(5, 1, 0) X(5, 2, 0) X(7, 1, 0) X(7, 2, 0) X(0, 0, 0) X(3, 1, 1) X(3, 2, 1) X(0, 0, 1)
#endif
#define DEFINE(window, stride, grouped)                                                                      \
    static void row_##window##_##stride##_##grouped(const depthwise_row *r)                                  \
    {                                                                                                        \
        WITH_DTYPE(r->dtype, run_row, window, stride, grouped, r);                                           \
    }
#define ENTRY(window, stride, grouped) {window, stride, grouped, row_##window##_##stride##_##grouped},

SHAPES(DEFINE)

void ISA_SYMBOL(depthwise_run_row)(const depthwise_row *r)
{
    static const struct {
        int window, stride;
        bool grouped;
        depthwise_kernel *run;
    } shapes[] = {SHAPES(ENTRY)};
    const conv_axis *a = r->width;
    int i = 0;
    while (shapes[i].grouped != (r->group > 1) ||
           (shapes[i].window != 0 && (shapes[i].window != a->window || shapes[i].stride != a->stride ||
                                      a->dilation != 1 || r->taps * r->group > LONGEST_CHAIN)))
        i++;
    shapes[i].run(r);
}
