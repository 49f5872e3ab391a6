/* Matrix engines: the one batch-reduce tile kernel that matmul and convolution feed, in each of its forms.
 *
 * A tile multiplies a few rows of A by one panel of B. Each row of A is a list of segments, found through
 * pointers, so a convolution's window is read where it lies. A panel holds B one depth step after another:
 * a step is one word for each column, and a word is one value or a pair of bf16. */
#ifndef SRC_NN_MATMUL_ENGINE_H
#define SRC_NN_MATMUL_ENGINE_H

#include "base/size.h"
#include "nn/matmul/result.h"

enum { MAX_TILE_ROWS = 32, TILE_SLACK = 8, MAX_TILE_DEPTH = 1152, MAX_SEGMENT_BYTES = 2 * MAX_TILE_DEPTH };

/* Equal terms round alike, and a chain of 256 can break f32's bound. */
enum { LONGEST_CHAIN = 128 };

/* B is packed this many rows at a time, while as many more are fetched: memory is fastest along a few rows.
 */
enum { PACKED_ROWS = 8 };

typedef struct tile {
    int rows, columns;
    const char **a;   /* segment s of row r is at a[s * rows + r]; TILE_SLACK more entries can be read */
    int64_t segments; /* at least one */
    int64_t length;   /* of each segment, in elements; may be zero */
    int64_t chain;    /* the most terms that the f32 engine adds one after another */
    const char *b;
    int64_t b_step; /* bytes from one depth step to the next */

    /* One call makes a grid of such tiles. Each has its A, or its B, so many bytes after the one before. */
    int64_t down, across;
    int64_t a_advance, b_advance;

    const char *prefetch;  /* memory that later tiles will want, which moves on at each depth step */
    int64_t prefetch_step; /* by so many bytes */

    char *sums;          /* f32 (f64 for f64), padded to whole vectors */
    int64_t sums_stride; /* bytes between rows */
    bool carry;          /* `sums` holds earlier sums, to be added */

    const finish *finish; /* takes the new sums; NULL sends them to `sums` */
    int64_t row, column;  /* the first tile's place in the output */
} tile;

/* Stands for padding. */
extern const char zero_segment[MAX_SEGMENT_BYTES];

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
    pumice_dtype reads; /* the type of A that needs no staging; may be none */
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

    void (*multiply)(tile *t);         /* a staged tile has none below it */
    void (*begin)(void), (*end)(void); /* around a thread's run of tiles; may be NULL */
} engine;

/* Finds the engine of a kind for inputs of `dtype`, or says why there is none. */
const char *engine_find(engine_kind kind, pumice_dtype dtype, const engine **found);

/* The f32 engine, which every processor has. Other kernels scale their estimates by its rate. */
const engine *engine_plain(void);

/* Bytes in a depth step of a panel of `columns`. */
static inline int64_t engine_step(const engine *e, int64_t columns)
{
    return ((columns + e->lanes - 1) & -(int64_t)e->lanes) * e->word * e->element_bytes;
}

/* The prefetch step with which `tiles` tiles fetch as much as a panel of `step` holds, or one tile half. */
static inline int64_t engine_prefetch_step(int64_t step, int64_t tiles)
{
    return ceil_div(step, max64(tiles, 2));
}

/* The width that cuts `columns` into the fewest panels, as evenly as vectors allow. */
static inline int engine_panel(const engine *e, int64_t columns)
{
    return (int)round_up(ceil_div(columns, ceil_div(columns, e->columns)), e->lanes);
}

/* The most rows in a tile on such a panel. */
static inline int engine_tile_rows(const engine *e, int panel)
{
    return panel < e->columns ? e->narrow_rows : e->rows;
}

/* Rows cut into `count` tiles, of which the first `tall_count` have `tall` rows and the others `low`. */
typedef struct row_tiles {
    int64_t count, tall_count;
    int tall, low;
} row_tiles;

/* Low tiles waste registers, so rows are spread evenly, except that AMX's tiles cost the same however few
 * rows they have. */
static inline row_tiles engine_cut_rows(const engine *e, int64_t rows, int most)
{
    if (rows <= most)
        return (row_tiles){1, 1, (int)rows, 0};
    const int64_t count = ceil_div(rows, most);
    if (e->begin != NULL)
        return (row_tiles){count, count - 1, most, (int)(rows - (count - 1) * most)};
    return (row_tiles){count, rows % count, (int)(rows / count) + 1, (int)(rows / count)};
}

static inline int64_t row_tiles_start(const row_tiles *tiles, int64_t index)
{
    return index * tiles->low + min64(index, tiles->tall_count) * (tiles->tall - tiles->low);
}

/* Makes `t` tile `index` and as many of the same height below it as come before `end`. */
static inline void row_tiles_take(const row_tiles *tiles, int64_t index, int64_t end, tile *t)
{
    const bool tall = index < tiles->tall_count;
    t->rows = tall ? tiles->tall : tiles->low;
    t->down = (tall ? min64(end, tiles->tall_count) : end) - index;
}

/* Points `t` at rows of one segment that are `stride` bytes apart. */
static inline void tile_take_rows(tile *t, const char *first, int64_t stride)
{
    for (int r = 0; r < t->rows; r++)
        t->a[r] = first + r * stride;
    t->a_advance = t->rows * stride;
}

/* The time for arithmetic that also reads weights, which in a network are rarely cached. The two overlap
 * in part. */
static inline double engine_seconds(double arithmetic, double weight_bytes)
{
    const double reading = weight_bytes / 25e9;
    return __builtin_sqrt(arithmetic * arithmetic + reading * reading);
}

/* Threads may share `into`. */
void range_merge(value_range *into, const value_range *part);

/* Whether products and sums of such values stay far from both ends of f32's range. */
bool range_is_moderate(const value_range *range);

/* Whether the engine gives f32's own results for the values that `pack` or `stage` saw. */
bool engine_carries(const engine *e, const value_range *range);

#endif
