/* Compiling a set of kernels side by side. */
#include "runtime/gpu/batch.h"

#include "base/size.h"
#include "runtime/cpu/parallel.h"
#include "runtime/gpu/source.h"
#include "runtime/gpu/vendor.h"
#include "runtime/sync.h"

#include <stdlib.h>

/* Each compile takes a few hundred megabytes. */
enum { MOST_COMPILES = 8 };

static struct {
    _Atomic int64_t compiled, cached, nanoseconds;
} counts;

pumice_compile_counts pumice_gpu_compile_counts(void)
{
    return (pumice_compile_counts){counts.compiled, counts.cached, 1e-9 * (double)counts.nanoseconds};
}

digest kernel_key(const gpu_kernel *kernel)
{
    digest key = {0};
    digest_add(&key, kernel, offsetof(gpu_kernel, detail));
    return key;
}

static pumice_status add_one(gpu_batch *batch, const gpu_kernel *kernel)
{
    const digest key = kernel_key(kernel);
    for (int i = 0; i < batch->count; i++)
        if (digest_equal(batch->items[i].key, key))
            return PUMICE_OK;
    batch_item *items = realloc(batch->items, (size_t)(batch->count + 1) * sizeof *items);
    if (items == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "no memory to list %d kernels", batch->count + 1);
    batch->items = items;
    batch_item *item = &items[batch->count];
    *item = (batch_item){.key = key, .threads = kernel->threads};
    TRY(source_make(&batch->target->traits, kernel, item->name, &item->source));
    batch->count++;
    return PUMICE_OK;
}

pumice_status gpu_batch_add(gpu_batch *batch, int count, const gpu_kernel *kernels)
{
    for (int i = 0; i < count; i++)
        TRY(add_one(batch, &kernels[i]));
    return PUMICE_OK;
}

static void compile_item(void *context, int64_t task, int worker)
{
    (void)worker;
    const gpu_batch *batch = context;
    batch_item *item = &batch->items[task];
    item->status = binary_obtain(batch->target, item->name, item->source, &item->binary);
    if (item->status == PUMICE_OK)
        ++*(item->binary.was_cached ? &counts.cached : &counts.compiled);
    (void)snprintf(item->message, sizeof item->message, "%s", pumice_last_error());
}

pumice_status batch_compile(gpu_batch *batch)
{
    if (batch->count == 0)
        return PUMICE_OK;
    pumice_stream_options options = {0};
    pumice_stream *workers = NULL;
    TRY(pumice_device_find("cpu", &options.device));
    options.threads =
        (int32_t)min64(min64(batch->count, MOST_COMPILES), pumice_device_describe(options.device)->threads);
    TRY(pumice_stream_create(&options, &workers));
    const int64_t start = clock_nanoseconds();
    cpu_parallel(workers, options.threads, batch->count, compile_item, batch);
    counts.nanoseconds += clock_nanoseconds() - start;
    pumice_stream_destroy(workers);
    for (const batch_item *item = batch->items; item < batch->items + batch->count; item++)
        if (item->status != PUMICE_OK)
            return fail(item->status, "%s", item->message);
    return PUMICE_OK;
}

void batch_release(gpu_batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        free(batch->items[i].source);
        free(batch->items[i].binary.code);
    }
    free(batch->items);
}

pumice_status gpu_compile_list(const char *arch, gpu_kernel_list list, pumice_binary_visitor visit,
                               void *context)
{
    gpu_target target;
    TRY(target_for_arch(arch, &target));
    gpu_batch batch = {.target = &target};
    pumice_status status = list(&target.traits, &batch);
    if (status == PUMICE_OK)
        status = batch_compile(&batch);
    for (int i = 0; status == PUMICE_OK && visit != NULL && i < batch.count; i++) {
        const batch_item *item = &batch.items[i];
        visit(&(pumice_binary){.kernel = item->name,
                               .target = target.name,
                               .format = target.format,
                               .source = item->source,
                               .code = item->binary.code,
                               .bytes = item->binary.bytes,
                               .resources = item->binary.resources},
              context);
    }
    batch_release(&batch);
    return status;
}
