/* The calls that make prefix sums. */
#include "parallel/algorithm/scan.h"
#include "runtime/stream.h"

size_t scan_workspace_bytes(int64_t n)
{
    return n > SCAN_TILE ? (size_t)n / SCAN_TILE * sizeof(uint64_t) : 0;
}

pumice_status scan_now(pumice_stream *stream, int workers, int64_t n, pumice_number type, bool exclusive,
                       const void *x, void *y, void *workspace)
{
    const scan_problem p = {n, type, exclusive, x, y, workspace};
    if (stream_settings_of(stream)->gpu != NULL)
        return scan_on_gpu(stream, &p);
    (*ISA_SELECT(scan_on_cpu))(stream, n > SCAN_TILE ? workers : 1, &p);
    return PUMICE_OK;
}

static size_t workspace_bytes(const algorithm *a, bool on_gpu)
{
    (void)on_gpu;
    return scan_workspace_bytes(a->arrays[0].count);
}

static pumice_status run(pumice_stream *stream, int workers, const algorithm *a, void *workspace)
{
    const algorithm_array *y = &a->arrays[0];
    const algorithm_array *x = a->arrays[1].name != NULL ? &a->arrays[1] : y;
    return scan_now(stream, workers, y->count, a->type, a->exclusive, x->data, y->data, workspace);
}

static pumice_status scan(pumice_stream *stream, int64_t n, pumice_number type, bool exclusive, const void *x,
                          void *y)
{
    TRY(algorithm_check_type("scan", type));
    const size_t bytes = number_bytes(type);
    return algorithm_submit(
        stream,
        &(algorithm){.name = "scan",
                     .run = run,
                     .workspace_bytes = workspace_bytes,
                     .nanoseconds = 0.008 * (double)bytes,
                     .arrays = {{"y", y, n, bytes, true}, {x == y ? NULL : "x", (void *)x, n, bytes, false}},
                     .type = type,
                     .exclusive = exclusive});
}

pumice_status pumice_inclusive_scan(pumice_stream *stream, int64_t n, pumice_number type, const void *x,
                                    void *y)
{
    return scan(stream, n, type, false, x, y);
}

pumice_status pumice_exclusive_scan(pumice_stream *stream, int64_t n, pumice_number type, const void *x,
                                    void *y)
{
    return scan(stream, n, type, true, x, y);
}
