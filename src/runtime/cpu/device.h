/* The CPU device. */
#ifndef SRC_RUNTIME_CPU_DEVICE_H
#define SRC_RUNTIME_CPU_DEVICE_H

#include "runtime/environment.h"

#include <pumice/device.h>

/* Call once. It also fills in `cpu`. */
pumice_device *cpu_device_open(const environment *settings);

#endif
