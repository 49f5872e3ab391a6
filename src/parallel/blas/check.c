/* Checking the arguments of level-1 BLAS. */
#include "parallel/blas/blas.h"

pumice_status blas_find_span(const char *routine, const char *name, int64_t n, int64_t stride,
                             bool is_written, int64_t *span)
{
    if (is_written && stride == 0)
        return fail(PUMICE_INVALID, "%s: %s is written, so its stride may not be 0", routine, name);
    if (stride == INT64_MIN || !checked_product(n - 1, stride < 0 ? -stride : stride, span) ||
        n > MAX_ELEMENTS)
        return fail(PUMICE_INVALID,
                    "%s: %s spans more than 2^56 elements: %" PRId64 " with a stride of %" PRId64, routine,
                    name, n, stride);
    ++*span;
    return PUMICE_OK;
}

pumice_status blas_check_immediate(pumice_stream *stream, const char *name, const void *result)
{
    if (result == NULL)
        return fail(PUMICE_INVALID, "%s: the result is NULL", name);
    if (stream_settings_of(stream)->recording != NULL)
        return fail(PUMICE_INVALID, "%s cannot be recorded, since the host finishes its result", name);
    return PUMICE_OK;
}
