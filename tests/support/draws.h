/* One case of each distribution and type, for the tests of random values. */
#ifndef TESTS_SUPPORT_DRAWS_H
#define TESTS_SUPPORT_DRAWS_H

#include "support/harness.h"

#include <math.h>

/* X(number, bytes, the call of random.h that fills y, the same value's bits from the pumice_rng r). */
#define DRAWS(X)                                                                                             \
    X(0, 4, pumice_random_bits(s, g, n, 4, y), pumice_rng_u32(r))                                            \
    X(1, 8, pumice_random_normal(s, g, n, PUMICE_F64, 1, 2, y),                                              \
      pumice_f64_bits(pumice_rng_normal_f64(r, 1, 2)))                                                       \
    X(2, 4, pumice_random_normal(s, g, n, PUMICE_F32, 1, 2, y),                                              \
      pumice_f32_bits(pumice_rng_normal_f32(r, 1, 2)))                                                       \
    X(3, 8, pumice_random_bits(s, g, n, 8, y), pumice_rng_u64(r))                                            \
    X(4, 4, pumice_random_uniform(s, g, n, PUMICE_F32, -1, 2, PUMICE_OPEN_OPEN, y),                          \
      pumice_f32_bits(pumice_rng_uniform_f32(r, -1, 2, PUMICE_OPEN_OPEN)))                                   \
    X(5, 8, pumice_random_uniform(s, g, n, PUMICE_F64, 0, 0.1, PUMICE_OPEN_CLOSED, y),                       \
      pumice_f64_bits(pumice_rng_uniform_f64(r, 0, 0.1, PUMICE_OPEN_CLOSED)))                                \
    X(6, 2, pumice_random_normal(s, g, n, PUMICE_BF16, 0, 1, y),                                             \
      pumice_f32_to_bf16(pumice_rng_normal_f32(r, 0, 1)))                                                    \
    X(7, 2, pumice_random_log_normal(s, g, n, PUMICE_F16, 0, 5, y),                                          \
      pumice_f32_to_f16(pumice_rng_log_normal_f32(r, 0, 5)))                                                 \
    X(8, 8, pumice_random_log_normal(s, g, n, PUMICE_F64, 0, 300, y),                                        \
      pumice_f64_bits(pumice_rng_log_normal_f64(r, 0, 300)))                                                 \
    X(9, 4, pumice_random_exponential(s, g, n, PUMICE_F32, 3, y),                                            \
      pumice_f32_bits(pumice_rng_exponential_f32(r, 3)))                                                     \
    X(10, 8, pumice_random_exponential(s, g, n, PUMICE_F64, 3, y),                                           \
      pumice_f64_bits(pumice_rng_exponential_f64(r, 3)))                                                     \
    X(11, 8, pumice_random_gamma(s, g, n, PUMICE_F64, 0.3, 2, y),                                            \
      pumice_f64_bits(pumice_rng_gamma(r, 0.3, 2)))                                                          \
    X(12, 4, pumice_random_gamma(s, g, n, PUMICE_F32, 1.5, 2, y),                                            \
      pumice_f32_bits((float)pumice_rng_gamma(r, 1.5, 2)))                                                   \
    X(13, 1, pumice_random_bernoulli(s, g, n, 1, 0.3, y), pumice_rng_bernoulli(r, 0.3))                      \
    X(14, 4, pumice_random_integers(s, g, n, 4, -7, 1040000, y), pumice_rng_integer(r, -7, 1040000))         \
    X(15, 8, pumice_random_integers(s, g, n, 8, -9, INT64_MAX, y), pumice_rng_integer(r, -9, INT64_MAX))     \
    X(16, 4, pumice_random_poisson(s, g, n, 4, 0.7, y), pumice_rng_poisson(r, 0.7))                          \
    X(17, 8, pumice_random_poisson(s, g, n, 8, 10, y), pumice_rng_poisson(r, 10))                            \
    X(18, 4, pumice_random_poisson(s, g, n, 4, 24, y), pumice_rng_poisson(r, 24))                            \
    X(19, 8, pumice_random_poisson(s, g, n, 8, 25, y), pumice_rng_poisson(r, 25))

/* Those after DRAWS have no twin in rng.h. */
enum { DRAWS_IN_KERNELS = 20, DRAW_8_BITS = DRAWS_IN_KERNELS, DRAW_16_BITS, DRAW_COUNT };

static inline size_t draw_bytes(int draw)
{
#define DRAW_BYTES(number, bytes, call, value) bytes,
    return (const size_t[]){DRAWS(DRAW_BYTES) 1, 2}[draw];
}

static inline pumice_status draw_many(pumice_stream *s, pumice_generator *g, int draw, int64_t n, void *y)
{
#define DRAW_CALL(number, bytes, call, value)                                                                \
    case number:                                                                                             \
        return call;
    switch (draw) {
        DRAWS(DRAW_CALL)
    default:
        return pumice_random_bits(s, g, n, draw_bytes(draw), y);
    }
}

static inline pumice_generator *new_generator(pumice_generator_state state)
{
    pumice_generator *generator = NULL;
    assert_ok(pumice_generator_create(&state, &generator));
    return generator;
}

/* From a generator that makes only this call. */
static inline void draw_afresh(pumice_stream *s, pumice_generator_state state, int draw, int64_t n, void *y)
{
    pumice_generator *g = new_generator(state);
    assert_ok(draw_many(s, g, draw, n, y));
    pumice_generator_destroy(g);
}

#endif
