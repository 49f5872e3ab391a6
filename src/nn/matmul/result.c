/* Recognising the epilogues that kernels apply in registers, and running all the others. */
#include "nn/matmul/result.h"

#include "base/size.h"
#include "op/tensor.h"
#include "runtime/cpu/isa.h"

#include <math.h>

/* How many successive rows are evenly spaced, and by how many elements. */
static int64_t even_rows(const pumice_tensor *t, int column_axis, int64_t *stride)
{
    int64_t rows = 1;
    *stride = 0;
    for (int axis = t->rank - 1; axis >= 0; axis--) {
        if (axis == column_axis || t->shape[axis] == 1)
            continue;
        if (rows == 1)
            *stride = t->strides[axis];
        else if (t->strides[axis] != *stride * rows)
            break;
        rows *= t->shape[axis];
    }
    return rows;
}

bool rows_are_even(const pumice_tensor *t, int column_axis, int64_t *stride)
{
    return even_rows(t, column_axis, stride) * t->shape[column_axis] == tensor_count(t);
}

/* Whether a vector can load adjacent columns of any row. */
static bool is_matrix(const pumice_tensor *t, int column_axis, int64_t *stride_bytes)
{
    int64_t stride = 0;
    const bool even = rows_are_even(t, column_axis, &stride);
    *stride_bytes = stride * dtype_size(t->dtype);
    return even && t->dtype != PUMICE_F64 && (t->shape[column_axis] == 1 || t->strides[column_axis] == 1);
}

/* If `*step` is `code` applied to a leaf of kind `leaf`, returns that and moves to the other argument. */
static const program_step *peel(const program *p, const program_step **step, step_code code, step_code leaf)
{
    for (int side = 1; side >= 0 && (*step)->code == code; side--) {
        const program_step *argument = &p->steps[(*step)->args[side]];
        if (argument->code == leaf) {
            *step = &p->steps[(*step)->args[1 - side]];
            return argument;
        }
    }
    return NULL;
}

static bool match_addend(const node *n, int operand, result_form *form)
{
    const pumice_tensor *t = &node_operands(n)[operand];
    int64_t stride = 0;
    if (!is_matrix(t, form->column_axis, &stride))
        return false;
    if (stride == 0 && form->shift < 0) {
        form->shift = operand;
        form->finish.shift_dtype = t->dtype;
        return true;
    }
    if (form->residual >= 0 || t->dtype != n->output.dtype)
        return false;
    form->residual = operand;
    form->finish.residual_stride = stride;
    return true;
}

static bool match(const node *n, result_form *form)
{
    const program *p = &n->epilogue;
    const program_step *step = &p->steps[p->count - 1];
    finish *f = &form->finish;
    const program_step *leaf = peel(p, &step, STEP_MIN, STEP_CONSTANT);

    f->high = leaf != NULL ? (float)leaf->constant : f->high;
    leaf = peel(p, &step, STEP_MAX, STEP_CONSTANT);

    f->low = leaf != NULL ? (float)leaf->constant : f->low;
    while ((leaf = peel(p, &step, STEP_ADD, STEP_OPERAND)) != NULL)
        if (!match_addend(n, leaf->args[0], form))
            return false;
    leaf = peel(p, &step, STEP_MULTIPLY, STEP_OPERAND);
    if (leaf != NULL) {
        const pumice_tensor *scale = &node_operands(n)[leaf->args[0]];
        int64_t stride = 0;
        if (!is_matrix(scale, form->column_axis, &stride) || stride != 0)
            return false;
        form->scale = leaf->args[0];
        f->scale_dtype = scale->dtype;
    }
    return step->code == STEP_RESULT && !isnan(f->low) && !isnan(f->high);
}

void result_describe(const node *n, int column_axis, result_form *form)
{
    *form = (result_form){
        .column_axis = column_axis,
        .scale = -1,
        .shift = -1,
        .residual = -1,
        .finish = {.dtype = n->output.dtype,
                   .rounds_natively = cpu.bf16_dot && n->inputs[0].dtype == PUMICE_BF16,
                   .is_distant = tensor_count(&n->output) * dtype_size(n->output.dtype) > 6 * cpu.l2_bytes,
                   .low = -INFINITY,
                   .high = INFINITY}};
    form->simple = n->inputs[0].dtype != PUMICE_F64 &&
                   is_matrix(&n->output, column_axis, &form->finish.output_stride) &&
                   (n->epilogue.count == 0 || match(n, form));
}

void result_bind(const node *n, const result_form *form, finish *f)
{
    const pumice_tensor *operands = node_operands(n);
    *f = form->finish;
    f->output = n->output.data;
    f->scale = form->scale >= 0 ? operands[form->scale].data : NULL;
    f->shift = form->shift >= 0 ? operands[form->shift].data : NULL;
    f->residual = form->residual >= 0 ? operands[form->residual].data : NULL;
}

void result_store(const node *n, const result_form *form, const block *sums, int64_t row, int64_t column,
                  int64_t rows, int64_t columns)
{
    const int axis = form->column_axis;
    const int operands = node_operand_count(n);
    const pumice_tensor *tensors[NODE_MAX_INPUTS + 1];
    block blocks[NODE_MAX_INPUTS + 1];
    int64_t run = INT64_MAX; /* the tensors share a shape, so the shortest run divides the others */
    for (int i = 0; i <= operands; i++) {
        tensors[i] = i < operands ? &node_operands(n)[i] : &n->output;
        blocks[i].dtype = tensors[i]->dtype;
        blocks[i].column_stride = tensors[i]->strides[axis];
        run = min64(run, even_rows(tensors[i], axis, &blocks[i].row_stride));
    }
    pumice_tensor row_space = n->output;
    row_space.shape[axis] = 1;
    for (int64_t done = 0, count = 0; done < rows; done += count) {
        count = min64(rows - done, run - (row + done) % run);
        int64_t index[PUMICE_MAX_RANK];
        tensor_index(&row_space, row + done, index);
        index[axis] = column;
        for (int i = 0; i <= operands; i++)
            blocks[i].data =
                element_at(tensors[i]->data, tensors[i]->dtype, tensor_offset(tensors[i], index));
        block part = *sums;
        part.data = element_at(sums->data, sums->dtype, done * sums->row_stride);
        program_run_block(&n->epilogue, &part, operands, blocks, &blocks[operands], count, columns);
    }
}

void block_copy(const block *from, const block *to, int64_t rows, int64_t columns)
{
    program_run_block(&program_copy, from, 0, NULL, to, rows, columns);
}
