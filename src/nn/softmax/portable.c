/* The portable solver of softmax: one line for each index, in f64. */
#include "nn/pointwise/portable.h"

#include "nn/reduce/careful_sum.h"
#include "nn/softmax/softmax.h"
#include "op/tensor.h"
#include "runtime/cpu/parallel.h"

PUMICE_KERNEL(softmax_line, (line),
              ((elements, x), (elements, y), (walk, x_lines), (walk, y_lines), (int64_t, count),
               (int64_t, x_stride), (int64_t, y_stride), (int32_t, logarithm)),
              {
                  const int64_t from = walk_offset(&x_lines, line);
                  const int64_t to = walk_offset(&y_lines, line);
                  double top = -INFINITY;
                  for (int64_t i = 0; i < count; i++) {
                      const double value = element_get(x, from + i * x_stride);
                      top = value > top ? value : top;
                  }
                  careful_sum sum = {0, 0};
                  for (int64_t i = 0; i < count; i++)
                      careful_add(&sum, exp(element_get(x, from + i * x_stride) - top));
                  const double log_sum = log(sum.total);
                  for (int64_t i = 0; i < count; i++) {
                      const double shifted = element_get(x, from + i * x_stride) - top;
                      element_put(y, to + i * y_stride,
                                  logarithm ? shifted - log_sum : exp(shifted) / sum.total);
                  }
              });

static const char *prepare(const node *n, solution *s)
{
    s->seconds = (double)tensor_count(&n->output) * 1e-8;
    s->workers = cpu_workers_for(s->workers, s->seconds);
    return NULL;
}

static pumice_status run(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace)
{
    (void)packed, (void)workspace;
    const softmax_attributes what = *NODE_ATTRIBUTES(const softmax_attributes, n);
    const pumice_tensor *x = n->inputs;
    const pumice_tensor *y = &n->output;
    loop_nest lines;
    loops_make(2, (const pumice_tensor *[]){x, y}, ~(1U << what.axis), &lines);
    return KERNEL_FOR(stream, s->workers, softmax_line, (loops_count(&lines)), .x = elements_of(x),
                      .y = elements_of(y), .x_lines = walk_of(&lines, 0), .y_lines = walk_of(&lines, 1),
                      .count = x->shape[what.axis], .x_stride = x->strides[what.axis],
                      .y_stride = y->strides[what.axis], .logarithm = what.logarithm);
}

KERNEL_LIST(list_kernels, softmax_line)

const solver softmax_portable_solver = {
    .name = "portable", .prepare = prepare, .run = run, .list_kernels = list_kernels};
