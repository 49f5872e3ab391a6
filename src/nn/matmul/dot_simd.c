/* Dot products of a few rows with a few others, all read where they lie. */
#include "nn/matmul/skinny.h"
#include "simd/simd.h"

/* Lanes sum this many elements between them; the blocks' sums are then added in f64. */
enum { DOT_BLOCK = LONGEST_CHAIN * VF32_LANES, ROWS_AT_ONCE = VECTOR_REGISTERS / 8 };

ALWAYS_INLINE void dot_step(pumice_dtype dtype, int rows, const char *const *a, const char *const *b,
                            int64_t k, int64_t lanes, vf32 sums[SKINNY_ROWS][DOT_COLUMNS])
{
    vf32 in_b[DOT_COLUMNS];
    UNROLLED
    for (int c = 0; c < DOT_COLUMNS; c++)
        in_b[c] = vload_as(element_at(b[c], dtype, k), dtype, lanes);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        const vf32 in_a = vload_as(element_at(a[r], dtype, k), dtype, lanes);
        UNROLLED
        for (int c = 0; c < DOT_COLUMNS; c++)
            sums[r][c] = vfma(in_a, in_b[c], sums[r][c]);
    }
}

ALWAYS_INLINE void dot_tile(pumice_dtype dtype, int rows, const char *const *a, const char *const *b,
                            int64_t depth, double totals[][DOT_COLUMNS])
{
    for (int64_t start = 0; start < depth; start += DOT_BLOCK) {
        const int64_t end = min64(depth, start + DOT_BLOCK);
        vf32 sums[SKINNY_ROWS][DOT_COLUMNS];
        UNROLLED
        for (int i = 0; i < rows * DOT_COLUMNS; i++)
            sums[i / DOT_COLUMNS][i % DOT_COLUMNS] = vsplat(0);
        int64_t k = start;

        for (; end - k >= 2 * (int64_t)VF32_LANES; k += 2 * (int64_t)VF32_LANES) {
            UNROLLED
            for (int c = 0; c < DOT_COLUMNS; c++)
                __builtin_prefetch(element_at(b[c] + DOT_COLUMNS * (b[1] - b[0]), dtype, k));
            dot_step(dtype, rows, a, b, k, VF32_LANES, sums);
            dot_step(dtype, rows, a, b, k + VF32_LANES, VF32_LANES, sums);
        }
        for (; k < end; k += VF32_LANES)
            dot_step(dtype, rows, a, b, k, min64(end - k, VF32_LANES), sums);
        UNROLLED
        for (int i = 0; i < rows * DOT_COLUMNS; i++)
            totals[i / DOT_COLUMNS][i % DOT_COLUMNS] += vsum(sums[i / DOT_COLUMNS][i % DOT_COLUMNS]);
    }
}

ALWAYS_INLINE void dot_as(pumice_dtype dtype, int rows, const char *const *a, const char *const *b,
                          int64_t depth, double totals[][DOT_COLUMNS])
{
    for (int r = 0; r < rows; r += ROWS_AT_ONCE) {
        if (rows - r == 1)
            dot_tile(dtype, 1, a + r, b, depth, totals + r);
        else if (rows - r == 2)
            dot_tile(dtype, 2, a + r, b, depth, totals + r);
        else
            dot_tile(dtype, ROWS_AT_ONCE, a + r, b, depth, totals + r);
    }
}

void ISA_SYMBOL(dot_rows)(const block *a, const block *b, int rows, int columns, int64_t depth, float *sums,
                          int64_t sums_stride)
{
    /* A short tile repeats its last row or column, and drops those sums. */
    const char *a_rows[SKINNY_ROWS];
    const char *b_rows[DOT_COLUMNS];
    for (int r = 0; r < SKINNY_ROWS; r++)
        a_rows[r] = element_at(a->data, a->dtype, min64(r, rows - 1) * a->row_stride);
    for (int c = 0; c < DOT_COLUMNS; c++)
        b_rows[c] = element_at(b->data, b->dtype, min64(c, columns - 1) * b->column_stride);
    double totals[SKINNY_ROWS][DOT_COLUMNS] = {{0}};
    WITH_DTYPE(a->dtype, dot_as, rows, a_rows, b_rows, depth, totals);
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < columns; c++)
            sums[r * sums_stride + c] = (float)totals[r][c];
}
