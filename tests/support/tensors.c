/* Tensors for tests, in memory whose every other byte is poison. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 128, POISON = 0xff };

typedef struct allocation {
    struct allocation *next;
    pumice_tensor tensor;
    unsigned char *memory;
    size_t bytes;
} allocation;

static allocation *allocations;

static void choose_strides(rng *r, pumice_tensor *t)
{
    int order[PUMICE_MAX_RANK] = {0};
    const bool permuted = random_chance(r, 0.6);
    for (int i = 0; i < t->rank; i++) {
        const int64_t other = permuted ? random_between(r, 0, i) : i;
        order[i] = order[other];
        order[other] = i;
    }
    const bool gaps = random_chance(r, 0.5);
    int64_t stride = gaps && random_chance(r, 0.3) ? random_between(r, 2, 3) : 1;
    for (int i = t->rank - 1; i >= 0; i--) {
        t->strides[order[i]] = stride;
        stride = stride * max64(t->shape[order[i]], 1) + (gaps ? random_between(r, 0, 2) : 0);
    }
}

pumice_tensor test_output(rng *r, pumice_dtype dtype, int rank, const int64_t *shape, tensor_form form)
{
    pumice_tensor t = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        t.shape[axis] = shape[axis];
    if (form == FORM_RANDOM)
        choose_strides(r, &t);
    else if (form == FORM_CHANNELS_LAST && rank >= 2)
        tensor_make_channels_last(&t);
    else
        tensor_make_dense(&t, NULL);
    const int64_t shift = form == FORM_RANDOM ? random_between(r, 0, 7) : 0;

    const size_t bytes =
        whole_lines((size_t)((shift + tensor_span(&t)) * dtype_size(dtype) + 2L * GUARD_BYTES));
    allocation *a = malloc(sizeof *a);
    unsigned char *memory = test_memory(bytes);
    if (a == NULL || memory == NULL)
        abort();
    memset(memory, POISON, bytes);
    t.data = element_at(memory + GUARD_BYTES, dtype, shift);
    *a = (allocation){allocations, t, memory, bytes};
    allocations = a;
    return t;
}

pumice_tensor test_input(rng *r, pumice_dtype dtype, int rank, const int64_t *shape, tensor_form form)
{
    const pumice_tensor t = test_output(r, dtype, rank, shape, form);
    for (int64_t i = 0, count = tensor_count(&t); i < count; i++)
        test_set(&t, i, random_normal(r));
    return t;
}

pumice_tensor test_values(pumice_dtype dtype, int rank, const int64_t *shape, const double *values)
{
    const pumice_tensor t = test_output(NULL, dtype, rank, shape, FORM_DENSE);
    for (int64_t i = 0, count = tensor_count(&t); i < count; i++)
        test_set(&t, i, values[i]);
    return t;
}

void *test_element(const pumice_tensor *t, int64_t position)
{
    int64_t index[PUMICE_MAX_RANK];
    tensor_index(t, position, index);
    return element_at(t->data, t->dtype, tensor_offset(t, index));
}

double test_get(const pumice_tensor *t, int64_t position)
{
    return element_load(test_element(t, position), t->dtype, 0);
}

void test_set(const pumice_tensor *t, int64_t position, double value)
{
    element_store(test_element(t, position), t->dtype, 0, value);
}

void test_poison(const pumice_tensor *t)
{
    for (int64_t i = 0, count = tensor_count(t); i < count; i++)
        memset(test_element(t, i), POISON, (size_t)dtype_size(t->dtype));
}

void test_release(void)
{
    while (allocations != NULL) {
        const allocation a = *allocations;
        free(allocations);
        allocations = a.next;
        test_poison(&a.tensor);
        size_t clean = 0;
        while (clean < a.bytes && a.memory[clean] == POISON)
            clean++;
        const ptrdiff_t offset = a.memory + clean - (unsigned char *)a.tensor.data;
        test_memory_free(a.memory);
        if (clean < a.bytes)
            fail_msg("byte %td was written, which is no element of the %s tensor of shape %s", offset,
                     pumice_dtype_name(a.tensor.dtype), shape_text(&a.tensor).text);
    }
}
