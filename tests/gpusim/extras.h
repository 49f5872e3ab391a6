/* The parts of the vendors' interfaces that the simulator has and the library does not use, in the forms of
 * runtime/gpu/symbols.h. */
#ifndef TESTS_GPUSIM_EXTRAS_H
#define TESTS_GPUSIM_EXTRAS_H

#include "runtime/gpu/symbols.h"

typedef struct ipc_handle {
    char bytes[64];
} ipc_handle;

/* clang-format off */
#define EXTRA_CALLS(X) \
    X(stream_query, cuStreamQuery, hipStreamQuery, void *) \
    X(ipc_export, cuIpcGetMemHandle, hipIpcGetMemHandle, ipc_handle *, void *) \
    X(ipc_open, cuIpcOpenMemHandle_v2, hipIpcOpenMemHandle, void **, ipc_handle, unsigned) \
    X(ipc_close, cuIpcCloseMemHandle, hipIpcCloseMemHandle, void *)

#define EXTRA_CONSTANTS(X) \
    X(ERROR_VALUE, 1, CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue) \
    X(ERROR_NOT_STARTED, 3, CUDA_ERROR_NOT_INITIALIZED, hipErrorNotInitialized) \
    X(ERROR_NO_DEVICE, 100, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice) \
    X(ERROR_DEVICE, 101, CUDA_ERROR_INVALID_DEVICE, hipErrorInvalidDevice) \
    X(ERROR_IMAGE, 200, CUDA_ERROR_INVALID_IMAGE, hipErrorInvalidImage) \
    X(ERROR_CONTEXT, 201, CUDA_ERROR_INVALID_CONTEXT, hipErrorInvalidContext) \
    X(ERROR_OTHER_CHIP, 209, CUDA_ERROR_NO_BINARY_FOR_GPU, hipErrorNoBinaryForGpu) \
    X(ERROR_HANDLE, 400, CUDA_ERROR_INVALID_HANDLE, hipErrorInvalidHandle) \
    X(ERROR_NOT_FOUND, 500, CUDA_ERROR_NOT_FOUND, hipErrorNotFound) \
    X(ERROR_ADDRESS, 700, CUDA_ERROR_ILLEGAL_ADDRESS, hipErrorIllegalAddress) \
    X(ERROR_LAUNCH, 719, CUDA_ERROR_LAUNCH_FAILED, hipErrorLaunchFailure) \
    X(ERROR_CAPTURING, 900, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported) \
    X(ERROR_OPTION, 5, NVRTC_ERROR_INVALID_OPTION, HIPRTC_ERROR_INVALID_OPTION) \
    X(ERROR_COMPILATION, 6, NVRTC_ERROR_COMPILATION, HIPRTC_ERROR_COMPILATION)
/* clang-format on */

enum { EXTRA_CONSTANTS(AS_ENUMERATOR) };

typedef struct extra_calls {
    EXTRA_CALLS(AS_COMMON_FIELD)
} extra_calls;

#endif
