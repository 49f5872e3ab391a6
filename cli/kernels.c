/* The smallest proof that a device works: memory, a portable kernel, a reduction and a copy. */
#include "cli.h"

enum { COUNT = 100003 };

PUMICE_KERNEL(number, (i), ((int32_t *, x)), { x[i] = (int32_t)(3 * i + 1); });
PUMICE_REDUCTION(total, int64_t, sum, (i), ((const int32_t *, x)), { return x[i]; });

const char *try_kernels(pumice_stream *stream)
{
    void *x = NULL;
    int64_t sum = 0;
    int32_t last = 0;
    const bool ran = pumice_alloc(stream, COUNT * sizeof last, &x) == PUMICE_OK &&
                     PUMICE_PARALLEL_FOR(stream, number, (COUNT), .x = x) == PUMICE_OK &&
                     PUMICE_PARALLEL_REDUCE(stream, total, (COUNT), &sum, .x = x) == PUMICE_OK &&
                     pumice_memcpy(stream, (int32_t *)x + COUNT - 1, sizeof last, &last) == PUMICE_OK;
    pumice_free(stream, x);
    if (!ran)
        return pumice_last_error();
    return last == 3 * COUNT - 2 && sum == (int64_t)COUNT * (3 * COUNT - 1) / 2 ? NULL
                                                                                : "its results are wrong";
}
