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

ALWAYS_INLINE void read_line(const chunk *stage, int line, int depth_chunk, sum *terms)
{
    uint32_t words[4];
    read_chunks(1, &stage[chunk_along(line, depth_chunk)], words);
    UNROLLED
    for (int k = 0; k < CHUNK_ELEMENTS; k++)
        terms[k] = (sum)unpack(ELEMENT, words, k);
}

ALWAYS_INLINE void tile_multiply(const chunk *a, const chunk *b, sum *sums)
{
    ROLLED
    for (int depth_chunk = 0; depth_chunk < STEP_CHUNKS; depth_chunk++) {
        sum columns[THREAD_COLUMNS][CHUNK_ELEMENTS];
        UNROLLED
        for (int j = 0; j < THREAD_COLUMNS; j++)
            read_line(b, sum_column(j), depth_chunk, columns[j]);
        UNROLLED
        for (int i = 0; i < THREAD_ROWS; i++) {
            sum row[CHUNK_ELEMENTS];
            read_line(a, sum_row(i * THREAD_COLUMNS), depth_chunk, row);
            UNROLLED
            for (int k = 0; k < CHUNK_ELEMENTS; k++) {
                UNROLLED
                for (int j = 0; j < THREAD_COLUMNS; j++)
                    sums[i * THREAD_COLUMNS + j] =
                        SUM_FMA(row[k], columns[j][k], sums[i * THREAD_COLUMNS + j]);
            }
        }
    }
}
