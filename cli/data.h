/* The data on which the commands check operations, and the errors that they allow. */
#ifndef CLI_DATA_H
#define CLI_DATA_H

#include <pumice/pumice.h>

size_t element_count(const pumice_tensor *x);

/* Fills a tensor without gaps with nearly standard-normal values. A seed of zero gives NaN, so that an output
 * left unwritten cannot pass. */
pumice_status fill_normal(pumice_stream *stream, const pumice_tensor *x, uint64_t seed);

double error_bound(pumice_dtype dtype);

#endif
