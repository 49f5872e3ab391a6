/* Matrix engines: the one batch-reduce tile kernel that matmul and convolution feed, in each of its forms.
 *
 * A tile multiplies a few rows of A by one panel of B. Each row of A is a list of segments, found through
 * pointers, so a convolution's window is read where it lies. A panel holds B one depth step after another:
 * a step is one word for each column, and a word is one value or a pair of bf16. */
#ifndef SRC_NN_MATMUL_ENGINE_H
#define SRC_NN_MATMUL_ENGINE_H

#include "base/size.h"
#include "nn/matmul/result.h"

enum { MAX_TILE_ROWS = 32, MAX_TILE_DEPTH = 1152, MAX_SEGMENT_BYTES = 2 * MAX_TILE_DEPTH };

typedef struct tile {
    int rows, columns;
    const char **a;   /* segment s of row r is at a[s * rows + r] */
    int64_t segments; /* at least one */
    int64_t length;   /* of each segment, in elements; may be zero */
    const char *b;
    int64_t b_step; /* bytes from one depth step to the next */

    const char *prefetch;  /* memory that later tiles will want, fetched a little at each depth step */
    int64_t prefetch_step; /* bytes of it for each step, a cache line at most */

    char *sums;          /* f32 (f64 for f64), padded to whole vectors */
    int64_t sums_stride; /* bytes between rows */
    bool carry;          /* `sums` holds earlier sums, to be added */

    const finish *finish; /* takes the new sums; NULL sends them to `sums` */
    int64_t row, column;  /* the tile's place in the output */
} tile;

/* The magnitudes seen, as the bits of floats. Both only ever grow, and zero changes neither. */
typedef struct value_range {
    uint32_t largest;
    uint32_t smallest_negated;
} value_range;

typedef enum engine_kind {
    ENGINE_F32,
    ENGINE_F64,
    ENGINE_BF16,
    ENGINE_AMX_BF16,
    ENGINE_AMX_SPLIT
} engine_kind;

typedef struct engine {
    engine_kind kind;
    pumice_dtype reads; /* the type of A that needs no staging, in whole words; may be none */
    pumice_dtype sums;
    int word;           /* elements in a word; each segment is padded to whole words */
    int depth_multiple; /* a panel's depth is padded to this */
    int element_bytes;  /* in a panel or a staged row */
    int lanes;          /* a panel's width is padded to this */
    int columns, rows;  /* of the largest tile */
    int narrow_rows;    /* of a tile with at least a vector fewer columns */
    int depth;          /* the most elements that one tile should sum */
    double products_per_second;

    /* Writes B, `depth` rows by `columns`, into a panel whose depth steps are `step` bytes apart. One of
     * B's strides must be 1. */
    void (*pack)(const block *b, int64_t depth, int columns, void *panel, int64_t step, value_range *range);

    /* Copies the tile's A, of type `dtype`, into `buffer` in the engine's own form, and points it there. */
    void (*stage)(tile *t, pumice_dtype dtype, void *buffer, value_range *range);

    void (*multiply)(const tile *t);
    void (*begin)(void), (*end)(void); /* around a thread's run of tiles; may be NULL */
} engine;

/* Finds the engine of a kind for inputs of `dtype`, or says why there is none. */
const char *engine_find(engine_kind kind, pumice_dtype dtype, const engine **found);

/* Bytes in a depth step of a panel of `columns`. */
static inline int64_t engine_step(const engine *e, int64_t columns)
{
    return ((columns + e->lanes - 1) & -(int64_t)e->lanes) * e->word * e->element_bytes;
}

/* The width that cuts `columns` into the fewest panels, as evenly as vectors allow. */
static inline int engine_panel(const engine *e, int64_t columns)
{
    return (int)round_up(ceil_div(columns, ceil_div(columns, e->columns)), e->lanes);
}

/* Where tile `index` of `tiles` starts among `rows`. Short tiles waste registers, so rows are spread evenly,
 * except that AMX's tiles cost the same however few rows they have. */
static inline int64_t engine_tile_start(const engine *e, int64_t rows, int64_t tiles, int64_t index)
{
    return e->begin != NULL ? min64(rows, index * e->rows) : even_split(rows, tiles, index);
}

/* Estimates take one core to read weights, which in a network are rarely cached, at this rate. */
#define WEIGHT_BYTES_PER_SECOND 25e9

/* Threads may share `into`. */
void range_merge(value_range *into, const value_range *part);

/* Whether products and sums of such values stay far from both ends of f32's range. */
bool range_is_moderate(const value_range *range);

/* Whether the engine gives f32's own results for the values that `pack` or `stage` saw. */
bool engine_carries(const engine *e, const value_range *range);

#endif
