/* The tile on fused multiply-adds. Threads stand 16 across, and a thread's rows and columns interleave with
 * its neighbours', so that they read successive lines of a stage. */

enum { THREADS_ACROSS = 16, THREADS_DOWN = THREADS / THREADS_ACROSS };
enum { THREAD_ROWS = TILE / THREADS_DOWN, THREAD_COLUMNS = TILE / THREADS_ACROSS };

ALWAYS_INLINE int sum_row(int i)
{
    return thread_index() / THREADS_ACROSS + i / THREAD_COLUMNS * THREADS_DOWN;
}

ALWAYS_INLINE int sum_column(int i)
{
    return thread_index() % THREADS_ACROSS + i % THREAD_COLUMNS * THREADS_ACROSS;
}

/* A chunk of bf16 is taken in two pieces. Whole ones, once widened, would not stay in registers. */
enum { PIECES = ELEMENT == TYPE_BF16 ? 2 : 1, PIECE_ELEMENTS = CHUNK_ELEMENTS / PIECES };

ALWAYS_INLINE void read_line(const chunk *stage, int line, int piece, sum *terms)
{
    uint32_t words[4];
    const chunk *whole = &stage[chunk_along(line, piece / PIECES)];
    if (PIECES == 1) {
        read_chunks(1, whole, words);
    } else {
        const half_chunk half = ((const half_chunk *)whole)[piece % PIECES];
        words[0] = half.words[0];
        words[1] = half.words[1];
    }
    UNROLLED
    for (int k = 0; k < PIECE_ELEMENTS; k++)
        terms[k] = (sum)unpack(ELEMENT, words, k);
}

ALWAYS_INLINE void tile_multiply(const chunk *a, const chunk *b, sum *sums)
{
    ROLLED
    for (int piece = 0; piece < STEP_CHUNKS * PIECES; piece++) {
        sum columns[THREAD_COLUMNS][PIECE_ELEMENTS];
        UNROLLED
        for (int j = 0; j < THREAD_COLUMNS; j++)
            read_line(b, sum_column(j), piece, columns[j]);
        UNROLLED
        for (int i = 0; i < THREAD_ROWS; i++) {
            sum row[PIECE_ELEMENTS];
            read_line(a, sum_row(i * THREAD_COLUMNS), piece, row);
            UNROLLED
            for (int k = 0; k < PIECE_ELEMENTS; k++) {
                UNROLLED
                for (int j = 0; j < THREAD_COLUMNS; j++)
                    sums[i * THREAD_COLUMNS + j] =
                        SUM_FMA(row[k], columns[j][k], sums[i * THREAD_COLUMNS + j]);
            }
        }
    }
}
