/* Where a pooling window lies along one axis. GPU kernels share this. */
#ifndef SRC_NN_POOL_SPAN_H
#define SRC_NN_POOL_SPAN_H

#include <pumice/kernel.h>

/* A window of zero means adaptive windows. */
PUMICE_STRUCT(pool_axis, {
    int64_t input;
    int64_t output;
    int64_t window;
    int64_t stride;
    int64_t dilation;
    int64_t before;
    int64_t after;
});

/* A window's taps inside the input, and how many lie inside the padded input. */
PUMICE_STRUCT(pool_span, {
    int64_t first;
    int64_t count;
    int64_t padded_count;
});

PUMICE_FUNCTION(pool_span, pool_span_at, (const pool_axis *a, int64_t position), {
    pool_span span = {position * a->stride - a->before, a->window, a->window};
    if (a->window == 0) {
        span.first = position * a->input / a->output;
        span.count = ((position + 1) * a->input + a->output - 1) / a->output - span.first;
        span.padded_count = span.count;
        return span;
    }
    const int64_t overhang = span.first + (a->window - 1) * a->dilation + 1 - a->input;
    if (overhang > a->after)
        span.padded_count -= (overhang - a->after + a->dilation - 1) / a->dilation;
    if (overhang > 0)
        span.count -= (overhang + a->dilation - 1) / a->dilation;
    if (span.first < 0) {
        const int64_t skipped = (a->dilation - 1 - span.first) / a->dilation;
        span.first += skipped * a->dilation;
        span.count -= skipped;
    }
    return span;
});

#endif
