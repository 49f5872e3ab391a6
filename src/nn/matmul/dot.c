/* Matmul as dot products, for a skinny result whose operands both have adjacent elements along the depth.
 * Nothing is packed, so each is read from memory once. */
#include "nn/matmul/dot.h"

#include "nn/matmul/engine.h"
#include "nn/matmul/matmul.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

enum { TASK_ROWS = 32, TASK_COLUMNS = 32 };

typedef struct dots {
    matmul_problem m;
    result_form result;
} dots;

typedef struct job {
    const node *n;
    const dots *state;
} job;

static const char *prepare(const node *n, solution *s)
{
    dots *state = SOLUTION_STATE(dots, s);
    matmul_problem *m = &state->m;
    if (n->inputs[0].dtype == PUMICE_F64)
        return "it does not take f64";
    matmul_describe(n, m);
    if (m->a_depth_stride != 1 || m->b_depth_stride != 1 || m->depth == 0)
        return "it needs the elements of a's rows, and of b's columns, to be adjacent";
    result_describe(n, n->output.rank - 1, &state->result);
    const engine *e = NULL;
    (void)engine_find(ENGINE_F32, PUMICE_F32, &e);
    const double sums = (double)m->batches * (double)m->rows * (double)round_up(m->columns, DOT_COLUMNS);
    const double arithmetic = sums * ((double)m->depth / e->products_per_second * 1.4 + 1.5e-9);
    const double streaming = (double)m->b_batches * (double)m->columns * (double)m->depth *
                             (double)dtype_size(n->inputs[1].dtype) / WEIGHT_BYTES_PER_SECOND;
    s->seconds = (arithmetic > streaming ? arithmetic : streaming) * 1.05 + 1e-7;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    return NULL;
}

static void run_task(void *context, int64_t task, int worker)
{
    (void)worker;
    const node *n = ((const job *)context)->n;
    const dots *state = ((const job *)context)->state;
    const matmul_problem *m = &state->m;
    const int64_t row_blocks = ceil_div(m->rows, TASK_ROWS);
    const int64_t column_blocks = ceil_div(m->columns, TASK_COLUMNS);
    const int64_t batch = task / row_blocks / column_blocks;
    const int64_t row = task % row_blocks * TASK_ROWS;
    const int64_t column = task / row_blocks % column_blocks * TASK_COLUMNS;
    const int64_t rows = min64(TASK_ROWS, m->rows - row);
    const int64_t columns = min64(TASK_COLUMNS, m->columns - column);
    const pumice_dtype dtype = n->inputs[0].dtype;
    const char *a =
        element_at(n->inputs[0].data, dtype, matmul_batch_offset(n, 0, batch) + row * m->a_row_stride);
    const char *b =
        element_at(n->inputs[1].data, dtype, matmul_batch_offset(n, 1, batch) + column * m->b_column_stride);

    float sums[TASK_ROWS][TASK_COLUMNS];
    for (int64_t c = 0; c < columns; c += DOT_COLUMNS) {
        for (int64_t r = 0; r < rows; r += DOT_ROWS) {
            const block a_rows = {element_at(a, dtype, r * m->a_row_stride), dtype, m->a_row_stride, 1};
            const block b_rows = {element_at(b, dtype, c * m->b_column_stride), dtype, m->b_column_stride, 1};
            ISA_SELECT(dot_rows)
            (&a_rows, &b_rows, (int)min64(DOT_ROWS, rows - r), (int)min64(DOT_COLUMNS, columns - c), m->depth,
             &sums[r][c], TASK_COLUMNS);
        }
    }
    result_store(n, &state->result, &(block){sums, PUMICE_F32, TASK_COLUMNS, 1}, batch * m->rows + row,
                 column, rows, columns);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    job j = {n, SOLUTION_STATE(const dots, s)};
    const matmul_problem *m = &j.state->m;
    cpu_parallel(stream, s->workers,
                 m->batches * ceil_div(m->rows, TASK_ROWS) * ceil_div(m->columns, TASK_COLUMNS), run_task,
                 &j);
    return PUMICE_OK;
}

const solver matmul_dot = {.name = "dot", .prepare = prepare, .run = run};
