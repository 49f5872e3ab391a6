/* What pumice/rng.h is made of on a GPU. */
#include "runtime/gpu/kernels/maths.h"

#define PUMICE_INLINE ALWAYS_INLINE
#define PUMICE_EXACT_PRAGMA
#define PUMICE_UNROLLED UNROLLED

#include <pumice/rng.h>
