/* Seeded random numbers for tests. */
#include "harness.h"

#include <math.h>

/* SplitMix64: Steele, Lea and Flood, 2014. */
uint64_t random_bits(rng *r)
{
    uint64_t z = r->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

/* Never zero or one. */
static double random_uniform(rng *r)
{
    return ((double)(random_bits(r) >> 12) + 0.5) * 0x1p-52;
}

int64_t random_between(rng *r, int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits(r) % (uint64_t)(high - low + 1));
}

bool random_chance(rng *r, double probability)
{
    return random_uniform(r) < probability;
}

double random_normal(rng *r)
{
    const double radius = sqrt(-2 * log(random_uniform(r)));
    return radius * cos(6.283185307179586 * random_uniform(r));
}

pumice_dtype random_dtype(rng *r, bool with_f64)
{
    static const pumice_dtype dtypes[] = {PUMICE_F32, PUMICE_F32, PUMICE_BF16, PUMICE_F16, PUMICE_F64};
    return dtypes[random_between(r, 0, COUNT_OF(dtypes) - (with_f64 ? 1 : 2))];
}
