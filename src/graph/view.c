/* Moving a view from one layout to another. */
#include "graph/view.h"

/* A run of axes that lie the same way in both layouts: one digit of an offset. */
typedef struct digit {
    int64_t extent, from_stride, to_stride;
    int64_t reach; /* the largest value that the view gives it so far */
} digit;

/* Fastest first. */
static int find_digits(const pumice_tensor *from, const pumice_tensor *to, digit *digits)
{
    int order[PUMICE_MAX_RANK];
    int count = 0;
    tensor_axis_order(from, order);
    for (int i = from->rank - 1; i >= 0; i--) {
        const int axis = order[i];
        if (from->shape[axis] == 1)
            continue;
        if (count > 0 && to->strides[axis] == digits[count - 1].to_stride * digits[count - 1].extent)
            digits[count - 1].extent *= from->shape[axis];
        else
            digits[count++] = (digit){from->shape[axis], from->strides[axis], to->strides[axis], 0};
    }
    return count;
}

/* Translates a distance that the view may go `times` times. */
static int64_t translate_distance(digit *digits, int count, int64_t distance, int64_t times)
{
    int64_t translated = 0;
    for (digit *g = digits; g < digits + count; g++) {
        const int64_t places = distance / g->from_stride % g->extent;
        g->reach += places * times;
        translated += places * g->to_stride;
    }
    return translated;
}

bool view_translate(const pumice_tensor *view, const pumice_tensor *from, const pumice_tensor *to,
                    pumice_tensor *translated)
{
    pumice_tensor result = *to;
    if (!tensor_same_elements(view, from)) {
        digit digits[PUMICE_MAX_RANK];
        const int count = find_digits(from, to, digits);
        result.rank = view->rank;
        for (int axis = 0; axis < view->rank; axis++) {
            result.shape[axis] = view->shape[axis];
            result.strides[axis] =
                translate_distance(digits, count, view->strides[axis], view->shape[axis] - 1);
        }
        const int64_t start = translate_distance(digits, count, view->offset, 1);
        /* Offsets add digit by digit, and so stay linear in the indices, only while nothing carries. */
        for (int i = 0; i < count; i++)
            if (digits[i].reach >= digits[i].extent)
                return false;
        if (result.id != 0)
            result.offset += start;
        else
            result.data = element_at(result.data, result.dtype, start);
    }
    *translated = result;
    return true;
}

bool view_covers(const pumice_tensor *view, const pumice_tensor *whole)
{
    return tensor_count(view) == tensor_count(whole) && !tensor_may_repeat(view);
}

pumice_tensor view_unbroadcast(const pumice_tensor *t)
{
    pumice_tensor distinct = *t;
    for (int axis = 0; axis < t->rank; axis++)
        if (t->strides[axis] == 0 && t->shape[axis] > 1)
            distinct.shape[axis] = 1;
    return distinct;
}

bool view_same_layout(const pumice_tensor *a, const pumice_tensor *b)
{
    pumice_tensor moved = *a;
    moved.data = b->data;
    moved.id = b->id;
    moved.offset = b->offset;
    return tensor_same_elements(&moved, b);
}
