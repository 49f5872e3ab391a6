/* Random fills, timed in C. */
#ifndef BENCH_RANDOM_H
#define BENCH_RANDOM_H

#include <pumice/pumice.h>

/* Python reads its declarations from here on. */

/* Each of the lanes is a thread with a new generator, which fills its own n values of y. */
typedef struct random_work {
    bool is_mkl;
    int32_t engine, dimensions, distribution, method, lanes;
    int32_t threads; /* of each lane's stream */
    double rate;
    int64_t n;
    void *y;
} random_work;

/* Seconds that the slowest lane takes for `calls` fills, or a negative number if one fails. */
double random_time(const random_work *w, int64_t calls);

#endif
