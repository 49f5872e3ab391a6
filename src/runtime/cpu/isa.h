/* The instruction sets, and choosing among code that was compiled once for each.
 *
 * A file named *_simd.c is compiled once per vector instruction set, and names what it exports with
 * ISA_SYMBOL. Its callers declare the copies with ISA_DECLARE and pick one with ISA_SELECT. */
#ifndef SRC_RUNTIME_CPU_ISA_H
#define SRC_RUNTIME_CPU_ISA_H

#include <stdbool.h>
#include <stdint.h>

typedef enum cpu_isa { ISA_GENERIC, ISA_NEON, ISA_AVX2, ISA_AVX512, ISA_AMX } cpu_isa;

typedef struct cpu_features {
    cpu_isa isa;      /* the best that the processor and the kernel allow, capped by PUMICE_CPU_ISA */
    bool bf16_dot;    /* AVX512-BF16, and `isa` is at least ISA_AVX512 */
    int64_t l2_bytes; /* per core */
} cpu_features;

/* Valid once the CPU device has been found, which any stream implies. */
extern cpu_features cpu;

/* Asks the processor and the kernel. With a cap of ISA_AMX it also requests the use of AMX for the process.
 */
cpu_features isa_detect(cpu_isa cap);

const char *isa_name(cpu_isa isa);

/* Whether it belongs to the architecture that the library was built for. */
bool isa_is_compiled(cpu_isa isa);

/* The maker's name for the chip. */
const char *processor_model(void);

#define ISA_PASTE(name, isa) name##_##isa
#define ISA_EXPAND(name, isa) ISA_PASTE(name, isa)
#define ISA_SYMBOL(name) ISA_EXPAND(name, ISA_NAME)

#if defined(__x86_64__)
#define ISA_DECLARE(type, name) extern type name##_generic, name##_avx2, name##_avx512
#define ISA_SELECT(name)                                                                                     \
    (cpu.isa >= ISA_AVX512 ? &name##_avx512 : cpu.isa == ISA_AVX2 ? &name##_avx2 : &name##_generic)
#else
#define ISA_DECLARE(type, name) extern type name##_generic, name##_neon
#define ISA_SELECT(name) (cpu.isa == ISA_NEON ? &name##_neon : &name##_generic)
#endif

#endif
