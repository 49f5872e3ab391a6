/* A window of one tap on channels-first tensors, as the matmul of the weights with each image. Nothing is
 * transposed. */
#include "nn/conv/conv.h"
#include "nn/matmul/engine.h"
#include "nn/matmul/matmul.h"
#include "op/tensor.h"

/* Sees `t`, [N, C, spatial...], as [N, C, pixels]. False if its pixels are not evenly spaced. */
static bool flatten_pixels(pumice_tensor *t)
{
    pumice_tensor plane = *t;
    plane.shape[0] = plane.shape[1] = 1;
    int64_t stride = 0;
    if (!rows_are_even(&plane, 1, &stride))
        return false;
    t->rank = 3;
    t->shape[2] = tensor_count(&plane);
    t->strides[2] = stride;
    return true;
}

static bool as_matmul(const node *n, node *m)
{
    const conv_settings *o = NODE_ATTRIBUTES(const conv_settings, n);
    bool plain = o->groups == 1;
    for (int axis = 0; axis < n->output.rank - 2; axis++)
        plain &= n->inputs[1].shape[2 + axis] == 1 && o->stride[axis] == 1 && o->pad_before[axis] == 0 &&
                 o->pad_after[axis] == 0;
    if (!plain || n->output.strides[1] == 1)
        return false;
    *m = *n;
    m->op = &matmul_op;
    m->inputs[0] = n->inputs[1];
    m->inputs[0].rank = 2;
    m->inputs[1] = n->inputs[0];
    m->inputs[1].constant = false;
    for (int i = 1; i < n->input_count; i++)
        plain &= flatten_pixels(&m->inputs[i]);
    return plain && flatten_pixels(&m->output) && m->inputs[1].strides[2] == 1 && m->output.strides[2] == 1;
}

/* Matmul's tiled solvers share their functions, and take their engine from this row. */
static const char *prepare(const node *n, solution *s)
{
    node m;
    if (!as_matmul(n, &m))
        return "it needs a window and stride of one, one group, no padding, and channels first";
    return matmul_fma.prepare(&m, s);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    node m;
    (void)as_matmul(n, &m);
    return matmul_fma.run(stream, &m, s, packed, workspace);
}

const solver conv_planar = {"planar", ENGINE_F32, false, prepare, NULL, run, NULL};
const solver conv_planar_bf16 = {"planar-bf16", ENGINE_BF16, false, prepare, NULL, run, NULL};
const solver conv_planar_amx_bf16 = {"planar-amx", ENGINE_AMX_BF16, false, prepare, NULL, run, NULL};
