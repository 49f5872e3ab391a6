/* Families of chips, told apart by what kernels can use on them. Macros, since kernels test them with #if. */
#ifndef SRC_RUNTIME_GPU_KERNELS_FAMILY_H
#define SRC_RUNTIME_GPU_KERNELS_FAMILY_H

#define FAMILY_AMD_PLAIN 0
#define FAMILY_CDNA 1  /* MFMA */
#define FAMILY_RDNA3 2 /* WMMA, with each operand held by both halves of the wave */
#define FAMILY_RDNA4 3 /* WMMA */
#define FAMILY_NVIDIA_PLAIN 4
#define FAMILY_TURING 5 /* mma.sync on f16 */
#define FAMILY_AMPERE 6 /* and every later NVIDIA chip: also bf16, and asynchronous copies */

#define FAMILY_IS_NVIDIA(family) ((family) >= FAMILY_NVIDIA_PLAIN)

#endif
