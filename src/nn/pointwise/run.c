/* Running a program on the CPU: cutting tensors into blocks, and choosing the loop for a block. */
#include "base/size.h"
#include "nn/pointwise/blocks.h"
#include "nn/pointwise/loops.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

/* In elements. A transposed task spans at least TRANSPOSED_ROWS, so both sides see runs of whole lines. */
enum { TASK_ELEMENTS = 1 << 16, TRANSPOSED_ROWS = 256, COLUMN_MULTIPLE = 64, ROW_MULTIPLE = 16 };

const program program_copy = {.count = 0};

/* May transpose `blocks`. */
static void run_blocks(const program *code, int count, block *blocks, int64_t rows, int64_t columns)
{
    static const program identity = {.count = 1, .steps = {{.code = STEP_RESULT}}};
    if (code->count == 0)
        code = &identity;
    bool wide = false;
    for (int i = 0; i < count; i++)
        wide |= blocks[i].dtype == PUMICE_F64;
    if (!wide && code->count == 1 && code->steps[0].code != STEP_CONSTANT) {
        ISA_SELECT(move_block)(&blocks[block_read_by(code->steps)], &blocks[BLOCK_OUTPUT], rows, columns);
        return;
    }
    /* Vectors lie along the output's memory, unless they would be nearly empty. */
    const bool turn = min64(rows, columns) <= FEW_CHANNELS ? rows > columns
                                                           : block_runs_down_columns(&blocks[BLOCK_OUTPUT]);
    for (int i = 0; turn && i < count; i++)
        blocks[i] = block_transposed(&blocks[i]);
    (wide ? ISA_SELECT(evaluate_f64) : ISA_SELECT(evaluate_f32))(code, count, blocks, turn ? columns : rows,
                                                                 turn ? rows : columns);
}

void program_run_block(const program *code, const block *result, int operand_count, const block *operands,
                       const block *output, int64_t rows, int64_t columns)
{
    if (rows == 0 || columns == 0)
        return;
    block blocks[MAX_BLOCKS];
    blocks[BLOCK_OUTPUT] = *output;
    blocks[BLOCK_RESULT] = result != NULL ? *result : *output;
    for (int i = 0; i < operand_count; i++)
        blocks[BLOCK_OPERANDS + i] = operands[i];
    run_blocks(code, BLOCK_OPERANDS + operand_count, blocks, rows, columns);
}

double program_seconds(const program *code, int64_t elements)
{
    double per_element = 3e-11;
    for (int i = 0; i < code->count; i++)
        per_element += code->steps[i].code >= STEP_EXP || code->steps[i].code == STEP_POW ? 2e-10 : 2e-11;
    return per_element * (double)elements;
}

/* The matrices that `outer` lists, each cut into pieces of height x width. */
typedef struct job {
    const program *code;
    const pumice_tensor *tensors[MAX_BLOCKS];
    loop_nest outer;
    loop rows, columns;
    int64_t height, width, down, across, pieces, pieces_per_task;
} job;

static void run_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const job *j = context;
    const int64_t end = min64(j->pieces, (task + 1) * j->pieces_per_task);
    for (int64_t piece = task * j->pieces_per_task; piece < end; piece++) {
        const int64_t column = piece % j->across * j->width;
        const int64_t row = piece / j->across % j->down * j->height;
        int64_t offsets[MAX_BLOCKS];
        block blocks[MAX_BLOCKS];
        blocks[BLOCK_OUTPUT] = (block){0};
        loops_offsets(&j->outer, piece / j->across / j->down, offsets);
        for (int t = 0; t < j->outer.tensor_count; t++) {
            const pumice_tensor *tensor = j->tensors[t];
            const block whole = {element_at(tensor->data, tensor->dtype, offsets[t]), tensor->dtype,
                                 j->rows.strides[t], j->columns.strides[t]};
            blocks[t] = block_from(&whole, row, column);
        }
        run_blocks(j->code, j->outer.tensor_count, blocks, min64(j->height, j->rows.extent - row),
                   min64(j->width, j->columns.extent - column));
    }
}

void program_run_tensors(pumice_stream *stream, int workers, const program *code, const pumice_tensor *result,
                         int operand_count, const pumice_tensor *operands, const pumice_tensor *output)
{
    const int64_t elements = tensor_count(output);
    if (elements == 0)
        return;
    job j;
    j.code = code;
    j.tensors[BLOCK_OUTPUT] = output;
    j.tensors[BLOCK_RESULT] = result != NULL ? result : output;
    for (int i = 0; i < operand_count; i++)
        j.tensors[BLOCK_OPERANDS + i] = &operands[i];
    loops_make(BLOCK_OPERANDS + operand_count, j.tensors, ALL_AXES, &j.outer);
    j.columns = loops_take_innermost(&j.outer);
    const int level = loops_transposed_level(&j.outer, &j.columns);
    j.rows = loops_take(&j.outer, level >= 0 ? level : j.outer.depth - 1);

    workers = cpu_workers_for(workers, program_seconds(code, elements));
    const int64_t share = ceil_div(elements, workers);
    const int64_t size = ceil_div(share, ceil_div(share, TASK_ELEMENTS));
    const int64_t fewest_rows = level >= 0 ? min64(j.rows.extent, TRANSPOSED_ROWS) : 1;
    j.width = min64(j.columns.extent, round_up(ceil_div(size, fewest_rows), COLUMN_MULTIPLE));
    j.height = min64(j.rows.extent, round_up(ceil_div(size, j.width), level >= 0 ? ROW_MULTIPLE : 1));
    j.across = ceil_div(j.columns.extent, j.width);
    j.down = ceil_div(j.rows.extent, j.height);
    j.pieces = loops_count(&j.outer) * j.down * j.across;
    j.pieces_per_task = max64(1, size / (j.width * j.height));
    cpu_parallel(stream, workers, ceil_div(j.pieces, j.pieces_per_task), run_task, &j);
}
