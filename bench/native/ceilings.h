/* Probes of what the processor can do, each on one thread for every core in use. */
#ifndef BENCH_CEILINGS_H
#define BENCH_CEILINGS_H

/* Python reads its declarations from here on. */

/* Floating-point operations a second, over about a millisecond, for the unit "avx2", "avx512", "avx512_bf16",
 * or "amx". 0 for any other, or if the processor lacks bf16. Pumice must already have asked the kernel for
 * AMX. */
double probe_arithmetic(const char *unit, int threads);

/* Bytes a second, reading memory far larger than the caches. */
double probe_bandwidth(int threads);

#endif
