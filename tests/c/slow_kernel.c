/* Ranges of more than 2^32 indices, with no memory behind them. */
#include "support/harness.h"

#define LARGE ((INT64_C(1) << 32) + 5)

PUMICE_REDUCTION(count_cells, int64_t, sum, (i, j), (), { return 1; });
PUMICE_REDUCTION(sum_indices, uint64_t, sum, (i), (), { return (uint64_t)i; });
PUMICE_KERNEL(mark_some, (i), ((int *, visits)), {
    if (i % (1 << 30) == 4)
        visits[i >> 30]++;
});

static void reductions_count_every_index(void **unused)
{
    (void)unused;
    int64_t cells;
    assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(2), count_cells, (65537, 65539), &cells));
    assert_int_equal(cells, INT64_C(65537) * 65539);
    uint64_t sum;
    assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(2), sum_indices, (LARGE), &sum));
    assert_int_equal(sum, (uint64_t)LARGE * ((LARGE - 1) / 2));
}

static void a_loop_reaches_every_index(void **unused)
{
    (void)unused;
    int visits[6] = {0};
    assert_ok(PUMICE_PARALLEL_FOR(test_stream(2), mark_some, (LARGE), .visits = visits));
    assert_memory_equal(visits, ((int[]){1, 1, 1, 1, 1, 0}), sizeof visits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(reductions_count_every_index),
                                       cmocka_unit_test(a_loop_reaches_every_index)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
