/* How the host describes tensors to kernels: as rows, which a nest of loops visits, and one axis of columns.
 */
#ifndef SRC_NN_POINTWISE_KERNELS_LAYOUT_H
#define SRC_NN_POINTWISE_KERNELS_LAYOUT_H

#include "runtime/gpu/kernels/divider.h"

/* Element types, as macros for #if. The first four are pumice_dtype's. */
#define TYPE_F32 1
#define TYPE_F64 2
#define TYPE_F16 3
#define TYPE_BF16 4
#define TYPE_BITS16 5 /* moved without being converted */
#define TYPE_ANY 0    /* f32, f16 or bf16, as the operand itself says, or no tensor at all */

#define TYPE_BYTES(type) ((type) == TYPE_F32 ? 4 : (type) == TYPE_F64 ? 8 : 2)

/* Elements that a thread handles together, so that one instruction can move them. */
#define VECTOR_FOR(type) (TYPE_BYTES(type) == 2 ? 8 : 4)

enum { NEST_LEVELS = 8, PROGRAM_CONSTANTS = 32 };

/* The innermost level first. There is at least one, and the outermost is never divided by. */
typedef struct row_loops {
    int64_t depth;
    divider extents[NEST_LEVELS - 1];
} row_loops;

typedef struct operand {
    void *data;
    int32_t type;
    float otherwise; /* the value everywhere, if `data` is NULL */
    int64_t column_stride;
    int64_t strides[NEST_LEVELS];
} operand;

#ifndef TENSORS
#define TENSORS 13 /* the host has room for them all, and a kernel declares those that it has */
#endif

/* What a pointwise program needs. It comes last in a kernel's parameter. */
typedef struct epilogue {
    row_loops rows;
    union {
        float f32[PROGRAM_CONSTANTS];
        double f64[PROGRAM_CONSTANTS];
    } constants;
    operand tensors[TENSORS]; /* the output, then the program's operands */
} epilogue;

/* Items of a thread each are dealt `width` vectors along a row at a time, then down the rows, then across. */
typedef struct pointwise_arguments {
    int64_t items, columns;
    divider width, rows;
    const void *partials; /* the result, as `slices` dense matrices whose sum it is */
    int64_t slices, pitch;
    epilogue e;
} pointwise_arguments;

#endif
