/* The queue and the thread of an asynchronous CPU stream. One thread at a time may call these. */
#ifndef SRC_RUNTIME_CPU_QUEUE_H
#define SRC_RUNTIME_CPU_QUEUE_H

#include "runtime/stream.h"

typedef struct work_queue work_queue;

/* `core` may be ANY_CORE. */
pumice_status queue_create(pumice_stream *stream, int core, work_queue **queue);
void queue_destroy(work_queue *queue);

/* Allocates nothing. Blocks while the queue is full. */
pumice_status queue_push(work_queue *queue, stream_work work, void *payload, size_t bytes);

/* Blocks until the queue is empty. Returns the first failure since the last wait. */
pumice_status queue_wait(work_queue *queue);

#endif
