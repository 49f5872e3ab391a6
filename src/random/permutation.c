/* Permutations, as a cipher on the indices: a Feistel network over a rectangle that just holds them, repeated
 * on a result that falls outside (Black and Rogaway, "Ciphers with arbitrary finite domains"). */
#include "parallel/algorithm/element.h"
#include "parallel/launch.h"
#include "random/generator.h"
#include "runtime/cpu/parallel.h"
#include "runtime/stream.h"

#include <pumice/group.h>

#define ROUNDS 12
#define TILE 1024

/* A side has at least 16 places, so that so few rounds mix well. */
PUMICE_STRUCT(cipher, { uint32_t rows, column_bits, keys[ROUNDS]; });

PUMICE_FUNCTION(uint32_t, mix, (uint32_t x), {
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13) * 0xc2b2ae35U;
    return x ^ x >> 16;
});

#define TWO_ROUNDS(k)                                                                                        \
    row += (uint32_t)((uint64_t)mix(column * 0x9e3779b9U + c.keys[k]) * c.rows >> 32);                       \
    row -= row >= c.rows ? c.rows : 0;                                                                       \
    column = (column + mix(row * 0x9e3779b9U + c.keys[(k) + 1])) & ((1U << c.column_bits) - 1)

PUMICE_FUNCTION(uint64_t, encrypt, (cipher c, uint64_t index), {
    uint32_t row = (uint32_t)(index >> c.column_bits);
    uint32_t column = (uint32_t)index & ((1U << c.column_bits) - 1);
    TWO_ROUNDS(0);
    TWO_ROUNDS(2);
    TWO_ROUNDS(4);
    TWO_ROUNDS(6);
    TWO_ROUNDS(8);
    TWO_ROUNDS(10);
    return (uint64_t)row << c.column_bits | column;
});

PUMICE_GROUP_KERNEL(permute, (tile), ((cipher, c), (int64_t, n), (size_t, bytes), (void *, y)), {
    PUMICE_SCRATCH uint64_t results[TILE];
    const int64_t count = count_in_tile(n, tile, TILE);
    PUMICE_GROUP_FOR (k, count) {
        results[k] = encrypt(c, (uint64_t)(tile * TILE + k));
    }
    PUMICE_GROUP_FOR (k, count) {
        uint64_t result =
            results[k]; /* NOLINT(clang-analyzer-core.uninitialized.Assign): the loops' bounds are equal */
        while (result >= (uint64_t)n)
            result = encrypt(c, result);
        set_element(y, tile * TILE + k, bytes, result);
    }
});

pumice_status random_permute(pumice_stream *stream, const random_fill *f)
{
    random_source *source = f->generator->source;
    uint32_t room[4 + WORD_SLACK];
    const uint32_t *words =
        (*ISA_SELECT(random_words))(source, source->readers[0], 1, 4 * f->offset, 4, room);
    const int64_t size = max64(f->n, 256);
    cipher c = {.column_bits = (uint32_t)(64 - __builtin_clzll((uint64_t)size - 1)) / 2};
    c.rows = (uint32_t)ceil_div(size, INT64_C(1) << c.column_bits);
    for (int k = 0; k < ROUNDS; k += 4)
        pumice_philox(pumice_join_words(words), (uint64_t)f->n << 4 | k, pumice_join_words(words + 2),
                      c.keys + k);
    const int workers = cpu_workers_for(stream_settings_of(stream)->threads, 3e-9 * (double)f->n);
    return KERNEL_FOR(stream, workers, permute, (ceil_div(f->n, TILE)), .c = c, .n = f->n,
                      .bytes = (size_t)type_bytes(f->recipe.type), .y = f->y);
}

pumice_status permutation_list_kernels(gpu_batch *batch)
{
    const gpu_kernel kernel = kernel_for_gpu(&permute_pumice_kernel);
    return gpu_batch_add(batch, 1, &kernel);
}
