/* What the vector loops of the simple operations add to the named vector operations. */
#ifndef SRC_NN_POINTWISE_VECTORS_H
#define SRC_NN_POINTWISE_VECTORS_H

#include "simd/simd.h"

/* A vf32's lanes in f64. It spans two registers, so it is never passed to or returned from a function. */
typedef double vwide __attribute__((vector_size(VF32_LANES * 8), aligned(8)));

#endif
