/* Sliding one filter over a plane. */
#include "nn/conv/stencil.h"

#include "nn/matmul/engine.h"
#include "simd/simd.h"

enum { VECTORS = 4 };

ALWAYS_INLINE void add_taps(const float *taps, int64_t count, const float *x, int64_t dilation, vf32 *sums)
{
    vf32 part[VECTORS] = {{0}};
    for (int64_t k = 0; k < count; k++, x += dilation) {
        UNROLLED
        for (int64_t v = 0; v < VECTORS; v++)
            part[v] = vfma(vsplat(taps[k]), vload(x + v * VF32_LANES), part[v]);
    }
    UNROLLED
    for (int v = 0; v < VECTORS; v++)
        sums[v] += part[v];
}

void ISA_SYMBOL(stencil_slide)(const conv_axis *axes, const float *taps, const block *plane,
                               const block *sums, int64_t rows, int64_t columns)
{
    const conv_axis down = axes[HEIGHT];
    const conv_axis across = axes[WIDTH];
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column += (int64_t)VECTORS * VF32_LANES) {
            vf32 totals[VECTORS] = {{0}};
            for (int64_t i = 0; i < down.window; i++) {
                const float *x = (const float *)plane->data +
                                 (row * down.stride + i * down.dilation) * plane->row_stride + column;
                for (int64_t k = 0; k < across.window; k += LONGEST_CHAIN / 2)
                    add_taps(taps + i * across.window + k, min64(LONGEST_CHAIN / 2, across.window - k),
                             x + k * across.dilation, across.dilation, totals);
            }
            UNROLLED
            for (int64_t v = 0; v < VECTORS; v++)
                vstore((float *)sums->data + row * sums->row_stride + column + v * VF32_LANES, totals[v]);
        }
    }
}
