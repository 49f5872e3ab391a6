/* Matmul as a blocked product, with one solver for each matrix engine. */
#include "nn/matmul/matmul.h"
#include "nn/matmul/product.h"
#include "op/tensor.h"

/* With few rows and a transposed B, the product is b^T a^T, so that the large operand is not packed. */
typedef struct tiled {
    matmul_problem m;
    bool swapped;
    product p;
} tiled;

_Static_assert(sizeof(tiled) <= sizeof(((solution *)0)->state), "the state must fit in a solution");

static int64_t find_rows(const product_operands *o, int64_t batch, int64_t row, const depth_block *d, tile *t,
                         char *buffer)
{
    const tiled *state = o->context;
    const matmul_problem *m = &state->m;
    const pumice_tensor *a = &o->n->inputs[state->swapped];
    block rows = {(char *)zero_segment, a->dtype, 0, 1};
    if (d->length > 0) {
        const int64_t start = batch > 0 ? matmul_batch_offset(o->n, 0, batch) : 0;
        rows = (block){
            element_at(a->data, a->dtype, start + row * m->a_row_stride + d->start * m->a_depth_stride),
            a->dtype, m->a_row_stride, m->a_depth_stride};
    }
    if (rows.column_stride != 1) {
        const block gathered = {buffer, a->dtype, d->length, 1};
        block_copy(&rows, &gathered, t->rows, d->length);
        rows = gathered;
        t->down = 1;
    }
    tile_take_rows(t, rows.data, rows.row_stride * dtype_size(a->dtype));
    return 0;
}

static block find_columns(const product_operands *o, int64_t b_batch, const depth_block *d, int64_t column,
                          int64_t columns, char *buffer)
{
    const tiled *state = o->context;
    const matmul_problem *m = &state->m;
    const pumice_tensor *b = &o->n->inputs[!state->swapped];
    if (d->length == 0)
        return (block){(char *)zero_segment, b->dtype, 0, 1};
    const int64_t start = (b_batch > 0 ? matmul_b_offset(o->n, b_batch) : 0) + d->start * m->b_depth_stride +
                          column * m->b_column_stride;
    const block source = {element_at(b->data, b->dtype, start), b->dtype, m->b_depth_stride,
                          m->b_column_stride};
    if (!state->p.gathers_b)
        return source;
    const block gathered = {buffer, b->dtype, columns, 1};
    block_copy(&source, &gathered, d->length, columns);
    return gathered;
}

static int64_t b_batch_of(const product_operands *o, int64_t batch)
{
    return matmul_b_batch(o->n, batch);
}

static product_operands operands_of(const node *n, const tiled *state)
{
    return (product_operands){n, state, find_rows, find_columns, b_batch_of};
}

/* Packing B pays once enough rows pass over it, or when its rows would crowd each other out of the cache. */
static void choose_access(const node *n, const matmul_problem *m, product *p)
{
    enum { FEW_ROWS = 24, SMALL_BYTES = 96 << 10, STREAMED_ROWS = 16 };
    const engine *e = p->engine;
    const pumice_tensor *b = &n->inputs[1];
    p->access = b->constant ? B_PACKED : B_PACKED_LATE;
    if (b->constant || m->b_column_stride != 1)
        return;
    const bool small =
        m->b_depth_stride <= e->columns ||
        (double)m->depth * (double)m->b_depth_stride * (double)dtype_size(b->dtype) <= SMALL_BYTES;
    if (b->dtype == e->reads && e->word == 1 && (small || m->rows <= FEW_ROWS))
        p->access = B_IN_PLACE;
    /* With few rows the time goes on reading B, which is fastest along a few of its rows at once. */
    if (!small && m->rows <= FEW_ROWS && m->columns >= 4 * (int64_t)e->columns)
        p->depth_limit = max64((int64_t)STREAMED_ROWS * e->word, e->depth_multiple);
}

/* The result is then transposed as it is stored, which costs more than packing unless the depth is long. */
static bool is_better_swapped(const node *n, const matmul_problem *m)
{
    return !n->inputs[1].constant && m->b_depth_stride == 1 && m->batches == 1 &&
           m->rows == n->output.shape[n->output.rank - 2] && m->rows > 8 && m->rows <= 256 &&
           m->columns >= 4 * m->rows && m->depth >= 2 * m->rows;
}

static const char *prepare(const node *n, solution *s)
{
    tiled *state = SOLUTION_STATE(tiled, s);
    matmul_problem *m = &state->m;
    product *p = &state->p;
    const char *declined = engine_find((engine_kind)s->solver->variant, n->inputs[0].dtype, &p->engine);
    if (declined != NULL)
        return declined;
    matmul_describe(n, m);
    state->swapped = is_better_swapped(n, m);
    if (state->swapped)
        *m = (matmul_problem){.batches = 1,
                              .rows = m->columns,
                              .columns = m->rows,
                              .depth = m->depth,
                              .b_batches = 1,
                              .a_row_stride = m->b_column_stride,
                              .a_depth_stride = 1,
                              .b_depth_stride = m->a_depth_stride,
                              .b_column_stride = m->a_row_stride};
    result_describe(n, n->output.rank - 1 - state->swapped, &p->result);
    p->batches = m->batches;
    p->b_batches = m->b_batches;
    p->rows = p->batch_rows = m->rows;
    p->columns = m->columns;
    p->runs = 1;
    p->run_length = m->depth;
    p->batch_columns = p->depth_limit = 0;
    p->whole_runs = false;
    p->gathers_b = m->b_depth_stride != 1 && m->b_column_stride != 1;
    choose_access(n, m, p);
    product_prepare(n, p, s);
    return NULL;
}

static pumice_status pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    const tiled *state = SOLUTION_STATE(const tiled, s);
    const product_operands o = operands_of(n, state);
    return product_pack(stream, &state->p, &o, s->workers, packed);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    const tiled *state = SOLUTION_STATE(const tiled, s);
    const product_operands o = operands_of(n, state);
    return product_run(stream, &state->p, &o, s->workers, packed, workspace);
}

const solver matmul_fma = {"tiled", ENGINE_F32, false, prepare, pack, run, NULL};
const solver matmul_bf16 = {"tiled-bf16", ENGINE_BF16, false, prepare, pack, run, NULL};
const solver matmul_amx_bf16 = {"tiled-amx", ENGINE_AMX_BF16, false, prepare, pack, run, NULL};
const solver matmul_amx_split = {"tiled-amx-split", ENGINE_AMX_SPLIT, true, prepare, pack, run, NULL};
