/* Pumice: every public header. Each one is the reference for its subject. */
#ifndef PUMICE_H
#define PUMICE_H

#include <pumice/algorithm.h>
#include <pumice/atomic.h>
#include <pumice/blas.h>
#include <pumice/conv.h>
#include <pumice/device.h>
#include <pumice/gpu.h>
#include <pumice/graph.h>
#include <pumice/group.h>
#include <pumice/half.h>
#include <pumice/kernel.h>
#include <pumice/matmul.h>
#include <pumice/norm.h>
#include <pumice/pointwise.h>
#include <pumice/pool.h>
#include <pumice/random.h>
#include <pumice/reduce.h>
#include <pumice/rng.h>
#include <pumice/split.h>
#include <pumice/status.h>
#include <pumice/stream.h>
#include <pumice/tensor.h>

#endif
