/* libstdc++'s parallel stable sort, of the next input in a: keys into b, or pairs of a key and its place. */
#include "work.h"

#include <parallel/algorithm>

template <typename key> static const key *next_input(work *w)
{
    return static_cast<const key *>(w->a) + w->turn++ % w->inputs * w->n;
}

template <typename key> static int sort_keys(work *w)
{
    key *keys = static_cast<key *>(w->b);
    std::copy_n(next_input<key>(w), w->n, keys);
    __gnu_parallel::stable_sort(keys, keys + w->n);
    return 0;
}

template <typename key> static int sort_pairs(work *w)
{
    struct pair {
        key first;
        int64_t place;
    };
    const key *input = next_input<key>(w);
    pair *pairs = static_cast<pair *>(w->b);
    for (int64_t i = 0; i < w->n; i++)
        pairs[i] = {input[i], i};
    __gnu_parallel::stable_sort(pairs, pairs + w->n,
                                [](const pair &x, const pair &y) { return x.first < y.first; });
    return 0;
}

#define CONTENDERS(name, type)                                                                               \
    extern "C" int gnu_keys_##name(work *w)                                                                  \
    {                                                                                                        \
        return sort_keys<type>(w);                                                                           \
    }                                                                                                        \
    extern "C" int gnu_pairs_##name(work *w)                                                                 \
    {                                                                                                        \
        return sort_pairs<type>(w);                                                                          \
    }

CONTENDERS(uint32, uint32_t)
CONTENDERS(int64, int64_t)
CONTENDERS(float32, float)
CONTENDERS(float64, double)
