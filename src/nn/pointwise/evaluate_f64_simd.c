/* Running a program in f64, a tile at a time. Arithmetic is in vectors; other steps call the C library. */
#include "nn/pointwise/blocks.h"
#include "simd/simd.h"

enum { TILE = 128, TRANSPOSED_WIDTH = 16 };

typedef int64_t lane_mask __attribute__((vector_size(VECTOR_BYTES)));

static void move(block from, block to, int64_t rows, int64_t columns)
{
    const bool converts = from.dtype != PUMICE_F64 || to.dtype != PUMICE_F64;
    for (int64_t row = 0; row < rows; row++) {
        const void *source = block_from(&from, row, 0).data;
        void *target = block_from(&to, row, 0).data;
        int64_t j = 0;
        for (; !converts && from.column_stride <= 1 && to.column_stride == 1 && columns - j >= VF64_LANES;
             j += VF64_LANES)
            vstore((double *)target + j, from.column_stride == 1 ? vload((const double *)source + j)
                                                                 : (vf32)vsplat64(*(const double *)source));
        for (; !converts && j < columns; j++)
            ((double *)target)[j * to.column_stride] = ((const double *)source)[j * from.column_stride];
        for (; j < columns; j++)
            element_store(target, to.dtype, j * to.column_stride,
                          element_load(source, from.dtype, j * from.column_stride));
    }
}

/* Returns how many elements it did: all the whole vectors of an arithmetic step, and none of any other. */
static int64_t sweep_vectors(step_code operation, const double *first, const double *second, int64_t count,
                             double *out)
{
    if (operation > STEP_DIVIDE && operation != STEP_MIN && operation != STEP_MAX)
        return 0;
    int64_t j = 0;
    for (; count - j >= VF64_LANES; j += VF64_LANES) {
        const vf64 a = (vf64)vload(first + j);
        const vf64 b = (vf64)vload(second + j);
        if (operation <= STEP_SUBTRACT) {
            vstore(out + j, (vf32)(operation == STEP_ADD ? a + b : a - b));
        } else if (operation <= STEP_DIVIDE) {
            vstore(out + j, (vf32)(operation == STEP_MULTIPLY ? a * b : a / b));
        } else {
            /* NOLINTNEXTLINE(misc-redundant-expression): true for NaN */
            const lane_mask keeps = (operation == STEP_MIN ? a < b : a > b) | (a != a);
            vstore(out + j, vselect((vi32)keeps, (vf32)a, (vf32)b));
        }
    }
    return j;
}

static bool is_dense(const block *b, int64_t rows, int64_t columns)
{
    return b->dtype == PUMICE_F64 && b->column_stride == 1 && (rows == 1 || b->row_stride == columns);
}

/* Each step's value is dense, in a tensor itself or else in its row of `scratch`, where the constants are. */
static void run_tile(const program *code, const block *blocks, double scratch[][TILE], int64_t row,
                     int64_t column, int64_t rows, int64_t columns)
{
    const block output = block_from(&blocks[BLOCK_OUTPUT], row, column);
    const double *values[PROGRAM_MAX_STEPS];
    double *value = NULL;
    if (code->count < 1)
        __builtin_unreachable();
    for (int i = 0; i < code->count; i++) {
        const program_step *step = &code->steps[i];
        value = scratch[i];
        if (step->code < STEP_CONSTANT) {
            const block source = block_from(&blocks[block_read_by(step)], row, column);
            if (is_dense(&source, rows, columns))
                value = source.data;
            else
                move(source, (block){value, PUMICE_F64, columns, 1}, rows, columns);
        } else if (step->code > STEP_CONSTANT) {
            const double *a = values[step->args[0]];
            const double *b = values[step->args[1]];
            const double *c = values[step->args[2]];
            if (i == code->count - 1 && is_dense(&output, rows, columns))
                value = output.data;
            for (int64_t j = sweep_vectors(step->code, a, b, rows * columns, value); j < rows * columns; j++)
                value[j] = step_evaluate(step->code, a[j], b[j], c[j]);
        }
        values[i] = value;
    }
    if (value != output.data)
        move((block){value, PUMICE_F64, columns, 1}, output, rows, columns);
}

void ISA_SYMBOL(evaluate_f64)(const program *code, int count, const block *blocks, int64_t rows,
                              int64_t columns)
{
    alignas(CACHE_LINE) double scratch[PROGRAM_MAX_STEPS][TILE];
    __asm__("" : "=m"(scratch)); /* analysers cannot see that each step fills its row before it is read */
    for (int i = 0; i < code->count; i++)
        for (int j = 0; code->steps[i].code == STEP_CONSTANT && j < TILE; j += VF64_LANES)
            vstore(&scratch[i][j], (vf32)vsplat64(code->steps[i].constant));
    int64_t width = min64(columns, TILE);
    for (int i = 0; i < count; i++)
        if (block_runs_down_columns(&blocks[i]))
            width = min64(width, TRANSPOSED_WIDTH);
    const int64_t height = TILE / width;
    for (int64_t row = 0; row < rows; row += height)
        for (int64_t column = 0; column < columns; column += width)
            run_tile(code, blocks, scratch, row, column, min64(rows - row, height),
                     min64(columns - column, width));
}
