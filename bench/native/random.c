/* Random fills by Pumice and by MKL. */
#include "random.h"

#include "clock.h"

#include <math.h>
#include <mkl.h>
#include <pthread.h>
#include <stdlib.h>

enum { MOST_LANES = 256, MOST_WARMING = 1 << 23 };
enum { BITS, UNIFORM, NORMAL_F32, NORMAL_F64, POISSON };

static int own_fill(const random_work *w, pumice_stream *s, pumice_generator *g, void *y)
{
    switch (w->distribution) {
    case BITS:
        return pumice_random_bits(s, g, w->n, 4, y);
    case UNIFORM:
        return pumice_random_uniform(s, g, w->n, PUMICE_F32, 0, 1, PUMICE_CLOSED_OPEN, y);
    case POISSON:
        return pumice_random_poisson(s, g, w->n, 4, w->rate, y);
    default:
        return pumice_random_normal(s, g, w->n, w->distribution == NORMAL_F32 ? PUMICE_F32 : PUMICE_F64, 0, 1,
                                    y);
    }
}

/* Normals and Poisson values have two methods. */
static int mkl_fill(const random_work *w, VSLStreamStatePtr s, void *y)
{
    const int normal = w->method == 0 ? VSL_RNG_METHOD_GAUSSIAN_ICDF : VSL_RNG_METHOD_GAUSSIAN_BOXMULLER2;
    const MKL_INT n = (MKL_INT)w->n;
    switch (w->distribution) {
    case BITS:
        return viRngUniformBits(VSL_RNG_METHOD_UNIFORMBITS_STD, s, n, y);
    case UNIFORM:
        return vsRngUniform(VSL_RNG_METHOD_UNIFORM_STD, s, n, y, 0, 1);
    case NORMAL_F32:
        return vsRngGaussian(normal, s, n, y, 0, 1);
    case NORMAL_F64:
        return vdRngGaussian(normal, s, n, y, 0, 1);
    default:
        return viRngPoisson(w->method == 0 ? VSL_RNG_METHOD_POISSON_PTPE : VSL_RNG_METHOD_POISSON_POISNORM, s,
                            n, y, w->rate);
    }
}

typedef struct lane {
    const random_work *w;
    int number, failed;
    int64_t calls;
    pthread_barrier_t *together;
    double start, end;
} lane;

/* A call to warm up comes first, which also settles a new stream's threads on their cores. */
static void *run_lane(void *context)
{
    lane *l = context;
    const random_work *w = l->w;
    const MKL_INT engines[] = {[PUMICE_PHILOX] = VSL_BRNG_PHILOX4X32X10,
                               [PUMICE_MRG32K3A] = VSL_BRNG_MRG32K3A,
                               [PUMICE_MT19937] = VSL_BRNG_MT19937,
                               [PUMICE_SOBOL32] = VSL_BRNG_SOBOL};
    const pumice_generator_state state = {
        .engine = w->engine, .seed = 1, .subsequence = (uint64_t)l->number, .dimensions = w->dimensions};
    char *y = (char *)w->y + l->number * w->n * (w->distribution == NORMAL_F64 ? 8 : 4);
    VSLStreamStatePtr peer = NULL;
    pumice_stream *stream = NULL;
    pumice_generator *own = NULL;
    l->failed = w->is_mkl ? vslNewStream(&peer, engines[w->engine],
                                         w->engine == PUMICE_SOBOL32 ? w->dimensions : 1 + l->number)
                          : pumice_stream_create(&(pumice_stream_options){.threads = w->threads}, &stream) ||
                                pumice_generator_create(&state, &own);
    random_work first = *w;
    first.n = w->n < MOST_WARMING ? w->n : MOST_WARMING;
    l->failed = l->failed || (w->is_mkl ? mkl_fill(&first, peer, y) : own_fill(&first, stream, own, y));
    pthread_barrier_wait(l->together);
    l->start = seconds_now();
    for (int64_t call = 0; call < l->calls && !l->failed; call++)
        l->failed = w->is_mkl ? mkl_fill(w, peer, y) : own_fill(w, stream, own, y);
    l->end = seconds_now();
    if (peer != NULL)
        vslDeleteStream(&peer);
    pumice_generator_destroy(own);
    pumice_stream_destroy(stream);
    return NULL;
}

double random_time(const random_work *w, int64_t calls)
{
    pthread_t threads[MOST_LANES];
    lane lanes[MOST_LANES];
    pthread_barrier_t together;
    if (w->lanes > MOST_LANES)
        return -1;
    pthread_barrier_init(&together, NULL, w->lanes);
    for (int i = 0; i < w->lanes; i++) {
        lanes[i] = (lane){.w = w, .number = i, .calls = calls, .together = &together};
        if (pthread_create(&threads[i], NULL, run_lane, &lanes[i]) != 0)
            abort();
    }
    double seconds = 0;
    bool failed = false;
    for (int i = 0; i < w->lanes; i++) {
        pthread_join(threads[i], NULL);
        seconds = fmax(seconds, lanes[i].end - lanes[i].start);
        failed |= lanes[i].failed;
    }
    pthread_barrier_destroy(&together);
    return failed ? -1 : seconds;
}
