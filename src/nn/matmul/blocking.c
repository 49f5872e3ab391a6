/* Cutting a product into depth blocks, cache blocks and tasks, and estimating its time. */
#include "base/dtype.h"
#include "base/size.h"
#include "nn/matmul/product.h"
#include "runtime/cpu/isa.h"
#include "runtime/cpu/parallel.h"

enum { PIECE_MULTIPLE = 32, SHORTEST_PIECE = 64, TASKS_PER_WORKER = 4 };

/* A block takes every run where it can: neighbouring rows of a convolution then share cache lines. */
static void cut_depth(product *p)
{
    const engine *e = p->engine;
    const int64_t limit = p->depth_limit > 0 ? p->depth_limit : e->depth;
    const int64_t length = round_up(p->run_length, e->word);
    p->block_runs = p->runs;
    p->piece = length;
    p->pieces = p->depth_blocks = 1;
    if (p->runs * length > limit) {
        const int64_t longest = p->whole_runs ? length
                                              : max64(limit / p->runs / PIECE_MULTIPLE * PIECE_MULTIPLE,
                                                      min64(limit, SHORTEST_PIECE));
        p->piece = min64(min64(length, longest),
                         round_up(ceil_div(length, ceil_div(length, longest)), PIECE_MULTIPLE));
        p->pieces = ceil_div(length, p->piece);
        p->block_runs = ceil_div(p->runs, ceil_div(p->runs, limit / p->piece));
        p->depth_blocks = p->pieces * ceil_div(p->runs, p->block_runs);
    }
    p->column_bytes = max64(round_up(p->block_runs * p->piece, e->depth_multiple), 1) * e->element_bytes;
}

static bool keeps_sums(const product *p)
{
    return p->depth_blocks > 1 || !p->result.simple;
}

/* A block of B stays in the second-level cache while the rows pass, beside the next one as it arrives.
 * Returns the most rows in a block that keeps its sums. */
static int64_t cut_for_cache(product *p)
{
    const int64_t b_bytes = p->access == B_PACKED ? cpu.l2_bytes / 4 : cpu.l2_bytes / 2;
    const int64_t panels = max64(1, min64(b_bytes / p->column_bytes, 4096) / p->panel);
    p->column_blocks = ceil_div(p->panels, panels);
    p->block_columns = ceil_div(p->panels, p->column_blocks) * p->panel;
    int64_t rows = max64(96, cpu.l2_bytes / 4 / (p->block_columns * 4));
    if (p->access == B_PACKED_LATE && p->result.simple)
        rows = 1024; /* enough to pay for the packing */
    rows = round_up(rows, p->tile_rows);
    p->row_blocks = keeps_sums(p) || p->column_blocks > 1 ? ceil_div(p->rows, rows) : 1;
    return rows;
}

/* Workers divide the larger operand between them, so that each reads only its own part. */
static void cut_for_workers(product *p, int workers)
{
    const bool late = p->access == B_PACKED_LATE;
    p->columns_outermost = late || p->columns > p->rows;
    if (workers == 1)
        return;
    const int64_t wanted =
        ceil_div((int64_t)workers * (p->access == B_PACKED ? TASKS_PER_WORKER : 1), p->batches);
    const int64_t tiles = p->tiles.count;
    if (p->columns_outermost && p->batches < workers) {
        const int64_t blocks = min64(p->panels, round_up(max64(p->column_blocks, wanted), workers));
        if (p->panels % blocks == 0 || p->panels >= 4 * blocks || tiles < 4 * (int64_t)workers)
            p->column_blocks = max64(p->column_blocks, blocks);
    }
    /* Each block of rows reads its B again, so where that is large, spare tasks must have a few tiles. */
    const bool cached = p->depth_blocks * p->column_bytes * p->block_columns < cpu.l2_bytes * 3 / 4;
    const int64_t most = cached ? tiles : max64(tiles / 4, ceil_div(workers, p->batches * p->column_blocks));
    p->row_blocks = max64(p->row_blocks, min64(most, ceil_div(wanted, p->column_blocks)));
    if (p->batches < 8 * (int64_t)workers && p->batches * p->column_blocks % workers != 0)
        p->row_blocks = round_up(p->row_blocks, workers);
    p->row_blocks = min64(p->row_blocks, tiles);
}

static double estimate(const node *n, const product *p)
{
    const engine *e = p->engine;
    const double depth = (double)p->runs * (double)p->run_length;
    const double padded_depth = (double)p->depth_blocks * (double)p->column_bytes / e->element_bytes;
    const double rows = (double)p->batches * (double)(e->rows > 8 ? round_up(p->rows, 16) : p->rows);
    const double columns = (double)round_up(p->columns, e->lanes);
    const double b_bytes = (double)p->b_batches * padded_depth * columns * e->element_bytes;
    /* A tile of one vector waits for its loads, and each run costs each row a pointer. */
    const double arithmetic =
        rows * (columns > e->lanes ? columns : 1.4 * columns) * padded_depth / e->products_per_second +
        rows * ((double)p->runs * 3e-10 + 1e-9);
    double seconds = engine_seconds(arithmetic, b_bytes) + rows * columns * 5e-11;
    if (p->stages)
        seconds += rows * depth * e->element_bytes * 1.2e-11;
    if (!n->inputs[1].constant && p->access != B_IN_PLACE)
        seconds += p->gathers_b ? b_bytes / e->element_bytes * 3e-10 : b_bytes * 3e-11;
    return seconds + (e->begin != NULL ? 3e-7 : 0);
}

/* For the largest block that the cache allows, so that more rows never need more. */
static void lay_out_scratch(const node *n, product *p, int64_t block_rows)
{
    const engine *e = p->engine;
    const int64_t depth = p->block_runs * p->piece;

    const size_t sums = keeps_sums(p) ? (size_t)(block_rows * p->block_columns * dtype_size(e->sums)) : 0;
    p->gathered_at = whole_lines((size_t)(p->block_runs * p->tile_rows + TILE_SLACK) * sizeof(char *));
    p->staged_at =
        p->gathered_at + whole_lines((size_t)(p->tile_rows * depth * dtype_size(n->inputs[0].dtype)));
    p->b_at = p->staged_at +
              (p->stages ? (size_t)(p->tile_rows * (round_up(depth, 32) + 32) * e->element_bytes) : 0);
    p->sums_at =
        p->b_at + (p->access == B_PACKED ? 0 : whole_lines((size_t)(p->block_columns * p->column_bytes)));
    p->totals_at = p->sums_at + whole_lines(sums);
    p->worker_bytes = p->totals_at + (p->depth_blocks > BLOCKS_PER_TOTAL ? whole_lines(sums) : 0);
}

void product_prepare(const node *n, product *p, solution *s)
{
    const engine *e = p->engine;
    p->stages = n->inputs[0].dtype != e->reads;
    p->panel = engine_panel(e, p->columns);
    p->panels = ceil_div(p->columns, p->panel);
    p->tile_rows = engine_tile_rows(e, p->panel);
    p->tiles = engine_cut_rows(e, p->rows, p->tile_rows);
    cut_depth(p);
    s->seconds = estimate(n, p);
    lay_out_scratch(n, p, cut_for_cache(p));
    s->workspace_bytes = (size_t)s->workers * p->worker_bytes;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    cut_for_workers(p, s->workers);
    p->block_columns = ceil_div(p->panels, p->column_blocks) * p->panel;
    if (p->access == B_PACKED)
        s->packed_bytes =
            (size_t)(p->b_batches * round_up(p->columns, e->lanes) * p->depth_blocks * p->column_bytes);
}
