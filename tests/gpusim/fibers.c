/* Fibers, one for each simulated thread. The C library's contexts make a system call at every switch. */
#include "core.h"

#include <string.h>
#include <sys/mman.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10 };

/* Each saves the registers that a call must keep, swaps stacks, and returns on the other one. */
#if defined(__x86_64__)
enum { FRAME_WORDS = 8, RETURN_WORD = 6 };
__asm__(".text\n.globl fiber_switch\n.hidden fiber_switch\nfiber_switch:\n"
        "push %rbp\npush %rbx\npush %r12\npush %r13\npush %r14\npush %r15\n"
        "mov %rsp, (%rdi)\nmov %rsi, %rsp\n"
        "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\npop %rax\njmp *%rax\n");
#else
enum { FRAME_WORDS = 20, RETURN_WORD = 11 };
#define EACH_PAIR(move)                                                                                      \
    move " x19, x20, [sp]\n" move " x21, x22, [sp, 16]\n" move " x23, x24, [sp, 32]\n" move                  \
         " x25, x26, [sp, 48]\n" move " x27, x28, [sp, 64]\n" move " x29, x30, [sp, 80]\n" move              \
         " d8, d9, [sp, 96]\n" move " d10, d11, [sp, 112]\n" move " d12, d13, [sp, 128]\n" move              \
         " d14, d15, [sp, 144]\n"
__asm__(".text\n.globl fiber_switch\n.hidden fiber_switch\nfiber_switch:\nsub sp, sp, 160\n" EACH_PAIR(
    "stp") "mov x2, sp\nstr x2, [x0]\nmov sp, x1\n" EACH_PAIR("ldp") "add sp, sp, 160\nret\n");
#endif

static fiber *idle;

/* A fiber's own record stands at the top of its stack. Those are staggered, to spread them over the cache. */
fiber *fiber_take(void (*body)(void))
{
    static unsigned made;
    fiber *f = idle;
    if (f != NULL) {
        idle = f->next;
    } else {
        char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (stack == MAP_FAILED || mprotect(stack, GUARD_BYTES, PROT_NONE) != 0)
            complain("cannot make a thread's stack");
        f = (fiber *)(stack + STACK_BYTES - made++ % 256 * 192) - 1;
    }
    void **frame = memset((void **)f - FRAME_WORDS, 0, FRAME_WORDS * sizeof(void *));
    frame[RETURN_WORD] = (void *)body;
    f->stack_pointer = (void *)frame;
    return f;
}

void fiber_give_back(fiber *f)
{
    f->next = idle;
    idle = f;
}
