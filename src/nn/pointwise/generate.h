/* A pointwise program as the source and the arguments of a GPU kernel. */
#ifndef SRC_NN_POINTWISE_GENERATE_H
#define SRC_NN_POINTWISE_GENERATE_H

#include "nn/pointwise/kernels/layout.h"
#include "nn/pointwise/loops.h"
#include "runtime/gpu/kernel.h"

/* A program as far as its source depends on it. Its constants are arguments. */
typedef struct program_form {
    uint8_t real, tensor_count, step_count;
    uint8_t types[TENSORS];
    struct {
        uint8_t code, args[3]; /* a constant's first is its number */
    } steps[PROGRAM_MAX_STEPS];
} program_form;

/* Fills in the form and the constants. `tensors` are the output and the operands. Arithmetic is in f64 if one
 * of them is, or if `wide` is set. */
void program_describe(const program *code, bool wide, int count, const pumice_tensor *const *tensors,
                      program_form *form, epilogue *e);

/* Makes `kernel` one of a template whose `write` is program_write. It refers to `form`. */
void kernel_take_program(gpu_kernel *kernel, const program_form *form);
void program_write(const gpu_kernel *kernel, FILE *source);

/* Ends a kernel's name with what tells its program from the usual one. */
void program_name(const gpu_kernel *kernel, FILE *text);

/* The form and arguments of the epilogue of a node whose output is seen as a matrix: `column_axis` gives the
 * columns, and the other axes, in order, the rows. */
void epilogue_describe(const node *n, int column_axis, program_form *form, epilogue *e);

/* The one form that serves no epilogue, a bias, batch norm, a residual and a clamp. */
program_form epilogue_usual_form(pumice_dtype dtype);

/* Turns loops into a kernel's nest, and each tensor's strides in them into those of operands[t]. */
void nest_describe(const loop_nest *loops, row_loops *rows, operand *operands);

static inline operand operand_of(const pumice_tensor *t, int64_t column_stride)
{
    return (operand){.data = t->data, .type = t->dtype, .column_stride = column_stride};
}

#endif
