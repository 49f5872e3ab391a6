/* Running a program in f64, a tile at a time, on the C library's functions. */
#include "base/size.h"
#include "nn/pointwise/blocks.h"

enum { TILE = 128, TRANSPOSED_WIDTH = 16 };

static void load(block from, int64_t rows, int64_t columns, double *to)
{
    for (int64_t row = 0; row < rows; row++, to += columns) {
        const void *source = block_from(&from, row, 0).data;
        if (from.dtype == PUMICE_F64)
            for (int64_t j = 0; j < columns; j++)
                to[j] = ((const double *)source)[j * from.column_stride];
        else
            for (int64_t j = 0; j < columns; j++)
                to[j] = element_load(source, from.dtype, j * from.column_stride);
    }
}

static void store(const double *from, int64_t rows, int64_t columns, block to)
{
    for (int64_t row = 0; row < rows; row++, from += columns) {
        void *target = block_from(&to, row, 0).data;
        if (to.dtype == PUMICE_F64)
            for (int64_t j = 0; j < columns; j++)
                ((double *)target)[j * to.column_stride] = from[j];
        else
            for (int64_t j = 0; j < columns; j++)
                element_store(target, to.dtype, j * to.column_stride, from[j]);
    }
}

/* What epilogues mostly hold gets a loop without a call. */
static void sweep(const program_step *step, double values[][TILE], int64_t count, double *out)
{
    const double *a = values[step->args[0]];
    const double *b = values[step->args[1]];
    const double *c = values[step->args[2]];
    if (step->code == STEP_CONSTANT)
        for (int64_t j = 0; j < count; j++)
            out[j] = step->constant;
    else if (step->code == STEP_ADD)
        for (int64_t j = 0; j < count; j++)
            out[j] = a[j] + b[j];
    else if (step->code == STEP_MULTIPLY)
        for (int64_t j = 0; j < count; j++)
            out[j] = a[j] * b[j];
    else
        for (int64_t j = 0; j < count; j++)
            out[j] = step_evaluate(step->code, a[j], b[j], c[j]);
}

void evaluate_f64(const program *code, int count, const block *blocks, int64_t rows, int64_t columns)
{
    double values[PROGRAM_MAX_STEPS][TILE];
    int64_t width = min64(columns, TILE);
    for (int i = 0; i < count; i++)
        if (block_runs_down_columns(&blocks[i]))
            width = min64(width, TRANSPOSED_WIDTH);
    const int64_t height = TILE / width;
    for (int64_t row = 0; row < rows; row += height) {
        for (int64_t column = 0; column < columns; column += width) {
            const int64_t m = min64(rows - row, height);
            const int64_t n = min64(columns - column, width);
            for (int i = 0; i < code->count; i++) {
                const program_step *step = &code->steps[i];
                if (step->code < STEP_CONSTANT)
                    load(block_from(&blocks[block_read_by(step)], row, column), m, n, values[i]);
                else
                    sweep(step, values, m * n, values[i]);
            }
            store(values[code->count - 1], m, n, block_from(&blocks[BLOCK_OUTPUT], row, column));
        }
    }
}
