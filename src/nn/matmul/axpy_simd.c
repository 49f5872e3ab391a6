/* A few rows of a product as sums of B's rows, scaled. B is read along several rows at once. */
#include "nn/matmul/skinny.h"
#include "simd/simd.h"

#include <string.h>

/* STEP rows of B are summed in registers, and AXPY_BLOCK in one buffer. Columns go PAIR at a time. */
enum { STEP = 8, AXPY_BLOCK = LONGEST_CHAIN * STEP, PAIR = 2 * VF32_LANES };

typedef float row_sums[SKINNY_ROWS][AXPY_COLUMNS];

/* bf16 comes apart into its even and odd columns, and stays so until the end. */
ALWAYS_INLINE void load_pair(const char *p, pumice_dtype dtype, int64_t count, vf32 *halves)
{
    if (dtype != PUMICE_BF16) {
        halves[0] = vload_as(p, dtype, min64(count, VF32_LANES));
        halves[1] = count > VF32_LANES ? vload_as(element_at(p, dtype, VF32_LANES), dtype, count - VF32_LANES)
                                       : vsplat(0);
        return;
    }
    vu32 bits = {0};
    if (count > 1)
        bits = (vu32)vload_as(p, PUMICE_F32, count / 2);
    if (count % 2 == 1)
        bits |= (vu32)(vlane_numbers() == (int32_t)(count / 2)) & ((const uint16_t *)p)[count - 1];
    halves[0] = (vf32)(bits << 16);
    halves[1] = (vf32)(bits & 0xffff0000U);
}

ALWAYS_INLINE void add_pair(pumice_dtype dtype, int rows, int steps, float scales[][STEP], const char *b,
                            int64_t stride, int64_t column, int64_t count, row_sums sums)
{
    vf32 part[SKINNY_ROWS][2];
    UNROLLED
    for (int i = 0; i < 2 * rows; i++)
        part[i / 2][i % 2] = vsplat(0);
    b = element_at(b, dtype, column);
    UNROLLED
    for (int k = 0; k < steps; k++, b += stride) {
        vf32 halves[2];
        load_pair(b, dtype, count, halves);
        UNROLLED
        for (int64_t offset = 0; offset < PAIR * dtype_size(dtype); offset += CACHE_LINE)
            __builtin_prefetch(b + STEP * stride + offset);
        UNROLLED
        for (int i = 0; i < 2 * rows; i++)
            part[i / 2][i % 2] = vfma(vsplat(scales[i / 2][k]), halves[i % 2], part[i / 2][i % 2]);
    }
    UNROLLED
    for (int i = 0; i < 2 * rows; i++) {
        float *sum = &sums[i / 2][column + (int64_t)(i % 2) * VF32_LANES];
        vstore(sum, vload(sum) + part[i / 2][i % 2]);
    }
}

ALWAYS_INLINE void add_rows(pumice_dtype dtype, int rows, int steps, float scales[][STEP], const char *b,
                            int64_t stride, int64_t columns, row_sums sums)
{
    int64_t j = 0;
    for (; columns - j >= PAIR; j += PAIR)
        add_pair(dtype, rows, steps, scales, b, stride, j, PAIR, sums);
    if (j < columns)
        add_pair(dtype, rows, steps, scales, b, stride, j, columns - j, sums);
}

/* Two or three rows count as four, the others being zeros. */
ALWAYS_INLINE void add_block(pumice_dtype dtype, const block *a, const block *b, int rows, int64_t columns,
                             int64_t start, int64_t end, row_sums sums)
{
    const int64_t stride = b->row_stride * dtype_size(dtype);
    float scales[SKINNY_ROWS][STEP] = {{0}};
    for (int64_t k = start, steps = 0; k < end; k += steps) {
        steps = end - k >= STEP ? STEP : 1;
        for (int r = 0; r < rows; r++)
            for (int i = 0; i < steps; i++)
                scales[r][i] =
                    (float)element_load(a->data, dtype, r * a->row_stride + (k + i) * a->column_stride);
        const char *first = (const char *)b->data + k * stride;
        if (steps == 1)
            add_rows(dtype, SKINNY_ROWS, 1, scales, first, stride, columns, sums);
        else if (rows == 1)
            add_rows(dtype, 1, STEP, scales, first, stride, columns, sums);
        else
            add_rows(dtype, SKINNY_ROWS, STEP, scales, first, stride, columns, sums);
    }
}

void ISA_SYMBOL(axpy_rows)(const block *a, const block *b, int rows, int columns, int64_t depth, float *sums,
                           int64_t sums_stride)
{
    alignas(CACHE_LINE) row_sums part;
    double totals[SKINNY_ROWS][AXPY_COLUMNS];
    for (int64_t start = 0; start < depth; start += AXPY_BLOCK) {
        const int64_t end = min64(depth, start + AXPY_BLOCK);
        for (int r = 0; r < SKINNY_ROWS; r++)
            memset(part[r], 0, (size_t)round_up(columns, PAIR) * sizeof(float));
        WITH_DTYPE(a->dtype, add_block, a, b, rows, columns, start, end, part);
        for (int r = 0; r < rows; r++) {
            for (unsigned c = 0; c < (unsigned)columns; c++) {
                const unsigned at =
                    a->dtype == PUMICE_BF16 ? c - c % PAIR + c % 2 * VF32_LANES + c % PAIR / 2 : c;
                totals[r][c] = part[r][at] + (start > 0 ? totals[r][c] : 0);
                sums[r * sums_stride + c] = (float)totals[r][c];
            }
        }
    }
}
