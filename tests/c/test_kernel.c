/* Portable kernels and reductions. */
#include "parallel/launch.h"
#include "support/allocations.h"
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

PUMICE_STRUCT(box, { int64_t extents[7]; });

/* Out of range, it gives the guard's place. */
PUMICE_FUNCTION(int64_t, place_in, (box b, box index), {
    int64_t place = 0;
    for (int axis = 0; axis < 7 && b.extents[axis] > 0; axis++) {
        if (index.extents[axis] < 0 || index.extents[axis] >= b.extents[axis])
            return -1;
        place = place * b.extents[axis] + index.extents[axis];
    }
    return place;
});

#define VISITOR(name, ...)                                                                                   \
    PUMICE_KERNEL(name, (__VA_ARGS__), ((box, b), (int *, visits)), {                                        \
        const box index = {{__VA_ARGS__}};                                                                   \
        visits[place_in(b, index)]++;                                                                        \
    })
VISITOR(visit1, i);
VISITOR(visit2, i, j);
VISITOR(visit3, i, j, k);
VISITOR(visit4, i, j, k, l);
VISITOR(visit5, i, j, k, l, m);
VISITOR(visit6, i, j, k, l, m, n);
VISITOR(visit7, i, j, k, l, m, n, o);

static void assert_each_visited_once(int rank, box b)
{
    static const pumice_kernel *const visitors[] = {
        &visit1_pumice_kernel, &visit2_pumice_kernel, &visit3_pumice_kernel, &visit4_pumice_kernel,
        &visit5_pumice_kernel, &visit6_pumice_kernel, &visit7_pumice_kernel};
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= b.extents[axis];
    int *visits = calloc((size_t)count + 1, sizeof(int));
    const visit1_pumice_arguments arguments = {b, visits + 1};
    assert_ok(pumice_kernel_launch(test_stream(3), visitors[rank - 1], b.extents, &arguments, NULL));
    kernel_run(test_stream(3), 1, visitors[rank - 1], b.extents, &arguments, NULL);
    kernel_run(test_stream(3), 3, visitors[rank - 1], b.extents, &arguments, NULL);
    int64_t wrong = visits[0];
    for (int64_t i = 1; i <= count; i++)
        wrong += visits[i] != 3;
    free(visits);
    assert_int_equal(wrong, 0);
}

static void each_index_is_visited_once(void **unused)
{
    (void)unused;
    const int64_t edges[] = {0, 1, 15, 16, 17, 63, 64, 65, 1023, 1024, 1025, 65537};
    rng r = {1};
    for (int rank = 1; rank <= 7; rank++) {
        for (int i = 0; i < rank * COUNT_OF(edges); i++) {
            box b = {{0}};
            for (int axis = 0; axis < rank; axis++)
                b.extents[axis] = axis == i % rank       ? edges[i / rank]
                                  : edges[i / rank] > 65 ? 1 + (axis == (i + 1) % rank)
                                                         : random_between(&r, 1, 3);
            assert_each_visited_once(rank, b);
        }
    }
    assert_each_visited_once(2, (box){{2, 3}});
    assert_each_visited_once(2, (box){{3, 2}});
    assert_each_visited_once(2, (box){{3, 257}});
    assert_each_visited_once(2, (box){{257, 3}});
}

#define OVER_ARRAY(name, type, operation)                                                                    \
    PUMICE_REDUCTION(name, type, operation, (i), ((const type *, x)), { return x[i]; })
OVER_ARRAY(product_f64, double, product);
OVER_ARRAY(max_f32, float, max);
OVER_ARRAY(min_f64, double, min);
OVER_ARRAY(max_i64, int64_t, max);
OVER_ARRAY(min_i8, int8_t, min);
OVER_ARRAY(max_u32, uint32_t, max);
OVER_ARRAY(min_u64, uint64_t, min);

PUMICE_REDUCTION(sum_f32, float, sum, (i, j), ((int64_t, columns), (const float *, x)),
                 { return x[i * columns + j]; });

#define assert_reduces(name, type, count, terms, expected)                                                   \
    do {                                                                                                     \
        type result;                                                                                         \
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), name, (count), &result, .x = (terms)));             \
        assert_true(result == (expected));                                                                   \
    } while (0)

static void an_empty_range_gives_the_identity(void **unused)
{
    (void)unused;
    assert_reduces(product_f64, double, 0, NULL, 1);
    assert_reduces(max_f32, float, 0, NULL, -INFINITY);
    assert_reduces(min_f64, double, 0, NULL, INFINITY);
    assert_reduces(max_i64, int64_t, 0, NULL, INT64_MIN);
    assert_reduces(min_i8, int8_t, 0, NULL, INT8_MAX);
    assert_reduces(max_u32, uint32_t, 0, NULL, 0);
    assert_reduces(min_u64, uint64_t, 0, NULL, UINT64_MAX);
    float sum = 1;
    assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), sum_f32, (5, 0), &sum));
    assert_true(sum == 0);
}

static void extremes_are_true_and_nan_wins(void **unused)
{
    (void)unused;
    assert_reduces(product_f64, double, 3, ((double[]){2, -3, 7}), -42);
    assert_reduces(max_i64, int64_t, 2, ((int64_t[]){INT64_MIN + 1, INT64_MIN}), INT64_MIN + 1);
    assert_reduces(min_i8, int8_t, 2, ((int8_t[]){100, -128}), -128);
    static float x[5000];
    for (int i = 0; i < COUNT_OF(x); i++)
        x[i] = -9;
    for (int i = 0; i < COUNT_OF(x); i += 227) {
        x[i] = -2;
        assert_reduces(max_f32, float, COUNT_OF(x), x, -2);
        x[i] = NAN;
        float highest;
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(3), max_f32, (COUNT_OF(x)), &highest, .x = x));
        assert_true(isnan(highest));
        x[i] = -9;
    }
}

/* The order that kernel.h describes. */
static float documented_sum(const float *x, int64_t count)
{
    static float blocks[512][32];
    memset(blocks, 0, sizeof blocks);
    for (int64_t t = 0; t < count; t++)
        blocks[t / 1024][t % 32] += x[t];
    for (int block = 0; block < 512; block++)
        for (int width = 16; width > 0; width /= 2)
            for (int lane = 0; lane < width; lane++)
                blocks[block][lane] += blocks[block][lane + width];
    for (int left = 256; left > 0; left /= 2)
        for (int pair = 0; pair < left; pair++)
            blocks[pair][0] = blocks[2 * pair][0] + blocks[2 * pair + 1][0];
    return blocks[0][0];
}

static void a_sum_has_the_documented_order_for_any_shape_and_threads(void **unused)
{
    (void)unused;
    static float x[512 * 1024];
    rng r = {2};
    for (int i = 0; i < COUNT_OF(x); i++)
        x[i] = (float)random_between(&r, -1000000, 1000000) / 7;
    for (int trial = 0; trial < 60; trial++) {
        const int64_t rows = trial < 3 ? 1 : random_between(&r, 1, trial % 2 ? 30 : 700);
        const int64_t columns = trial < 3 ? 1023 + trial : random_between(&r, 1, 700);
        float sums[3];
        assert_ok(PUMICE_PARALLEL_REDUCE(test_stream(2), sum_f32, (rows, columns), &sums[0],
                                         .columns = columns, .x = x));
        KERNEL_REDUCE(test_stream(5), 5, sum_f32, (columns, rows), &sums[1], .columns = rows, .x = x);
        KERNEL_REDUCE(test_stream(5), 1, sum_f32, (1, rows * columns), &sums[2], .x = x);
        const float expected = documented_sum(x, rows * columns);
        assert_true(sums[0] == expected && sums[1] == expected && sums[2] == expected);
    }
}

PUMICE_KERNEL(add, (i), ((float, amount), (float *, x)), {
    if (i == 1)
        return;
    x[i] += amount;
});

static int executor_calls;

static int32_t count_calls(int64_t begin, int64_t end, int64_t grain, void (*body)(int64_t, int64_t, void *),
                           void *context)
{
    (void)grain;
    executor_calls++;
    body(begin, end, context);
    return 0;
}

PUMICE_KERNEL(heavy, (i), ((float *, x)), {
    for (int step = 0; step < 100000; step++)
        x[i] = x[i] * 0.5F + 1;
});

static void small_launches_wake_no_thread_and_allocate_nothing(void **unused)
{
    (void)unused;
    pumice_stream *stream;
    assert_ok(pumice_stream_create(&(pumice_stream_options){.threads = 4, .executor = count_calls}, &stream));
    const int64_t allocations = allocation_count();
    float x[200] = {0};
    for (int round = 0; round < 100; round++) {
        float sum;
        x[round] = 1;
        assert_ok(PUMICE_PARALLEL_REDUCE(stream, sum_f32, (1, 200), &sum, .x = x));
        assert_true(sum == (float)round + 1);
    }
    add_pumice_history = (pumice_kernel_history){.nanoseconds_per_index = 1};
    assert_ok(PUMICE_PARALLEL_FOR(stream, add, (200), .amount = 1, .x = x));
    assert_int_equal(executor_calls, 0);

    for (int round = 0; round < 3; round++) /* few indices are not always little work */
        assert_ok(PUMICE_PARALLEL_FOR(stream, heavy, (4), .x = x));
    assert_int_equal(executor_calls, 3);
    assert_int_equal(allocation_count(), allocations);
    pumice_stream_destroy(stream);
}

static void launches_are_queued_and_recorded(void **unused)
{
    (void)unused;
    pumice_stream *stream;
    assert_ok(pumice_stream_create(&(pumice_stream_options){.threads = 2, .asynchronous = true}, &stream));
    float x[3] = {0};
    float sum;
    for (int amount = 1; amount <= 100; amount++)
        assert_ok(PUMICE_PARALLEL_FOR(stream, add, (3), .amount = (float)amount, .x = x));
    assert_ok(PUMICE_PARALLEL_REDUCE(stream, sum_f32, (1, 3), &sum, .x = x));
    assert_true(sum == 10100 && x[1] == 0);

    pumice_graph *graph;
    pumice_plan *plan;
    assert_ok(pumice_graph_begin(stream));
    assert_ok(PUMICE_PARALLEL_FOR(stream, add, (3), .amount = 1, .x = x));
    assert_ok(PUMICE_PARALLEL_REDUCE(stream, sum_f32, (1, 3), &sum, .x = x));
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    pumice_graph_destroy(graph);
    assert_true(sum == 10100 && x[0] == 5050);
    for (int run = 1; run <= 2; run++) {
        assert_ok(pumice_plan_run(stream, plan, NULL, NULL));
        assert_ok(pumice_stream_wait(stream));
        assert_true(sum == (float)(10100 + 2 * run));
    }
    pumice_plan_destroy(plan);
    pumice_stream_destroy(stream);
}

PUMICE_STRUCT(table, { float values[100]; });
PUMICE_REDUCTION(look_up, float, sum, (i), ((table, t)), { return t.values[i]; });

static void bad_launches_are_refused(void **unused)
{
    (void)unused;
    pumice_stream *stream = test_stream(1);
    const int64_t huge = INT64_C(1) << 40;
    float sum;
    assert_refused(PUMICE_PARALLEL_FOR(stream, visit2, (0, -3)), "kernel visit2: extent 1 is -3");
    assert_refused(PUMICE_PARALLEL_FOR(stream, visit2, (huge, huge)), "more than 2^56");
    assert_ok(PUMICE_PARALLEL_FOR(stream, visit3, (huge, huge, 0)));
    assert_refused(PUMICE_PARALLEL_FOR(NULL, add, (1)), "stream is NULL");
    assert_refused(PUMICE_PARALLEL_REDUCE(stream, sum_f32, (0, 0), NULL), "result is NULL");
    assert_refused(PUMICE_PARALLEL_REDUCE(stream, look_up, (1), &sum), "400 bytes");
    KERNEL_REDUCE(stream, 1, look_up, (100), &sum, .t.values[99] = 3);
    assert_true(sum == 3);
}

static void a_kernel_describes_itself(void **unused)
{
    (void)unused;
    const pumice_kernel *kernel = &sum_f32_pumice_kernel;
    assert_string_equal(kernel->body, "{ return x[i * columns + j]; }");
    assert_string_equal(kernel->indices, "i, j");
    assert_string_equal(kernel->result_type, "float");
    assert_string_equal(kernel->operation, "sum");
    const pumice_kernel_parameter *parameters = kernel->parameters();
    assert_string_equal(parameters[1].type, "const float *");
    assert_string_equal(parameters[1].name, "x");
    assert_true(parameters[1].offset == 8 && parameters[1].size == 8 && parameters[2].name == NULL);
    int found = 0;
    for (const pumice_shared_text *shared = *kernel->shared; shared; shared = shared->next)
        found += strcmp(shared->text, "typedef struct box { int64_t extents[7]; } box;") == 0 ||
                 strstr(shared->text, "int64_t place_in (box b, box index) {") != NULL;
    assert_int_equal(found, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_index_is_visited_once),
        cmocka_unit_test(an_empty_range_gives_the_identity),
        cmocka_unit_test(extremes_are_true_and_nan_wins),
        cmocka_unit_test(a_sum_has_the_documented_order_for_any_shape_and_threads),
        cmocka_unit_test(small_launches_wake_no_thread_and_allocate_nothing),
        cmocka_unit_test(launches_are_queued_and_recorded),
        cmocka_unit_test(bad_launches_are_refused),
        cmocka_unit_test(a_kernel_describes_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
