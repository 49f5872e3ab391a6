/* Running a program in f32: each step sweeps a tile that fits in L1.
 *
 * A value that repeats along rows or columns is held once, so broadcast work is done once. */
#include "nn/pointwise/blocks.h"
#include "nn/pointwise/formulas.h"

/* In floats. The smallest tile still holds one whole transposition. */
enum { TILE = 1024, SMALL_TILE = 256, SCRATCH = PROGRAM_MAX_STEPS * SMALL_TILE };

/* A step's value over a tile. With a column stride of zero, each row is one vector of equal lanes. */
typedef struct values {
    float *data;
    int64_t row_stride, column_stride;
} values;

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

ALWAYS_INLINE void sweep(step_code operation, const values *first, const values *second, const values *third,
                         const values *output, int64_t rows, int64_t columns)
{
    const int arity = step_arity(operation);
    const values a = *first;
    const values b = arity > 1 ? *second : a;
    const values c = arity > 2 ? *third : a;
    const values out = *output;
    for (int64_t row = 0; row < rows; row++) {
        const float *pa = a.data + row * a.row_stride;
        const float *pb = b.data + row * b.row_stride;
        const float *pc = c.data + row * c.row_stride;
        float *target = out.data + row * out.row_stride;
        int64_t n = columns;
        for (; n >= VF32_LANES; n -= VF32_LANES) {
            vstore(target, formula(operation, vload(pa), vload(pb), vload(pc)));
            target += VF32_LANES;
            pa += a.column_stride * VF32_LANES;
            pb += b.column_stride * VF32_LANES;
            pc += c.column_stride * VF32_LANES;
        }
        if (n > 0)
            vstore_first(target,
                         formula(operation, vload_first(pa, n), vload_first(pb, n), vload_first(pc, n)), n);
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
    static void sweep_##code(const values *a, const values *b, const values *c, const values *output,        \
                             int64_t rows, int64_t columns)                                                  \
    {                                                                                                        \
        sweep(code, a, b, c, output, rows, columns);                                                         \
    }
#define LIST_SWEEP(code) [code] = sweep_##code,
EACH_STEP(DEFINE_SWEEP)
static void (*const sweeps[STEP_CODES])(const values *, const values *, const values *, const values *,
                                        int64_t, int64_t) = {EACH_STEP(LIST_SWEEP)};

static bool is_plain(const block *b)
{
    return b->dtype == PUMICE_F32 && b->column_stride == 1;
}

/* Gives each step its strides and its place in `scratch`, and fills in the constants. */
static void place(const program *code, const block *blocks, int64_t rows, int64_t columns, float *scratch,
                  values *all)
{
    for (int i = 0; i < code->count; i++) {
        const program_step *step = &code->steps[i];
        const bool last = i == code->count - 1;
        bool by_row = false;
        bool by_column = false;
        if (step->code < STEP_CONSTANT) {
            const block *source = &blocks[block_read_by(step)];
            if (is_plain(source)) {
                all[i] = (values){NULL, source->row_stride, 1};
                continue;
            }
            by_row = source->row_stride != 0;
            by_column = source->column_stride != 0;
        } else if (step->code == STEP_CONSTANT) {
            vstore(scratch, vsplat((float)step->constant));
        }
        for (int arg = 0; arg < step_arity(step->code); arg++) {
            by_row |= last || all[step->args[arg]].row_stride != 0;
            by_column |= last || all[step->args[arg]].column_stride != 0;
        }
        const int64_t pitch = by_column ? columns : VF32_LANES;
        all[i] = (values){scratch, by_row ? pitch : 0, by_column};
        scratch += by_row ? rows * pitch : pitch;
    }
}

/* Steps that are the same in every row keep their values from the tile above. */
static void run_tile(const program *code, const block *blocks, values *all, int64_t row, int64_t column,
                     int64_t rows, int64_t columns)
{
    const block output = block_from(&blocks[BLOCK_OUTPUT], row, column);
    const int last = code->count - 1;
    const bool direct = is_plain(&output) && step_arity(code->steps[last].code) > 0;
    if (direct)
        all[last] = (values){output.data, output.row_stride, 1};
    for (int i = 0; i <= last; i++) {
        const program_step *step = &code->steps[i];
        values *v = &all[i];
        if (step->code == STEP_CONSTANT || (v->row_stride == 0 && row > 0))
            continue;
        const int64_t height = v->row_stride != 0 ? rows : 1;
        const int64_t width = v->column_stride != 0 ? columns : VF32_LANES;
        if (step->code > STEP_CONSTANT) {
            sweeps[step->code](&all[step->args[0]], &all[step->args[1]], &all[step->args[2]], v, height,
                               width);
            continue;
        }
        const block source = block_from(&blocks[block_read_by(step)], row, column);
        if (is_plain(&source))
            v->data = source.data;
        else
            ISA_SYMBOL(move_block)(&source, &(block){v->data, PUMICE_F32, v->row_stride, 1}, height, width);
    }
    if (!direct) {
        const block value = {all[last].data, PUMICE_F32, all[last].row_stride, all[last].column_stride};
        ISA_SYMBOL(move_block)(&value, &output, rows, columns);
    }
}

void ISA_SYMBOL(evaluate_f32)(const program *code, int count, const block *blocks, int64_t rows,
                              int64_t columns)
{
    alignas(CACHE_LINE) float scratch[SCRATCH];
    values all[PROGRAM_MAX_STEPS];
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

    place(code, blocks, height, width, scratch, all);
    for (int64_t column = 0; column < columns; column += width)
        for (int64_t row = 0; row < rows; row += height)
            run_tile(code, blocks, all, row, column, min64(rows - row, height),
                     min64(columns - column, width));
}
