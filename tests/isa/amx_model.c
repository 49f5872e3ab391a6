/* A model of AMX, so that the library's unchanged machine code runs on a processor that has only AVX-512.
 *
 * The instructions raise SIGILL there, and the handler carries them out as Intel's manual describes. Where
 * the hardware would fault, it says why and aborts. Test programs are linked with --wrap=isa_detect, which
 * turns the model on when PUMICE_CPU_ISA is "amx" and the processor has none. */
#include "isa/amx_decode.h"
#include "runtime/cpu/isa.h"

#include <immintrin.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { TILES = 8, MAX_ROWS = 16, ROW_BYTES = 64 };

typedef struct tile_config {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
} tile_config;

/* What lies outside a tile's configured shape is always zero. */
static _Thread_local struct {
    tile_config config;
    alignas(64) uint32_t tiles[TILES][MAX_ROWS][ROW_BYTES / 4];
} state;

static bool is_on;

static void require(bool condition, const char *otherwise)
{
    if (condition)
        return;
    (void)fprintf(stderr, "AMX model: the processor would fault: %s\n", otherwise);
    abort();
}

static void load_config(const void *source)
{
    memset(&state, 0, sizeof state);
    tile_config config;
    memcpy(&config, source, sizeof config);
    if (config.palette == 0)
        return;
    require(config.palette == 1, "ldtilecfg with an unknown palette");
    for (size_t i = 0; i < sizeof config.reserved; i++)
        require(config.reserved[i] == 0, "ldtilecfg with reserved bytes set");
    for (int tile = 0; tile < 16; tile++) {
        require(config.rows[tile] <= (tile < TILES ? MAX_ROWS : 0), "ldtilecfg with too many rows");
        require(config.row_bytes[tile] <= ROW_BYTES, "ldtilecfg with rows over 64 bytes");
        require((config.rows[tile] == 0) == (config.row_bytes[tile] == 0),
                "ldtilecfg with only one extent zero");
    }
    state.config = config;
}

static void require_configured(int tile)
{
    require(state.config.rows[tile] > 0, "a tile is not configured on this thread");
}

static void require_usable(int tile)
{
    require_configured(tile);
    require(state.config.row_bytes[tile] % 4 == 0, "a tile's rows are not a multiple of 4 bytes");
}

/* With memcpy, so that AddressSanitizer checks every row. */
static void move_rows(const amx_instruction *instruction, uint64_t address, uint64_t stride)
{
    const int tile = instruction->tile;
    require_usable(tile);
    require(state.config.start_row < state.config.rows[tile], "start_row is past the tile's last row");
    for (uint64_t row = state.config.start_row; row < state.config.rows[tile]; row++) {
        void *memory = (void *)(address + row * stride);
        if (instruction->operation == AMX_TILESTORED)
            memcpy(memory, state.tiles[tile][row], state.config.row_bytes[tile]);
        else
            memcpy(state.tiles[tile][row], memory, state.config.row_bytes[tile]);
    }
}

/* Even and odd products are summed apart, then added to each other, then to the tile. */
__attribute__((target("avx512f"), no_sanitize("address", "undefined"), noinline)) static void
multiply_rows(int tile, int left, int right)
{
    enum { AT_ONCE = 4 }; /* rows, to hide the latency of the sums */
    const __m512i high = _mm512_set1_epi32((int)0xffff0000U);
    const __mmask16 columns = (__mmask16)((1U << state.config.row_bytes[tile] / 4) - 1);
    for (int first = 0; first < state.config.rows[tile]; first += AT_ONCE) {
        __m512 even[AT_ONCE] = {0};
        __m512 odd[AT_ONCE] = {0};
        for (int k = 0; k < state.config.rows[right]; k++) {
            const __m512i b = _mm512_load_si512(state.tiles[right][k]);
#pragma GCC unroll 4
            for (int i = 0; i < AT_ONCE; i++) {
                const __m512i a = _mm512_set1_epi32((int)state.tiles[left][first + i][k]);
                even[i] = _mm512_fmadd_ps((__m512)_mm512_slli_epi32(a, 16), (__m512)_mm512_slli_epi32(b, 16),
                                          even[i]);
                odd[i] = _mm512_fmadd_ps((__m512)(a & high), (__m512)(b & high), odd[i]);
            }
        }
#pragma GCC unroll 4
        for (int i = 0; i < AT_ONCE; i++) {
            uint32_t *row = state.tiles[tile][first + i];
            _mm512_mask_store_ps(row, first + i < state.config.rows[tile] ? columns : 0,
                                 _mm512_load_ps(row) + (even[i] + odd[i]));
        }
    }
}

static void multiply(int tile, int left, int right)
{
    require(tile != left && tile != right && left != right, "tdpbf16ps names a tile twice");
    require_usable(tile);
    require_usable(left);
    require_usable(right);
    const tile_config *c = &state.config;
    require(c->rows[tile] == c->rows[left] && c->row_bytes[tile] == c->row_bytes[right] &&
                c->row_bytes[left] == 4 * c->rows[right],
            "tdpbf16ps on tiles whose shapes do not match");
    multiply_rows(tile, left, right);
}

static uint64_t register_value(const greg_t *registers, int number)
{
    static const int slots[] = {REG_RAX,
                                REG_RCX,
                                REG_RDX,
                                REG_RBX,
                                REG_RSP,
                                REG_RBP,
                                REG_RSI,
                                REG_RDI,
                                REG_R8,
                                REG_R9,
                                REG_R10,
                                REG_R11,
                                REG_R12,
                                REG_R13,
                                REG_R14,
                                REG_R15,
                                [NEXT_INSTRUCTION] = REG_RIP};
    return number == NO_REGISTER ? 0 : (uint64_t)registers[slots[number]];
}

static void execute(const amx_instruction *instruction, const greg_t *registers)
{
    require(!instruction->short_address, "the model has no 32-bit addresses");
    const uint64_t segment = instruction->thread_relative ? (uint64_t)__builtin_thread_pointer() : 0;
    const uint64_t address =
        segment + register_value(registers, instruction->base) + (uint64_t)instruction->displacement;
    const uint64_t stride = register_value(registers, instruction->index) * instruction->scale;
    switch (instruction->operation) {
    case AMX_LDTILECFG:
        load_config((const void *)(address + stride));
        return;
    case AMX_TILERELEASE:
        memset(&state, 0, sizeof state);
        break;
    case AMX_TILEZERO:
        require_configured(instruction->tile);
        memset(state.tiles[instruction->tile], 0, sizeof state.tiles[0]);
        break;
    case AMX_TDPBF16PS:
        multiply(instruction->tile, instruction->left, instruction->right);
        break;
    default:
        move_rows(instruction, address, stride);
        break;
    }
    state.config.start_row = 0;
}

/* A signal costs more than the work, so one serves a whole run of AMX instructions. */
static void on_illegal_instruction(int number, siginfo_t *info, void *context)
{
    (void)info;
    enum { NEAREST_AND_FLUSHING = 0x9fc0 };
    _mm_setcsr(NEAREST_AND_FLUSHING); /* returning restores the thread's own mode */
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const greg_t start = registers[REG_RIP];
    amx_instruction instruction;
    while (amx_decode((const uint8_t *)registers[REG_RIP], &instruction)) {
        registers[REG_RIP] += instruction.length;
        execute(&instruction, registers);
    }
    if (registers[REG_RIP] == start) /* not ours: let it fault again, and kill */
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

/* cmocka takes SIGILL for itself around each test, through this function of the C library. */
sighandler_t signal(int number, sighandler_t handler) /* NOLINT(readability-inconsistent-*) */
{
    struct sigaction previous = {.sa_handler = SIG_DFL};
    if (number == SIGILL && is_on)
        return SIG_DFL;
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

cpu_features real_isa_detect(cpu_isa cap) __asm__("__real_isa_detect");
cpu_features isa_detect_with_model(cpu_isa cap) __asm__("__wrap_isa_detect");

cpu_features isa_detect_with_model(cpu_isa cap)
{
    static bool announced;
    cpu_features features = real_isa_detect(cap);
    const char *wanted = getenv("PUMICE_CPU_ISA");
    /* Every processor with AMX has AVX512-BF16, so the library may count on it. */
    if (cap != ISA_AMX || !wanted || strcmp(wanted, "amx") != 0 || !features.bf16_dot)
        return features;
    if (features.isa != ISA_AMX) {
        const struct sigaction action = {.sa_sigaction = on_illegal_instruction,
                                         .sa_flags = SA_SIGINFO | SA_NODEFER};
        is_on = sigaction(SIGILL, &action, NULL) == 0;
        features.isa = ISA_AMX;
    }
    if (!announced)
        (void)fprintf(stderr, "AMX runs on %s.\n",
                      is_on ? "a model, since this processor has none" : "the processor");
    announced = true;
    return features;
}
