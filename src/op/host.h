/* Tensors of any device as the host can read them, for references and checks. From submitted work. */
#ifndef SRC_OP_HOST_H
#define SRC_OP_HOST_H

#include <pumice/tensor.h>

/* Start from `host_copies copies = {stream}`. */
typedef struct host_copies {
    pumice_stream *stream;
    struct host_copy *list;
} host_copies;

/* On a GPU's stream, points `t` at a copy of its span that lasts until host_release. */
pumice_status host_fetch(host_copies *copies, pumice_tensor *t);
void host_release(host_copies *copies);

/* The stream itself if it is the CPU's, and otherwise a new one that is. */
pumice_status host_stream_begin(pumice_stream *stream, pumice_stream **host);
void host_stream_end(pumice_stream *stream, pumice_stream *host);

#endif
