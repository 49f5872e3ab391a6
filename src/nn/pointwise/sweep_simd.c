/* One step of a program in f32, over a block. Rows of any type are read and written in place. */
#include "nn/pointwise/sweep.h"

#include "nn/pointwise/step_f32.h"

/* Vectors that share one test of their type. */
enum { GROUP = 4 };

ALWAYS_INLINE vf32 formula(int operation, vf32 a, vf32 b, vf32 c)
{
    return operation == STEP_MULTIPLY_ADD ? a * b + c : step_f32(operation, a, b, c);
}

/* Vectors of a block, `step` bytes apart: along a row, or down a strip of columns. */
typedef struct line {
    char *data;
    int64_t step;
    pumice_dtype dtype; /* none if each vector repeats one float */
} line;

ALWAYS_INLINE line line_of(const block *b, int64_t row, int64_t column, bool down)
{
    return (line){block_from(b, row, column).data,
                  (down ? b->row_stride : b->column_stride * VF32_LANES) * dtype_size(b->dtype),
                  b->column_stride != 0 ? b->dtype : PUMICE_NO_DTYPE};
}

ALWAYS_INLINE void read_as(pumice_dtype dtype, line *from, int vectors, int64_t n, vf32 *v)
{
    UNROLLED
    for (int i = 0; i < vectors; i++, from->data += from->step)
        v[i] = dtype == PUMICE_NO_DTYPE ? vsplat(*(const float *)from->data) : vload_as(from->data, dtype, n);
}

ALWAYS_INLINE void write_as(pumice_dtype dtype, line *to, int vectors, int64_t n, const vf32 *v)
{
    UNROLLED
    for (int i = 0; i < vectors; i++, to->data += to->step)
        vstore_as(to->data, dtype, v[i], n);
}

/* Computes the next `vectors` vectors, of `n` elements each. */
ALWAYS_INLINE void sweep_group(int operation, line *args, line *output, int vectors, int64_t n)
{
    vf32 v[3][GROUP] = {0};
    UNROLLED
    for (int arg = 0; arg < sweep_arity(operation); arg++) {
        if (args[arg].dtype == PUMICE_NO_DTYPE)
            read_as(PUMICE_NO_DTYPE, &args[arg], vectors, n, v[arg]);
        else
            WITH_DTYPE(args[arg].dtype, read_as, &args[arg], vectors, n, v[arg]);
    }
    UNROLLED
    for (int i = 0; i < vectors; i++)
        v[0][i] = formula(operation, v[0][i], v[1][i], v[2][i]);
    WITH_DTYPE(output->dtype, write_as, output, vectors, n, v[0]);
}

/* Lines run along the rows if those are long. The columns that remain are taken in strips. */
ALWAYS_INLINE void sweep(int operation, const block *args, const block *output, int64_t rows, int64_t columns)
{
    const int group = operation == STEP_POW                             ? 1
                      : operation >= STEP_EXP && operation < STEP_CODES ? GROUP / 2
                                                                        : GROUP;
    const int64_t along = columns / VF32_LANES >= rows ? columns / VF32_LANES : 0;
    for (int64_t row = along > 0 ? 0 : rows, column = along * VF32_LANES; row < rows || column < columns;) {
        const bool down = row == rows;
        const int64_t n = down ? min64(columns - column, VF32_LANES) : VF32_LANES;
        line lines[3];
        UNROLLED
        for (int arg = 0; arg < sweep_arity(operation); arg++)
            lines[arg] = line_of(&args[arg], down ? 0 : row, down ? column : 0, down);
        line target = line_of(output, down ? 0 : row, down ? column : 0, down);
        int64_t count = down ? rows : along;
        for (; group > 1 && count >= group && n == VF32_LANES; count -= group)
            sweep_group(operation, lines, &target, group, VF32_LANES);
        for (; MASKS_ARE_FREE && group == GROUP && count >= group; count -= group)
            sweep_group(operation, lines, &target, group, n);
        for (; count > 0; count--)
            sweep_group(operation, lines, &target, 1, n);
        row += !down;
        column += down ? VF32_LANES : 0;
    }
}

/* A function for each step, in which the switch above folds away. */
/* clang-format off */
#define EACH_STEP(X)                                                                                         \
    X(STEP_ADD) X(STEP_SUBTRACT) X(STEP_MULTIPLY) X(STEP_DIVIDE) X(STEP_LESS) X(STEP_LESS_EQUAL)             \
    X(STEP_EQUAL) X(STEP_NOT_EQUAL) X(STEP_MIN) X(STEP_MAX) X(STEP_POW) X(STEP_LEAKY_RELU) X(STEP_ELU)       \
    X(STEP_WHERE) X(STEP_NEGATE) X(STEP_ABS) X(STEP_SQRT) X(STEP_RSQRT) X(STEP_HARDSIGMOID)                  \
    X(STEP_HARDSWISH) X(STEP_EXP) X(STEP_EXPM1) X(STEP_LOG) X(STEP_LOG1P) X(STEP_TANH) X(STEP_ERF)           \
    X(STEP_SIGMOID) X(STEP_SILU) X(STEP_GELU) X(STEP_GELU_TANH) X(STEP_MISH) X(STEP_SOFTPLUS) \
    X(STEP_MULTIPLY_ADD)
/* clang-format on */
#define DEFINE_SWEEP(code)                                                                                   \
    static void sweep_##code(const block *args, const block *output, int64_t rows, int64_t columns)          \
    {                                                                                                        \
        sweep(code, args, output, rows, columns);                                                            \
    }
#define LIST_SWEEP(code) [code] = sweep_##code,
EACH_STEP(DEFINE_SWEEP)
step_sweep *const ISA_SYMBOL(sweeps)[] = {EACH_STEP(LIST_SWEEP)};
