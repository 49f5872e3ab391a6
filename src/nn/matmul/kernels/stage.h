/* Moving one step of the operands from memory to a stage in shared memory.
 *
 * A stage holds STEP_CHUNKS chunks of the depth for each of TILE rows of A or columns of B. Ampere copies
 * them asynchronously. Elsewhere they wait in registers while the step before is multiplied. */

enum {
    ELEMENT_BYTES = TYPE_BYTES(ELEMENT),
    CHUNK_ELEMENTS = 16 / ELEMENT_BYTES,
    STEP_DEPTH = STEP_CHUNKS * CHUNK_ELEMENTS,
    STAGE_CHUNKS = TILE * STEP_CHUNKS,
    THREAD_CHUNKS = STAGE_CHUNKS / THREADS,
    ROW_CHUNKS = TILE / CHUNK_ELEMENTS,
};

/* NVIDIA's matrix loads can transpose, so there a B that lies across is staged as it lies. Anywhere else it
 * is turned on its way in. */
#define B_STAYS_ACROSS (READS == READS_B_ACROSS && MATRIX && NVIDIA)
#define B_IS_TURNED (READS == READS_B_ACROSS && !B_STAYS_ACROSS)
#define ASYNCHRONOUS (FAMILY == FAMILY_AMPERE && !B_IS_TURNED && READS != READS_GATHERED)

enum { STAGES = !ASYNCHRONOUS ? 2 : TILE > 64 ? 3 : 4 };

/* Both orders are permuted so that the same chunk of any eight successive lines lies in different banks. */
ALWAYS_INLINE int chunk_along(int line, int depth_chunk)
{
    return line * STEP_CHUNKS + (depth_chunk ^ (line >> 1 & 3));
}

ALWAYS_INLINE int chunk_across(int depth, int column_chunk)
{
    return depth * ROW_CHUNKS + (column_chunk ^ (depth & 7));
}

/* A chunk on its way, of which `count` elements are wanted. */
typedef struct held_chunk {
    uint32_t words[4];
    int count;
} held_chunk;

/* A thread's place in the operands. It takes the same chunk of the depth from THREAD_CHUNKS lines of each. */
typedef struct reader {
    const char *a[THREAD_CHUNKS], *b[THREAD_CHUNKS];
    int64_t position; /* within the run */
#if READS >= READS_WINDOWS
    int32_t corners[THREAD_CHUNKS][3], tap[3];
    int64_t tap_number;
    const char *tap_a[THREAD_CHUNKS]; /* NULL in the padding, and past the last tap */
#elif READS == READS_B_ACROSS
    int64_t first_depth;
    int counts[THREAD_CHUNKS];
#endif
    held_chunk held[2][THREAD_CHUNKS];
} reader;

ALWAYS_INLINE int line_of(int i)
{
    return (i * THREADS + thread_index()) / STEP_CHUNKS;
}

/* For a B that lies across. One that is turned is read in narrow strips, whose writes spread over the banks.
 */
enum { STRIP_CHUNKS = B_IS_TURNED ? 4 : ROW_CHUNKS };

ALWAYS_INLINE int depth_across(int i)
{
    return (i * THREADS + thread_index()) / STRIP_CHUNKS % STEP_DEPTH;
}

ALWAYS_INLINE int chunk_of_columns(int i)
{
    const int slot = i * THREADS + thread_index();
    return slot / (STRIP_CHUNKS * STEP_DEPTH) * STRIP_CHUNKS + slot % STRIP_CHUNKS;
}

#if READS >= READS_WINDOWS
ALWAYS_INLINE void enter_tap(const product_arguments *p, reader *r)
{
    int64_t offset = 0;
    uint32_t reach[3];
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        reach[axis] = (uint32_t)r->tap[axis] * (uint32_t)p->axes[axis].dilation;
        offset += reach[axis] * p->axes[axis].input_stride;
    }
    UNROLLED
    for (int i = 0; i < THREAD_CHUNKS; i++) {
        bool inside = r->tap_number < p->taps;
        UNROLLED
        for (int axis = 0; axis < 3; axis++)
            inside &= (uint32_t)r->corners[i][axis] + reach[axis] < (uint32_t)p->axes[axis].input;
        r->tap_a[i] = inside ? r->a[i] + offset * ELEMENT_BYTES : NULL;
    }
}
#endif

/* Lines past the end repeat the last, and their sums are never stored. */
ALWAYS_INLINE void reader_start(const product_arguments *p, const int64_t *batch_offsets, int64_t row,
                                int64_t column, int64_t step, reader *r)
{
    const char *a = (const char *)p->inputs[0].data + batch_offsets[0] * ELEMENT_BYTES;
    const char *b = (const char *)p->inputs[1].data + batch_offsets[1] * ELEMENT_BYTES;
    r->position = step * STEP_DEPTH + thread_index() % STEP_CHUNKS * CHUNK_ELEMENTS;
    UNROLLED
    for (int i = 0; i < THREAD_CHUNKS; i++) {
        int64_t line = min64(row + line_of(i), p->rows - 1);
        int64_t offset = 0;
#if READS >= READS_WINDOWS
        UNROLLED
        for (int axis = 2; axis >= 0; axis--) {
            const window_axis *w = &p->axes[axis];
            r->corners[i][axis] = (int32_t)divide(&line, &w->output) * w->stride - w->pad;
            offset += r->corners[i][axis] * w->input_stride;
        }
#endif
        r->a[i] = a + (offset + line * p->a_row_stride) * ELEMENT_BYTES;
#if READS == READS_B_ACROSS
        const int64_t first = column + chunk_of_columns(i) * CHUNK_ELEMENTS;
        r->counts[i] = count_within(p->columns - first, CHUNK_ELEMENTS);
        r->b[i] = b + (first + depth_across(i) * p->b_depth_stride) * ELEMENT_BYTES;
        r->first_depth = step * STEP_DEPTH;
#else
        r->b[i] = b + min64(column + line_of(i), p->columns - 1) * p->b_column_stride * ELEMENT_BYTES;
#endif
    }
#if READS >= READS_WINDOWS
    int64_t tap = r->position;
    r->position = divide(&tap, &p->padded_depth);
    r->tap_number = tap;
    r->tap[2] = (int32_t)divide(&tap, &p->axes[2].window);
    r->tap[1] = (int32_t)divide(&tap, &p->axes[1].window);
    r->tap[0] = (int32_t)tap;
    enter_tap(p, r);
#endif
}

ALWAYS_INLINE void reader_advance(const product_arguments *p, reader *r)
{
    r->position += STEP_DEPTH;
#if READS >= READS_WINDOWS
    if (r->position < p->padded_depth.value)
        return;
    ROLLED
    for (; r->position >= p->padded_depth.value; r->position -= p->padded_depth.value) {
        r->tap_number++;
        const bool ends_row = ++r->tap[2] == (int32_t)p->axes[2].window.value;
        const bool ends_plane = ends_row && ++r->tap[1] == (int32_t)p->axes[1].window.value;
        r->tap[2] = ends_row ? 0 : r->tap[2];
        r->tap[1] = ends_plane ? 0 : r->tap[1];
        r->tap[0] += ends_plane;
    }
    enter_tap(p, r);
#elif READS == READS_B_ACROSS
    r->first_depth += STEP_DEPTH;
#endif
}

/* Starts moving `count` elements, and zeros after them, to `place`. An aligned chunk can be read whole if any
 * of it can, and `anywhere` is one that can. */
ALWAYS_INLINE void fetch_chunk(const char *from, int64_t stride, int count, const void *anywhere,
                               chunk *place, held_chunk *held)
{
#if READS == READS_GATHERED
    UNROLLED
    for (int w = 0; w < 4; w++)
        held->words[w] = 0;
    read_words(ELEMENT_BYTES, CHUNK_ELEMENTS, from, stride, count, held->words);
    held->count = CHUNK_ELEMENTS;
#elif ASYNCHRONOUS
    ptx_copy_async(place, count > 0 ? from : anywhere, count * ELEMENT_BYTES);
#else
    read_chunks(1, (const chunk *)(count > 0 ? from : anywhere), held->words);
    held->count = count;
#endif
}

ALWAYS_INLINE chunk wanted_part(const held_chunk *held)
{
    chunk part = {{held->words[0], held->words[1], held->words[2], held->words[3]}};
    if (held->count < CHUNK_ELEMENTS) {
        UNROLLED
        for (int w = 0; w < 4; w++) {
            const int bytes = held->count * ELEMENT_BYTES - 4 * w;
            part.words[w] = bytes >= 4 ? part.words[w] : bytes > 0 ? part.words[w] & 0xffff : 0;
        }
    }
    return part;
}

ALWAYS_INLINE int b_place(int i)
{
    return B_STAYS_ACROSS ? chunk_across(depth_across(i), chunk_of_columns(i))
                          : chunk_along(line_of(i), thread_index() % STEP_CHUNKS);
}

/* Starts the reader's step on its way to the stage `to`, which nothing may still be reading. */
ALWAYS_INLINE void stage_begin(const product_arguments *p, reader *r, chunk (*to)[STAGE_CHUNKS])
{
    int count = count_within(p->depth - r->position, CHUNK_ELEMENTS);
    int64_t in_a = r->position * (READS == READS_GATHERED ? p->a_depth_stride : 1);
    int64_t in_b = r->position * (READS == READS_GATHERED ? p->b_depth_stride : 1);
#if READS >= READS_WINDOWS
    count = r->tap_number < p->taps ? count : 0;
    in_b += r->tap_number * p->b_tap_stride;
#elif READS == READS_B_ACROSS
    in_b = r->first_depth * p->b_depth_stride;
#endif
    UNROLLED
    for (int i = 0; i < THREAD_CHUNKS; i++) {
#if READS >= READS_WINDOWS
        const char *a = r->tap_a[i];
        const int a_count = a != NULL ? count : 0;
#else
        const char *a = r->a[i];
        const int a_count = count;
#endif
        fetch_chunk(a + in_a * ELEMENT_BYTES, p->a_depth_stride, a_count, p->inputs[1].data,
                    &to[0][chunk_along(line_of(i), thread_index() % STEP_CHUNKS)], &r->held[0][i]);
#if READS == READS_B_ACROSS
        const int b_count = r->first_depth + depth_across(i) < p->depth ? r->counts[i] : 0;
#else
        const int b_count = count;
#endif
        fetch_chunk(r->b[i] + in_b * ELEMENT_BYTES, p->b_depth_stride, b_count, p->inputs[1].data,
                    &to[1][b_place(i)], &r->held[1][i]);
    }
    reader_advance(p, r);
}

/* Ends what stage_begin started, as far as this thread's own work goes. */
ALWAYS_INLINE void stage_end(const reader *r, chunk (*to)[STAGE_CHUNKS])
{
#if !ASYNCHRONOUS
    UNROLLED
    for (int i = 0; i < THREAD_CHUNKS; i++) {
        to[0][chunk_along(line_of(i), thread_index() % STEP_CHUNKS)] = wanted_part(&r->held[0][i]);
        const chunk of_b = wanted_part(&r->held[1][i]);
#if B_IS_TURNED
        uint32_t words[4];
        read_chunks(1, &of_b, words);
        UNROLLED
        for (int e = 0; e < CHUNK_ELEMENTS; e++) {
            const int place =
                chunk_along(chunk_of_columns(i) * CHUNK_ELEMENTS + e, depth_across(i) / CHUNK_ELEMENTS);
            write_element(ELEMENT_BYTES, words, e,
                          (char *)&to[1][place] + depth_across(i) % CHUNK_ELEMENTS * ELEMENT_BYTES);
        }
#else
        to[1][b_place(i)] = of_b;
#endif
    }
#endif
}

/* Once for each step, whether it began a stage or not: waits for the oldest of the thread's own. */
ALWAYS_INLINE void stage_await(void)
{
#if ASYNCHRONOUS
    ptx_copy_commit();
    ptx_copy_wait(STAGES - 2);
#endif
}
