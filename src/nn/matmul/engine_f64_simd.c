/* The f64 engine, on fused multiply-adds. */
#include "simd/simd.h"

#define TILE_OUTPUT PUMICE_NO_DTYPE
#define TILE_ELEMENT 8
#define TILE_WORD 8
#define TILE_CHAINS false

#define tile_broadcast(p, whole) ((void)(whole), (vf32)vsplat64(*(const double *)(p)))

#define tile_multiply_add(a, b, sum, uses_of_a) (vf32) vfma64((vf64)(a), (vf64)(b), (vf64)(sum))

ALWAYS_INLINE vf32 tile_add(vf32 a, vf32 b)
{
    return (vf32)((vf64)a + (vf64)b);
}

#define tile_store_row(p, values, vectors, last_lanes) (void)0

#include "nn/matmul/tile.h"

static void pack(const block *b, int64_t depth, int columns, void *panel, int64_t step, value_range *range)
{
    (void)range;
    const int64_t width = step / 8;
    for (int64_t k = 0; k < depth && columns % VF64_LANES != 0; k++)
        vstore((double *)panel + k * width + columns - columns % VF64_LANES, vsplat(0));
    block_copy(b, &(block){panel, PUMICE_F64, width, 1}, depth, columns);
}

const engine ISA_SYMBOL(engine_f64) = {
    .kind = ENGINE_F64,
    .reads = PUMICE_F64,
    .sums = PUMICE_F64,
    .word = 1,
    .depth_multiple = 1,
    .element_bytes = 8,
    .lanes = TILE_LANES,
    .columns = TILE_VECTORS * TILE_LANES,
    .rows = TILE_ROWS,
    .narrow_rows = NARROW_TILE_ROWS,
    .depth = MAX_SEGMENT_BYTES / 8,
    .products_per_second = 6.5e9 * (int)TILE_LANES,
    .pack = pack,
    .multiply = tile_multiply,
};
