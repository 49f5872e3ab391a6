/* Running a program in f32: each step sweeps a tile that fits in L1.
 *
 * Sweeps read and write contiguous rows of any type in place. A value that repeats along rows or columns is
 * held once, so broadcast work is done once. */
#include "nn/pointwise/blocks.h"
#include "nn/pointwise/formulas.h"

/* In floats. Short programs have larger tiles, and the smallest still holds one whole transposition. */
enum { LARGE_TILE = 4096, TILE = 1024, SMALL_TILE = 256, SCRATCH = PROGRAM_MAX_STEPS * SMALL_TILE };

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
ALWAYS_INLINE void sweep_group(step_code operation, line *args, line *output, int vectors, int64_t n)
{
    vf32 v[3][GROUP] = {0};
    UNROLLED
    for (int arg = 0; arg < step_arity(operation); arg++) {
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
ALWAYS_INLINE void sweep(step_code operation, const block *args, const block *output, int64_t rows,
                         int64_t columns)
{
    const int group = operation == STEP_POW ? 1 : operation >= STEP_EXP ? GROUP / 2 : GROUP;
    const int64_t along = columns / VF32_LANES >= rows ? columns / VF32_LANES : 0;
    for (int64_t row = along > 0 ? 0 : rows, column = along * VF32_LANES; row < rows || column < columns;) {
        const bool down = row == rows;
        const int64_t n = down ? min64(columns - column, VF32_LANES) : VF32_LANES;
        line lines[3];
        UNROLLED
        for (int arg = 0; arg < step_arity(operation); arg++)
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
    X(STEP_SIGMOID) X(STEP_SILU) X(STEP_GELU) X(STEP_GELU_TANH) X(STEP_MISH) X(STEP_SOFTPLUS)
/* clang-format on */
#define DEFINE_SWEEP(code)                                                                                   \
    static void sweep_##code(const block *args, const block *output, int64_t rows, int64_t columns)          \
    {                                                                                                        \
        sweep(code, args, output, rows, columns);                                                            \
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

/* Steps are run as seldom as they can be: for a band of rows if they do not vary along a row, for a strip of
 * columns if they vary only so, and otherwise for each tile. */
typedef enum pace { EACH_BAND, EACH_STRIP, EACH_TILE, PACES } pace;

typedef struct evaluation {
    const program *code;
    const block *blocks;
    int64_t band, height, width;
    bool direct; /* the last step writes the output itself */
    int counts[PACES];
    uint8_t steps[PACES][PROGRAM_MAX_STEPS];
    block values[PROGRAM_MAX_STEPS];
} evaluation;

/* Gives each step its pace, and its value a place in `scratch`. */
static void schedule(evaluation *e, float *scratch)
{
    for (int i = 0; i < e->code->count; i++) {
        const program_step *step = &e->code->steps[i];
        const block *source = step->code < STEP_CONSTANT ? &e->blocks[block_read_by(step)] : NULL;
        const bool writes_output = e->direct && i == e->code->count - 1;
        bool by_row = writes_output || (source != NULL && source->row_stride != 0);
        bool by_column = writes_output || (source != NULL && source->column_stride != 0);
        for (int arg = 0; arg < step_arity(step->code); arg++) {
            by_row |= e->values[step->args[arg]].row_stride != 0;
            by_column |= e->values[step->args[arg]].column_stride != 0;
        }
        const pace when = !by_column ? EACH_BAND : by_row ? EACH_TILE : EACH_STRIP;
        if (step->code == STEP_CONSTANT)
            *scratch = (float)step->constant;
        else
            e->steps[when][e->counts[when]++] = (uint8_t)i;
        if (source != NULL && is_read_in_place(source)) {
            e->values[i] = *source;
        } else {
            const int64_t pitch = by_column ? e->width : 1;
            e->values[i] = (block){scratch, PUMICE_F32, by_row ? pitch : 0, by_column};
            scratch += round_up(!by_row ? pitch : by_column ? e->height * pitch : e->band, VF32_LANES);
        }
    }
}

/* Where the rows and columns of the work at hand lie. */
typedef struct region {
    int64_t band_start, row, column, rows, columns;
} region;

ALWAYS_INLINE block value_in(const evaluation *e, int step, const region *r)
{
    const block *value = &e->values[step];
    return value->column_stride == 0 ? block_from(value, r->row - r->band_start, 0) : *value;
}

ALWAYS_INLINE void run_steps(evaluation *e, pace when, const region *r)
{
    for (int k = 0; k < e->counts[when]; k++) {
        const program_step *step = &e->code->steps[e->steps[when][k]];
        block *value = &e->values[e->steps[when][k]];
        const int64_t rows = value->row_stride != 0 ? r->rows : 1;
        if (step->code < STEP_CONSTANT) {
            const block source = block_from(&e->blocks[block_read_by(step)], r->row, r->column);
            if (is_read_in_place(&source))
                value->data = source.data;
            else
                ISA_SYMBOL(move_block)(&source, value, rows, r->columns);
            continue;
        }
        block args[3];
        for (int arg = 0; arg < step_arity(step->code); arg++)
            args[arg] = when == EACH_BAND ? block_transposed(&e->values[step->args[arg]])
                                          : value_in(e, step->args[arg], r);
        if (when == EACH_BAND)
            sweeps[step->code](args, &(block){value->data, PUMICE_F32, 0, 1}, 1, rows);
        else
            sweeps[step->code](args, value, rows, r->columns);
    }
}

static void run_tile(evaluation *e, const region *r)
{
    const int last = e->code->count - 1;
    const block output = block_from(&e->blocks[BLOCK_OUTPUT], r->row, r->column);
    if (e->direct)
        e->values[last] = output;
    run_steps(e, EACH_TILE, r);
    if (!e->direct) {
        const block value = value_in(e, last, r);
        ISA_SYMBOL(move_block)(&value, &output, r->rows, r->columns);
    }
}

static void choose_tile(evaluation *e, int count, int64_t rows, int64_t columns)
{
    bool transposes = false;
    for (int i = 0; i < count; i++)
        transposes |= block_runs_down_columns(&e->blocks[i]);
    const int steps = e->code->count;
    const int64_t tile = steps * LARGE_TILE <= SCRATCH && !transposes ? LARGE_TILE
                         : steps * TILE <= SCRATCH                    ? TILE
                                                                      : SMALL_TILE;
    const int64_t widest = !transposes            ? tile
                           : rows <= FEW_CHANNELS ? tile / FEW_CHANNELS
                                                  : tile / VF32_LANES;
    e->width = min64(round_up(columns, VF32_LANES), widest);
    e->height = tile / e->width;
    if (transposes && e->height > VF32_LANES)
        e->height -= e->height % VF32_LANES;
    e->band = min64(tile / e->height * e->height, rows);
}

void ISA_SYMBOL(evaluate_f32)(const program *code, int count, const block *blocks, int64_t rows,
                              int64_t columns)
{
    alignas(CACHE_LINE) float scratch[SCRATCH];
    evaluation e; /* not cleared: it is large, and tiles can be small */
    e.code = code;
    e.blocks = blocks;
    e.direct = blocks[BLOCK_OUTPUT].column_stride == 1 && step_arity(code->steps[code->count - 1].code) > 0;
    e.counts[EACH_BAND] = e.counts[EACH_STRIP] = e.counts[EACH_TILE] = 0;
    choose_tile(&e, count, rows, columns);
    schedule(&e, scratch);
    for (int64_t start = 0; start < rows; start += e.band) {
        const int64_t end = min64(rows, start + e.band);
        run_steps(&e, EACH_BAND, &(region){start, start, 0, end - start, 1});
        for (int64_t column = 0; column < columns; column += e.width) {
            const int64_t width = min64(columns - column, e.width);
            run_steps(&e, EACH_STRIP, &(region){start, start, column, 1, width});
            for (int64_t row = start; row < end; row += e.height)
                run_tile(&e, &(region){start, row, column, min64(end - row, e.height), width});
        }
    }
}
