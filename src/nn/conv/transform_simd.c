/* The matrices of Winograd's methods, and their kernels.
 *
 * Each is Toom-Cook's algorithm, transposed (Lavin and Gray, arXiv:1509.09308), on the points 0, some pairs
 * +p and -p, and infinity. The points are those of least amplification among short binary fractions: the
 * usual 1 and 2 for six points amplify errors 2.25 times as much over a plane, and break f32's bound. */
#include "nn/conv/transform.h"

#include "nn/matmul/finish.h"
#include "nn/matmul/range.h"

typedef const float matrix[MAX_POINTS][MAX_POINTS];

/* The input matrix's row for a point holds the polynomial whose roots are the other points. The filter
 * matrix's holds the point's powers over that polynomial's value there, and the output matrix's column its
 * powers. Infinity's rows pick the last tap and the last output. */
/* clang-format off */
static matrix unchanged = {{1}};

static matrix input_4 = {{-1, 0, 1}, {0, 1, 1}, {0, -1, 1}, {0, -1, 0, 1}};
static matrix filter_2_3 = {{-1}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}};
static matrix output_2_3 = {{1, 1, 1}, {0, 1, -1, 1}};

#define POWERS_3(p, scale) (float)(1 / (scale)), (float)((p) / (scale)), (float)((p) * (p) / (scale))
#define POWERS_5(p, scale) POWERS_3(p, scale), (float)((p) * (p) * (p) / (scale)), (float)((p) * (p) * (p) * (p) / (scale))
#define POWERS_7(p, scale) POWERS_5(p, scale), (float)((p) * (p) * (p) * (p) * (p) / (scale)), \
                           (float)((p) * (p) * (p) * (p) * (p) * (p) / (scale))

#define P 0.625
#define Q 1.5
#define INPUT_6(p, q) {0, -(p) * (q) * (q), -(q) * (q), (p), 1}
#define SCALE_6(p, q) (2 * (p) * (p) * ((p) * (p) - (q) * (q)))
#define FILTER_6(POWERS) {POWERS(0.0, P * P * Q * Q)}, {POWERS(P, SCALE_6(P, Q))}, {POWERS(-P, SCALE_6(P, Q))}, \
                         {POWERS(Q, SCALE_6(Q, P))}, {POWERS(-Q, SCALE_6(Q, P))}
static matrix input_6 = {{P * P * Q * Q, 0, -(P * P + Q * Q), 0, 1}, INPUT_6(P, Q), INPUT_6(-P, Q), INPUT_6(Q, P),
                         INPUT_6(-Q, P), {0, P * P * Q * Q, 0, -(P * P + Q * Q), 0, 1}};
static matrix filter_4_3 = {FILTER_6(POWERS_3), {0, 0, 1}};
static matrix output_4_3 = {{1, 1, 1, 1, 1}, {0, P, -P, Q, -Q}, {0, P * P, P * P, Q * Q, Q * Q},
                            {0, P * P * P, -P * P * P, Q * Q * Q, -Q * Q * Q, 1}};
static matrix filter_2_5 = {FILTER_6(POWERS_5), {0, 0, 0, 0, 1}};
static matrix output_2_5 = {{1, 1, 1, 1, 1}, {0, P, -P, Q, -Q, 1}};

/* Eight points: 1, 2 and 1/2. Their errors are too large to nest. */
#define INPUT_8(p, sum, product) {0, (p) * (product), (product), -(p) * (sum), -(sum), (p), 1}
#define FILTER_8(POWERS) {POWERS(0.0, -1.0)}, {POWERS(1.0, -4.5)}, {POWERS(-1.0, -4.5)}, {POWERS(2.0, 90.0)}, \
                         {POWERS(-2.0, 90.0)}, {POWERS(0.5, 1.40625)}, {POWERS(-0.5, 1.40625)}
static matrix input_8 = {{-1, 0, 5.25F, 0, -5.25F, 0, 1}, INPUT_8(1, 4.25F, 1), INPUT_8(-1, 4.25F, 1),
                         INPUT_8(2, 1.25F, 0.25F), INPUT_8(-2, 1.25F, 0.25F), INPUT_8(0.5F, 5, 4),
                         INPUT_8(-0.5F, 5, 4), {0, -1, 0, 5.25F, 0, -5.25F, 0, 1}};
static matrix filter_6_3 = {FILTER_8(POWERS_3), {0, 0, 1}};
static matrix output_6_3 = {{1, 1, 1, 1, 1, 1, 1}, {0, 1, -1, 2, -2, 0.5F, -0.5F}, {0, 1, 1, 4, 4, 0x1p-2F, 0x1p-2F},
                            {0, 1, -1, 8, -8, 0x1p-3F, -0x1p-3F}, {0, 1, 1, 16, 16, 0x1p-4F, 0x1p-4F},
                            {0, 1, -1, 32, -32, 0x1p-5F, -0x1p-5F, 1}};
static matrix filter_2_7 = {FILTER_8(POWERS_7), {0, 0, 0, 0, 0, 0, 1}};
static matrix output_2_7 = {{1, 1, 1, 1, 1, 1, 1}, {0, 1, -1, 2, -2, 0.5F, -0.5F, 1}};

/* With a stride of two, the even inputs meet the outer taps as a window of two, and the odd inputs meet the
 * middle tap directly. The points are 0, 1 and infinity; and 0, 1, -1, 2 and infinity. */
static matrix input_2_3_halving = {{-1, 0, 1}, {0, 0, 1}, {0, 0, -1, 0, 1}, {0, 1}, {0, 0, 0, 1}};
static matrix filter_2_3_halving = {{-1}, {1, 0, 1}, {0, 0, 1}, {0, 1}, {0, 1}};
static matrix output_2_3_halving = {{1, 1, 0, 1}, {0, 1, 1, 0, 1}};
static matrix input_4_3_halving = {{2, 0, -1, 0, -2, 0, 1}, {0, 0, -2, 0, -1, 0, 1}, {0, 0, 2, 0, -3, 0, 1},
                                   {0, 0, -1, 0, 0, 0, 1}, {0, 0, 2, 0, -1, 0, -2, 0, 1},
                                   {0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0, 0, 1}, {0, 0, 0, 0, 0, 0, 0, 1}};
static matrix filter_4_3_halving = {{0.5F}, {-0.5F, 0, -0.5F}, {-1 / 6.0F, 0, 1 / 6.0F}, {1 / 6.0F, 0, 2 / 6.0F},
                                    {0, 0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}};
static matrix output_4_3_halving = {{1, 1, 1, 1, 0, 1}, {0, 1, -1, 2, 0, 0, 1}, {0, 1, 1, 4, 0, 0, 0, 1},
                                    {0, 1, -1, 8, 1, 0, 0, 0, 1}};

/* Name, window, stride, outputs, inputs, points, amplification; then the filter, input and output matrices. */
#define METHODS(X) \
    X(none, 1, 1, 1, 1, 1, 1.00F, unchanged, unchanged, unchanged) \
    X(f_2_3, 3, 1, 2, 4, 4, 1.29F, filter_2_3, input_4, output_2_3) \
    X(f_4_3, 3, 1, 4, 6, 6, 2.19F, filter_4_3, input_6, output_4_3) \
    X(f_6_3, 3, 1, 6, 8, 8, 4.54F, filter_6_3, input_8, output_6_3) \
    X(f_2_5, 5, 1, 2, 6, 6, 2.32F, filter_2_5, input_6, output_2_5) \
    X(f_2_7, 7, 1, 2, 8, 8, 4.98F, filter_2_7, input_8, output_2_7) \
    X(f_2_3_halving, 3, 2, 2, 5, 5, 1.29F, filter_2_3_halving, input_2_3_halving, output_2_3_halving) \
    X(f_4_3_halving, 3, 2, 4, 9, 9, 2.10F, filter_4_3_halving, input_4_3_halving, output_4_3_halving)
/* clang-format on */

/* One row of a matrix times `in`. The matrix is a constant, so its zeros and ones cost nothing. */
ALWAYS_INLINE vf32 row_times(const float *row, int columns, const vf32 *in)
{
    int first = -1; /* a term that needs no multiplication, if there is one */
    UNROLLED
    for (int j = 0; j < columns; j++)
        if (row[j] == 1 || (first < 0 && row[j] != 0))
            first = j;
    vf32 sum = row[first] == 1 ? in[first] : row[first] * in[first];
    UNROLLED
    for (int j = 0; j < columns; j++) {
        if (j == first || row[j] == 0)
            continue;
        sum = row[j] == 1 ? sum + in[j] : row[j] == -1 ? sum - in[j] : vfma(vsplat(row[j]), in[j], sum);
    }
    return sum;
}

ALWAYS_INLINE void apply(matrix m, int rows, int columns, const transform *shared)
{
    const transform t = *shared;
    for (int64_t g = 0; g < t.count; g++) {
        for (int64_t c = 0; c < t.channels; c += VF32_LANES) {
            vf32 in[MAX_POINTS];
            UNROLLED
            for (int j = 0; j < columns; j++)
                in[j] = vload(t.in + g * t.in_group + j * t.in_row + c * 4);
            UNROLLED
            for (int i = 0; i < rows; i++)
                vstore(t.out + g * t.out_group + i * t.out_row + c * 4, row_times(m[i], columns, in));
        }
    }
}

ALWAYS_INLINE void load_vector(matrix m, int rows, int columns, const transform *t, pumice_dtype dtype,
                               int first, int end, int64_t g, int64_t c, int64_t lanes, vu32 *largest)
{
    vf32 in[MAX_POINTS];
    vu32 magnitude = {0};
    UNROLLED
    for (int j = 0; j < columns; j++) {
        in[j] = j >= first && j < end
                    ? vload_as(element_at(t->in + g * t->in_group + j * t->in_row, dtype, c), dtype, lanes)
                    : vsplat(0);
        magnitude = vmax_unsigned(magnitude, (vu32)vabs(in[j]));
    }
    *largest = vmax_unsigned(*largest, magnitude);
    UNROLLED
    for (int i = 0; i < rows; i++)
        vstore(t->out + g * t->out_group + i * t->out_row + c * 4, row_times(m[i], columns, in));
}

/* This and store_as walk along memory, for the processor's prefetcher. */
ALWAYS_INLINE void load_as(pumice_dtype dtype, matrix m, int rows, int columns, const transform *shared,
                           int first, int end, value_range *range)
{
    const transform t = *shared;
    const int64_t whole = first == 0 && end == columns ? t.channels & -VF32_LANES : 0;
    vu32 largest = {0};
    for (int64_t g = 0; g < t.count; g++) {
        for (int64_t c = 0; c < whole; c += VF32_LANES)
            load_vector(m, rows, columns, &t, dtype, 0, columns, g, c, VF32_LANES, &largest);
        for (int64_t c = whole; c < t.channels; c += VF32_LANES)
            load_vector(m, rows, columns, &t, dtype, first, end, g, c, min64(t.channels - c, VF32_LANES),
                        &largest);
    }
    if (vany(largest > range->largest))
        range->largest = largest_lane(largest);
}

ALWAYS_INLINE void store_vector(matrix m, int columns, int most_rows, const transform *t, const finish *f,
                                const column_finish *here, pumice_dtype dtype, const char *sums, int64_t row,
                                int rows, int64_t lanes)
{
    vf32 in[MAX_POINTS];
    UNROLLED
    for (int j = 0; j < columns; j++)
        in[j] = vload(sums + j * t->in_row);
    UNROLLED
    for (int i = 0; i < most_rows; i++)
        if (i < rows)
            finish_vector(f, here, dtype, row + i * t->out_row, row_times(m[i], columns, in), lanes);
}

ALWAYS_INLINE void store_as(pumice_dtype dtype, matrix m, int columns, int most_rows, const transform *shared,
                            const finish *shared_finish, int64_t row, int64_t column, int rows)
{
    const transform t = *shared;
    const finish f = *shared_finish;
    column_finish each[MOST_STORED / VF32_LANES];
    for (int64_t c = 0; c < t.channels; c += VF32_LANES)
        each[c / VF32_LANES] = finish_columns(&f, dtype, column + c, min64(t.channels - c, VF32_LANES));
    for (int64_t g = 0; g < t.count; g++) {
        const column_finish *here = each;
        for (int64_t c = 0; c < t.channels; c += VF32_LANES, here++) {
            const column_finish copy = *here;
            store_vector(m, columns, most_rows, &t, &f, &copy, dtype, t.in + g * t.in_group + c * 4, row + g,
                         rows, min64(t.channels - c, VF32_LANES));
        }
    }
}

#define DEFINE(name, window, stride, outputs, inputs, points, amplification, filter, input, output)          \
    static void name##_filter(const transform *t)                                                            \
    {                                                                                                        \
        apply(filter, points, window, t);                                                                    \
    }                                                                                                        \
    static void name##_input(const transform *t)                                                             \
    {                                                                                                        \
        apply(input, points, inputs, t);                                                                     \
    }                                                                                                        \
    static void name##_output(const transform *t)                                                            \
    {                                                                                                        \
        apply(output, outputs, points, t);                                                                   \
    }                                                                                                        \
    static void name##_load(const transform *t, pumice_dtype type, int first, int end, value_range *range)   \
    {                                                                                                        \
        WITH_DTYPE(type, load_as, input, points, inputs, t, first, end, range);                              \
    }                                                                                                        \
    static void name##_store(const transform *t, const finish *f, int64_t row, int64_t column, int rows)     \
    {                                                                                                        \
        WITH_DTYPE(f->dtype, store_as, output, points, outputs, t, f, row, column, rows);                    \
    }
#define ENTRY(name, window, stride, outputs, inputs, points, amplification, ...)                             \
    {window,        stride,       outputs,       inputs,      points,      amplification,                    \
     name##_filter, name##_input, name##_output, name##_load, name##_store},

METHODS(DEFINE)

method_table ISA_SYMBOL(winograd_methods) = {METHODS(ENTRY)};
