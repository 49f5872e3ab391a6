/* Decoding the AMX instructions that Pumice uses. */
#ifndef TESTS_ISA_AMX_DECODE_H
#define TESTS_ISA_AMX_DECODE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum amx_operation {
    AMX_LDTILECFG,
    AMX_TILERELEASE,
    AMX_TILEZERO,
    AMX_TILELOADD,
    AMX_TILELOADDT1,
    AMX_TILESTORED,
    AMX_TDPBF16PS,
} amx_operation;

/* General registers have their numbers in the encoding: rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8 to r15. */
enum { NO_REGISTER = 16, NEXT_INSTRUCTION = 17 };

/* Fields that an instruction lacks are zero, or NO_REGISTER. */
typedef struct amx_instruction {
    uint8_t length, operation;
    uint8_t tile, left, right; /* tile += left * right */
    uint8_t base, index, scale;
    uint8_t thread_relative; /* the fs segment */
    uint8_t short_address;   /* 32-bit registers */
    int32_t displacement;
} __attribute__((packed)) amx_instruction;

/* False if it is any other instruction. It reads no byte beyond the instruction. */
bool amx_decode(const uint8_t *code, amx_instruction *instruction);

#endif
