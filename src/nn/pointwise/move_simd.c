/* Copying a block to another type and layout. */
#include "nn/pointwise/blocks.h"
#include "nn/pointwise/vectors.h"

#include <string.h>

/* Stands for either 16-bit type when both sides have it: the bits ride in the lanes unconverted. */
#define RAW_16 PUMICE_NO_DTYPE

/* Columns of the destination that a transposition finishes before it moves on, so that the source lines
 * which one tile reads in part are still in L1 for the next. */
enum { TRANSPOSE_STRIP = 64 };

/* A transposition has more streams than hardware prefetchers follow. */
enum { PREFETCH_ROWS = 32 };

/* From here the C library copies faster. */
enum { LONG_ROW = 128 };

ALWAYS_INLINE vf32 get(block b, int64_t index, int64_t n)
{
    const void *p = element_at(b.data, b.dtype, index);
    if (b.dtype == RAW_16)
        return (vf32)vwiden(n == VF32_LANES ? vload_u16(p) : vload_u16_first(p, n));
    return vload_as(p, b.dtype, n);
}

ALWAYS_INLINE void put(block b, int64_t index, vf32 v, int64_t n)
{
    void *p = element_at(b.data, b.dtype, index);
    if (b.dtype != RAW_16)
        vstore_as(p, b.dtype, v, n);
    else if (n == VF32_LANES)
        vstore_u16(p, vnarrow((vu32)v));
    else
        vstore_u16_first(p, vnarrow((vu32)v), n);
}

/* The source's column stride is one, or zero if `repeats`. */
ALWAYS_INLINE void move_rows(block from, block to, int64_t rows, int64_t columns, bool repeats)
{
    for (int64_t row = 0; row < rows; row++) {
        const int64_t source = row * from.row_stride;
        const int64_t target = row * to.row_stride;
        const vf32 first = repeats ? vsplat(get(from, source, 1)[0]) : vsplat(0);
        int64_t j = 0;
        for (; columns - j >= VF32_LANES; j += VF32_LANES)
            put(to, target + j, repeats ? first : get(from, source + j, VF32_LANES), VF32_LANES);
        if (j < columns)
            put(to, target + j, repeats ? first : get(from, source + j, columns - j), columns - j);
    }
}

ALWAYS_INLINE void transpose_tile(block from, block to, int64_t rows, int64_t columns)
{
    vf32 tile[VF32_LANES];
    UNROLLED
    for (int j = 0; j < VF32_LANES; j++)
        tile[j] = j < columns ? get(from, j * from.column_stride, rows) : vsplat(0);
    vtranspose(tile);
    UNROLLED
    for (int i = 0; i < VF32_LANES; i++)
        if (i < rows)
            put(to, i * to.row_stride, tile[i], columns);
}

ALWAYS_INLINE void prefetch_tile(block from, block to)
{
    UNROLLED
    for (int k = 0; k < VF32_LANES; k++) {
        __builtin_prefetch(block_from(&from, 0, k).data);
        __builtin_prefetch(block_from(&to, k, 0).data, 1);
    }
}

ALWAYS_INLINE void transpose(block from, block to, int64_t rows, int64_t columns)
{
    const bool prefetches = rows > PREFETCH_ROWS;
    for (int64_t strip = 0; strip < columns; strip += TRANSPOSE_STRIP) {
        const int64_t end = min64(columns, strip + TRANSPOSE_STRIP);
        for (int64_t i = 0; i < rows; i += VF32_LANES) {
            for (int64_t j = strip; j < end; j += VF32_LANES) {
                const block source = block_from(&from, i, j);
                const block target = block_from(&to, i, j);
                if (prefetches)
                    prefetch_tile(block_from(&source, PREFETCH_ROWS, 0),
                                  block_from(&target, PREFETCH_ROWS, 0));
                if (rows - i >= VF32_LANES && end - j >= VF32_LANES)
                    transpose_tile(source, target, VF32_LANES, VF32_LANES);
                else
                    transpose_tile(source, target, min64(rows - i, VF32_LANES), min64(end - j, VF32_LANES));
            }
        }
    }
}

/* Turns whole vectors of pixels from one plane per channel to channels side by side (`weave`), or back.
 * Returns how many pixels that was. */
ALWAYS_INLINE int64_t regroup(block from, block to, int channels, int64_t pixels, bool weave)
{
    const vi32 lane = vlane_numbers();
    int64_t p = 0;
    for (; pixels - p >= VF32_LANES; p += VF32_LANES) {
        vf32 in[FEW_CHANNELS];
        UNROLLED
        for (int64_t k = 0; k < channels; k++)
            in[k] = get(from, weave ? k * from.column_stride + p : p * channels + k * VF32_LANES, VF32_LANES);
        UNROLLED
        for (int k = 0; k < channels; k++) {
            const vi32 woven = weave ? lane + k * VF32_LANES : lane * channels + k;
            const vi32 source = weave ? woven % channels : woven / VF32_LANES;
            const vi32 source_lane = weave ? woven / channels : woven % VF32_LANES;
            vf32 out = vshuffle(in[0], source_lane);
            UNROLLED
            for (int s = 1; s < channels; s++)
                out = vselect(source == s, vshuffle(in[s], source_lane), out);
            put(to, weave ? p * channels + (int64_t)k * VF32_LANES : k * to.row_stride + p, out, VF32_LANES);
        }
    }
    return p;
}

ALWAYS_INLINE int64_t regroup_few(block from, block to, int64_t channels, int64_t pixels, bool weave)
{
    return channels == 2   ? regroup(from, to, 2, pixels, weave)
           : channels == 3 ? regroup(from, to, 3, pixels, weave)
           : channels == 4 ? regroup(from, to, 4, pixels, weave)
                           : 0;
}

ALWAYS_INLINE void copy_elements(const void *from, int64_t from_stride, void *to, int64_t to_stride,
                                 pumice_dtype dtype, int64_t count)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memmove(element_at(to, dtype, i * to_stride), element_at(from, dtype, i * from_stride),
                (size_t)dtype_size(dtype));
}

ALWAYS_INLINE void move_scattered(block from, block to, int64_t rows, int64_t columns)
{
    enum { RUN = 256 };
    float gathered[RUN];
    float converted[RUN];
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t j = 0; j < columns; j += RUN) {
            const int64_t n = min64(columns - j, RUN);
            const void *source = block_from(&from, row, j).data;
            void *target = block_from(&to, row, j).data;
            if (from.dtype == to.dtype) {
                copy_elements(source, from.column_stride, target, to.column_stride, to.dtype, n);
                continue;
            }
            copy_elements(source, from.column_stride, gathered, 1, from.dtype, n);
            move_rows((block){gathered, from.dtype, 0, 1},
                      (block){to.column_stride == 1 ? target : converted, to.dtype, 0, 1}, 1, n, false);
            if (to.column_stride != 1)
                copy_elements(converted, 1, target, to.column_stride, to.dtype, n);
        }
    }
}

ALWAYS_INLINE void move_as(block from, pumice_dtype from_dtype, block to, pumice_dtype to_dtype, int64_t rows,
                           int64_t columns)
{
    from.dtype = from_dtype;
    to.dtype = to_dtype;
    if (to.column_stride != 1 || (from.column_stride > 1 && (from.row_stride != 1 || rows == 1))) {
        move_scattered(from, to, rows, columns);
    } else if (from.column_stride == 0) {
        move_rows(from, to, rows, columns, true);
    } else if (from.column_stride == 1) {
        if (from_dtype != to_dtype || columns < LONG_ROW)
            move_rows(from, to, rows, columns, false);
        else
            for (int64_t row = 0; row < rows; row++)
                memmove(block_from(&to, row, 0).data, block_from(&from, row, 0).data,
                        (size_t)(columns * dtype_size(to_dtype)));
    } else {
        const int64_t row = to.row_stride == columns ? regroup_few(from, to, columns, rows, true) : 0;
        const int64_t column =
            row == 0 && from.column_stride == rows ? regroup_few(from, to, rows, columns, false) : 0;
        transpose(block_from(&from, row, column), block_from(&to, row, column), rows - row, columns - column);
    }
}

/* One function for each pair of types keeps the frames and the compile time small. */
#define MOVER(name, from_dtype, to_dtype)                                                                    \
    static __attribute__((noinline)) void name(const block *from, const block *to, int64_t rows,             \
                                               int64_t columns)                                              \
    {                                                                                                        \
        move_as(*from, from_dtype, *to, to_dtype, rows, columns);                                            \
    }
MOVER(move_32, PUMICE_F32, PUMICE_F32)
MOVER(move_16, RAW_16, RAW_16)
MOVER(f32_to_f16, PUMICE_F32, PUMICE_F16)
MOVER(f32_to_bf16, PUMICE_F32, PUMICE_BF16)
MOVER(f16_to_f32, PUMICE_F16, PUMICE_F32)
MOVER(f16_to_bf16, PUMICE_F16, PUMICE_BF16)
MOVER(bf16_to_f32, PUMICE_BF16, PUMICE_F32)
MOVER(bf16_to_f16, PUMICE_BF16, PUMICE_F16)

void ISA_SYMBOL(move_block)(const block *from, const block *to, int64_t rows, int64_t columns)
{
    static block_mover *const movers[][PUMICE_BF16 + 1] = {
        [PUMICE_F32] = {[PUMICE_F32] = move_32, [PUMICE_F16] = f32_to_f16, [PUMICE_BF16] = f32_to_bf16},
        [PUMICE_F16] = {[PUMICE_F32] = f16_to_f32, [PUMICE_F16] = move_16, [PUMICE_BF16] = f16_to_bf16},
        [PUMICE_BF16] = {[PUMICE_F32] = bf16_to_f32, [PUMICE_F16] = bf16_to_f16, [PUMICE_BF16] = move_16}};
    block_mover *move = movers[from->dtype][to->dtype];
    if (rows > 1 && (columns == 1 || (to->row_stride == 1 && to->column_stride != 1))) {
        const block source = block_transposed(from);
        const block target = block_transposed(to);
        move(&source, &target, columns, rows); /* NOLINT(readability-suspicious-call-argument) */
    } else {
        move(from, to, rows, columns);
    }
}
