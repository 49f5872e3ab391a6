/* A pointwise program as the source and the arguments of a GPU kernel. */
#include "nn/pointwise/generate.h"
#include "base/size.h"
#include "base/status.h"
#include "op/tensor.h"

#include <math.h>
#include <string.h>

_Static_assert(TYPE_F32 == PUMICE_F32 && TYPE_F64 == PUMICE_F64 && TYPE_F16 == PUMICE_F16 &&
                   TYPE_BF16 == PUMICE_BF16 && TENSORS == NODE_MAX_INPUTS + 1 &&
                   NEST_LEVELS == PUMICE_MAX_RANK,
               "kernels/layout.h repeats these");

/* A step reads at most two constants, or it would have been folded into one. */
_Static_assert(3 * PROGRAM_CONSTANTS >= 2 * PROGRAM_MAX_STEPS, "every constant has a place");

void kernel_take_program(gpu_kernel *kernel, const program_form *form)
{
    kernel->detail = form;
    digest_add(&kernel->detail_digest, form, sizeof *form);
}

void program_write(const gpu_kernel *kernel, FILE *source)
{
    const program_form *form = kernel->detail;
    fprintf(source,
            "#define REAL %d\n#define OUTPUT_BYTES %d\n#define VECTOR %d\n#define TENSORS %d\n#define "
            "TENSOR_TYPES",
            form->real, TYPE_BYTES(form->types[0]), VECTOR_FOR(form->types[0]), form->tensor_count);
    for (int t = 0; t < form->tensor_count; t++)
        fprintf(source, " %d,", form->types[t]);
    fputs("\n#include \"nn/pointwise/kernels/epilogue.h\"\n"
          "ALWAYS_INLINE real program_value(real result, const real *operands, const real *constants)\n{\n",
          source);
    for (int i = 0; i < form->step_count; i++) {
        const int code = form->steps[i].code;
        const uint8_t *args = form->steps[i].args;
        fprintf(source, "    const real s%d = ", i);
        if (code == STEP_RESULT)
            fputs("result;\n", source);
        else if (step_arity(code) == 0)
            fprintf(source, "%s[%d];\n", code == STEP_OPERAND ? "operands" : "constants", args[0]);
        else
            fprintf(source, "STEP(%d, s%d, s%d, s%d); // %s\n", code, args[0], args[1], args[2],
                    step_names[code]);
    }
    if (form->step_count > 0)
        fprintf(source, "    return s%d;\n}\n", form->step_count - 1);
    else
        fputs("    return result;\n}\n", source);
}

void program_name(const gpu_kernel *kernel, FILE *text)
{
    const program_form *form = kernel->detail;
    const program_form usual = epilogue_usual_form(form->types[0]);
    if (memcmp(form, &usual, sizeof usual) != 0)
        fprintf(text, "_%08" PRIx32, (uint32_t)kernel->detail_digest.low);
}

void program_describe(const program *code, bool wide, int count, const pumice_tensor *const *tensors,
                      program_form *form, epilogue *e)
{
    *form = (program_form){.tensor_count = (uint8_t)count, .step_count = (uint8_t)code->count};
    for (int t = 0; t < count; t++) {
        form->types[t] = (uint8_t)tensors[t]->dtype;
        wide |= tensors[t]->dtype == PUMICE_F64;
    }
    form->real = wide ? TYPE_F64 : TYPE_F32;
    uint8_t constants = 0;
    for (int i = 0; i < code->count; i++) {
        const program_step *step = &code->steps[i];
        form->steps[i].code = step->code;
        memcpy(form->steps[i].args, step->args, sizeof step->args);
        if (step->code != STEP_CONSTANT)
            continue;
        if (wide)
            e->constants.f64[constants] = step->constant;
        else
            e->constants.f32[constants] = (float)step->constant;
        form->steps[i].args[0] = constants++;
    }
}

void nest_describe(const loop_nest *loops, row_loops *rows, operand *operands)
{
    rows->depth = max64(loops->depth, 1);
    for (int level = 0; level < loops->depth; level++) {
        const loop *l = &loops->loops[loops->depth - 1 - level];
        if (level + 1 < loops->depth)
            rows->extents[level] = divider_of(l->extent);
        for (int t = 0; t < loops->tensor_count; t++)
            operands[t].strides[level] = l->strides[t];
    }
}

/* min(max(result * a + b + c, low), high), in which an operand may be absent. f64 has the empty program. */
program_form epilogue_usual_form(pumice_dtype dtype)
{
    if (dtype == PUMICE_F64)
        return (program_form){.real = TYPE_F64, .tensor_count = 1, .types = {TYPE_F64}};
    return (program_form){.real = TYPE_F32,
                          .tensor_count = 4,
                          .step_count = 11,
                          .types = {(uint8_t)dtype, TYPE_ANY, TYPE_ANY, TYPE_ANY},
                          .steps = {{STEP_RESULT, {0}},
                                    {STEP_OPERAND, {0}},
                                    {STEP_MULTIPLY, {0, 1}},
                                    {STEP_OPERAND, {1}},
                                    {STEP_ADD, {2, 3}},
                                    {STEP_OPERAND, {2}},
                                    {STEP_ADD, {4, 5}},
                                    {STEP_CONSTANT, {0}},
                                    {STEP_MAX, {6, 7}},
                                    {STEP_CONSTANT, {1}},
                                    {STEP_MIN, {8, 9}}}};
}

void epilogue_describe(const node *n, int column_axis, program_form *form, epilogue *e)
{
    static const pumice_tensor absent;
    const pumice_tensor *tensors[TENSORS] = {&n->output};
    int count = 1;
    for (; count <= node_operand_count(n); count++)
        tensors[count] = &node_operands(n)[count - 1];
    program_describe(&n->epilogue, n->inputs[0].dtype == PUMICE_F64, count, tensors, form, e);

    affine_program usual;
    if (form->real == TYPE_F32 && program_is_affine(&n->epilogue, &usual)) {
        *form = epilogue_usual_form(n->output.dtype);
        const int numbers[] = {usual.scale, usual.addends[0], usual.addends[1]};
        for (count = 1; count <= COUNT_OF(numbers); count++)
            tensors[count] = numbers[count - 1] >= 0 ? &node_operands(n)[numbers[count - 1]] : &absent;
        e->constants.f32[0] = usual.low;
        e->constants.f32[1] = usual.high;
    }
    for (int t = 0; t < count; t++) {
        e->tensors[t] = operand_of(tensors[t], tensors[t]->strides[column_axis]);
        e->tensors[t].otherwise = t == 1 ? 1 : -0.0F;
    }
    loop_nest rows;
    loops_make_in_order(count, tensors, ~(1U << column_axis), NULL, &rows);
    nest_describe(&rows, &e->rows, e->tensors);
}
