/* The vector loops of reductions. */
#include "nn/reduce/lanes.h"

/* Rows combined in registers at a time, and rows summed in f32 before the total moves to f64. */
enum { ROWS_AT_ONCE = 8, ROWS_IN_F32 = 256 };

/* The terms from `position` to the end of their run or of the piece: where they start, and how many. */
ALWAYS_INLINE int64_t next_run(const reduce_piece *p, int64_t position, int64_t *offset)
{
    int64_t within = position;
    *offset = 0;
    if (p->runs->depth > 0) {
        loops_offsets(p->runs, position / p->run_length, offset);
        within = position % p->run_length;
    }
    *offset += within * p->run_stride;
    return min64(p->run_length - within, p->end - position);
}

ALWAYS_INLINE void along(pumice_dtype dtype, pumice_reduce_mode mode, const reduce_piece *p, double *totals)
{
    int64_t offset = 0;
    for (int64_t position = p->first, count = 0; position < p->end; position += count) {
        count = next_run(p, position, &offset);
        for (int64_t i = 0; i < p->outputs; i++) {
            const double run =
                reduce_run(dtype, mode, element_at(p->x, dtype, offset + i * p->output_stride), count);
            totals[i] = position == p->first ? run : reduce_combine(mode, totals[i], run);
        }
    }
}

ALWAYS_INLINE void add_vector(pumice_dtype dtype, pumice_reduce_mode mode, const void *x, int64_t stride,
                              int rows, int64_t n, float *sums)
{
    vf32 v = vload_as(x, dtype, n);
    UNROLLED
    for (int row = 1; row < rows; row++)
        v = lanes_combine(mode, v, vload_as(element_at(x, dtype, row * stride), dtype, n));
    vstore(sums, lanes_combine(mode, vload(sums), v));
}

ALWAYS_INLINE void add_rows(pumice_dtype dtype, pumice_reduce_mode mode, const void *x, int64_t stride,
                            int rows, int64_t columns, float *sums)
{
    int64_t i = 0;
    for (; columns - i >= VF32_LANES; i += VF32_LANES)
        add_vector(dtype, mode, element_at(x, dtype, i), stride, rows, VF32_LANES, sums + i);
    if (i < columns)
        add_vector(dtype, mode, element_at(x, dtype, i), stride, rows, columns - i, sums + i);
}

static void fill(float *values, int64_t count, float value)
{
    for (int64_t i = 0; i < count; i += VF32_LANES)
        vstore(values + i, vsplat(value));
}

/* Moves the sums into the totals, which start here unless `more`. */
static void carry(float *sums, int64_t count, bool more, double *totals)
{
    for (int64_t i = 0; i < count; i += VF32_LANES) {
        vwide *total = (vwide *)(totals + i);
        const vwide sum = __builtin_convertvector(vload(sums + i), vwide);
        *total = more ? *total + sum : sum;
        vstore(sums + i, vsplat(0));
    }
}

ALWAYS_INLINE void across(pumice_dtype dtype, pumice_reduce_mode mode, const reduce_piece *p, double *totals)
{
    alignas(CACHE_LINE) float sums[REDUCE_MAX_OUTPUTS];
    fill(sums, p->outputs, reduce_identity(mode));
    bool carried = false;
    int64_t pending = 0;
    int64_t offset = 0;
    for (int64_t position = p->first, count = 0; position < p->end; position += count) {
        count = next_run(p, position, &offset);
        for (int64_t row = 0, rows = 0; row < count; row += rows) {
            const void *x = element_at(p->x, dtype, offset + row * p->run_stride);
            rows = count - row >= ROWS_AT_ONCE ? ROWS_AT_ONCE : 1;
            if (rows == ROWS_AT_ONCE)
                add_rows(dtype, mode, x, p->run_stride, ROWS_AT_ONCE, p->outputs, sums);
            else
                add_rows(dtype, mode, x, p->run_stride, 1, p->outputs, sums);
            pending += rows;
            if (mode == PUMICE_REDUCE_SUM && pending >= ROWS_IN_F32) {
                carry(sums, p->outputs, carried, totals);
                carried = true;
                pending = 0;
            }
        }
    }
    carry(sums, p->outputs, carried, totals);
}

/* Runs `loop` with the type and the mode as constants. */
#define REDUCER(name, loop)                                                                                  \
    void ISA_SYMBOL(name)(const reduce_piece *p, float *results)                                             \
    {                                                                                                        \
        alignas(CACHE_LINE) double totals[REDUCE_MAX_OUTPUTS];                                               \
        if (p->mode == PUMICE_REDUCE_MIN)                                                                    \
            WITH_DTYPE(p->dtype, loop, PUMICE_REDUCE_MIN, p, totals);                                        \
        else if (p->mode == PUMICE_REDUCE_MAX)                                                               \
            WITH_DTYPE(p->dtype, loop, PUMICE_REDUCE_MAX, p, totals);                                        \
        else if (p->mode == PUMICE_REDUCE_PRODUCT)                                                           \
            WITH_DTYPE(p->dtype, loop, PUMICE_REDUCE_PRODUCT, p, totals);                                    \
        else                                                                                                 \
            WITH_DTYPE(p->dtype, loop, PUMICE_REDUCE_SUM, p, totals);                                        \
        finish(p, totals, results);                                                                          \
    }

static void finish(const reduce_piece *p, const double *totals, float *results)
{
    int64_t i = 0;
    for (; p->outputs - i >= VF32_LANES; i += VF32_LANES)
        vstore(results + i, __builtin_convertvector(*(const vwide *)(totals + i) * p->scale, vf32));
    for (; i < p->outputs; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): every output has a total */
        results[i] = (float)(totals[i] * p->scale);
}

REDUCER(reduce_along, along)
REDUCER(reduce_across, across)
