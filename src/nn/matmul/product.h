/* The blocked loop nest around a matrix engine, shared by matmul and direct convolution.
 *
 * It computes `batches` products of A, rows x depth, and B, depth x columns. The depth is `runs` runs of
 * `run_length` adjacent elements of A. Callers say where the rows and columns are; this cuts the work into
 * tasks and cache blocks, packs and stages the operands, and stores the result. */
#ifndef SRC_NN_MATMUL_PRODUCT_H
#define SRC_NN_MATMUL_PRODUCT_H

#include "nn/matmul/engine.h"
#include "op/solver.h"

typedef enum b_access {
    B_PACKED,      /* all of it beforehand, by product_pack */
    B_PACKED_LATE, /* by each task, a block at a time */
    B_IN_PLACE,    /* read where it lies, being of the engine's type with adjacent columns */
} b_access;

typedef struct product {
    /* The caller sets these. */
    const engine *engine;
    result_form result;
    int64_t batches, rows, columns, runs, run_length;
    int64_t b_batches;                 /* how many different matrices B has */
    int64_t batch_rows, batch_columns; /* how far each batch moves in the output */
    b_access access;
    bool gathers_b;      /* find_columns uses its buffer */
    bool whole_runs;     /* they are within the engine's depth, and must not be cut */
    int64_t depth_limit; /* below the engine's, or zero */

    /* product_prepare sets these. A depth block is some runs by a piece of each. */
    bool stages;
    int panel, tile_rows;
    row_tiles tiles;
    int64_t block_runs, piece, pieces, depth_blocks;
    int64_t column_bytes; /* of one packed column of a depth block */
    int64_t panels, column_blocks, block_columns, row_blocks;
    bool columns_outermost;
    size_t gathered_at, staged_at, b_at, sums_at, totals_at, worker_bytes; /* each worker's scratch */
} product;

typedef struct depth_block {
    int64_t first_run, runs, start, length;
} depth_block;

typedef struct product_operands product_operands;
struct product_operands {
    const node *n;
    const void *context;

    /* Sets t->a for t->rows rows from `row`, one segment for each run; `buffer` can hold all of them. Sets
     * t->a_advance, and lowers t->down to the tiles that it serves. Where the product does not stage, runs of
     * zeros at either end may be left out: it returns how many at the start. */
    int64_t (*find_rows)(const product_operands *o, int64_t batch, int64_t row, const depth_block *d, tile *t,
                         char *buffer);

    /* Part of one of B's matrices, with each run padded to whole words and one stride of 1. `buffer` can
     * hold it, and `columns` is at most the engine's lanes, if the product gathers B. */
    block (*find_columns)(const product_operands *o, int64_t b_batch, const depth_block *d, int64_t column,
                          int64_t columns, char *buffer);

    int64_t (*b_batch_of)(const product_operands *o, int64_t batch); /* NULL: the same number */
};

/* Chooses the blocking, and fills in the solution's estimate, workers and sizes. The order of each sum does
 * not depend on the workers. */
void product_prepare(const node *n, product *p, solution *s);

pumice_status product_pack(pumice_stream *stream, const product *p, const product_operands *o, int workers,
                           void *packed);
pumice_status product_run(pumice_stream *stream, const product *p, const product_operands *o, int workers,
                          const void *packed, void *workspace);

/* Sums of this many depth blocks move to a second buffer, so that no chain of additions is longer. */
enum { BLOCKS_PER_TOTAL = 64 };

#endif
