/* Winograd's minimal filtering along one axis.
 *
 * A method makes `outputs` results of a window of `window` taps with `points` products instead of
 * outputs * window: y = output(filter(taps) * input(x)), where each of the three is a small fixed matrix.
 * Two methods, nested, serve a plane. */
#ifndef SRC_NN_CONV_TRANSFORM_H
#define SRC_NN_CONV_TRANSFORM_H

#include "nn/matmul/engine.h"
#include "runtime/cpu/isa.h"

enum { MAX_POINTS = 9, METHOD_COUNT = 8, MOST_STORED = 64 };

/* One use of a matrix on `count` groups of rows of `channels` values. Row i of group g is read from
 * in + g * in_group + i * in_row, and likewise written. Distances are in bytes. */
typedef struct transform {
    const char *in;
    char *out;
    int64_t in_row, in_group, out_row, out_group;
    int64_t count, channels;
} transform;

typedef struct method {
    int window, stride, outputs, inputs, points;
    float amplification; /* of the rounding errors in the products, as a root mean square */

    /* These three read and write f32, in whole vectors. */
    void (*filter)(const transform *t);
    void (*input)(const transform *t);
    void (*output)(const transform *t);

    /* As `input`, from a tensor. Only rows [first, end) are read; the others are zero. */
    void (*load)(const transform *t, pumice_dtype dtype, int first, int end, value_range *range);

    /* As `output`, for up to MOST_STORED channels, into a result: row i of group g is its row `row` + i *
     * t->out_row + g. */
    void (*store)(const transform *t, const finish *f, int64_t row, int64_t column, int rows);
} method;

/* The first leaves its axis unchanged. */
typedef const method method_table[METHOD_COUNT];
ISA_DECLARE(method_table, winograd_methods);

#endif
