/* Softmax on a GPU. */
#include "nn/reduce/gpu.h"

#include "nn/softmax/softmax.h"

static const gpu_template softmax_template = {"nn/softmax/kernels/softmax.h", {"ELEMENT"}, fold_name, NULL};

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    const softmax_attributes *what = NODE_ATTRIBUTES(const softmax_attributes, n);
    lines_arguments p;
    lines_describe(s->gpu, n->inputs, &n->output, 1U << what->axis, &p);
    p.logarithm = what->logarithm;
    const gpu_kernel kernel = fold_kernel(&softmax_template, n->inputs[0].dtype);
    return lines_launch(stream, &kernel, &p);
}

static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    (void)gpu;
    return fold_list_kernels(&softmax_template, batch);
}

const solver softmax_gpu_solver = {
    .name = "vector", .prepare = fold_prepare, .run = run, .list_kernels = list_kernels};
