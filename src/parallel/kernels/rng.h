/* What pumice/rng.h is made of on a GPU. */
#include "runtime/gpu/kernels/maths.h"

#define PUMICE_INLINE ALWAYS_INLINE
#define PUMICE_EXACT_PRAGMA
#define PUMICE_UNROLLED UNROLLED
#define __builtin_fabs fabs
#define __builtin_floor floor
#define __builtin_fma fma
#define __builtin_fmaf fmaf
#define __builtin_sqrt sqrt
#define __builtin_sqrtf sqrtf

#include <pumice/rng.h>
