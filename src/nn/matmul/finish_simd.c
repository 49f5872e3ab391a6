/* The register epilogue, applied to sums in memory. */
#include "nn/matmul/finish.h"

ALWAYS_INLINE void finish_block_as(pumice_dtype dtype, const finish *shared, const float *sums,
                                   int64_t stride, int64_t row, int64_t column, int64_t rows, int64_t columns)
{
    const finish f = *shared; /* the stores below cannot change a copy */
    for (int64_t j = 0; j < columns; j += VF32_LANES) {
        const int64_t lanes = min64(columns - j, VF32_LANES);
        const column_finish c = finish_columns(&f, dtype, column + j, lanes);
        for (int64_t i = 0; i < rows; i++)
            finish_vector(&f, &c, dtype, row + i, vload(sums + i * stride + j), lanes);
    }
}

void ISA_SYMBOL(finish_block)(const finish *f, const float *sums, int64_t stride, int64_t row, int64_t column,
                              int64_t rows, int64_t columns)
{
    WITH_DTYPE(f->dtype, finish_block_as, f, sums, stride, row, column, rows, columns);
}
