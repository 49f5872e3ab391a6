/* The vector types, once an instruction set's header has defined VF32_LANES. */
#ifndef SRC_SIMD_TYPES_H
#define SRC_SIMD_TYPES_H

#include "base/size.h"

typedef float vf32 __attribute__((vector_size(VF32_LANES * 4)));
typedef double vf64 __attribute__((vector_size(VF32_LANES * 4)));
typedef int32_t vi32 __attribute__((vector_size(VF32_LANES * 4)));
typedef uint32_t vu32 __attribute__((vector_size(VF32_LANES * 4)));
typedef uint64_t vu64 __attribute__((vector_size(VF32_LANES * 4)));
typedef uint16_t vu16 __attribute__((vector_size(VF32_LANES * 2)));

#endif
