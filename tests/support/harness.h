/* The C tests' harness: seeded random numbers, guarded tensors, the error measure, and checking a call
 * under every solver. Failures go through cmocka. Tests run on the instruction set that PUMICE_CPU_ISA
 * allows. */
#ifndef TESTS_SUPPORT_HARNESS_H
#define TESTS_SUPPORT_HARNESS_H

#include "base/size.h"
#include "op/node.h"
#include "op/tensor.h"

#include <pumice/pumice.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The rank and shape arguments: `test_input(&r, PUMICE_F32, SHAPE(2, 3), FORM_DENSE)`. */
#define SHAPE(...) COUNT_OF(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})
#define VALUES(...) ((const double[]){__VA_ARGS__})

#define assert_ok(call) expect_status((call), PUMICE_OK, "", __FILE__, __LINE__)

/* The call gives PUMICE_INVALID, with a message that holds `text`. */
#define assert_refused(call, text) expect_status((call), PUMICE_INVALID, (text), __FILE__, __LINE__)

void expect_status(pumice_status status, pumice_status wanted, const char *text, const char *file, int line);

/* Random numbers: `rng r = {seed}`. */
typedef struct rng {
    uint64_t state;
} rng;

uint64_t random_bits(rng *r);
int64_t random_between(rng *r, int64_t low, int64_t high); /* both ends included */
bool random_chance(rng *r, double probability);
double random_normal(rng *r);
pumice_dtype random_dtype(rng *r, bool with_f64);

typedef enum tensor_form {
    FORM_DENSE,
    FORM_CHANNELS_LAST, /* dense below rank two */
    FORM_RANDOM,        /* any axis order, often with gaps and steps, and off vector alignment */
} tensor_form;

tensor_form random_form(rng *r);

/* Extents around vector and tile sizes, of a few thousand elements and now and then enough for threads.
 * Returns the rank, at most five. */
int random_shape(rng *r, int lowest_rank, int64_t *shape);

/* Tensors last until test_release. Their gaps and surroundings hold a NaN, the poison. */
pumice_tensor test_output(rng *r, pumice_dtype dtype, int rank, const int64_t *shape, tensor_form form);

/* Standard-normal values. */
pumice_tensor test_input(rng *r, pumice_dtype dtype, int rank, const int64_t *shape, tensor_form form);

/* Dense, with the given values. */
pumice_tensor test_values(pumice_dtype dtype, int rank, const int64_t *shape, const double *values);

/* Element number `position`, counting with the last axis fastest. */
void *test_element(const pumice_tensor *t, int64_t position);
double test_get(const pumice_tensor *t, int64_t position);
void test_set(const pumice_tensor *t, int64_t position, double value);

void test_poison(const pumice_tensor *t);

/* Frees every tensor, and fails if anything wrote outside one's elements. */
void test_release(void);

/* The GPU that TEST_DEVICE names, or NULL. With one, the streams are that GPU's and wait for each call, and
 * tensors are pinned memory, so the same tests serve. */
const struct gpu_traits *test_gpu(void);

/* Memory that the host and the streams can both use. */
void *test_memory(size_t bytes);
void test_memory_free(void *memory);

/* A stream of 1 to 8 threads, which lasts until exit. */
pumice_stream *test_stream(int threads);

/* The CPU, whatever the device under test. It too lasts until exit. */
pumice_stream *one_cpu_thread(void);

/* For a test of what only one kind of device has, in a list of tests: on the other it is left out. */
#define gpu_unit_test(function)                                                                              \
    {                                                                                                        \
        .name = test_gpu() == NULL ? NULL : #function, .test_func = (function)                               \
    }
#define cpu_unit_test(function)                                                                              \
    {                                                                                                        \
        .name = test_gpu() != NULL ? NULL : #function, .test_func = (function)                               \
    }

/* The promised error: 1e-14 for f64, 2e-6 for f32, 1e-3 for f16 and 5e-3 for bf16. */
double error_bound(pumice_dtype dtype);

/* |out - reference| / |reference| in the 2-norm; infinite if a NaN or an infinity is out of place. With fewer
 * than 64 elements, `magnitudes` (may be NULL) replaces the divisor. A reference value that overflows or
 * underflows the output's type is rounded to it first. */
double tensor_error(const pumice_tensor *out, const pumice_tensor *reference, const double *magnitudes);

/* Each element is within `tolerance`, relative, of its value in `expected`. NaN matches NaN. */
void assert_values(const pumice_tensor *t, const double *expected, double tolerance);

/* Makes one call of an operation into `y`, whose type and strides vary. */
typedef pumice_status (*test_call)(pumice_stream *stream, const void *context, pumice_tensor *y);

/* Makes the call into `y`, from test_output, under each of the row's solvers that accepts it and then by
 * the usual choice, whose result stays in `y`. Each result must be within `bound` of the f64 reference, and
 * have the same bits on one thread and on three. Returns a bit for each solver that ran, in the row's order,
 * so a test can assert that it covered them all. `label`, a printf format, names the case in a failure. */
uint64_t check_solvers(const op_row *op, test_call call, const void *context, const pumice_tensor *y,
                       double bound, const char *label, ...) __attribute__((format(printf, 6, 7)));

/* The bit of the named solver, or those of them all if `name` is NULL. */
uint64_t solver_bits(const op_row *op, const char *name);

#endif
