/* All that Pumice knows of the vendors' binary interfaces. tests/gpusim/check_headers.cpp holds it against
 * their headers.
 *
 * Every call returns an int, and zero is success. Handles and device addresses are `void *`. */
#ifndef SRC_RUNTIME_GPU_SYMBOLS_H
#define SRC_RUNTIME_GPU_SYMBOLS_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */

/* What the two drivers do alike: X(field, CUDA's name, HIP's name, parameters). */
#define DRIVER_CALLS(X) \
    X(init, cuInit, hipInit, unsigned) \
    X(version, cuDriverGetVersion, hipRuntimeGetVersion, int *) \
    X(device_count, cuDeviceGetCount, hipGetDeviceCount, int *) \
    X(device_get, cuDeviceGet, hipDeviceGet, int *, int) \
    X(device_name, cuDeviceGetName, hipDeviceGetName, char *, int, int) \
    X(device_attribute, cuDeviceGetAttribute, hipDeviceGetAttribute, int *, int, int) \
    X(device_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem, size_t *, int) \
    X(alloc, cuMemAlloc_v2, hipMalloc, void **, size_t) \
    X(free, cuMemFree_v2, hipFree, void *) \
    X(alloc_pinned, cuMemHostAlloc, hipHostMalloc, void **, size_t, unsigned) \
    X(free_pinned, cuMemFreeHost, hipHostFree, void *) \
    X(stream_create, cuStreamCreate, hipStreamCreateWithFlags, void **, unsigned) \
    X(stream_destroy, cuStreamDestroy_v2, hipStreamDestroy, void *) \
    X(stream_wait, cuStreamSynchronize, hipStreamSynchronize, void *) \
    X(stream_wait_event, cuStreamWaitEvent, hipStreamWaitEvent, void *, void *, unsigned) \
    X(event_create, cuEventCreate, hipEventCreateWithFlags, void **, unsigned) \
    X(event_destroy, cuEventDestroy_v2, hipEventDestroy, void *) \
    X(event_mark, cuEventRecord, hipEventRecord, void *, void *) \
    X(event_query, cuEventQuery, hipEventQuery, void *) \
    X(event_wait, cuEventSynchronize, hipEventSynchronize, void *) \
    X(event_milliseconds, cuEventElapsedTime, hipEventElapsedTime, float *, void *, void *) \
    X(module_load, cuModuleLoadData, hipModuleLoadData, void **, const void *) \
    X(module_unload, cuModuleUnload, hipModuleUnload, void *) \
    X(module_function, cuModuleGetFunction, hipModuleGetFunction, void **, void *, const char *) \
    X(launch, cuLaunchKernel, hipModuleLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, void *, void **, void **) \
    X(capture_begin, cuStreamBeginCapture_v2, hipStreamBeginCapture, void *, int) \
    X(capture_end, cuStreamEndCapture, hipStreamEndCapture, void *, void **) \
    X(graph_destroy, cuGraphDestroy, hipGraphDestroy, void *) \
    X(replay_create, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags, void **, void *, \
      unsigned long long) \
    X(replay_launch, cuGraphLaunch, hipGraphLaunch, void *, void *) \
    X(replay_destroy, cuGraphExecDestroy, hipGraphExecDestroy, void *)

/* The same for the two compilers. */
#define COMPILER_CALLS(X) \
    X(create, nvrtcCreateProgram, hiprtcCreateProgram, void **, const char *, const char *, int, const char **, \
      const char **) \
    X(compile, nvrtcCompileProgram, hiprtcCompileProgram, void *, int, const char **) \
    X(log_size, nvrtcGetProgramLogSize, hiprtcGetProgramLogSize, void *, size_t *) \
    X(log, nvrtcGetProgramLog, hiprtcGetProgramLog, void *, char *) \
    X(code_size, nvrtcGetCUBINSize, hiprtcGetCodeSize, void *, size_t *) \
    X(code, nvrtcGetCUBIN, hiprtcGetCode, void *, char *) \
    X(destroy, nvrtcDestroyProgram, hiprtcDestroyProgram, void **)

/* One library's own: X(result, name, parameters). */
#define CUDA_CALLS(X) \
    X(int, cuGetErrorString, int, const char **) \
    X(int, cuDevicePrimaryCtxRetain, void **, int) \
    X(int, cuCtxGetCurrent, void **) \
    X(int, cuCtxSetCurrent, void *) \
    X(int, cuMemcpyAsync, void *, const void *, size_t, void *) \
    X(int, cuPointerGetAttributes, unsigned, int *, void **, const void *)

#define HIP_CALLS(X) \
    X(const char *, hipGetErrorString, int) \
    X(int, hipGetLastError, void) \
    X(int, hipGetDevice, int *) \
    X(int, hipSetDevice, int) \
    X(int, hipGetDevicePropertiesR0600, hip_properties *, int) \
    X(int, hipMemcpyAsync, void *, const void *, size_t, int, void *) \
    X(int, hipPointerGetAttributes, hip_pointer *, const void *)

#define NVRTC_CALLS(X) \
    X(int, nvrtcVersion, int *, int *) \
    X(int, nvrtcGetNumSupportedArchs, int *) \
    X(int, nvrtcGetSupportedArchs, int *) \
    X(int, nvrtcGetPTXSize, void *, size_t *) \
    X(int, nvrtcGetPTX, void *, char *)

#define COMGR_CALLS(X) \
    X(int, amd_comgr_get_isa_metadata, const char *, uint64_t *) \
    X(int, amd_comgr_destroy_metadata, uint64_t)

#define CUBLASLT_CALLS(X) \
    X(int, cublasLtCreate, void **) \
    X(const char *, cublasLtGetStatusString, int) \
    X(int, cublasLtMatmulDescInit_internal, lt_operation *, size_t, int, int) \
    X(int, cublasLtMatmulDescSetAttribute, lt_operation *, int, const void *, size_t) \
    X(int, cublasLtMatrixLayoutInit_internal, lt_record *, size_t, int, uint64_t, uint64_t, int64_t) \
    X(int, cublasLtMatrixLayoutSetAttribute, lt_record *, int, const void *, size_t) \
    X(int, cublasLtMatmulPreferenceInit_internal, lt_record *, size_t) \
    X(int, cublasLtMatmulPreferenceSetAttribute, lt_record *, int, const void *, size_t) \
    X(int, cublasLtMatmulAlgoGetHeuristic, void *, lt_operation *, lt_record *, lt_record *, lt_record *, \
      lt_record *, lt_record *, int, lt_choice *, int *) \
    X(int, cublasLtMatmul, void *, lt_operation *, const void *, const void *, lt_record *, const void *, \
      lt_record *, const void *, const void *, lt_record *, void *, lt_record *, const lt_record *, void *, \
      size_t, void *)

/* Constants that the drivers share: X(name, value, CUDA's name, HIP's name). */
#define DRIVER_CONSTANTS(X) \
    X(DRIVER_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory) \
    X(DRIVER_NOT_READY, 600, CUDA_ERROR_NOT_READY, hipErrorNotReady) \
    X(STREAM_NON_BLOCKING, 1, CU_STREAM_NON_BLOCKING, hipStreamNonBlocking) \
    X(EVENT_UNTIMED, 2, CU_EVENT_DISABLE_TIMING, hipEventDisableTiming) \
    X(PINNED_PORTABLE, 1, CU_MEMHOSTALLOC_PORTABLE, hipHostMallocPortable) \
    X(PINNED_MAPPED, 2, CU_MEMHOSTALLOC_DEVICEMAP, hipHostMallocMapped) \
    X(CAPTURE_RELAXED, 2, CU_STREAM_CAPTURE_MODE_RELAXED, hipStreamCaptureModeRelaxed) \
    X(MEMORY_OF_HOST, 1, CU_MEMORYTYPE_HOST, hipMemoryTypeHost) \
    X(MEMORY_OF_DEVICE, 2, CU_MEMORYTYPE_DEVICE, hipMemoryTypeDevice)

/* A device's attributes: X(field, CUDA's number and name, HIP's number and name). */
#define DEVICE_ATTRIBUTES(X) \
    X(wave, 10, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 87, hipDeviceAttributeWarpSize) \
    X(multiprocessors, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 63, hipDeviceAttributeMultiprocessorCount) \
    X(integrated, 18, CU_DEVICE_ATTRIBUTE_INTEGRATED, 16, hipDeviceAttributeIntegrated) \
    X(most_threads, 1, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 56, hipDeviceAttributeMaxThreadsPerBlock) \
    X(most_blocks, 5, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 29, hipDeviceAttributeMaxGridDimX) \
    X(most_shared_bytes, 8, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, \
      74, hipDeviceAttributeMaxSharedMemoryPerBlock)

/* One vendor's own: X(name, value, the vendor's name). */
#define HIP_CONSTANTS(X) \
    X(HIP_INVALID_VALUE, 1, hipErrorInvalidValue) \
    X(HIP_COPY_BY_ADDRESS, 4, hipMemcpyDefault)

#define CUDA_CONSTANTS(X) \
    X(CUDA_MAJOR, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) \
    X(CUDA_MINOR, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) \
    X(CUDA_POINTER_TYPE, 2, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) \
    X(CUDA_POINTER_MANAGED, 8, CU_POINTER_ATTRIBUTE_IS_MANAGED) \
    X(CUDA_POINTER_ORDINAL, 9, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) \
    X(LT_NOT_SUPPORTED, 15, CUBLAS_STATUS_NOT_SUPPORTED) \
    X(LT_F32, 0, CUDA_R_32F) \
    X(LT_F64, 1, CUDA_R_64F) \
    X(LT_F16, 2, CUDA_R_16F) \
    X(LT_BF16, 14, CUDA_R_16BF) \
    X(LT_SUMS_F32, 68, CUBLAS_COMPUTE_32F) \
    X(LT_SUMS_STRICT_F32, 69, CUBLAS_COMPUTE_32F_PEDANTIC) \
    X(LT_SUMS_F64, 70, CUBLAS_COMPUTE_64F) \
    X(LT_TRANSPOSED, 1, CUBLAS_OP_T) \
    X(LT_TRANSPOSE_A, 3, CUBLASLT_MATMUL_DESC_TRANSA) \
    X(LT_TRANSPOSE_B, 4, CUBLASLT_MATMUL_DESC_TRANSB) \
    X(LT_BATCHES, 5, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) \
    X(LT_BATCH_STRIDE, 6, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) \
    X(LT_WORKSPACE, 1, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) \
    X(LT_SPLITS, 3, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) \
    X(LT_SPLITS_IN_SUMS, 2, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) \
    X(LT_ALIGNMENT_A, 5, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES) \
    X(LT_ALIGNMENT_B, 6, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES) \
    X(LT_ALIGNMENT_C, 7, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES) \
    X(LT_ALIGNMENT_D, 8, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES)

/* clang-format on */

#define AS_ENUMERATOR(name, value, ...) name = (value),
enum { DRIVER_CONSTANTS(AS_ENUMERATOR) HIP_CONSTANTS(AS_ENUMERATOR) CUDA_CONSTANTS(AS_ENUMERATOR) };

typedef struct hip_properties {
    uint64_t before[145];
    char arch[256];
    uint64_t after[7];
} hip_properties;

typedef struct hip_pointer {
    int type, ordinal;
    void *on_device, *on_host;
    int managed;
    unsigned flags;
} hip_pointer;

/* cuBLASLt's descriptions: of the operation, and of a layout, a preference or an algorithm. */
typedef struct lt_operation {
    uint64_t words[32];
} lt_operation;

typedef struct lt_record {
    uint64_t words[8];
} lt_record;

typedef struct lt_choice {
    lt_record algorithm;
    uint64_t rest[4];
} lt_choice;

/* A table of calls is a struct of pointers, which library_bind fills from the names in the same order. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define AS_COMMON_FIELD(field, cuda, hip, ...) int (*field)(__VA_ARGS__);
#define AS_FIELD(result, name, ...) result (*name)(__VA_ARGS__);
/* NOLINTEND(bugprone-macro-parentheses) */
#define AS_CUDA_NAME(field, cuda, hip, ...) #cuda,
#define AS_HIP_NAME(field, cuda, hip, ...) #hip,
#define AS_NAME(result, name, ...) #name,

typedef struct driver_calls {
    DRIVER_CALLS(AS_COMMON_FIELD)
} driver_calls;

typedef struct compiler_calls {
    COMPILER_CALLS(AS_COMMON_FIELD)
} compiler_calls;

#define AS_INTEGER(field, ...) int field;
typedef struct device_attributes {
    DEVICE_ATTRIBUTES(AS_INTEGER)
} device_attributes;

#endif
