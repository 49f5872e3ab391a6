/* The program of docs/kernels.md. */
#include <pumice/pumice.h>
#include <stdio.h>

PUMICE_KERNEL(ramp, (i), ((float, step), (float *, x)), { x[i] = step * (float)i; });

PUMICE_REDUCTION(squares, double, sum, (i), ((const float *, x)), { return (double)x[i] * x[i]; });

int main(void)
{
    const int64_t n = 1 << 20;
    pumice_stream *stream;
    void *x;
    double total;
    if (pumice_stream_create(NULL, &stream) || /* NULL: the default device */
        pumice_alloc(stream, n * sizeof(float), &x) ||
        PUMICE_PARALLEL_FOR(stream, ramp, (n), .step = 0.5f, .x = x) ||
        PUMICE_PARALLEL_REDUCE(stream, squares, (n), &total, .x = x)) {
        fprintf(stderr, "%s\n", pumice_last_error());
        return 1;
    }
    printf("%g\n", total);
    pumice_free(stream, x);
    pumice_stream_destroy(stream);
    return 0;
}
