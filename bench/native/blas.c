/* Level-1 BLAS on the vectors a and b, by Pumice and by MKL. No call makes the values drift out of range. */
#include "work.h"

#include <mkl.h>

#define BOTH(routine, name, result_type, own, mkl)                                                           \
    int own_##routine##_##name(work *w)                                                                      \
    {                                                                                                        \
        result_type result = 0;                                                                              \
        const pumice_status status = own;                                                                    \
        w->result = (double)result;                                                                          \
        return status;                                                                                       \
    }                                                                                                        \
    int mkl_##routine##_##name(work *w)                                                                      \
    {                                                                                                        \
        w->result = (double)(mkl);                                                                           \
        return 0;                                                                                            \
    }

#define S w->stream, w->n
#define N (MKL_INT) w->n
#define A w->a, 1
#define B w->b, 1

#define ROUTINES(name, type, f, p)                                                                           \
    BOTH(axpy, name, type, pumice_axpy_##f(S, 0.5F, A, B), (cblas_##p##axpy(N, 0.5F, A, B), 0))              \
    BOTH(scal, name, type, pumice_scal_##f(S, -1, A), (cblas_##p##scal(N, -1, A), 0))                        \
    BOTH(copy, name, type, pumice_copy_##f(S, A, B), (cblas_##p##copy(N, A, B), 0))                          \
    BOTH(swap, name, type, pumice_swap_##f(S, A, B), (cblas_##p##swap(N, A, B), 0))                          \
    BOTH(rot, name, type, pumice_rot_##f(S, A, B, 0.6, 0.8), (cblas_##p##rot(N, A, B, 0.6, 0.8), 0))         \
    BOTH(dot, name, type, pumice_dot_##f(S, A, B, &result), cblas_##p##dot(N, A, B))                         \
    BOTH(asum, name, type, pumice_asum_##f(S, A, &result), cblas_##p##asum(N, A))                            \
    BOTH(nrm2, name, type, pumice_nrm2_##f(S, A, &result), cblas_##p##nrm2(N, A))                            \
    BOTH(iamax, name, int64_t, pumice_iamax_##f(S, A, &result), cblas_i##p##amax(N, A))

ROUTINES(float32, float, f32, s)
ROUTINES(float64, double, f64, d)
