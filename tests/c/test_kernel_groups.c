/* Group kernels and atomic operations. */
#include "support/harness.h"

#include <math.h>
#include <string.h>

PUMICE_GROUP_KERNEL(transpose, (top, left),
                    ((int64_t, rows), (int64_t, columns), (const int *, x), (int *, y)), {
                        PUMICE_SCRATCH int tile[32][33];
                        PUMICE_GROUP_FOR (k, 32 * 32) {
                            if (top + k / 32 >= rows || left + k % 32 >= columns)
                                continue;
                            tile[k / 32][k % 32] = x[(top + k / 32) * columns + left + k % 32];
                        }
                        PUMICE_GROUP_FOR (k, 32 * 32) {
                            if (left + k / 32 < columns && top + k % 32 < rows)
                                y[(left + k / 32) * rows + top + k % 32] += tile[k % 32][k / 32];
                        }
                    });

static void a_group_shares_scratch_memory(void **unused)
{
    (void)unused;
    enum { ROWS = 70, COLUMNS = 97, COUNT = ROWS * COLUMNS };
    int *x = test_memory(sizeof(int[2][COUNT]));
    int *y = x + COUNT;
    for (int i = 0; i < 2 * COUNT; i++)
        x[i] = i < COUNT ? i + 1 : 0;
    assert_ok(PUMICE_PARALLEL_FOR(test_stream(3), transpose, ((0, ROWS, 32), (0, COLUMNS, 32)), .rows = ROWS,
                                  .columns = COLUMNS, .x = x, .y = y));
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(y[i % COLUMNS * ROWS + i / COLUMNS], i + 1);
    test_memory_free(x);
}

/* Row r has 3r^2 terms. */
PUMICE_GROUP_KERNEL(measure_rows, (row), ((const float *, x), (float *, results)), {
    float top;
    float sum;
    PUMICE_GROUP_REDUCE(float, max, &top, k, 3 * row * row, x[k]);
    PUMICE_GROUP_REDUCE(float, sum, &sum, k, 3 * row * row, x[k] * top);
    if (pumice_group_thread == pumice_group_size - 1) {
        results[2 * row] = top;
        results[2 * row + 1] = sum;
    }
});

static void group_reductions_have_the_documented_order(void **unused)
{
    (void)unused;
    enum { ROWS = 20, COUNT = 3 * ROWS * ROWS };
    float *x = test_memory(sizeof(float[COUNT + 2 * ROWS]));
    float *results = x + COUNT;
    rng r = {1};
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)random_normal(&r) - 9;
    assert_ok(PUMICE_PARALLEL_FOR(test_stream(3), measure_rows, (ROWS), .x = x, .results = results));
    for (int64_t row = 0; row < ROWS; row++) {
        float top = -INFINITY;
        float lanes[256] = {0};
        for (int k = 0; k < 3 * row * row; k++)
            top = fmaxf(top, x[k]);
        for (int k = 0; k < 3 * row * row; k++)
            lanes[k % 256] += x[k] * top;
        for (int half = 128; half > 0; half /= 2)
            for (int lane = 0; lane < half; lane++)
                lanes[lane] += lanes[lane + half];
        assert_true(results[2 * row] == top && results[2 * row + 1] == lanes[0]);
    }
    test_memory_free(x);
}

PUMICE_GROUP_KERNEL(count_digits, (group), ((uint32_t *, totals)), {
    PUMICE_SCRATCH uint32_t counts[10];
    for (int digit = pumice_group_thread; digit < 10; digit += pumice_group_size)
        counts[digit] = 0;
    PUMICE_GROUP_BARRIER();
    for (int k = pumice_group_thread; k < 1000; k += pumice_group_size)
        pumice_atomic_add_u32(&counts[(group * 1000 + k) * k % 10], 1);
    PUMICE_GROUP_FOR (digit, 10) {
        pumice_atomic_add_u32(&totals[digit], counts[digit]);
    }
});

static void threads_can_be_dealt_work_by_hand(void **unused)
{
    (void)unused;
    const uint32_t last_digits_of_squares[10] = {700, 1400, 0, 0, 1400, 700, 1400, 0, 0, 1400};
    uint32_t *totals = test_memory(sizeof last_digits_of_squares);
    memset(totals, 0, sizeof last_digits_of_squares);
    assert_ok(PUMICE_PARALLEL_FOR(test_stream(3), count_digits, (7), .totals = totals));
    assert_memory_equal(totals, last_digits_of_squares, sizeof last_digits_of_squares);
    test_memory_free(totals);
}

PUMICE_GROUP_KERNEL(ballot, (row), ((const uint8_t *, votes), (uint64_t *, masks)), {
    uint64_t mask;
    PUMICE_GROUP_REDUCE(uint64_t, sum, &mask, k, 64, (uint64_t)votes[64 * row + k] << k);
    if (pumice_group_thread == 0)
        masks[row] = mask;
});

static void a_ballot_has_all_64_bits(void **unused)
{
    (void)unused;
    const uint64_t expected[] = {UINT64_MAX, UINT64_C(1) << 63, 0x12345678fedcba98};
    uint64_t *masks = test_memory(sizeof(uint64_t[3][1 + 8]));
    uint8_t *votes = (uint8_t *)(masks + 3);
    for (int k = 0; k < 3 * 64; k++)
        votes[k] = expected[k / 64] >> k % 64 & 1;
    for (int size = 64; size <= 512; size *= 8) {
        memset(masks, 0, sizeof expected);
        assert_ok(PUMICE_PARALLEL_FOR_WITH(test_stream(3), &(pumice_launch_settings){.group_size = size},
                                           ballot, (3), .votes = votes, .masks = masks));
        assert_memory_equal(masks, expected, sizeof expected);
    }
    test_memory_free(masks);
}

enum { THREADS_IN_RACE = 30000 };

/* Each index gives `base` + i to min, max and exchange, and adds one in two ways. `seen` counts what add and
 * exchange return. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define RACE(T, type, base)                                                                                  \
    PUMICE_KERNEL(race_##T, (i), ((type *, x), (uint32_t *, seen)), {                                        \
        const type own = (type)(base + i);                                                                   \
        pumice_atomic_add_u32(&seen[(int64_t)pumice_atomic_add_##T(&x[0], 1)], 1);                           \
        pumice_atomic_min_##T(&x[1], own);                                                                   \
        pumice_atomic_max_##T(&x[2], own);                                                                   \
        pumice_atomic_add_u32(&seen[(int64_t)(pumice_atomic_exchange_##T(&x[3], own) - base)], 16);          \
        for (type guess = 0, found;                                                                          \
             (found = pumice_atomic_compare_and_swap_##T(&x[4], guess, guess + 1)) != guess;)                \
            guess = found;                                                                                   \
    });                                                                                                      \
    static void atomics_of_##T##_lose_nothing(void **unused)                                                 \
    {                                                                                                        \
        (void)unused;                                                                                        \
        const type last = (type)(base + THREADS_IN_RACE - 1);                                                \
        type *x = test_memory(sizeof(type[5]));                                                              \
        uint32_t *seen = test_memory(sizeof(uint32_t[THREADS_IN_RACE]));                                     \
        memset(seen, 0, sizeof(uint32_t[THREADS_IN_RACE]));                                                  \
        memcpy(x, (type[]){0, last, base, base, 0}, sizeof(type[5]));                                        \
        assert_ok(PUMICE_PARALLEL_FOR(test_stream(3), race_##T, (THREADS_IN_RACE), .x = x, .seen = seen));   \
        assert_true(x[0] == THREADS_IN_RACE && x[1] == base && x[2] == last && x[4] == THREADS_IN_RACE);     \
        seen[(int64_t)(x[3] - base)] += 16;                                                                  \
        for (int i = 0; i < THREADS_IN_RACE; i++)                                                            \
            assert_int_equal(seen[i], i == 0 ? 33 : 17);                                                     \
        test_memory_free(x);                                                                                 \
        test_memory_free(seen);                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Each range crosses the point at which the other signedness would turn round. */
RACE(i32, int32_t, -5000)
RACE(u32, uint32_t, 0x7ffff000U)
RACE(i64, int64_t, -5000L)
RACE(u64, uint64_t, 0x7ffffffffffff000UL)
RACE(f32, float, -5000.5F)
RACE(f64, double, -5000.25)

PUMICE_KERNEL(extremes, (i), ((float *, x), (double *, y)), {
    pumice_atomic_min_f32(x, i == 500 ? NAN : (float)-i);
    pumice_atomic_max_f64(y, i == 500 ? NAN : (double)i);
    pumice_atomic_min_f32(x + 1, i == 500 ? -INFINITY : (float)i);
    pumice_atomic_max_f64(y + 1, i == 500 ? -INFINITY : (double)i);
});

static void nan_wins_and_infinity_is_a_number(void **unused)
{
    (void)unused;
    double *y = test_memory(3 * sizeof *y);
    float *x = (float *)(y + 2);
    memset(y, 0, 3 * sizeof *y);
    assert_ok(PUMICE_PARALLEL_FOR(test_stream(3), extremes, (1000), .x = x, .y = y));
    assert_true(isnan(x[0]) && isnan(y[0]) && x[1] == -INFINITY && y[1] == 999);
    test_memory_free(y);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_shares_scratch_memory),
        cmocka_unit_test(group_reductions_have_the_documented_order),
        cmocka_unit_test(threads_can_be_dealt_work_by_hand),
        cmocka_unit_test(a_ballot_has_all_64_bits),
        cmocka_unit_test(atomics_of_i32_lose_nothing),
        cmocka_unit_test(atomics_of_u32_lose_nothing),
        cmocka_unit_test(atomics_of_i64_lose_nothing),
        cmocka_unit_test(atomics_of_u64_lose_nothing),
        cmocka_unit_test(atomics_of_f32_lose_nothing),
        cmocka_unit_test(atomics_of_f64_lose_nothing),
        cmocka_unit_test(nan_wins_and_infinity_is_a_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
