/* Checking and measuring tensors. */
#ifndef SRC_OP_TENSOR_H
#define SRC_OP_TENSOR_H

#include "base/dtype.h"

/* Checks a caller's tensor. Messages begin "op: name". */
pumice_status tensor_check(const char *op, const char *name, const pumice_tensor *t);

/* The same, apart from its data. */
pumice_status tensor_check_form(const char *op, const char *name, const pumice_tensor *t);

pumice_status rank_check(const char *op, const char *name, int32_t rank);

/* Turns a negative axis into one counted from the start, and checks its range. */
pumice_status axis_check(const char *op, int32_t rank, int32_t *axis);

static inline int64_t tensor_count(const pumice_tensor *t)
{
    int64_t count = 1;
    for (int axis = 0; axis < t->rank; axis++)
        count *= t->shape[axis];
    return count;
}

/* Elements from the first to one past the last; 0 if it is empty. */
static inline int64_t tensor_span(const pumice_tensor *t)
{
    int64_t last = 0;
    for (int axis = 0; axis < t->rank; axis++) {
        if (t->shape[axis] == 0)
            return 0;
        last += (t->shape[axis] - 1) * t->strides[axis];
    }
    return last + 1;
}

static inline size_t tensor_bytes(const pumice_tensor *t)
{
    return (size_t)(tensor_span(t) * dtype_size(t->dtype));
}

static inline int64_t tensor_offset(const pumice_tensor *t, const int64_t *index)
{
    int64_t offset = 0;
    for (int axis = 0; axis < t->rank; axis++)
        offset += index[axis] * t->strides[axis];
    return offset;
}

static inline double tensor_load(const pumice_tensor *t, const int64_t *index)
{
    return element_load(t->data, t->dtype, tensor_offset(t, index));
}

/* The index of element number `position`, counting with the last axis fastest. */
void tensor_index(const pumice_tensor *t, int64_t position, int64_t *index);

/* Gives it strides without gaps. `order` lists the axes from slowest to fastest; NULL is 0, 1, 2, ... */
void tensor_make_dense(pumice_tensor *t, const int *order);
void tensor_make_channels_last(pumice_tensor *t);

/* Lists its axes from the largest stride to the smallest. */
void tensor_axis_order(const pumice_tensor *t, int *order);

bool tensor_same_shape(const pumice_tensor *a, const pumice_tensor *b);

/* Whether each index names the same element in both. */
bool tensor_same_elements(const pumice_tensor *a, const pumice_tensor *b);

/* For tensors with storage. False only if they certainly share no byte. */
bool tensor_may_overlap(const pumice_tensor *a, const pumice_tensor *b);

/* False only if every index certainly has an element of its own. */
bool tensor_may_repeat(const pumice_tensor *t);

/* Broadcasts `t` to the shape of `like`, as NumPy does. False, with `t` unchanged, if it cannot be. */
bool tensor_expand(pumice_tensor *t, const pumice_tensor *like);

/* "[2, 3]", for messages: `shape_text(t).text`. */
typedef struct shape_string {
    char text[PUMICE_MAX_RANK * 22 + 3];
} shape_string;
shape_string shape_text(const pumice_tensor *t);

#endif
