/* Two shear layers rolling up into vortices, by the D2Q9 lattice-Boltzmann method on a periodic square. It
 * writes the vorticity as a PPM picture.
 *
 *     lattice_boltzmann [CELLS_ON_A_SIDE [STEPS [PICTURE]]]
 */
#include "d2q9.h"
#include "example.h"

#include <math.h>

enum { CHECKED_STEPS = 3 };
#define SPEED 0.1

PUMICE_KERNEL(shear, (q, y, x), ((int64_t, n), (double *, f)), {
    const double height = (double)y / (double)n;
    const flow u = {1, SPEED * tanh(40 * (0.25 - fabs(height - 0.5))),
                    0.05 * SPEED * sin(2 * M_PI * (double)x / (double)n)};
    f[AT(q, y, x)] = equilibrium(u, (int)q);
});

/* A corner comes straight from the opposite one. */
PUMICE_KERNEL(wrap, (q, k), ((int64_t, n), (double *, f)), {
    const int64_t inside = k == 0 ? n : k == n + 1 ? 1 : k;
    f[AT(q, 0, k)] = f[AT(q, n, inside)];
    f[AT(q, n + 1, k)] = f[AT(q, 1, inside)];
    if (k == inside) {
        f[AT(q, k, 0)] = f[AT(q, k, n)];
        f[AT(q, k, n + 1)] = f[AT(q, k, 1)];
    }
});

PUMICE_REDUCTION(mass, double, sum, (q, y, x), ((int64_t, n), (const double *, f)),
                 { return f[AT(q, y, x)]; });

PUMICE_FUNCTION(flow, flow_at, (int64_t n, const double *f, int64_t y, int64_t x), {
    double here[9];
    for (int q = 0; q < 9; q++)
        here[q] = f[AT(q, y, x)];
    return flow_of(here);
});

/* Red turns one way and blue the other. */
PUMICE_KERNEL(paint, (y, x), ((int64_t, n), (const double *, f), (uint8_t *, pixels)), {
    const double curl = flow_at(n, f, y, x + 1).y - flow_at(n, f, y, x - 1).y - flow_at(n, f, y + 1, x).x +
                        flow_at(n, f, y - 1, x).x;
    const double strength = fmin(fabs(curl) * (double)n / (60 * SPEED), 1);
    for (int colour = 0; colour < 3; colour++)
        pixels[((y - 1) * n + x - 1) * 3 + colour] =
            (uint8_t)(255 - 255 * strength * (colour == (curl > 0 ? 0 : 2) ? 0.25 : 0.9));
});

/* The same step as a serial loop, which takes its neighbours modulo n. */
static void serial_step(int64_t n, double rate, const double *f, double *next)
{
    for (int64_t y = 0; y < n; y++) {
        for (int64_t x = 0; x < n; x++) {
            double pulled[9];
            for (int q = 0; q < 9; q++)
                pulled[q] = f[AT(q, 1 + (y + n + 1 - q / 3) % n, 1 + (x + n + 1 - q % 3) % n)];
            for (int q = 0; q < 9; q++)
                next[AT(q, 1 + y, 1 + x)] = (1 - rate) * pulled[q] + rate * equilibrium(flow_of(pulled), q);
        }
    }
}

/* Leaves the latest state in f[0]. */
static void advance(pumice_stream *stream, int64_t n, double rate, int64_t steps, double *f[2])
{
    for (int64_t step = 0; step < steps; step++) {
        double *next = f[1];
        check(lattice_step(stream, n, rate, f[0], next));
        check(PUMICE_PARALLEL_FOR(stream, wrap, (9, n + 2), .n = n, .f = next));
        f[1] = f[0];
        f[0] = next;
    }
}

static bool first_steps_are_right(pumice_stream *stream, int64_t n, double rate, double *f[2])
{
    const size_t bytes = (size_t)AT(9, 0, 0) * sizeof(double);
    double *host[2] = {host_alloc(bytes), host_alloc(bytes)};
    check(pumice_memcpy(stream, f[0], bytes, host[0]));
    for (int step = 0; step < CHECKED_STEPS; step++)
        serial_step(n, rate, host[step % 2], host[1 - step % 2]);
    advance(stream, n, rate, CHECKED_STEPS, f);
    check(pumice_memcpy(stream, f[0], bytes, host[1 - CHECKED_STEPS % 2]));
    double error = 0;
    for (int64_t i = 0; i < 9 * n * n; i++) {
        const int64_t at = AT(i / n / n, 1 + i / n % n, 1 + i % n);
        const double difference = fabs(host[0][at] - host[1][at]);
        error = difference > error || isnan(difference) ? difference : error;
    }
    free(host[0]);
    free(host[1]);
    return is_within("the first steps, against a serial loop", error, 1e-14);
}

static bool write_picture(pumice_stream *stream, int64_t n, const double *f, const char *path)
{
    const size_t bytes = (size_t)(3 * n * n);
    void *pixels;
    check(pumice_alloc_pinned(stream, bytes, &pixels));
    check(PUMICE_PARALLEL_FOR(stream, paint, ((1, n + 1), (1, n + 1)), .n = n, .f = f, .pixels = pixels));
    check(pumice_stream_wait(stream));
    FILE *file = fopen(path, "wb");
    bool written = file != NULL && fprintf(file, "P6\n%lld %lld\n255\n", (long long)n, (long long)n) > 0 &&
                   fwrite(pixels, 1, bytes, file) == bytes;
    written = file != NULL && fclose(file) == 0 && written;
    if (written)
        printf("wrote %s\n", path);
    else
        perror(path);
    pumice_free(stream, pixels);
    return written;
}

int main(int argc, char **argv)
{
    const int64_t n = number_argument(argc, argv, 1, 1000, 16, 100000);
    const int64_t steps = number_argument(argc, argv, 2, 8 * n, 1, 1000000000);
    const double viscosity =
        fmax(SPEED * (double)n / 20000, 0.004); /* a coarse lattice is unstable below that */
    const double rate = 1 / (3 * viscosity + 0.5);
    pumice_stream *stream;
    check(pumice_stream_create(NULL, &stream));
    double *f[2] = {device_doubles(stream, AT(9, 0, 0)), device_doubles(stream, AT(9, 0, 0))};
    check(PUMICE_PARALLEL_FOR(stream, shear, (9, (1, n + 1), (1, n + 1)), .n = n, .f = f[0]));
    check(PUMICE_PARALLEL_FOR(stream, wrap, (9, n + 2), .n = n, .f = f[0]));
    bool right = first_steps_are_right(stream, n, rate, f);

    const double begin = seconds_after(stream);
    advance(stream, n, rate, steps, f);
    printf("%lld^2 cells: %.1f million updates a second\n", (long long)n,
           1e-6 * (double)(n * n) * (double)steps / (seconds_after(stream) - begin));
    double total;
    check(PUMICE_PARALLEL_REDUCE(stream, mass, (9, (1, n + 1), (1, n + 1)), &total, .n = n, .f = f[0]));
    right &= is_within("the mass", fabs(total / (double)(n * n) - 1), 1e-15 * (double)(steps + 10));
    right &= write_picture(stream, n, f[0], argc > 3 ? argv[3] : "flow.ppm");
    pumice_free(stream, f[0]);
    pumice_free(stream, f[1]);
    pumice_stream_destroy(stream);
    return !right;
}
