/* What kernel.h's macros hand to the library. Programs do not use these directly. */
#ifndef PUMICE_DETAIL_KERNEL_TYPES_H
#define PUMICE_DETAIL_KERNEL_TYPES_H

#include <pumice/stream.h>

PUMICE_BEGIN

enum {
    PUMICE_KERNEL_MAX_RANK = 7,
    PUMICE_KERNEL_MAX_ARGUMENT_BYTES = 384,
    PUMICE_REDUCTION_BLOCK = 1024,
    PUMICE_REDUCTION_LANES = 32,
    PUMICE_REDUCTION_MAX_BYTES = 128,
};

/* One axis of a range, as the caller wrote it. */
typedef struct pumice_axis {
    int64_t first, end, step;
    bool is_extent; /* only `end` was given */
} pumice_axis;

/* A place in a range. Axis 0 is the one that moves fastest. */
typedef struct pumice_cursor {
    int64_t extents[PUMICE_KERNEL_MAX_RANK];
    int64_t index[PUMICE_KERNEL_MAX_RANK]; /* counts from 0; the body sees first + index * step */
    int64_t first[PUMICE_KERNEL_MAX_RANK];
    int64_t step[PUMICE_KERNEL_MAX_RANK];
    int64_t position; /* how many terms come before a reduction's block; the library moves it */
} pumice_cursor;

/* Runs the next `count` indices and moves the cursor past them. A reduction takes one block at most, and
 * writes its part to `result`. */
typedef void (*pumice_native_loop)(const void *arguments, pumice_cursor *cursor, int64_t count, void *result);

typedef struct pumice_kernel_parameter {
    const char *type, *name;
    size_t offset, size; /* in the struct of arguments */
} pumice_kernel_parameter;

/* The text of a PUMICE_STRUCT or PUMICE_FUNCTION. */
typedef struct pumice_shared_text {
    const char *text;
    int32_t order; /* rises through the file */
    const struct pumice_shared_text *next;
} pumice_shared_text;

/* What the library learns about a kernel while it runs it. */
typedef struct pumice_kernel_history {
    float nanoseconds_per_index; /* 0: not yet known */
    uint32_t untimed_launches;   /* that are left */
} pumice_kernel_history;

typedef struct pumice_kernel {
    const char *name, *file;
    int32_t line, rank;
    size_t argument_bytes;
    pumice_native_loop loops[3]; /* for the baseline, for AVX2 with a 32-bit last index, and for AVX-512 */
    pumice_kernel_history *history;

    /* For a device that compiles at run time. */
    const char *indices, *body;
    const pumice_kernel_parameter *(*parameters)(void); /* ends with a NULL name */
    const pumice_shared_text *const *shared;            /* the file's list */

    const char *result_type, *operation; /* "void", and "loop" or "group", unless it is a reduction */

    /* 0 and NULL unless it is a reduction. */
    size_t result_bytes; /* of a part */
    void (*combine)(void *earlier, const void *later);
} pumice_kernel;

/* `extents` has the slowest first. `result` is NULL unless the kernel is a reduction. */
PUMICE_API pumice_status pumice_kernel_launch(pumice_stream *stream, const pumice_kernel *kernel,
                                              const int64_t *extents, const void *arguments, void *result);

/* The same with offsets and steps, or with settings, which may be NULL. */
struct pumice_launch_settings;
PUMICE_API pumice_status pumice_kernel_launch_over(pumice_stream *stream, const pumice_kernel *kernel,
                                                   const pumice_axis *axes, const void *arguments,
                                                   void *result,
                                                   const struct pumice_launch_settings *settings);

PUMICE_END

#endif
