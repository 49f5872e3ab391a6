/* Matmul by cuBLASLt, where it is installed. It sees matrices by columns, so it is asked for Bᵀ Aᵀ. */
#include "runtime/gpu/cublaslt.h"
#include "base/status.h"
#include "nn/matmul/matmul.h"
#include "nn/matmul/result.h"
#include "nn/matmul/tiles.h"
#include "op/tensor.h"

/* It adds the terms of a sum one after another, which beyond these would leave the bounds. */
static int64_t most_terms(pumice_dtype dtype, pumice_dtype output)
{
    return dtype == PUMICE_F32                                ? 1 << 12
           : dtype_size(dtype) == 2 && dtype_size(output) > 2 ? 1 << 9
                                                              : 1 << 16;
}

/* Loading the library takes a good part of a second, which only large products repay. */
#define FEWEST_FLOPS 1e9

/* The matrix with `inner` and `outer` extents, as cuBLASLt can take it. */
static bool take_matrix(int64_t inner, int64_t inner_stride, int64_t outer, int64_t outer_stride,
                        lt_matrix *m)
{
    m->transposed = inner > 1 && inner_stride != 1;
    if (m->transposed && outer > 1 && outer_stride != 1)
        return false;
    m->rows = m->transposed ? outer : inner;
    m->columns = m->transposed ? inner : outer;
    m->pitch = m->columns == 1 ? m->rows : m->transposed ? inner_stride : outer_stride;
    return m->pitch >= m->rows && m->pitch <= INT32_MAX && m->columns <= INT32_MAX;
}

typedef struct lt_state {
    lt_product product;
    bool direct; /* it writes the output itself, and not sums that an epilogue then finishes */
} lt_state;

static const char *describe(const node *n, lt_state *state)
{
    const pumice_tensor *y = &n->output;
    const pumice_dtype dtype = n->inputs[0].dtype;
    matmul_problem m;
    loop_nest batches;
    matmul_describe(n, &m);
    matmul_batch_loops(n, &batches);
    if (m.depth == 0 || m.depth > most_terms(dtype, y->dtype))
        return "its sums would be empty, or too long to stay accurate";
    lt_product *p = &state->product;
    *p = (lt_product){.batches = m.batches};
    if ((m.batches > 1 && batches.depth > 1) || m.batches > UINT16_MAX || m.rows > INT32_MAX ||
        !take_matrix(m.columns, m.b_column_stride, m.depth, m.b_depth_stride, &p->first) ||
        !take_matrix(m.depth, m.a_depth_stride, m.rows, m.a_row_stride, &p->second))
        return "it cannot describe these strides or extents";
    p->first.dtype = p->second.dtype = dtype;
    p->first.batch_stride = m.batches > 1 ? batches.loops[0].strides[1] : 0;
    p->second.batch_stride = m.batches > 1 ? batches.loops[0].strides[0] : 0;

    int64_t pitch = 0;
    state->direct = n->epilogue.count == 0 && y->dtype == dtype && y->strides[y->rank - 1] == 1 &&
                    rows_are_even(y, y->rank - 1, &pitch) && pitch >= m.columns && pitch <= INT32_MAX;
    pitch = state->direct ? pitch : slices_pitch(m.columns);
    p->result = (lt_matrix){.dtype = state->direct || dtype == PUMICE_F64 ? dtype : PUMICE_F32,
                            .rows = m.columns,
                            .columns = m.rows,
                            .pitch = pitch,
                            .batch_stride = m.rows * pitch};
    return NULL;
}

static const char *prepare(const node *n, solution *s)
{
    lt_state *state = SOLUTION_STATE(lt_state, s);
    if (!FAMILY_IS_NVIDIA(s->gpu->family) ||
        (s->gpu->family != FAMILY_AMPERE && n->inputs[0].dtype == PUMICE_BF16))
        return "it does not serve this type on this chip";
    if (node_flops(n) < FEWEST_FLOPS && !s->forced)
        return "the product is small";
    const char *declined = describe(n, state);
    if (declined != NULL)
        return declined;
    if (!cublaslt_is_present())
        return "libcublasLt was not found";

    const lt_product *p = &state->product;
    const double sums =
        (double)p->batches * (double)p->result.batch_stride * (double)dtype_size(p->result.dtype);
    const tile_problem same = {p->first.dtype,
                               n->output.dtype,
                               READS_PLAIN,
                               false,
                               p->batches,
                               p->result.columns,
                               p->result.rows,
                               n->inputs[0].shape[n->inputs[0].rank - 1],
                               1};
    s->workspace_bytes = (size_t)max64(LT_WORKSPACE_BYTES + (state->direct ? 0 : (int64_t)sums),
                                       (int64_t)tiles_workspace(s->gpu, &same));
    s->seconds = 0.7 * tiles_seconds(s->gpu, &same) +
                 (state->direct ? 0 : GPU_LAUNCH_SECONDS + gpu_memory_seconds(s->gpu, 2 * sums));
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed;
    const lt_state *state = SOLUTION_STATE(const lt_state, s);
    lt_product p = state->product;
    p.first.data = n->inputs[1].data;
    p.second.data = n->inputs[0].data;
    p.result.data = state->direct ? n->output.data : (char *)workspace + LT_WORKSPACE_BYTES;
    const pumice_status status = cublaslt_multiply(stream, &p, workspace);
    if (status == PUMICE_UNSUPPORTED && !s->forced) {
        solution own = {.solver = &matmul_gpu_in_place, .gpu = s->gpu};
        (void)own.solver->prepare(n, &own);
        return own.solver->run(stream, n, &own, NULL, workspace);
    }
    if (status != PUMICE_OK || state->direct)
        return status;
    program_form form;
    epilogue e;
    epilogue_describe(n, n->output.rank - 1, &form, &e);
    const gpu_kernel finisher = slices_kernel(&form, p.result.dtype);
    return slices_launch(stream, &finisher, &e, p.result.data, 1, p.batches * p.result.columns,
                         p.result.rows);
}

const solver matmul_cublaslt = {.name = "cublaslt", .prepare = prepare, .run = run};
