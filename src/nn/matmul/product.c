/* Running a blocked product. */
#include "nn/matmul/product.h"

#include "base/dtype.h"
#include "runtime/cpu/parallel.h"

typedef struct job {
    const product *p;
    const product_operands *o;
    char *packed, *workspace;

    finish finish;
    value_range a_range, b_range;
} job;

/* One task's part of the output. */
typedef struct region {
    int64_t batch, b_batch, column, columns, first_tile, end_tile;
} region;

static depth_block depth_block_at(const product *p, int64_t index)
{
    if (p->depth_blocks == 1)
        return (depth_block){0, p->runs, 0, p->run_length};
    const int64_t first_run = index / p->pieces * p->block_runs;
    const int64_t start = index % p->pieces * p->piece;
    return (depth_block){first_run, min64(p->block_runs, p->runs - first_run), start,
                         min64(p->piece, p->run_length - start)};
}

static void set_columns(const product *p, int64_t column_block, region *r)
{
    r->column = even_split(p->panels, p->column_blocks, column_block) * p->panel;
    r->columns =
        min64(p->columns, even_split(p->panels, p->column_blocks, column_block + 1) * p->panel) - r->column;
}

static region region_at(const job *j, int64_t task)
{
    const product *p = j->p;
    const int64_t blocks = p->row_blocks * p->column_blocks;
    region r = {.batch = task, .columns = p->columns, .end_tile = p->tiles.count};
    if (blocks > 1) {
        const int64_t inner = p->columns_outermost ? p->row_blocks : p->column_blocks;
        const int64_t row_block = p->columns_outermost ? task % inner : task % blocks / inner;
        r.batch = task / blocks;
        r.first_tile = even_split(p->tiles.count, p->row_blocks, row_block);
        r.end_tile = even_split(p->tiles.count, p->row_blocks, row_block + 1);
        set_columns(p, p->columns_outermost ? task % blocks / inner : task % inner, &r);
    }
    r.b_batch = j->o->b_batch_of != NULL && r.batch > 0 ? j->o->b_batch_of(j->o, r.batch) : r.batch;
    return r;
}

/* Packed B lies in the order in which tasks read it: by matrix, column block, depth block and panel. */
static char *packed_block(const job *j, const region *r, int64_t depth_index)
{
    const product *p = j->p;
    const int64_t before = r->b_batch * round_up(p->columns, p->engine->lanes) + r->column;
    return j->packed + (before * p->depth_blocks + depth_index * round_up(r->columns, p->engine->lanes)) *
                           p->column_bytes;
}

static void pack_gathered(job *j, const region *r, const depth_block *d, int64_t depth, char *to)
{
    const product *p = j->p;
    const engine *e = p->engine;
    alignas(CACHE_LINE) char buffer[16 * MAX_SEGMENT_BYTES];
    for (int64_t panel = 0; panel < r->columns; panel += p->panel) {
        const int64_t width = min64(p->panel, r->columns - panel);
        for (int64_t i = 0; i < width; i += e->lanes) {
            const int64_t count = min64(e->lanes, width - i);
            const block b = j->o->find_columns(j->o, r->b_batch, d, r->column + panel + i, count, buffer);
            e->pack(&b, depth, (int)count, to + panel * p->column_bytes + i * dtype_size(e->sums),
                    engine_step(e, width), &j->b_range);
        }
    }
}

/* Packs the region's columns from `first` on, which starts a panel, into their places in `to`. */
static void pack_block(job *j, const region *r, const depth_block *d, int64_t first, char *to)
{
    const product *p = j->p;
    const engine *e = p->engine;
    const int64_t depth = (d->runs - 1) * round_up(d->length, e->word) + d->length;
    if (p->gathers_b) {
        pack_gathered(j, r, d, depth, to);
        return;
    }

    const block b = j->o->find_columns(j->o, r->b_batch, d, r->column, r->columns, NULL);
    const int64_t rows =
        b.column_stride == 1 && r->columns - first > p->panel ? max64(PACKED_ROWS, e->depth_multiple) : depth;
    for (int64_t k = 0; k < depth; k += rows) {
        for (int64_t i = first; i < r->columns; i += p->panel) {
            const int width = (int)min64(p->panel, r->columns - i);
            const int64_t step = engine_step(e, width);
            block part = b;
            part.data = element_at(b.data, b.dtype, k * b.row_stride + i * b.column_stride);
            e->pack(&part, min64(rows, depth - k), width,
                    to + i * p->column_bytes + (k >> (e->word - 1)) * step, step, &j->b_range);
        }
    }
}

static void pack_task(void *context, int64_t task, int worker)
{
    (void)worker;
    job *j = context;
    const product *p = j->p;
    region r = {.b_batch = task / p->depth_blocks / p->column_blocks};
    set_columns(p, task / p->depth_blocks % p->column_blocks, &r);
    const depth_block d = depth_block_at(p, task % p->depth_blocks);
    pack_block(j, &r, &d, 0, packed_block(j, &r, task % p->depth_blocks));
}

pumice_status product_pack(pumice_stream *stream, const product *p, const product_operands *o, int workers,
                           void *packed)
{
    job j = {.p = p, .o = o, .packed = packed};
    cpu_parallel(stream, workers, p->b_batches * p->column_blocks * p->depth_blocks, pack_task, &j);
    return engine_carries(p->engine, &j.b_range) ? PUMICE_OK : SOLVER_GIVES_WAY;
}

/* A block of B as tiles read it. */
typedef struct b_block {
    const char *panels;
    const char *in_place; /* the first `in_place_columns` are read from here instead */
    int64_t in_place_columns, in_place_step;
    const char *next; /* the block after it, or NULL */
} b_block;

static b_block find_b(job *j, int64_t task, const region *r, int64_t depth_index, const depth_block *d,
                      char *scratch)
{
    const product *p = j->p;
    if (p->access == B_PACKED) {
        b_block b = {.panels = packed_block(j, r, depth_index)};
        if (depth_index + 1 < p->depth_blocks) {
            b.next = packed_block(j, r, depth_index + 1);
        } else if (task + 1 < p->batches * p->row_blocks * p->column_blocks) {
            const region following = region_at(j, task + 1);
            b.next = packed_block(j, &following, 0);
        }
        return b;
    }
    b_block b = {.panels = scratch + p->b_at};
    if (p->access == B_IN_PLACE) {
        /* Kernels load whole vectors, so a last panel that ends within one is packed. */
        const block source = j->o->find_columns(j->o, r->b_batch, d, r->column, r->columns, NULL);
        b.in_place = source.data;
        b.in_place_step = source.row_stride * p->engine->element_bytes;
        b.in_place_columns =
            (r->columns & (p->engine->lanes - 1)) == 0 ? r->columns : r->columns - r->columns % p->panel;
    }
    if (b.in_place_columns < r->columns)
        pack_block(j, r, d, b.in_place_columns, scratch + p->b_at);
    return b;
}

/* Multiplies the tiles by `across` panels of `columns`, from the region's column `i`. */
static void multiply_panels(const product *p, const b_block *b, int64_t skipped_steps, int64_t i,
                            int64_t across, int64_t columns, tile *t)
{
    const engine *e = p->engine;
    const int64_t sum_bytes = dtype_size(e->sums);
    const bool in_place = i < b->in_place_columns;
    t->columns = (int)columns;
    t->across = across;
    t->b_step = in_place ? b->in_place_step : engine_step(e, columns);
    t->b_advance = columns * (in_place ? sum_bytes : p->column_bytes);
    t->b = (in_place ? b->in_place + i * sum_bytes : b->panels + i * p->column_bytes) +
           skipped_steps * t->b_step;
    t->column += i;
    t->sums += i * sum_bytes;
    e->multiply(t);
}

/* Staging would wait for the next tile's rows. Where they lie close together, this tile can fetch them. */
static void prefetch_rows_below(const product *p, int64_t panels, tile *t)
{
    const int64_t steps = max64(1, panels * t->segments * t->length / p->engine->word);
    const int64_t step = ceil_div(t->a_advance, steps);
    t->prefetch = (const char *)((uintptr_t)t->a[(t->segments - 1) * t->rows] + (uintptr_t)t->a_advance);
    t->prefetch_step = step <= 2 * (int64_t)CACHE_LINE ? step : 0;
}

/* Multiplies the region's rows by one block of B. `t` says what happens to the sums. */
static void multiply_block(job *j, const region *r, const depth_block *d, const b_block *b, char *scratch,
                           tile *t)
{
    enum { MOST_DOWN = 16 }; /* so that a last narrow panel still finds A in the cache */
    const product *p = j->p;
    const engine *e = p->engine;
    const int64_t whole_panels = r->columns == p->panel ? 1 : r->columns / p->panel;
    const int64_t rest = r->columns - whole_panels * p->panel;
    const bool prefetches = b->next != NULL && b->next != b->panels;
    t->prefetch = prefetches ? b->next : scratch;
    t->prefetch_step =
        prefetches ? engine_prefetch_step(engine_step(e, p->panel), r->end_tile - r->first_tile) : 0;

    const int64_t first_row = row_tiles_start(&p->tiles, r->first_tile);
    for (int64_t index = r->first_tile, row = first_row; index < r->end_tile;
         index += t->down, row += t->down * t->rows) {
        row_tiles_take(&p->tiles, index, min64(r->end_tile, index + (p->stages ? 1 : MOST_DOWN)), t);
        t->row = r->batch * p->batch_rows + row;
        t->column = r->batch * p->batch_columns + r->column;
        t->sums = scratch + p->sums_at + (p->totals_at > p->sums_at ? (row - first_row) * t->sums_stride : 0);
        t->segments = d->runs;
        t->length = d->length;
        const int64_t skipped = j->o->find_rows(j->o, r->batch, row, d, t, scratch + p->gathered_at) *
                                ((d->length + e->word - 1) >> (e->word - 1));
        if (p->stages && !prefetches)
            prefetch_rows_below(p, whole_panels + (rest > 0), t);
        if (p->stages)
            e->stage(t, j->o->n->inputs[0].dtype, scratch + p->staged_at, &j->a_range);
        if (whole_panels > 0)
            multiply_panels(p, b, skipped, 0, whole_panels, p->panel, t);
        if (rest > 0)
            multiply_panels(p, b, skipped, r->columns - rest, 1, rest, t);
    }
}

/* to += from, or to = from. */
static void move_sums(const product *p, const char *from, char *to, int64_t rows, int64_t columns, bool add)
{
    static const program sum = {
        3, {{.code = STEP_RESULT}, {.code = STEP_OPERAND}, {.code = STEP_ADD, .args = {0, 1}}}};
    const block source = {(char *)from, p->engine->sums, p->block_columns, 1};
    const block destination = {to, p->engine->sums, p->block_columns, 1};
    if (add)
        program_run_block(&sum, &source, 1, &destination, &destination, rows, columns);
    else
        block_copy(&source, &destination, rows, columns);
}

static void run_task(void *context, int64_t task, int worker)
{
    job *j = context;
    const product *p = j->p;
    const engine *e = p->engine;
    const region r = region_at(j, task);
    const int64_t row = row_tiles_start(&p->tiles, r.first_tile);
    const int64_t rows = row_tiles_start(&p->tiles, r.end_tile) - row;

    char *scratch = j->workspace + (size_t)worker * p->worker_bytes;
    char *sums = scratch + p->sums_at;
    tile t = {.a = (const char **)scratch,
              .chain = LONGEST_CHAIN,
              .sums_stride = p->block_columns * dtype_size(e->sums)};

    if (e->begin != NULL)
        e->begin();
    for (int64_t index = 0; index < p->depth_blocks; index++) {
        const bool last = index + 1 == p->depth_blocks;
        const bool starts_afresh = index % BLOCKS_PER_TOTAL == 0 && (index == 0 || !last);
        if (starts_afresh && index > 0)
            move_sums(p, sums, scratch + p->totals_at, rows, r.columns, index > BLOCKS_PER_TOTAL);
        if (last && index > BLOCKS_PER_TOTAL)
            move_sums(p, scratch + p->totals_at, sums, rows, r.columns, true);
        t.carry = !starts_afresh;
        t.finish = last && p->result.simple ? &j->finish : NULL;
        const depth_block d = depth_block_at(p, index);
        const b_block b = find_b(j, task, &r, index, &d, scratch);
        multiply_block(j, &r, &d, &b, scratch, &t);
    }
    if (e->end != NULL)
        e->end();
    if (!p->result.simple)
        result_store(j->o->n, &p->result, &(block){sums, e->sums, p->block_columns, 1},
                     r.batch * p->batch_rows + row, r.batch * p->batch_columns + r.column, rows, r.columns);
}

pumice_status product_run(pumice_stream *stream, const product *p, const product_operands *o, int workers,
                          const void *packed, void *workspace)
{
    job j = {.p = p, .o = o, .packed = (char *)packed, .workspace = workspace};
    result_bind(o->n, &p->result, &j.finish);
    cpu_parallel(stream, workers, p->batches * p->row_blocks * p->column_blocks, run_task, &j);

    return engine_carries(p->engine, &j.a_range) && engine_carries(p->engine, &j.b_range) ? PUMICE_OK
                                                                                          : SOLVER_GIVES_WAY;
}
