/* Solvers, the ways to run an operation, and choosing among them. */
#ifndef SRC_OP_SOLVER_H
#define SRC_OP_SOLVER_H

#include "op/node.h"

struct gpu_batch;

/* What a solver works out before it sees any data. It holds no tensor's address: a plan changes those. */
typedef struct solution {
    const solver *solver;
    const struct gpu_traits *gpu; /* set beforehand; NULL on the CPU */
    bool forced;                  /* set beforehand: the caller named this solver */
    bool blocks;                  /* it waits for a GPU, and so cannot be part of a graph of its vendor's */
    int workers;                  /* set beforehand to the most it may use; it may lower that */
    double seconds;               /* an estimate for one thread, independent of `workers` */
    size_t workspace_bytes;       /* for all workers together */
    size_t packed_bytes;          /* of its own form of input 1; 0 if it reads the tensor itself */
    alignas(16) unsigned char state[768];
} solution;

#define SOLUTION_STATE(type, s) ((type *)(s)->state)

/* From `pack` or `run`, with no message: the data holds values that this method cannot carry. */
#define SOLVER_GIVES_WAY ((pumice_status)7)

/* Solvers never see an empty output. `pack` and `run` are called from work submitted to the stream. */
struct solver {
    const char *name;
    int variant;       /* tells apart solvers that share their functions */
    bool may_give_way; /* another then starts afresh, so this one never works in place, and packs constants */

    /* Returns why it declines, or NULL after filling in the solution, whose sizes start at zero. It must
     * not look at addresses. Input 1 is marked constant only in a plan, where packing it is free. */
    const char *(*prepare)(const node *n, solution *s);
    pumice_status (*pack)(pumice_stream *stream, const node *n, const solution *s, void *packed);
    pumice_status (*run)(pumice_stream *stream, const node *n, const solution *s, const void *packed,
                         void *workspace);

    /* Names the kernels that it has for a GPU, as far as they can be known beforehand. May be NULL. */
    pumice_status (*list_kernels)(const struct gpu_traits *gpu, struct gpu_batch *batch);
};

/* The cheapest solution for a node, and the one to which it gives way. */
typedef struct choice {
    int count; /* 0 for an empty output */
    solution solutions[2];
    int first; /* 1 once packing has given way */
    size_t workspace_bytes;
    size_t packed_bytes; /* nonzero only if input 1 is constant and choice_pack makes it unnecessary */
} choice;

static inline const solver *const *solvers_on(const op_row *op, const struct gpu_traits *gpu)
{
    return gpu != NULL ? op->gpu_solvers : op->solvers;
}

/* `in_place` says that the output is the same elements as one of the operands. */
pumice_status choice_make(pumice_stream *stream, const node *n, bool in_place, choice *c);

/* These two are called from submitted work. `packed` and `workspace` are aligned to 64 bytes. */
pumice_status choice_pack(pumice_stream *stream, const node *n, choice *c, void *packed);
pumice_status choice_run(pumice_stream *stream, const node *n, const choice *c, const void *packed,
                         void *workspace);

/* Serves every operation, through its row's `reference`. */
extern const solver reference_solver;

#endif
