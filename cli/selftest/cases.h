/* The cases of pumice selftest. */
#ifndef CLI_SELFTEST_CASES_H
#define CLI_SELFTEST_CASES_H

#include "../cli.h"

enum { MOST_INPUTS = 5 };

/* In a shape: enough to give every multiprocessor, or the CPU's threads, this many of the axis and a few
 * more. */
#define FILLING(each) (-(each))

typedef struct case_input {
    int64_t shape[5];  /* ends at the first zero */
    const char *order; /* its axes from the outermost in memory, as digits; NULL is 0, 1, 2, ... */
} case_input;

typedef struct test_case {
    const char *op, *name;
    pumice_status (*call)(pumice_stream *stream, const struct test_case *c, const pumice_tensor *x,
                          pumice_tensor *y);
    case_input inputs[MOST_INPUTS];
    const char *expression;
    int64_t stride, pad, groups;
    int mode, axis;
    const char *output_order;
} test_case;

extern const test_case test_cases[];
extern const int test_case_count;

#endif
