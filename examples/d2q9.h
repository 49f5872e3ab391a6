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

PUMICE_KERNEL(pull_and_collide, (y, x),
              ((int64_t, n), (double, rate), (const double *, f), (double *restrict, next)), {
                  double pulled[9];
                  for (int q = 0; q < 9; q++)
                      pulled[q] = f[AT(q, y + 1 - q / 3, x + 1 - q % 3)];
                  const flow u = flow_of(pulled);
                  for (int q = 0; q < 9; q++)
                      next[AT(q, y, x)] = pulled[q] + rate * (equilibrium(u, q) - pulled[q]);
              });

#endif
