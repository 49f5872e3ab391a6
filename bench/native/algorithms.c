/* Scans from a to b. Sorts of a copy in b of the next input in a, with values from c in d. */
#include "work.h"

#include <string.h>

#define PEER_SCAN(name, type, pragma)                                                                        \
    int name(work *w)                                                                                        \
    {                                                                                                        \
        const int64_t n = w->n;                                                                              \
        const type *restrict x = w->a;                                                                       \
        type *restrict y = w->b;                                                                             \
        type sum = 0;                                                                                        \
        _Pragma(pragma) for (int64_t i = 0; i < n; i++)                                                      \
        {                                                                                                    \
            sum += x[i];                                                                                     \
            _Pragma("omp scan inclusive(sum)") y[i] = sum;                                                   \
        }                                                                                                    \
        return 0;                                                                                            \
    }

#define CONTENDERS(name, type, number)                                                                       \
    int own_scan_##name(work *w)                                                                             \
    {                                                                                                        \
        return pumice_inclusive_scan(w->stream, w->n, number, w->a, w->b);                                   \
    }                                                                                                        \
    PEER_SCAN(openmp_scan_##name, type, "omp parallel for simd reduction(inscan, + : sum)")                  \
    PEER_SCAN(simd_scan_##name, type, "omp simd reduction(inscan, + : sum)")                                 \
    int own_keys_##name(work *w)                                                                             \
    {                                                                                                        \
        memcpy(w->b, (type *)w->a + w->turn++ % w->inputs * w->n, w->n * sizeof(type));                      \
        return pumice_sort_keys(w->stream, w->n, number, w->b);                                              \
    }                                                                                                        \
    int own_pairs_##name(work *w)                                                                            \
    {                                                                                                        \
        memcpy(w->b, (type *)w->a + w->turn++ % w->inputs * w->n, w->n * sizeof(type));                      \
        memcpy(w->d, w->c, w->n * sizeof(int64_t));                                                          \
        return pumice_sort_pairs(w->stream, w->n, number, w->b, sizeof(int64_t), w->d);                      \
    }

CONTENDERS(uint32, uint32_t, PUMICE_NUMBER_U32)
CONTENDERS(int64, int64_t, PUMICE_NUMBER_I64)
CONTENDERS(float32, float, PUMICE_NUMBER_F32)
CONTENDERS(float64, double, PUMICE_NUMBER_F64)
