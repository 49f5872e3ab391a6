/* MKL's matrix products: plain, with b packed, and compiled for small sizes. */
#include "jobs.h"

#include <mkl.h>
#include <stdlib.h>

typedef struct {
    job base;
    bool bf16;
    MKL_INT m, n, k, b_stride;
    CBLAS_TRANSPOSE b_form;
    void *a, *b, *y;
    void *packed;
    void *jitter;
    sgemm_jit_kernel_t kernel;
} mkl_job;

static int run(job *base)
{
    const mkl_job *j = (const mkl_job *)base;
    if (j->kernel)
        j->kernel(j->jitter, j->a, j->b, j->y);
    else if (j->packed && j->bf16)
        cblas_gemm_bf16bf16f32_compute(CblasRowMajor, CblasNoTrans, CblasPacked, j->m, j->n, j->k, 1, j->a,
                                       j->k, j->packed, j->b_stride, 0, j->y, j->n);
    else if (j->packed)
        cblas_sgemm_compute(CblasRowMajor, CblasNoTrans, CblasPacked, j->m, j->n, j->k, j->a, j->k, j->packed,
                            j->b_stride, 0, j->y, j->n);
    else if (j->bf16)
        cblas_gemm_bf16bf16f32(CblasRowMajor, CblasNoTrans, j->b_form, j->m, j->n, j->k, 1, j->a, j->k, j->b,
                               j->b_stride, 0, j->y, j->n);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, j->b_form, j->m, j->n, j->k, 1, j->a, j->k, j->b,
                    j->b_stride, 0, j->y, j->n);
    return 0;
}

static void release(job *base)
{
    mkl_job *j = (mkl_job *)base;
    mkl_free(j->packed);
    if (j->jitter)
        mkl_jit_destroy(j->jitter);
}

static mkl_job *create(const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y)
{
    mkl_job *j = malloc(sizeof *j);
    const bool transposed = b->strides[1] != 1;
    if (j)
        *j = (mkl_job){.base = {run, release},
                       .bf16 = a->dtype == PUMICE_BF16,
                       .m = (MKL_INT)a->shape[0],
                       .n = (MKL_INT)b->shape[1],
                       .k = (MKL_INT)a->shape[1],
                       .b_stride = (MKL_INT)b->strides[transposed],
                       .b_form = transposed ? CblasTrans : CblasNoTrans,
                       .a = a->data,
                       .b = b->data,
                       .y = y->data};
    return j;
}

job *mkl_matmul_job(const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y)
{
    mkl_job *j = create(a, b, y);
    if (!j || !b->constant)
        return (job *)j;
    j->packed = mkl_malloc(j->bf16 ? cblas_gemm_bf16bf16f32_pack_get_size(CblasBMatrix, j->m, j->n, j->k)
                                   : cblas_sgemm_pack_get_size(CblasBMatrix, j->m, j->n, j->k),
                           64);
    if (!j->packed) {
        job_finish(&j->base);
        return NULL;
    }
    if (j->bf16)
        cblas_gemm_bf16bf16f32_pack(CblasRowMajor, CblasBMatrix, j->b_form, j->m, j->n, j->k, j->b,
                                    j->b_stride, j->packed);
    else
        cblas_sgemm_pack(CblasRowMajor, CblasBMatrix, j->b_form, j->m, j->n, j->k, 1, j->b, j->b_stride,
                         j->packed);
    return &j->base;
}

job *mkl_compiled_matmul_job(const pumice_tensor *a, const pumice_tensor *b, const pumice_tensor *y)
{
    mkl_job *j = a->dtype == PUMICE_F32 ? create(a, b, y) : NULL;
    if (!j)
        return NULL;
    if (mkl_jit_create_sgemm(&j->jitter, MKL_ROW_MAJOR, MKL_NOTRANS, (MKL_TRANSPOSE)j->b_form, j->m, j->n,
                             j->k, 1, j->k, j->b_stride, 0, j->n) != MKL_JIT_SUCCESS) {
        job_finish(&j->base);
        return NULL;
    }
    j->kernel = mkl_jit_get_sgemm_ptr(j->jitter);
    return &j->base;
}
