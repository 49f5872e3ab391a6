/* The named vector operations for GPU kernels, in which a vector is one thread's number and a mask is a bool.
 */
#include "runtime/gpu/kernels/maths.h"

typedef float vf32;
typedef double vwide;
typedef int32_t vi32;
typedef uint32_t vu32;

#define vconvert(v, type) ((type)(v))
#define vsplat(x) ((float)(x))
#define vbits pumice_f32_bits
#define vfrom_bits pumice_f32_from_bits
#define vfma fmaf
#define vabs fabsf
#define vsqrt sqrtf
#define vround rintf
#define visnan isnan

ALWAYS_INLINE vf32 vselect(vi32 mask, vf32 if_set, vf32 otherwise)
{
    return mask ? if_set : otherwise;
}

ALWAYS_INLINE vf32 vmin(vf32 a, vf32 b)
{
    return a < b ? a : b;
}

ALWAYS_INLINE vf32 vmax(vf32 a, vf32 b)
{
    return a > b ? a : b;
}
