/* Fill, scan, sort, select and histogram over n adjacent elements of device memory.
 *
 * Each gives the same bits on every device, does not block, and can be recorded. Arrays are aligned to their
 * elements, and share no memory unless the call says that they may. */
#ifndef PUMICE_ALGORITHM_H
#define PUMICE_ALGORITHM_H

#include <pumice/stream.h>

PUMICE_BEGIN

typedef enum pumice_number {
    PUMICE_NUMBER_I32 = 1,
    PUMICE_NUMBER_U32 = 2,
    PUMICE_NUMBER_F32 = 3,
    PUMICE_NUMBER_I64 = 4,
    PUMICE_NUMBER_U64 = 5,
    PUMICE_NUMBER_F64 = 6,
} pumice_number;

/* Sets each element to the 1, 2, 4 or 8 bytes at `value`, which is in host memory and is read at once. */
PUMICE_API pumice_status pumice_fill(pumice_stream *stream, int64_t n, size_t element_bytes,
                                     const void *value, void *y);

/* y[i] is the sum of x up to i, with x[i] or without it. y may be x. Integers wrap. Floats are added in runs
 * of 16 and tiles of 2048, so long sums stay accurate, and a sum may differ by rounding from the one before
 * it plus its term. */
PUMICE_API pumice_status pumice_inclusive_scan(pumice_stream *stream, int64_t n, pumice_number type,
                                               const void *x, void *y);
PUMICE_API pumice_status pumice_exclusive_scan(pumice_stream *stream, int64_t n, pumice_number type,
                                               const void *x, void *y);

/* Sorts in place into rising order, and keeps the order of equal keys. -0 equals 0, and NaNs come last. It
 * takes a little more of the stream's scratch memory than the arrays' size. */
PUMICE_API pumice_status pumice_sort_keys(pumice_stream *stream, int64_t n, pumice_number type, void *keys);

/* The same, with a value of 4 or 8 bytes that moves with each key. */
PUMICE_API pumice_status pumice_sort_pairs(pumice_stream *stream, int64_t n, pumice_number type, void *keys,
                                           size_t value_bytes, void *values);

/* Copies to y, in order, the elements of 1, 2, 4 or 8 bytes whose flags are not zero, and writes their number
 * to `count`, which is in device memory. y has room for n elements; those past the count are left alone. */
PUMICE_API pumice_status pumice_select(pumice_stream *stream, int64_t n, size_t element_bytes, const void *x,
                                       const uint8_t *flags, void *y, int64_t *count);

/* Sets `counts`, which is in device memory, to the numbers of elements in `bins` equal parts of [low, high).
 * An element's bin is (x - low) * bins / (high - low), worked out in double. NaNs and others outside the
 * range are left out. */
PUMICE_API pumice_status pumice_histogram(pumice_stream *stream, int64_t n, pumice_number type, const void *x,
                                          double low, double high, int64_t bins, int64_t *counts);

PUMICE_END

#endif
