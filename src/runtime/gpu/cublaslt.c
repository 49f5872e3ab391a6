/* Calling cuBLASLt. Its descriptions live on the stack, so a call allocates nothing. */
#include "runtime/gpu/cublaslt.h"

#include "base/dtype.h"
#include "base/size.h"
#include "runtime/gpu/device.h"

static struct {
    CUBLASLT_CALLS(AS_FIELD)
} lt;

static bool present;

static bool accept(void *handle)
{
    return library_bind(handle, (const char *[]){CUBLASLT_CALLS(AS_NAME) NULL}, &lt);
}

/* That of NVRTC's release, which is known to suit the driver. */
static void load(void)
{
    static library found;
    const int major = nvrtc_compiler.version.major;
    const library_search search = {"libcublasLt", MADE_BY_NVIDIA, major, major, nvrtc_compiler.library.path,
                                   accept};
    present = library_find(&search, &found);
    runtime_log("cuBLASLt: %s", present ? found.path : "not found");
}

bool cublaslt_is_present(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return present;
}

static int type_of(pumice_dtype dtype)
{
    return dtype == PUMICE_F32   ? LT_F32
           : dtype == PUMICE_F64 ? LT_F64
           : dtype == PUMICE_F16 ? LT_F16
                                 : LT_BF16;
}

/* The calls here give zero or an error, so `||` stops at the first that fails. */
#define STEP(call) (error = (call)) != 0

static int describe_matrix(const lt_matrix *m, int32_t batches, int alignment_attribute, lt_record *layout,
                           lt_record *wishes)
{
    const uint64_t bits =
        (uintptr_t)m->data | (uint64_t)((m->pitch | m->batch_stride) * dtype_size(m->dtype)) | 256;
    const uint32_t alignment = (uint32_t)(bits & -bits);
    int error = 0;
    (void)(STEP(lt.cublasLtMatrixLayoutInit_internal(layout, sizeof *layout, type_of(m->dtype),
                                                     (uint64_t)m->rows, (uint64_t)m->columns, m->pitch)) ||
           STEP(lt.cublasLtMatrixLayoutSetAttribute(layout, LT_BATCHES, &batches, sizeof batches)) ||
           STEP(lt.cublasLtMatrixLayoutSetAttribute(layout, LT_BATCH_STRIDE, &m->batch_stride,
                                                    sizeof(int64_t))) ||
           STEP(lt.cublasLtMatmulPreferenceSetAttribute(wishes, alignment_attribute, &alignment,
                                                        sizeof alignment)));
    return error;
}

/* Sets `found` once it has an algorithm, and then launches that unless `stream` is rehearsing. */
static int multiply(void *handle, const lt_product *p, void *workspace, pumice_stream *stream, bool *found)
{
    const pumice_dtype dtype = p->first.dtype;
    const int sums = dtype == PUMICE_F64   ? LT_SUMS_F64
                     : dtype == PUMICE_F32 ? LT_SUMS_STRICT_F32
                                           : LT_SUMS_F32;
    const int32_t turned[] = {p->first.transposed ? LT_TRANSPOSED : 0,
                              p->second.transposed ? LT_TRANSPOSED : 0};
    const uint64_t workspace_bytes = LT_WORKSPACE_BYTES;
    const uint32_t splits = LT_SPLITS_IN_SUMS; /* the others round partial sums, or add them in any order */
    const int32_t batches = (int32_t)p->batches;
    const void *one = dtype == PUMICE_F64 ? (const void *)&(double){1} : &(float){1};
    const double zero = 0;
    lt_operation operation;
    lt_record wishes;
    lt_record a;
    lt_record b;
    lt_record d;
    lt_choice choice;
    int choices = 0;
    int error = 0;
    (void)(STEP(lt.cublasLtMatmulDescInit_internal(&operation, sizeof operation, sums,
                                                   dtype == PUMICE_F64 ? LT_F64 : LT_F32)) ||
           STEP(lt.cublasLtMatmulDescSetAttribute(&operation, LT_TRANSPOSE_A, &turned[0], sizeof *turned)) ||
           STEP(lt.cublasLtMatmulDescSetAttribute(&operation, LT_TRANSPOSE_B, &turned[1], sizeof *turned)) ||
           STEP(lt.cublasLtMatmulPreferenceInit_internal(&wishes, sizeof wishes)) ||
           STEP(lt.cublasLtMatmulPreferenceSetAttribute(&wishes, LT_WORKSPACE, &workspace_bytes,
                                                        sizeof(uint64_t))) ||
           STEP(lt.cublasLtMatmulPreferenceSetAttribute(&wishes, LT_SPLITS, &splits, sizeof splits)) ||
           STEP(describe_matrix(&p->first, batches, LT_ALIGNMENT_A, &a, &wishes)) ||
           STEP(describe_matrix(&p->second, batches, LT_ALIGNMENT_B, &b, &wishes)) ||
           STEP(describe_matrix(&p->result, batches, LT_ALIGNMENT_C, &d, &wishes)) ||
           STEP(describe_matrix(&p->result, batches, LT_ALIGNMENT_D, &d, &wishes)) ||
           STEP(lt.cublasLtMatmulAlgoGetHeuristic(handle, &operation, &a, &b, &d, &d, &wishes, 1, &choice,
                                                  &choices)) ||
           STEP(choices > 0 ? 0 : LT_NOT_SUPPORTED));
    *found = error == 0;
    if (error != 0 || gpu_is_rehearsing(stream))
        return error;
    return lt.cublasLtMatmul(handle, &operation, one, p->first.data, &a, p->second.data, &b, &zero,
                             p->result.data, &d, p->result.data, &d, &choice.algorithm, workspace,
                             workspace_bytes, ((gpu_stream *)stream)->target);
}

pumice_status cublaslt_multiply(pumice_stream *stream, const lt_product *product, void *workspace)
{
    gpu_device *device = gpu_of(stream);
    intptr_t previous = 0;
    TRY(gpu_enter(device, &previous));
    int error = 0;
    turn_take(&device->kernels_turn);
    if (device->cublaslt == NULL && (error = lt.cublasLtCreate(&device->cublaslt)) != 0)
        device->cublaslt = NULL;
    turn_release(&device->kernels_turn);
    bool found = false;
    if (error == 0)
        error = multiply(device->cublaslt, product, workspace, stream, &found);
    device->vendor->leave(device, previous);
    if (error != 0)
        return fail(found ? PUMICE_SYSTEM_ERROR : PUMICE_UNSUPPORTED, "%s: cuBLASLt failed: %s (error %d)",
                    device->name, lt.cublasLtGetStatusString(error), error);
    return PUMICE_OK;
}
