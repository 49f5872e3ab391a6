/* The register epilogue, for kernels that are compiled per instruction set. */
#ifndef SRC_NN_MATMUL_FINISH_H
#define SRC_NN_MATMUL_FINISH_H

#include "nn/matmul/result.h"
#include "runtime/cpu/isa.h"
#include "simd/simd.h"

#if VF32_LANES == 16
#include "simd/bf16_x86.h"
#endif

/* A `finish` narrowed to one vector of columns. */
typedef struct column_finish {
    vf32 scale, shift;
    char *output;
    const char *residual;
} column_finish;

ALWAYS_INLINE vf32 load_per_column(const void *values, pumice_dtype dtype, int64_t column, int64_t lanes,
                                   float otherwise)
{
    if (values == NULL)
        return vsplat(otherwise);
    return vload_as(element_at(values, dtype, column), dtype, lanes);
}

/* `dtype` repeats f->dtype, so that a caller can make it a constant. */
ALWAYS_INLINE column_finish finish_columns(const finish *f, pumice_dtype dtype, int64_t column, int64_t lanes)
{
    return (column_finish){.scale = load_per_column(f->scale, f->scale_dtype, column, lanes, 1.0F),
                           .shift = load_per_column(f->shift, f->shift_dtype, column, lanes, -0.0F),
                           .output = element_at(f->output, dtype, column),
                           .residual = f->residual != NULL ? element_at(f->residual, dtype, column) : NULL};
}

ALWAYS_INLINE void finish_vector(const finish *f, const column_finish *c, pumice_dtype dtype, int64_t row,
                                 vf32 sum, int64_t lanes)
{
    vf32 v = vfma(sum, c->scale, c->shift);
    if (c->residual != NULL)
        v += vload_as(c->residual + row * f->residual_stride, dtype, lanes);
    v = vmin(vsplat(f->high), vmax(vsplat(f->low), v));
#if VF32_LANES == 16
    if (dtype == PUMICE_BF16 && __builtin_expect(f->rounds_natively, 1)) {
        vstore_rounded_bf16(c->output + row * f->output_stride, v, lanes);
        return;
    }
#endif
    vstore_as(c->output + row * f->output_stride, dtype, v, lanes);
}

/* Finishes sums that are in memory, `stride` floats a row and padded to whole vectors. */
void ISA_SYMBOL(finish_block)(const finish *f, const float *sums, int64_t stride, int64_t row, int64_t column,
                              int64_t rows, int64_t columns);

#endif
