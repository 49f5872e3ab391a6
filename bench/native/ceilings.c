/* The probes are assembly, so that no compiler can reorder or drop the instructions they count. */
#include "ceilings.h"

#include "clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Does a few microseconds of work, and returns how much. */
typedef double (*burst)(int thread, int threads);

enum { TURNS = 1000 };
#define EACH(list, instruction) ".irp r," list "\n" instruction "\n.endr\n"

#define FOURTEEN "0,1,2,3,4,5,6,7,8,9,10,11,12,13"

#ifdef __x86_64__
/* Operands with mixed bits, near 1 as f32 and as bf16: zeros would let the processor clock higher. */
static alignas(64) uint32_t operands[256];

__attribute__((constructor)) static void fill_operands(void)
{
    for (uint32_t i = 0; i < 256; i++)
        operands[i] = 0x3f003f00U | (i * 0x9e3779b9U & 0x80ff80ffU);
}

#define VECTOR_BURST(name, reg, instruction, operations)                                                     \
    static double name(int thread, int threads)                                                              \
    {                                                                                                        \
        (void)thread, (void)threads;                                                                         \
        __asm__ volatile(                                                                                    \
            EACH(FOURTEEN ",14,15", "vmovups 64*\\r(%0), %%" reg "\\r") "mov %1, %%ecx\n1:" EACH(            \
                FOURTEEN,                                                                                    \
                instruction " %%" reg "14, %%" reg "15, %%" reg "\\r") "dec %%ecx\njnz 1b\nvzeroupper"       \
            :                                                                                                \
            : "r"(operands), "i"(TURNS)                                                                      \
            : "ecx", "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
              "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                 \
        return 14.0 * TURNS * (operations);                                                                  \
    }

VECTOR_BURST(burst_avx2, "ymm", "vfmadd231ps", 16)
VECTOR_BURST(burst_avx512, "zmm", "vfmadd231ps", 32)
VECTOR_BURST(burst_avx512_bf16, "zmm", "vdpbf16ps", 64)

static double burst_amx(int thread, int threads)
{
    (void)thread, (void)threads;
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } tiles = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    __asm__ volatile(
        "ldtilecfg %2\n" EACH("4,5,6,7",
                              "tileloadd (%0,%3), %%tmm\\r") "mov %1, %%ecx\n1:"
                                                             "tdpbf16ps %%tmm6, %%tmm4, %%tmm0\ntdpbf16ps "
                                                             "%%tmm7, %%tmm4, %%tmm1\n"
                                                             "tdpbf16ps %%tmm6, %%tmm5, %%tmm2\ntdpbf16ps "
                                                             "%%tmm7, %%tmm5, %%tmm3\n"
                                                             "dec %%ecx\njnz 1b\ntilerelease"
        :
        : "r"(operands), "i"(TURNS), "m"(tiles), "r"(64L)
        : "ecx", "cc", "memory");
    return 4.0 * TURNS * 16 * 16 * 32 * 2;
}

static burst find_burst(const char *unit)
{
    if (strcmp(unit, "avx512_bf16") == 0)
        return __builtin_cpu_supports("avx512bf16") ? burst_avx512_bf16 : NULL;
    if (strcmp(unit, "avx512") == 0)
        return burst_avx512;
    if (strcmp(unit, "avx2") == 0)
        return burst_avx2;
    return strcmp(unit, "amx") == 0 ? burst_amx : NULL;
}
#else
static burst find_burst(const char *unit)
{
    (void)unit;
    return NULL;
}
#endif

enum { MEMORY_BYTES = 1 << 30, PIECE_BYTES = 1 << 20, HUGE_PAGE_BYTES = 2 << 20 };
static unsigned char *memory;
static size_t streams; /* processors differ in how many they prefetch best */

/* Reads the next piece of the thread's share, a word from each cache line, as several streams. */
static double burst_memory(int thread, int threads)
{
    static _Thread_local size_t position;
    const size_t part = (size_t)MEMORY_BYTES / PIECE_BYTES / threads / streams * PIECE_BYTES;
    const volatile unsigned char *start = memory + (size_t)thread * streams * part + position;
    for (size_t line = 0; line < PIECE_BYTES; line += 64)
        for (size_t stream = 0; stream < streams; stream++)
            (void)start[stream * part + line];
    position = (position + PIECE_BYTES) % part;
    return (double)streams * PIECE_BYTES;
}

typedef struct {
    burst work;
    int thread, threads;
    double seconds, rate;
    pthread_barrier_t *start;
} worker;

static void bind_to_core(int number)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && number-- != 0)
            CPU_CLR(core, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

static void *measure(void *context)
{
    worker *w = context;
    bind_to_core(w->thread);
    pthread_barrier_wait(w->start);
    for (int pass = 0; pass < 2; pass++) { /* the first wakes the vector units */
        const double start = seconds_now();
        double done = 0;
        while (seconds_now() - start < w->seconds)
            done += w->work(w->thread, w->threads);
        w->rate = done / (seconds_now() - start);
    }
    return NULL;
}

static double total_rate(burst work, int threads, double seconds)
{
    pthread_t ids[threads];
    worker workers[threads];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, threads);
    for (int i = 0; i < threads; i++) {
        workers[i] = (worker){work, i, threads, seconds, 0, &start};
        if (pthread_create(&ids[i], NULL, measure, &workers[i]))
            abort();
    }
    double rate = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(ids[i], NULL);
        rate += workers[i].rate;
    }
    pthread_barrier_destroy(&start);
    return rate;
}

double probe_arithmetic(const char *unit, int threads)
{
    const burst work = find_burst(unit);
    return work ? total_rate(work, threads, 5e-4) : 0;
}

double probe_bandwidth(int threads)
{
    if (!memory) {
        memory = aligned_alloc(HUGE_PAGE_BYTES, MEMORY_BYTES);
        if (!memory)
            abort();
        madvise(memory, MEMORY_BYTES, MADV_HUGEPAGE);
        memset(memory, 1, MEMORY_BYTES);
    }
    double best = 0;
    for (streams = 2; streams <= 8; streams *= 2) {
        const double rate = total_rate(burst_memory, threads, 3e-3);
        best = rate > best ? rate : best;
    }
    return best;
}
