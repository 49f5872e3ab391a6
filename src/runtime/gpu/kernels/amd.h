/* The prelude's operations on AMD's chips. nvidia.h describes each. */

#define VECTOR_OF(type, count) type __attribute__((vector_size(sizeof(type) * (count))))

typedef struct chunk {
    VECTOR_OF(uint32_t, 4) words;
} chunk;

typedef struct half_chunk {
    VECTOR_OF(uint32_t, 2) words;
} half_chunk;

ALWAYS_INLINE int thread_index(void)
{
    return (int)__builtin_amdgcn_workitem_id_x();
}

ALWAYS_INLINE int64_t block_index(void)
{
    return __builtin_amdgcn_workgroup_id_x();
}

ALWAYS_INLINE int64_t block_count(void)
{
    return __builtin_amdgcn_grid_size_x() / THREADS;
}

/* The instruction alone does not order memory. */
ALWAYS_INLINE void barrier(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

ALWAYS_INLINE uint32_t wave_xor(uint32_t word, int distance)
{
    return (uint32_t)__builtin_amdgcn_ds_bpermute(((thread_index() ^ distance) & (WAVE - 1)) * 4, (int)word);
}

ALWAYS_INLINE uint64_t multiply_high(uint64_t a, uint64_t b)
{
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

ALWAYS_INLINE float from_f16(uint16_t bits)
{
    return (float)__builtin_bit_cast(_Float16, bits);
}

ALWAYS_INLINE uint16_t to_f16(float number)
{
#ifdef __AMDGCN__
    asm("" : "+v"(number)); /* or a product is fused with the conversion, and loses the sign of a zero */
#endif
    return __builtin_bit_cast(uint16_t, (_Float16)number);
}

ALWAYS_INLINE uint16_t to_bf16(float number)
{
    return pumice_f32_to_bf16(number);
}

#define EXACT_F32(name) __builtin_##name##f
#define EXACT_F64(name) __builtin_##name
#define LIBRARY_F32(name) __ocml_##name##_f32
#define LIBRARY_F64(name) __ocml_##name##_f64
#define DECLARE_LIBRARY(result32, result64, name, parameters32, parameters64)                                \
    extern "C" result32 LIBRARY_F32(name) parameters32;                                                      \
    extern "C" result64 LIBRARY_F64(name) parameters64;
