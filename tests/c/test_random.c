/* Fills of random values: known answers, and the same bits however and wherever they are made. Their
 * distributions are tested from Python. */
#include "base/hash.h"
#include "support/allocations.h"
#include "support/draws.h"

#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef pumice_generator_state state;

static uint32_t word_at(state s)
{
    uint32_t *y = test_memory(sizeof *y);
    draw_afresh(test_stream(1), s, 0, 1, y);
    const uint32_t word = *y;
    test_memory_free(y);
    return word;
}

/* Random123's answers, and the 10,000th words that C++ requires of philox4x32 and mt19937. */
static void engines_give_their_published_words(void **unused)
{
    (void)unused;
    assert_int_equal(word_at((state){.offset = 3}), 0x9b00dbd8);
    assert_int_equal(word_at((state){.seed = 20111115, .offset = 9999}), 1955073260);
    assert_int_equal(word_at((state){.engine = PUMICE_MT19937, .seed = 5489, .offset = 9999}), 4123659995);
    assert_int_equal(word_at((state){.engine = PUMICE_THREEFRY_2X32, .offset = 1}), 0x99ba4efe);
    assert_int_equal(word_at((state){.engine = PUMICE_THREEFRY_4X32, .offset = 3}), 0x5256a7d8);
    assert_int_equal(word_at((state){.engine = PUMICE_THREEFRY_2X64, .offset = 3}), 0x6f81ed42);
    assert_int_equal(word_at((state){.engine = PUMICE_THREEFRY_4X64, .offset = 6}), 0x6bd2e40b);

    /* The last word of block 2^32 + 5, with a key and a subsequence. */
    state far = {
        .seed = 0x0123456789abcdef, .subsequence = 0xfedcba9876543210, .offset = 0x100000006 * 4 - 1};
    far.engine = PUMICE_THREEFRY_2X64;
    assert_int_equal(word_at(far), 0x7f7e9a0e);
    far.engine = PUMICE_THREEFRY_4X32;
    assert_int_equal(word_at(far), 0xf3f3483c);
    far.engine = PUMICE_THREEFRY_4X64;
    far.offset = 0x100000006 * 8 - 1;
    assert_int_equal(word_at(far), 0xc399af7c);

    uint32_t x[4];
    pumice_philox(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e, x);
    assert_memory_equal(x, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}), sizeof x);
    pumice_counter_block(PUMICE_THREEFRY_2X32, 0x0370734413198a2e, 0, 0x85a308d3243f6a88, x);
    assert_true(x[0] == 0xc4923a9c && x[1] == 0x483df7a0);
}

static state random_state(rng *r, pumice_engine engine)
{
    return (state){.engine = engine,
                   .seed = random_bits(r),
                   .subsequence = random_chance(r, 0.5) ? random_bits(r) >> 20 : 0,
                   .dimensions = engine >= PUMICE_SOBOL32
                                     ? (int32_t[]){1, 3, 40, 131, 1500}[random_between(r, 0, 4)]
                                     : 0};
}

/* One call on one CPU thread is the standard. The device drops some values, and takes the rest in pieces. */
static void assert_same_in_pieces(rng *r, state s, int draw, int64_t n)
{
    const size_t bytes = draw_bytes(draw);
    char *expected = malloc((size_t)n * bytes);
    char *room = memset(test_memory((size_t)(n + 2) * bytes), 0xa5, (size_t)(n + 2) * bytes);
    char *y = room + bytes;
    draw_afresh(one_cpu_thread(), s, draw, n, expected);
    const int64_t dropped = random_between(r, 0, n / 8);
    s.offset += (uint64_t)dropped;
    pumice_generator *g = new_generator(s);
    const int64_t pieces[] = {1, 3, 55, random_between(r, 1, n / 4), 0, n};
    for (int64_t piece = 0, done = dropped; done < n; done += pieces[piece++]) {
        assert_ok(
            draw_many(test_stream(3), g, draw, min64(pieces[piece], n - done), y + (done - dropped) * bytes));
    }
    if (memcmp(y, expected + dropped * bytes, (size_t)(n - dropped) * bytes) != 0)
        fail_msg("%s in the %s ordering, draw %d", pumice_engine_name(s.engine),
                 pumice_ordering_name(s.ordering), draw);
    assert_true(y[-1] == (char)0xa5 && y[(n - dropped) * bytes] == (char)0xa5);
    pumice_generator_destroy(g);
    test_memory_free(room);
    free(expected);
}

/* A GPU compiles a kernel for each pair, so it takes each distribution with Philox, and a few with the
 * others. */
static void values_depend_on_their_number_alone(void **unused)
{
    (void)unused;
    rng r = {1};
    for (pumice_engine engine = 0; pumice_engine_name(engine) != NULL; engine++)
        for (int draw = 0; draw < DRAW_COUNT; draw++)
            if (test_gpu() == NULL || engine == PUMICE_PHILOX || draw == (int)engine % 2 ||
                (engine == PUMICE_SOBOL64 && draw >= 19))
                assert_same_in_pieces(&r, random_state(&r, engine), draw, draw < 3 ? 20011 : 1500);
}

/* Long enough for several workers, or for several blocks of a GPU, each with its jump. */
static void long_fills_and_far_offsets_agree(void **unused)
{
    (void)unused;
    rng r = {2};
    for (pumice_engine engine = 0; engine <= PUMICE_SOBOL32; engine++) {
        const bool twists = engine == PUMICE_MT19937 || engine == PUMICE_MTGP32;
        state s = random_state(&r, engine);
        s.offset = engine == PUMICE_SOBOL32 ? 4000000000U : twists ? 5000000 : (UINT64_C(1) << 34) - 1000;
        if (test_gpu() != NULL || engine >= PUMICE_XORWOW || engine == PUMICE_PHILOX)
            assert_same_in_pieces(&r, s, engine % 2,
                                  test_gpu() == NULL && twists ? 16000000 >> engine % 2 * 2
                                  : twists                     ? 1300000 >> engine % 2
                                                               : 700001);
    }
}

static void vendors_orderings_depend_on_the_number_alone(void **unused)
{
    (void)unused;
    rng r = {3};
    const pumice_engine engines[] = {PUMICE_PHILOX, PUMICE_XORWOW, PUMICE_MRG32K3A, PUMICE_SOBOL32,
                                     PUMICE_SOBOL64};
    for (int trial = 0; trial < 30; trial++) {
        const state s = {.engine = engines[trial % 5],
                         .ordering = 1 + trial % 2,
                         .seed = random_bits(&r),
                         .offset = 20 * 131072 - 500};
        assert_same_in_pieces(&r, s, trial / 10, trial == 6 ? 9000 : 1000);
    }
}

/* No oracle gave this number. It shows that every processor gives the bits that the others do, and will
 * again. */
static void all_machines_give_the_same_bits(void **unused)
{
    (void)unused;
    digest all = {0};
    uint64_t y[300];
    for (pumice_engine engine = 0; pumice_engine_name(engine) != NULL; engine++) {
        pumice_generator *g = new_generator((state){.engine = engine, .seed = 1, .subsequence = 2});
        for (int draw = 0; draw < DRAW_COUNT; draw++) {
            assert_int_equal(fesetround(draw % 2 ? FE_UPWARD : FE_TONEAREST), 0);
            assert_ok(draw_many(test_stream(1), g, draw, 299, y));
            digest_add(&all, y, 299 * draw_bytes(draw));
        }
        if (engine < PUMICE_SOBOL32)
            assert_ok(pumice_random_permutation(test_stream(1), g, COUNT_OF(y), sizeof *y, y));
        digest_add(&all, y, engine < PUMICE_SOBOL32 ? sizeof y : 0);
        pumice_generator_destroy(g);
    }
    assert_int_equal(fesetround(FE_TONEAREST), 0);
    uint64_t first;
    memcpy(&first, &all, sizeof first);
    assert_int_equal(first, 0x375090acebe335e);
}

static void a_new_distribution_takes_new_words(void **unused)
{
    (void)unused;
    uint32_t *y = test_memory(sizeof(uint64_t[8]));
    pumice_generator *g = new_generator((state){0});
    const struct {
        int draw, count;
        uint64_t next_word;
    } steps[] = {{DRAW_8_BITS, 5, 2}, {2, 1, 6}, {1, 3, 16}, {3, 1, 20}};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        assert_ok(draw_many(test_stream(1), g, steps[i].draw, steps[i].count, y));
        assert_ok(draw_many(test_stream(1), g, 0, 1, y));
        assert_int_equal(y[0], word_at((state){.offset = steps[i].next_word}));
    }
    pumice_generator_destroy(g);
    test_memory_free(y);
}

static void a_state_is_saved_and_restored(void **unused)
{
    (void)unused;
    enum { N = 9001 };
    pumice_stream *stream = test_stream(3);
    double *y = test_memory(sizeof(double[2][N]));
    pumice_generator *other = new_generator((state){0});
    for (pumice_engine engine = 1; pumice_engine_name(engine) != NULL; engine += 2) {
        pumice_generator *g = new_generator((state){.engine = engine, .seed = 9});
        state saved;
        assert_ok(draw_many(stream, g, 1, 7, y));
        assert_ok(pumice_generator_get_state(stream, g, &saved));
        assert_ok(draw_many(stream, g, 1, N, y));
        for (int i = 0; i < 2; i++) {
            assert_ok(pumice_generator_set_state(stream, i == 0 ? g : other, &saved));
            assert_ok(draw_many(stream, i == 0 ? g : other, 1, N, y + N));
            assert_memory_equal(y, y + N, N * sizeof *y);
        }
        pumice_generator_destroy(g);
    }
    pumice_generator_destroy(other);
    test_memory_free(y);
}

PUMICE_KERNEL(negate, (i), ((double *, y)), { y[i] = -y[i]; });

static void a_recorded_fill_goes_on_and_follows_a_reseed(void **unused)
{
    (void)unused;
    enum { N = 501 };
    pumice_stream *stream = test_stream(3);
    pumice_generator *g = new_generator((state){.seed = 1});
    double *y = test_memory(sizeof(double[N]));
    double expected[N];
    pumice_graph *graph;
    pumice_plan *plan;
    assert_ok(pumice_graph_begin(stream));
    assert_ok(draw_many(stream, g, 1, N, y));
    for (int i = 0; i < 2; i++)
        assert_ok(PUMICE_PARALLEL_FOR(stream, negate, (N), .y = y));
    assert_refused(pumice_generator_set_state(stream, g, &(state){0}), "cannot be recorded");
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    const state runs[] = {{.seed = 1}, {.seed = 1, .offset = N}, {.seed = 2}, {.engine = PUMICE_SOBOL32}};
    for (int run = 0; run < COUNT_OF(runs); run++) {
        if (run >= 2)
            assert_ok(pumice_generator_set_state(stream, g, &runs[run]));
        const int64_t allocations = allocation_count();
        assert_ok(pumice_plan_run(stream, plan, NULL, NULL));
        assert_true(test_gpu() != NULL || allocation_count() == allocations);
        draw_afresh(one_cpu_thread(), runs[run], 1, N, expected);
        assert_memory_equal(y, expected, sizeof expected);
    }
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    pumice_generator_destroy(g);
    test_memory_free(y);
}

static void queued_fills_keep_their_order(void **unused)
{
    (void)unused;
    pumice_stream *stream;
    assert_ok(pumice_stream_create(&(pumice_stream_options){.asynchronous = true}, &stream));
    pumice_generator *g = new_generator((state){.engine = PUMICE_XORWOW});
    uint32_t y[100];
    uint32_t expected[100];
    for (int i = 0; i < COUNT_OF(y); i++)
        assert_ok(draw_many(stream, g, 0, 1, y + i));
    state after;
    assert_ok(pumice_generator_get_state(stream, g, &after));
    draw_afresh(test_stream(1), (state){.engine = PUMICE_XORWOW}, 0, COUNT_OF(y), expected);
    assert_true(after.offset == COUNT_OF(y) && memcmp(y, expected, sizeof y) == 0);
    assert_refused(pumice_random_poisson_each(stream, g, 1, 4, PUMICE_F32, &(float){-1}, y), "rate 0 is -1");
    pumice_generator_destroy(g);
    pumice_stream_destroy(stream);
}

enum { SHARERS = 4, SHARE = 3000 };

typedef struct sharer {
    pumice_stream *stream;
    pumice_generator *generator;
    uint32_t *y;
} sharer;

static void *take_share(void *context)
{
    const sharer *s = context;
    for (int done = 0; done < SHARE; done += 30)
        (void)draw_many(s->stream, s->generator, 0, 30, s->y + done);
    return NULL;
}

static void threads_share_a_generator_without_loss(void **unused)
{
    (void)unused;
    static uint32_t y[2][SHARERS * SHARE];
    const state s = {.engine = PUMICE_MT19937};
    pumice_generator *g = new_generator(s);
    pthread_t threads[SHARERS];
    sharer sharers[SHARERS];
    for (int64_t i = 0; i < SHARERS; i++) {
        sharers[i] = (sharer){test_stream(1 + (int)i), g, y[0] + i * SHARE};
        assert_int_equal(pthread_create(&threads[i], NULL, take_share, &sharers[i]), 0);
    }
    for (int i = 0; i < SHARERS; i++)
        pthread_join(threads[i], NULL);
    draw_afresh(test_stream(1), s, 0, COUNT_OF(y[1]), y[1]);
    for (int i = 0; i < 2; i++)
        assert_ok(pumice_sort_keys(test_stream(1), COUNT_OF(y[i]), PUMICE_NUMBER_U32, y[i]));
    assert_memory_equal(y[0], y[1], sizeof y[0]);
    pumice_generator_destroy(g);
}

static void permutations_hold_each_index_once(void **unused)
{
    (void)unused;
    const int64_t lengths[] = {1, 2, 255, 256, 257, 1025, 40961};
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        const int64_t n = lengths[i];
        uint32_t *y = test_memory((size_t)n * sizeof *y);
        uint64_t *expected = malloc((size_t)n * sizeof *expected);
        bool *seen = calloc((size_t)n, sizeof *seen);
        pumice_generator *g[2] = {new_generator((state){.engine = 10 - i}),
                                  new_generator((state){.engine = 10 - i})};
        assert_ok(pumice_random_permutation(test_stream(3), g[0], n, sizeof *y, y));
        assert_ok(pumice_random_permutation(one_cpu_thread(), g[1], n, sizeof *expected, expected));
        for (int64_t k = 0; k < n; k++) {
            assert_true(y[k] < n && y[k] == expected[k] && !seen[y[k]]);
            seen[y[k]] = true;
        }
        pumice_generator_destroy(g[0]);
        pumice_generator_destroy(g[1]);
        test_memory_free(y);
        free(expected);
        free(seen);
    }
}

static void bad_fills_change_nothing(void **unused)
{
    (void)unused;
    pumice_stream *s = test_stream(1);
    pumice_generator *g = new_generator((state){0});
    uint64_t *y = memset(test_memory(sizeof(uint64_t[4])), 0, sizeof(uint64_t[4]));
    double *rates = (double *)y + 2;
    rates[1] = NAN;
    assert_refused(pumice_random_bits(NULL, g, 1, 4, y), "stream is NULL");
    assert_refused(pumice_random_bits(s, NULL, 1, 4, y), "generator is NULL");
    assert_refused(pumice_random_bits(s, g, -1, 4, y), "-1 elements");
    assert_refused(pumice_random_bits(s, g, 1, 3, y), "1, 2, 4 or 8");
    assert_refused(pumice_random_bits(s, g, 1, 4, (char *)y + 1), "not aligned");
    assert_refused(pumice_random_uniform(s, g, 1, 0, 0, 1, 0, y), "no pumice_dtype");
    assert_refused(pumice_random_uniform(s, g, 1, PUMICE_F32, NAN, 1, 0, y), "low is nan");
    assert_refused(pumice_random_uniform(s, g, 1, PUMICE_F32, 1, 1, 0, y), "no f32 lies between");
    assert_refused(pumice_random_uniform(s, g, 1, PUMICE_BF16, 1.001, 1.002, 0, y), "no bf16 lies between");
    assert_refused(pumice_random_uniform(s, g, 1, PUMICE_F16, 0, 1e5, 0, y), "high is 100000");
    assert_refused(pumice_random_uniform(s, g, 1, PUMICE_F64, -1e308, 1e308, 0, y), "high - low is inf");
    assert_refused(pumice_random_uniform(s, g, 1, PUMICE_F64, 0, 1, 3, y), "no pumice_ends");
    assert_refused(pumice_random_normal(s, g, 1, PUMICE_F32, 1e39, 1, y), "the mean is");
    assert_refused(pumice_random_log_normal(s, g, 1, PUMICE_F64, 0, -1, y), "the deviation is -1");
    assert_refused(pumice_random_exponential(s, g, 1, PUMICE_F64, INFINITY, y), "the scale is inf");
    assert_refused(pumice_random_gamma(s, g, 1, PUMICE_F64, 0, 1, y), "the shape is 0");
    assert_refused(pumice_random_bernoulli(s, g, 1, 1, 1.5, y), "p is 1.5");
    assert_refused(pumice_random_integers(s, g, 1, 8, 2, 1, y), "low, 2, is above high, 1");
    assert_refused(pumice_random_integers(s, g, 1, 1, -1, 128, y), "do not fit in 8 bits");
    assert_refused(pumice_random_poisson(s, g, 1, 4, 1e10, y), "the rate is 10000000000");
    assert_refused(pumice_random_poisson(s, g, 1, 2, 1, y), "4 or 8");
    assert_refused(pumice_random_poisson_each(s, g, 2, 8, PUMICE_F64, rates, y), "rate 1 is nan");
    assert_refused(pumice_random_poisson_each(s, g, 2, 8, PUMICE_F64, y + 1, y), "overlap");
    assert_refused(pumice_random_permutation(s, g, 257, 1, y), "do not fit");
    assert_refused(pumice_random_discrete(s, g, 1, 8, 0, y + 1, y), "the count is 0");
    assert_refused(pumice_discrete_table(s, 2, VALUES(1, -1), y), "weight 1 is -1");
    assert_refused(pumice_discrete_table(s, 2, VALUES(0, 0), y), "all the weights are 0");
    assert_refused(pumice_generator_sobol_table(s, g, y), "the engine is philox");
    assert_refused(pumice_generator_set_state(s, g, &(state){.engine = 15}), "no pumice_engine");
    assert_refused(pumice_generator_set_state(s, g, &(state){.dimensions = 2}), "philox has at most 1");
    assert_refused(pumice_generator_set_state(s, g, &(state){.offset = UINT64_MAX}), "2^61 words");
    assert_refused(pumice_generator_set_state(s, g, &(state){.group_words = 3}), "group_words 3");
    assert_refused(pumice_generator_set_state(s, g,
                                              &(state){.engine = PUMICE_MRG32K3A,
                                                       .ordering = PUMICE_CURAND_ORDERING,
                                                       .seed = 0xaaaaaaaa55555555}),
                   "a state of zeros");
    assert_true(y[0] == 0 && y[1] == 0);
    assert_ok(pumice_random_bits(s, g, 1, 4, y));
    assert_int_equal(y[0], 0x6627e8d5);

    assert_ok(pumice_generator_set_state(s, g, &(state){.engine = PUMICE_SOBOL32, .offset = UINT32_MAX}));
    assert_refused(pumice_random_bits(s, g, 2, 4, y), "2^32 points");
    assert_ok(pumice_random_bits(s, g, 1, 4, y));
    assert_int_equal(y[0], 1);
    pumice_generator_destroy(g);
    test_memory_free(y);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(engines_give_their_published_words),
        cmocka_unit_test(values_depend_on_their_number_alone),
        cmocka_unit_test(long_fills_and_far_offsets_agree),
        cmocka_unit_test(vendors_orderings_depend_on_the_number_alone),
        cpu_unit_test(all_machines_give_the_same_bits),
        cmocka_unit_test(a_new_distribution_takes_new_words),
        cmocka_unit_test(a_state_is_saved_and_restored),
        cmocka_unit_test(a_recorded_fill_goes_on_and_follows_a_reseed),
        cpu_unit_test(queued_fills_keep_their_order),
        cpu_unit_test(threads_share_a_generator_without_loss),
        cmocka_unit_test(permutations_hold_each_index_once),
        cmocka_unit_test(bad_fills_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
