/* Convolution with one channel, or a few, in each group, and so nothing for a tile to share. A thread's
 * pixels lie a strip apart, so that its neighbours read neighbouring ones. */
#include "nn/conv/kernels/problem.h"

#if REAL == TYPE_F64
#define REAL_FMA fma
#else
#define REAL_FMA fmaf
#endif

/* Sums are made in blocks, to stay accurate, unless inputs and output have 16 bits. */
enum {
    THREAD_PIXELS = PIXELS_FOR(WIDE),
    IN_BLOCKS = TYPE_BYTES(ELEMENT) > 2 || OUTPUT_BYTES > 2,
    BLOCK_TERMS = 64,
    SUMS = THREAD_PIXELS * VECTOR
};

typedef struct strip_sums {
    real latest[SUMS], totals[SUMS];
    int terms;
} strip_sums;

/* One row of the window, whose first weights and input are at the two offsets. WIDE says that every vector is
 * whole, aligned and of filters in step. */
ALWAYS_INLINE void add_row(const depthwise_arguments *p, int64_t in_weights, int64_t in_x, int64_t strip,
                           int count, strip_sums *s)
{
    const depthwise_axis *w = &p->axes[2];
    ROLLED
    for (int64_t tap = 0; tap < w->window; tap++) {
        ROLLED
        for (int64_t channel = 0; channel < (WIDE ? 1 : p->channels); channel++, in_weights += p->pitch) {
            real weights[VECTOR];
            load_as(ELEMENT, p->weights, in_weights, 1, WIDE ? WHOLE_VECTOR : count, weights);
            UNROLLED
            for (int pixel = 0; pixel < THREAD_PIXELS; pixel++) {
                const int64_t at = (strip + pixel * p->strips.value) * w->stride + tap * w->dilation - w->pad;
                real x[VECTOR] = {0};
                if ((uint64_t)at < (uint64_t)w->input)
                    load_as(ELEMENT, p->x, in_x + at * w->input_stride + channel * p->channel_stride,
                            WIDE ? 1 : p->filter_stride, WIDE ? WHOLE_VECTOR : count, x);
                UNROLLED
                for (int i = 0; i < VECTOR; i++)
                    s->latest[pixel * VECTOR + i] = REAL_FMA(x[i], weights[i], s->latest[pixel * VECTOR + i]);
            }
            if (IN_BLOCKS && ++s->terms % BLOCK_TERMS == 0) {
                UNROLLED
                for (int i = 0; i < SUMS; i++)
                    CARRY(real, &s->totals[i], &s->latest[i]);
            }
        }
    }
}

LARGE_KERNEL(REAL == TYPE_F64 ? 1 : 2, depthwise_arguments, p)
{
    for (int64_t item = first_item(); item < p.items; item += item_step()) {
        int64_t line = item;
        const int64_t near = divide(&line, &p.together);
        int64_t set = divide(&line, &p.vectors);
        const int64_t strip = p.together.value > 1 ? near : divide(&line, &p.strips);
        const int64_t first = divide(&set, &p.set_vectors) * VECTOR;
        const int64_t filter = set * p.filters + first;
        const int count = count_within(p.filters - first, VECTOR);
        int64_t image = line;
        const int64_t top = divide(&image, &p.axes[1].output) * p.axes[1].stride - p.axes[1].pad;
        const int64_t front = divide(&image, &p.axes[0].output) * p.axes[0].stride - p.axes[0].pad;

        strip_sums s = {{0}, {0}, 0};
        ROLLED
        for (int64_t plane = 0; plane < p.axes[0].window; plane++) {
            ROLLED
            for (int64_t row = 0; row < p.axes[1].window; row++) {
                const int64_t z = front + plane * p.axes[0].dilation;
                const int64_t y = top + row * p.axes[1].dilation;
                if ((uint64_t)z < (uint64_t)p.axes[0].input && (uint64_t)y < (uint64_t)p.axes[1].input)
                    add_row(&p,
                            (plane * p.axes[1].window + row) * p.axes[2].window * p.channels * p.pitch +
                                filter,
                            image * p.image_stride + set * p.set_stride + first * p.filter_stride +
                                z * p.axes[0].input_stride + y * p.axes[1].input_stride,
                            strip, count, &s);
            }
        }

        UNROLLED
        for (int i = 0; IN_BLOCKS && i < SUMS; i++)
            s.latest[i] += s.totals[i];

        /* The sums move down a place each time, so that one copy of the epilogue serves them all. */
        ROLLED
        for (int64_t column = strip; column < p.axes[2].output.value; column += p.strips.value) {
            finish_vector(&p.e, line * p.axes[2].output.value + column, filter, count, s.latest);
            UNROLLED
            for (int i = 0; i < SUMS - VECTOR; i++)
                s.latest[i] = s.latest[i + VECTOR];
        }
    }
}
