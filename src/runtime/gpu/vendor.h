/* A vendor: its driver, its compiler, and the few things that the two drivers do differently. */
#ifndef SRC_RUNTIME_GPU_VENDOR_H
#define SRC_RUNTIME_GPU_VENDOR_H

#include "base/status.h"
#include "runtime/gpu/compiler.h"

typedef struct gpu_device gpu_device;

/* Where the driver finds an address. */
typedef struct memory_place {
    enum { PLACE_UNKNOWN, PLACE_SHARED, PLACE_DEVICE } kind; /* shared is pinned or managed */
    int ordinal;
} memory_place;

/* A step that is taken once, and whose failure every later caller sees. */
typedef struct attempt {
    bool made;
    pumice_status status;
    char message[MESSAGE_BYTES];
} attempt;

typedef struct gpu_vendor {
    const char *name, *arch_prefix, *driver_stem;
    const char *signs[6]; /* files, one of which exists wherever its kernel driver runs */
    device_attributes attribute_numbers;
    gpu_compiler *compiler;

    /* Finds the driver, and fills in `driver`, `call` and the driver's version in `about`. */
    pumice_status (*load)(void);

    /* Called for each failure, and may clear the driver's memory of it. */
    const char *(*explain)(int error);

    /* These give the driver's error. `enter` makes the device current, and `leave` undoes that. */
    int (*arch)(const gpu_device *device, char *arch);
    int (*enter)(gpu_device *device, intptr_t *previous);
    void (*leave)(const gpu_device *device, intptr_t previous);
    int (*copy)(void *destination, const void *source, size_t bytes, void *stream);
    int (*locate)(const void *address, memory_place *place);

    library driver;
    driver_calls call;
    pumice_gpu_runtime about;
    attempt compiler_load, start;
    uint32_t generation; /* of the process that started the driver */
    gpu_device *devices;
    _Atomic int device_count; /* of those that can be used */
} gpu_vendor;

enum { VENDOR_COUNT = 2 };
extern gpu_vendor cuda_vendor, hip_vendor;
extern gpu_vendor *const gpu_vendors[VENDOR_COUNT];

/* Loads the driver and the compiler and finds the devices, once. Unless the vendor is `named`, a machine that
 * shows no sign of its GPUs loads nothing. The message says why there is no device, if there is none. */
pumice_status vendor_start(gpu_vendor *vendor, bool named);

pumice_status target_for_arch(const char *arch, gpu_target *target);

#endif
