/* Filling a split array's ghost rows. Of the two streams of a copy, one makes it, and events order the other.
 */
#include "base/size.h"
#include "base/status.h"
#include "parallel/split/split.h"
#include "runtime/gpu/kernel.h"
#include "runtime/stream.h"

#include <stdlib.h>

typedef struct transfer {
    const split_part *from, *to;
    const void *source;
    void *destination;
    size_t bytes;
} transfer;

typedef pumice_status (*transfer_step)(pumice_split *split, const transfer *t);

static const split_part *holder_of(const pumice_split *split, int64_t row)
{
    const int64_t least = split->rows / split->part_count;
    const int64_t longer = split->rows % split->part_count;
    return &split->parts[row < longer * (least + 1) ? row / (least + 1) : (row - longer) / least];
}

/* Ghost rows may come from several parts, if those are short. */
static pumice_status each_on_one_side(pumice_split *split, const split_part *to, int64_t row,
                                      transfer_step step)
{
    int64_t end = row + split->ghost_rows;
    if (!split->periodic) {
        row = max64(row, 0);
        end = min64(end, split->rows);
    }
    while (row < end) {
        const int64_t original = (row % split->rows + split->rows) % split->rows;
        const split_part *from = holder_of(split, original);
        const int64_t rows = min64(end - row, from->end - original);
        TRY(step(split, &(transfer){from, to, split_row(split, from, original), split_row(split, to, row),
                                    (size_t)rows * split->row_bytes}));
        row += rows;
    }
    return PUMICE_OK;
}

static pumice_status each_transfer(pumice_split *split, transfer_step step)
{
    for (int i = 0; i < min64(split->part_count, split->rows); i++) {
        const split_part *to = &split->parts[i];
        TRY(each_on_one_side(split, to, to->first - split->ghost_rows, step));
        TRY(each_on_one_side(split, to, to->end, step));
    }
    return PUMICE_OK;
}

static bool is_on_gpu(const split_part *part)
{
    return stream_settings_of(part->stream)->gpu != NULL;
}

static bool crosses_vendors(const transfer *t)
{
    const gpu_traits *from = stream_settings_of(t->from->stream)->gpu;
    const gpu_traits *to = stream_settings_of(t->to->stream)->gpu;
    return from != NULL && to != NULL && FAMILY_IS_NVIDIA(from->family) != FAMILY_IS_NVIDIA(to->family);
}

/* The CPU cannot read a GPU's memory. */
static bool sender_copies(const transfer *t)
{
    return is_on_gpu(t->from) && !is_on_gpu(t->to);
}

static pumice_status copy(pumice_split *split, const transfer *t)
{
    if (crosses_vendors(t)) {
        if (split->staging == NULL)
            split->staging = malloc((size_t)split->ghost_rows * split->row_bytes);
        if (split->staging == NULL)
            return fail(PUMICE_OUT_OF_MEMORY, "split_exchange: out of memory");
        TRY(pumice_memcpy(t->from->stream, t->source, t->bytes, split->staging)); /* both block */
        return pumice_memcpy(t->to->stream, split->staging, t->bytes, t->destination);
    }
    pumice_stream *copier = (sender_copies(t) ? t->from : t->to)->stream;
    TRY(pumice_stream_wait_event(copier, (sender_copies(t) ? t->to : t->from)->ready));
    return pumice_memcpy(copier, t->source, t->bytes, t->destination);
}

static pumice_status hold_back_the_other(pumice_split *split, const transfer *t)
{
    (void)split;
    if (crosses_vendors(t))
        return PUMICE_OK;
    return sender_copies(t) ? pumice_stream_wait_event(t->to->stream, t->from->copied)
                            : pumice_stream_wait_event(t->from->stream, t->to->copied);
}

static pumice_status exchange(pumice_split *split)
{
    for (int i = 0; i < split->part_count; i++)
        TRY(pumice_event_mark(split->parts[i].stream, split->parts[i].ready));
    TRY(each_transfer(split, copy));
    for (int i = 0; i < split->part_count; i++)
        TRY(pumice_event_mark(split->parts[i].stream, split->parts[i].copied));
    return each_transfer(split, hold_back_the_other);
}

pumice_status pumice_split_exchange(pumice_split *split)
{
    TRY(split_check("split_exchange", split));
    const pumice_status status = split->ghost_rows > 0 ? exchange(split) : PUMICE_OK;
    return status == PUMICE_OK ? status
                               : split_finish(split, status); /* so that no copy outlives the array */
}
