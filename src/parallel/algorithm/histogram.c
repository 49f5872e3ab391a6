/* Histograms. Where the bins fit in scratch memory, a tile counts there and then adds its counts to the
 * whole. */
#include "parallel/algorithm/algorithm.h"
#include "parallel/algorithm/element.h"

#include <math.h>

#define TILE 65536
#define MOST_OWN_BINS 8192

_Static_assert(PUMICE_NUMBER_I32 == 1 && PUMICE_NUMBER_U32 == 2 && PUMICE_NUMBER_F32 == 3 &&
                   PUMICE_NUMBER_I64 == 4 && PUMICE_NUMBER_U64 == 5,
               "a kernel sees no enumeration");

PUMICE_FUNCTION(double, number_at, (const void *x, int64_t i, int type), {
    return type == 1   ? (double)((const int32_t *)x)[i]
           : type == 2 ? (double)((const uint32_t *)x)[i]
           : type == 3 ? (double)((const float *)x)[i]
           : type == 4 ? (double)((const int64_t *)x)[i]
           : type == 5 ? (double)((const uint64_t *)x)[i]
                       : ((const double *)x)[i];
});

PUMICE_GROUP_KERNEL(histogram, (tile),
                    ((int64_t, n), (int, type), (const void *, x), (double, low), (double, high),
                     (int64_t, bins), (int64_t *, counts)),
                    {
                        PUMICE_SCRATCH uint32_t own[MOST_OWN_BINS];
                        const int64_t own_bins = bins <= MOST_OWN_BINS ? bins : 0;
                        PUMICE_GROUP_FOR (bin, own_bins) {
                            own[bin] = 0;
                        }
                        PUMICE_GROUP_FOR (k, count_in_tile(n, tile, TILE)) {
                            const double value = number_at(x, tile * TILE + k, type);
                            if (!(value >= low && value < high))
                                continue;
                            const int64_t rounded = (int64_t)((value - low) * (double)bins / (high - low));
                            const int64_t bin = rounded < bins ? rounded : bins - 1;
                            if (own_bins == 0)
                                pumice_atomic_add_i64(&counts[bin], 1);
                            else if (pumice_group_size > 1)
                                pumice_atomic_add_u32(&own[bin], 1);
                            else
                                own[bin]++;
                        }
                        PUMICE_GROUP_FOR (bin, own_bins) {
                            if (own[bin] > 0)
                                pumice_atomic_add_i64(&counts[bin], own[bin]);
                        }
                    });

static pumice_status run(pumice_stream *stream, int workers, const algorithm *a, void *workspace)
{
    (void)workspace;
    const algorithm_array *x = &a->arrays[0];
    const algorithm_array *counts = &a->arrays[1];
    TRY(fill_now(stream, workers, counts, 0));
    return KERNEL_FOR(stream, workers, histogram, (ceil_div(x->count, TILE)), .n = x->count,
                      .type = (int)a->type, .x = x->data, .low = a->low, .high = a->high,
                      .bins = counts->count, .counts = counts->data);
}

pumice_status pumice_histogram(pumice_stream *stream, int64_t n, pumice_number type, const void *x,
                               double low, double high, int64_t bins, int64_t *counts)
{
    TRY(algorithm_check_type("histogram", type));
    if (bins < 1)
        return fail(PUMICE_INVALID, "histogram: there are %" PRId64 " bins, and must be at least one", bins);
    if (!(low < high) || !isfinite((high - low) * (double)bins))
        return fail(PUMICE_INVALID,
                    "histogram: the range is [%g, %g), and must rise, with a finite width times bins", low,
                    high);
    return algorithm_submit(stream, &(algorithm){.name = "histogram",
                                                 .run = run,
                                                 .nanoseconds = 1,
                                                 .arrays = {{"x", (void *)x, n, number_bytes(type), false},
                                                            {"counts", counts, bins, sizeof *counts, true}},
                                                 .type = type,
                                                 .low = low,
                                                 .high = high});
}

pumice_status histogram_list_kernels(gpu_batch *batch)
{
    const gpu_kernel kernel = kernel_for_gpu(&histogram_pumice_kernel);
    return gpu_batch_add(batch, 1, &kernel);
}
