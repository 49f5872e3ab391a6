/* The portable solver of pooling: one output for each index, in f64. */
#include "nn/pointwise/portable.h"

#include "nn/pool/pool.h"
#include "nn/reduce/careful_sum.h"
#include "runtime/cpu/parallel.h"

PUMICE_STRUCT(pooling, {
    int32_t takes_max;
    int32_t counts_padding;
    pool_axis axes[3];
    elements x;
    elements y;
    int64_t x_strides[5];
    int64_t y_strides[5];
});

PUMICE_KERNEL(pool_window, (image, channel, depth, row, column), ((pooling, p)), {
    const pool_span d = pool_span_at(&p.axes[0], depth);
    const pool_span h = pool_span_at(&p.axes[1], row);
    const pool_span w = pool_span_at(&p.axes[2], column);
    careful_sum value = {p.takes_max ? -INFINITY : 0, 0};
    for (int64_t i = 0; i < d.count; i++) {
        for (int64_t j = 0; j < h.count; j++) {
            const int64_t start = image * p.x_strides[0] + channel * p.x_strides[1] +
                                  (d.first + i * p.axes[0].dilation) * p.x_strides[2] +
                                  (h.first + j * p.axes[1].dilation) * p.x_strides[3];
            for (int64_t k = 0; k < w.count; k++) {
                const double term =
                    element_get(p.x, start + (w.first + k * p.axes[2].dilation) * p.x_strides[4]);
                if (!p.takes_max)
                    careful_add(&value, term);
                else if (term != term || term > value.total)
                    value.total = term;
            }
        }
    }
    const double divisor = p.counts_padding
                               ? (double)d.padded_count * (double)h.padded_count * (double)w.padded_count
                               : (double)(d.count * h.count * w.count);
    element_put(p.y,
                image * p.y_strides[0] + channel * p.y_strides[1] + depth * p.y_strides[2] +
                    row * p.y_strides[3] + column * p.y_strides[4],
                p.takes_max ? value.total : value.total / divisor);
});

static const char *prepare(const node *n, solution *s)
{
    s->seconds = node_flops(n) * 2e-9;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    const pool_attributes *what = pool_attributes_of(n);
    const pumice_tensor x = pool_view(n->inputs);
    const pumice_tensor y = pool_view(&n->output);
    pooling p = {.takes_max = what->mode == PUMICE_POOL_MAX,
                 .counts_padding = what->mode == PUMICE_POOL_AVERAGE_PADDED,
                 .axes = {what->axes[0], what->axes[1], what->axes[2]},
                 .x = elements_of(&x),
                 .y = elements_of(&y)};
    for (int axis = 0; axis < POOL_RANK; axis++) {
        p.x_strides[axis] = x.strides[axis];
        p.y_strides[axis] = y.strides[axis];
    }
    return KERNEL_FOR(stream, s->workers, pool_window,
                      (y.shape[0], y.shape[1], y.shape[2], y.shape[3], y.shape[4]), .p = p);
}

KERNEL_LIST(list_kernels, pool_window)

const solver pool_portable_solver = {
    .name = "portable", .prepare = prepare, .run = run, .list_kernels = list_kernels};
