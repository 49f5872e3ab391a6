/* What the algorithms share: their checks, and the operation as which they run or are recorded. */
#ifndef SRC_PARALLEL_ALGORITHM_ALGORITHM_H
#define SRC_PARALLEL_ALGORITHM_ALGORITHM_H

#include "base/size.h"
#include "base/status.h"
#include "parallel/launch.h"

#include <pumice/algorithm.h>
#include <pumice/group.h>

typedef struct algorithm_array {
    const char *name; /* NULL after the last */
    void *data;
    int64_t count;
    size_t element_bytes;
    bool is_written;
} algorithm_array;

typedef struct algorithm algorithm;
struct algorithm {
    const char *name;
    pumice_status (*run)(pumice_stream *stream, int workers, const algorithm *a, void *workspace);
    size_t (*workspace_bytes)(const algorithm *a, bool on_gpu); /* may be NULL */
    double nanoseconds;        /* that one thread takes for an element, roughly */
    algorithm_array arrays[4]; /* the first has the n elements */
    pumice_number type;
    union {
        uint64_t bits;
        bool exclusive;
        struct {
            double low, high;
        };
    };
};

/* Checks the stream and the arrays, and runs or records the call. */
pumice_status algorithm_submit(pumice_stream *stream, const algorithm *a);

pumice_status algorithm_check_type(const char *name, pumice_number type);

static inline size_t number_bytes(pumice_number type)
{
    return type >= PUMICE_NUMBER_I64 ? 8 : 4;
}

/* A scan from within another algorithm. */
size_t scan_workspace_bytes(int64_t n);
pumice_status scan_now(pumice_stream *stream, int workers, int64_t n, pumice_number type, bool exclusive,
                       const void *x, void *y, void *workspace);
pumice_status fill_now(pumice_stream *stream, int workers, const algorithm_array *y, uint64_t bits);

pumice_status scan_list_kernels(gpu_batch *batch);
pumice_status sort_list_kernels(gpu_batch *batch);
pumice_status select_list_kernels(gpu_batch *batch);
pumice_status histogram_list_kernels(gpu_batch *batch);
pumice_status fill_list_kernels(gpu_batch *batch);

#endif
