/* rng.h against the fills, and the formulas under both against the C library's. */
#include "support/draws.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

typedef pumice_generator_state state;

#define DRAW_FUNCTION(number, bytes, call, value)                                                            \
    static uint64_t draw_##number(pumice_rng *r)                                                             \
    {                                                                                                        \
        return (uint64_t)(value);                                                                            \
    }
DRAWS(DRAW_FUNCTION)
#define DRAW_NAME(number, bytes, call, value) draw_##number,
static uint64_t (*const draw_one[])(pumice_rng *) = {DRAWS(DRAW_NAME)};

/* Runs of each distribution in turn, with some values skipped. A Sobol generator has its `dimension` of
 * three. */
static void assert_draws_follow(rng *r, state s, pumice_rng own, int dimension)
{
    enum { MOST = 3000 };
    const int step = s.dimensions > 0 ? s.dimensions : 1;
    pumice_generator *g = new_generator(s);
    char *y = malloc((size_t)3 * MOST * 8);
    for (int turn = 0; turn < 2 * DRAWS_IN_KERNELS; turn++) {
        const int draw = turn % DRAWS_IN_KERNELS;
        const size_t bytes = draw_bytes(draw);
        const int64_t n = random_between(r, 1, turn < DRAWS_IN_KERNELS ? 9 : MOST);
        assert_ok(draw_many(test_stream(1), g, draw, n * step, y));
        for (int64_t k = 0; k < n; k++) {
            const uint64_t bits = draw_one[draw](&own);
            if (memcmp(&bits, y + (k * step + dimension) * bytes, bytes) != 0)
                fail_msg("%s, draw %d, value %d", pumice_engine_name(s.engine), draw, (int)k);
            const int64_t skipped = random_chance(r, 0.002) ? random_between(r, 0, n - 1 - k) : 0;
            if (skipped > 0)
                pumice_rng_skip(&own, (uint64_t)skipped);
            k += skipped;
        }
    }
    pumice_generator_destroy(g);
    free(y);
}

static void draws_are_the_fills_values(void **unused)
{
    (void)unused;
    rng r = {1};
    for (pumice_engine engine = 0; pumice_engine_name(engine) != NULL; engine++) {
        state s = {.engine = engine,
                   .seed = random_bits(&r),
                   .subsequence = random_bits(&r),
                   .offset = random_bits(&r) >> 7};
        pumice_rng own = pumice_rng_start(engine, s.seed, s.subsequence);
        uint64_t table[3 + 3 * PUMICE_SOBOL_NUMBERS];
        if (engine >= PUMICE_SOBOL32) {
            s.dimensions = 3;
            s.offset = UINT64_C(3) << 30;
            pumice_generator *g = new_generator(s);
            assert_ok(pumice_generator_sobol_table(test_stream(1), g, table));
            pumice_generator_destroy(g);
            own = pumice_rng_start_sobol(table, 2);
        }
        pumice_rng_skip(&own, engine >= PUMICE_SOBOL32 ? s.offset / 3 : s.offset);
        if (engine <= PUMICE_LFSR113 || engine >= PUMICE_SOBOL32)
            assert_draws_follow(&r, s, own, engine >= PUMICE_SOBOL32 ? 2 : 0);
    }
}

PUMICE_KERNEL(start_states, (i), ((int, engine), (const uint64_t *, sobol), (pumice_rng *, states)), {
    states[i] = sobol != NULL ? pumice_rng_start_sobol(sobol, 0) : pumice_rng_start(engine, 7, 8);
    pumice_rng_skip(&states[i], 3001 * i);
});

PUMICE_KERNEL(draw_normals, (i), ((pumice_rng *, states), (double *, y)),
              { y[i] = pumice_rng_normal_f64(&states[i], 1, 2); });

static void kernels_keep_states_between_launches(void **unused)
{
    (void)unused;
    enum { N = 5, APART = 3001, DRAWN = 3 };
    pumice_stream *stream = test_stream(3);
    pumice_rng *states = test_memory(N * sizeof *states);
    uint64_t *table = test_memory(sizeof(uint64_t[3 + PUMICE_SOBOL_NUMBERS]));
    double *y = test_memory(N * sizeof *y);
    static double expected[N][APART];
    for (pumice_engine engine = 0; engine <= PUMICE_SCRAMBLED_SOBOL64;
         engine += engine == PUMICE_LFSR113 ? 6 : 1) {
        pumice_generator *g = new_generator((state){.engine = engine, .seed = 7, .subsequence = 8});
        if (engine >= PUMICE_SOBOL32)
            assert_ok(pumice_generator_sobol_table(stream, g, table));
        assert_ok(draw_many(one_cpu_thread(), g, 1, (int64_t)N * APART, expected));
        assert_ok(PUMICE_PARALLEL_FOR(stream, start_states, (N), .engine = engine,
                                      .sobol = engine >= PUMICE_SOBOL32 ? table : NULL, .states = states));
        for (int k = 0; k < DRAWN; k++) {
            assert_ok(PUMICE_PARALLEL_FOR(stream, draw_normals, (N), .states = states, .y = y));
            for (int i = 0; i < N; i++)
                assert_true(y[i] == expected[i][k]);
        }
        pumice_generator_destroy(g);
    }
    test_memory_free(states);
    test_memory_free(table);
    test_memory_free(y);
}

PUMICE_KERNEL(look_up, (i), ((const uint64_t *, table), (const float *, rates), (int64_t, n), (int64_t *, y)),
              {
                  pumice_rng own = pumice_rng_start(PUMICE_PHILOX, 0, 0);
                  pumice_rng_skip(&own, i);
                  y[i] = pumice_rng_discrete(&own, 3, table);
                  own = pumice_rng_start(PUMICE_PHILOX, 0, 0);
                  pumice_rng_skip(&own, 2 * n + i);
                  y[n + i] = pumice_rng_poisson(&own, rates[i]);
              });

static void tables_and_rates_serve_kernels_and_fills_alike(void **unused)
{
    (void)unused;
    enum { N = 2500 };
    pumice_stream *stream = test_stream(3);
    pumice_generator *g = new_generator((state){0});
    uint64_t *table = test_memory(sizeof(uint64_t[3]));
    float *rates = test_memory(sizeof(float[N]));
    int64_t(*y)[N] = test_memory(sizeof(int64_t[4][N]));
    for (int i = 0; i < N; i++)
        rates[i] = (float)(i % 7 * i % 60) * (i % 11 == 0 ? 1e9F : 1);
    assert_ok(pumice_discrete_table(stream, 3, VALUES(1, 0, 3), table));
    assert_ok(pumice_random_discrete(stream, g, N, 8, 3, table, y[0]));
    assert_ok(pumice_random_poisson_each(stream, g, N, 8, PUMICE_F32, rates, y[1]));
    assert_ok(PUMICE_PARALLEL_FOR(stream, look_up, (N), .table = table, .rates = rates, .n = N, .y = y[2]));
    assert_memory_equal(y[0], y[2], 2 * sizeof *y);
    pumice_generator_destroy(g);
    test_memory_free(table);
    test_memory_free(rates);
    test_memory_free(y);
}

/* The chance is set just above or below the very word that is drawn, or within it, where later bits decide.
 */
static void chances_finer_than_a_word_count(void **unused)
{
    (void)unused;
    int bernoulli = 0;
    int poisson = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        const state s = {.seed = seed};
        uint32_t word;
        uint32_t y[2];
        draw_afresh(test_stream(1), s, 0, 1, &word);
        pumice_generator *g[2] = {new_generator(s), new_generator(s)};
        assert_ok(pumice_random_bernoulli(test_stream(1), g[0], 1, 4, (word + 0.25) * 0x1p-32, y));
        assert_ok(pumice_random_poisson(test_stream(1), g[1], 1, 4, -log((word + 0.25) * 0x1p-32), y + 1));
        bernoulli += (int)y[0];
        poisson += y[1] == 0;
        pumice_generator_destroy(g[0]);
        pumice_generator_destroy(g[1]);
    }
    assert_in_range(bernoulli, 200, 300);
    assert_in_range(poisson, 200, 300);
}

static void assert_near(long double value, long double expected, long double scale, double bound)
{
    if (!(fabsl(value - expected) <= bound * fabsl(scale)))
        fail_msg("%.20Lg should be %.20Lg", value, expected);
}

/* A quantile is checked by the tail that it leaves, whose slope magnifies its error by about z^2. */
static void formulas_are_accurate_to_the_ends(void **unused)
{
    (void)unused;
    const long double pi = acosl(-1);
    rng r = {2};
    for (int trial = 0; trial < 20000; trial++) {
        const uint64_t small = trial < 2 ? 0 : random_bits(&r) >> random_between(&r, 0, 63);
        const uint64_t x = trial % 2 ? ~small : small;
        const uint32_t word = (uint32_t)(x >> 32);
        const double unit = pumice_fraction(x | 1);
        assert_near(pumice_log_f64(unit), logl(unit), logl(unit), 3 * DBL_EPSILON);
        assert_near(pumice_log_f32((float)unit), logl((float)unit), logl((float)unit), 3 * FLT_EPSILON);
        const float power = (float)random_normal(&r) * 15;
        assert_near(pumice_exp_f32(power), expl(power), expl(power), 2 * FLT_EPSILON);
        assert_near(pumice_exp_f64(8.0 * power), expl(8.0 * power), expl(8.0 * power), 2 * DBL_EPSILON);

        const uint64_t turn = random_bits(&r);
        float narrow[2];
        double wide[2];
        pumice_circle_f32(1, (uint32_t)(turn >> 32), narrow);
        pumice_circle_f64(1, turn, wide);
        for (int k = 0; k < 2; k++) {
            assert_near(narrow[k], sinl(pi * (turn * 0x1p-63L + k / 2.0)), 1, 3 * FLT_EPSILON);
            assert_near(wide[k], sinl(pi * (turn * 0x1p-63L + k / 2.0)), 1, 8 * DBL_EPSILON);
        }
        const long double z[2] = {pumice_normal_quantile_f32(word), pumice_normal_quantile_f64(x)};
        const long double tails[2] = {((word >> 31 ? ~word : word) + 0.5L) * 0x1p-32L,
                                      ((x >> 63 ? ~x : x) + 0.5L) * 0x1p-64L};
        for (int k = 0; k < 2; k++)
            assert_near(erfcl((x >> 63 ? z[k] : -z[k]) / sqrtl(2)) / 2, tails[k],
                        tails[k] * (1 + z[k] * z[k]), 4 * (k == 0 ? FLT_EPSILON : DBL_EPSILON));
        assert_true(pumice_exponential_f32(word) > 0 && pumice_exponential_f32(word) < 23);
        assert_true(pumice_exponential_f64(x) > 0 && pumice_exponential_f64(x) < 45);
    }
    assert_true(pumice_exp_f32(89) == INFINITY && pumice_exp_f32(-200) == 0 &&
                pumice_exp_f32(-103) == 0x1p-149F);
    assert_true(pumice_exp_f64(1e300) == INFINITY && pumice_exp_f64(-1e300) == 0 && pumice_exp_f64(0) == 1);
    for (int k = 0; k < 200; k++)
        assert_near(pumice_poisson_log_chance(k, 30.5), k * logl(30.5) - 30.5 - lgammal(k + 1), 1 + k, 1e-14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cpu_unit_test(draws_are_the_fills_values),
        cmocka_unit_test(kernels_keep_states_between_launches),
        cmocka_unit_test(tables_and_rates_serve_kernels_and_fills_alike),
        cpu_unit_test(chances_finer_than_a_word_count),
        cpu_unit_test(formulas_are_accurate_to_the_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
