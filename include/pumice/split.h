/* Arrays whose rows are split over several streams, of any devices, and portable kernels over them.
 *
 *     pumice_split_exchange(u);
 *     PUMICE_SPLIT_FOR(smooth, ((1, rows - 1), columns), .columns = columns,
 *                      .u = PUMICE_PARTS(double, u), .next = PUMICE_PARTS(double, next));
 *
 * A kernel is the one that would serve the whole array: its first index is a row of the whole, and its
 * pointers are to row 0. Each row runs on the part that holds it. It may write that part's rows, and read
 * those and the ghost rows, which are copies of the rows on either side.
 *
 * The calls cannot be recorded, and an array is for one thread at a time. */
#ifndef PUMICE_SPLIT_H
#define PUMICE_SPLIT_H

#include <pumice/kernel.h>

PUMICE_BEGIN

typedef struct pumice_split pumice_split;

typedef struct pumice_split_options {
    int32_t part_count;            /* 1 to 1024 */
    pumice_stream *const *streams; /* one for each part; they outlive the array */
    int64_t rows;                  /* dealt out in order, the first parts taking one more if need be */
    size_t row_bytes;
    int64_t ghost_rows; /* on each side of each part */
    bool periodic;      /* rows -1 and `rows` are copies of the other end; otherwise they are zeros */
} pumice_split_options;

typedef struct pumice_part {
    pumice_stream *stream;
    int64_t first, end; /* its rows */
    void *data;         /* row `first`, in the stream's device memory; NULL if the part is empty */
} pumice_part;

/* The array starts as zeros. */
PUMICE_API pumice_status pumice_split_create(const pumice_split_options *options, pumice_split **split);

/* NULL is ignored. */
PUMICE_API void pumice_split_destroy(pumice_split *split);

/* For work of one's own on a part, or for MPI. Wait for the stream before handing `data` on. */
PUMICE_API pumice_status pumice_split_part(const pumice_split *split, int32_t index, pumice_part *part);

/* Copy all the rows from or to host memory, and block until that is done. Writing also fills the ghost rows.
 */
PUMICE_API pumice_status pumice_split_write(pumice_split *split, const void *host);
PUMICE_API pumice_status pumice_split_read(pumice_split *split, void *host);

/* Brings the ghost rows up to date, after each stream's earlier work and before its later work. It blocks
 * only between the CPU and a GPU, or GPUs of two vendors. */
PUMICE_API pumice_status pumice_split_exchange(pumice_split *split);

/* What the macros below hand to the library. Programs do not use these directly. */
typedef struct pumice_split_list {
    int32_t count;
    pumice_split *arrays[16];
} pumice_split_list;
PUMICE_API void *pumice_split_note(pumice_split_list *list, pumice_split *split);
PUMICE_API pumice_status pumice_split_launch(const pumice_split_list *list, const pumice_kernel *kernel,
                                             const pumice_axis *axes, const void *arguments, void *result);

PUMICE_END

/* Stands for a `type *` among the arguments of the two macros below, with nothing added to it. A launch has 1
 * to 16 of them, with the same rows and streams. */
#define PUMICE_PARTS(type, split) ((type *)pumice_split_note(&pumice_noted, split))

/* As PUMICE_PARALLEL_FOR, with no stream. The first index stays within the rows. */
#define PUMICE_SPLIT_FOR(name, range, ...) PUMICE_SPLIT_LAUNCH(name, range, (__VA_ARGS__), NULL)

/* As PUMICE_PARALLEL_REDUCE. The parts' results are joined in the range's order, so the last bits of a sum
 * depend on the number of parts, though not on their devices. */
#define PUMICE_SPLIT_REDUCE(name, range, result, ...)                                                        \
    PUMICE_SPLIT_LAUNCH(name, range, (__VA_ARGS__), PUMICE_JOIN(name, _pumice_result)(result))

#define PUMICE_SPLIT_LAUNCH(name, range, arguments, result)                                                  \
    __extension__({                                                                                          \
        pumice_split_list pumice_noted = {0, {NULL}};                                                        \
        PUMICE_WITH_ARGUMENTS(name, range, arguments,                                                        \
                              pumice_split_launch(&pumice_noted, &name##_pumice_kernel, pumice_axes,         \
                                                  &pumice_arguments, result));                               \
    })

#endif
