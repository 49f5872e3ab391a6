/* Checking and measuring tensors. */
#include "op/tensor.h"

#include "base/size.h"
#include "base/status.h"

#include <stdio.h>

static pumice_status check_layout(const char *op, const char *name, const pumice_tensor *t, bool *empty)
{
    int64_t count = 1;
    int64_t last = 0;
    *empty = false;
    for (int axis = 0; axis < t->rank; axis++) {
        const int64_t extent = t->shape[axis];
        const int64_t stride = t->strides[axis];
        if (extent < 0 || stride < 0)
            return fail(PUMICE_INVALID,
                        "%s: axis %d of %s has extent %" PRId64 " and stride %" PRId64
                        "; neither may be negative",
                        op, axis, name, extent, stride);
        *empty |= extent == 0;
        int64_t reach = 0;
        if (!checked_product(count, max64(extent, 1), &count) || stride > MAX_ELEMENTS ||
            !checked_product(max64(extent - 1, 0), stride, &reach) || last + reach > MAX_ELEMENTS)
            return fail(PUMICE_INVALID, "%s: %s of shape %s holds or spans more than 2^56 elements", op, name,
                        shape_text(t).text);
        last += reach;
    }
    return PUMICE_OK;
}

pumice_status rank_check(const char *op, const char *name, int32_t rank)
{
    if (rank < 0 || rank > PUMICE_MAX_RANK)
        return fail(PUMICE_INVALID, "%s: %s has rank %d; it must be 0 to %d", op, name, rank,
                    PUMICE_MAX_RANK);
    return PUMICE_OK;
}

static pumice_status check_form(const char *op, const char *name, const pumice_tensor *t, bool *empty)
{
    if (t == NULL)
        return fail(PUMICE_INVALID, "%s: %s is NULL", op, name);
    if (!dtype_is_valid(t->dtype))
        return fail(PUMICE_INVALID, "%s: %s has type %d, which is not f32, f64, f16 or bf16", op, name,
                    (int)t->dtype);
    TRY(rank_check(op, name, t->rank));
    return check_layout(op, name, t, empty);
}

pumice_status tensor_check_form(const char *op, const char *name, const pumice_tensor *t)
{
    bool empty = false;
    return check_form(op, name, t, &empty);
}

pumice_status tensor_check(const char *op, const char *name, const pumice_tensor *t)
{
    bool empty = false;
    TRY(check_form(op, name, t, &empty));
    if (t->data == NULL && t->id == 0 && !empty)
        return fail(PUMICE_INVALID, "%s: %s has shape %s but no data", op, name, shape_text(t).text);
    if (((uintptr_t)t->data & (uintptr_t)(dtype_size(t->dtype) - 1)) != 0)
        return fail(PUMICE_INVALID, "%s: the data of %s, at %p, is not aligned for %s", op, name, t->data,
                    pumice_dtype_name(t->dtype));
    return PUMICE_OK;
}

pumice_status axis_check(const char *op, int32_t rank, int32_t *axis)
{
    if (*axis < -rank || *axis >= rank)
        return fail(PUMICE_INVALID, "%s: there is no axis %d in a tensor of rank %d", op, *axis, rank);
    if (*axis < 0)
        *axis += rank;
    return PUMICE_OK;
}

void tensor_index(const pumice_tensor *t, int64_t position, int64_t *index)
{
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        index[axis] = position % t->shape[axis];
        position /= t->shape[axis];
    }
}

void tensor_make_dense(pumice_tensor *t, const int *order)
{
    uint64_t stride = 1; /* unsigned, since the shape may be checked only afterwards */
    for (int i = t->rank - 1; i >= 0; i--) {
        const int axis = order != NULL ? order[i] : i;
        t->strides[axis] = (int64_t)(stride & INT64_MAX);
        stride *= (uint64_t)max64(t->shape[axis], 1);
    }
}

void tensor_make_channels_last(pumice_tensor *t)
{
    int order[PUMICE_MAX_RANK] = {0};
    for (int i = 1; i < t->rank; i++)
        order[i] = i + 1 < t->rank ? i + 1 : 1;
    tensor_make_dense(t, order);
}

void tensor_axis_order(const pumice_tensor *t, int *order)
{
    for (int axis = 0; axis < t->rank; axis++) {
        int i = axis;
        for (; i > 0 && t->strides[order[i - 1]] < t->strides[axis]; i--)
            order[i] = order[i - 1];
        order[i] = axis;
    }
}

bool tensor_same_shape(const pumice_tensor *a, const pumice_tensor *b)
{
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same;
}

bool tensor_same_elements(const pumice_tensor *a, const pumice_tensor *b)
{
    bool same = a->data == b->data && a->id == b->id && a->offset == b->offset && a->dtype == b->dtype &&
                tensor_same_shape(a, b);
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == 1 || a->strides[axis] == b->strides[axis];
    return same;
}

/* The length in bytes of an interval that holds all its elements' addresses modulo `period`. */
static int64_t span_modulo(const pumice_tensor *t, int64_t period)
{
    int64_t span = dtype_size(t->dtype);
    for (int axis = 0; axis < t->rank; axis++)
        span += (t->shape[axis] - 1) * (t->strides[axis] * dtype_size(t->dtype) % period);
    return span;
}

/* Recognises tensors that interleave without touching, such as two column ranges of one matrix. */
static bool interleaved(const pumice_tensor *a, const pumice_tensor *b)
{
    for (int axis = 0; axis < a->rank; axis++) {
        const int64_t period = a->strides[axis] * dtype_size(a->dtype);
        if (period == 0)
            continue;
        const int64_t gap = (((intptr_t)b->data - (intptr_t)a->data) % period + period) % period;
        if (span_modulo(a, period) <= gap && gap + span_modulo(b, period) <= period)
            return true;
    }
    return false;
}

bool tensor_may_overlap(const pumice_tensor *a, const pumice_tensor *b)
{
    const pumice_tensor *low = (uintptr_t)a->data <= (uintptr_t)b->data ? a : b;
    const pumice_tensor *high = low == a ? b : a;
    const uintptr_t gap = (uintptr_t)high->data - (uintptr_t)low->data;
    if (gap >= (uintptr_t)(tensor_span(low) * dtype_size(low->dtype)) || tensor_span(high) == 0)
        return false;
    return !interleaved(a, b) && !interleaved(b, a);
}

bool tensor_may_repeat(const pumice_tensor *t)
{
    int order[PUMICE_MAX_RANK] = {0};
    tensor_axis_order(t, order);
    int64_t span = 1;
    for (int i = t->rank - 1; i >= 0; i--) {
        const int axis = order[i];
        if (t->shape[axis] > 1 && t->strides[axis] < span)
            return tensor_count(t) > 0;
        span += (t->shape[axis] - 1) * t->strides[axis];
    }
    return false;
}

shape_string shape_text(const pumice_tensor *t)
{
    shape_string s = {"["};
    size_t length = 1;
    for (int axis = 0; axis < t->rank; axis++)
        length += (size_t)snprintf(s.text + length, sizeof s.text - length, "%s%" PRId64,
                                   axis > 0 ? ", " : "", t->shape[axis]);
    s.text[length] = ']';
    return s;
}
