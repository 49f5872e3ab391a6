/* The vector loops of softmax: the maximum, then the sum of exponentials, then the quotients. */
#include "nn/pointwise/blocks.h"
#include "nn/reduce/lanes.h"
#include "nn/softmax/softmax.h"

/* Elements summed in f32 lanes before the total moves to f64. */
enum { SUM_BLOCK = 32 * VF32_LANES };

/* Keeps what the last pass needs in `kept`, and returns the exponentials. */
ALWAYS_INLINE vf32 exponentiate(pumice_dtype dtype, const void *x, int64_t i, int64_t n, float top,
                                bool logarithm, float *kept)
{
    const vf32 shifted = vload_as(element_at(x, dtype, i), dtype, n) - top;
    const vf32 e = exp_bounded(n == VF32_LANES ? shifted : lanes_keep(shifted, n, -INFINITY));
    vstore_as(kept + i, PUMICE_F32, logarithm ? shifted : e, n);
    return e;
}

ALWAYS_INLINE double sum_row(pumice_dtype dtype, const void *x, int64_t count, bool logarithm, float *kept)
{
    const float top = (float)reduce_run(dtype, PUMICE_REDUCE_MAX, x, count);
    double total = 0;
    for (int64_t start = 0; start < count; start += SUM_BLOCK) {
        const int64_t end = min64(count, start + SUM_BLOCK);
        vf32 sum = vsplat(0);
        int64_t i = start;
        for (; end - i >= VF32_LANES; i += VF32_LANES)
            sum += exponentiate(dtype, x, i, VF32_LANES, top, logarithm, kept);
        if (i < end)
            sum += exponentiate(dtype, x, i, end - i, top, logarithm, kept);
        total += lanes_fold(PUMICE_REDUCE_SUM, sum);
    }
    return total;
}

ALWAYS_INLINE void finish_row(pumice_dtype dtype, const float *kept, int64_t count, vf32 factor, vf32 shift,
                              void *y)
{
    int64_t i = 0;
    for (; count - i >= VF32_LANES; i += VF32_LANES)
        vstore_as(element_at(y, dtype, i), dtype, vfma(vload(kept + i), factor, shift), VF32_LANES);
    if (i < count)
        vstore_as(element_at(y, dtype, i), dtype, vfma(vload_first(kept + i, count - i), factor, shift),
                  count - i);
}

void ISA_SYMBOL(softmax_rows)(const block *x, const block *y, int64_t rows, int64_t columns, bool logarithm,
                              float *scratch)
{
    for (int64_t row = 0; row < rows; row++) {
        const block source = block_from(x, row, 0);
        const block target = block_from(y, row, 0);
        const block kept = {scratch != NULL ? scratch : target.data, PUMICE_F32, 0, 1};
        const block *in = source.column_stride == 1 ? &source : &kept;
        const block *out = target.column_stride == 1 ? &target : &kept;
        if (in != &source)
            ISA_SYMBOL(move_block)(&source, in, 1, columns);
        const vf32 sum =
            vsplat((float)WITH_DTYPE(in->dtype, sum_row, in->data, columns, logarithm, kept.data));
        WITH_DTYPE(out->dtype, finish_row, kept.data, columns, logarithm ? vsplat(1) : 1 / sum,
                   logarithm ? -formula_log(sum) : vsplat(0), out->data);
        if (out != &target)
            ISA_SYMBOL(move_block)(out, &target, 1, columns);
    }
}

ALWAYS_INLINE vf32 load_column(const block *x, int64_t row, int64_t v, int64_t columns)
{
    return vload_as(block_from(x, row, v * VF32_LANES).data, x->dtype,
                    min64(columns - v * VF32_LANES, VF32_LANES));
}

ALWAYS_INLINE void normalise_columns(pumice_dtype dtype, block x, const block *y, int64_t rows,
                                     int64_t columns, bool logarithm)
{
    enum { MAX_VECTORS = SOFTMAX_MAX_COLUMNS / VF32_LANES };
    const int64_t vectors = ceil_div(columns, VF32_LANES);
    vf32 tops[MAX_VECTORS];
    vf32 sums[MAX_VECTORS];
    vf32 lost[MAX_VECTORS];
    x.dtype = dtype;
    for (int64_t v = 0; v < vectors; v++) {
        tops[v] = vsplat(-INFINITY);
        sums[v] = lost[v] = vsplat(0);
    }
    for (int64_t row = 0; row < rows; row++) /* a NaN is passed over here, and spoils the sum instead */
        for (int64_t v = 0; v < vectors; v++)
            tops[v] = vmax(load_column(&x, row, v, columns), tops[v]);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t v = 0; v < vectors; v++) { /* Kahan's sum */
            const vf32 term = exp_bounded(load_column(&x, row, v, columns) - tops[v]) + lost[v];
            const vf32 sum = sums[v] + term;
            lost[v] = term - (sum - sums[v]);
            sums[v] = sum;
        }
    }
    for (int64_t v = 0; v < vectors; v++)
        sums[v] = logarithm ? formula_log(sums[v]) : 1 / sums[v];
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t v = 0; v < vectors; v++) {
            const vf32 shifted = load_column(&x, row, v, columns) - tops[v];
            vstore_as(block_from(y, row, v * VF32_LANES).data, y->dtype,
                      logarithm ? shifted - sums[v] : exp_bounded(shifted) * sums[v],
                      min64(columns - v * VF32_LANES, VF32_LANES));
        }
    }
}

void ISA_SYMBOL(softmax_columns)(const block *x, const block *y, int64_t rows, int64_t columns,
                                 bool logarithm)
{
    WITH_DTYPE(x->dtype, normalise_columns, *x, y, rows, columns, logarithm);
}
