/* Building an alias table, by Vose's method. */
#include "parallel/array.h"
#include "runtime/device.h"

#include <float.h>
#include <math.h>
#include <pumice/random.h>
#include <stdlib.h>

static pumice_status find_heaviest(int64_t count, const double *weights, int64_t *heaviest)
{
    *heaviest = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!(weights[i] >= 0 && weights[i] <= DBL_MAX))
            return fail(PUMICE_INVALID,
                        "discrete_table: weight %" PRId64 " is %g, and must be finite and not negative", i,
                        weights[i]);
        *heaviest = weights[i] > weights[*heaviest] ? i : *heaviest;
    }
    return weights[*heaviest] > 0 ? PUMICE_OK : fail(PUMICE_INVALID, "discrete_table: all the weights are 0");
}

static uint64_t entry_of(double share, int64_t alias)
{
    return (uint64_t)alias << 32 | (uint64_t)fmin(round(share * 0x1p32), UINT32_MAX);
}

/* Each entry that is less than full is topped up from the one `giver`, until that is less than full itself.
 */
static void pair_up(int64_t count, int64_t heaviest, double *shares, uint64_t *table)
{
    for (int64_t i = 0; i < count; i++)
        table[i] = entry_of(0, shares[i] > 0 ? i : heaviest); /* for those that rounding leaves over */
    int64_t giver = 0;
    for (int64_t next = 0; next < count; next++) {
        for (int64_t i = next; shares[i] < 1;) {
            while (giver < count && shares[giver] < 1)
                giver++;
            if (giver == count)
                return;
            table[i] = entry_of(shares[i], giver);
            shares[giver] -= 1 - shares[i];
            if (giver > next)
                break;
            i = giver;
        }
    }
}

pumice_status pumice_discrete_table(pumice_stream *stream, int64_t count, const double *weights,
                                    uint64_t *table)
{
    TRY(stream_check_immediate("discrete_table", stream));
    if (count < 1 || count > INT64_C(1) << 31)
        return fail(PUMICE_INVALID,
                    "discrete_table: there are %" PRId64 " weights, and must be from 1 to 2^31", count);
    if (weights == NULL)
        return fail(PUMICE_INVALID, "discrete_table: the weights are NULL");
    TRY(array_check(stream, "discrete_table", "the table", table, count, sizeof *table));
    int64_t heaviest;
    TRY(find_heaviest(count, weights, &heaviest));
    double *shares = malloc((size_t)count * (sizeof *shares + sizeof *table));
    if (shares == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "discrete_table: no host memory for %" PRId64 " weights", count);
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += weights[i] / weights[heaviest];
    for (int64_t i = 0; i < count; i++)
        shares[i] = weights[i] / weights[heaviest] * ((double)count / total);
    pair_up(count, heaviest, shares, (uint64_t *)(shares + count));
    pumice_status status = pumice_memcpy(stream, shares + count, (size_t)count * sizeof *table, table);
    if (status == PUMICE_OK)
        status = pumice_stream_wait(stream);
    free(shares);
    return status;
}
