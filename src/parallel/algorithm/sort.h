/* What the sorts of the CPU and of GPUs share. */
#ifndef SRC_PARALLEL_ALGORITHM_SORT_H
#define SRC_PARALLEL_ALGORITHM_SORT_H

#include "parallel/algorithm/algorithm.h"
#include "parallel/algorithm/element.h"

PUMICE_STRUCT(sort_form, {
    size_t key_bytes, value_bytes;
    uint64_t sign;     /* the sign bit, or 0 for unsigned keys */
    uint64_t infinity; /* its bits, or 0 for integers */
});

#define F32_INFINITY UINT64_C(0x7f800000)
#define F64_INFINITY UINT64_C(0x7ff0000000000000)

/* A word whose unsigned order is the keys' order. */
PUMICE_FUNCTION(uint64_t, rank_of, (sort_form form, uint64_t key), {
    const uint64_t magnitude = key & (form.sign - 1);
    const uint64_t negative = -(key >> (8 * form.key_bytes - 1));
    const uint64_t as_float = magnitude > form.infinity ? form.sign + form.infinity + 1
                                                        : form.sign + ((magnitude ^ negative) - negative);
    return form.infinity != 0 ? as_float : key ^ form.sign;
});

/* The caller's arrays come first, and then spare ones of the same size. */
typedef struct sort_problem {
    sort_form form;
    int64_t n;
    void *keys[2], *values[2];
    void *counts;
} sort_problem;

size_t sort_count_bytes_on_cpu(int64_t n);
void sort_on_cpu(pumice_stream *stream, int workers, const sort_problem *p);

size_t sort_count_bytes_on_gpu(int64_t n);
pumice_status sort_on_gpu(pumice_stream *stream, const sort_problem *s);

#endif
