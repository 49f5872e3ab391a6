/* What the vendors' compilers give a kernel, for the host's C++ compiler. It follows machine.h, and the macro
 * GPUSIM_SM or GPUSIM_GFX, so a chip has only its own instructions. */

extern "C" {
gpusim_machine *gpusim;
extern char __start_gpusim_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_gpusim_shared[] __attribute__((weak, visibility("hidden")));
char *gpusim_shared_range[2] = {__start_gpusim_shared, __stop_gpusim_shared};
}

/* The compiler's wrapper reads the two marks and blanks them. */
#define __global__ gpusim_kernel
#define __launch_bounds__(threads, ...) gpusim_bounds(threads)
#define __shared__ static __attribute__((section("gpusim_shared"), aligned(16)))
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))

template <__SIZE_TYPE__... i> struct gpusim_positions {
};

template <typename... Parameters, __SIZE_TYPE__... i>
static inline void gpusim_call(void (*kernel)(Parameters...), void *const *parameters, gpusim_positions<i...>)
{
    kernel(*static_cast<Parameters *>(parameters[i])...);
}

template <auto kernel, typename... Parameters>
constexpr gpusim_entry gpusim_describe(void (*)(Parameters...), int most)
{
    return {[](void *const *parameters) {
                gpusim_call(kernel, parameters, gpusim_positions<__integer_pack(sizeof...(Parameters))...>());
            },
            most,
            sizeof...(Parameters),
            {sizeof(Parameters)...}};
}

static inline void gpusim_wave(int instruction, int detail, const void *a, const void *b, void *d)
{
    const gpusim_operands operands = {instruction, detail, a, b, d};
    gpusim->wave(&operands);
}

static inline unsigned gpusim_permute(unsigned word, int lane)
{
    unsigned result;
    gpusim_wave(GPUSIM_PERMUTE, lane, &word, nullptr, &result);
    return result;
}

template <typename T> static inline T gpusim_polling_load(const T *address)
{
    gpusim->poll();
    return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}

/* clang-format off */
#define GPUSIM_MATHS(X1, X2) \
    X1(exp) X1(exp2) X1(expm1) X1(log) X1(log2) X1(log10) X1(log1p) X1(logb) X1(cbrt) X1(erf) X1(erfc) \
    X1(lgamma) X1(tgamma) X1(sin) X1(cos) X1(tan) X1(asin) X1(acos) X1(atan) X1(sinh) X1(cosh) X1(tanh) \
    X1(asinh) X1(acosh) X1(atanh) X2(pow) X2(atan2) X2(hypot) X2(fmod) X2(remainder) X2(fdim) X2(nextafter) \
    GPUSIM_FUNCTION(int, int, ilogb, (float x), (double x), (x)) \
    GPUSIM_FUNCTION(float, double, ldexp, (float x, int n), (double x, int n), (x, n)) \
    GPUSIM_FUNCTION(float, double, scalbn, (float x, int n), (double x, int n), (x, n))
#define GPUSIM_UNARY(name) GPUSIM_FUNCTION(float, double, name, (float x), (double x), (x))
#define GPUSIM_BINARY(name) GPUSIM_FUNCTION(float, double, name, (float x, float y), (double x, double y), (x, y))

#ifdef GPUSIM_SM

#define GPUSIM_FUNCTION(result32, result64, name, parameters32, parameters64, arguments) \
    extern "C" result32 name##f parameters32 noexcept; \
    extern "C" result64 name parameters64 noexcept;
GPUSIM_MATHS(GPUSIM_UNARY, GPUSIM_BINARY)
GPUSIM_UNARY(sqrt) GPUSIM_UNARY(fabs) GPUSIM_UNARY(floor) GPUSIM_UNARY(ceil) GPUSIM_UNARY(trunc) GPUSIM_UNARY(rint)
GPUSIM_UNARY(nearbyint) GPUSIM_UNARY(round) GPUSIM_BINARY(fmin) GPUSIM_BINARY(fmax) GPUSIM_BINARY(copysign)
GPUSIM_FUNCTION(float, double, fma, (float x, float y, float z), (double x, double y, double z), )
extern "C" void *memcpy(void *, const void *, __SIZE_TYPE__) noexcept;

#define threadIdx (gpusim->thread)
#define blockIdx (gpusim->block)
#define blockDim (gpusim->block_size)
#define gridDim (gpusim->grid_size)
#define __syncthreads() gpusim->barrier()
#define __nanosleep(nanoseconds) gpusim->poll()
#define __nv_atomic_load_n(address, ...) gpusim_polling_load(address)
#define __shfl_xor_sync(mask, word, distance) gpusim_permute(word, (int)threadIdx.x ^ (distance))
#define __umul64hi(a, b) ((unsigned long)((unsigned __int128)(a) * (b) >> 64))
#define __int_as_float(bits) __builtin_bit_cast(float, bits)
#define atomicExch(address, value) __atomic_exchange_n(address, value, __ATOMIC_RELAXED)
#define atomicCAS __sync_val_compare_and_swap

template <typename T> static inline T gpusim_flushed(T x) { return x; }
static inline float gpusim_flushed(float x) { return __builtin_fabsf(x) < 0x1p-126F ? __builtin_copysignf(0, x) : x; }

template <typename T> static inline T atomicAdd(T *address, T value)
{
    T old = *address, sum;
    do
        sum = gpusim_flushed(gpusim_flushed(old) + gpusim_flushed(value));
    while (!__atomic_compare_exchange(address, &old, &sum, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return old;
}

/* In place of the library's one file of assembly. */
#define SRC_RUNTIME_GPU_KERNELS_PTX_H
#define ptx_f16_to_f32(bits) ((float)__builtin_bit_cast(_Float16, bits))
#define ptx_f32_to_f16(number) __builtin_bit_cast(unsigned short, (_Float16)(number))
#if GPUSIM_SM >= 75
#define ptx_load_matrices(words, row) gpusim_wave(GPUSIM_LOAD_MATRICES, 0, row, nullptr, words)
#define ptx_load_matrices_transposed(words, row) gpusim_wave(GPUSIM_LOAD_MATRICES_TRANSPOSED, 0, row, nullptr, words)
static inline void ptx_mma_m16n8k8_f16(float *d, unsigned a0, unsigned a1, unsigned b0)
{
    const unsigned a[] = {a0, a1};
    gpusim_wave(GPUSIM_MMA_K8, 0, a, &b0, d);
}
#endif
#if GPUSIM_SM >= 80
#define ptx_copy_async gpusim->copy_async
#define ptx_copy_commit gpusim->copy_commit
#define ptx_copy_wait gpusim->copy_wait
#define ptx_mma_m16n8k16_f16(...) gpusim_mma(0, __VA_ARGS__)
#define ptx_mma_m16n8k16_bf16(...) gpusim_mma(1, __VA_ARGS__)
static inline void gpusim_mma(int is_bf16, float *d, const unsigned *a, unsigned b0, unsigned b1)
{
    const unsigned b[] = {b0, b1};
    gpusim_wave(GPUSIM_MMA_K16, is_bf16, a, b, d);
}
static inline unsigned short ptx_f32_to_bf16(float number)
{
    const unsigned bits = __builtin_bit_cast(unsigned, number);
    const unsigned dropped = bits & 0xffff;
    return number != number ? 0x7fff : (bits >> 16) + (dropped > 0x8000 || (dropped == 0x8000 && (bits >> 16 & 1)));
}
#endif

#else

#define GPUSIM_FUNCTION(result32, result64, name, parameters32, parameters64, arguments) \
    extern "C" __attribute__((used, optimize("O0"))) inline result32 __ocml_##name##_f32 parameters32 { return __builtin_##name##f arguments; } \
    extern "C" __attribute__((used, optimize("O0"))) inline result64 __ocml_##name##_f64 parameters64 { return __builtin_##name arguments; }
GPUSIM_MATHS(GPUSIM_UNARY, GPUSIM_BINARY)

#define __builtin_amdgcn_workitem_id_x() (gpusim->thread.x)
#define __builtin_amdgcn_workgroup_id_x() (gpusim->block.x)
#define __builtin_amdgcn_grid_size_x() (gpusim->grid_size.x * gpusim->block_size.x)
#define __builtin_amdgcn_fence(order, scope) __atomic_signal_fence(order)
#define __builtin_amdgcn_s_barrier() gpusim->barrier()
#define __builtin_amdgcn_s_sleep(time) gpusim->poll()
#define __hip_atomic_load(address, ...) gpusim_polling_load(address)
#define __hip_atomic_fetch_add(address, value, order, scope) __atomic_fetch_add(address, value, order)
#define __hip_atomic_exchange(address, value, order, scope) __atomic_exchange_n(address, value, order)
#define __hip_atomic_compare_exchange_strong(address, expected, value, order, failure_order, scope) \
    __atomic_compare_exchange_n(address, expected, value, false, order, failure_order)
#define __builtin_amdgcn_ds_bpermute(byte, word) ((int)gpusim_permute(word, (byte) / 4))

#define GPUSIM_VECTOR(type, count) type __attribute__((vector_size(sizeof(type) * count)))
#define GPUSIM_PRODUCT(name, instruction, type, is_bf16, elements, sums) \
    static inline GPUSIM_VECTOR(float, sums) \
    name(GPUSIM_VECTOR(type, elements) a, GPUSIM_VECTOR(type, elements) b, GPUSIM_VECTOR(float, sums) d, \
         int = 0, int = 0, int = 0) \
    { \
        gpusim_wave(instruction, is_bf16, &a, &b, &d); \
        return d; \
    }
#if GPUSIM_GFX >= 0x90a && GPUSIM_GFX < 0x1000 && GPUSIM_GFX != 0x90c
GPUSIM_PRODUCT(__builtin_amdgcn_mfma_f32_16x16x16f16, GPUSIM_MFMA, _Float16, 0, 4, 4)
GPUSIM_PRODUCT(__builtin_amdgcn_mfma_f32_16x16x16bf16_1k, GPUSIM_MFMA, short, 1, 4, 4)
#elif GPUSIM_GFX >> 8 == 0x11
GPUSIM_PRODUCT(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32, GPUSIM_WMMA_RDNA3, _Float16, 0, 16, 8)
GPUSIM_PRODUCT(__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32, GPUSIM_WMMA_RDNA3, short, 1, 16, 8)
#elif GPUSIM_GFX >> 4 == 0x120
GPUSIM_PRODUCT(__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12, GPUSIM_WMMA_RDNA4, _Float16, 0, 8, 8)
GPUSIM_PRODUCT(__builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12, GPUSIM_WMMA_RDNA4, short, 1, 8, 8)
#endif

#endif
/* clang-format on */
