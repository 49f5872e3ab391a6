/* Matmul: known values, every solver against the reference, special values and refusals. */
#include "../support/products.h"
#include "nn/matmul/matmul.h"
#include "runtime/cpu/isa.h"
#include "runtime/gpu/cublaslt.h"
#include "runtime/gpu/kernel.h"

#include <math.h>
#include <string.h>

typedef struct problem {
    pumice_tensor a, b, bias, operands[3];
    bool has_bias, planned;
    pumice_epilogue epilogue;
} problem;

/* Through a plan, b is a constant and is packed beforehand. */
static pumice_status call(pumice_stream *stream, const void *context, pumice_tensor *y)
{
    const problem *p = context;
    pumice_tensor b = p->b;
    b.constant = true;
    const bool planned = p->planned && begin_recording(stream);
    const pumice_status status =
        pumice_matmul(stream, &p->a, &b, p->has_bias ? &p->bias : NULL, &p->epilogue, y);
    return planned ? run_recording(stream, status) : status;
}

static pumice_tensor transposed(pumice_tensor t)
{
    int32_t order[PUMICE_MAX_RANK] = {0, 1, 2, 3};
    order[t.rank - 2] = -1;
    order[t.rank - 1] = -2;
    assert_ok(pumice_tensor_permute(&t, order, &t));
    return t;
}

static pumice_tensor matrix(rng *r, pumice_dtype dtype, int64_t rows, int64_t columns, bool column_major)
{
    return column_major ? transposed(test_input(r, dtype, SHAPE(columns, rows), FORM_DENSE))
                        : test_input(r, dtype, SHAPE(rows, columns), FORM_DENSE);
}

static uint64_t solvers_here(void)
{
    if (test_gpu() != NULL)
        return solver_bits(&matmul_op,
                           FAMILY_IS_NVIDIA(test_gpu()->family) && cublaslt_is_present() ? NULL : "tiled");
    uint64_t bits =
        solver_bits(&matmul_op, "tiled") | solver_bits(&matmul_op, "dot") | solver_bits(&matmul_op, "axpy");
    if (cpu.bf16_dot)
        bits |= solver_bits(&matmul_op, "tiled-bf16");
    return cpu.isa == ISA_AMX ? solver_bits(&matmul_op, NULL) : bits;
}

static void known_values(void **state)
{
    (void)state;
    rng r = {1};
    for (pumice_dtype dtype = PUMICE_F32; dtype <= PUMICE_BF16; dtype++) {
        const problem p = {.a = test_values(dtype, SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6)),
                           .b = test_values(dtype, SHAPE(3, 2), VALUES(7, 8, 9, 10, 11, 12)),
                           .bias = test_values(dtype, SHAPE(2), VALUES(-60, 1)),
                           .has_bias = true,
                           .epilogue = {.expression = "relu(x)"}};
        const pumice_tensor y = test_output(&r, dtype, SHAPE(2, 2), FORM_DENSE);
        check_solvers(&matmul_op, call, &p, &y, error_bound(dtype), "example");
        assert_values(&y, VALUES(0, 65, 79, 155), 0);
    }
    test_release();
}

static int64_t random_extent(rng *r, int64_t most)
{
    return random_chance(r, 0.03) ? 0 : random_between(r, 1, random_chance(r, 0.5) ? 20 : most);
}

static void random_problems(void **state)
{
    (void)state;
    rng r = {2};
    uint64_t ran = 0;
    for (int i = 0; i < 250; i++) {
        const pumice_dtype dtype = random_dtype(&r, true);
        const int rank = random_chance(&r, 0.6) ? 2 : (int)random_between(&r, 3, 4);
        int64_t a[4], b[4], y[4];
        for (int axis = 0; axis < rank - 2; axis++) {
            y[axis] = random_between(&r, 1, 3);
            a[axis] = random_chance(&r, 0.2) ? 1 : y[axis];
            b[axis] = a[axis] == y[axis] && random_chance(&r, 0.5) ? 1 : y[axis];
        }
        y[rank - 2] = a[rank - 2] = random_extent(&r, rank == 2 ? 70 : 30);
        y[rank - 1] = b[rank - 1] = random_extent(&r, rank == 2 ? 150 : 70);
        a[rank - 1] = b[rank - 2] = random_extent(&r, 100);
        const tensor_form form = random_chance(&r, 0.6) ? FORM_DENSE : FORM_RANDOM;
        const pumice_tensor out = test_output(
            &r, random_chance(&r, 0.15) && dtype != PUMICE_F64 ? PUMICE_F32 : dtype, rank, y, form);
        problem p = {.a = test_input(&r, dtype, rank, a, random_form(&r)),
                     .b = test_input(&r, dtype, rank, b, random_form(&r)),
                     .bias = test_input(&r, dtype, 1, &y[rank - 1], form),
                     .has_bias = random_chance(&r, 0.3),
                     .planned = random_chance(&r, 0.4)};
        p.epilogue = random_epilogue(&r, &out, rank - 1, form, p.operands);
        ran |= check_solvers(&matmul_op, call, &p, &out, error_bound(out.dtype), "case %d", i);
        test_release();
    }
    assert_int_equal(ran, solvers_here());
}

/* Several cache blocks, depth blocks and tasks; skinny shapes; and sums long enough for a third level. */
static void blocked_shapes(void **state)
{
    (void)state;
    const int64_t longest = test_gpu() != NULL ? 140000 : 700000;
    const int64_t shapes[][3] = {{130, 75, 1300}, {1100, 20, 40},  {9, 700, 600},  {1, 1030, 300},
                                 {260, 1, 500},   {3, 5, longest}, {2, 260, 9000}, {250, 380, 72}};
    rng r = {3};
    for (int i = 0; i < COUNT_OF(shapes) * 3; i++) {
        const int64_t *s = shapes[i / 3];
        const pumice_dtype dtype = i % 3 < 2 ? PUMICE_F32 : i % 2 == 0 ? PUMICE_BF16 : PUMICE_F64;
        const problem p = {.a = matrix(&r, dtype, s[0], s[2], i % 4 == 3),
                           .b = matrix(&r, dtype, s[2], s[1], i % 3 == 1),
                           .planned = i % 5 == 4};
        const pumice_tensor y = test_output(&r, dtype, SHAPE(s[0], s[1]), FORM_DENSE);
        check_solvers(&matmul_op, call, &p, &y, error_bound(dtype), "case %d", i);
        test_release();
    }
}

static void long_sums_of_halves_keep_the_bound_of_f32(void **state)
{
    (void)state;
    rng r = {8};
    const problem p = {.a = matrix(&r, PUMICE_F16, 190, 8192, false),
                       .b = matrix(&r, PUMICE_F16, 8192, 130, true)};
    const pumice_tensor y = test_output(&r, PUMICE_F32, SHAPE(190, 130), FORM_DENSE);
    check_solvers(&matmul_op, call, &p, &y, error_bound(PUMICE_F32), "f16");
    test_release();
}

/* With positive terms, errors add up instead of cancelling. */
static void a_long_sum_of_tenths(void **state)
{
    (void)state;
    rng r = {4};
    for (int64_t depth = 10000; depth <= (test_gpu() != NULL ? 100000 : 1000000); depth *= 10) {
        problem p = {.a = test_output(&r, PUMICE_F32, SHAPE(1, depth), FORM_DENSE),
                     .b = test_output(&r, PUMICE_F32, SHAPE(depth, 1), FORM_DENSE)};
        const pumice_tensor values = test_values(PUMICE_F32, SHAPE(2), VALUES(0.1, 1));
        for (int i = 0; i < 2; i++) {
            pumice_tensor value;
            assert_ok(pumice_tensor_slice(&values, 0, i, 1, 1, &value));
            assert_ok(pumice_copy(test_stream(1), &value, i == 0 ? &p.a : &p.b));
        }
        const pumice_tensor y = test_output(&r, PUMICE_F32, SHAPE(1, 1), FORM_DENSE);
        check_solvers(&matmul_op, call, &p, &y, error_bound(PUMICE_F32), "depth %d", (int)depth);
        assert_values(&y, VALUES(0.1 * (double)depth), error_bound(PUMICE_F32));
        test_release();
    }
}

static void expect_copy(const problem *p, const pumice_tensor *x, const pumice_tensor *y)
{
    for (const solver *const *row = solvers_on(&matmul_op, test_gpu()); *row != NULL; row++) {
        pumice_tensor out = *y;
        assert_ok(pumice_stream_force_solver(test_stream(2), (*row)->name));
        const pumice_status status = call(test_stream(2), p, &out);
        assert_ok(pumice_stream_force_solver(test_stream(2), NULL));
        assert_true(status == PUMICE_OK ||
                    (status == PUMICE_UNSUPPORTED && strcmp((*row)->name, "tiled") != 0));
        for (int64_t i = 0; status == PUMICE_OK && i < tensor_count(x); i++)
            assert_true(test_get(y, i) == test_get(x, i));
    }
}

static void the_identity_returns_its_input_exactly(void **state)
{
    (void)state;
    /* The first two round up to a power of two in bf16. */
    static const double unusual[] = {0x1.ff0102p0, 0x1.fffefep0,    1e-40,
                                     3e38,         0x1.fffffep-104, 0x1.fffffep-103};
    enum { SIDE = 48 };
    rng r = {5};
    for (int i = 0; i < COUNT_OF(unusual) * 2; i++) {
        const pumice_tensor x = test_input(&r, PUMICE_F32, SHAPE(SIDE, SIDE), FORM_DENSE);
        const pumice_tensor identity = test_input(&r, PUMICE_F32, SHAPE(SIDE, SIDE), FORM_DENSE);
        const pumice_tensor y = test_output(&r, PUMICE_F32, SHAPE(SIDE, SIDE), FORM_DENSE);
        for (int j = 0; j < SIDE * SIDE; j++)
            test_set(&identity, j, j / SIDE == j % SIDE);
        test_set(&x, 1000, unusual[i / 2]);
        expect_copy(&(problem){.a = x, .b = identity, .planned = i % 2}, &x, &y);
        expect_copy(&(problem){.a = identity, .b = x, .planned = i % 2}, &x, &y);
        test_release();
    }
}

static void special_values_land_where_plain_arithmetic_puts_them(void **state)
{
    (void)state;
    static const double special[] = {INFINITY, -INFINITY, NAN};
    rng r = {6};
    for (int i = 0; i < 24; i++) {
        const pumice_dtype dtype = i < 12 ? PUMICE_F32 : PUMICE_BF16;
        const problem p = {.a = matrix(&r, dtype, 37, 45, false),
                           .b = matrix(&r, dtype, 45, 50, i % 5 == 0),
                           .planned = i / 6 % 2};
        test_set(i % 2 == 0 ? &p.a : &p.b, i < 12 ? 44 : 45, special[i % 3]);
        const pumice_tensor y = test_output(&r, dtype, SHAPE(37, 50), FORM_DENSE);
        check_solvers(&matmul_op, call, &p, &y, error_bound(dtype), "case %d", i);
        test_release();
    }
}

static void accumulates_in_place(void **state)
{
    (void)state;
    pumice_tensor y = test_values(PUMICE_F32, SHAPE(1, 2), VALUES(10, 20));
    const problem p = {.a = test_values(PUMICE_F32, SHAPE(1, 1), VALUES(2)),
                       .b = test_values(PUMICE_F32, SHAPE(1, 2), VALUES(3, 4)),
                       .epilogue = {"x + a", 1, &y}};
    assert_ok(call(test_stream(1), &p, &y));
    assert_values(&y, VALUES(16, 28), 0);
    test_release();
}

static void refusals(void **state)
{
    (void)state;
    rng r = {7};
    pumice_stream *stream = test_stream(1);
    pumice_tensor a = matrix(&r, PUMICE_F32, 3, 3, false);
    const pumice_tensor b = matrix(&r, PUMICE_F32, 4, 3, false);
    const pumice_tensor half = matrix(&r, PUMICE_F16, 3, 3, false);
    const pumice_tensor vector = test_input(&r, PUMICE_F32, SHAPE(4), FORM_DENSE);
    const pumice_tensor two = test_input(&r, PUMICE_F32, SHAPE(2, 3, 3), FORM_DENSE);
    const pumice_tensor five = test_input(&r, PUMICE_F32, SHAPE(5, 3, 3), FORM_DENSE);
    pumice_tensor y = {0};
    assert_refused(pumice_matmul(stream, &a, &b, NULL, NULL, &y),
                   "do not match the rows of b, of shape [4, 3]");
    assert_refused(pumice_matmul(stream, &a, &half, NULL, NULL, &y), "a is f32 but b is f16");
    assert_refused(pumice_matmul(stream, &vector, &b, NULL, NULL, &y), "at least two axes");
    assert_refused(pumice_matmul(stream, &two, &five, NULL, NULL, &y), "do not broadcast");
    assert_refused(pumice_matmul(stream, &a, &a, &vector, NULL, &y), "shape [4] does not broadcast");
    assert_refused(pumice_matmul(stream, &a, NULL, NULL, NULL, &y), "b is NULL");
    assert_refused(pumice_matmul(stream, &a, &a, NULL, NULL, &a), "the output overlaps a");
    assert_null(y.data);
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_values),
        cmocka_unit_test(random_problems),
        cmocka_unit_test(blocked_shapes),
        gpu_unit_test(long_sums_of_halves_keep_the_bound_of_f32),
        cmocka_unit_test(a_long_sum_of_tenths),
        cmocka_unit_test(the_identity_returns_its_input_exactly),
        cmocka_unit_test(special_values_land_where_plain_arithmetic_puts_them),
        cmocka_unit_test(accumulates_in_place),
        cmocka_unit_test(refusals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
