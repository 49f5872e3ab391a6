/* The kernels for a result of a few rows. B is read from memory once, where it lies. */
#ifndef SRC_NN_MATMUL_SKINNY_H
#define SRC_NN_MATMUL_SKINNY_H

#include "nn/matmul/engine.h"
#include "runtime/cpu/isa.h"

enum { SKINNY_ROWS = 4, DOT_COLUMNS = 4, AXPY_COLUMNS = 1024 };

/* sums = a b, for up to SKINNY_ROWS rows. */
typedef void skinny_kernel(const block *a, const block *b, int rows, int columns, int64_t depth, float *sums,
                           int64_t sums_stride);

/* For up to DOT_COLUMNS columns. Both operands have adjacent elements along the depth. */
ISA_DECLARE(skinny_kernel, dot_rows);

/* For up to AXPY_COLUMNS adjacent columns. */
ISA_DECLARE(skinny_kernel, axpy_rows);

#endif
