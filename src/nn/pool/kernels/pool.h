/* Pooling. */
#include "nn/reduce/kernels/fold.h"

#include "nn/pool/kernels/problem.h"

LARGE_KERNEL(2, pool_arguments, p)
{
    const int fold = p.takes_max ? FOLD_MAX : FOLD_SUM;
    for (int64_t item = first_item(); item < p.items; item += item_step()) {
        int64_t image = item;
        const int64_t near = divide(&image, &p.together);
        const int64_t channel = divide(&image, &p.vectors) * VECTOR;
        const int count = count_within(p.channels - channel, VECTOR);
        int64_t in_x = channel * p.x.column_stride;
        int64_t in_y = channel * p.y.column_stride;
        int64_t taps[3];
        float divisor = 1;
        UNROLLED
        for (int axis = 2; axis >= 0; axis--) {
            const int64_t at = axis == 2 && p.together.value > 1 ? near : divide(&image, &p.outputs[axis]);
            const pool_span span = pool_span_at(&p.axes[axis], at);
            in_x += span.first * p.x.strides[1 + axis];
            in_y += at * p.y.strides[1 + axis];
            taps[axis] = span.count;
            divisor *= (float)(p.takes_max ? 1 : p.counts_padding ? span.padded_count : span.count);
        }
        in_x += image * p.x.strides[0];

        folded f;
        fold_start(fold, &f);
        ROLLED
        for (int64_t i = 0; i < taps[0]; i++) {
            ROLLED
            for (int64_t j = 0; j < taps[1]; j++) {
                const int64_t row =
                    in_x + i * p.axes[0].dilation * p.x.strides[1] + j * p.axes[1].dilation * p.x.strides[2];
                ROLLED
                for (int64_t k = 0; k < taps[2]; k++) {
                    float terms[VECTOR];
                    load_vector(ELEMENT, &p.x, row + k * p.axes[2].dilation * p.x.strides[3], count, terms);
                    fold_vector(fold, terms, count, &f);
                }
            }
        }
        UNROLLED
        for (int i = 0; i < VECTOR; i++)
            f.totals[i] /= divisor;
        store_vector(TYPE_ANY, &p.y, in_y + image * p.y.strides[0], count, f.totals);
    }
}
