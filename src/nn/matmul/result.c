/* Recognising the epilogues that kernels apply in registers, and running all the others. */
#include "nn/matmul/result.h"

#include "base/size.h"
#include "op/tensor.h"
#include "runtime/cpu/isa.h"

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
    affine_program parts;
    if (!program_is_affine(&n->epilogue, &parts))
        return false;
    form->finish.low = parts.low;
    form->finish.high = parts.high;
    for (int i = 1; i >= 0; i--)
        if (parts.addends[i] >= 0 && !match_addend(n, parts.addends[i], form))
            return false;
    if (parts.scale < 0)
        return true;
    const pumice_tensor *scale = &node_operands(n)[parts.scale];
    int64_t stride = 0;
    form->scale = parts.scale;
    form->finish.scale_dtype = scale->dtype;
    return is_matrix(scale, form->column_axis, &stride) && stride == 0;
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
                   .is_distant = tensor_count(&n->output) * dtype_size(n->output.dtype) > 6 * cpu.l2_bytes}};
    form->simple = n->inputs[0].dtype != PUMICE_F64 &&
                   is_matrix(&n->output, column_axis, &form->finish.output_stride) && match(n, form);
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
