/* Arrays split over streams: asynchronous ones of the CPU and, with TEST_DEVICE, those of every GPU. */
#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

enum { STREAMS = 5, COLUMNS = 7, MOST_ROWS = 40 };

static pumice_stream *streams[STREAMS];

/* The first is the CPU's, and the others take the GPUs in turn. */
static int create_streams(void **unused)
{
    (void)unused;
    const char *const names[] = {"cuda:0", "cuda:1", "hip:0", "hip:1"};
    pumice_device *gpus[COUNT_OF(names)];
    pumice_device *host;
    assert_ok(pumice_device_find("cpu", &host));
    int count = 0;
    for (int i = 0; test_gpu() != NULL && i < COUNT_OF(names); i++)
        count += pumice_device_find(names[i], &gpus[count]) == PUMICE_OK;
    for (int i = 0; i < STREAMS; i++) {
        const pumice_stream_options cpu = {.device = host, .threads = 1, .asynchronous = i != 3};
        const pumice_stream_options options =
            i > 0 && count > 0 ? (pumice_stream_options){.device = gpus[(i - 1) % count]} : cpu;
        assert_ok(pumice_stream_create(&options, &streams[i]));
    }
    return 0;
}

static int destroy_streams(void **unused)
{
    (void)unused;
    for (int i = 0; i < STREAMS; i++)
        pumice_stream_destroy(streams[i]);
    return 0;
}

static pumice_split *create(int parts, int64_t rows, int64_t ghost_rows, bool periodic)
{
    pumice_split *split;
    assert_ok(pumice_split_create(
        &(pumice_split_options){parts, streams, rows, sizeof(uint32_t[COLUMNS]), ghost_rows, periodic},
        &split));
    return split;
}

PUMICE_KERNEL(mix, (i, j), ((int64_t, columns), (int64_t, reach), (const uint32_t *, u), (uint32_t *, next)),
              {
                  uint32_t sum = 0;
                  for (int64_t row = i - reach; row <= i + reach; row++)
                      sum = 31 * sum + u[row * columns + j];
                  next[i * columns + j] = sum;
              });

static void mix_whole(int64_t rows, int64_t reach, bool periodic, uint32_t *u)
{
    uint32_t next[MOST_ROWS * COLUMNS] = {0};
    for (int64_t at = 0; at < rows * COLUMNS; at++) {
        for (int64_t row = at / COLUMNS - reach; row <= at / COLUMNS + reach; row++) {
            const bool exists = periodic || (row >= 0 && row < rows);
            next[at] = 31 * next[at] + (exists ? u[(row + 9 * rows) % rows * COLUMNS + at % COLUMNS] : 0);
        }
    }
    memcpy(u, next, sizeof next);
}

static void a_stencil_gives_the_whole_arrays_answer(void **unused)
{
    (void)unused;
    rng r = {1};
    for (int trial = 0; trial < 40; trial++) {
        const int parts = trial < 3 ? 3 : (int)random_between(&r, 1, STREAMS);
        const int64_t rows =
            trial < 3 ? (int64_t[]){10, 2, 0}[trial] : random_between(&r, 1, trial % 2 ? 8 : MOST_ROWS);
        const int64_t reach = trial < 3 ? 1 : random_between(&r, 0, 4);
        const bool periodic = random_chance(&r, 0.5);
        uint32_t expected[MOST_ROWS * COLUMNS];
        uint32_t found[MOST_ROWS * COLUMNS];
        for (int i = 0; i < COUNT_OF(expected); i++)
            expected[i] = (uint32_t)random_bits(&r);
        pumice_split *u[2] = {create(parts, rows, reach, periodic), create(parts, rows, reach, periodic)};
        assert_ok(pumice_split_write(u[0], expected));
        for (int step = 0; step < 4; step++) {
            assert_ok(PUMICE_SPLIT_FOR(mix, (rows, COLUMNS), .columns = COLUMNS, .reach = reach,
                                       .u = PUMICE_PARTS(uint32_t, u[step % 2]),
                                       .next = PUMICE_PARTS(uint32_t, u[1 - step % 2])));
            assert_ok(pumice_split_exchange(u[1 - step % 2]));
            mix_whole(rows, reach, periodic, expected);
        }
        pumice_split_destroy(u[1]);
        assert_ok(pumice_split_read(u[0], found));
        assert_int_equal(memcmp(found, expected, (size_t)rows * sizeof(uint32_t[COLUMNS])), 0);
        pumice_split_destroy(u[0]);
    }
}

PUMICE_STRUCT(grid, {
    int64_t columns;
    const uint32_t *cells;
});
PUMICE_REDUCTION(total, uint64_t, sum, (i, j), ((grid, g)),
                 { return (uint64_t)(i + 1) * g.cells[i * g.columns + j]; });
PUMICE_REDUCTION(highest, uint32_t, argmax, (i, j), ((grid, g)), { return g.cells[i * g.columns + j]; });

static void reductions_cover_any_span_of_rows(void **unused)
{
    (void)unused;
    rng r = {2};
    for (int trial = 0; trial < 60; trial++) {
        const int64_t rows = random_between(&r, 1, trial % 3 ? MOST_ROWS : 4);
        const int64_t first = random_between(&r, 0, rows - 1);
        const int64_t end = random_between(&r, -1, rows);
        const int64_t step =
            (trial % 10 == 0 ? INT64_MAX : random_between(&r, 1, 4)) * (end < first ? -1 : 1);
        uint32_t cells[MOST_ROWS * COLUMNS];
        for (int i = 0; i < COUNT_OF(cells); i++)
            cells[i] = (uint32_t)random_between(&r, 1, 30);
        uint64_t sum = 0;
        PUMICE_RESULT(highest) top = {0, {-1, -1}};
        for (int64_t i = first; step > 0 ? i < end : i > end;
             i += llabs(step) > rows ? step / llabs(step) * rows : step) {
            for (int64_t j = 0; j < COLUMNS; j++) {
                sum += (uint64_t)(i + 1) * cells[i * COLUMNS + j];
                top = cells[i * COLUMNS + j] > top.value
                          ? (PUMICE_RESULT(highest)){cells[i * COLUMNS + j], {i, j}}
                          : top;
            }
        }
        pumice_split *u = create((int)random_between(&r, 1, STREAMS), rows, 0, false);
        uint64_t found_sum;
        PUMICE_RESULT(highest) found;
        assert_ok(pumice_split_write(u, cells));
        assert_ok(PUMICE_SPLIT_REDUCE(total, ((first, end, step), COLUMNS), &found_sum,
                                      .g = {COLUMNS, PUMICE_PARTS(uint32_t, u)}));
        assert_ok(PUMICE_SPLIT_REDUCE(highest, ((first, end, step), COLUMNS), &found,
                                      .g = {COLUMNS, PUMICE_PARTS(uint32_t, u)}));
        assert_int_equal(found_sum, sum);
        assert_true(found.value == top.value && found.index[0] == top.index[0] &&
                    found.index[1] == top.index[1]);
        pumice_split_destroy(u);
    }
}

static void parts_are_listed_and_mistakes_refused(void **unused)
{
    (void)unused;
    pumice_split *ten = create(3, 10, 1, false);
    pumice_split *two = create(3, 2, 1, false);
    pumice_part part;
    uint32_t row[COLUMNS] = {1};
    assert_ok(pumice_split_part(ten, 1, &part));
    assert_true(part.stream == streams[1] && part.first == 4 && part.end == 7);
    assert_ok(pumice_memcpy(part.stream, row, sizeof row, part.data));
    uint64_t sum;
    assert_ok(PUMICE_SPLIT_REDUCE(total, (10, COLUMNS), &sum, .g = {COLUMNS, PUMICE_PARTS(uint32_t, ten)}));
    assert_int_equal(sum, 5);
    assert_ok(pumice_split_part(two, 2, &part));
    assert_true(part.first == 2 && part.end == 2 && part.data == NULL);

    assert_refused(pumice_split_part(two, 3, &part), "no part 3");
    assert_refused(PUMICE_SPLIT_FOR(mix, (2, 1), .columns = 1), "0 split arrays");
    assert_refused(PUMICE_SPLIT_FOR(mix, (2, 1), .u = PUMICE_PARTS(uint32_t, NULL)), "split array is NULL");
    assert_refused(PUMICE_SPLIT_FOR(mix, (3, 1), .u = PUMICE_PARTS(uint32_t, two)), "from 0 to 2");
    assert_refused(PUMICE_SPLIT_FOR(mix, (-1, 1), .u = PUMICE_PARTS(uint32_t, two)), "extent 0 is -1");
    assert_refused(PUMICE_SPLIT_FOR(mix, (2, 1), .u = PUMICE_PARTS(uint32_t, two) + 1), "nothing added");
    assert_refused(
        PUMICE_SPLIT_FOR(mix, (2, 1), .u = PUMICE_PARTS(uint32_t, two), .next = PUMICE_PARTS(uint32_t, ten)),
        "differ in their rows");
    pumice_split *none;
    assert_refused(pumice_split_create(&(pumice_split_options){.streams = streams}, &none), "0 parts");
    assert_refused(pumice_split_create(&(pumice_split_options){.part_count = 1}, &none), "stream 0 is NULL");
    assert_refused(pumice_split_create(&(pumice_split_options){1, streams, -1, 4, 0, false}, &none),
                   "-1 rows");
    assert_refused(pumice_split_create(&(pumice_split_options){1, streams, 1, 4, INT64_MAX, false}, &none),
                   "2^56");
    pumice_split_destroy(ten);
    pumice_split_destroy(two);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stencil_gives_the_whole_arrays_answer),
        cmocka_unit_test(reductions_cover_any_span_of_rows),
        cmocka_unit_test(parts_are_listed_and_mistakes_refused),
    };
    return cmocka_run_group_tests(tests, create_streams, destroy_streams);
}
