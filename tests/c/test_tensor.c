/* Views, and the rules for tensors that all operations share. */
#include "support/harness.h"

static void views_show_the_right_elements(void **state)
{
    (void)state;
    const pumice_tensor t = test_values(PUMICE_F32, SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6));
    pumice_tensor v;
    assert_ok(pumice_tensor_permute(&t, (int32_t[]){-1, 0}, &v));
    assert_values(&v, VALUES(1, 4, 2, 5, 3, 6), 0);
    assert_int_equal(pumice_tensor_reshape(&v, SHAPE(6), &v), PUMICE_UNSUPPORTED);
    assert_ok(pumice_tensor_slice(&t, -1, 0, 2, 2, &v));
    assert_values(&v, VALUES(1, 3, 4, 6), 0);
    assert_ok(pumice_tensor_slice(&t, 1, 1, 1, 1, &v));
    assert_ok(pumice_tensor_expand(&v, SHAPE(1, 2, 2), &v));
    assert_values(&v, VALUES(2, 2, 5, 5), 0);
    assert_ok(pumice_tensor_slice(&t, 0, 2, 0, 1, &v));
    assert_int_equal(tensor_count(&v), 0);
    test_release();
}

/* Whether some strides put the elements of `t`, in order, under `like`'s shape: found by trying them. */
static bool has_strides(const pumice_tensor *t, pumice_tensor like)
{
    const char *first = test_element(t, 0);
    int64_t position = 1;
    for (int axis = like.rank - 1; axis >= 0; position *= like.shape[axis--])
        like.strides[axis] = like.shape[axis] > 1 ? ((char *)test_element(t, position) - first) / 4 : 0;
    like.data = t->data;
    for (int64_t i = 0; i < tensor_count(t); i++)
        if (test_element(&like, i) != test_element(t, i))
            return false;
    return true;
}

static void reshaping_succeeds_exactly_when_strides_exist(void **state)
{
    (void)state;
    rng r = {1};
    int succeeded = 0;
    for (int i = 0; i < 2000; i++) {
        int64_t shapes[2][4] = {{1, 1, 1, 1}, {1, 1, 1, 1}};
        for (int factor = 0; factor < 4; factor++) {
            const int64_t prime = random_between(&r, 2, 3);
            shapes[0][random_between(&r, 0, 3)] *= prime;
            shapes[1][random_between(&r, 0, 3)] *= prime;
        }
        const pumice_tensor t = test_output(&r, PUMICE_F32, 4, shapes[0], random_form(&r));
        pumice_tensor v;
        assert_ok(pumice_tensor_init(NULL, PUMICE_F32, 4, shapes[1], NULL, &v));
        const bool possible = has_strides(&t, v);
        assert_int_equal(pumice_tensor_reshape(&t, 4, shapes[1], &v),
                         possible ? PUMICE_OK : PUMICE_UNSUPPORTED);
        for (int64_t j = 0; possible && j < tensor_count(&t); j++)
            assert_ptr_equal(test_element(&v, j), test_element(&t, j));
        succeeded += possible;
        test_release();
    }
    assert_in_range(succeeded, 200, 1800);
}

static pumice_tensor random_view(rng *r, float *memory)
{
    pumice_tensor t;
    assert_ok(pumice_tensor_init(memory + random_between(r, 0, 20), PUMICE_F32,
                                 SHAPE(random_between(r, 1, 4), random_between(r, 1, 4)),
                                 (int64_t[]){random_between(r, 0, 12), random_between(r, 0, 4)}, &t));
    return t;
}

static int64_t shared_elements(const pumice_tensor *a, const pumice_tensor *b)
{
    int64_t shared = 0;
    for (int64_t i = 0; i < tensor_count(a); i++)
        for (int64_t j = 0; j < tensor_count(b); j++)
            shared += test_element(a, i) == test_element(b, j);
    return shared;
}

static void no_overlap_is_missed(void **state)
{
    (void)state;
    static float memory[80];
    rng r = {2};
    int apart = 0;
    for (int i = 0; i < 20000; i++) {
        const pumice_tensor a = random_view(&r, memory);
        const pumice_tensor b = random_view(&r, memory);
        assert_true(tensor_may_overlap(&a, &b) || shared_elements(&a, &b) == 0);
        assert_true(tensor_may_repeat(&a) || shared_elements(&a, &a) == tensor_count(&a));
        apart += !tensor_may_overlap(&a, &b);
    }
    assert_true(apart > 2000);
}

static void outputs_may_interleave_with_inputs_but_not_overlap(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    pumice_tensor t = test_values(PUMICE_F32, SHAPE(2, 4), VALUES(1, 2, 3, 4, 5, 6, 7, 8));
    pumice_tensor left, middle, right, repeated;
    assert_ok(pumice_tensor_slice(&t, 1, 0, 2, 1, &left));
    assert_ok(pumice_tensor_slice(&t, 1, 1, 2, 1, &middle));
    assert_ok(pumice_tensor_slice(&t, 1, 2, 2, 1, &right));
    assert_ok(pumice_tensor_expand(&right, SHAPE(3, 2, 2), &repeated));
    assert_refused(pumice_copy(stream, &left, &middle), "overlaps");
    assert_refused(pumice_copy(stream, &left, &repeated), "do not keep its elements apart");
    assert_refused(pumice_matmul(stream, &left, &right, NULL, NULL, &left), "the output overlaps a");
    assert_ok(pumice_pointwise(stream, "a + b", 2, (pumice_tensor[]){left, right}, &right));
    assert_values(&t, VALUES(1, 2, 4, 6, 5, 6, 12, 14), 0);
    test_release();
}

static void bad_descriptions_are_refused(void **state)
{
    (void)state;
    pumice_stream *stream = test_stream(1);
    const pumice_tensor t = test_values(PUMICE_F32, SHAPE(2, 2), VALUES(1, 2, 3, 4));
    pumice_tensor v;
    pumice_tensor y = {0};
    assert_refused(pumice_tensor_init(t.data, PUMICE_F32, SHAPE(2, -1), NULL, &v), "may be negative");
    assert_refused(
        pumice_tensor_init(t.data, PUMICE_F32, SHAPE(INT64_C(1) << 32, INT64_C(1) << 32), NULL, &v), "2^56");
    assert_refused(pumice_tensor_init(t.data, PUMICE_F32, SHAPE(3), (int64_t[]){INT64_MAX}, &v), "2^56");
    assert_refused(pumice_tensor_init(t.data, PUMICE_F32, 9, t.shape, NULL, &v), "rank 9");
    assert_refused(pumice_tensor_init(t.data, PUMICE_NO_DTYPE, SHAPE(2), NULL, &v), "has type 0");
    assert_refused(pumice_tensor_permute(&t, (int32_t[]){1, -1}, &v), "axis 1 is listed twice");
    assert_refused(pumice_tensor_slice(&t, 0, 1, 2, 1, &v), "within the extent 2");
    assert_refused(pumice_tensor_slice(&t, 2, 0, 1, 1, &v), "no axis 2");
    assert_refused(pumice_tensor_expand(&t, SHAPE(2, 3), &v), "[2, 2] does not broadcast to [2, 3]");
    assert_refused(pumice_tensor_reshape(&t, SHAPE(5), &v), "number of elements");
    v = t;
    v.data = (char *)t.data + 2;
    assert_refused(pumice_copy(stream, &v, &y), "not aligned for f32");
    v.data = NULL;
    assert_refused(pumice_copy(stream, &v, &y), "no data");
    assert_null(y.data);
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_show_the_right_elements),
        cmocka_unit_test(reshaping_succeeds_exactly_when_strides_exist),
        cmocka_unit_test(no_overlap_is_missed),
        cmocka_unit_test(outputs_may_interleave_with_inputs_but_not_overlap),
        cmocka_unit_test(bad_descriptions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
