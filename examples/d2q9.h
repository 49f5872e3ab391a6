/* A step of the D2Q9 lattice-Boltzmann method. */
#ifndef EXAMPLES_D2Q9_H
#define EXAMPLES_D2Q9_H

#include <pumice/kernel.h>

/* Direction q is (q % 3 - 1, q / 3 - 1). Each has a plane of n + 2 rows and columns, the outermost being
 * copies of the opposite edge. */
#define AT(q, y, x) (((q) * (n + 2) + (y)) * (n + 2) + (x))

PUMICE_STRUCT(flow, { double density, x, y; });

PUMICE_FUNCTION(flow, flow_of, (const double *f), {
    const double density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
    const flow u = {density, (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density,
                    (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density};
    return u;
});

PUMICE_FUNCTION(double, equilibrium, (flow u, int q), {
    const int cx = q % 3 - 1;
    const int cy = q / 3 - 1;
    const double weight = (cx == 0 ? 4 : 1) * (cy == 0 ? 4 : 1) / 36.0;
    const double along = cx * u.x + cy * u.y;
    return weight * u.density * (1 + 3 * along + 4.5 * along * along - 1.5 * (u.x * u.x + u.y * u.y));
});

#define PULLED(q) f[AT(q, y + 1 - (q) / 3, x + 1 - (q) % 3)]

/* Each plane that is written has a `restrict` pointer, or compilers would not vectorise the step. */
#define EACH_DIRECTION(m) m(0), m(1), m(2), m(3), m(4), m(5), m(6), m(7), m(8)
#define PLANE(q) (double *restrict, plane##q)
#define PLANE_OF_NEXT(q) .plane##q = (next + AT(q, 0, 0))
#define RELAX(q) (plane##q[AT(0, y, x)] = pulled[q] + rate * (equilibrium(u, q) - pulled[q]))

PUMICE_KERNEL(pull_and_collide, (y, x),
              ((int64_t, n), (double, rate), (const double *, f), EACH_DIRECTION(PLANE)), {
                  const double pulled[9] = {EACH_DIRECTION(PULLED)};
                  const flow u = flow_of(pulled);
                  EACH_DIRECTION(RELAX);
              });

static inline pumice_status lattice_step(pumice_stream *stream, int64_t n, double rate, const double *f,
                                         double *next)
{
    return PUMICE_PARALLEL_FOR(stream, pull_and_collide, ((1, n + 1), (1, n + 1)), .n = n, .rate = rate,
                               .f = f, EACH_DIRECTION(PLANE_OF_NEXT));
}

#endif
