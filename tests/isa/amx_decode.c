/* All of these instructions are VEX.128.0F38.W0: C4, two bytes of fields, the opcode, then ModRM. */
#include "isa/amx_decode.h"

#include <string.h>

enum { NO_PREFIX, PREFIX_66, PREFIX_F3, PREFIX_F2 };

/* Fields of VEX and ModRM, no longer inverted. `x` and `b` are 0 or 8, and extend register numbers. */
typedef struct fields {
    int prefix, opcode, mod, reg, rm, vvvv, x, b;
} fields;

static const uint8_t *read_prefixes(const uint8_t *code, amx_instruction *instruction)
{
    for (;; code++) {
        if (*code == 0x64)
            instruction->thread_relative = 1;
        else if (*code == 0x67)
            instruction->short_address = 1;
        else if (*code != 0x2e && *code != 0x3e && *code != 0x26 && *code != 0x36) /* padding */
            return code;
    }
}

static const uint8_t *read_address(const uint8_t *code, const fields *f, amx_instruction *instruction)
{
    int base = f->rm;
    if (f->rm == 4) {
        const int sib = *code++;
        const int index = (sib >> 3 & 7) | f->x;
        base = sib & 7;
        if (index != 4) {
            instruction->index = (uint8_t)index;
            instruction->scale = (uint8_t)(1 << (sib >> 6));
        }
    }
    const bool baseless = f->mod == 0 && base == 5;
    instruction->base = (uint8_t)(!baseless ? base | f->b : f->rm == 4 ? NO_REGISTER : NEXT_INSTRUCTION);
    if (f->mod == 1) {
        instruction->displacement = *code < 128 ? *code : *code - 256;
        return code + 1;
    }
    if (f->mod == 0 && !baseless)
        return code;
    int32_t displacement;
    memcpy(&displacement, code, sizeof displacement);
    instruction->displacement = displacement;
    return code + sizeof displacement;
}

/* -1 for any other. */
static int operation_of(const fields *f)
{
    if (f->opcode == 0x5c)
        return f->prefix == PREFIX_F3 && f->mod == 3 && f->b == 0 && f->vvvv < 8 ? AMX_TDPBF16PS : -1;
    if (f->vvvv != 0)
        return -1;
    if (f->opcode == 0x4b) {
        static const int by_prefix[] = {-1, AMX_TILELOADDT1, AMX_TILESTORED, AMX_TILELOADD};
        return f->mod != 3 && f->rm == 4 ? by_prefix[f->prefix] : -1;
    }
    if (f->opcode != 0x49 || (f->mod == 3 && f->rm != 0))
        return -1;
    if (f->prefix == NO_PREFIX && f->reg == 0)
        return f->mod == 3 ? AMX_TILERELEASE : AMX_LDTILECFG;
    return f->prefix == PREFIX_F2 && f->mod == 3 ? AMX_TILEZERO : -1;
}

bool amx_decode(const uint8_t *code, amx_instruction *instruction)
{
    *instruction = (amx_instruction){.base = NO_REGISTER, .index = NO_REGISTER};
    const uint8_t *vex = read_prefixes(code, instruction);
    /* R is clear, since tiles stop at 7; the map is 0F38; W and L are clear. */
    if (vex[0] != 0xc4 || (vex[1] & 0x9f) != 0x82 || (vex[2] & 0x84) != 0)
        return false;
    const fields f = {.x = vex[1] & 0x40 ? 0 : 8,
                      .b = vex[1] & 0x20 ? 0 : 8,
                      .vvvv = ~vex[2] >> 3 & 15,
                      .prefix = vex[2] & 3,
                      .opcode = vex[3],
                      .mod = vex[4] >> 6,
                      .reg = vex[4] >> 3 & 7,
                      .rm = vex[4] & 7};
    const int operation = operation_of(&f);
    if (operation < 0)
        return false;
    instruction->operation = (uint8_t)operation;
    instruction->tile = (uint8_t)f.reg;
    if (operation == AMX_TDPBF16PS) {
        instruction->left = (uint8_t)f.rm;
        instruction->right = (uint8_t)f.vvvv;
    }
    const uint8_t *end = f.mod == 3 ? vex + 5 : read_address(vex + 5, &f, instruction);
    instruction->length = (uint8_t)(end - code);
    return true;
}
