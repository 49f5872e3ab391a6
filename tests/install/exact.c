/* Fails if the compiler's flags change a kernel's arithmetic. */
#include <math.h>
#include <pumice/pumice.h>

enum { N = 100 };

PUMICE_FUNCTION(float, multiply_add, (float a, float b, float c), { return a * b + c; });

/* With a = 1 + 2^-12, the square is 1 + 2^-11 + 2^-24, and rounding it loses the last term. */
PUMICE_KERNEL(compute, (i), ((const float *, a), (const float *, c), (float, large), (float *, out)), {
    out[i] = a[i] * a[i] + c[i];
    out[N + i] = multiply_add(a[i], a[i], c[i]);
    out[2 * N + i] = fmaf(a[i], a[i], c[i]);
    out[3 * N + i] = (a[i] + large) - large;
});

PUMICE_REDUCTION(residue, float, sum, (i), ((const float *, a), (const float *, c)),
                 { return a[i] * a[i] + c[i]; });

/* Each lane starts with 2^24, which then absorbs every 1 that is added in order. */
PUMICE_REDUCTION(absorbed, float, sum, (i), (), { return i < 32 ? 0x1p24F : 1; });

PUMICE_KERNEL(draw, (i), ((float *, narrow), (double *, wide)), {
    pumice_rng rng = pumice_rng_start(PUMICE_PHILOX, 0, 0);
    pumice_rng_skip(&rng, i);
    narrow[i] = pumice_rng_log_normal_f32(&rng, 0.1F, 0.7F);
    rng = pumice_rng_start(PUMICE_PHILOX, 0, 0);
    pumice_rng_skip(&rng, N + i);
    wide[i] = pumice_rng_gamma(&rng, 0.6, 3);
});

static bool draws_as_the_library_does(pumice_stream *stream)
{
    float narrow[2][N];
    double wide[2][N];
    pumice_generator *generator;
    if (pumice_generator_create(NULL, &generator))
        return false;
    bool right = !pumice_random_log_normal(stream, generator, N, PUMICE_F32, 0.1, 0.7, narrow[0]) &&
                 !pumice_random_gamma(stream, generator, N, PUMICE_F64, 0.6, 3, wide[0]) &&
                 !PUMICE_PARALLEL_FOR(stream, draw, (N), .narrow = narrow[1], .wide = wide[1]);
    pumice_generator_destroy(generator);
    for (int i = 0; right && i < N; i++)
        right = narrow[0][i] == narrow[1][i] && wide[0][i] == wide[1][i];
    return right;
}

int main(void)
{
    float a[N];
    float c[N];
    float out[4 * N];
    for (int i = 0; i < N; i++) {
        a[i] = 1 + 0x1p-12F;
        c[i] = -1 - 0x1p-11F;
    }
    pumice_stream *stream;
    float unfused;
    float ordered;
    if (pumice_stream_create(NULL, &stream) ||
        PUMICE_PARALLEL_FOR(stream, compute, (N), .a = a, .c = c, .large = 0x1p20F, .out = out) ||
        PUMICE_PARALLEL_REDUCE(stream, residue, (N), &unfused, .a = a, .c = c) ||
        PUMICE_PARALLEL_REDUCE(stream, absorbed, (1024), &ordered))
        return 2;
    bool right = unfused == 0 && ordered == 0x1p29F && draws_as_the_library_does(stream);
    pumice_stream_destroy(stream);
    for (int i = 0; i < N; i++)
        right &= out[i] == 0 && out[N + i] == 0 && out[2 * N + i] == 0x1p-24F && out[3 * N + i] == 1;
    return !right;
}
