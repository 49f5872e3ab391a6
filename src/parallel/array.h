/* Checking an array that a call was given. */
#ifndef SRC_PARALLEL_ARRAY_H
#define SRC_PARALLEL_ARRAY_H

#include "base/size.h"
#include "base/status.h"
#include "runtime/stream.h"

/* `element_bytes` is a power of two. Inlined, since the shortest calls would feel another. */
ALWAYS_INLINE pumice_status array_check(pumice_stream *stream, const char *call, const char *name,
                                        const void *data, int64_t count, size_t element_bytes)
{
    if (stream == NULL)
        return fail(PUMICE_INVALID, "%s: the stream is NULL", call);
    if (count < 0 || count > MAX_ELEMENTS)
        return fail(PUMICE_INVALID, "%s: %s has %" PRId64 " elements, and must have from 0 to 2^56", call,
                    name, count);
    if (count == 0)
        return PUMICE_OK;
    if (data == NULL || (uintptr_t)data & (element_bytes - 1))
        return fail(PUMICE_INVALID, "%s: %s is %s", call, name,
                    data == NULL ? "NULL" : "not aligned to its elements");
    return stream_checks_memory(stream)
               ? stream_check_named(stream, data, (size_t)count * element_bytes, "%s: %s", call, name)
               : PUMICE_OK;
}

static inline bool arrays_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return a_bytes > 0 && b_bytes > 0 && (uintptr_t)a < (uintptr_t)b + b_bytes &&
           (uintptr_t)b < (uintptr_t)a + a_bytes;
}

#endif
