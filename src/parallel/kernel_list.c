/* The kernels that this layer has for GPUs. */
#include "parallel/algorithm/algorithm.h"
#include "parallel/blas/blas.h"

pumice_status parallel_list_kernels(gpu_batch *batch)
{
    static pumice_status (*const lists[])(gpu_batch *) = {
        blas_list_kernels_f32, blas_list_kernels_f64, fill_list_kernels, histogram_list_kernels,
        scan_list_kernels,     select_list_kernels,   sort_list_kernels};
    for (int i = 0; i < COUNT_OF(lists); i++)
        TRY(lists[i](batch));
    return PUMICE_OK;
}
