/* The kernel of the dot-product solver. */
#ifndef SRC_NN_MATMUL_DOT_H
#define SRC_NN_MATMUL_DOT_H

#include "nn/matmul/result.h"
#include "runtime/cpu/isa.h"

enum { DOT_COLUMNS = 4, DOT_ROWS = 4 };

/* sums[r][c] = row r of `a` times row c of `b`, for up to DOT_ROWS by DOT_COLUMNS. Both have adjacent
 * columns. */
typedef void dot_kernel(const block *a, const block *b, int rows, int columns, int64_t depth, float *sums,
                        int64_t sums_stride);
ISA_DECLARE(dot_kernel, dot_rows);

#endif
