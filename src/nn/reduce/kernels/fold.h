/* Folding terms of the type ELEMENT into a sum, a product, a minimum or a maximum, in f32. */
#define REAL TYPE_F32
#define VECTOR VECTOR_FOR(ELEMENT)

#include "nn/pointwise/kernels/elements.h"
#include "nn/reduce/kernels/problem.h"
#include "simd/one_lane.h"

#include "nn/pointwise/formulas.h"

ALWAYS_INLINE float fold_identity(int fold)
{
    return fold == FOLD_MIN ? INFINITY : fold == FOLD_MAX ? -INFINITY : fold == FOLD_PRODUCT ? 1.0F : 0.0F;
}

ALWAYS_INLINE float fold_two(int fold, float a, float b)
{
    return fold == FOLD_SUM       ? a + b
           : fold == FOLD_PRODUCT ? a * b
           : fold == FOLD_MIN     ? min_or_nan(a, b)
                                  : max_or_nan(a, b);
}

/* A sum is Kahan's, which costs nothing beside the reading and stays accurate at any length. */
typedef struct folded {
    float totals[VECTOR], lost[VECTOR];
} folded;

ALWAYS_INLINE void fold_start(int fold, folded *f)
{
    UNROLLED
    for (int i = 0; i < VECTOR; i++) {
        f->totals[i] = fold_identity(fold);
        f->lost[i] = 0;
    }
}

ALWAYS_INLINE void fold_vector(int fold, const float *terms, int count, folded *f)
{
    if (fold != FOLD_SUM) {
        UNROLLED
        for (int i = 0; i < VECTOR; i++)
            f->totals[i] = i < count ? fold_two(fold, f->totals[i], terms[i]) : f->totals[i];
        return;
    }
    UNROLLED
    for (int i = 0; i < VECTOR; i++) {
        f->lost[i] += i < count ? terms[i] : 0;
        CARRY(float, &f->totals[i], &f->lost[i]);
    }
}
