/* The f32 engine, on fused multiply-adds. It also serves f16 and bf16, which it widens first. */
#include "simd/simd.h"

#define TILE_OUTPUT PUMICE_F32
#define TILE_ELEMENT 4
#define TILE_WORD 4
#define TILE_CHAINS true

#define tile_broadcast(p, whole) ((void)(whole), vsplat(*(const float *)(p)))
/* A single use lets the compiler fold the broadcast into the instruction. */
#define tile_multiply_add(a, b, sum, uses_of_a)                                                              \
    ((uses_of_a) == 1 ? vfma(a, b, sum) : vfma_in_place(a, b, sum))

ALWAYS_INLINE vf32 tile_add(vf32 a, vf32 b)
{
    return a + b;
}

ALWAYS_INLINE void tile_store_row(char *p, const vf32 *values, int vectors, int64_t last_lanes)
{
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        vstore_as(p + v * VECTOR_BYTES, PUMICE_F32, values[v], v == vectors - 1 ? last_lanes : VF32_LANES);
}

#include "nn/matmul/tile.h"

ALWAYS_INLINE void widen(const void *from, pumice_dtype dtype, int64_t count, float *to)
{
    int64_t i = 0;
    for (; count - i >= VF32_LANES; i += VF32_LANES)
        vstore(to + i, vload_as(element_at(from, dtype, i), dtype, VF32_LANES));
    if (i < count)
        vstore(to + i, vload_as(element_at(from, dtype, i), dtype, count - i));
}

ALWAYS_INLINE void pack_as(pumice_dtype dtype, const block *b, int64_t depth, int columns, float *panel,
                           int64_t width)
{
    const char *data = b->data;
    if (b->column_stride == 1) {
        const int64_t stride = b->row_stride;
        for (int64_t k = 0; k < depth; k++) {
            for (int64_t j = 0; j < columns; j += CACHE_LINE / dtype_size(dtype))
                __builtin_prefetch(element_at(data, dtype, (k + PACKED_ROWS) * stride + j));
            widen(element_at(data, dtype, k * stride), dtype, columns, panel + k * width);
        }
        return;
    }
    const int64_t stride = b->column_stride;
    for (int64_t j = 0; j < columns; j += VF32_LANES) {
        for (int64_t k = 0; k < depth; k += VF32_LANES) {
            const int64_t count = min64(depth - k, VF32_LANES);
            vf32 square[VF32_LANES];
            UNROLLED
            for (int i = 0; i < VF32_LANES; i++) {
                __builtin_prefetch(element_at(data, dtype, (j + i + VF32_LANES) * stride + k));
                square[i] = j + i < columns
                                ? vload_as(element_at(data, dtype, (j + i) * stride + k), dtype, count)
                                : vsplat(0);
            }
            vtranspose(square);
            UNROLLED
            for (int i = 0; i < VF32_LANES; i++)
                if (i < count)
                    vstore(panel + (k + i) * width + j, square[i]);
        }
    }
}

static void pack(const block *b, int64_t depth, int columns, void *panel, int64_t step, value_range *range)
{
    (void)range;
    WITH_DTYPE(b->dtype, pack_as, b, depth, columns, panel, step / 4);
}

static void stage(tile *t, pumice_dtype dtype, void *buffer, value_range *range)
{
    (void)range;
    const int64_t length = t->length;
    const int64_t depth = t->segments * length;
    for (int r = 0; r < t->rows; r++) {
        float *row = (float *)buffer + r * round_up(depth, VF32_LANES);
        for (int64_t s = 0; s < t->segments; s++) {
            const char *segment = t->a[s * t->rows + r];
            if (dtype == PUMICE_BF16)
                widen(segment, PUMICE_BF16, length, row + s * length);
            else
                widen(segment, PUMICE_F16, length, row + s * length);
        }
        t->a[r] = (const char *)row;
    }
    t->segments = 1;
    t->length = depth;
}

const engine ISA_SYMBOL(engine_f32) = {
    .kind = ENGINE_F32,
    .reads = PUMICE_F32,
    .sums = PUMICE_F32,
    .word = 1,
    .depth_multiple = 1,
    .element_bytes = 4,
    .lanes = TILE_LANES,
    .columns = TILE_VECTORS * TILE_LANES,
    .rows = TILE_ROWS,
    .narrow_rows = NARROW_TILE_ROWS,
    .depth = MAX_SEGMENT_BYTES / 4,
    .products_per_second = 6.5e9 * (int)TILE_LANES,
    .pack = pack,
    .stage = stage,
    .multiply = tile_multiply,
};
