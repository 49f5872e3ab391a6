/* Holds all that the library and the simulator assume of the vendors' interfaces against their real headers.
 * It passes if it compiles, once with __HIP_PLATFORM_AMD__ and once without. */
#include "extras.h"

#ifdef __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <amd_comgr/amd_comgr.h>
#include <hip/hip_runtime_api.h>
#include <hiprtc.h>
#else
#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>
#endif

#include <cstddef>
#include <type_traits>

template <typename T, typename = void> constexpr size_t size_or_zero = 0;
template <typename T>
constexpr size_t size_or_zero<T, std::void_t<decltype(sizeof(std::declval<T &>()))>> = sizeof(T);

/* Whether the two are passed alike, and point to things of one size where both say what those are. */
template <typename A, typename B> constexpr bool alike()
{
    if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B>) {
        using To = std::remove_pointer_t<A>;
        using From = std::remove_pointer_t<B>;
        return size_or_zero<To> == 0 || size_or_zero<From> == 0 || size_or_zero<To> == size_or_zero<From>;
    }
    return sizeof(A) == sizeof(B) && std::is_floating_point_v<A> == std::is_floating_point_v<B>;
}

template <typename Ours> struct signature;
template <typename Result, typename... Parameters> struct signature<Result(Parameters...)> {
    template <typename Theirs, typename... Others,
              typename = std::enable_if_t<sizeof...(Others) == sizeof...(Parameters)>>
    static constexpr bool matches(Theirs (*)(Others...))
    {
        return (alike<Result, Theirs>() && ... && alike<Parameters, Others>());
    }
};

#define CHECK_OWN(result, name, ...) static_assert(signature<result(__VA_ARGS__)>::matches(name), #name);
#define SAME_FIELD(ours, field, theirs, name)                                                                \
    static_assert(sizeof(ours) == sizeof(theirs) && offsetof(ours, field) == offsetof(theirs, name), #name);
#define CHECK_OWN_CONSTANT(name, value, theirs) static_assert(name == static_cast<int>(theirs), #theirs);

#ifdef __HIP_PLATFORM_AMD__
#define CHECK_CALL(field, cuda, hip, ...) CHECK_OWN(int, hip, __VA_ARGS__)
#define CHECK_CONSTANT(name, value, cuda, hip) CHECK_OWN_CONSTANT(name, value, hip)
#define CHECK_ATTRIBUTE(field, cuda_number, cuda, number, hip) CHECK_OWN_CONSTANT(number, number, hip)
HIP_CALLS(CHECK_OWN)
COMGR_CALLS(CHECK_OWN)
HIP_CONSTANTS(CHECK_OWN_CONSTANT)
SAME_FIELD(hip_properties, arch, hipDeviceProp_tR0600, gcnArchName)
SAME_FIELD(hip_pointer, type, hipPointerAttribute_t, type)
SAME_FIELD(hip_pointer, ordinal, hipPointerAttribute_t, device)
SAME_FIELD(hip_pointer, managed, hipPointerAttribute_t, isManaged)
#else
#define CHECK_CALL(field, cuda, hip, ...) CHECK_OWN(int, cuda, __VA_ARGS__)
#define CHECK_CONSTANT(name, value, cuda, hip) CHECK_OWN_CONSTANT(name, value, cuda)
#define CHECK_ATTRIBUTE(field, number, cuda, hip_number, hip) CHECK_OWN_CONSTANT(number, number, cuda)
CUDA_CALLS(CHECK_OWN)
NVRTC_CALLS(CHECK_OWN)
CUBLASLT_CALLS(CHECK_OWN)
CUDA_CONSTANTS(CHECK_OWN_CONSTANT)
SAME_FIELD(lt_choice, algorithm, cublasLtMatmulHeuristicResult_t, algo)
#endif

DRIVER_CALLS(CHECK_CALL)
COMPILER_CALLS(CHECK_CALL)
EXTRA_CALLS(CHECK_CALL)
DRIVER_CONSTANTS(CHECK_CONSTANT)
EXTRA_CONSTANTS(CHECK_CONSTANT)
DEVICE_ATTRIBUTES(CHECK_ATTRIBUTE)
