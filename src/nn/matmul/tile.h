/* The tile kernel on vector registers. A file that includes this first defines:
 *
 *   TILE_OUTPUT                     the output type that it finishes in registers, or PUMICE_NO_DTYPE
 *   TILE_ELEMENT, TILE_WORD         bytes in an element of A, and in a word
 *   TILE_CHAINS                     whether it keeps to a tile's `chain`
 *   tile_broadcast(p, whole)        the word at `p`, or only its first element, in every lane
 *   tile_multiply_add(a, b, sum, uses_of_a), tile_add(a, b)
 *   tile_store_row(p, values, vectors, last_lanes)    as TILE_OUTPUT
 *
 * and gets tile_multiply, with a kernel for every shape up to the largest. */
#ifndef SRC_NN_MATMUL_TILE_H
#define SRC_NN_MATMUL_TILE_H

#include "nn/matmul/engine.h"
#include "nn/matmul/finish.h"

#include <math.h>

/* The sums, one row of B and one broadcast of A fill the registers. */
#define TILE_VECTORS (VECTOR_REGISTERS / 8)
#define TILE_ROWS 6
#define NARROW_TILE_ROWS 8
#define TILE_LANES (VECTOR_BYTES / TILE_WORD)

/* Depth steps between two looks at the loop counter: enough to keep narrow front ends ahead. */
#define TILE_UNROLL(vectors) (VECTOR_REGISTERS == 16 || (vectors) == 1 ? 4 : 2)

/* Lines of later weights requested meanwhile: all that is needed if two tiles share them. */
#define TILE_PREFETCH_LINES(vectors) ((vectors)*VECTOR_BYTES * TILE_UNROLL(vectors) / 2 / CACHE_LINE)

typedef vf32 tile_sums[NARROW_TILE_ROWS][TILE_VECTORS];

#define EACH_SUM(rows, vectors)                                                                              \
    UNROLLED for (int r = 0; r < (rows); r++) UNROLLED for (int v = 0; v < (vectors); v++)

/* One tile of a grid. */
typedef struct tile_place {
    int64_t a_offset;
    const char *b;
    char *sums;
    int64_t row, column;
} tile_place;

ALWAYS_INLINE void tile_step(int rows, int vectors, bool whole, const char *const *a, int64_t offset,
                             const char *b, tile_sums sums)
{
    vf32 b_row[TILE_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        b_row[v] = vload(b + v * VECTOR_BYTES);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        const vf32 word = tile_broadcast(a[r] + offset, whole);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] = tile_multiply_add(word, b_row[v], sums[r][v], vectors);
    }
}

/* The rows of the tile below take turns, which gives each one request for each of its lines. Narrower vectors
 * multiply slowly enough for the processor's own prefetcher. */
ALWAYS_INLINE void tile_fetch_below(int rows, int vectors, const char *const *segment, int64_t offset,
                                    int64_t below)
{
    if (rows <= 4 || sizeof(vf32) < CACHE_LINE)
        return;
    const char *const *turn = segment + (offset >> (TILE_WORD / 4 + 2) & 7);
    __builtin_prefetch((const void *)((uintptr_t)turn[0] + (uintptr_t)(below + offset)));
    if (vectors == 1)
        __builtin_prefetch((const void *)((uintptr_t)turn[1] + (uintptr_t)(below + offset)));
}

ALWAYS_INLINE void tile_add_memory(int rows, int vectors, const char *memory, int64_t stride, tile_sums sums)
{
    EACH_SUM (rows, vectors)
        sums[r][v] = tile_add(sums[r][v], vload(memory + r * stride + (int64_t)v * VECTOR_BYTES));
}

/* Where a tile is in its panel, and in what it prefetches. */
typedef struct tile_cursor {
    const char *b, *ahead;
} tile_cursor;

/* Adds the `bytes` of a segment that end `end` bytes after its pointers. Odd steps may go to `odd`. */
ALWAYS_INLINE void tile_add_piece(int rows, int vectors, const tile *t, const char **segment, int64_t end,
                                  int64_t bytes, tile_cursor *at, tile_sums sums, tile_sums odd)
{
    const int64_t unroll = TILE_UNROLL(vectors);
    const int64_t lines = vectors > 1 ? TILE_PREFETCH_LINES(vectors) : 1;
    const int64_t b_step = t->b_step;
    /* Left in memory: the compiler would spill them to vector registers, and take the multipliers' ports. */
    const volatile int64_t below = end + t->a_advance;
    const volatile int64_t ahead_step = t->prefetch_step * unroll;
    const char *a[NARROW_TILE_ROWS];
    UNROLLED
    for (int r = 0; r < rows; r++)
        a[r] = segment[r] + end;
    int64_t offset = -bytes;
    for (; offset <= -unroll * TILE_WORD; offset += unroll * TILE_WORD) {
        tile_fetch_below(rows, vectors, segment, offset, below);
        UNROLLED
        for (int64_t line = 0; line < lines; line++)
            __builtin_prefetch(at->ahead + line * CACHE_LINE, 0, 2);
        at->ahead += ahead_step;
        UNROLLED
        for (int64_t u = 0; u < unroll; u++, at->b += b_step)
            tile_step(rows, vectors, true, a, offset + u * TILE_WORD, at->b, u % 2 ? odd : sums);
    }
    for (int u = 1; u < unroll && offset <= -TILE_WORD; u++, offset += TILE_WORD, at->b += b_step)
        tile_step(rows, vectors, true, a, offset, at->b, sums);
    if (TILE_ELEMENT < TILE_WORD && offset < 0) {
        tile_step(rows, vectors, false, a, offset, at->b, sums);
        at->b += b_step;
    }
}

ALWAYS_INLINE const char *tile_accumulate(int rows, int vectors, const tile *t, const tile_place *place,
                                          const char *ahead, tile_sums sums)
{
    /* One vector of sums is too few to hide the multiplier's latency, so odd steps get their own. */
    const bool two_chains = vectors == 1 && VECTOR_REGISTERS == 32;
    const int64_t bytes = t->length * TILE_ELEMENT;
    const int64_t longest = TILE_CHAINS ? (two_chains ? 2 : 1) * t->chain * TILE_ELEMENT : INT64_MAX;
    tile_sums odd;
    alignas(CACHE_LINE) char earlier[sizeof(tile_sums)];
    bool has_earlier = false;
    EACH_SUM (rows, vectors)
        sums[r][v] = odd[r][v] = vsplat(0);
    tile_cursor at = {place->b, ahead};
    const char **segment = t->a;
    const char **last = t->a + (t->segments - 1) * rows;
    for (int64_t start = 0, chain = 0;;) {
        const int64_t piece = min64(longest, bytes - start);
        start += piece;
        tile_add_piece(rows, vectors, t, segment, place->a_offset + start, piece, &at, sums,
                       two_chains ? odd : sums);
        if (start == bytes) {
            if (segment == last)
                break;
            segment += rows;
            start = 0;
        }
        chain += piece;
        if (!TILE_CHAINS || chain + min64(longest, bytes - start) <= longest)
            continue;
        if (has_earlier)
            tile_add_memory(rows, vectors, earlier, sizeof sums[0], sums);
        EACH_SUM (rows, vectors) {
            vstore(earlier + r * sizeof sums[0] + v * sizeof(vf32),
                   two_chains ? tile_add(sums[r][v], odd[r][v]) : sums[r][v]);
            sums[r][v] = odd[r][v] = vsplat(0);
        }
        __asm__("" : "+m"(earlier)); /* or the compiler would try to keep these in registers too */
        has_earlier = true;
        chain = 0;
    }
    if (two_chains)
        EACH_SUM (rows, vectors)
            sums[r][v] = tile_add(sums[r][v], odd[r][v]);
    if (has_earlier)
        tile_add_memory(rows, vectors, earlier, sizeof sums[0], sums);
    return at.ahead;
}

/* Asks for the lines that the end of the tile will touch, so that they arrive while it multiplies. */
ALWAYS_INLINE void tile_prefetch(int rows, int bytes, const char *p, int64_t stride)
{
    UNROLLED
    for (int r = 0; r < rows; r++, p += stride) {
        UNROLLED
        for (int offset = 0; offset < bytes; offset += CACHE_LINE)
            __builtin_prefetch(p + offset);
    }
}

ALWAYS_INLINE void tile_finish(int rows, int vectors, const tile *t, const tile_place *at, tile_sums sums)
{
    const finish *f = t->finish;
    const int64_t last_lanes = MASKS_ARE_FREE ? t->columns - (vectors - 1) * VF32_LANES : VF32_LANES;
    const int64_t size = dtype_size(TILE_OUTPUT);
    if (f->scale != NULL || f->shift != NULL) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            const column_finish c = finish_columns(f, TILE_OUTPUT, at->column + v * VF32_LANES,
                                                   v == vectors - 1 ? last_lanes : VF32_LANES);
            UNROLLED
            for (int r = 0; r < rows; r++)
                sums[r][v] = vfma(sums[r][v], c.scale, c.shift);
        }
    }
    if (f->residual != NULL) {
        const char *residual = f->residual + at->row * f->residual_stride + at->column * size;
        EACH_SUM (rows, vectors)
            sums[r][v] += vload_as(residual + r * f->residual_stride + v * size * VF32_LANES, TILE_OUTPUT,
                                   v == vectors - 1 ? last_lanes : VF32_LANES);
    }
    if (f->low > -INFINITY)
        EACH_SUM (rows, vectors)
            sums[r][v] = vmax(vsplat(f->low), sums[r][v]);
    if (f->high < INFINITY)
        EACH_SUM (rows, vectors)
            sums[r][v] = vmin(vsplat(f->high), sums[r][v]);
    const int64_t stride = f->output_stride;
    char *output = f->output + at->row * stride + at->column * size;
    UNROLLED
    for (int r = 0; r < rows; r++, output += stride)
        tile_store_row(output, sums[r], vectors, last_lanes);
}

ALWAYS_INLINE const char *tile_once(int rows, int vectors, const tile *t, const tile_place *at,
                                    const char *ahead)
{
    const finish *f = TILE_OUTPUT ? t->finish : NULL;
    const bool in_registers =
        f != NULL && f->dtype == TILE_OUTPUT && (MASKS_ARE_FREE || t->columns == vectors * VF32_LANES);
    if (t->carry)
        tile_prefetch(rows, vectors * VECTOR_BYTES, at->sums, t->sums_stride);
    if (in_registers && vectors > 1) { /* narrower rows mostly share lines */
        const int size = (int)dtype_size(TILE_OUTPUT);
        if (f->is_distant)
            tile_prefetch(rows, vectors * VF32_LANES * size,
                          f->output + at->row * f->output_stride + at->column * size, f->output_stride);
        if (f->residual != NULL)
            tile_prefetch(rows, vectors * VF32_LANES * size,
                          f->residual + at->row * f->residual_stride + at->column * size, f->residual_stride);
    }

    tile_sums sums;
    ahead = tile_accumulate(rows, vectors, t, at, ahead, sums);

    char *memory = at->sums;
    int64_t stride = t->sums_stride;
    if (t->carry)
        tile_add_memory(rows, vectors, memory, stride, sums);
    if (in_registers) {
        tile_finish(rows, vectors, t, at, sums);
        return ahead;
    }
    tile_sums spilled;
    if (f != NULL) {
        memory = (char *)spilled;
        stride = sizeof spilled[0];
    }
    EACH_SUM (rows, vectors)
        vstore(memory + r * stride + (int64_t)v * VECTOR_BYTES, sums[r][v]);
    if (f != NULL)
        ISA_SYMBOL(finish_block)
    (f, (const float *)spilled, (int64_t)TILE_VECTORS * VF32_LANES, at->row, at->column, rows, t->columns);
    return ahead;
}

ALWAYS_INLINE void tile_kernel(int rows, int vectors, tile *t)
{
    const char *ahead = t->prefetch;
    for (int64_t i = 0; i < t->down; i++) {
        tile_place at = {i * t->a_advance, t->b, t->sums + i * rows * t->sums_stride, t->row + i * rows,
                         t->column};
        for (int64_t j = 0; j < t->across; j++) {
            ahead = tile_once(rows, vectors, t, &at, ahead);
            at.b += t->b_advance;
            at.sums += (int64_t)vectors * VECTOR_BYTES;
            at.column += (int64_t)vectors * TILE_LANES;
        }
    }
    t->prefetch = ahead;
}

#if TILE_VECTORS == 4
#define NARROW_SHAPES(X, rows) X(rows, 1) X(rows, 2) X(rows, 3)
#define ALL_SHAPES(X, rows) NARROW_SHAPES(X, rows) X(rows, 4)
#else
#define NARROW_SHAPES(X, rows) X(rows, 1)
#define ALL_SHAPES(X, rows) NARROW_SHAPES(X, rows) X(rows, 2)
#endif
/* clang-format off */
#define TILE_SHAPES(X) \
    ALL_SHAPES(X, 1) ALL_SHAPES(X, 2) ALL_SHAPES(X, 3) ALL_SHAPES(X, 4) ALL_SHAPES(X, 5) ALL_SHAPES(X, 6) \
    NARROW_SHAPES(X, 7) NARROW_SHAPES(X, 8)
/* clang-format on */

#define TILE_DEFINE(rows, vectors)                                                                           \
    static void tile_##rows##x##vectors(tile *t)                                                             \
    {                                                                                                        \
        tile_kernel(rows, vectors, t);                                                                       \
    }
#define TILE_ENTRY(rows, vectors) [(rows)-1][(vectors)-1] = tile_##rows##x##vectors,

TILE_SHAPES(TILE_DEFINE)

static void tile_multiply(tile *t)
{
    static void (*const kernels[NARROW_TILE_ROWS][TILE_VECTORS])(tile *) = {TILE_SHAPES(TILE_ENTRY)};
    kernels[t->rows - 1][(unsigned)(t->columns - 1) / TILE_LANES](t);
}

#endif
