/* A split array's memory, and copying it from and to the host. */
#include "base/size.h"
#include "base/status.h"
#include "parallel/split/split.h"
#include "runtime/stream.h"

#include <pumice/algorithm.h>
#include <stdlib.h>

enum { MOST_PARTS = 1024 };

static pumice_status check_stream(const char *name, int index, pumice_stream *stream)
{
    if (stream == NULL || stream_settings_of(stream)->recording != NULL)
        return fail(PUMICE_INVALID, "%s: stream %d is %s", name, index,
                    stream == NULL ? "NULL" : "recording, and split arrays cannot be recorded");
    return PUMICE_OK;
}

pumice_status split_check(const char *name, const pumice_split *split)
{
    if (split == NULL)
        return fail(PUMICE_INVALID, "%s: the split array is NULL", name);
    for (int i = 0; i < split->part_count; i++)
        TRY(check_stream(name, i, split->parts[i].stream));
    return PUMICE_OK;
}

pumice_status split_finish(const pumice_split *split, pumice_status status)
{
    for (int i = 0; i < split->part_count; i++) {
        const pumice_status waited = pumice_stream_wait(split->parts[i].stream);
        status = status != PUMICE_OK ? status : waited;
    }
    return status;
}

static pumice_status check_options(const pumice_split_options *o)
{
    if (o->part_count < 1 || o->part_count > MOST_PARTS)
        return fail(PUMICE_INVALID, "split_create: there are %d parts, and must be from 1 to %d",
                    o->part_count, MOST_PARTS);
    for (int i = 0; i < o->part_count; i++)
        TRY(check_stream("split_create", i, o->streams != NULL ? o->streams[i] : NULL));
    if (o->rows < 0 || o->ghost_rows < 0 || o->row_bytes == 0)
        return fail(PUMICE_INVALID,
                    "split_create: %" PRId64 " rows and %" PRId64
                    " ghost rows of %zu bytes: no count may be negative, nor a row empty",
                    o->rows, o->ghost_rows, o->row_bytes);
    int64_t bytes;
    if (max64(o->rows, o->ghost_rows) > MAX_ELEMENTS || o->row_bytes > (size_t)MAX_ELEMENTS ||
        !checked_product(o->rows + 2 * o->ghost_rows, (int64_t)o->row_bytes, &bytes))
        return fail(PUMICE_INVALID, "split_create: the array has more than 2^56 bytes");
    return PUMICE_OK;
}

static pumice_status create_part(const pumice_split *split, split_part *part)
{
    const int64_t rows = part->end > part->first ? part->end - part->first + 2 * split->ghost_rows : 0;
    const size_t bytes = (size_t)rows * split->row_bytes;
    TRY(pumice_event_create(part->stream, &part->ready));
    TRY(pumice_event_create(part->stream, &part->copied));
    TRY(pumice_alloc_pinned(part->stream, PUMICE_REDUCTION_MAX_BYTES, &part->result));
    TRY(pumice_alloc(part->stream, bytes, &part->memory));
    const size_t word = bytes % 8 == 0 ? 8 : 1;
    return pumice_fill(part->stream, (int64_t)(bytes / word), word, &(uint64_t){0}, part->memory);
}

pumice_status pumice_split_create(const pumice_split_options *options, pumice_split **split)
{
    if (options == NULL || split == NULL)
        return fail(PUMICE_INVALID, "split_create: the %s NULL",
                    options == NULL ? "options are" : "output is");
    TRY(check_options(options));
    const int count = options->part_count;
    pumice_split *s = calloc(1, sizeof *s + (size_t)count * sizeof(split_part));
    if (s == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "split_create: out of memory");
    *s = (pumice_split){.rows = options->rows,
                        .ghost_rows = options->ghost_rows,
                        .row_bytes = options->row_bytes,
                        .periodic = options->periodic};
    pumice_status status = PUMICE_OK;
    for (int i = 0; i < count && status == PUMICE_OK; i++) {
        split_part *part = &s->parts[s->part_count++];
        part->stream = options->streams[i];
        part->first = i > 0 ? s->parts[i - 1].end : 0;
        part->end = part->first + s->rows / count + (i < s->rows % count);
        status = create_part(s, part);
    }
    if (status != PUMICE_OK) {
        pumice_split_destroy(s);
        return status;
    }
    *split = s;
    return PUMICE_OK;
}

/* An exchange leaves each stream waiting for those that read its part, so its own order is enough. */
void pumice_split_destroy(pumice_split *split)
{
    if (split == NULL)
        return;
    for (int i = 0; i < split->part_count; i++) {
        split_part *part = &split->parts[i];
        pumice_free(part->stream, part->memory);
        pumice_free(part->stream, part->result);
        pumice_event_destroy(part->ready);
        pumice_event_destroy(part->copied);
    }
    free(split->staging);
    free(split);
}

pumice_status pumice_split_part(const pumice_split *split, int32_t index, pumice_part *part)
{
    if (split == NULL || part == NULL)
        return fail(PUMICE_INVALID, "split_part: the %s is NULL", split == NULL ? "split array" : "output");
    if (index < 0 || index >= split->part_count)
        return fail(PUMICE_INVALID, "split_part: there is no part %d among %d", index, split->part_count);
    const split_part *p = &split->parts[index];
    *part =
        (pumice_part){p->stream, p->first, p->end, p->memory != NULL ? split_row(split, p, p->first) : NULL};
    return PUMICE_OK;
}

static pumice_status copy_rows(const char *name, pumice_split *split, char *host, bool to_host)
{
    TRY(split_check(name, split));
    if (host == NULL && split->rows > 0)
        return fail(PUMICE_INVALID, "%s: the host memory is NULL", name);
    pumice_status status = PUMICE_OK;
    for (int i = 0; i < min64(split->part_count, split->rows) && status == PUMICE_OK; i++) {
        const split_part *part = &split->parts[i];
        char *there = split_row(split, part, part->first);
        char *here = host + (size_t)part->first * split->row_bytes;
        status = pumice_memcpy(part->stream, to_host ? there : here,
                               (size_t)(part->end - part->first) * split->row_bytes, to_host ? here : there);
    }
    return split_finish(split, status);
}

pumice_status pumice_split_write(pumice_split *split, const void *host)
{
    TRY(copy_rows("split_write", split, (char *)host, false));
    return pumice_split_exchange(split);
}

pumice_status pumice_split_read(pumice_split *split, void *host)
{
    return copy_rows("split_read", split, host, true);
}
