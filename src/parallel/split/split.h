/* An array split over streams. */
#ifndef SRC_PARALLEL_SPLIT_SPLIT_H
#define SRC_PARALLEL_SPLIT_SPLIT_H

#include <pumice/split.h>

typedef struct split_part {
    pumice_stream *stream;
    int64_t first, end;
    void *memory;                 /* from the first ghost row on; NULL if the part is empty */
    void *result;                 /* pinned, for a reduction */
    pumice_event *ready, *copied; /* before and after the stream's copies of an exchange */
} split_part;

struct pumice_split {
    int64_t rows, ghost_rows;
    size_t row_bytes;
    bool periodic;
    void *staging; /* room for one side's ghost rows, between GPUs of two vendors */
    int part_count;
    split_part parts[];
};

/* Where the part has, or would have, that row of the whole. */
static inline void *split_row(const pumice_split *split, const split_part *part, int64_t row)
{
    return (void *)((uintptr_t)part->memory +
                    (uintptr_t)(row - part->first + split->ghost_rows) * split->row_bytes);
}

/* Fails for NULL, and while one of the streams records. */
pumice_status split_check(const char *name, const pumice_split *split);

/* Waits for every part's stream, even after a failure, and gives `status` or else the first failure. */
pumice_status split_finish(const pumice_split *split, pumice_status status);

#endif
