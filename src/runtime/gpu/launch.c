/* Launching kernels, which a device loads once and keeps, and replaying launches as the vendor's graphs. */
#include "base/size.h"
#include "runtime/gpu/batch.h"
#include "runtime/gpu/device.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct loaded_kernel {
    digest key;
    void *function;
} loaded_kernel;

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(digest));
}

static void *function_of(gpu_device *device, digest key)
{
    turn_take(&device->kernels_turn);
    loaded_kernel **found = (loaded_kernel **)tfind(&key, &device->kernels, compare_keys);
    void *function = found != NULL ? (*found)->function : NULL;
    turn_release(&device->kernels_turn);
    return function;
}

static pumice_status keep_function(gpu_device *device, digest key, void *function)
{
    loaded_kernel *kernel = malloc(sizeof *kernel);
    bool kept = false;
    if (kernel != NULL) {
        *kernel = (loaded_kernel){key, function};
        turn_take(&device->kernels_turn);
        kept = tsearch(kernel, &device->kernels, compare_keys) != NULL;
        turn_release(&device->kernels_turn);
    }
    if (kept)
        return PUMICE_OK;
    free(kernel);
    return fail(PUMICE_OUT_OF_MEMORY, "%s: no host memory to keep a kernel", device->name);
}

static pumice_status load_item(gpu_device *device, const batch_item *item)
{
    const device_attributes *limits = &device->attributes;
    const int shared_bytes = item->binary.resources.shared_bytes;
    if (item->threads > limits->most_threads || shared_bytes > limits->most_shared_bytes)
        return fail(PUMICE_UNSUPPORTED,
                    "%s: %s needs %d threads and %d shared bytes, over the limits of %d and %d", device->name,
                    item->name, item->threads, shared_bytes, limits->most_threads, limits->most_shared_bytes);
    char doing[GPU_NAME_BYTES + 16];
    (void)snprintf(doing, sizeof doing, "loading %s", item->name);
    void *module = NULL;
    void *function = NULL;
    TRY(DRIVER(device, doing, module_load, &module, item->binary.code));
    pumice_status status = DRIVER(device, doing, module_function, &function, module, item->name);
    if (status == PUMICE_OK)
        status = keep_function(device, item->key, function);
    if (status != PUMICE_OK)
        gpu_release(device, device->vendor->call.module_unload, module);
    return status;
}

static pumice_status load_batch(gpu_device *device, gpu_batch *batch)
{

    TRY(ON_DEVICE(device, "", 0)); /* a forked child must not come near the lock */
    pthread_mutex_lock(&device->compiling);
    pumice_status status = batch_compile(batch); /* what another thread compiled meanwhile is in the cache */
    for (int i = 0; status == PUMICE_OK && i < batch->count; i++)
        if (function_of(device, batch->items[i].key) == NULL)
            status = load_item(device, &batch->items[i]);
    pthread_mutex_unlock(&device->compiling);
    return status;
}

bool gpu_is_rehearsing(const pumice_stream *stream)
{
    return ((const gpu_stream *)stream)->rehearsal != NULL;
}

pumice_status gpu_rehearse(pumice_stream *stream, gpu_launches launches, void *context)
{
    if (gpu_is_rehearsing(stream))
        return launches(stream, context);
    gpu_stream *s = (gpu_stream *)stream;
    gpu_batch batch = {.target = &gpu_of(stream)->target};
    s->rehearsal = &batch;
    pumice_status status = launches(stream, context);
    s->rehearsal = NULL;
    if (status == PUMICE_OK && batch.count > 0)
        status = load_batch(gpu_of(stream), &batch);
    batch_release(&batch);
    return status;
}

typedef struct kernel_list {
    int count;
    const gpu_kernel *kernels;
} kernel_list;

static pumice_status list_missing(pumice_stream *stream, void *context)
{
    const kernel_list *list = context;
    for (int i = 0; i < list->count; i++)
        if (function_of(gpu_of(stream), kernel_key(&list->kernels[i])) == NULL)
            TRY(gpu_batch_add(((gpu_stream *)stream)->rehearsal, 1, &list->kernels[i]));
    return PUMICE_OK;
}

pumice_status gpu_require(pumice_stream *stream, int count, const gpu_kernel *kernels)
{
    return gpu_rehearse(stream, list_missing, &(kernel_list){count, kernels});
}

pumice_status gpu_launch(pumice_stream *stream, const gpu_kernel *kernel, int64_t blocks,
                         const void *arguments)
{
    gpu_device *device = gpu_of(stream);
    const digest key = kernel_key(kernel);
    void *function = function_of(device, key);
    if (function == NULL) {
        TRY(gpu_require(stream, 1, kernel));
        function = function_of(device, key);
    }
    if (gpu_is_rehearsing(stream) || blocks == 0)
        return PUMICE_OK;
    /* HIP counts a launch's threads in 32 bits. */
    blocks = min64(min64(blocks, device->attributes.most_blocks), INT32_MAX / kernel->threads);
    return DRIVER(device, "a launch", launch, function, (unsigned)blocks, 1, 1, (unsigned)kernel->threads, 1,
                  1, 0, ((gpu_stream *)stream)->target, (void *[]){(void *)arguments}, NULL);
}

/* The capture has a stream of its own, since a caller's stream may be one that cannot be captured. */
static pumice_status capture(gpu_stream *s, void *spare, gpu_launches launches, void *context, void **graph)
{
    gpu_device *device = gpu_of(&s->base);
    TRY(DRIVER(device, "starting a capture", capture_begin, spare, CAPTURE_RELAXED));
    s->target = spare;
    const pumice_status status = launches(&s->base, context);
    s->target = s->native;
    char message[MESSAGE_BYTES];
    (void)snprintf(message, sizeof message, "%s", pumice_last_error());
    const pumice_status ended = DRIVER(device, "ending a capture", capture_end, spare, graph);
    return status == PUMICE_OK ? ended : fail(status, "%s", message);
}

pumice_status gpu_replay_create(pumice_stream *stream, gpu_launches launches, void *context,
                                gpu_replay **replay)
{
    gpu_device *device = gpu_of(stream);
    void *spare = NULL;
    void *graph = NULL;
    void *made = NULL;
    TRY(DRIVER(device, "creating a stream", stream_create, &spare, STREAM_NON_BLOCKING));
    pumice_status status = capture((gpu_stream *)stream, spare, launches, context, &graph);
    if (status == PUMICE_OK)
        status = DRIVER(device, "building a graph", replay_create, &made, graph, 0);
    gpu_release(device, device->vendor->call.graph_destroy, graph);
    gpu_release(device, device->vendor->call.stream_destroy, spare);
    if (status == PUMICE_OK)
        *replay = made;
    return status;
}

pumice_status gpu_replay_launch(pumice_stream *stream, gpu_replay *replay)
{
    return DRIVER(gpu_of(stream), "launching a graph", replay_launch, replay, ((gpu_stream *)stream)->native);
}

void gpu_replay_destroy(pumice_device *device, gpu_replay *replay)
{
    gpu_release((gpu_device *)device, ((gpu_device *)device)->vendor->call.replay_destroy, replay);
}
