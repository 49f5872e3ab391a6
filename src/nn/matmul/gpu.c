/* Matmul on a GPU's tiles. */
#include "base/status.h"
#include "nn/matmul/matmul.h"
#include "nn/matmul/tiles.h"
#include "op/tensor.h"

/* An operand that would be gathered is first copied into chunks, if each element is then used this often. */
enum { USES_THAT_PAY = 256 };

typedef struct matmul_state {
    tile_problem tiles;
    size_t a_bytes; /* of A's copy, which leads the workspace; 0 if it is read in place */
} matmul_state;

static const char *prepare(const node *n, solution *s)
{
    const pumice_tensor *a = &n->inputs[0];
    const pumice_tensor *b = &n->inputs[1];
    matmul_problem m;
    matmul_describe(n, &m);
    matmul_state *state = SOLUTION_STATE(matmul_state, s);
    *state = (matmul_state){
        .tiles = {a->dtype, n->output.dtype, READS_PLAIN, false, m.batches, m.rows, m.columns, m.depth, 1}};
    tile_problem *tiles = &state->tiles;
    const bool may_copy = s->solver == &matmul_gpu_tiled;
    if (!lies_in_chunks(a, a->rank - 1)) {
        const pumice_tensor copy = chunked_like(a, a->rank - 1, NULL);
        tiles->gathers = !may_copy || m.columns < USES_THAT_PAY;
        state->a_bytes = tiles->gathers ? 0 : whole_lines(tensor_bytes(&copy));
    }
    const bool along = lies_in_chunks(b, b->rank - 2);
    const bool in_chunks = along || lies_in_chunks(b, b->rank - 1);
    if (may_copy && (b->constant || (!in_chunks && m.rows >= USES_THAT_PAY))) {
        const pumice_tensor copy = chunked_like(b, b->rank - 2, NULL);
        s->packed_bytes = tensor_bytes(&copy);
    } else {
        tiles->gathers |= !in_chunks;
        tiles->reads = !along && m.b_column_stride == 1 ? READS_B_ACROSS : READS_PLAIN;
    }
    s->workspace_bytes = state->a_bytes + tiles_workspace(s->gpu, tiles);
    s->seconds = tiles_seconds(s->gpu, tiles);
    return NULL;
}

static pumice_status pack(pumice_stream *stream, const node *n, const solution *s, void *packed)
{
    (void)s;
    return chunked_copy(stream, &n->inputs[1], n->inputs[1].rank - 2, packed);
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    const matmul_state *state = SOLUTION_STATE(const matmul_state, s);
    node read = *n; /* with the operands that the kernel reads */
    pumice_tensor *a = &read.inputs[0];
    pumice_tensor *b = &read.inputs[1];
    if (state->a_bytes > 0) {
        TRY(chunked_copy(stream, a, a->rank - 1, workspace));
        *a = chunked_like(a, a->rank - 1, workspace);
    }
    if (s->packed_bytes > 0)
        *b = chunked_like(b, b->rank - 2, packed);

    matmul_problem m;
    matmul_describe(&read, &m);
    tile_problem tiles = state->tiles;
    tiles.batches = m.batches;
    tiles.rows = m.rows;
    product_arguments p = {.a_row_stride = m.a_row_stride,
                           .a_depth_stride = m.a_depth_stride,
                           .b_column_stride = m.b_column_stride,
                           .b_depth_stride = m.b_depth_stride,
                           .inputs = {operand_of(a, 0), operand_of(b, 0)},
                           .batch_rows = m.rows};
    loop_nest batches;
    matmul_batch_loops(&read, &batches);
    nest_describe(&batches, &p.batches, p.inputs);
    return tiles_launch(stream, n, n->output.rank - 1, &tiles, &p, (char *)workspace + state->a_bytes);
}

static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    TRY(tiles_list_kernels(gpu, READS_PLAIN, batch));
    return tiles_list_kernels(gpu, READS_B_ACROSS, batch);
}

const solver matmul_gpu_tiled = {
    .name = "tiled", .prepare = prepare, .pack = pack, .run = run, .list_kernels = list_kernels};
const solver matmul_gpu_in_place = {.name = "tiled", .prepare = prepare, .run = run};
