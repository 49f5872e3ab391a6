/* Tensors of any device as the host can read them. */
#include "op/host.h"

#include "base/status.h"
#include "op/tensor.h"
#include "runtime/stream.h"

#include <stdlib.h>

struct host_copy {
    struct host_copy *next;
    double data[];
};

pumice_status host_fetch(host_copies *copies, pumice_tensor *t)
{
    const size_t bytes = tensor_bytes(t);
    if (stream_settings_of(copies->stream)->gpu == NULL || bytes == 0)
        return PUMICE_OK;
    struct host_copy *copy = malloc(sizeof *copy + bytes);
    if (copy == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "no host memory for a copy of %zu bytes", bytes);
    copy->next = copies->list;
    copies->list = copy;
    TRY(stream_copy(copies->stream, t->data, bytes, copy->data));
    t->data = copy->data;
    return PUMICE_OK;
}

void host_release(host_copies *copies)
{
    while (copies->list != NULL) {
        struct host_copy *copy = copies->list;
        copies->list = copy->next;
        free(copy);
    }
}

pumice_status host_stream_begin(pumice_stream *stream, pumice_stream **host)
{
    pumice_stream_options options = {0};
    *host = stream;
    if (stream_settings_of(stream)->gpu == NULL)
        return PUMICE_OK;
    TRY(pumice_device_find("cpu", &options.device));
    return pumice_stream_create(&options, host);
}

void host_stream_end(pumice_stream *stream, pumice_stream *host)
{
    if (host != stream)
        pumice_stream_destroy(host);
}
