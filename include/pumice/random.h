/* Random values in device memory, with the same bits on every device.
 *
 * Value k of a distribution depends only on k, its parameters, and the generator's engine, ordering, seed and
 * subsequence: not on the device, the thread count, alignment, or how a request is cut into calls. When the
 * distribution changes, it goes on from words that no earlier value has used.
 *
 * A fill writes n adjacent elements, aligned to their size. One that is refused changes neither them nor the
 * generator. Fills do not block unless they say so, and can be recorded: each run of the plan then takes the
 * generator's next values. rng.h gives the same values inside kernels. */
#ifndef PUMICE_RANDOM_H
#define PUMICE_RANDOM_H

#include <pumice/engine.h>
#include <pumice/tensor.h>

PUMICE_BEGIN

typedef struct pumice_generator pumice_generator;

#define PUMICE_MOST_DIMENSIONS 21201

/* A vendor's ordering gives the 32-bit words and the f32 and f64 uniforms, normals and log-normals that a new
 * generator of that library's does, for Philox, XORWOW, MRG32k3a, Sobol32 and Sobol64. */
typedef enum pumice_ordering {
    PUMICE_NATIVE_ORDERING = 0,
    PUMICE_CURAND_ORDERING = 1,
    PUMICE_ROCRAND_ORDERING = 2,
} pumice_ordering;

/* All that a generator's values depend on. It holds no pointer, so it can be stored as it is. Zero is the
 * default in every field. */
typedef struct pumice_generator_state {
    uint64_t seed;
    uint64_t subsequence; /* streams of one seed are independent: give each rank its own */
    uint64_t offset;      /* values to drop; points, for Sobol in a vendor's ordering */
    pumice_engine engine;
    pumice_ordering ordering;
    int32_t dimensions; /* of a Sobol engine's points; 0 is 1 */

    /* Set by the library, for the distribution whose values the offset counts. With 0 it is the next fill's.
     */
    uint16_t group_words, group_values;
} pumice_generator_state;

/* `state` may be NULL. A generator serves any stream of any device, and several take turns. */
PUMICE_API pumice_status pumice_generator_create(const pumice_generator_state *state,
                                                 pumice_generator **generator);

/* Its fills must have left their streams' queues, and plans that hold them must not run again. NULL is
 * ignored. */
PUMICE_API void pumice_generator_destroy(pumice_generator *generator);

/* These follow the stream's earlier fills, block, and cannot be recorded. Setting a state reseeds or
 * restores. */
PUMICE_API pumice_status pumice_generator_get_state(pumice_stream *stream, pumice_generator *generator,
                                                    pumice_generator_state *state);
PUMICE_API pumice_status pumice_generator_set_state(pumice_stream *stream, pumice_generator *generator,
                                                    const pumice_generator_state *state);

/* Writes what pumice_rng_start_sobol needs to 3 + 65 * dimensions words of device memory. Blocks. */
PUMICE_API pumice_status pumice_generator_sobol_table(pumice_stream *stream, pumice_generator *generator,
                                                      uint64_t *table);

/* A name such as "threefry4x64" or "curand". NULL for a value past the last. */
PUMICE_API const char *pumice_engine_name(pumice_engine engine);
PUMICE_API const char *pumice_ordering_name(pumice_ordering ordering);

/* Raw elements of 1, 2, 4 or 8 bytes: the engine's words from the lowest byte up, or the top of each of
 * Sobol's coordinates. */
PUMICE_API pumice_status pumice_random_bits(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                            size_t element_bytes, void *y);

/* The next five write any pumice_dtype; f16 and bf16 are the f32 values, rounded. Parameters are finite, and
 * within f32's range unless the type is f64. */

/* No value is ever at an open end or outside the range, which must hold some value of the type. A vendor's
 * ordering has only PUMICE_OPEN_CLOSED. */
PUMICE_API pumice_status pumice_random_uniform(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                               pumice_dtype dtype, double low, double high, pumice_ends ends,
                                               void *y);

/* By Box and Muller's method, or for Sobol by the inverse distribution function. The deviation is not
 * negative. */
PUMICE_API pumice_status pumice_random_normal(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                              pumice_dtype dtype, double mean, double deviation, void *y);

/* The exponential of that normal. */
PUMICE_API pumice_status pumice_random_log_normal(pumice_stream *stream, pumice_generator *generator,
                                                  int64_t n, pumice_dtype dtype, double mean,
                                                  double deviation, void *y);

/* The scale is the mean, and is not negative. */
PUMICE_API pumice_status pumice_random_exponential(pumice_stream *stream, pumice_generator *generator,
                                                   int64_t n, pumice_dtype dtype, double scale, void *y);

/* The shape is positive, and the scale is not negative. */
PUMICE_API pumice_status pumice_random_gamma(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                             pumice_dtype dtype, double shape, double scale, void *y);

/* The rest write integers of 1, 2, 4 or 8 bytes. The values do not depend on that size, and must fit it. */

/* 1 with probability p, however small, and otherwise 0. */
PUMICE_API pumice_status pumice_random_bernoulli(pumice_stream *stream, pumice_generator *generator,
                                                 int64_t n, size_t element_bytes, double p, void *y);

/* From low to high, both included, without bias. They fit if they do so as signed or as unsigned. */
PUMICE_API pumice_status pumice_random_integers(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                                size_t element_bytes, int64_t low, int64_t high, void *y);

/* Exact at every rate from 0 to 10^15. Elements have 8 bytes or, for rates up to 2 * 10^9, 4. */
PUMICE_API pumice_status pumice_random_poisson(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                               size_t element_bytes, double rate, void *y);

/* The same with n rates of f32 or f64 in device memory, apart from y. It blocks while it checks them. */
PUMICE_API pumice_status pumice_random_poisson_each(pumice_stream *stream, pumice_generator *generator,
                                                    int64_t n, size_t element_bytes, pumice_dtype rate_dtype,
                                                    const void *rates, void *y);

/* Turns up to 2^31 weights in host memory into a table of as many words in device memory. They are finite and
 * not negative, and one at least is positive. Probabilities are kept to 2^-32 / count, and zeros exactly.
 * Blocks. */
PUMICE_API pumice_status pumice_discrete_table(pumice_stream *stream, int64_t count, const double *weights,
                                               uint64_t *table);

/* Indices into those weights. */
PUMICE_API pumice_status pumice_random_discrete(pumice_stream *stream, pumice_generator *generator, int64_t n,
                                                size_t element_bytes, int64_t count, const uint64_t *table,
                                                void *y);

/* 0 to n - 1 in random order, which also depends on n. It counts as one value, and needs no scratch memory.
 * Not for Sobol. */
PUMICE_API pumice_status pumice_random_permutation(pumice_stream *stream, pumice_generator *generator,
                                                   int64_t n, size_t element_bytes, void *y);

PUMICE_END

#endif
