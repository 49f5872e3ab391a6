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

int random_shape(rng *r, int lowest_rank, int64_t *shape)
{
    static const int64_t extents[] = {1, 2, 3, 3, 4, 5, 7, 8, 15, 16, 17, 33, 64, 70, 130, 300, 1100};
    const int rank = (int)random_between(r, lowest_rank, 5);
    int64_t room = random_chance(r, 0.04) ? 150000 : 5000;
    for (int axis = 0; axis < rank; axis++) {
        do
            shape[axis] = extents[random_between(r, 0, COUNT_OF(extents) - 1)];
        while (shape[axis] > room);
        room /= shape[axis];
    }
    return rank;
}

tensor_form random_form(rng *r)
{
    return (tensor_form)random_between(r, FORM_DENSE, FORM_RANDOM);
}
