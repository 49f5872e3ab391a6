/* <math.h> and <float.h> for kernels. As in C and unlike C++, sqrt is of a double whatever it is given. */

/* clang-format off */
#define MATHS(from, result32, result64, name, parameters32, parameters64, arguments) \
    ALWAYS_INLINE result32 name##f parameters32 { return from##_F32(name) arguments; } \
    ALWAYS_INLINE result64 name parameters64 { return from##_F64(name) arguments; }
#define LIBRARY(result32, result64, name, parameters32, parameters64, arguments) \
    DECLARE_LIBRARY(result32, result64, name, parameters32, parameters64) \
    MATHS(LIBRARY, result32, result64, name, parameters32, parameters64, arguments)
#define EXACT_1(name) MATHS(EXACT, float, double, name, (float x), (double x), (x))
#define EXACT_2(name) MATHS(EXACT, float, double, name, (float x, float y), (double x, double y), (x, y))
#define LIBRARY_1(name) LIBRARY(float, double, name, (float x), (double x), (x))
#define LIBRARY_2(name) LIBRARY(float, double, name, (float x, float y), (double x, double y), (x, y))

EXACT_1(sqrt) EXACT_1(fabs) EXACT_1(floor) EXACT_1(ceil) EXACT_1(trunc) EXACT_1(rint) EXACT_1(nearbyint)
EXACT_1(round) EXACT_2(fmin) EXACT_2(fmax) EXACT_2(copysign)
MATHS(EXACT, float, double, fma, (float x, float y, float z), (double x, double y, double z), (x, y, z))

LIBRARY_1(exp) LIBRARY_1(exp2) LIBRARY_1(expm1) LIBRARY_1(log) LIBRARY_1(log2) LIBRARY_1(log10) LIBRARY_1(log1p)
LIBRARY_1(logb) LIBRARY_1(cbrt) LIBRARY_1(erf) LIBRARY_1(erfc) LIBRARY_1(lgamma) LIBRARY_1(tgamma)
LIBRARY_1(sin) LIBRARY_1(cos) LIBRARY_1(tan) LIBRARY_1(asin) LIBRARY_1(acos) LIBRARY_1(atan)
LIBRARY_1(sinh) LIBRARY_1(cosh) LIBRARY_1(tanh) LIBRARY_1(asinh) LIBRARY_1(acosh) LIBRARY_1(atanh)
LIBRARY_2(pow) LIBRARY_2(atan2) LIBRARY_2(hypot) LIBRARY_2(fmod) LIBRARY_2(remainder) LIBRARY_2(fdim)
LIBRARY_2(nextafter)
LIBRARY(int, int, ilogb, (float x), (double x), (x))
LIBRARY(float, double, ldexp, (float x, int n), (double x, int n), (x, n))
LIBRARY(float, double, scalbn, (float x, int n), (double x, int n), (x, n))

/* The vendors' forms of these do not all take an ordinary pointer or give a long. */
#define DERIVED(type, f) \
    ALWAYS_INLINE long lrint##f(type x) { return (long)rint##f(x); } \
    ALWAYS_INLINE long lround##f(type x) { return (long)round##f(x); } \
    ALWAYS_INLINE long long llrint##f(type x) { return lrint##f(x); } \
    ALWAYS_INLINE long long llround##f(type x) { return lround##f(x); } \
    ALWAYS_INLINE bool isnan(type x) { return x != x; } \
    ALWAYS_INLINE bool isfinite(type x) { return fabs##f(x) < INFINITY; } \
    ALWAYS_INLINE int isinf(type x) { return (x == INFINITY) - (x == -INFINITY); } \
    ALWAYS_INLINE bool signbit(type x) { return copysign##f(1, x) < 0; } \
    ALWAYS_INLINE type modf##f(type x, type *whole) \
    { \
        *whole = trunc##f(x); \
        return copysign##f(isinf(x) ? 0 : x - *whole, x); \
    } \
    ALWAYS_INLINE type frexp##f(type x, int *exponent) \
    { \
        *exponent = x != 0 && isfinite(x) ? ilogb##f(x) + 1 : 0; \
        return ldexp##f(x, -*exponent); \
    }
DERIVED(float, f)
DERIVED(double, )
/* clang-format on */

#undef MATHS
#undef LIBRARY
#undef DERIVED

#ifndef M_LN2
#define M_LN2 0.69314718055994530942
#define M_LOG2E 1.4426950408889634074
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_2_SQRTPI 1.12837916709551257390
#endif
#ifndef FLT_MAX
#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#endif
