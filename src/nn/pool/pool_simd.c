/* The vector loop of pooling, along channels. */
#include "nn/pool/pool.h"
#include "nn/reduce/lanes.h"

enum { VECTORS_AT_ONCE = 4 };

/* One window: its taps along each axis, and the distances between them in elements. */
typedef struct window {
    int64_t counts[PUMICE_MAX_SPATIAL], steps[PUMICE_MAX_SPATIAL];
    float scale;
} window;

/* Pools `vectors` vectors of `n` channels each. */
ALWAYS_INLINE void pool_vectors(pumice_dtype dtype, pumice_reduce_mode mode, const window *w, const void *x,
                                int vectors, int64_t n, void *y, pumice_dtype y_dtype)
{
    vf32 totals[VECTORS_AT_ONCE];
    UNROLLED
    for (int v = 0; v < vectors; v++)
        totals[v] = vsplat(reduce_identity(mode));
    for (int64_t i = 0; i < w->counts[0]; i++) {
        for (int64_t j = 0; j < w->counts[1]; j++) {
            const void *tap = element_at(x, dtype, i * w->steps[0] + j * w->steps[1]);
            vf32 row[VECTORS_AT_ONCE];
            UNROLLED
            for (int64_t v = 0; v < vectors; v++)
                row[v] = vload_as(element_at(tap, dtype, v * VF32_LANES), dtype, n);
            for (int64_t k = 1; k < w->counts[2]; k++) {
                tap = element_at(tap, dtype, w->steps[2]);
                UNROLLED
                for (int64_t v = 0; v < vectors; v++)
                    row[v] = lanes_combine(mode, row[v],
                                           vload_as(element_at(tap, dtype, v * VF32_LANES), dtype, n));
            }
            UNROLLED
            for (int v = 0; v < vectors; v++)
                totals[v] = lanes_combine(mode, totals[v], row[v]);
        }
    }
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        vstore_as(element_at(y, y_dtype, v * VF32_LANES), y_dtype,
                  mode == PUMICE_REDUCE_MAX ? totals[v] : totals[v] * w->scale, n);
}

ALWAYS_INLINE void pool_pixel(pumice_dtype dtype, pumice_reduce_mode mode, const window *w, const void *x,
                              int64_t channels, void *y, pumice_dtype y_dtype)
{
    enum { AT_ONCE = VECTORS_AT_ONCE * VF32_LANES };
    int64_t c = 0;
    for (; channels - c >= AT_ONCE; c += AT_ONCE)
        pool_vectors(dtype, mode, w, element_at(x, dtype, c), VECTORS_AT_ONCE, VF32_LANES,
                     element_at(y, y_dtype, c), y_dtype);
    for (; c < channels; c += VF32_LANES)
        pool_vectors(dtype, mode, w, element_at(x, dtype, c), 1, min64(channels - c, VF32_LANES),
                     element_at(y, y_dtype, c), y_dtype);
}

ALWAYS_INLINE void pool_rows(pumice_dtype dtype, pumice_reduce_mode mode, const pool_attributes *what,
                             const pool_band *band)
{
    const pumice_tensor x = band->x;
    const pumice_tensor y = band->y;
    const pool_axis across = what->axes[2];
    const bool padded = what->mode == PUMICE_POOL_AVERAGE_PADDED;
    const pool_span d = pool_span_at(&what->axes[0], band->depth);
    window w = {.counts = {d.count}};
    for (int i = 0; i < PUMICE_MAX_SPATIAL; i++)
        w.steps[i] =
            what->axes[i].dilation < what->axes[i].input ? what->axes[i].dilation * x.strides[2 + i] : 0;
    for (int64_t row = 0; row < y.shape[3]; row++) {
        const pool_span h = pool_span_at(&what->axes[1], band->row + row);
        const int64_t start =
            (d.first - band->x_depth) * x.strides[2] + (h.first - band->x_row) * x.strides[3];
        for (int64_t column = 0; column < y.shape[4]; column++) {
            const pool_span s = pool_span_at(&across, column);
            w.counts[1] = s.count > 0 ? h.count : 0;
            w.counts[2] = s.count;
            if (mode != PUMICE_REDUCE_MAX)
                w.scale = 1 / (float)(padded ? d.padded_count * h.padded_count * s.padded_count
                                             : d.count * h.count * s.count);
            pool_pixel(dtype, mode, &w, element_at(x.data, dtype, start + s.first * x.strides[4]), y.shape[1],
                       element_at(y.data, y.dtype, row * y.strides[3] + column * y.strides[4]), y.dtype);
        }
    }
}

void ISA_SYMBOL(pool_channels_last)(const pool_attributes *what, const pool_band *band)
{
    if (what->mode == PUMICE_POOL_MAX)
        WITH_DTYPE(band->x.dtype, pool_rows, PUMICE_REDUCE_MAX, what, band);
    else
        WITH_DTYPE(band->x.dtype, pool_rows, PUMICE_REDUCE_SUM, what, band);
}
