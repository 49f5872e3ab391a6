/* Convolution: known values, every solver against the reference, special values, workspace and refusals. */
#include "../support/products.h"
#include "nn/conv/conv.h"
#include "runtime/cpu/isa.h"

#include <math.h>

typedef struct problem {
    pumice_tensor x, w, bias, operands[3];
    bool has_bias, planned;
    pumice_conv_options options;
} problem;

/* Through a plan, the weights are constants and are packed beforehand. */
static pumice_status call(pumice_stream *stream, const void *context, pumice_tensor *y)
{
    const problem *p = context;
    pumice_tensor w = p->w;
    w.constant = true;
    const bool planned = p->planned && begin_recording(stream);
    const pumice_status status =
        pumice_conv(stream, &p->x, &w, p->has_bias ? &p->bias : NULL, &p->options, y);
    return planned ? run_recording(stream, status) : status;
}

static pumice_tensor output_for(rng *r, const problem *p, tensor_form form)
{
    pumice_tensor y = {0};
    assert_ok(pumice_graph_begin(test_stream(1)));
    assert_ok(pumice_conv(test_stream(1), &p->x, &p->w, NULL, &p->options, &y));
    assert_ok(pumice_graph_end(test_stream(1), NULL));
    return test_output(r, y.dtype, y.rank, y.shape, form);
}

static void known_values(void **state)
{
    (void)state;
    rng r = {1};
    for (pumice_dtype dtype = PUMICE_F32; dtype <= PUMICE_BF16; dtype++) {
        const problem p = {
            .x = test_values(dtype, SHAPE(1, 1, 3, 3), VALUES(1, 2, 3, 4, 5, 6, 7, 8, 9)),
            .w = test_values(dtype, SHAPE(1, 1, 2, 2), VALUES(1, 2, 3, 4)),
            .bias = test_values(dtype, SHAPE(1), VALUES(100)),
            .has_bias = true,
            .options = {.stride = {2, 1}, .dilation = {1, 2}, .pad_before = {1, 0}, .pad_after = {0, 1}}};
        const pumice_tensor y = test_output(&r, dtype, SHAPE(1, 1, 2, 2), FORM_DENSE);
        check_solvers(&conv_op, call, &p, &y, error_bound(dtype), "example");
        assert_values(&y, VALUES(115, 106, 173, 129), 0);
    }
    test_release();
}

/* x and w hold the batch and channels, and the windows; the options hold strides and dilations. */
static uint64_t check_random(rng *r, problem *p, pumice_dtype dtype, int rank, int64_t *x, const int64_t *w,
                             int64_t spare, int number)
{
    for (int axis = 0; axis < rank - 2; axis++) {
        const int64_t reach = (w[2 + axis] - 1) * max64(1, p->options.dilation[axis]) + 1;
        p->options.pad_before[axis] = random_between(r, 0, random_chance(r, 0.9) ? reach / 2 : reach + 2);
        p->options.pad_after[axis] = random_between(r, 0, reach / 2 + 1);
        x[2 + axis] = max64(1, reach - p->options.pad_before[axis] - p->options.pad_after[axis]) +
                      random_between(r, 0, axis == rank - 3 ? spare : spare / (rank - 2) / 2);
    }
    const tensor_form form = random_chance(r, 0.6) ? FORM_CHANNELS_LAST : random_form(r);
    p->x = test_input(r, dtype, rank, x, random_chance(r, 0.5) ? FORM_CHANNELS_LAST : random_form(r));
    p->w = test_input(r, dtype, rank, w, random_form(r));
    p->bias = test_input(r, dtype, 1, w, form);
    p->has_bias = random_chance(r, 0.3);
    p->planned = random_chance(r, 0.5);
    pumice_tensor y = output_for(r, p, form);
    if (dtype != PUMICE_F64 && random_chance(r, 0.1))
        y = test_output(r, PUMICE_F32, rank, y.shape, form);
    p->options.epilogue = random_epilogue(r, &y, 1, form, p->operands);
    const uint64_t ran = check_solvers(&conv_op, call, p, &y, error_bound(y.dtype), "case %d", number);
    test_release();
    return ran;
}

static void random_problems(void **state)
{
    (void)state;
    rng r = {2};
    uint64_t ran = 0;
    for (int i = 0; i < 200; i++) {
        const int rank = (int)random_between(&r, 3, 5);
        problem p = {.options.groups = random_chance(&r, 0.7) ? 1 : random_between(&r, 2, 3)};
        const int64_t channels = random_between(&r, i % 20 == 0 ? 0 : 1, random_chance(&r, 0.6) ? 5 : 40);
        int64_t x[5] = {random_between(&r, i % 25 == 0 ? 0 : 1, 2), channels * p.options.groups};
        int64_t w[5] = {random_between(&r, 1, random_chance(&r, 0.7) ? 20 : 70) * p.options.groups, channels};
        const bool one_tap = random_chance(&r, 0.2);
        for (int axis = 0; axis < rank - 2; axis++) {
            w[2 + axis] = one_tap ? 1 : random_between(&r, 1, 7 - rank);
            p.options.stride[axis] = random_between(&r, 0, 3);
            p.options.dilation[axis] = random_chance(&r, 0.75) ? 1 : random_between(&r, 2, 3);
        }
        ran |= check_random(&r, &p, random_dtype(&r, true), rank, x, w, 12, i);
    }
    assert_true(ran & solver_bits(&conv_op, "direct"));
    if (test_gpu() != NULL) {
        assert_int_equal(ran, solver_bits(&conv_op, NULL));
        return;
    }
    assert_int_equal((ran & solver_bits(&conv_op, "direct-bf16")) != 0, cpu.bf16_dot);
    assert_int_equal((ran & solver_bits(&conv_op, "direct-amx")) != 0, cpu.isa == ISA_AMX);
    assert_int_equal((ran & solver_bits(&conv_op, "direct-amx-split")) != 0, cpu.isa == ISA_AMX);
}

static void winograd_windows(void **state)
{
    (void)state;
    /* Height, width, and the strides along them. */
    static const int64_t windows[][4] = {{3, 3, 1, 1}, {3, 3, 1, 1}, {3, 3, 2, 2}, {3, 3, 1, 2},
                                         {5, 5, 1, 1}, {1, 7, 1, 1}, {7, 1, 1, 2}, {1, 3, 3, 1},
                                         {3, 1, 1, 1}, {5, 3, 1, 1}};
    rng r = {3};
    for (int i = 0; i < COUNT_OF(windows) * 6; i++) {
        const int64_t *window = windows[i % COUNT_OF(windows)];
        const int rank = i % 7 == 6 ? 5 : 4;
        const bool deep = i % 6 == 5;
        int64_t x[5] = {random_between(&r, 1, 2),
                        deep ? random_between(&r, 60, 170) : random_between(&r, 8, 20)};
        int64_t w[5] = {random_between(&r, 1, i % 4 == 0 && !deep ? 140 : 24), x[1], 2};
        problem p = {0};
        for (int axis = 0; axis < 2; axis++) {
            w[rank - 2 + axis] = window[axis];
            p.options.stride[rank - 4 + axis] = window[2 + axis];
        }
        const uint64_t ran = check_random(&r, &p, i % 3 < 2 ? PUMICE_F32 : random_dtype(&r, false), rank, x,
                                          w, deep ? 12 : 36, i);
        assert_true(ran & solver_bits(&conv_op, "winograd"));
        assert_int_equal((ran & solver_bits(&conv_op, "winograd-amx-split")) != 0, cpu.isa == ISA_AMX);
    }
}

static void one_tap_with_channels_first(void **state)
{
    (void)state;
    rng r = {11};
    for (int i = 0; i < 30; i++) {
        const pumice_dtype dtype = random_dtype(&r, true);
        const int rank = 3 + i % 3;
        const int64_t x[5] = {random_between(&r, 1, 3), random_between(&r, 1, 70), random_between(&r, 2, 19),
                              3, 2};
        const int64_t w[5] = {random_between(&r, 1, 40), x[1], 1, 1, 1};
        problem p = {.x = test_input(&r, dtype, rank, x, FORM_DENSE),
                     .w = test_input(&r, dtype, rank, w, random_form(&r)),
                     .bias = test_input(&r, dtype, 1, w, FORM_DENSE),
                     .has_bias = i % 2,
                     .planned = i % 4 < 2};
        const pumice_tensor y = output_for(&r, &p, FORM_DENSE);
        p.options.epilogue = random_epilogue(&r, &y, 1, FORM_DENSE, p.operands);
        assert_true(check_solvers(&conv_op, call, &p, &y, error_bound(dtype), "case %d", i) &
                    solver_bits(&conv_op, test_gpu() != NULL ? "direct" : "planar"));
        test_release();
    }
}

static void filters_of_one_channel(void **state)
{
    (void)state;
    rng r = {13};
    for (int i = 0; i < 40; i++) {
        const int rank = 3 + i % 2;
        problem p = {.options.groups = random_between(&r, 1, 3)};
        int64_t x[4] = {random_between(&r, 1, 2), p.options.groups};
        const int64_t w[4] = {p.options.groups * random_between(&r, 1, 2), 1,
                              random_between(&r, 1, rank == 3 ? 90 : 5), random_between(&r, 1, 5)};
        p.options.stride[0] = rank == 4 ? random_between(&r, 1, 2) : 1;
        p.options.dilation[i % 2] = random_between(&r, 1, 2);
        const int64_t spare = i % 8 < 6 ? 80 : rank == 3 ? 3000 : 330;
        assert_true(check_random(&r, &p, random_dtype(&r, false), rank, x, w, spare, i) &
                    solver_bits(&conv_op, test_gpu() != NULL ? "depthwise" : "stencil"));
    }
}

static void depthwise_windows(void **state)
{
    (void)state;
    rng r = {4};
    for (int i = 0; i < 110; i++) {
        const int rank = i % 5 < 3 ? 4 : 3 + i % 2 * 2;
        problem p = {.options.groups = random_between(&r, 2, i % 4 == 0 ? 80 : 36)};
        const int64_t group = i < 70 ? 1 : cpu.isa >= ISA_AVX2 ? 2 << i % 4 % 3 : 2 << i % 2;
        p.options.groups = ceil_div(p.options.groups, group);
        int64_t x[5] = {random_between(&r, 1, 2), p.options.groups * group};
        int64_t w[5] = {x[1], group};
        for (int axis = 0; axis < rank - 2; axis++) {
            w[2 + axis] = axis < rank - 3 ? random_between(&r, 1, 3)
                          : i % 7 == 0    ? random_between(&r, 1, 9)
                                          : 3 + i % 3 * 2;
            p.options.stride[axis] = random_between(&r, 1, i % 6 == 0 ? 3 : 2);
            p.options.dilation[axis] = i % 11 == 0 ? 2 : 1;
        }
        assert_true(check_random(&r, &p, random_dtype(&r, false), rank, x, w, rank == 3 ? 150 : 30, i) &
                    solver_bits(&conv_op, "depthwise"));
    }
}

/* Several depth blocks, blocks of patches and passes over a channels-first batch, which are where a long
 * sum, an amplified error or a thread's share would show. */
static void blocked_shapes(void **state)
{
    (void)state;
    /* Batch, channels, side, filters and window. */
    static const int64_t shapes[][5] = {{1, 512, 8, 16, 3}, {1, 256, 6, 16, 5}, {1, 8, 40, 24, 3},
                                        {1, 16, 6, 300, 3}, {1, 3, 24, 8, 17},  {4, 64, 48, 1, 1},
                                        {1, 1300, 4, 20, 1}};
    rng r = {5};
    for (int i = 0; i < COUNT_OF(shapes) * 2; i++) {
        const int64_t *s = shapes[i / 2];
        const pumice_dtype dtype = i % 2 == 0 ? PUMICE_F32 : PUMICE_BF16;
        const problem p = {.x = test_input(&r, dtype, SHAPE(s[0], s[1], s[2], s[2]), FORM_DENSE),
                           .w = test_input(&r, dtype, SHAPE(s[3], s[1], s[4], s[4]), FORM_DENSE),
                           .options = {.pad_before = {s[4] / 2, s[4] / 2}, .pad_after = {s[4] / 2, s[4] / 2}},
                           .planned = i % 4 < 2};
        const pumice_tensor y = output_for(&r, &p, FORM_CHANNELS_LAST);
        check_solvers(&conv_op, call, &p, &y, error_bound(dtype), "case %d", i);
        test_release();
    }
}

/* Winograd's transforms would spread an infinity over a patch, overflow early, or round subnormal values. */
static void fast_methods_give_way(void **state)
{
    (void)state;
    static const double special[] = {INFINITY, NAN, 3e38, 1e-42};
    rng r = {6};
    for (int i = 0; i < 16; i++) {
        const problem p = {.x = test_input(&r, PUMICE_F32, SHAPE(1, 16, 12, 12), FORM_CHANNELS_LAST),
                           .w = test_input(&r, PUMICE_F32, SHAPE(16, 16, 3, 3), FORM_DENSE),
                           .options = {.pad_before = {1, 1}, .pad_after = {1, 1}},
                           .planned = i / 8};
        const pumice_tensor *odd = i / 4 % 2 == 0 ? &p.x : &p.w;
        for (int64_t j = 0; i % 4 == 3 && j < tensor_count(odd); j++)
            test_set(odd, j, test_get(odd, j) * special[3]);
        test_set(odd, 77, special[i % 4]);
        pumice_tensor y[2];
        for (int k = 0; k < 2; k++) {
            y[k] = output_for(&r, &p, FORM_CHANNELS_LAST);
            assert_ok(pumice_stream_force_solver(test_stream(2), k == 0 ? "direct" : "winograd"));
            assert_ok(call(test_stream(2), &p, &y[k]));
            assert_ok(pumice_stream_force_solver(test_stream(2), NULL));
        }
        assert_memory_equal(y[0].data, y[1].data, (size_t)tensor_count(&y[0]) * sizeof(float));
        if (i % 4 < 2)
            check_solvers(&conv_op, call, &p, &y[0], error_bound(PUMICE_F32), "case %d", i);
        test_release();
    }
}

static void an_outlier_does_not_spread(void **state)
{
    (void)state;
    rng r = {12};
    const problem p = {.x = test_input(&r, PUMICE_F32, SHAPE(1, 16, 12, 12), FORM_CHANNELS_LAST),
                       .w = test_input(&r, PUMICE_F32, SHAPE(16, 16, 3, 3), FORM_DENSE),
                       .options.epilogue = {"relu(x)", 0, NULL}};
    for (int64_t i = 0; i < tensor_count(&p.w); i++)
        test_set(&p.w, i, 1 + test_get(&p.w, i) / 10);
    const pumice_tensor y = output_for(&r, &p, FORM_CHANNELS_LAST);
    for (int power = 4; power <= 8; power += 2) {
        test_set(&p.x, 65, -pow(10, power));
        check_solvers(&conv_op, call, &p, &y, error_bound(PUMICE_F32), "10^%d", power);
    }
    test_release();
}

static void the_identity_returns_its_input_exactly(void **state)
{
    (void)state;
    rng r = {9};
    const problem p = {.x = test_input(&r, PUMICE_F32, SHAPE(1, 32, 16, 16), FORM_CHANNELS_LAST),
                       .w = test_output(&r, PUMICE_F32, SHAPE(32, 32, 3, 3), FORM_DENSE),
                       .options = {.pad_before = {1, 1}, .pad_after = {1, 1}},
                       .planned = true};
    for (int64_t i = 0; i < tensor_count(&p.w); i++)
        test_set(&p.w, i, i % 9 == 4 && i / 9 % 33 == 0);
    const pumice_tensor y = output_for(&r, &p, FORM_CHANNELS_LAST);
    assert_true(check_solvers(&conv_op, call, &p, &y, 0, "identity") &
                solver_bits(&conv_op, test_gpu() != NULL ? "direct" : "winograd"));
    test_release();
}

/* Their rounding errors all lean one way. */
static void equal_terms_keep_the_bound(void **state)
{
    (void)state;
    rng r = {10};
    /* Channels in a group, groups, and the window. */
    static const int64_t cases[][4] = {{128, 1, 3, 3}, {1, 64, 31, 31}, {1, 64, 1, 2001}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const int64_t *c = cases[i];
        const problem p = {
            .x = test_output(&r, PUMICE_F32, SHAPE(1, c[0] * c[1], c[2] + 1, c[3] + 1), FORM_CHANNELS_LAST),
            .w = test_output(&r, PUMICE_F32, SHAPE(64, c[0], c[2], c[3]), FORM_DENSE),
            .options.groups = c[1]};
        const pumice_tensor tenth = test_values(PUMICE_F32, SHAPE(1), VALUES(0.1));
        for (int k = 0; k < 2; k++) {
            pumice_tensor filled = k == 0 ? p.x : p.w;
            assert_ok(pumice_copy(test_stream(1), &tenth, &filled));
        }
        const pumice_tensor y = output_for(&r, &p, FORM_CHANNELS_LAST);
        check_solvers(&conv_op, call, &p, &y, error_bound(PUMICE_F32), "case %d", i);
        test_release();
    }
}

static size_t workspace_at(const pumice_tensor *w, int64_t batch, const char *solver_name)
{
    pumice_stream *stream = test_stream(2);
    pumice_tensor x, y = {0};
    pumice_graph *graph = NULL;
    pumice_plan *plan = NULL;
    assert_ok(pumice_tensor_init(NULL, PUMICE_F32, SHAPE(batch, 128, 7, 7), NULL, &x));
    assert_ok(pumice_stream_force_solver(stream, solver_name));
    assert_ok(pumice_graph_begin(stream));
    assert_ok(pumice_graph_input(stream, &x));
    assert_ok(pumice_conv(stream, &x, w, NULL, NULL, &y));
    assert_ok(pumice_graph_output(stream, &y, NULL));
    assert_ok(pumice_graph_end(stream, &graph));
    assert_ok(pumice_plan_create(stream, graph, &plan));
    assert_ok(pumice_stream_force_solver(stream, NULL));
    const size_t bytes = pumice_plan_describe(plan)->workspace_bytes;
    pumice_plan_destroy(plan);
    pumice_graph_destroy(graph);
    return bytes;
}

static void the_workspace_does_not_grow_with_the_batch(void **state)
{
    (void)state;
    static const char *const solvers[] = {"direct", "winograd",
                                          NULL}; /* a GPU takes its usual one for the second */
    rng r = {7};
    pumice_tensor w = test_input(&r, PUMICE_F32, SHAPE(200, 128, 3, 3), FORM_DENSE);
    for (int i = 0; i < 2 * COUNT_OF(solvers); i++) {
        w.constant = i % 2;
        const size_t at_one = workspace_at(&w, 1, solvers[i / 2]);
        assert_true(at_one > 0);
        for (int64_t batch = 2; batch <= 512; batch *= 4)
            assert_true(workspace_at(&w, batch, solvers[i / 2]) <= at_one);
    }
    test_release();
}

static void refusals(void **state)
{
    (void)state;
    rng r = {8};
    pumice_stream *stream = test_stream(1);
    const pumice_tensor x = test_input(&r, PUMICE_F32, SHAPE(1, 6, 4), FORM_DENSE);
    const pumice_tensor w = test_input(&r, PUMICE_F32, SHAPE(4, 6, 3), FORM_DENSE);
    const pumice_tensor half = test_input(&r, PUMICE_BF16, SHAPE(4, 6, 3), FORM_DENSE);
    const pumice_tensor bias = test_input(&r, PUMICE_F32, SHAPE(5), FORM_DENSE);
    pumice_tensor y = {0};
    assert_refused(pumice_conv(stream, &x, &w, NULL, &(pumice_conv_options){.groups = 4}, &y),
                   "into 4 groups");
    assert_refused(pumice_conv(stream, &x, &w, NULL, &(pumice_conv_options){.groups = 2}, &y),
                   "x has 3 in each group");
    assert_refused(pumice_conv(stream, &x, &w, NULL, &(pumice_conv_options){.dilation = {2}}, &y),
                   "larger than the padded input of 4");
    assert_refused(pumice_conv(stream, &x, &w, NULL, &(pumice_conv_options){.pad_after = {-1}}, &y),
                   "padding after of spatial axis 0 is -1");
    assert_refused(pumice_conv(stream, &x, &w, NULL, &(pumice_conv_options){.stride = {INT64_MAX}}, &y),
                   "0 to 2^31");
    assert_refused(pumice_conv(stream, &x, &w, &bias, NULL, &y), "there are 4 filters");
    assert_refused(pumice_conv(stream, &x, &half, NULL, NULL, &y), "the weights are bf16");
    assert_refused(pumice_conv(stream, &x, &bias, NULL, NULL, &y), "the same rank");
    assert_null(y.data);
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_values),
        cmocka_unit_test(random_problems),
        cpu_unit_test(winograd_windows),
        cmocka_unit_test(one_tap_with_channels_first),
        cmocka_unit_test(filters_of_one_channel),
        cmocka_unit_test(depthwise_windows),
        cmocka_unit_test(blocked_shapes),
        cpu_unit_test(fast_methods_give_way),
        cpu_unit_test(an_outlier_does_not_spread),
        cmocka_unit_test(the_identity_returns_its_input_exactly),
        cmocka_unit_test(equal_terms_keep_the_bound),
        cmocka_unit_test(the_workspace_does_not_grow_with_the_batch),
        cmocka_unit_test(refusals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
