/* The names that random.h and rng.h share. docs/random.md sets out each engine's stream. */
#ifndef PUMICE_ENGINE_H
#define PUMICE_ENGINE_H

typedef enum pumice_engine {
    PUMICE_PHILOX = 0, /* Philox4x32-10 */
    PUMICE_THREEFRY_2X32 = 1,
    PUMICE_THREEFRY_2X64 = 2,
    PUMICE_THREEFRY_4X32 = 3,
    PUMICE_THREEFRY_4X64 = 4,
    PUMICE_XORWOW = 5,
    PUMICE_MRG32K3A = 6,
    PUMICE_MRG31K3P = 7,
    PUMICE_LFSR113 = 8,
    PUMICE_MT19937 = 9,
    PUMICE_MTGP32 = 10,
    PUMICE_SOBOL32 = 11,
    PUMICE_SOBOL64 = 12,
    PUMICE_SCRAMBLED_SOBOL32 = 13,
    PUMICE_SCRAMBLED_SOBOL64 = 14,
} pumice_engine;

/* Which ends of its range a uniform value can be. */
typedef enum pumice_ends {
    PUMICE_CLOSED_OPEN = 0, /* [low, high) */
    PUMICE_OPEN_CLOSED = 1, /* (low, high] */
    PUMICE_OPEN_OPEN = 2,   /* (low, high) */
} pumice_ends;

#endif
