/* Pooling. */
#include "support/harness.h"

#include "nn/pool/pool.h"

#include <math.h>

typedef struct problem {
    pumice_tensor x;
    pumice_pool_options options;
    bool adaptive; /* to the size in `options.window` */
} problem;

static pumice_status call(pumice_stream *stream, const void *context, pumice_tensor *y)
{
    const problem *p = context;
    return p->adaptive ? pumice_adaptive_pool(stream, &p->x, p->options.mode, p->options.window, y)
                       : pumice_pool(stream, &p->x, &p->options, y);
}

static void check_line(const pumice_tensor *x, pumice_pool_options options, bool adaptive, int64_t count,
                       const double *expected)
{
    const pumice_tensor y = test_output(NULL, PUMICE_F32, SHAPE(1, 1, count), FORM_DENSE);
    check_solvers(&pool_op, call, &(problem){*x, options, adaptive}, &y, 2e-7, "mode %d", options.mode);
    assert_values(&y, expected, 2e-7);
}

static void has_known_values(void **state)
{
    (void)state;
    const pumice_tensor x = test_values(PUMICE_F32, SHAPE(1, 1, 6), VALUES(-3, -6, -9, -3, -12, -18));
    pumice_pool_options o = {.window = {3}, .stride = {2}, .pad_before = {1}, .pad_after = {1}};
    check_line(&x, o, false, 3, VALUES(-3, -3, -3));
    o.ceil_mode = true;
    check_line(&x, o, false, 4, VALUES(-3, -3, -3, -18));
    o.mode = PUMICE_POOL_AVERAGE;
    check_line(&x, o, false, 4, VALUES(-4.5, -6, -11, -18));
    o.mode = PUMICE_POOL_AVERAGE_PADDED;
    check_line(&x, o, false, 4, VALUES(-3, -6, -11, -9));
    check_line(&x, (pumice_pool_options){.window = {2}}, false, 3, VALUES(-3, -3, -12));
    check_line(&x, (pumice_pool_options){.window = {2}, .stride = {1}, .dilation = {4}}, false, 2,
               VALUES(-3, -6));
    check_line(&x, (pumice_pool_options){.window = {1}, .stride = {3}, .ceil_mode = true}, false, 2,
               VALUES(-3, -3));
    o = (pumice_pool_options){.mode = PUMICE_POOL_AVERAGE, .window = {4}};
    check_line(&x, o, true, 4, VALUES(-4.5, -7.5, -7.5, -15));
    o.window[0] = 1;
    check_line(&x, o, true, 1, VALUES(-8.5));

    const pumice_tensor special =
        test_values(PUMICE_F16, SHAPE(1, 1, 6), VALUES(NAN, 1, 1, NAN, -INFINITY, -INFINITY));
    check_line(&special, (pumice_pool_options){.window = {2}}, false, 3, VALUES(NAN, NAN, -INFINITY));
    test_release();
}

static problem random_problem(rng *r)
{
    static const int64_t channels[] = {1, 3, 8, 16, 19, 64, 85, 130};
    const int spatial = (int)random_between(r, 1, 3);
    const int64_t largest = (spatial == 1 ? 300 : spatial == 2 ? 14 : 6) * (random_chance(r, 0.05) ? 3 : 1);
    int64_t shape[POOL_RANK] = {random_between(r, 1, 2),
                                channels[random_between(r, 0, COUNT_OF(channels) - 1)]};
    problem p = {
        .options = {.mode = (pumice_pool_mode)random_between(r, 0, 2), .ceil_mode = random_chance(r, 0.3)},
        .adaptive = random_chance(r, 0.3)};
    const bool global = p.adaptive && random_chance(r, 0.4);
    pumice_pool_options *o = &p.options;
    for (int i = 0; i < spatial; i++) {
        o->window[i] = global ? 1 : random_between(r, 1, p.adaptive ? 7 : 3);
        o->stride[i] = random_between(r, 0, 4);
        o->dilation[i] = random_chance(r, 0.3) ? random_between(r, 1, 3) : 1;
        const int64_t reach = p.adaptive ? 1 : (o->window[i] - 1) * o->dilation[i] + 1;
        o->pad_before[i] = random_between(r, 0, reach - 1);
        o->pad_after[i] = random_between(r, 0, reach - 1);
        shape[2 + i] = max64(random_between(r, 1, largest), reach - o->pad_before[i] - o->pad_after[i]);
    }
    p.x = test_input(r, random_dtype(r, true), 2 + spatial, shape, random_form(r));
    if (random_chance(r, 0.2))
        test_set(&p.x, random_between(r, 0, tensor_count(&p.x) - 1), random_chance(r, 0.5) ? NAN : INFINITY);
    return p;
}

static uint64_t check_problem(rng *r, const problem *p, pumice_dtype dtype, tensor_form form, int trial)
{
    pumice_tensor blank = {0};
    assert_ok(call(test_stream(1), p, &blank));
    pumice_free(test_stream(1), blank.data);
    const pumice_tensor y = test_output(r, dtype, blank.rank, blank.shape, form);
    const uint64_t ran = check_solvers(&pool_op, call, p, &y, error_bound(dtype), "trial %d", trial);
    test_release();
    return ran;
}

static void matches_the_reference(void **state)
{
    (void)state;
    rng r = {1};
    uint64_t ran = 0;
    for (int trial = 0; trial < 400; trial++) {
        const problem p = random_problem(&r);
        const pumice_dtype dtype = random_chance(&r, 0.7) ? p.x.dtype : random_dtype(&r, true);
        ran |= check_problem(&r, &p, dtype, random_form(&r), trial);
    }
    assert_int_equal(ran, solver_bits(&pool_op, NULL));
}

static void joins_bands_of_rows(void **state)
{
    (void)state;
    rng r = {2};
    const pumice_pool_options options[] = {
        {.window = {3, 3}, .stride = {2, 2}, .dilation = {2, 1}, .pad_before = {3, 1}, .pad_after = {1, 1}},
        {.mode = PUMICE_POOL_AVERAGE, .window = {17, 9}}};
    for (int trial = 0; trial < 4; trial++) {
        const tensor_form form = trial < 2 ? FORM_DENSE : FORM_CHANNELS_LAST;
        const problem p = {test_input(&r, PUMICE_F32, SHAPE(1, 70, 61, 45), form), options[trial % 2],
                           trial % 2};
        assert_true(check_problem(&r, &p, PUMICE_F32, form, trial) & solver_bits(&pool_op, "vector"));
    }
}

static void takes_empty_tensors(void **state)
{
    (void)state;
    static const int64_t shapes[][3] = {{0, 2, 4}, {2, 0, 4}, {2, 2, 0}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        const pumice_tensor x = test_output(NULL, PUMICE_F32, 3, shapes[i], FORM_DENSE);
        pumice_tensor y = {0};
        assert_ok(pumice_pool(test_stream(1), &x, &(pumice_pool_options){.window = {2}}, &y));
        assert_int_equal(y.shape[2], shapes[i][2] / 2);
    }
    test_release();
}

static void refuses_bad_calls(void **state)
{
    (void)state;
    static const struct {
        pumice_pool_options options;
        bool adaptive;
        const char *message;
    } cases[] = {
        {{.window = {2}}, false, "window[1] is 0"},
        {{.window = {2, 2}, .stride = {-1}}, false, "stride[0] is -1"},
        {{.window = {2, 2}, .dilation = {INT64_MAX}}, false, "dilation[0]"},
        {{.window = {2, 2}, .pad_after = {2}}, false, "padding 0 and 2"},
        {{.window = {2, 2}, .pad_before = {-1}}, false, "padding -1 and 0"},
        {{.window = {5, 2}}, false, "spans 5, more than the padded input's 4"},
        {{.mode = 3, .window = {2, 2}}, false, "mode 3"},
        {{.window = {-1, 0}}, true, "size[0] is -1"},
        {{.window = {1, 1}}, true, "axis 1 is empty"},
    };
    pumice_stream *stream = test_stream(1);
    pumice_tensor x = test_output(NULL, PUMICE_F32, SHAPE(1, 1, 4, 0), FORM_DENSE);
    pumice_tensor y = {0};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_refused(call(stream, &(problem){x, cases[i].options, cases[i].adaptive}, &y),
                       cases[i].message);
    assert_refused(pumice_pool(stream, &x, NULL, &y), "options are NULL");
    assert_refused(pumice_adaptive_pool(stream, &x, PUMICE_POOL_MAX, NULL, &y), "size is NULL");
    x.rank = 2;
    assert_refused(pumice_pool(stream, &x, &cases[0].options, &y), "x has shape [1, 1]");
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_known_values),    cmocka_unit_test(matches_the_reference),
        cmocka_unit_test(joins_bands_of_rows), cmocka_unit_test(takes_empty_tensors),
        cmocka_unit_test(refuses_bad_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
