/* The vector loops of softmax: the maximum, then the sum of exponentials, then the quotients. */
#include "nn/pointwise/blocks.h"
#include "nn/reduce/lanes.h"
#include "nn/softmax/softmax.h"

/* Elements summed in f32 lanes before the total moves to f64. */
enum { SUM_BLOCK = 32 * VF32_LANES };

/* Keeps what the last pass needs in `kept`, and returns the exponentials. */
ALWAYS_INLINE vf32 exponentiate(pumice_dtype dtype, const void *x, int64_t i, int64_t n, float top,
                                bool logarithm, float *kept)
{
    const vf32 shifted = vload_as(element_at(x, dtype, i), dtype, n) - top;
    const vf32 e = exp_bounded(n == VF32_LANES ? shifted : lanes_keep(shifted, n, -INFINITY));
    vstore_as(kept + i, PUMICE_F32, logarithm ? shifted : e, n);
    return e;
}

ALWAYS_INLINE double sum_row(pumice_dtype dtype, const void *x, int64_t count, float top, bool logarithm,
                             float *kept)
{
    double total = 0;
    for (int64_t start = 0; start < count; start += SUM_BLOCK) {
        const int64_t end = min64(count, start + SUM_BLOCK);
        vf32 sum = vsplat(0);
        int64_t i = start;
        for (; end - i >= VF32_LANES; i += VF32_LANES)
            sum += exponentiate(dtype, x, i, VF32_LANES, top, logarithm, kept);
        if (i < end)
            sum += exponentiate(dtype, x, i, end - i, top, logarithm, kept);
        total += lanes_fold(PUMICE_REDUCE_SUM, sum);
    }
    return total;
}

ALWAYS_INLINE void finish_row(pumice_dtype dtype, const float *kept, int64_t count, vf32 factor, vf32 shift,
                              void *y)
{
    int64_t i = 0;
    for (; count - i >= VF32_LANES; i += VF32_LANES)
        vstore_as(element_at(y, dtype, i), dtype, vfma(vload(kept + i), factor, shift), VF32_LANES);
    if (i < count)
        vstore_as(element_at(y, dtype, i), dtype, vfma(vload_first(kept + i, count - i), factor, shift),
                  count - i);
}

/* Each pass covers all the rows, so that short ones overlap in the processor and share a division. */
static void normalise_rows(const block *x, const block *kept, const block *y, int64_t rows, int64_t columns,
                           bool logarithm)
{
    float tops[VF32_LANES];
    float sums[VF32_LANES] = {0};
    for (int64_t row = 0; row < rows; row++)
        tops[row] =
            (float)WITH_DTYPE(x->dtype, reduce_run, PUMICE_REDUCE_MAX, block_from(x, row, 0).data, columns);
    for (int64_t row = 0; row < rows; row++)
        sums[row] = (float)WITH_DTYPE(x->dtype, sum_row, block_from(x, row, 0).data, columns, tops[row],
                                      logarithm, block_from(kept, row, 0).data);
    vstore(sums, logarithm ? -formula_log(vload(sums)) : 1 / vload(sums));
    for (int64_t row = 0; row < rows; row++)
        WITH_DTYPE(y->dtype, finish_row, block_from(kept, row, 0).data, columns,
                   vsplat(logarithm ? 1 : sums[row]), vsplat(logarithm ? sums[row] : 0),
                   block_from(y, row, 0).data);
}

void ISA_SYMBOL(softmax_rows)(const block *x, const block *y, int64_t rows, int64_t columns, bool logarithm,
                              float *scratch)
{
    for (int64_t row = 0; row < rows; row += VF32_LANES) {
        const int64_t count = min64(rows - row, VF32_LANES);
        const block source = block_from(x, row, 0);
        const block target = block_from(y, row, 0);
        const block kept =
            scratch != NULL ? (block){scratch, PUMICE_F32, round_up(columns, VF32_LANES), 1} : target;
        if (source.column_stride != 1)
            ISA_SYMBOL(move_block)(&source, &kept, count, columns);
        normalise_rows(source.column_stride == 1 ? &source : &kept, &kept,
                       target.column_stride == 1 ? &target : &kept, count, columns, logarithm);
        if (target.column_stride != 1)
            ISA_SYMBOL(move_block)(&kept, &target, count, columns);
    }
}

/* What each column has gathered so far. */
typedef struct column_state {
    vf32 top, sum, lost;
} column_state;

typedef enum pass { FIND_TOP, SUM, FINISH } pass;

ALWAYS_INLINE void visit(pass which, const block *x, const block *y, int64_t column, int64_t n,
                         bool logarithm, column_state *s)
{
    const vf32 value = vload_as(element_at(x->data, x->dtype, column), x->dtype, n);
    if (which == FIND_TOP) {
        s->top = vmax(value, s->top); /* a NaN is passed over here, and spoils the sum instead */
    } else if (which == SUM) {        /* Kahan's */
        const vf32 term = exp_bounded(value - s->top) + s->lost;
        const vf32 sum = s->sum + term;
        s->lost = term - (sum - s->sum);
        s->sum = sum;
    } else {
        vstore_as(element_at(y->data, y->dtype, column), y->dtype,
                  logarithm ? value - s->top - s->sum : exp_bounded(value - s->top) * s->sum, n);
    }
}

ALWAYS_INLINE void visit_all(pumice_dtype dtype, pass which, block x, block y, int64_t rows, int64_t columns,
                             bool logarithm, column_state *states)
{
    x.dtype = dtype;
    for (int64_t row = 0; row < rows; row++) {
        const block source = block_from(&x, row, 0);
        const block target = block_from(&y, row, 0);
        column_state *s = states;
        int64_t j = 0;
        for (; columns - j >= VF32_LANES; j += VF32_LANES)
            visit(which, &source, &target, j, VF32_LANES, logarithm, s++);
        if (j < columns)
            visit(which, &source, &target, j, columns - j, logarithm, s);
    }
}

void ISA_SYMBOL(softmax_columns)(const block *x, const block *y, int64_t rows, int64_t columns,
                                 bool logarithm)
{
    column_state states[SOFTMAX_MAX_COLUMNS / VF32_LANES];
    const int64_t vectors = ceil_div(columns, VF32_LANES);
    for (int64_t v = 0; v < vectors; v++)
        states[v] = (column_state){.top = vsplat(-INFINITY)};
    WITH_DTYPE(x->dtype, visit_all, FIND_TOP, *x, *y, rows, columns, logarithm, states);
    WITH_DTYPE(x->dtype, visit_all, SUM, *x, *y, rows, columns, logarithm, states);
    for (int64_t v = 0; v < vectors; v++)
        states[v].sum = logarithm ? formula_log(states[v].sum) : 1 / states[v].sum;
    WITH_DTYPE(x->dtype, visit_all, FINISH, *x, *y, rows, columns, logarithm, states);
}
