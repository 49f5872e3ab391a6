/* Loops and reductions. Each body is written once, for Pumice, for OpenMP and for a plain loop. */
#include "../../examples/d2q9.h"
#include "work.h"

#define PARAMETERS ((double, s), (double *restrict, a), (double *restrict, b), (double *restrict, c))
#define ARGUMENTS .s = s, .a = w->a, .b = w->b, .c = w->c
#define LOCALS                                                                                               \
    const int64_t n = w->n;                                                                                  \
    const double s __attribute__((unused)) = w->result;                                                      \
    double *restrict a __attribute__((unused)) = w->a;                                                       \
    double *restrict b __attribute__((unused)) = w->b;                                                       \
    double *restrict c __attribute__((unused)) = w->c

#define PEER_LOOP(name, pragma, statement)                                                                   \
    int name(work *w)                                                                                        \
    {                                                                                                        \
        LOCALS;                                                                                              \
        _Pragma(pragma) for (int64_t i = 0; i < n; i++) statement;                                           \
        return 0;                                                                                            \
    }

#define PEER_SUM(name, pragma, term)                                                                         \
    int name(work *w)                                                                                        \
    {                                                                                                        \
        LOCALS;                                                                                              \
        double sum = 0;                                                                                      \
        _Pragma(pragma) for (int64_t i = 0; i < n; i++) sum += (term);                                       \
        w->result = sum;                                                                                     \
        return 0;                                                                                            \
    }

/* `result` holds the factor s. */
#define LOOP(name, statement)                                                                                \
    PUMICE_KERNEL(name, (i), PARAMETERS, { statement; });                                                    \
    int own_##name(work *w)                                                                                  \
    {                                                                                                        \
        const double s = w->result;                                                                          \
        return PUMICE_PARALLEL_FOR(w->stream, name, (w->n), ARGUMENTS);                                      \
    }                                                                                                        \
    PEER_LOOP(openmp_##name, "omp parallel for simd", statement)                                             \
    PEER_LOOP(plain_##name, "omp simd", statement)

#define SUM(name, term)                                                                                      \
    PUMICE_REDUCTION(name, double, sum, (i), PARAMETERS, { return term; });                                  \
    int own_##name(work *w)                                                                                  \
    {                                                                                                        \
        const double s = 0;                                                                                  \
        return PUMICE_PARALLEL_REDUCE(w->stream, name, (w->n), &w->result, ARGUMENTS);                       \
    }                                                                                                        \
    PEER_SUM(openmp_##name, "omp parallel for simd reduction(+ : sum)", term)                                \
    PEER_SUM(plain_##name, "omp simd reduction(+ : sum)", term)

LOOP(copy, c[i] = a[i])
LOOP(scale, b[i] = s * c[i])
LOOP(add, c[i] = a[i] + b[i])
LOOP(triad, a[i] = b[i] + s * c[i])
SUM(dot, a[i] * b[i])
SUM(sum, a[i])

#define LAPLACIAN                                                                                            \
    const int64_t at = (i * n + j) * n + k;                                                                  \
    b[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - n * n] + a[at + n * n] - 6 * a[at]

PUMICE_KERNEL(stencil, (i, j, k), ((int64_t, n), (const double *, a), (double *restrict, b)), { LAPLACIAN; });

int own_stencil(work *w)
{
    const int64_t n = w->n;
    return PUMICE_PARALLEL_FOR(w->stream, stencil, ((1, n - 1), (1, n - 1), (1, n - 1)), .n = n, .a = w->a,
                               .b = w->b);
}

int openmp_stencil(work *w)
{
    LOCALS;
#pragma omp parallel for collapse(2)
    for (int64_t i = 1; i < n - 1; i++) {
        for (int64_t j = 1; j < n - 1; j++) {
#pragma omp simd
            for (int64_t k = 1; k < n - 1; k++) {
                LAPLACIAN;
            }
        }
    }
    return 0;
}

int own_lattice(work *w)
{
    return lattice_step(w->stream, w->n, 1.5, w->a, w->b);
}

int openmp_lattice(work *w)
{
    LOCALS;
    const double *f = a;
#pragma omp parallel for
    for (int64_t y = 1; y <= n; y++) {
#pragma GCC ivdep
        for (int64_t x = 1; x <= n; x++) {
            double pulled[9];
#pragma GCC unroll 9
            for (int q = 0; q < 9; q++)
                pulled[q] = PULLED(q);
            const flow u = flow_of(pulled);
#pragma GCC unroll 9
            for (int q = 0; q < 9; q++)
                b[AT(q, y, x)] = pulled[q] + 1.5 * (equilibrium(u, q) - pulled[q]);
        }
    }
    return 0;
}

/* Conjugate gradients on the matrix (1, 4, 1), with x in a, the residual in b and the direction in c. */
enum { ITERATIONS = 10 };
#define PRODUCT (c[i] + 4 * c[i + 1] + c[i + 2])

LOOP(start, (a[i + 1] = 0, b[i + 1] = c[i + 1] = 0.5))
SUM(curvature, c[i + 1] * PRODUCT)
LOOP(descend, (a[i + 1] += s * c[i + 1], b[i + 1] -= s * PRODUCT))
SUM(squares, b[i + 1] * b[i + 1])
LOOP(turn, c[i + 1] = b[i + 1] + s * c[i + 1])

#define GRADIENTS(who)                                                                                       \
    int who##_gradients(work *w)                                                                             \
    {                                                                                                        \
        int failed = who##_start(w) || who##_squares(w);                                                     \
        for (int k = 0; k < ITERATIONS && !failed; k++) {                                                    \
            const double old = w->result;                                                                    \
            failed |= who##_curvature(w);                                                                    \
            w->result = old / w->result;                                                                     \
            failed |= who##_descend(w) || who##_squares(w);                                                  \
            const double squares = w->result;                                                                \
            w->result /= old;                                                                                \
            failed |= who##_turn(w);                                                                         \
            w->result = squares;                                                                             \
        }                                                                                                    \
        return failed;                                                                                       \
    }

GRADIENTS(own)
GRADIENTS(openmp)
