/* Level-1 BLAS on device memory, with the same bits on every device.
 *
 * A vector has n elements, `stride` elements apart. As in BLAS, its pointer is its lowest address, and with a
 * negative stride the first element is the highest. One that is only read may have a stride of zero. One that
 * is written shares no element with the other.
 *
 * Calls with a `result` block until it is in host memory. All but nrm2 and iamax can be recorded, as
 * kernel.h's launches are. */
#ifndef PUMICE_BLAS_H
#define PUMICE_BLAS_H

#include <pumice/stream.h>

PUMICE_BEGIN

/* y += alpha x. If alpha is zero, x is not read. */
PUMICE_API pumice_status pumice_axpy_f32(pumice_stream *stream, int64_t n, float alpha, const float *x,
                                         int64_t x_stride, float *y, int64_t y_stride);
PUMICE_API pumice_status pumice_axpy_f64(pumice_stream *stream, int64_t n, double alpha, const double *x,
                                         int64_t x_stride, double *y, int64_t y_stride);

/* x *= alpha */
PUMICE_API pumice_status pumice_scal_f32(pumice_stream *stream, int64_t n, float alpha, float *x,
                                         int64_t x_stride);
PUMICE_API pumice_status pumice_scal_f64(pumice_stream *stream, int64_t n, double alpha, double *x,
                                         int64_t x_stride);

/* y = x */
PUMICE_API pumice_status pumice_copy_f32(pumice_stream *stream, int64_t n, const float *x, int64_t x_stride,
                                         float *y, int64_t y_stride);
PUMICE_API pumice_status pumice_copy_f64(pumice_stream *stream, int64_t n, const double *x, int64_t x_stride,
                                         double *y, int64_t y_stride);

/* (x, y) = (y, x) */
PUMICE_API pumice_status pumice_swap_f32(pumice_stream *stream, int64_t n, float *x, int64_t x_stride,
                                         float *y, int64_t y_stride);
PUMICE_API pumice_status pumice_swap_f64(pumice_stream *stream, int64_t n, double *x, int64_t x_stride,
                                         double *y, int64_t y_stride);

/* (x, y) = (c x + s y, c y - s x) */
PUMICE_API pumice_status pumice_rot_f32(pumice_stream *stream, int64_t n, float *x, int64_t x_stride,
                                        float *y, int64_t y_stride, float c, float s);
PUMICE_API pumice_status pumice_rot_f64(pumice_stream *stream, int64_t n, double *x, int64_t x_stride,
                                        double *y, int64_t y_stride, double c, double s);

/* On the host: the c and s with which rot turns (a, b) into (r, 0). It replaces a by r, which has the sign of
 * the larger, and b by the number from which BLAS rebuilds c and s. */
PUMICE_API pumice_status pumice_rotg_f32(float *a, float *b, float *c, float *s);
PUMICE_API pumice_status pumice_rotg_f64(double *a, double *b, double *c, double *s);

/* The sum of x y. */
PUMICE_API pumice_status pumice_dot_f32(pumice_stream *stream, int64_t n, const float *x, int64_t x_stride,
                                        const float *y, int64_t y_stride, float *result);
PUMICE_API pumice_status pumice_dot_f64(pumice_stream *stream, int64_t n, const double *x, int64_t x_stride,
                                        const double *y, int64_t y_stride, double *result);

/* The sum of |x|. */
PUMICE_API pumice_status pumice_asum_f32(pumice_stream *stream, int64_t n, const float *x, int64_t x_stride,
                                         float *result);
PUMICE_API pumice_status pumice_asum_f64(pumice_stream *stream, int64_t n, const double *x, int64_t x_stride,
                                         double *result);

/* The Euclidean length, which overflows or underflows only if the result itself does. */
PUMICE_API pumice_status pumice_nrm2_f32(pumice_stream *stream, int64_t n, const float *x, int64_t x_stride,
                                         float *result);
PUMICE_API pumice_status pumice_nrm2_f64(pumice_stream *stream, int64_t n, const double *x, int64_t x_stride,
                                         double *result);

/* The index, from 0, of the first NaN or else of the first largest |x|; -1 if n is 0. */
PUMICE_API pumice_status pumice_iamax_f32(pumice_stream *stream, int64_t n, const float *x, int64_t x_stride,
                                          int64_t *result);
PUMICE_API pumice_status pumice_iamax_f64(pumice_stream *stream, int64_t n, const double *x, int64_t x_stride,
                                          int64_t *result);

PUMICE_END

#endif
