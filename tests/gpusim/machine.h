/* What a compiled kernel and the simulator see of each other. */
#ifndef TESTS_GPUSIM_MACHINE_H
#define TESTS_GPUSIM_MACHINE_H

/* Instructions that a whole wave runs together. */
enum gpusim_instruction {
    GPUSIM_PERMUTE,
    GPUSIM_LOAD_MATRICES,
    GPUSIM_LOAD_MATRICES_TRANSPOSED,
    GPUSIM_MMA_K8,
    GPUSIM_MMA_K16,
    GPUSIM_MFMA,
    GPUSIM_WMMA_RDNA3,
    GPUSIM_WMMA_RDNA4
};

/* One lane's part. `detail` is a permutation's source lane, or whether a product is of bf16. */
struct gpusim_operands {
    int instruction, detail;
    const void *a, *b;
    void *d;
};

struct gpusim_index {
    unsigned x, y, z;
};

struct gpusim_machine {
    struct gpusim_index thread, block, block_size, grid_size;
    void (*barrier)(void);
    void (*wave)(const struct gpusim_operands *operands);
    void (*poll)(void); /* lets other threads, blocks and streams run */
    void (*copy_async)(void *shared, const void *global, int bytes);
    void (*copy_commit)(void);
    void (*copy_wait)(int pending);
};

/* A module exports one for each kernel, as gpusim_entry_NAME. */
struct gpusim_entry {
    void (*run)(void *const *parameters);
    int most_threads, parameter_count;
    int parameter_bytes[32];
};

#endif
