/* Level-1 BLAS in f64. */
#define REAL double
#define TYPED(name) name##_f64
#define ABSOLUTE fabs
#include "parallel/blas/routines.h"
