/* Matmul: its checks, its shape rule and its reference. */
#include "nn/matmul/matmul.h"

#include "base/size.h"
#include "base/status.h"
#include "nn/matmul/result.h"
#include "op/tensor.h"

#include <math.h>
#include <pumice/matmul.h>
#include <stdio.h>

/* The extent of `t` along the batch axis that is `back` axes before its matrices. */
static int64_t batch_extent(const pumice_tensor *t, int back)
{
    return back < t->rank - 2 ? t->shape[t->rank - 3 - back] : 1;
}

/* Its stride there; zero where it is broadcast. */
static int64_t batch_stride(const pumice_tensor *t, int back)
{
    return batch_extent(t, back) > 1 ? t->strides[t->rank - 3 - back] : 0;
}

static pumice_status infer(const node *n, pumice_tensor *y)
{
    const pumice_tensor *a = &n->inputs[0];
    const pumice_tensor *b = &n->inputs[1];
    if (a->rank < 2 || b->rank < 2)
        return fail(PUMICE_INVALID, "matmul: a has shape %s and b has %s; each needs at least two axes",
                    shape_text(a).text, shape_text(b).text);
    if (a->dtype != b->dtype)
        return fail(PUMICE_INVALID, "matmul: a is %s but b is %s", pumice_dtype_name(a->dtype),
                    pumice_dtype_name(b->dtype));
    if (a->shape[a->rank - 1] != b->shape[b->rank - 2])
        return fail(PUMICE_INVALID,
                    "matmul: the columns of a, of shape %s, do not match the rows of b, of shape %s",
                    shape_text(a).text, shape_text(b).text);
    y->dtype = a->dtype;
    y->rank = a->rank > b->rank ? a->rank : b->rank;
    y->shape[y->rank - 2] = a->shape[a->rank - 2];
    y->shape[y->rank - 1] = b->shape[b->rank - 1];
    for (int back = 0; back < y->rank - 2; back++) {
        const int64_t in_a = batch_extent(a, back);
        const int64_t in_b = batch_extent(b, back);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return fail(PUMICE_INVALID,
                        "matmul: the leading axes of a, of shape %s, and b, of shape %s, do not broadcast",
                        shape_text(a).text, shape_text(b).text);
        y->shape[y->rank - 3 - back] = in_a == 1 ? in_b : in_a;
    }
    return PUMICE_OK;
}

static double reference(const node *n, const int64_t *index, double *magnitude)
{
    const pumice_tensor *a = &n->inputs[0];
    const pumice_tensor *b = &n->inputs[1];
    const int rank = n->output.rank;
    int64_t in_a = index[rank - 2] * a->strides[a->rank - 2];
    int64_t in_b = index[rank - 1] * b->strides[b->rank - 1];
    for (int back = 0; back < rank - 2; back++) {
        in_a += index[rank - 3 - back] * batch_stride(a, back);
        in_b += index[rank - 3 - back] * batch_stride(b, back);
    }
    reference_sum sum = {0};
    reference_dot(&sum, a, in_a, a->strides[a->rank - 1], b, in_b, b->strides[b->rank - 2],
                  a->shape[a->rank - 1]);
    *magnitude = sum.magnitude;
    return sum.value;
}

ALWAYS_INLINE void dot_as(pumice_dtype a_dtype, pumice_dtype b_dtype, reference_sum *sum, const void *a,
                          int64_t a_stride, const void *b, int64_t b_stride, int64_t count)
{
    enum { BLOCK = 256 }; /* so that the reference of a long f64 sum stays well inside f64's bound */
    for (int64_t start = 0; start < count; start += BLOCK) {
        double value = 0;
        double magnitude = 0;
        for (int64_t k = start; k < min64(count, start + BLOCK); k++) {
            const double term =
                element_load(a, a_dtype, k * a_stride) * element_load(b, b_dtype, k * b_stride);
            value += term;
            magnitude += fabs(term);
        }
        sum->value += value;
        sum->magnitude += magnitude;
    }
}

void reference_dot(reference_sum *sum, const pumice_tensor *a, int64_t a_offset, int64_t a_stride,
                   const pumice_tensor *b, int64_t b_offset, int64_t b_stride, int64_t count)
{
    if (count == 0)
        return;
    const void *in_a = element_at(a->data, a->dtype, a_offset);
    const void *in_b = element_at(b->data, b->dtype, b_offset);
    if (a->dtype == PUMICE_F64 &&
        b->dtype == PUMICE_F32) /* what verifying an f32 network spends its time on */
        dot_as(PUMICE_F64, PUMICE_F32, sum, in_a, a_stride, in_b, b_stride, count);
    else
        dot_as(a->dtype, b->dtype, sum, in_a, a_stride, in_b, b_stride, count);
}

static double flops(const node *n)
{
    return 2 * (double)tensor_count(&n->output) * (double)n->inputs[0].shape[n->inputs[0].rank - 1];
}

const op_row matmul_op = {
    .name = "matmul",
    .input_names = (const char *const[]){"a", "b"},
    .layout = LAYOUT_DENSE,
    .takes_epilogue = true,
    .packs_input_1 = true,
    .infer = infer,
    .reference = reference,
    .flops = flops,
    .solvers = (const solver *const[]){&matmul_amx_bf16, &matmul_amx_split, &matmul_bf16, &matmul_fma,
                                       &matmul_dot, &matmul_axpy, NULL},
    .gpu_solvers = (const solver *const[]){&matmul_gpu_tiled, &matmul_cublaslt, NULL},
};

pumice_status pumice_matmul(pumice_stream *stream, const pumice_tensor *a, const pumice_tensor *b,
                            const pumice_tensor *bias, const pumice_epilogue *epilogue, pumice_tensor *y)
{
    node n;
    node_init(&n, &matmul_op);
    TRY(node_add_input(&n, a));
    TRY(node_add_input(&n, b));
    TRY(node_set_epilogue(&n, bias, epilogue));
    return op_submit(stream, &n, y);
}

static int64_t stride_or_one(const pumice_tensor *t, int axis)
{
    return t->shape[axis] > 1 ? t->strides[axis] : 1;
}

void matmul_describe(const node *n, matmul_problem *m)
{
    const pumice_tensor *a = &n->inputs[0];
    const pumice_tensor *b = &n->inputs[1];
    *m = (matmul_problem){.batches = 1,
                          .rows = a->shape[a->rank - 2],
                          .columns = b->shape[b->rank - 1],
                          .depth = a->shape[a->rank - 1],
                          .b_batches = 1,
                          .a_row_stride = stride_or_one(a, a->rank - 2),
                          .a_depth_stride = stride_or_one(a, a->rank - 1),
                          .b_depth_stride = stride_or_one(b, b->rank - 2),
                          .b_column_stride = stride_or_one(b, b->rank - 1)};
    int64_t a_batches = 1;
    for (int back = 0; back < n->output.rank - 2; back++) {
        m->batches *= batch_extent(&n->output, back);
        m->b_batches *= batch_stride(b, back) > 0 ? batch_extent(b, back) : 1;
        a_batches *= batch_extent(a, back);
    }
    int64_t stride = 0;
    if (m->batches > 1 && m->b_batches == 1 && a_batches == m->batches &&
        rows_are_even(a, a->rank - 1, &stride)) {
        m->rows *= m->batches;
        m->batches = 1;
        m->a_row_stride = stride;
    }
}

void matmul_batch_loops(const node *n, loop_nest *nest)
{
    pumice_tensor batches[2];
    for (int input = 0; input < 2; input++) {
        batches[input] = n->output;
        batches[input].rank -= 2;
        for (int back = 0; back < n->output.rank - 2; back++)
            batches[input].strides[n->output.rank - 3 - back] = batch_stride(&n->inputs[input], back);
    }
    loops_make_in_order(2, (const pumice_tensor *[]){&batches[0], &batches[1]}, ALL_AXES, NULL, nest);
}

int64_t matmul_batch_offset(const node *n, int input, int64_t batch)
{
    int64_t offset = 0;
    for (int back = 0; batch > 0; batch /= batch_extent(&n->output, back++))
        offset += batch % batch_extent(&n->output, back) * batch_stride(&n->inputs[input], back);
    return offset;
}

int64_t matmul_b_batch(const node *n, int64_t batch)
{
    int64_t b_batch = 0;
    int64_t scale = 1;
    for (int back = 0; batch > 0; batch /= batch_extent(&n->output, back++)) {
        if (batch_stride(&n->inputs[1], back) > 0) {
            b_batch += batch % batch_extent(&n->output, back) * scale;
            scale *= batch_extent(&n->output, back);
        }
    }
    return b_batch;
}

int64_t matmul_b_offset(const node *n, int64_t b_batch)
{
    const pumice_tensor *b = &n->inputs[1];
    int64_t offset = 0;
    for (int back = 0; b_batch > 0; back++) {
        if (batch_stride(b, back) > 0) {
            offset += b_batch % batch_extent(b, back) * batch_stride(b, back);
            b_batch /= batch_extent(b, back);
        }
    }
    return offset;
}
