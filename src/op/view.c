/* Describing tensors, and views of them. */
#include "base/size.h"
#include "base/status.h"
#include "op/tensor.h"

/* Gives `t` a caller's shape, and dense strides. */
static pumice_status set_shape(const char *op, int32_t rank, const int64_t *shape, pumice_tensor *t)
{
    TRY(rank_check(op, "the shape", rank));
    if (shape == NULL && rank > 0)
        return fail(PUMICE_INVALID, "%s: the shape is NULL", op);
    t->rank = rank;
    for (int axis = 0; axis < PUMICE_MAX_RANK; axis++) {
        t->shape[axis] = axis < rank ? shape[axis] : 0;
        t->strides[axis] = 0;
    }
    TRY(tensor_check_form(op, "the tensor", t));
    tensor_make_dense(t, NULL);
    return PUMICE_OK;
}

static pumice_status deliver(const char *op, const pumice_tensor *result, pumice_tensor *out)
{
    if (out == NULL)
        return fail(PUMICE_INVALID, "%s: the place for the result is NULL", op);
    TRY(tensor_check_form(op, "the tensor", result));
    *out = *result;
    return PUMICE_OK;
}

pumice_status pumice_tensor_init(void *data, pumice_dtype dtype, int32_t rank, const int64_t *shape,
                                 const int64_t *strides, pumice_tensor *tensor)
{
    pumice_tensor result = {.data = data, .dtype = dtype};
    TRY(set_shape("tensor_init", rank, shape, &result));
    for (int axis = 0; strides != NULL && axis < rank; axis++)
        result.strides[axis] = strides[axis];
    return deliver("tensor_init", &result, tensor);
}

pumice_status pumice_tensor_permute(const pumice_tensor *source, const int32_t *order, pumice_tensor *view)
{
    TRY(tensor_check_form("permute", "the source", source));
    if (order == NULL && source->rank > 0)
        return fail(PUMICE_INVALID, "permute: the order is NULL");
    pumice_tensor result = *source;
    bool seen[PUMICE_MAX_RANK] = {false};
    for (int i = 0; i < source->rank; i++) {
        int32_t axis = order[i];
        TRY(axis_check("permute", source->rank, &axis));
        if (seen[axis])
            return fail(PUMICE_INVALID, "permute: axis %d is listed twice", axis);
        seen[axis] = true;
        result.shape[i] = source->shape[axis];
        result.strides[i] = source->strides[axis];
    }
    return deliver("permute", &result, view);
}

pumice_status pumice_tensor_slice(const pumice_tensor *source, int32_t axis, int64_t start, int64_t count,
                                  int64_t step, pumice_tensor *view)
{
    TRY(tensor_check_form("slice", "the source", source));
    TRY(axis_check("slice", source->rank, &axis));
    if (step < 1)
        return fail(PUMICE_INVALID, "slice: the step is %" PRId64 "; it must be at least 1", step);
    const int64_t extent = source->shape[axis];
    if (start < 0 || start > extent || count < 0 ||
        count > (start < extent ? (extent - start - 1) / step + 1 : 0))
        return fail(PUMICE_INVALID,
                    "slice: %" PRId64 " positions from %" PRId64 " in steps of %" PRId64
                    " do not lie within the extent %" PRId64 " of axis %d",
                    count, start, step, extent, axis);
    pumice_tensor result = *source;
    result.shape[axis] = count;
    if (count > 1)
        result.strides[axis] *= step;
    const int64_t skipped = tensor_count(&result) > 0 ? start * source->strides[axis] : 0;
    if (source->data != NULL)
        result.data = element_at(source->data, source->dtype, skipped);
    else if (source->id != 0)
        result.offset += skipped;
    return deliver("slice", &result, view);
}

bool tensor_expand(pumice_tensor *t, const pumice_tensor *like)
{
    const int added = like->rank - t->rank;
    if (added < 0)
        return false;
    for (int axis = 0; axis < t->rank; axis++)
        if (t->shape[axis] != 1 && t->shape[axis] != like->shape[axis + added])
            return false;
    for (int axis = like->rank - 1; axis >= 0; axis--) {
        const bool kept = axis >= added && t->shape[axis - added] == like->shape[axis];
        t->strides[axis] = kept ? t->strides[axis - added] : 0;
        t->shape[axis] = like->shape[axis];
    }
    t->rank = like->rank;
    return true;
}

pumice_status pumice_tensor_expand(const pumice_tensor *source, int32_t rank, const int64_t *shape,
                                   pumice_tensor *view)
{
    TRY(tensor_check_form("expand", "the source", source));
    pumice_tensor like = *source;
    TRY(set_shape("expand", rank, shape, &like));
    pumice_tensor result = *source;
    if (!tensor_expand(&result, &like))
        return fail(PUMICE_INVALID, "expand: shape %s does not broadcast to %s", shape_text(source).text,
                    shape_text(&like).text);
    return deliver("expand", &result, view);
}

/* Deals the source's runs of evenly spaced elements out to the result's axes, innermost first. */
static bool restride(const pumice_tensor *source, pumice_tensor *result)
{
    int next = source->rank - 1;
    int64_t left = 1; /* positions of the current run that are not yet dealt out */
    int64_t stride = 1;
    for (int axis = result->rank - 1; axis >= 0; axis--) {
        const int64_t extent = result->shape[axis];
        for (; left % extent != 0; next--) {
            if (left == 1)
                stride = source->strides[next];
            else if (source->shape[next] != 1 && source->strides[next] != stride * left)
                return false;
            left *= source->shape[next];
        }
        result->strides[axis] = stride;
        stride *= extent;
        left /= extent;
    }
    return true;
}

pumice_status pumice_tensor_reshape(const pumice_tensor *source, int32_t rank, const int64_t *shape,
                                    pumice_tensor *view)
{
    TRY(tensor_check_form("reshape", "the source", source));
    pumice_tensor result = *source;
    TRY(set_shape("reshape", rank, shape, &result));
    if (tensor_count(&result) != tensor_count(source))
        return fail(PUMICE_INVALID, "reshape: shapes %s and %s differ in their number of elements",
                    shape_text(source).text, shape_text(&result).text);
    if (tensor_count(source) > 0 && !restride(source, &result))
        return fail(PUMICE_UNSUPPORTED,
                    "reshape: no strides show this tensor of shape %s as %s; copy it first",
                    shape_text(source).text, shape_text(&result).text);
    return deliver("reshape", &result, view);
}
