/* Test data, the timing loop, and Pumice's own jobs. */
#include "jobs.h"

#include "clock.h"

#include <stdlib.h>

void *values_create(int32_t dtype, int64_t count, uint64_t seed)
{
    void *values = NULL;
    if (posix_memalign(&values, 64, (size_t)count * pumice_dtype_size(dtype)))
        return NULL;
    uint64_t state = (seed + 1) * 0x9e3779b97f4a7c15U;
    for (int64_t i = 0; i < count; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        /* The sum of four uniform numbers, scaled to unit variance. */
        const uint64_t sum =
            (state & 0xffff) + (state >> 16 & 0xffff) + (state >> 32 & 0xffff) + (state >> 48);
        const float value = ((float)sum - 131070) / 37837;
        if (dtype == PUMICE_BF16)
            ((uint16_t *)values)[i] = pumice_f32_to_bf16(value);
        else
            ((float *)values)[i] = value;
    }
    return values;
}

void values_destroy(void *values)
{
    free(values);
}

double job_time(job *self, int64_t calls)
{
    const double start = seconds_now();
    for (int64_t i = 0; i < calls; i++)
        if (self->run(self))
            return -1;
    return seconds_now() - start;
}

void job_finish(job *self)
{
    if (self->release)
        self->release(self);
    free(self);
}

typedef struct {
    job base;
    pumice_stream *stream;
    pumice_plan *plan;
    pumice_tensor a, b, y;
} own_job;

static int run_matmul(job *base)
{
    own_job *self = (own_job *)base;
    return (int)pumice_matmul(self->stream, &self->a, &self->b, NULL, NULL, &self->y);
}

static int run_plan(job *base)
{
    own_job *self = (own_job *)base;
    const void *input = self->a.data;
    return (int)pumice_plan_run(self->stream, self->plan, &input, &self->y.data);
}

static job *keep(own_job fields)
{
    own_job *self = malloc(sizeof *self);
    if (self)
        *self = fields;
    return (job *)self;
}

job *matmul_job(pumice_stream *stream, const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y)
{
    return keep((own_job){.base.run = run_matmul, .stream = stream, .a = *a, .b = *b, .y = *y});
}

job *plan_job(pumice_stream *stream, pumice_plan *plan, const pumice_tensor *x, const pumice_tensor *y)
{
    return keep((own_job){.base.run = run_plan, .stream = stream, .plan = plan, .a = *x, .y = *y});
}
