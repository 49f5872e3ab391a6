/* Running pointwise programs on a GPU, and the solver that does. */
#include "nn/pointwise/gpu.h"

#include "base/status.h"
#include "nn/pointwise/pointwise.h"
#include "op/tensor.h"

/* Where an input is transposed, a block takes a patch this many vectors wide, so that both sides use whole
 * cache lines. */
enum { THREADS = 256, PATCH_VECTORS = 8 };

static const program identity = {.count = 1, .steps = {{.code = STEP_OPERAND}}};

static bool is_copy(const program_form *form)
{
    return form->tensor_count == 2 && form->step_count == 1 && form->steps[0].code == STEP_OPERAND;
}

static const char *type_name(int type)
{
    return type == TYPE_BITS16 ? "bits16" : pumice_dtype_name(type);
}

static void name_kernel(const gpu_kernel *kernel, FILE *text)
{
    const program_form *form = kernel->detail;
    if (kernel->settings[0] == 0 && is_copy(form)) {
        fprintf(text, "copy_%s_to_%s", type_name(form->types[1]), type_name(form->types[0]));
        return;
    }
    if (kernel->settings[0] != 0)
        fprintf(text, "sum_%s_slices_to_%s", type_name(kernel->settings[0]), type_name(form->types[0]));
    else
        fprintf(text, "pointwise_%s", type_name(form->types[0]));
    program_name(kernel, text);
}

gpu_kernel slices_kernel(const program_form *form, pumice_dtype sums)
{
    static const gpu_template from = {
        "nn/pointwise/kernels/pointwise.h", {"PARTIALS"}, name_kernel, program_write};
    gpu_kernel kernel = {.from = &from, .threads = THREADS, .settings = {sums}};
    kernel_take_program(&kernel, form);
    return kernel;
}

/* A copy within one type keeps every bit, which converting a NaN might not. */
static gpu_kernel pointwise_kernel(program_form *form)
{
    if (is_copy(form) && form->types[0] == form->types[1] && TYPE_BYTES(form->types[0]) == 2)
        form->types[0] = form->types[1] = TYPE_BITS16;
    return slices_kernel(form, PUMICE_NO_DTYPE);
}

static pumice_status launch(pumice_stream *stream, const gpu_kernel *kernel, int64_t rows, int64_t columns,
                            bool in_patches, pointwise_arguments *p)
{
    const int64_t vectors = ceil_div(columns, VECTOR_FOR(((const program_form *)kernel->detail)->types[0]));
    const int64_t width = in_patches ? min64(vectors, PATCH_VECTORS) : vectors;
    p->items = rows * round_up(vectors, width);
    p->columns = columns;
    p->width = divider_of(width);
    p->rows = divider_of(rows);
    return gpu_launch(stream, kernel, ceil_div(p->items, THREADS), p);
}

pumice_status slices_launch(pumice_stream *stream, const gpu_kernel *kernel, const epilogue *e,
                            const void *partials, int64_t slices, int64_t rows, int64_t columns)
{
    pointwise_arguments p = {.partials = partials, .slices = slices, .pitch = slices_pitch(columns), .e = *e};
    return launch(stream, kernel, rows, columns, e->tensors[0].column_stride > 1, &p);
}

pumice_status program_launch(pumice_stream *stream, const program *code, int operand_count,
                             const pumice_tensor *operands, const pumice_tensor *output)
{
    if (tensor_count(output) == 0)
        return PUMICE_OK;
    const pumice_tensor *tensors[TENSORS] = {output};
    for (int i = 0; i < operand_count; i++)
        tensors[1 + i] = &operands[i];
    program_form form;
    pointwise_arguments p = {0};
    program_describe(code, false, 1 + operand_count, tensors, &form, &p.e);

    loop_nest rows;
    loops_make(1 + operand_count, tensors, ALL_AXES, &rows);
    const loop columns = loops_take_innermost(&rows);
    const int transposed = loops_transposed_level(&rows, &columns);
    if (transposed >= 0) {
        const loop down = loops_take(&rows, transposed);
        rows.loops[rows.depth++] = down;
    }
    for (int t = 0; t <= operand_count; t++)
        p.e.tensors[t] = operand_of(tensors[t], columns.strides[t]);
    nest_describe(&rows, &p.e.rows, p.e.tensors);
    const gpu_kernel kernel = pointwise_kernel(&form);
    return launch(stream, &kernel, loops_count(&rows), columns.extent, transposed >= 0, &p);
}

pumice_status copy_launch(pumice_stream *stream, const pumice_tensor *from, const pumice_tensor *to)
{
    return program_launch(stream, &identity, 1, from, to);
}

static const char *prepare(const node *n, solution *s)
{
    s->seconds = GPU_LAUNCH_SECONDS + gpu_memory_seconds(s->gpu, 8 * (double)tensor_count(&n->output));
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)s, (void)packed, (void)workspace;
    return program_launch(stream, &n->epilogue, n->input_count, n->inputs, &n->output);
}

/* The copies within a type, and to and from f32. */
static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    (void)gpu;
    for (pumice_dtype from = PUMICE_F32; from <= PUMICE_BF16; from++) {
        for (pumice_dtype to = PUMICE_F32; to <= PUMICE_BF16; to++) {
            if (from != to && from != PUMICE_F32 && to != PUMICE_F32)
                continue;
            const pumice_tensor *tensors[] = {&(pumice_tensor){.dtype = to}, &(pumice_tensor){.dtype = from}};
            program_form form;
            program_describe(&identity, false, COUNT_OF(tensors), tensors, &form, &(epilogue){0});
            const gpu_kernel kernel = pointwise_kernel(&form);
            TRY(gpu_batch_add(batch, 1, &kernel));
        }
    }
    return PUMICE_OK;
}

static const solver generated_solver = {
    .name = "generated", .prepare = prepare, .run = run, .list_kernels = list_kernels};
const solver *const pointwise_gpu_solvers[] = {&generated_solver, NULL};
