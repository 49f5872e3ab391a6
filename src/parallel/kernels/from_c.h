/* Makes a portable kernel's text, which a C preprocessor has been over, mean to a C++ compiler what it meant
 * to the C one. */
#include "parallel/kernels/atomics.h"
#include "parallel/kernels/range.h"
#include "runtime/gpu/kernels/maths.h"

ALWAYS_INLINE int abs(int x)
{
    return x < 0 ? -x : x;
}

ALWAYS_INLINE long labs(long x)
{
    return x < 0 ? -x : x;
}

ALWAYS_INLINE long long llabs(long long x)
{
    return labs(x);
}

ALWAYS_INLINE int pumice_thread_in_group(void)
{
    return thread_index();
}

ALWAYS_INLINE int pumice_threads_in_group(void)
{
    return THREADS;
}

ALWAYS_INLINE void pumice_wait_for_group(int size)
{
    barrier();
}

#define restrict __restrict__
#define _Bool bool
#define _Static_assert static_assert
#define _Alignof alignof
#define _Alignas alignas
#define register

/* What the C library's macros become. */
#define __builtin_isnan(x) pumice::isnan(x)
#define __builtin_isfinite(x) pumice::isfinite(x)
#define __builtin_isinf_sign(x) pumice::isinf(x)
#define __builtin_signbit(x) pumice::signbit(x)
#define __builtin_inf() ((double)__builtin_inff())
#define __builtin_huge_val() __builtin_inf()
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_isgreater(x, y) ((x) > (y))
#define __builtin_isgreaterequal(x, y) ((x) >= (y))
#define __builtin_isless(x, y) ((x) < (y))
#define __builtin_islessequal(x, y) ((x) <= (y))
#define __builtin_isunordered(x, y) ((x) != (x) || (y) != (y))
#define __builtin_isnormal(x)                                                                                \
    (pumice::isfinite(x) && pumice::fabs(x) >= (sizeof(x) == 4 ? 0x1p-126 : 0x1p-1022))
