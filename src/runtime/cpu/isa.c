/* Finding out what the processor can do. */
#include "runtime/cpu/isa.h"

#include <string.h>
#include <unistd.h>

cpu_features cpu;

const char *isa_name(cpu_isa isa)
{
    static const char *const names[] = {[ISA_GENERIC] = "generic",
                                        [ISA_NEON] = "neon",
                                        [ISA_AVX2] = "avx2",
                                        [ISA_AVX512] = "avx512",
                                        [ISA_AMX] = "amx"};
    return names[isa];
}

static int64_t l2_bytes(void)
{
    const long reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
    return reported > 0 ? reported : 1 << 20; /* Arm does not say; Neoverse cores have 1 or 2 MB */
}

#if defined(__x86_64__)

#include <cpuid.h>
#include <sys/syscall.h>

typedef struct cpuid_leaf {
    uint32_t eax, ebx, ecx, edx;
} cpuid_leaf;

/* Zeros for a leaf that the processor lacks. */
static cpuid_leaf read_leaf(uint32_t leaf, uint32_t subleaf)
{
    cpuid_leaf r = {0};
    __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
    return r;
}

static bool has_all(uint32_t bits, uint32_t wanted)
{
    return (bits & wanted) == wanted;
}

/* The registers that the kernel saves on a switch of threads: XCR0. */
static uint32_t saved_state(void)
{
    uint32_t low;
    __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
}

/* Linux kills a process that touches a tile without having asked. */
static bool request_tiles(void)
{
    enum { REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    return syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

static cpu_isa best_isa(cpu_isa cap)
{
    enum { YMM_STATE = 0x6, ZMM_STATE = 0xe0, TILE_STATE = 0x60000, AMX_BF16 = 1 << 22, AMX_TILE = 1 << 24 };
    const cpuid_leaf basic = read_leaf(1, 0);
    const cpuid_leaf extended = read_leaf(7, 0);
    const uint32_t state = has_all(basic.ecx, bit_OSXSAVE) ? saved_state() : 0;

    if (cap < ISA_AVX2 || !has_all(state, YMM_STATE) || !has_all(basic.ecx, bit_AVX | bit_FMA | bit_F16C) ||
        !has_all(extended.ebx, bit_AVX2 | bit_BMI2))
        return ISA_GENERIC;
    if (cap < ISA_AVX512 || !has_all(state, ZMM_STATE) ||
        !has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        return ISA_AVX2;
    if (cap < ISA_AMX || !has_all(state, TILE_STATE) || !has_all(extended.edx, AMX_BF16 | AMX_TILE) ||
        !request_tiles())
        return ISA_AVX512;
    return ISA_AMX;
}

cpu_features isa_detect(cpu_isa cap)
{
    const cpu_isa isa = best_isa(cap);
    return (cpu_features){.isa = isa,
                          .bf16_dot = isa >= ISA_AVX512 && has_all(read_leaf(7, 1).eax, bit_AVX512BF16),
                          .l2_bytes = l2_bytes()};
}

bool isa_is_compiled(cpu_isa isa)
{
    return isa != ISA_NEON;
}

const char *processor_model(void)
{
    static char brand[3 * sizeof(cpuid_leaf) + 1];
    for (uint32_t part = 0; part < 3; part++) {
        const cpuid_leaf text = read_leaf(0x80000002U + part, 0);
        memcpy(brand + part * sizeof text, &text, sizeof text);
    }
    for (size_t length = strlen(brand); length > 0 && brand[length - 1] == ' '; length--)
        brand[length - 1] = '\0';
    return *brand ? brand + strspn(brand, " ") : "x86-64 processor";
}

#else

cpu_features isa_detect(cpu_isa cap)
{
    return (cpu_features){.isa = cap >= ISA_NEON ? ISA_NEON : ISA_GENERIC, .l2_bytes = l2_bytes()};
}

bool isa_is_compiled(cpu_isa isa)
{
    return isa <= ISA_NEON;
}

const char *processor_model(void)
{
    return "AArch64 processor";
}

#endif
