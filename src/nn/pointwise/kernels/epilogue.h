/* Running a pointwise program on one vector, and storing it. Generated text defines TENSORS, TENSOR_TYPES,
 * OUTPUT_BYTES, REAL and VECTOR before this, and program_value after it. */
#include "nn/pointwise/kernels/elements.h"

#include "op/step.h"

#if REAL == TYPE_F64

#include "op/step_f64.h"
#define STEP step_f64
#define CONSTANTS f64
#else
#include "simd/one_lane.h"

#include "nn/pointwise/step_f32.h"
#define STEP step_f32
#define CONSTANTS f32
#endif

ALWAYS_INLINE real program_value(real result, const real *operands, const real *constants);

/* `v` holds the result of the operation itself for `count` columns, and is overwritten. */
ALWAYS_INLINE void finish_vector(const epilogue *e, int64_t row, int64_t column, int count, real *v)
{
    const int types[TENSORS] = {TENSOR_TYPES};
    int64_t offsets[TENSORS];
    real loaded[TENSORS][VECTOR];
    UNROLLED
    for (int t = 0; t < TENSORS; t++)
        offsets[t] = column * e->tensors[t].column_stride;
    find_row(&e->rows, TENSORS, e->tensors, row, offsets);
    UNROLLED
    for (int t = 1; t < TENSORS; t++)
        load_vector(types[t], &e->tensors[t], offsets[t], count, loaded[t]);
    UNROLLED
    for (int i = 0; i < VECTOR; i++) {
        real operands[TENSORS];
        UNROLLED
        for (int t = 1; t < TENSORS; t++)
            operands[t - 1] = loaded[t][i];
        v[i] = program_value(v[i], operands, e->constants.CONSTANTS);
    }
    store_vector(types[0], &e->tensors[0], offsets[0], count, v);
}
