/* Checking the arguments of level-1 BLAS. */
#include "base/size.h"
#include "base/status.h"
#include "parallel/blas/blas.h"
#include "runtime/stream.h"

pumice_status blas_check_vector(pumice_stream *stream, int64_t n, size_t element_bytes, const blas_vector *v)
{
    if (stream == NULL)
        return fail(PUMICE_INVALID, "%s has no stream: it is NULL", v->name);
    if (n < 0)
        return fail(PUMICE_INVALID, "%s has %" PRId64 " elements, and the number may not be negative",
                    v->name, n);
    if (n == 0)
        return PUMICE_OK;
    if (v->lowest == NULL || (uintptr_t)v->lowest & (element_bytes - 1))
        return fail(PUMICE_INVALID, "%s is %s", v->name,
                    v->lowest == NULL ? "NULL" : "not aligned to its type");
    if (v->is_written && v->stride == 0 && n > 1)
        return fail(PUMICE_INVALID, "%s is written, so its stride may not be 0", v->name);
    int64_t last;
    if (v->stride == INT64_MIN || !checked_product(n - 1, v->stride < 0 ? -v->stride : v->stride, &last))
        return fail(PUMICE_INVALID, "%s spans more than 2^56 elements: %" PRId64 " with a stride of %" PRId64,
                    v->name, n, v->stride);
    if (!stream_checks_memory(stream))
        return PUMICE_OK;
    const pumice_status status = stream_check_memory(stream, v->lowest, (size_t)(last + 1) * element_bytes);
    return status == PUMICE_OK ? status : fail(status, "%s: %s", v->name, pumice_last_error());
}

pumice_status blas_check_immediate(pumice_stream *stream, const char *name, const void *result)
{
    if (result == NULL)
        return fail(PUMICE_INVALID, "%s: the result is NULL", name);
    if (stream_settings_of(stream)->recording != NULL)
        return fail(PUMICE_INVALID, "%s cannot be recorded, since the host finishes its result", name);
    return PUMICE_OK;
}
