/* The simple operations on counts and offsets past 2^32, with little memory behind them. */
#include "support/harness.h"

#include <sys/mman.h>

static void sums_more_than_four_billion_terms(void **state)
{
    (void)state;
    enum { ROW = 4099 };
    const int64_t rows = INT64_C(1) << 20;
    const pumice_tensor tenth = test_values(PUMICE_F32, SHAPE(1), VALUES(0.1));
    pumice_tensor x = test_output(NULL, PUMICE_F32, SHAPE(ROW), FORM_DENSE);
    assert_ok(pumice_copy(test_stream(2), &tenth, &x));
    assert_ok(pumice_tensor_expand(&x, SHAPE(rows, ROW), &x));
    pumice_tensor y = test_output(NULL, PUMICE_F32, SHAPE(1, 1), FORM_DENSE);
    assert_ok(pumice_reduce(test_stream(2), &x, PUMICE_REDUCE_SUM, 2, (int32_t[]){0, 1}, &y));
    assert_values(&y, VALUES(0.1 * ROW * (double)rows), 2e-6);
    test_release();
}

static pumice_status call(int which, const pumice_tensor *x, pumice_tensor *y)
{
    pumice_stream *stream = test_stream(2);
    switch (which) {
    case 0:
        return pumice_pointwise(stream, "tanh(a) + 1", 1, x, y);
    case 1:
        return pumice_reduce(stream, x, PUMICE_REDUCE_MEAN, 1, (int32_t[]){2}, y);
    case 2:
        return pumice_softmax(stream, x, 2, y);
    case 3:
        return pumice_pool(stream, x, &(pumice_pool_options){.window = {2}, .stride = {1}}, y);
    default:
        return pumice_concat(stream, 1, x, 2, y);
    }
}

/* Only the few pages that hold elements are ever touched. */
static void reaches_elements_far_apart(void **state)
{
    (void)state;
    const int64_t stride = (INT64_C(1) << 31) + 64;
    const size_t bytes = (size_t)stride * 3 * sizeof(uint16_t);
    uint16_t *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        skip();
    rng r = {1};
    const pumice_tensor near = test_input(&r, PUMICE_BF16, SHAPE(1, 40, 3), FORM_DENSE);
    pumice_tensor far;
    assert_ok(pumice_tensor_init(memory, PUMICE_BF16, SHAPE(1, 40, 3), (int64_t[]){0, 1, stride}, &far));
    assert_ok(pumice_copy(test_stream(2), &near, &far));
    assert_true(memory[2 * stride] == ((uint16_t *)near.data)[2]);
    for (int which = 0; which < 5; which++) {
        pumice_tensor expected = {.dtype = PUMICE_F32};
        pumice_tensor y = expected;
        assert_ok(call(which, &near, &expected));
        assert_ok(call(which, &far, &y));
        assert_true(tensor_error(&y, &expected, NULL) <= error_bound(PUMICE_F32));
        pumice_free(test_stream(2), expected.data);
        pumice_free(test_stream(2), y.data);
    }
    munmap(memory, bytes);
    test_release();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_more_than_four_billion_terms),
        cmocka_unit_test(reaches_elements_far_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
