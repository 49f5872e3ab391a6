/* The tile on the matrix instructions. A wave multiplies fragments of 16 rows or columns by FRAGMENT_CHUNKS
 * chunks of the depth. The order of the depth within a fragment is of no account so long as A and B agree on
 * it, so a lane reads whole chunks even where the instruction's own order would split them.
 *
 * Each family defines `fragment`, fragment_load, fragment_multiply, fragment_row and fragment_column. */

enum { FRAGMENT_SUMS = 16 * 16 / WAVE };

#if NVIDIA

enum { FRAGMENT_CHUNKS = 2 };
typedef chunk fragment; /* its 8 x 8 quarters: the first 8 lines and the last at depth 0, then at depth 8 */

ALWAYS_INLINE fragment fragment_load(const chunk *stage, bool across, int line, int depth_chunk)
{
    const int lane = lane_index();
    fragment f;
    if (across)
        ptx_load_matrices_transposed(
            f.words, &stage[chunk_across((depth_chunk + lane / 16) * 8 + lane % 8, line / 8 + lane / 8 % 2)]);
    else
        ptx_load_matrices(f.words, &stage[chunk_along(line + lane % 16, depth_chunk + lane / 16)]);
    return f;
}

ALWAYS_INLINE void fragment_multiply(const fragment *a, const fragment *b, float *sums)
{
    UNROLLED
    for (int half = 0; half < 2; half++) {
#if FAMILY == FAMILY_TURING
        ptx_mma_m16n8k8_f16(sums + 4 * half, a->words[0], a->words[1], b->words[half]);
        ptx_mma_m16n8k8_f16(sums + 4 * half, a->words[2], a->words[3], b->words[half + 2]);
#elif ELEMENT == TYPE_F16
        ptx_mma_m16n8k16_f16(sums + 4 * half, a->words, b->words[half], b->words[half + 2]);
#else
        ptx_mma_m16n8k16_bf16(sums + 4 * half, a->words, b->words[half], b->words[half + 2]);
#endif
    }
}

ALWAYS_INLINE int fragment_row(int i)
{
    return lane_index() / 4 + i / 2 % 2 * 8;
}

ALWAYS_INLINE int fragment_column(int i)
{
    return lane_index() % 4 * 2 + i % 2 + i / 4 * 8;
}

#else

/* A lane holds part of line lane % 16: one chunk, or on RDNA 3 both. */
enum { FRAGMENT_CHUNKS = WAVE / 16, LANE_CHUNKS = FAMILY == FAMILY_RDNA3 ? 2 : 1 };

typedef struct fragment {
    chunk chunks[LANE_CHUNKS];
} fragment;

ALWAYS_INLINE fragment fragment_load(const chunk *stage, bool across, int line, int depth_chunk)
{
    fragment f;
    UNROLLED
    for (int c = 0; c < LANE_CHUNKS; c++)
        f.chunks[c] = stage[chunk_along(line + lane_index() % 16,
                                        depth_chunk + (LANE_CHUNKS > 1 ? c : lane_index() / 16))];
    return f;
}

#if FAMILY == FAMILY_CDNA
#define OPERAND_ELEMENTS 4
#define MULTIPLY_F16(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#define MULTIPLY_BF16(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, c, 0, 0, 0)
#elif FAMILY == FAMILY_RDNA3
#define OPERAND_ELEMENTS 16
#define MULTIPLY_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define MULTIPLY_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#else
#define OPERAND_ELEMENTS 8
#define MULTIPLY_F16 __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define MULTIPLY_BF16 __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12
#endif

#if ELEMENT == TYPE_F16
typedef VECTOR_OF(_Float16, OPERAND_ELEMENTS) instruction_operand;
#define MULTIPLY MULTIPLY_F16
#else
typedef VECTOR_OF(short, OPERAND_ELEMENTS) instruction_operand;
#define MULTIPLY MULTIPLY_BF16
#endif

ALWAYS_INLINE void fragment_multiply(const fragment *a, const fragment *b, float *sums)
{
    VECTOR_OF(float, FRAGMENT_SUMS) held;
    __builtin_memcpy(&held, sums, sizeof held);
    UNROLLED
    for (int offset = 0; offset < (int)sizeof *a; offset += sizeof(instruction_operand)) {
        instruction_operand left;
        instruction_operand right;
        __builtin_memcpy(&left, (const char *)a + offset, sizeof left);
        __builtin_memcpy(&right, (const char *)b + offset, sizeof right);
        held = MULTIPLY(left, right, held);
    }
    __builtin_memcpy(sums, &held, sizeof held);
}

ALWAYS_INLINE int fragment_row(int i)
{
    return FAMILY == FAMILY_RDNA3 ? 2 * i + lane_index() / 16 : lane_index() / 16 * FRAGMENT_SUMS + i;
}

ALWAYS_INLINE int fragment_column(int i)
{
    return lane_index() % 16;
}

#endif

/* The waves stand in two rows, whose fragments alternate. */
enum {
    WAVES_ACROSS = THREADS / WAVE / 2,
    FRAGMENTS_DOWN = TILE / 2 / 16,
    FRAGMENTS_ACROSS = TILE / WAVES_ACROSS / 16,
};

ALWAYS_INLINE int wave_row(void)
{
    return thread_index() / WAVE / WAVES_ACROSS * 16;
}

ALWAYS_INLINE int wave_column(void)
{
    return thread_index() / WAVE % WAVES_ACROSS * FRAGMENTS_ACROSS * 16;
}

ALWAYS_INLINE void tile_multiply(const chunk *a, const chunk *b, sum *sums)
{
    UNROLLED
    for (int depth_chunk = 0; depth_chunk < STEP_CHUNKS; depth_chunk += FRAGMENT_CHUNKS) {
        fragment columns[FRAGMENTS_ACROSS];
        UNROLLED
        for (int j = 0; j < FRAGMENTS_ACROSS; j++)
            columns[j] = fragment_load(b, B_STAYS_ACROSS, wave_column() + 16 * j, depth_chunk);
        UNROLLED
        for (int i = 0; i < FRAGMENTS_DOWN; i++) {
            const fragment rows = fragment_load(a, false, wave_row() + 32 * i, depth_chunk);
            UNROLLED
            for (int j = 0; j < FRAGMENTS_ACROSS; j++)
                fragment_multiply(&rows, &columns[j], sums + (i * FRAGMENTS_ACROSS + j) * FRAGMENT_SUMS);
        }
    }
}

ALWAYS_INLINE int sum_row(int i)
{
    return wave_row() + i / FRAGMENT_SUMS / FRAGMENTS_ACROSS * 32 + fragment_row(i % FRAGMENT_SUMS);
}

ALWAYS_INLINE int sum_column(int i)
{
    return wave_column() + i / FRAGMENT_SUMS % FRAGMENTS_ACROSS * 16 + fragment_column(i % FRAGMENT_SUMS);
}
