/* Caps a library that has no setting for it at AVX2, by answering its CPUID questions. */
#ifndef BENCH_HIDE_H
#define BENCH_HIDE_H

#include <stdbool.h>

/* Python reads its declarations from here on. */

/* While on, this thread sees neither AVX-512 nor AMX. False if the processor or the kernel cannot do that. */
bool hide_avx512(bool on);

#endif
