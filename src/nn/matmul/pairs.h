/* Operands as pairs of bf16, the form that AVX512-BF16 and AMX multiply.
 *
 * With one plane the values are bf16 already. With three, each float is split into three bf16 pieces whose
 * sum is the float exactly; a depth step of a panel, or a staged row, then holds one plane after another. */
#ifndef SRC_NN_MATMUL_PAIRS_H
#define SRC_NN_MATMUL_PAIRS_H

#include "nn/matmul/range.h"
#include "simd/bf16_x86.h"

enum { SPLIT_PLANES = 3, PAIR_LANES = 2 * VF32_LANES };

/* Takes the leading 8 bits of `*rest`, rounded, and leaves the remainder. */
ALWAYS_INLINE vu32 split_piece(vf32 *rest)
{
    const vu32 piece = ((vu32)*rest + 0x8000U) & 0xffff0000U;
    *rest -= (vf32)piece;
    return piece;
}

/* Pairs up `count` adjacent values, 0 < count <= PAIR_LANES. */
ALWAYS_INLINE void pairs_along(int planes, const char *p, pumice_dtype dtype, int64_t count, vf32 *words,
                               vector_range *range)
{
    if (planes == 1) {
        words[0] = vload_halves(p, count);
        return;
    }
    vf32 low = vload_as(p, dtype, min64(count, VF32_LANES));
    vf32 high = count > VF32_LANES ? vload_as(element_at(p, dtype, VF32_LANES), dtype, count - VF32_LANES)
                                   : vsplat(0);
    range_watch(range, low);
    range_watch(range, high);
    UNROLLED
    for (int plane = 0; plane < planes; plane++)
        words[plane] = vround_bf16((vf32)split_piece(&low), (vf32)split_piece(&high));
}

/* Splits `count` values and pairs each with the one at its place in `second`, or with zero if that is NULL.
 */
ALWAYS_INLINE void split_across(const char *first, const char *second, pumice_dtype dtype, int64_t count,
                                vf32 *panel, int64_t width, vector_range *range)
{
    vf32 low = vload_as(first, dtype, count);
    vf32 high = second != NULL ? vload_as(second, dtype, count) : vsplat(0);
    range_watch(range, low);
    range_watch(range, high);
    UNROLLED
    for (int plane = 0; plane < SPLIT_PLANES; plane++)
        panel[plane * width] = (vf32)(split_piece(&low) >> 16 | split_piece(&high));
}

ALWAYS_INLINE void pairs_across(const char *first, const char *second, int64_t count, vf32 *panel)
{
    vf32 high;
    vpair_halves(vload_halves(first, count), second != NULL ? vload_halves(second, count) : vsplat(0), panel,
                 &high);
    if (count > VF32_LANES)
        panel[1] = high;
}

ALWAYS_INLINE void pack_pairs_of_rows(int planes, const block *b, pumice_dtype dtype, int64_t depth,
                                      int columns, vf32 *panel, int64_t width, vector_range *range)
{
    const int64_t lanes = planes == 1 ? PAIR_LANES : VF32_LANES;
    const int64_t stride = b->row_stride * dtype_size(dtype);
    const char *row = b->data;
    for (int64_t k = 0; k < depth; k += 2, panel += planes * width) {
        for (int64_t j = 0; j < columns; j += lanes) {
            const char *first = element_at(row + k * stride, dtype, j);
            const char *second = k + 1 < depth ? first + stride : NULL;
            const int64_t count = min64(columns - j, lanes);
            __builtin_prefetch(first + PACKED_ROWS * stride);
            __builtin_prefetch(first + (PACKED_ROWS + 1) * stride);
            if (planes == 1)
                pairs_across(first, second, count, panel + j / VF32_LANES);
            else
                split_across(first, second, dtype, count, panel + j / VF32_LANES, width, range);
        }
    }
}

ALWAYS_INLINE void pack_pairs_of_columns(int planes, const block *b, pumice_dtype dtype, int64_t depth,
                                         int columns, vf32 *panel, int64_t width, vector_range *range)
{
    const int64_t vectors = ceil_div(columns, VF32_LANES);
    const int64_t stride = b->column_stride;
    const char *data = b->data;
    for (int64_t v = 0; v < vectors; v++) {
        for (int64_t k = 0; k < depth; k += PAIR_LANES) {
            const int64_t count = min64(depth - k, PAIR_LANES);
            vf32 squares[SPLIT_PLANES][VF32_LANES];
            UNROLLED
            for (int i = 0; i < VF32_LANES; i++) {
                const int64_t column = v * VF32_LANES + i;
                vf32 words[SPLIT_PLANES] = {{0}};
                __builtin_prefetch(element_at(data, dtype, (column + VF32_LANES) * stride + k));
                if (column < columns)
                    pairs_along(planes, element_at(data, dtype, column * stride + k), dtype, count, words,
                                range);
                UNROLLED
                for (int plane = 0; plane < planes; plane++)
                    squares[plane][i] = words[plane];
            }
            for (int plane = 0; plane < planes; plane++) {
                vtranspose(squares[plane]);
                UNROLLED
                for (int64_t i = 0; i < VF32_LANES; i++)
                    if (2 * i < count)
                        panel[((k / 2 + i) * planes + plane) * width + v] = squares[plane][i];
            }
        }
    }
}

/* engine.pack, with the depth padded to `multiple`. */
ALWAYS_INLINE void pack_pairs(int planes, int multiple, const block *b, int64_t depth, int columns,
                              vf32 *panel, int64_t step, value_range *range)
{
    const pumice_dtype dtype = planes == 1 ? PUMICE_BF16 : b->dtype;
    const int64_t width = step / VECTOR_BYTES / planes; /* in vectors */
    vector_range seen = {{0}, {0}};
    if (b->column_stride == 1)
        pack_pairs_of_rows(planes, b, dtype, depth, columns, panel, width, &seen);
    else
        pack_pairs_of_columns(planes, b, dtype, depth, columns, panel, width, &seen);
    for (int64_t i = ceil_div(depth, 2) * planes; i < round_up(depth, multiple) / 2 * planes; i++)
        for (int64_t v = 0; v * VF32_LANES < columns; v++)
            panel[i * width + v] = vsplat(0);
    if (planes > 1)
        range_report(&seen, range);
}

/* engine.stage. Planes and rows are whole cache lines apart. */
ALWAYS_INLINE void stage_pairs(int planes, tile *t, pumice_dtype dtype, uint16_t *buffer, value_range *range)
{
    const int64_t length = t->length;
    const int64_t padded = round_up(length, 2);
    const int64_t depth = t->segments * padded;
    const int64_t plane_stride = round_up(depth, PAIR_LANES);
    const int64_t rows = t->rows;
    const int64_t segments = t->segments;
    const char **a = t->a;
    vector_range seen = {{0}, {0}};
    for (int64_t r = 0; r < rows; r++) {
        uint16_t *row = buffer + r * planes * plane_stride;
        for (int plane = 1; plane <= planes && depth < plane_stride; plane++)
            vstore(row + plane * plane_stride - PAIR_LANES, vsplat(0));
        for (int64_t s = 0; s < segments; s++) {
            for (int64_t k = 0; k < length; k += PAIR_LANES) {
                vf32 words[SPLIT_PLANES];
                pairs_along(planes, element_at(a[s * rows + r], dtype, k), dtype,
                            min64(length - k, PAIR_LANES), words, &seen);
                UNROLLED
                for (int plane = 0; plane < planes; plane++)
                    vstore_halves(row + plane * plane_stride + s * padded + k, words[plane],
                                  min64(padded - k, PAIR_LANES));
            }
        }
        a[r] = (const char *)row;
    }
    t->segments = 1;
    t->length = plane_stride;
    if (planes > 1)
        range_report(&seen, range);
}

#endif
