/* The table of all operations, and the kernels that the library has for GPUs. */
#include "base/size.h"
#include "base/status.h"
#include "nn/concat/concat.h"
#include "nn/conv/conv.h"
#include "nn/matmul/matmul.h"
#include "nn/pool/pool.h"
#include "nn/reduce/reduce.h"
#include "nn/softmax/softmax.h"
#include "parallel/launch.h"
#include "random/random.h"
#include "runtime/gpu/kernel.h"

static const op_row *const operations[] = {&matmul_op, &conv_op,   &pointwise_op, &concat_op,
                                           &pool_op,   &reduce_op, &softmax_op};

static pumice_status list_kernels(const gpu_traits *gpu, gpu_batch *batch)
{
    for (int i = 0; i < COUNT_OF(operations); i++)
        for (const solver *const *row = operations[i]->gpu_solvers; *row != NULL; row++)
            if ((*row)->list_kernels != NULL)
                TRY((*row)->list_kernels(gpu, batch));
    TRY(parallel_list_kernels(batch));
    return random_list_kernels(batch);
}

pumice_status pumice_gpu_compile(const char *arch, pumice_binary_visitor visit, void *context)
{
    if (arch == NULL)
        return fail(PUMICE_INVALID, "gpu_compile: the name of the chip is NULL");
    return gpu_compile_list(arch, list_kernels, visit, context);
}
