/* The AMX engines: bf16, and f32 at f32's accuracy as six products of bf16 pieces.
 *
 * Tiles 0 to 3 hold a 32 x 32 block of sums, 4 and 5 its rows of A, and 6 and 7 its columns of B. */
#include "nn/matmul/finish.h"
#include "nn/matmul/pairs.h"

enum { HALF = 16, SIDE = 2 * HALF, DEPTH_STEP = 32 };

/* The parts of a tile in use, as constants, and where its operands are at the current depth. */
typedef struct operands {
    bool tall, wide;
    const char *a, *b;
    int64_t a_stride, a_plane, b_stride, b_plane;
} operands;

ALWAYS_INLINE void load_b(const operands *o, int plane)
{
    AMX_STREAM(6, o->b + plane * o->b_plane, o->b_stride);
    if (o->wide)
        AMX_STREAM(7, o->b + plane * o->b_plane + VECTOR_BYTES, o->b_stride);
}

/* Each of these reloads one operand, a tile at a time, and multiplies by the other as it stands. */
ALWAYS_INLINE void multiply_new_a(const operands *o, int plane)
{
    AMX_LOAD(4, o->a + plane * o->a_plane, o->a_stride);
    AMX_DOT(0, 4, 6);
    if (o->wide)
        AMX_DOT(1, 4, 7);
    if (o->tall) {
        AMX_LOAD(5, o->a + plane * o->a_plane + HALF * o->a_stride, o->a_stride);
        AMX_DOT(2, 5, 6);
        if (o->wide)
            AMX_DOT(3, 5, 7);
    }
}

ALWAYS_INLINE void multiply_new_b(const operands *o, int plane)
{
    AMX_STREAM(6, o->b + plane * o->b_plane, o->b_stride);
    AMX_DOT(0, 4, 6);
    if (o->tall)
        AMX_DOT(2, 5, 6);
    if (o->wide) {
        AMX_STREAM(7, o->b + plane * o->b_plane + VECTOR_BYTES, o->b_stride);
        AMX_DOT(1, 4, 7);
        if (o->tall)
            AMX_DOT(3, 5, 7);
    }
}

ALWAYS_INLINE void accumulate(int planes, bool tall, bool wide, tile *t, float sums[SIDE][SIDE])
{
    operands o = {tall,          wide,      t->a[0],           t->b, 2 * t->length * planes,
                  2 * t->length, t->b_step, t->b_step / planes};
    const char *ahead = t->prefetch;
    AMX_ZERO(0);
    AMX_ZERO(1);
    AMX_ZERO(2);
    AMX_ZERO(3);
    for (int64_t k = 0; k < t->length; k += DEPTH_STEP, o.a += VECTOR_BYTES, o.b += HALF * o.b_stride) {
        for (int64_t offset = 0; offset < HALF * t->prefetch_step; offset += CACHE_LINE)
            __builtin_prefetch(ahead + offset, 0, 2);
        ahead += HALF * t->prefetch_step;
        load_b(&o, 0);
        if (planes == 1) {
            multiply_new_a(&o, 0);
            continue;
        }
        /* A float's middle piece is never added last, so each partial sum of its pieces is exact and a
         * product with the identity returns it unchanged. */
        multiply_new_a(&o, 2);
        multiply_new_a(&o, 1);
        multiply_new_b(&o, 1);
        multiply_new_a(&o, 0);
        multiply_new_b(&o, 0);
        multiply_new_b(&o, 2);
    }
    t->prefetch = ahead;
    AMX_STORE(0, &sums[0][0], sizeof sums[0]);
    if (wide)
        AMX_STORE(1, &sums[0][HALF], sizeof sums[0]);
    if (tall)
        AMX_STORE(2, &sums[HALF][0], sizeof sums[0]);
    if (tall && wide)
        AMX_STORE(3, &sums[HALF][HALF], sizeof sums[0]);
}

ALWAYS_INLINE void multiply_once(int planes, tile *t)
{
    alignas(CACHE_LINE) float sums[SIDE][SIDE];
    if (t->rows > HALF)
        t->columns > HALF ? accumulate(planes, true, true, t, sums)
                          : accumulate(planes, true, false, t, sums);
    else
        t->columns > HALF ? accumulate(planes, false, true, t, sums)
                          : accumulate(planes, false, false, t, sums);

    for (int r = 0; r < t->rows && (t->carry || t->finish == NULL); r++) {
        float *memory = (float *)(t->sums + r * t->sums_stride);
        float *to = t->finish != NULL ? sums[r] : memory;
        for (int j = 0; j < t->columns; j += VF32_LANES)
            vstore(to + j, t->carry ? vload(&sums[r][j]) + vload(memory + j) : vload(&sums[r][j]));
    }
    if (t->finish != NULL)
        ISA_SYMBOL(finish_block)(t->finish, sums[0], SIDE, t->row, t->column, t->rows, t->columns);
}

ALWAYS_INLINE void multiply(int planes, tile *grid)
{
    tile t = *grid;
    for (int64_t j = 0; j < t.across; j++) {
        multiply_once(planes, &t);
        t.b += t.b_advance;
        t.sums += t.columns * sizeof(float);
        t.column += t.columns;
    }
    grid->prefetch = t.prefetch;
}

static void multiply_bf16(tile *t)
{
    multiply(1, t);
}

static void pack_bf16(const block *b, int64_t depth, int columns, void *panel, int64_t step,
                      value_range *range)
{
    pack_pairs(1, DEPTH_STEP, b, depth, columns, panel, step, range);
}

static void stage_bf16(tile *t, pumice_dtype dtype, void *buffer, value_range *range)
{
    (void)dtype;
    stage_pairs(1, t, PUMICE_BF16, buffer, range);
}

static void multiply_split(tile *t)
{
    multiply(SPLIT_PLANES, t);
}

static void pack_split(const block *b, int64_t depth, int columns, void *panel, int64_t step,
                       value_range *range)
{
    pack_pairs(SPLIT_PLANES, DEPTH_STEP, b, depth, columns, panel, step, range);
}

static void stage_split(tile *t, pumice_dtype dtype, void *buffer, value_range *range)
{
    if (dtype == PUMICE_F32)
        stage_pairs(SPLIT_PLANES, t, PUMICE_F32, buffer, range);
    else
        stage_pairs(SPLIT_PLANES, t, dtype, buffer, range);
}

/* A host's threads may use the tiles in other shapes between two tasks, so each task sets them up. */
static void begin(void)
{
    amx_configure();
}

static void end(void)
{
    amx_release();
}

#define AMX_ENGINE                                                                                           \
    .sums = PUMICE_F32, .word = 2, .depth_multiple = DEPTH_STEP, .lanes = HALF, .columns = SIDE,             \
    .rows = SIDE, .narrow_rows = SIDE, .begin = begin, .end = end

/* Rates are on the scale of the f32 engine's: Sapphire Rapids runs bf16 on AMX at up to 14 times its
 * fused multiply-adds, less the time for loading tiles. */
const engine engine_amx_bf16 = {
    AMX_ENGINE,          .kind = ENGINE_AMX_BF16,      .element_bytes = 2,
    .depth = 576,        .products_per_second = 800e9, .pack = pack_bf16,
    .stage = stage_bf16, .multiply = multiply_bf16,
};

const engine engine_amx_split = {
    AMX_ENGINE,           .kind = ENGINE_AMX_SPLIT,     .element_bytes = 2 * SPLIT_PLANES,
    .depth = 192,         .products_per_second = 200e9, .pack = pack_split,
    .stage = stage_split, .multiply = multiply_split,
};
