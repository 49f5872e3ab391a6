/* NVIDIA's instructions that have no built-in function, one function for each.
 */
#ifndef SRC_RUNTIME_GPU_KERNELS_PTX_H
#define SRC_RUNTIME_GPU_KERNELS_PTX_H

ALWAYS_INLINE float ptx_f16_to_f32(uint16_t bits)
{
    float number;
    asm("cvt.f32.f16 %0, %1;" : "=f"(number) : "h"(bits));
    return number;
}

ALWAYS_INLINE uint16_t ptx_f32_to_f16(float number)
{
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(number));
    return bits;
}

ALWAYS_INLINE uint16_t ptx_f32_to_bf16(float number)
{
    uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(number));
    return bits;
}

ALWAYS_INLINE uint32_t ptx_shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

/* Starts copying `bytes`, 0 to 16, and fills the rest of the 16 with zeros. */
ALWAYS_INLINE void ptx_copy_async(void *shared, const void *global, int bytes)
{
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(ptx_shared_address(shared)),
                 "l"(__cvta_generic_to_global(global)), "r"(bytes)
                 : "memory");
}

ALWAYS_INLINE void ptx_copy_commit(void)
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits for all but the thread's latest `pending` groups of copies. */
#define ptx_copy_wait(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

/* Four 8 x 8 matrices of 16-bit elements. Lane l gives the address of row l % 8 of matrix l / 8. */
ALWAYS_INLINE void ptx_load_matrices(uint32_t *words, const void *row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(ptx_shared_address(row))
                 : "memory");
}

ALWAYS_INLINE void ptx_load_matrices_transposed(uint32_t *words, const void *row)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(ptx_shared_address(row))
                 : "memory");
}

#define PTX_SUMS(d) "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])

ALWAYS_INLINE void ptx_mma_m16n8k8_f16(float *d, uint32_t a0, uint32_t a1, uint32_t b0)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
                 "{%0, %1, %2, %3};"
                 : PTX_SUMS(d)
                 : "r"(a0), "r"(a1), "r"(b0));
}

#define PTX_MMA_M16N8K16(type)                                                                               \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "            \
                 "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                             \
                 : PTX_SUMS(d)                                                                               \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

ALWAYS_INLINE void ptx_mma_m16n8k16_f16(float *d, const uint32_t *a, uint32_t b0, uint32_t b1)
{
    PTX_MMA_M16N8K16("f16");
}

ALWAYS_INLINE void ptx_mma_m16n8k16_bf16(float *d, const uint32_t *a, uint32_t b0, uint32_t b1)
{
    PTX_MMA_M16N8K16("bf16");
}

#endif
