/* Level-1 BLAS in f32. */
#define REAL float
#define TYPED(name) name##_f32
#define ABSOLUTE fabsf
#include "parallel/blas/routines.h"
