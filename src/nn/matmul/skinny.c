/* Matmul for a few rows, with nothing packed: as dot products if B's columns lie along memory, and as a sum
 * of scaled rows if its rows do. */
#include "nn/matmul/skinny.h"

#include "nn/matmul/matmul.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

enum { DOT, AXPY };
enum { TASK_SUMS = SKINNY_ROWS * AXPY_COLUMNS, DOT_TASK_SIDE = 32, COLUMN_MULTIPLE = 64 };

typedef struct skinny {
    matmul_problem m;
    result_form result;
    skinny_kernel *kernel;
    int64_t kernel_columns, task_rows, task_columns, row_blocks, column_blocks;
} skinny;

typedef struct job {
    const node *n;
    const skinny *state;
} job;

static double estimate(const node *n, const matmul_problem *m, bool dots)
{
    const engine *e = engine_plain();
    const double rows = (double)m->batches * (double)m->rows;
    const double sums = rows * (double)round_up(m->columns, dots ? DOT_COLUMNS : 2 * e->lanes);
    const double arithmetic = sums * ((double)m->depth / e->products_per_second * 2 + (dots ? 3e-9 : 5e-10)) +
                              (dots ? 0 : rows * (double)m->depth * 1.5e-9);
    const double b_bytes =
        (double)m->b_batches * (double)m->columns * (double)m->depth * (double)dtype_size(n->inputs[1].dtype);
    return engine_seconds(arithmetic, b_bytes * (n->inputs[1].constant ? 1.1 : 0.85)) + 1e-7;
}

static const char *prepare(const node *n, solution *s)
{
    skinny *state = SOLUTION_STATE(skinny, s);
    matmul_problem *m = &state->m;
    const bool dots = s->solver->variant == DOT;
    if (n->inputs[0].dtype == PUMICE_F64)
        return "it does not take f64";
    if (!dots && n->output.shape[n->output.rank - 2] > SKINNY_ROWS)
        return "it takes at most 4 rows";
    matmul_describe(n, m);
    if (dots && (m->a_depth_stride != 1 || m->b_depth_stride != 1 || m->depth == 0))
        return "it needs the elements of a's rows, and of b's columns, to be adjacent";
    if (!dots && (m->b_column_stride != 1 || m->depth == 0))
        return "it needs the elements of b's rows to be adjacent";
    result_describe(n, n->output.rank - 1, &state->result);
    s->seconds = estimate(n, m, dots);
    s->workers = cpu_workers_for(s->workers, s->seconds);

    state->kernel = dots ? ISA_SELECT(dot_rows) : ISA_SELECT(axpy_rows);
    state->kernel_columns = dots ? DOT_COLUMNS : AXPY_COLUMNS;
    state->task_rows = dots ? DOT_TASK_SIDE : SKINNY_ROWS;
    state->task_columns = DOT_TASK_SIDE;
    if (!dots) {
        const int64_t parts = round_up(ceil_div(m->columns, AXPY_COLUMNS), m->batches > 1 ? 1 : s->workers);
        state->task_columns = round_up(ceil_div(m->columns, parts), COLUMN_MULTIPLE);
    }
    state->row_blocks = ceil_div(m->rows, state->task_rows);
    state->column_blocks = ceil_div(m->columns, state->task_columns);
    return NULL;
}

static void run_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const node *n = ((const job *)context)->n;
    const skinny *state = ((const job *)context)->state;
    const matmul_problem *m = &state->m;
    const int64_t batch = task / state->row_blocks / state->column_blocks;
    const int64_t row = task % state->row_blocks * state->task_rows;
    const int64_t column = task / state->row_blocks % state->column_blocks * state->task_columns;
    const int64_t rows = min64(state->task_rows, m->rows - row);
    const int64_t columns = min64(state->task_columns, m->columns - column);
    const pumice_dtype dtype = n->inputs[0].dtype;
    const char *a =
        element_at(n->inputs[0].data, dtype, matmul_batch_offset(n, 0, batch) + row * m->a_row_stride);
    const char *b =
        element_at(n->inputs[1].data, dtype, matmul_batch_offset(n, 1, batch) + column * m->b_column_stride);

    alignas(CACHE_LINE) float sums[TASK_SUMS];
    for (int64_t c = 0; c < columns; c += state->kernel_columns) {
        for (int64_t r = 0; r < rows; r += SKINNY_ROWS) {
            const block a_part = {element_at(a, dtype, r * m->a_row_stride), dtype, m->a_row_stride,
                                  m->a_depth_stride};
            const block b_part = {element_at(b, dtype, c * m->b_column_stride), dtype, m->b_depth_stride,
                                  m->b_column_stride};
            state->kernel(&a_part, &b_part, (int)min64(SKINNY_ROWS, rows - r),
                          (int)min64(state->kernel_columns, columns - c), m->depth,
                          sums + r * state->task_columns + c, state->task_columns);
        }
    }
    result_store(n, &state->result, &(block){sums, PUMICE_F32, state->task_columns, 1}, batch * m->rows + row,
                 column, rows, columns);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    job j = {n, SOLUTION_STATE(const skinny, s)};
    cpu_parallel(stream, s->workers, j.state->m.batches * j.state->row_blocks * j.state->column_blocks,
                 run_task, &j);
    return PUMICE_OK;
}

const solver matmul_dot = {.name = "dot", .variant = DOT, .prepare = prepare, .run = run};
const solver matmul_axpy = {.name = "axpy", .variant = AXPY, .prepare = prepare, .run = run};
