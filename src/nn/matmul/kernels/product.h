/* Matmul and implicit-GEMM convolution: a block makes TILE x TILE sums of elements of the type ELEMENT.
 *
 * The tile abstraction is three functions: tile_multiply adds one stage's products to a thread's SUMS sums,
 * and sum_row and sum_column say where in the tile each belongs. The second half of the sums lies TILE / 2
 * rows below the first. */
#include "nn/matmul/kernels/problem.h"

#if ELEMENT == TYPE_F64
typedef double sum;
#define SUM_TYPE TYPE_F64
#define SUM_FMA fma
#else
typedef float sum;
#define SUM_TYPE TYPE_F32
#define SUM_FMA fmaf
#endif

enum { SUMS = TILE * TILE / THREADS };

#include "nn/matmul/kernels/stage.h"

#if MATRIX
#include "nn/matmul/kernels/matrix.h"
#else
#include "nn/matmul/kernels/fma.h"
#endif

/* Sums are made in blocks, to stay accurate, unless inputs and output have 16 bits and so bounds that need
 * none. NVIDIA's matrix instructions truncate, so even their errors add up. */
enum { IN_BLOCKS = ELEMENT_BYTES > 2 || OUTPUT_BYTES > 2, BLOCK_STEPS = 128 / STEP_DEPTH };

/* Finished sums pass through shared memory, some rows at a time, so that threads store whole vectors. */
enum {
    PASS_ROWS = 64,
    PASS_SUMS = SUMS * PASS_ROWS / TILE,
    PASS_PITCH = TILE + 16 / sizeof(sum),
    TILE_VECTORS = TILE / VECTOR
};

typedef union shared_memory {
    chunk stages[STAGES][2][STAGE_CHUNKS];
    sum sums[PASS_ROWS][PASS_PITCH];
} shared_memory;

/* The first STAGES - 1 rounds only fill the pipeline. */
ALWAYS_INLINE void multiply_steps(const product_arguments *p, reader *r, int steps, shared_memory *shared,
                                  sum *sums)
{
    sum totals[SUMS];
    UNROLLED
    for (int i = 0; i < SUMS; i++)
        sums[i] = totals[i] = 0;
    int filling = 0;
    ROLLED
    for (int step = 1 - STAGES; step < steps; step++) {
        const int ready = filling + 1 < STAGES ? filling + 1 : 0;
        const bool fills = step + STAGES - 1 < steps;
        stage_await();
        barrier();
        if (fills)
            stage_begin(p, r, shared->stages[filling]);
        if (step >= 0)
            tile_multiply(shared->stages[ready][0], shared->stages[ready][1], sums);
        if (fills)
            stage_end(r, shared->stages[filling]);
        filling = ready;
        if (IN_BLOCKS && (step + 1) % BLOCK_STEPS == 0) {
            UNROLLED
            for (int i = 0; i < SUMS; i++)
                CARRY(sum, &totals[i], &sums[i]);
        }
    }
    UNROLLED
    for (int i = 0; IN_BLOCKS && i < SUMS; i++)
        sums[i] += totals[i];
}

/* Threads go along whichever way the output lies in memory. */
ALWAYS_INLINE void store_pass(const product_arguments *p, const shared_memory *shared, int64_t batch,
                              int64_t slice, int64_t first_row, int64_t first_column)
{
    const bool down = p->slices.value == 1 && p->e.tensors[0].column_stride > 1;
    ROLLED
    for (int item = thread_index(); item < PASS_ROWS * TILE_VECTORS; item += THREADS) {
        const int i = down ? item % PASS_ROWS : item / TILE_VECTORS;
        const int j = (down ? item / PASS_ROWS : item % TILE_VECTORS) * VECTOR;
        const int count = count_within(p->columns - first_column - j, VECTOR);
        if (first_row + i >= p->rows || count == 0)
            continue;
        const int64_t row = batch * p->batch_rows + first_row + i;
        const int64_t column = batch * p->batch_columns + first_column + j;
        real v[VECTOR];
        uint32_t words[2 * VECTOR];
        read_chunks(sizeof(sum) * VECTOR / 16, (const chunk *)&shared->sums[i][j], words);
        UNROLLED
        for (int k = 0; k < VECTOR; k++)
            v[k] = unpack(SUM_TYPE, words, k);
        if (p->slices.value > 1)
            store_as(SUM_TYPE, p->partials, (slice * p->slice_rows + row) * p->pitch + column, 1, count, v);
        else
            finish_vector(&p->e, row, column, count, v);
    }
}

LARGE_KERNEL(THREADS < 256 ? 2 : 1, product_arguments, p)
{
    SHARED shared_memory shared;
    const int64_t all_steps = (p.taps * p.padded_depth.value + STEP_DEPTH - 1) / STEP_DEPTH;
    ROLLED
    for (int64_t task = block_index(); task < p.tasks; task += block_count()) {
        int64_t batch = task >> (int)p.band_shift;
        const int64_t within_band = task - (batch << (int)p.band_shift);
        const int64_t column = divide(&batch, &p.tiles_across) * TILE;
        const int64_t row = ((divide(&batch, &p.bands) << (int)p.band_shift) + within_band) * TILE;
        const int64_t slice = divide(&batch, &p.slices);
        if (row >= p.rows)
            continue;
        int64_t offsets[2] = {0, 0};
        find_row(&p.batches, 2, p.inputs, batch, offsets);

        reader r;
        sum sums[SUMS];
        reader_start(&p, offsets, row, column, slice * p.slice_steps, &r);
        multiply_steps(&p, &r, (int)min64(p.slice_steps, all_steps - slice * p.slice_steps), &shared, sums);
        ROLLED
        for (int first = 0; first < TILE; first += PASS_ROWS) {
            barrier();
            UNROLLED
            for (int i = 0; i < PASS_SUMS; i++) {
                shared.sums[sum_row(i)][sum_column(i)] = sums[i];
                sums[i] = sums[(i + PASS_SUMS) % SUMS];
            }

            barrier();
            store_pass(&p, &shared, batch, slice, row + first, column);
        }
    }
}
