/* Ranges with offsets and steps, and reductions with indices, with operators of their own, or into device
 * memory. */
#include "support/harness.h"

#include <math.h>
#include <string.h>

enum { SIDE = 80, MIDDLE = SIDE / 2 };

PUMICE_KERNEL(visit, (i, j), ((int64_t, side), (int *, middle)), { middle[i * side + j]++; });

static void spans_visit_what_a_for_loop_does(void **unused)
{
    (void)unused;
    int *visits = test_memory(sizeof(int[SIDE][SIDE]));
    int *middle = visits + (ptrdiff_t)MIDDLE * SIDE + MIDDLE;
    rng r = {1};
    for (int trial = 0; trial < 60; trial++) {
        int64_t first[2];
        int64_t end[2];
        int64_t step[2];
        for (int axis = 0; axis < 2; axis++) {
            first[axis] = random_between(&r, -MIDDLE, MIDDLE - 1);
            end[axis] = random_between(&r, -MIDDLE - 1, MIDDLE);
            step[axis] = random_chance(&r, 0.5) ? 1 : random_between(&r, 2, 7);
            step[axis] *= (end[axis] < first[axis]) != random_chance(&r, 0.1) ? -1 : 1;
        }
        memset(visits, 0, sizeof(int[SIDE][SIDE]));
        assert_ok(PUMICE_PARALLEL_FOR(test_stream(3), visit,
                                      ((first[0], end[0], step[0]), (first[1], end[1], step[1])),
                                      .side = SIDE, .middle = middle));
        for (int64_t i = first[0]; step[0] > 0 ? i < end[0] : i > end[0]; i += step[0])
            for (int64_t j = first[1]; step[1] > 0 ? j < end[1] : j > end[1]; j += step[1])
                middle[i * SIDE + j]--;
        for (int i = 0; i < SIDE * SIDE; i++)
            assert_int_equal(visits[i], 0);
    }
    test_memory_free(visits);
}

PUMICE_REDUCTION(add_indices, uint64_t, sum, (i), (), { return (uint64_t)i; });

#define assert_indices_add_up(expected, range)                                                               \
    do {                                                                                                     \
        uint64_t total;                                                                                      \
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), add_indices, range, &total, ));                     \
        assert_int_equal(total, expected);                                                                   \
    } while (0)

static void spans_are_64_bit_and_checked(void **unused)
{
    (void)unused;
    const int64_t two = 2;
    assert_indices_add_up(15, ((two + 1) * 2));
    assert_indices_add_up(3, ((two + 1)));
    assert_indices_add_up(9, ((2, 5)));
    assert_indices_add_up(0, ((5, 2)));
    assert_indices_add_up(100 * (uint64_t)INT32_MAX + 3950, ((INT32_MAX - 10, INT32_MAX + INT64_C(90))));
    assert_indices_add_up(100 * (uint64_t)INT32_MIN + 3950, ((INT32_MIN - INT64_C(10), INT32_MIN + 90)));
    assert_indices_add_up(-(uint64_t)5, ((INT64_MAX - 2, INT64_MAX)));
    assert_indices_add_up(-(uint64_t)3, ((INT64_MIN, INT64_MAX, INT64_MAX)));
    assert_indices_add_up(INT64_MAX - 1, ((INT64_MAX, INT64_MIN, INT64_MIN)));
    uint64_t total;
    assert_refused(PUMICE_PARALLEL_REDUCE(test_stream(1), add_indices, ((0, 5, 0)), &total, ), "step 0 is 0");
    assert_refused(PUMICE_PARALLEL_REDUCE(test_stream(1), add_indices, ((INT64_MIN, INT64_MAX)), &total, ),
                   "more than 2^56");
    assert_refused(PUMICE_PARALLEL_FOR(test_stream(1), visit, ((1, 2), -3)), "extent 1 is -3");
}

PUMICE_REDUCTION(lowest, float, argmin, (i, j), ((int64_t, columns), (const float *, x)),
                 { return x[i * columns + j]; });
PUMICE_REDUCTION(highest, int8_t, argmax, (i), ((const float *, x)), { return (int8_t)x[i]; });

static void argmin_and_argmax_give_the_first_extreme(void **unused)
{
    (void)unused;
    const int64_t shapes[][2] = {{1, 2}, {3, 12}, {2, 513}, {7, 3001}, {300, 334}};
    PUMICE_RESULT(lowest) *on_device = test_memory(sizeof *on_device);
    rng r = {2};
    for (int trial = 0; trial < 4 * COUNT_OF(shapes); trial++) {
        const int64_t rows = shapes[trial / 4][0];
        const int64_t columns = shapes[trial / 4][1];
        const int64_t count = rows * columns;
        float *x = test_memory((size_t)count * sizeof *x);
        for (int64_t i = 0; i < count; i++)
            x[i] = trial % 4 == 0 ? -128 : (float)random_between(&r, -128, 100);
        for (int i = 0; trial % 4 == 2 && i < 3; i++)
            x[random_between(&r, 0, count - 1)] = 127;

        int64_t best = count - 1;
        for (int64_t i = best; i >= 0; i--)
            best = x[i] > x[best] ? i : best;
        PUMICE_RESULT(highest) top;
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), highest, ((count - 1, -1, -1)), &top, .x = x));
        assert_true(top.index[0] == best && top.value == (int8_t)x[best]);

        for (int64_t i = 0; trial % 4 == 0 && i < count; i++)
            x[i] = INFINITY;
        for (int i = 0; trial % 4 == 3 && i < 3; i++)
            x[random_between(&r, 0, count - 1)] = NAN;
        best = 1;
        for (int64_t i = 0; i < count && !isnan(x[best]); i++)
            best = i % columns > 0 && !(x[i] >= x[best]) ? i : best;
        PUMICE_RESULT(lowest) found[2];
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), lowest, (rows, (1, columns)), found,
                                         .columns = columns, .x = x));
        assert_ok(PUMICE_PARALLEL_REDUCE_ON_DEVICE(test_stream(3), lowest, (rows, (1, columns)), on_device,
                                                   .columns = columns, .x = x));
        found[1] = *on_device;
        for (int i = 0; i < 2; i++) {
            assert_true(found[i].index[0] == best / columns && found[i].index[1] == best % columns);
            assert_int_equal(pumice_f32_bits(found[i].value), pumice_f32_bits(x[best]));
        }
        test_memory_free(x);
    }

    PUMICE_RESULT(lowest) none;
    assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), lowest, (0, (4, 9)), &none, ));
    assert_true(none.value == INFINITY && none.index[0] == -1 && none.index[1] == -1);
    assert_ok(PUMICE_PARALLEL_REDUCE_ON_DEVICE(test_stream(3), lowest, (3, 0), on_device, ));
    assert_true(on_device->value == INFINITY && on_device->index[0] == -1 && on_device->index[1] == -1);
    test_memory_free(on_device);
}

/* As large as a result may be. `joins` is no true reduction: it shows the number and the order of the joins.
 */
PUMICE_STRUCT(summary, {
    double low, high, sum;
    uint64_t joins, counts[12];
});
PUMICE_OPERATOR(summary, merge, (INFINITY, -INFINITY, 0, 0, {0}), (a, b), {
    summary both = {
        fmin(a.low, b.low), fmax(a.high, b.high), a.sum + b.sum, 3 * a.joins + 5 * b.joins + 1, {0}};
    for (int i = 0; i < 12; i++)
        both.counts[i] = a.counts[i] + b.counts[i];
    return both;
});
PUMICE_REDUCTION(summarise, summary, merge, (i), (), {
    const double x = 1.0 / (double)(i + 1);
    summary one = {x, x, x, (uint64_t)i, {0}};
    one.counts[i % 12] = 1;
    return one;
});
PUMICE_REDUCTION(harmonic, double, sum, (i), (), { return 1.0 / (double)(i + 1); });

PUMICE_OPERATOR(uint16_t, both_have, (0xffff), (a, b), { return a & b; });
PUMICE_REDUCTION(common_bits, uint16_t, both_have, (i), (), { return (uint16_t)(i | 0x8100); });

static void own_operators_make_the_same_joins_everywhere(void **unused)
{
    (void)unused;
    pumice_stream *cpu = one_cpu_thread();
    summary *on_device = test_memory(sizeof *on_device);
    const int64_t counts[] = {0, 1, 33, 1024, 1025, 5000, 8192, 8193, 100000, 128 * 8192 + 3000};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        const int64_t n = counts[i];
        summary found;
        summary expected;
        double sum;
        assert_ok(PUMICE_PARALLEL_REDUCE(cpu, summarise, (n), &expected, ));
        assert_ok(PUMICE_PARALLEL_REDUCE(cpu, harmonic, (n), &sum, ));
        assert_true(expected.sum == sum && expected.low == 1.0 / (double)n &&
                    expected.high == (n > 0 ? 1 : -INFINITY));
        for (int k = 0; k < 12; k++)
            assert_int_equal(expected.counts[k], (n + 11 - k) / 12);
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), summarise, (n), &found, ));
        assert_memory_equal(&found, &expected, sizeof found);
        assert_ok(PUMICE_PARALLEL_REDUCE_ON_DEVICE(test_stream(3), summarise, (n), on_device, ));
        assert_memory_equal(on_device, &expected, sizeof found);
    }
    uint16_t bits;
    assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), common_bits, ((5, 90000, 8)), &bits, ));
    assert_int_equal(bits, 0x8105);
    test_memory_free(on_device);
}

PUMICE_REDUCTION(total_of, float, sum, (i), ((const float *, x)), { return x[i]; });
PUMICE_KERNEL(add_mean, (i), ((float, count), (const float *, total), (float *, x)),
              { x[i] += *total / count; });

static void a_plan_passes_a_result_on_without_the_host(void **unused)
{
    (void)unused;
    enum { COUNT = 1 << 15 };
    pumice_stream *stream = test_stream(3);
    float *x = test_memory((COUNT + 1) * sizeof *x);
    for (int i = 0; i < COUNT; i++)
        x[i] = 1;
    pumice_graph *graph;
    pumice_plan *plan;
    assert_ok(pumice_graph_begin(stream));
    for (int i = 0; i < 2; i++) {
        assert_ok(PUMICE_PARALLEL_REDUCE_ON_DEVICE(stream, total_of, (COUNT), x + COUNT, .x = x));
        assert_ok(PUMICE_PARALLEL_FOR(stream, add_mean, ((COUNT - 1, -1, -1)), .count = COUNT,
                                      .total = x + COUNT, .x = x));
    }
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    for (int run = 0; run < 3; run++)
        assert_ok(pumice_plan_run(test_stream(run + 1), plan, NULL, NULL));
    assert_true(x[0] == 64 && x[COUNT - 1] == 64 && x[COUNT] == 32 * COUNT);
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    test_memory_free(x);
}

static void settings_change_no_bit(void **unused)
{
    (void)unused;
    enum { COUNT = 70001 };
    static const pumice_launch_settings all[] = {{.cpu_threads = 1, .group_size = 64},
                                                 {.cpu_threads = 99, .group_size = 1024, .most_groups = 2},
                                                 {.most_groups = 1}};
    pumice_stream *stream = test_stream(3);
    float *x = test_memory((COUNT + 1) * sizeof *x);
    for (int i = 0; i <= COUNT; i++)
        x[i] = 1;
    double expected;
    assert_ok(PUMICE_PARALLEL_REDUCE(stream, harmonic, (COUNT), &expected, ));
    for (int i = 0; i < COUNT_OF(all); i++) {
        double sum;
        assert_ok(PUMICE_PARALLEL_REDUCE_WITH(stream, &all[i], harmonic, (COUNT), &sum, ));
        assert_true(sum == expected);
        assert_ok(PUMICE_PARALLEL_FOR_WITH(stream, &all[i], add_mean, (COUNT), .count = 1, .total = x + COUNT,
                                           .x = x));
    }
    for (int i = 0; i <= COUNT; i++)
        assert_true(x[i] == (i < COUNT ? 4 : 1));
    test_memory_free(x);
}

static void a_start_is_counted_once(void **unused)
{
    (void)unused;
    enum { COUNT = 40000 };
    float *x = test_memory((COUNT + 1) * sizeof *x);
    for (int i = 0; i < COUNT; i++)
        x[i] = 1;
    for (int trial = 0; trial < 6; trial++) {
        const int n = (int[]){0, 33, COUNT}[trial / 2];
        const pumice_launch_settings settings = {.result_on_device = trial % 2, .start_from_result = true};
        x[COUNT] = 1000;
        assert_ok(PUMICE_PARALLEL_REDUCE_WITH(test_stream(3), &settings, total_of, (n), x + COUNT, .x = x));
        assert_true(x[COUNT] == (float)(1000 + n));
    }
    test_memory_free(x);
}

PUMICE_REDUCTION(lowest_index, int64_t, argmin, (i), (), { return i; });

static void bad_settings_are_refused(void **unused)
{
    (void)unused;
#define LOOP_WITH(setting)                                                                                   \
    PUMICE_PARALLEL_FOR_WITH(test_stream(1), &(pumice_launch_settings){setting}, add_mean, (0), )
    assert_refused(LOOP_WITH(.cpu_threads = -1), "cpu_threads is -1");
    assert_refused(LOOP_WITH(.most_groups = -2), "most_groups is -2");
    assert_refused(LOOP_WITH(.group_size = 96), "group_size is 96");
    assert_refused(LOOP_WITH(.group_size = 2048), "group_size is 2048");
    assert_refused(LOOP_WITH(.start_from_result = true), "the launch has none");
    PUMICE_RESULT(lowest_index) lowest;
    assert_refused(PUMICE_PARALLEL_REDUCE_WITH(test_stream(1),
                                               &(pumice_launch_settings){.start_from_result = true},
                                               lowest_index, (1), &lowest, ),
                   "argmin cannot start");
}

static void a_result_that_the_gpu_cannot_reach_is_refused(void **unused)
{
    (void)unused;
    float total;
    assert_refused(PUMICE_PARALLEL_REDUCE_ON_DEVICE(test_stream(1), total_of, (0), &total, ),
                   "total_of: the result: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_visit_what_a_for_loop_does),
        cmocka_unit_test(spans_are_64_bit_and_checked),
        cmocka_unit_test(argmin_and_argmax_give_the_first_extreme),
        cmocka_unit_test(own_operators_make_the_same_joins_everywhere),
        cmocka_unit_test(a_plan_passes_a_result_on_without_the_host),
        cmocka_unit_test(settings_change_no_bit),
        cmocka_unit_test(a_start_is_counted_once),
        cmocka_unit_test(bad_settings_are_refused),
        gpu_unit_test(a_result_that_the_gpu_cannot_reach_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
