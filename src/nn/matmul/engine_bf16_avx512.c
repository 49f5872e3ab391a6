/* The bf16 engine, on AVX512-BF16's dot products. */
#include "nn/matmul/pairs.h"

#define TILE_OUTPUT PUMICE_BF16
#define TILE_ELEMENT 2
#define TILE_WORD 4
#define TILE_CHAINS false

#define tile_multiply_add(a, b, sum, uses_of_a) vdot_bf16(a, b, sum)

ALWAYS_INLINE vf32 tile_broadcast(const char *p, bool whole)
{
    if (!whole)
        return vsplat_first_half(*(const uint16_t *)p);
    float pair;
    __builtin_memcpy(&pair, p, sizeof pair);
    return vsplat(pair);
}

ALWAYS_INLINE vf32 tile_add(vf32 a, vf32 b)
{
    return a + b;
}

ALWAYS_INLINE void tile_store_row(char *p, const vf32 *values, int vectors, int64_t last_lanes)
{
    UNROLLED
    for (int64_t v = 0; v < vectors; v += 2) {
        const vf32 both = vround_bf16(values[v], values[v + 1 < vectors ? v + 1 : v]);
        if (v + 2 < vectors)
            vstore(p + v * VECTOR_BYTES / 2, both);
        else
            vstore_halves(p + v * VECTOR_BYTES / 2, both, (vectors - 1 - v) * VF32_LANES + last_lanes);
    }
}

#include "nn/matmul/tile.h"

static void pack(const block *b, int64_t depth, int columns, void *panel, int64_t step, value_range *range)
{
    pack_pairs(1, 2, b, depth, columns, panel, step, range);
}

const engine engine_bf16 = {
    .kind = ENGINE_BF16,
    .reads = PUMICE_BF16,
    .sums = PUMICE_F32,
    .word = 2,
    .depth_multiple = 2,
    .element_bytes = 2,
    .lanes = TILE_LANES,
    .columns = TILE_VECTORS * TILE_LANES,
    .rows = TILE_ROWS,
    .narrow_rows = NARROW_TILE_ROWS,
    .depth = MAX_SEGMENT_BYTES / 2,
    .products_per_second = 13e9 * (int)TILE_LANES,
    .pack = pack,

    .multiply = tile_multiply,
};
