/* Jobs: one operation, prepared by Pumice or by a peer, and timed in C so that Python's cost is left out. */
#ifndef BENCH_JOBS_H
#define BENCH_JOBS_H

#include <pumice/pumice.h>

/* Each kind of job begins with this. */
typedef struct job {
    int (*run)(struct job *self);      /* 0 on success */
    void (*release)(struct job *self); /* may be NULL; first writes the result, if it lies elsewhere */
} job;

/* Python reads its declarations from here on. */

/* Memory for `count` elements drawn from a nearly standard-normal distribution. NULL if there is none. */
void *values_create(int32_t dtype, int64_t count, uint64_t seed);
void values_destroy(void *values);

/* Seconds that `calls` runs take, or a negative number if one fails. */
double job_time(job *self, int64_t calls);

/* Leaves the latest run's result in the job's output tensor, and frees the job. */
void job_finish(job *self);

/* These return NULL if the library cannot do the work. Matrices are dense, and b may be transposed. A
 * `constant` b, and all weights, are packed beforehand. */
job *matmul_job(pumice_stream *stream, const pumice_tensor *a, const pumice_tensor *b,
                const pumice_tensor *y);
job *plan_job(pumice_stream *stream, pumice_plan *plan, const pumice_tensor *x, const pumice_tensor *y);

/* y is f32, the only type that MKL writes. The second compiles a kernel for the sizes. */
job *mkl_matmul_job(const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y);
job *mkl_compiled_matmul_job(const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y);
const char *mkl_start(int threads); /* returns its version */

/* With `own_layout`, x and y are converted outside the timing to and from the layout that oneDNN prefers. */
job *onednn_matmul_job(const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y);
job *onednn_conv_job(const pumice_tensor *x, const pumice_tensor *weights, const pumice_tensor *y,
                     const int64_t *stride, const int64_t *dilation, const int64_t *pad_before,
                     const int64_t *pad_after, bool own_layout);
const char *onednn_start(void); /* returns its version */

#endif
