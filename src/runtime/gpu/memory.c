/* A GPU's memory: a pool of plain allocations, each of which serves one request at a time.
 *
 * The vendors' asynchronous allocators are not used: memory from them has been zeroed behind its owner's
 * back, and cannot be given to MPI. */
#include "runtime/gpu/memory.h"

#include "base/size.h"
#include "runtime/gpu/device.h"

#include <search.h>
#include <stdlib.h>

enum { SMALLEST_BYTES = 512, CLASSES_PER_DOUBLING = 8 };

typedef struct pool_block {
    char *address;
    size_t bytes, asked; /* `asked` is 0 while it is idle */
    gpu_device *device;
    bool pinned;

    struct pool_block *next;  /* among the idle */
    _Atomic uint64_t busy_on; /* the serial of a stream that may use it until `event`, or 0 */
    void *event;
} pool_block;

/* Over every pool and the tree of all their blocks. No call that can block is made with it held. */
static turn pools_turn;
static void *blocks;
_Atomic size_t gpu_block_count;

/* Rounds up to a class's size, which wastes less than an eighth. */
static int size_class(size_t *bytes)
{
    const size_t last = (size_t)max64((int64_t)*bytes, SMALLEST_BYTES) - 1;
    const int shift = 63 - __builtin_clzll(last) - __builtin_ctz(CLASSES_PER_DOUBLING);
    *bytes = ((last >> shift) + 1) << shift;
    return (shift - 5) * CLASSES_PER_DOUBLING + (int)(last >> shift) - CLASSES_PER_DOUBLING;
}

static int compare_blocks(const void *left, const void *right)
{
    const pool_block *a = left;
    const pool_block *b = right;
    return ((uintptr_t)a->address >= (uintptr_t)b->address + b->bytes) -
           ((uintptr_t)b->address >= (uintptr_t)a->address + a->bytes);
}

static pool_block *block_at(const void *address)
{
    const pool_block key = {.address = (char *)address, .bytes = 1};
    pool_block **found = (pool_block **)tfind(&key, &blocks, compare_blocks);
    return found != NULL ? *found : NULL;
}

owned_memory gpu_memory_at(const void *address)
{
    owned_memory owned = {0};
    if (!gpu_holds_memory())
        return owned;
    turn_take(&pools_turn);
    const pool_block *b = block_at(address);
    if (b != NULL)
        owned =
            (owned_memory){&b->device->base, b->pinned,
                           (size_t)max64(b->address + b->asked - (const char *)address, 0), b->asked == 0};
    turn_release(&pools_turn);
    return owned;
}

static bool is_ready(pool_block *b, uint64_t user)
{
    if (b->busy_on == 0 || b->busy_on == user)
        return true;
    const int error = b->device->vendor->call.event_query(b->event);
    if (error != 0)
        (void)b->device->vendor->explain(error);
    return error == 0;
}

static pool_block *take_idle(memory_pool *pool, int bin, const memory_request *request)
{
    const uint64_t user = request->first_user != NULL ? ((gpu_stream *)request->first_user)->serial : 0;
    turn_take(&pools_turn);
    pool_block **link = &pool->idle[bin];
    while (*link != NULL && !is_ready(*link, user))
        link = &(*link)->next;
    pool_block *b = *link;
    if (b != NULL) {
        *link = b->next;
        b->asked = request->bytes;
        pool->idle_bytes -= b->bytes;
        pool->used_bytes += b->bytes;
    }
    turn_release(&pools_turn);
    return b;
}

static void destroy_block(pool_block *b)
{
    const driver_calls *call = &b->device->vendor->call;
    if (b->busy_on != 0)
        gpu_release(b->device, call->event_wait, b->event);
    gpu_release(b->device, call->event_destroy, b->event);
    gpu_release(b->device, b->pinned ? call->free_pinned : call->free, b->address);
    free(b);
}

static void release_idle(memory_pool *pool)
{
    pool_block *taken = NULL;
    turn_take(&pools_turn);
    for (int bin = 0; bin < SIZE_CLASSES; bin++) {
        for (pool_block *b; (b = pool->idle[bin]) != NULL; taken = b) {
            pool->idle[bin] = b->next;
            b->next = taken;
            tdelete(b, &blocks, compare_blocks);
            gpu_block_count--;
        }
    }
    pool->idle_bytes = 0;
    turn_release(&pools_turn);
    while (taken != NULL) {
        pool_block *next = taken->next;
        destroy_block(taken);
        taken = next;
    }
}

static int ask_driver(pool_block *b)
{
    const driver_calls *call = &b->device->vendor->call;
    void *address = NULL;
    const int error = b->pinned ? call->alloc_pinned(&address, b->bytes, PINNED_PORTABLE | PINNED_MAPPED)
                                : call->alloc(&address, b->bytes);
    b->address = error == 0 ? address : NULL;
    return error;
}

static pumice_status add_block(memory_pool *pool, pool_block *b)
{
    gpu_device *device = b->device;
    char doing[96];
    (void)snprintf(doing, sizeof doing, "allocating %zu bytes%s", b->asked,
                   b->pinned ? " of pinned memory" : "");
    turn_take(&pools_turn);
    const bool hoards = pool->idle_bytes > (size_t)device->base.info.memory_bytes / 2;
    turn_release(&pools_turn);
    if (hoards)
        release_idle(pool);
    pumice_status status = gpu_status(device, doing, ask_driver(b));
    if (status == PUMICE_OUT_OF_MEMORY) {
        /* A block of no class's size joins the class below when it is freed. */
        release_idle(pool);
        b->bytes = (size_t)round_up((int64_t)b->asked, SMALLEST_BYTES);
        status = gpu_status(device, doing, ask_driver(b));
    }
    TRY(status);
    turn_take(&pools_turn);
    const bool listed = tsearch(b, &blocks, compare_blocks) != NULL;
    gpu_block_count += listed;
    pool->used_bytes += listed ? b->bytes : 0;
    turn_release(&pools_turn);
    return listed ? PUMICE_OK : fail(PUMICE_OUT_OF_MEMORY, "%s: no host memory for %s", device->name, doing);
}

static pumice_status take_block(gpu_device *device, const memory_request *request, void **memory)
{
    memory_pool *pool = &device->pools[request->pinned];
    size_t bytes = request->bytes;
    pool_block *b = take_idle(pool, size_class(&bytes), request);
    if (b == NULL) {
        b = malloc(sizeof *b);
        if (b == NULL)
            return fail(PUMICE_OUT_OF_MEMORY, "%s: no host memory to keep track of a block", device->name);
        *b = (pool_block){
            .bytes = bytes, .asked = request->bytes, .device = device, .pinned = request->pinned};
        const pumice_status status = add_block(pool, b);
        if (status != PUMICE_OK) {
            destroy_block(b);
            return status;
        }
    }
    *memory = b->address;
    return PUMICE_OK;
}

pumice_status gpu_alloc(pumice_device *device, const memory_request *request, void **memory)
{
    gpu_device *gpu = (gpu_device *)device;
    if (request->bytes > (size_t)MAX_ELEMENTS)
        return fail(PUMICE_OUT_OF_MEMORY, "%s: cannot allocate %zu bytes of %" PRId64, gpu->name,
                    request->bytes, device->info.memory_bytes);
    intptr_t previous = 0;
    TRY(gpu_enter(gpu, &previous));
    const pumice_status status = take_block(gpu, request, memory);
    gpu->vendor->leave(gpu, previous);
    return status;
}

static int mark_event(pool_block *b, void *native)
{
    const driver_calls *call = &b->device->vendor->call;
    void *event = b->event;
    const int error = event != NULL ? 0 : call->event_create(&event, EVENT_UNTIMED);
    if (error != 0)
        return error;
    b->event = event;
    return call->event_mark(event, native);
}

/* Marks the point after which the stream no longer uses the block, or failing that waits for it. */
static void mark_last_use(pool_block *b, gpu_stream *stream)
{
    if (ON_DEVICE(b->device, "freeing memory", mark_event(b, stream->native)) == PUMICE_OK)
        b->busy_on = stream->serial;
    else
        (void)gpu_wait(&stream->base);
}

void gpu_free(pumice_device *device, pumice_stream *after, void *memory)
{
    turn_take(&pools_turn);
    pool_block *b = block_at(memory);
    const bool valid = b != NULL && b->address == memory && b->asked > 0;
    if (valid)
        b->asked = 0;
    turn_release(&pools_turn);
    if (!valid)
        return;
    if (after != NULL)
        mark_last_use(b, (gpu_stream *)after);

    size_t rounded = b->bytes;
    int bin = size_class(&rounded);
    bin -= rounded > b->bytes;
    memory_pool *pool = &((gpu_device *)device)->pools[b->pinned];
    turn_take(&pools_turn);
    b->next = pool->idle[bin];
    pool->idle[bin] = b;
    pool->used_bytes -= b->bytes;
    pool->idle_bytes += b->bytes;
    turn_release(&pools_turn);
}

static void forget_stream(const void *entry, VISIT visit, void *stream)
{
    (void)visit;
    pool_block *b = *(pool_block *const *)entry;
    if (b->busy_on == ((const gpu_stream *)stream)->serial)
        b->busy_on = 0;
}

void gpu_memory_forget(const gpu_stream *stream)
{
    turn_take(&pools_turn);
    twalk_r(blocks, forget_stream, (void *)stream);
    turn_release(&pools_turn);
}

pumice_memory_usage gpu_usage(pumice_device *device)
{
    const memory_pool *pools = ((gpu_device *)device)->pools;
    turn_take(&pools_turn);
    const pumice_memory_usage usage = {.used_bytes = pools[0].used_bytes + pools[1].used_bytes,
                                       .idle_bytes = pools[0].idle_bytes + pools[1].idle_bytes};
    turn_release(&pools_turn);
    return usage;
}

void gpu_trim(pumice_device *device)
{
    gpu_device *gpu = (gpu_device *)device;
    for (int kind = 0; kind < COUNT_OF(gpu->pools); kind++)
        release_idle(&gpu->pools[kind]);
}
