/* Values from rocRAND's own headers, run on the host, in the order of its bulk calls. */
#include <cstdint>
#include <cstring>

/* Enough of HIP for them to compile. */
#define FQUALIFIERS inline
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define ROCRAND_H_
#define ROCRAND_MTGP32_H_
#define VECTORS(name, type)                                                                                  \
    struct name##2                                                                                           \
    {                                                                                                        \
        type x, y;                                                                                           \
    };                                                                                                       \
    struct name##4                                                                                           \
    {                                                                                                        \
        type x, y, z, w;                                                                                     \
    };
VECTORS(uint, unsigned)
VECTORS(float, float)
VECTORS(double, double)
typedef float __half;
typedef float2 __half2;
struct rocrand_state_mtgp32;
unsigned rocrand(rocrand_state_mtgp32 *state);
__half __float2half(float x);

#include <rocrand/rocrand_normal.h>

enum { BITS, UNIFORM_32, UNIFORM_64, NORMAL_32, NORMAL_64 };

template <typename state> static double value_of(state *s, int kind, int which)
{
    if (kind == NORMAL_32) {
        const float2 pair = rocrand_normal2(s);
        return which == 0 ? pair.x : pair.y;
    }
    if (kind == NORMAL_64) {
        const double2 pair = rocrand_normal_double2(s);
        return which == 0 ? pair.x : pair.y;
    }
    return kind == BITS ? rocrand(s) : kind == UNIFORM_32 ? rocrand_uniform(s) : rocrand_uniform_double(s);
}

template <typename state>
static double pseudo(uint64_t lanes, int f64_words, uint64_t seed, int kind, uint64_t n)
{
    const int values = kind >= NORMAL_32 ? 2 : 1;
    const int words = values * (kind == UNIFORM_64 || kind == NORMAL_64 ? f64_words : 1);
    state s;
    rocrand_init(seed, n / values % lanes, n / values / lanes * words, &s);
    return value_of(&s, kind, n % values);
}

template <typename state, typename word> static double quasi(const word *directions, int kind, uint64_t n)
{
    state s;
    rocrand_init(directions, n, &s);
    return kind == BITS         ? rocrand(&s)
           : kind == UNIFORM_32 ? rocrand_uniform(&s)
           : kind == UNIFORM_64 ? rocrand_uniform_double(&s)
           : kind == NORMAL_32  ? rocrand_normal(&s)
                                : rocrand_normal_double(&s);
}

/* For Sobol, `directions` are one dimension's, from rocRAND's table, which is too large to compile. */
extern "C" double value(const char *engine, uint64_t seed, const void *directions, int kind, uint64_t n)
{
    if (strcmp(engine, "philox") == 0)
        return pseudo<rocrand_state_philox4x32_10>(1, 2, seed, kind, n);
    if (strcmp(engine, "xorwow") == 0)
        return pseudo<rocrand_state_xorwow>(131072, 2, seed, kind, n);
    if (strcmp(engine, "mrg32k3a") == 0)
        return pseudo<rocrand_state_mrg32k3a>(131072, 1, seed, kind, n);
    if (strcmp(engine, "sobol32") == 0)
        return quasi<rocrand_state_sobol32>((const unsigned *)directions, kind, n);
    return quasi<rocrand_state_sobol64>((const unsigned long long *)directions, kind, n);
}
