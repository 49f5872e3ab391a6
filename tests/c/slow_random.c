/* Fills too long for the quick tests. */
#include "support/draws.h"

#include <stdlib.h>
#include <string.h>

static void rare_words_break_no_rule(void **unused)
{
    (void)unused;
    enum { N = 100000000 };
    pumice_stream *stream = test_stream(2);
    pumice_generator *g = new_generator((pumice_generator_state){0});
    float *y = malloc(N * sizeof *y);
    int64_t wrong = 0;
    assert_ok(pumice_random_uniform(stream, g, N, PUMICE_F32, 0, 4, PUMICE_CLOSED_OPEN, y));
    for (int i = 0; i < N; i++)
        wrong += !(y[i] >= 0 && y[i] < 4);
    assert_ok(pumice_random_exponential(stream, g, N, PUMICE_F32, 1, y));
    for (int i = 0; i < N; i++)
        wrong += !(y[i] > 0 && y[i] < INFINITY);
    for (int p = 0; p <= 1; p++) {
        assert_ok(pumice_random_bernoulli(stream, g, N, 1, p, y));
        wrong += memchr(y, 1 - p, N) != NULL;
    }
    assert_int_equal(wrong, 0);
    pumice_generator_destroy(g);
    free(y);
}

static void more_than_2_to_the_31_values_are_all_written(void **unused)
{
    (void)unused;
    const int64_t n = (INT64_C(1) << 31) + 77;
    pumice_generator *g = new_generator((pumice_generator_state){0});
    uint8_t *y = calloc((size_t)n, 1);
    uint8_t last[100];
    assert_ok(pumice_random_integers(test_stream(2), g, n, 1, 1, 255, y));
    assert_null(memchr(y, 0, (size_t)n));
    assert_ok(
        pumice_generator_set_state(test_stream(2), g, &(pumice_generator_state){.offset = n - sizeof last}));
    assert_ok(pumice_random_integers(test_stream(2), g, sizeof last, 1, 1, 255, last));
    assert_memory_equal(y + n - sizeof last, last, sizeof last);
    pumice_generator_destroy(g);
    free(y);
}

/* One long fill bypasses the caches, from an address that is no line's start. Short ones do not. */
static void long_fills_are_the_short_ones_joined(void **unused)
{
    (void)unused;
    enum { BYTES = 25 << 20, PIECE = 100000 };
    char *whole = malloc(BYTES + 8);
    char *joined = malloc(BYTES + 8 * PIECE);
    const int draws[] = {1, 2, 6, 13, 17, DRAW_8_BITS};
    for (int i = 0; i < COUNT_OF(draws); i++) {
        const pumice_generator_state s = {.engine = 2 * i + i % 2, .offset = 1};
        const size_t bytes = draw_bytes(draws[i]);
        pumice_generator *g = new_generator(s);
        draw_afresh(test_stream(2), s, draws[i], BYTES / (int64_t)bytes, whole + bytes);
        for (size_t done = 0; done < BYTES; done += PIECE * bytes)
            assert_ok(draw_many(test_stream(1), g, draws[i], PIECE, joined + done));
        assert_int_equal(memcmp(whole + bytes, joined, BYTES), 0);
        pumice_generator_destroy(g);
    }
    free(whole);
    free(joined);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rare_words_break_no_rule),
                                       cmocka_unit_test(more_than_2_to_the_31_values_are_all_written),
                                       cmocka_unit_test(long_fills_are_the_short_ones_joined)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
