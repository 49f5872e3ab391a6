/* Work on arrays. Each contender is a function named <who>_<what>, which Python finds by that name and
 * has timed in C. */
#ifndef BENCH_WORK_H
#define BENCH_WORK_H

#include <pumice/pumice.h>

/* Python reads its declarations from here on. */

typedef struct work {
    pumice_stream *stream;
    int64_t n;
    void *a, *b, *c, *d;
    int64_t inputs, turn; /* for work that takes another of several inputs at each call */
    double result;
} work;

/* Seconds that `calls` calls take, or a negative number if one does not return 0. */
double work_time(int (*contender)(work *w), work *w, int64_t calls);

/* Where MKL is linked. Returns its version. */
const char *mkl_start(int threads);

#endif
