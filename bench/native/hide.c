/* Linux can make CPUID fault; the handler then runs it and edits the answer. */
#include "hide.h"

#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static struct sigaction previous;

static bool set_faulting(bool on)
{
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, !on) == 0;
}

static void answer(int signal, siginfo_t *info, void *context)
{
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (memcmp((const void *)registers[REG_RIP], "\x0f\xa2", 2) != 0) {
        sigaction(signal, &previous, NULL); /* a real fault, which now happens again */
        return;
    }
    const unsigned leaf = registers[REG_RAX];
    const unsigned subleaf = registers[REG_RCX];
    unsigned a, b, c, d;
    set_faulting(false);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    set_faulting(true);
    if (leaf == 7 && subleaf == 0) {
        b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
        d &= ~(7U << 23 | 1U << 22); /* AVX-512's f16, and AMX */
    }
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

bool hide_avx512(bool on)
{
    if (!set_faulting(on))
        return false;
    const struct sigaction handler = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    return sigaction(SIGSEGV, on ? &handler : &previous, on ? &previous : NULL) == 0;
}
