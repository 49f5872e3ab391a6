/* Fill, scan, sort, select and histogram, against plain loops and qsort. */
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int64_t lengths[] = {0, 1, 2, 17, 2047, 4096, 4097, 70001};

static size_t size_of(pumice_number type)
{
    return type == PUMICE_NUMBER_I32 || type == PUMICE_NUMBER_U32 || type == PUMICE_NUMBER_F32 ? 4 : 8;
}

static bool is_float(pumice_number type)
{
    return type == PUMICE_NUMBER_F32 || type == PUMICE_NUMBER_F64;
}

static uint64_t bits_at(const void *x, int64_t i, size_t bytes)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)x + i * bytes, bytes);
    return bits;
}

static long double value_at(const void *x, int64_t i, pumice_number type)
{
    switch (type) {
    case PUMICE_NUMBER_I32:
        return ((const int32_t *)x)[i];
    case PUMICE_NUMBER_U32:
        return ((const uint32_t *)x)[i];
    case PUMICE_NUMBER_F32:
        return ((const float *)x)[i];
    case PUMICE_NUMBER_I64:
        return ((const int64_t *)x)[i];
    case PUMICE_NUMBER_U64:
        return ((const uint64_t *)x)[i];
    default:
        return ((const double *)x)[i];
    }
}

static void set_float(void *x, int64_t i, pumice_number type, double value)
{
    if (type == PUMICE_NUMBER_F32)
        ((float *)x)[i] = (float)value;
    else
        ((double *)x)[i] = value;
}

/* With one element more, as a guard. */
static char *random_array(rng *r, int64_t n, size_t bytes)
{
    char *x = test_memory((size_t)(n + 1) * bytes);
    for (int64_t i = 0; i <= n; i++) {
        const uint64_t bits = random_bits(r);
        memcpy(x + i * bytes, &bits, bytes);
    }
    return x;
}

static void fill_and_select_move_whole_elements(void **unused)
{
    (void)unused;
    rng r = {1};
    int64_t *count = test_memory(sizeof *count);
    for (int trial = 0; trial < 4 * COUNT_OF(lengths); trial++) {
        const int64_t n = lengths[trial / 4];
        const size_t bytes = (size_t)1 << trial % 4;
        const double share = (double[]){0.5, 1, 0, 0.02, 0.9}[trial % 5];
        char *x = random_array(&r, n, bytes);
        char *y = random_array(&r, n, bytes);
        uint8_t *flags = (uint8_t *)random_array(&r, n, 1);
        for (int64_t i = 0; i < n; i++)
            flags[i] = random_chance(&r, share) ? flags[i] | 2 : 0;
        const uint64_t guard = bits_at(y, n, bytes);
        const uint64_t value = random_bits(&r);
        *count = -1;
        assert_ok(pumice_fill(test_stream(3), n, bytes, &value, y));
        assert_ok(pumice_select(test_stream(3), n, bytes, x, flags, y, count));
        int64_t kept = 0;
        for (int64_t i = 0; i < n; i++)
            if (flags[i] != 0)
                assert_int_equal(bits_at(y, kept++, bytes), bits_at(x, i, bytes));
        assert_int_equal(*count, kept);
        for (int64_t i = kept; i <= n; i++)
            assert_int_equal(bits_at(y, i, bytes), i < n ? bits_at(&value, 0, bytes) : guard);
        test_memory_free(x);
        test_memory_free(y);
        test_memory_free(flags);
    }
    test_memory_free(count);
}

static void assert_scans(rng *r, int64_t n, pumice_number type, bool exclusive)
{
    const size_t bytes = size_of(type);
    char *x = random_array(r, n, bytes);
    char *y = random_array(r, n, bytes);
    for (int64_t i = 0; is_float(type) && i < n; i++)
        set_float(x, i, type, (double)(random_bits(r) >> 11) * 0x1p-53);
    const uint64_t guard = bits_at(y, n, bytes);
    assert_ok((exclusive ? pumice_exclusive_scan : pumice_inclusive_scan)(test_stream(3), n, type, x, y));
    long double sum = 0;
    uint64_t wrapped = 0;
    for (int64_t i = 0; i < n; i++) {
        const int64_t last = i - exclusive;
        if (is_float(type)) {
            sum += last >= 0 ? value_at(x, last, type) : 0;
            assert_true(fabsl(value_at(y, i, type) - sum) <=
                        error_bound(bytes == 4 ? PUMICE_F32 : PUMICE_F64) * sum);
        } else {
            wrapped += last >= 0 ? bits_at(x, last, bytes) : 0;
            assert_int_equal(bits_at(y, i, bytes), bits_at(&wrapped, 0, bytes));
        }
    }
    assert_int_equal(bits_at(y, n, bytes), guard);
    assert_ok((exclusive ? pumice_exclusive_scan : pumice_inclusive_scan)(one_cpu_thread(), n, type, x, x));
    assert_int_equal(memcmp(x, y, (size_t)n * bytes), 0);
    test_memory_free(x);
    test_memory_free(y);
}

static void scans_are_right_and_have_one_cpu_threads_bits(void **unused)
{
    (void)unused;
    rng r = {2};
    for (int i = 0; i < 2 * COUNT_OF(lengths); i++)
        for (pumice_number type = PUMICE_NUMBER_I32; type <= PUMICE_NUMBER_F64; type++)
            assert_scans(&r, lengths[i / 2], type, i % 2);
    if (test_gpu() == NULL) /* several rounds of chunks */
        assert_scans(&r, 500009, PUMICE_NUMBER_F64, false);
}

/* Long enough for a GPU's tree to take two launches, and for the CPU's stores to bypass its caches. */
static void long_scans_count_at_any_alignment(void **unused)
{
    (void)unused;
    const int64_t n = test_gpu() != NULL ? 2048 * 4096 + 5000 : 6400003;
    const uint32_t three = 3;
    uint32_t *x = test_memory((size_t)n * sizeof *x);
    uint32_t *room = test_memory((size_t)(n + 4) * sizeof *x);
    assert_ok(pumice_fill(test_stream(3), n, sizeof three, &three, x));
    for (int trial = 0; trial < (test_gpu() != NULL ? 1 : 3); trial++) {
        uint32_t *y = room + (int[]){0, 4, 1}[trial];
        assert_ok(pumice_exclusive_scan(test_stream(3 - trial), n, PUMICE_NUMBER_U32, x, y));
        int64_t wrong = 0;
        for (int64_t i = 0; i < n; i++)
            wrong += y[i] != 3 * i;
        assert_int_equal(wrong, 0);
    }
    test_memory_free(x);
    test_memory_free(room);
}

typedef struct pair {
    long double key;
    uint64_t key_bits, value;
    int64_t place;
} pair;

static int by_key_and_place(const void *first, const void *second)
{
    const pair *a = first;
    const pair *b = second;
    if (isnan(a->key) != isnan(b->key))
        return isnan(a->key) ? 1 : -1;
    return a->key < b->key ? -1 : a->key > b->key ? 1 : (a->place > b->place) - (a->place < b->place);
}

typedef enum key_pattern { ANY_BITS, FEW_VALUES, ALL_MAGNITUDES, RISING, FALLING, PATTERNS } key_pattern;

static void assert_sorts(rng *r, int64_t n, pumice_number type, size_t value_bytes, key_pattern pattern)
{
    const size_t bytes = size_of(type);
    const double special[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN, 1e-44, -1e-44, -5e-324};
    char *keys = random_array(r, n, bytes);
    char *values = random_array(r, n, 8);
    pair *expected = malloc((size_t)(n + 1) * sizeof *expected);
    for (int64_t i = 0; i <= n; i++) {
        const uint64_t bits[] = {0, random_bits(r) % 3 << 20, random_bits(r) >> random_between(r, 0, 63),
                                 i / 2, (n - i) / 2};
        if (pattern != ANY_BITS)
            memcpy(keys + i * bytes, &bits[pattern], bytes);
        else if (i > 0 && random_chance(r, 0.3))
            memcpy(keys + i * bytes, keys + random_between(r, 0, i - 1) * bytes, bytes);
        else if (is_float(type) && random_chance(r, 0.1))
            set_float(keys, i, type, special[random_between(r, 0, COUNT_OF(special) - 1)]);
        expected[i] =
            (pair){value_at(keys, i, type), bits_at(keys, i, bytes), bits_at(values, i, value_bytes), i};
    }
    qsort(expected, (size_t)n, sizeof *expected, by_key_and_place);
    assert_ok(value_bytes > 0 ? pumice_sort_pairs(test_stream(3), n, type, keys, value_bytes, values)
                              : pumice_sort_keys(test_stream(3), n, type, keys));
    for (int64_t i = 0; i <= n; i++) {
        assert_int_equal(bits_at(keys, i, bytes), expected[i].key_bits);
        assert_int_equal(bits_at(values, i, value_bytes), expected[i].value);
    }
    free(expected);
    test_memory_free(keys);
    test_memory_free(values);
}

static void sorts_are_stable(void **unused)
{
    (void)unused;
    rng r = {3};
    for (int i = 0; i < COUNT_OF(lengths); i++)
        for (pumice_number type = PUMICE_NUMBER_I32; type <= PUMICE_NUMBER_F64; type++)
            assert_sorts(&r, lengths[i], type, (size_t)(i + type) % 3 * 4, ANY_BITS);
}

static void sorts_take_uneven_keys(void **unused)
{
    (void)unused;
    rng r = {5};
    for (int trial = 0; trial < 40; trial++)
        assert_sorts(&r, trial < 8 ? 60013 : random_between(&r, 20, 3000), PUMICE_NUMBER_I32 + trial / 4 % 6,
                     (size_t)trial % 3 * 4, FEW_VALUES + trial % (PATTERNS - 1));
}

static void histograms_count_what_is_in_range(void **unused)
{
    (void)unused;
    enum { N = 70001 };
    rng r = {4};
    for (int trial = 0; trial < 18; trial++) {
        const pumice_number type = PUMICE_NUMBER_I32 + trial % 6;
        const int64_t bins = (int64_t[]){49, 8192, 8193}[trial / 6];
        char *x = random_array(&r, N, size_of(type));
        int64_t *counts = (int64_t *)random_array(&r, bins, 8);
        int64_t *expected = calloc((size_t)bins, sizeof *expected);
        for (int64_t i = 0; i < N; i++) {
            const int64_t value = random_between(&r, -5, 3 * bins + 9);
            memcpy(x + i * size_of(type), &value, size_of(type));
            if (is_float(type))
                set_float(x, i, type, value == 0 ? NAN : (double)value);
            if (value >= 2 && value < 2 + 3 * bins)
                expected[(value - 2) / 3]++;
        }
        assert_ok(pumice_histogram(test_stream(3), N, type, x, 2, (double)(2 + 3 * bins), bins, counts));
        assert_memory_equal(counts, expected, (size_t)bins * sizeof *counts);
        free(expected);
        test_memory_free(x);
        test_memory_free(counts);
    }
}

static void algorithms_are_recorded(void **unused)
{
    (void)unused;
    enum { N = 9000 };
    const int32_t minus_one = -1;
    pumice_stream *stream = test_stream(3);
    int32_t *x = test_memory(N * sizeof *x);
    pumice_graph *graph;
    pumice_plan *plan;
    assert_ok(pumice_graph_begin(stream));
    assert_ok(pumice_fill(stream, N, sizeof *x, &minus_one, x));
    assert_ok(pumice_inclusive_scan(stream, N, PUMICE_NUMBER_I32, x, x));
    assert_ok(pumice_sort_keys(stream, N, PUMICE_NUMBER_I32, x));
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    for (int run = 0; run < 3; run++) {
        memset(x, 0, N * sizeof *x);
        assert_ok(pumice_plan_run(test_stream(run + 1), plan, NULL, NULL));
        for (int i = 0; i < N; i++)
            assert_int_equal(x[i], i - N);
    }
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    test_memory_free(x);
}

static void bad_calls_are_refused(void **unused)
{
    (void)unused;
    pumice_stream *stream = test_stream(1);
    int64_t *x = test_memory(8 * sizeof *x);
    const pumice_number type = PUMICE_NUMBER_I64;
    assert_refused(pumice_sort_keys(NULL, 1, type, x), "stream is NULL");
    assert_refused(pumice_sort_keys(stream, -1, type, x), "keys has -1 elements");
    assert_refused(pumice_sort_keys(stream, INT64_MAX, type, x), "2^56");
    assert_refused(pumice_sort_keys(stream, 1, 0, x), "no pumice_number");
    assert_refused(pumice_sort_keys(stream, 1, type, (char *)x + 4), "not aligned");
    assert_refused(pumice_sort_pairs(stream, 1, type, x, 2, x + 1), "4 or 8");
    assert_refused(pumice_sort_pairs(stream, 2, type, x, 8, x + 1), "keys and values overlap");
    assert_refused(pumice_inclusive_scan(stream, 2, type, x, x + 1), "overlap");
    assert_refused(pumice_inclusive_scan(stream, 2, type, NULL, x), "x is NULL");
    assert_refused(pumice_fill(stream, 1, 3, x, x), "1, 2, 4 or 8");
    assert_refused(pumice_fill(stream, 1, 4, NULL, x), "value is NULL");
    assert_refused(pumice_select(stream, 0, 8, NULL, NULL, NULL, NULL), "count is NULL");
    assert_refused(pumice_histogram(stream, 1, type, x, 0, 1, 0, x + 1), "0 bins");
    assert_refused(pumice_histogram(stream, 1, type, x, 1, 1, 2, x + 1), "[1, 1)");
    assert_refused(pumice_histogram(stream, 1, type, x, 0, INFINITY, 2, x + 1), "finite");
    test_memory_free(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fill_and_select_move_whole_elements),
        cmocka_unit_test(scans_are_right_and_have_one_cpu_threads_bits),
        cmocka_unit_test(long_scans_count_at_any_alignment),
        cmocka_unit_test(sorts_are_stable),
        cpu_unit_test(sorts_take_uneven_keys),
        cmocka_unit_test(histograms_count_what_is_in_range),
        cmocka_unit_test(algorithms_are_recorded),
        cmocka_unit_test(bad_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
