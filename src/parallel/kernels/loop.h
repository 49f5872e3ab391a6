/* A portable kernel, with a thread or a group for each index. */
#include "parallel/kernels/launch.h"

KERNEL(launch, p)
{
#if PUMICE_IN_GROUPS
    for (int64_t position = block_index(); position < p.range.count; position += block_count()) {
        run_at(&p, position);
        barrier(); /* before the scratch memory is used again */
    }
#else
    for (int64_t position = first_item(); position < p.range.count; position += item_step())
        run_at(&p, position);
#endif
}
