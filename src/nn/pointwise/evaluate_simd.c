/* Running a program in f32: each step sweeps a tile that fits in L1.
 *
 * Sweeps read and write contiguous rows of any type in place. A value that repeats along rows or columns is
 * held once, so broadcast work is done once. */
#include "nn/pointwise/blocks.h"
#include "nn/pointwise/formulas.h"

/* In floats. The smallest tile still holds one whole transposition. */
enum { TILE = 1024, SMALL_TILE = 256, SCRATCH = PROGRAM_MAX_STEPS * SMALL_TILE };

/* Vectors that share one test of their type. */
enum { GROUP = 4 };

ALWAYS_INLINE vf32 truth(vi32 mask)
{
    return vselect(mask, vsplat(1), vsplat(0));
}

ALWAYS_INLINE vf32 formula(step_code operation, vf32 a, vf32 b, vf32 c)
{
    switch (operation) {
    case STEP_ADD:
        return a + b;
    case STEP_SUBTRACT:
        return a - b;
    case STEP_MULTIPLY:
        return a * b;
    case STEP_DIVIDE:
        return a / b;
    case STEP_LESS:
        return truth(a < b);
    case STEP_LESS_EQUAL:
        return truth(a <= b);
    case STEP_EQUAL:
        return truth(a == b);
    case STEP_NOT_EQUAL:
        return truth(a != b);
    case STEP_MIN:
        return min_or_nan(a, b);
    case STEP_MAX:
        return max_or_nan(a, b);
    case STEP_POW:
        return formula_pow(a, b);
    case STEP_LEAKY_RELU:
        return formula_leaky_relu(a, b);
    case STEP_ELU:
        return vselect(a < 0, b * formula_expm1(a), a);
    case STEP_WHERE:
        return vselect(a != 0, b, c);
    case STEP_NEGATE:
        return -a;
    case STEP_ABS:
        return vabs(a);
    case STEP_SQRT:
        return vsqrt(a);
    case STEP_RSQRT:
        return 1 / vsqrt(a);
    case STEP_HARDSIGMOID:
        return formula_hardsigmoid(a);
    case STEP_HARDSWISH:
        return gated(a, formula_hardsigmoid(a));
    case STEP_EXP:
        return formula_exp(a);
    case STEP_EXPM1:
        return formula_expm1(a);
    case STEP_LOG:
        return formula_log(a);
    case STEP_LOG1P:
        return formula_log1p(a);
    case STEP_TANH:
        return formula_tanh(a);
    case STEP_ERF:
        return formula_erf(a);
    case STEP_SIGMOID:
        return formula_sigmoid(a);
    case STEP_SILU:
        return gated(a, formula_sigmoid(a));
    case STEP_GELU:
        return formula_gelu(a);
    case STEP_GELU_TANH:
        return formula_gelu_tanh(a);
    case STEP_MISH:
        return formula_mish(a);
    default:
        return formula_softplus(a);
    }
}

/* One row of a block whose column stride is zero or one. */
typedef struct line {
    void *data;
    pumice_dtype dtype; /* none if the row is `repeated` throughout */
    vf32 repeated;
} line;

ALWAYS_INLINE line line_of(const block *b, int64_t row)
{
    void *data = block_from(b, row, 0).data;
    if (b->column_stride != 0)
        return (line){data, b->dtype, vsplat(0)};
    return (line){data, PUMICE_NO_DTYPE, vsplat(*(const float *)data)};
}

ALWAYS_INLINE void read_as(pumice_dtype dtype, line from, int64_t column, int vectors, int64_t n, vf32 *v)
{
    UNROLLED
    for (int i = 0; i < vectors; i++)
        v[i] = dtype == PUMICE_NO_DTYPE
                   ? from.repeated
                   : vload_as(element_at(from.data, dtype, column + i * VF32_LANES), dtype, n);
}

ALWAYS_INLINE void read_line(line from, int64_t column, int vectors, int64_t n, vf32 *v)
{
    if (from.dtype == PUMICE_NO_DTYPE)
        read_as(PUMICE_NO_DTYPE, from, column, vectors, n, v);
    else
        WITH_DTYPE(from.dtype, read_as, from, column, vectors, n, v);
}

ALWAYS_INLINE void write_as(pumice_dtype dtype, void *to, int64_t column, int vectors, int64_t n,
                            const vf32 *v)
{
    UNROLLED
    for (int i = 0; i < vectors; i++)
        vstore_as(element_at(to, dtype, column + i * VF32_LANES), dtype, v[i], n);
}

/* Computes `vectors` vectors of `n` elements each. */
ALWAYS_INLINE void sweep_group(step_code operation, const line *args, void *to, pumice_dtype dtype,
                               int64_t column, int vectors, int64_t n)
{
    vf32 v[3][GROUP] = {0};
    UNROLLED
    for (int arg = 0; arg < step_arity(operation); arg++)
        read_line(args[arg], column, vectors, n, v[arg]);
    UNROLLED
    for (int i = 0; i < vectors; i++)
        v[0][i] = formula(operation, v[0][i], v[1][i], v[2][i]);
    WITH_DTYPE(dtype, write_as, to, column, vectors, n, v[0]);
}

ALWAYS_INLINE void sweep(step_code operation, const block *args, block output, int64_t rows, int64_t columns)
{
    const int vectors = operation == STEP_POW ? 1 : operation >= STEP_EXP ? GROUP / 2 : GROUP;
    for (int64_t row = 0; row < rows; row++) {
        line lines[3];
        UNROLLED
        for (int arg = 0; arg < step_arity(operation); arg++)
            lines[arg] = line_of(&args[arg], row);
        void *to = block_from(&output, row, 0).data;
        int64_t j = 0;
        for (; vectors > 1 && columns - j >= vectors * VF32_LANES; j += vectors * VF32_LANES)
            sweep_group(operation, lines, to, output.dtype, j, vectors, VF32_LANES);
        for (; j < columns; j += VF32_LANES)
            sweep_group(operation, lines, to, output.dtype, j, 1, min64(columns - j, VF32_LANES));
    }
}

/* A function for each step, in which the switch above folds away. */
/* clang-format off */
#define EACH_STEP(X)                                                                                         \
    X(STEP_ADD) X(STEP_SUBTRACT) X(STEP_MULTIPLY) X(STEP_DIVIDE) X(STEP_LESS) X(STEP_LESS_EQUAL)             \
    X(STEP_EQUAL) X(STEP_NOT_EQUAL) X(STEP_MIN) X(STEP_MAX) X(STEP_POW) X(STEP_LEAKY_RELU) X(STEP_ELU)       \
    X(STEP_WHERE) X(STEP_NEGATE) X(STEP_ABS) X(STEP_SQRT) X(STEP_RSQRT) X(STEP_HARDSIGMOID)                  \
    X(STEP_HARDSWISH) X(STEP_EXP) X(STEP_EXPM1) X(STEP_LOG) X(STEP_LOG1P) X(STEP_TANH) X(STEP_ERF)           \
    X(STEP_SIGMOID) X(STEP_SILU) X(STEP_GELU) X(STEP_GELU_TANH) X(STEP_MISH) X(STEP_SOFTPLUS)
/* clang-format on */
#define DEFINE_SWEEP(code)                                                                                   \
    static void sweep_##code(const block *args, const block *output, int64_t rows, int64_t columns)          \
    {                                                                                                        \
        sweep(code, args, *output, rows, columns);                                                           \
    }
#define LIST_SWEEP(code) [code] = sweep_##code,
EACH_STEP(DEFINE_SWEEP)
static void (*const sweeps[STEP_CODES])(const block *, const block *, int64_t,
                                        int64_t) = {EACH_STEP(LIST_SWEEP)};

/* A value that repeats along rows is f32 with its rows adjacent, so that steps can sweep down it. */
static bool is_read_in_place(const block *b)
{
    return b->column_stride == 1 || (b->column_stride == 0 && b->dtype == PUMICE_F32 && b->row_stride <= 1);
}

/* Gives each step's value its strides and its place in `scratch`, and fills in the constants. */
static void place(const program *code, const block *blocks, int64_t rows, int64_t columns, float *scratch,
                  block *values)
{
    for (int i = 0; i < code->count; i++) {
        const program_step *step = &code->steps[i];
        bool by_row = false;
        bool by_column = false;
        if (step->code < STEP_CONSTANT) {
            values[i] = blocks[block_read_by(step)];
            if (is_read_in_place(&values[i]))
                continue;
            by_row = values[i].row_stride != 0;
            by_column = values[i].column_stride != 0;
        } else if (step->code == STEP_CONSTANT) {
            *scratch = (float)step->constant;
        }
        for (int arg = 0; arg < step_arity(step->code); arg++) {
            by_row |= values[step->args[arg]].row_stride != 0;
            by_column |= values[step->args[arg]].column_stride != 0;
        }
        const int64_t pitch = by_column ? columns : 1;
        values[i] = (block){scratch, PUMICE_F32, by_row ? pitch : 0, by_column};
        scratch += round_up(by_row ? rows * pitch : pitch, VF32_LANES);
    }
}

static void run_step(const program_step *step, const block *values, const block *output, int64_t rows,
                     int64_t columns)
{
    block args[3];
    const bool down = output->column_stride == 0;
    for (int arg = 0; arg < step_arity(step->code); arg++)
        args[arg] = down ? block_transposed(&values[step->args[arg]]) : values[step->args[arg]];
    sweeps[step->code](args, output, down ? 1 : rows, down ? rows : columns);
}

/* Steps that are the same in every row keep their values from the tile above. */
static void run_tile(const program *code, const block *blocks, block *values, int64_t row, int64_t column,
                     int64_t rows, int64_t columns)
{
    const block output = block_from(&blocks[BLOCK_OUTPUT], row, column);
    for (int i = 0; i < code->count; i++) {
        const program_step *step = &code->steps[i];
        block *value = &values[i];
        const int64_t height = value->row_stride != 0 ? rows : 1;
        if (step->code > STEP_CONSTANT && i == code->count - 1 && output.column_stride == 1) {
            run_step(step, values, &output, rows, columns);
            return;
        }
        if (step->code == STEP_CONSTANT || (value->row_stride == 0 && row > 0))
            continue;
        if (step->code > STEP_CONSTANT) {
            run_step(step, values, value, height, columns);
            continue;
        }
        const block source = block_from(&blocks[block_read_by(step)], row, column);
        if (is_read_in_place(&source))
            value->data = source.data;
        else
            ISA_SYMBOL(move_block)(&source, value, height, value->column_stride != 0 ? columns : 1);
    }
    ISA_SYMBOL(move_block)(&values[code->count - 1], &output, rows, columns);
}

void ISA_SYMBOL(evaluate_f32)(const program *code, int count, const block *blocks, int64_t rows,
                              int64_t columns)
{
    alignas(CACHE_LINE) float scratch[SCRATCH];
    block values[PROGRAM_MAX_STEPS];
    bool transposes = false;
    for (int i = 0; i < count; i++)
        transposes |= block_runs_down_columns(&blocks[i]);
    const int64_t tile = code->count * TILE <= SCRATCH ? TILE : SMALL_TILE;
    const int64_t widest = !transposes            ? tile
                           : rows <= FEW_CHANNELS ? tile / FEW_CHANNELS
                                                  : tile / VF32_LANES;
    const int64_t width = min64(round_up(columns, VF32_LANES), widest);
    int64_t height = tile / width;
    if (transposes && height > VF32_LANES)
        height -= height % VF32_LANES;

    place(code, blocks, height, width, scratch, values);
    for (int64_t column = 0; column < columns; column += width)
        for (int64_t row = 0; row < rows; row += height)
            run_tile(code, blocks, values, row, column, min64(rows - row, height),
                     min64(columns - column, width));
}
