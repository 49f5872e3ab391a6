/* Portable kernels: loops and reductions written once, in C, for every device.
 *
 *     PUMICE_KERNEL(scale, (row, column), ((float, factor), (int64_t, columns), (float *, x)), {
 *         x[row * columns + column] *= factor;
 *     });
 *     status = PUMICE_PARALLEL_FOR(stream, scale, (rows, columns), .factor = 2, .columns = columns, .x = x);
 *
 * A definition stands at file scope and is private to its file. It lists 1 to 7 indices, which are int64_t,
 * and up to 16 parameters, each as (type, name). The last index moves fastest. Indices and parameters are
 * constant. Parameters are numbers, pointers to device memory, or structs of PUMICE_STRUCT.
 *
 * The body runs once for each index of the range, in no particular order and on any thread; `return` ends one
 * run. It may call the functions of <math.h>, half.h, atomic.h and rng.h and those of PUMICE_FUNCTION, and no
 * other of Pumice's. It cannot hold preprocessor directives.
 *
 * Determinism. A kernel gives the same bits on every device, for any thread count and whatever -O or -march
 * it was compiled with: a multiply and an add are fused only by an explicit fma. Transcendental functions
 * and atomic sums of floats are exempt. Clang's -ffp-contract=fast overrides this, and should not be used on
 * files with kernels. */
#ifndef PUMICE_KERNEL_H
#define PUMICE_KERNEL_H

#include <pumice/atomic.h>
#include <pumice/detail/reduction_macros.h>
#include <pumice/half.h>

/* PUMICE_KERNEL(name, (indices), (parameters), { body }); */
#define PUMICE_KERNEL(name, indices, parameters, ...)                                                        \
    PUMICE_DEFINE_LOOP(name, "loop", indices, parameters, __VA_ARGS__)

/* PUMICE_REDUCTION(name, type, operation, (indices), (parameters), { body that returns a term });
 *
 * `operation` is the name of a PUMICE_OPERATOR or, for an integer type, float or double, one of sum, product,
 * min, max, argmin and argmax. An empty range gives the operation's identity. min and max give NaN if any
 * term is NaN. argmin and argmax give the first NaN or else the first extreme term, in a PUMICE_RESULT.
 *
 * The order of operations depends only on the number of terms. They are cut into blocks of 1024. In a block,
 * term t joins lane t % 32, in order; then lane l takes in lane l + 16, then l + 8, and so on. Blocks are
 * combined in pairs of neighbours, then pairs of pairs. */
#define PUMICE_REDUCTION(name, type, operation, indices, parameters, ...)                                    \
    PUMICE_DEFINE_REDUCTION(name, type, operation, indices, parameters, __VA_ARGS__)

/* The type of a reduction's result. That of argmin and argmax is struct { type value; int64_t index[rank]; },
 * with the indices as the body saw them, or -1 if the range is empty. */
#define PUMICE_RESULT(name) PUMICE_JOIN(name, _pumice_value)

/* PUMICE_OPERATOR(type, name, (identity), (a, b), { body that returns a joined with b }); defines an
 * operation for the file's later reductions. `type` is a number or a PUMICE_STRUCT of up to 128 bytes, and
 * `identity` lists its fields. It must be associative and commutative, rounding aside. */
#define PUMICE_OPERATOR(type, name, identity, operands, ...)                                                 \
    PUMICE_DEFINE_OPERATOR(type, name, identity, operands, __VA_ARGS__)

/* PUMICE_STRUCT(name, { fields }); defines a type for the parameters and bodies of the file's later kernels.
 * An array becomes a parameter by being a field. */
#define PUMICE_STRUCT(name, ...) PUMICE_DEFINE_STRUCT(name, __VA_ARGS__)

/* PUMICE_FUNCTION(type, name, (C parameter list), { body }); defines a function for the file's later kernels,
 * under the rules of a body. It is always inlined, so it cannot be recursive. */
#define PUMICE_FUNCTION(type, name, parameters, ...)                                                         \
    PUMICE_DEFINE_FUNCTION(type, name, parameters, __VA_ARGS__)

/* PUMICE_PARALLEL_FOR(stream, name, (range), .parameter = value, ...) runs a kernel and gives a status.
 *
 * The range has an item for each index: an extent, (first, end) or (first, end, step). An index starts at
 * `first`, or at 0, and stops before `end` or the extent. A step may be negative. So (rows, (1, columns - 1))
 * leaves out two columns. A negative extent, a step of zero, or more than 2^56 indices, is refused.
 *
 * Parameters left out are zero, and together they may take PUMICE_KERNEL_MAX_ARGUMENT_BYTES. A launch
 * allocates nothing, and one too short to gain from threads wakes none. A recording stream records the launch
 * with its arguments as they are now. */
#define PUMICE_PARALLEL_FOR(stream, name, range, ...)                                                        \
    PUMICE_LAUNCH(stream, NULL, name, range, (__VA_ARGS__), NULL)

/* PUMICE_PARALLEL_REDUCE(stream, name, (range), &result, .parameter = value, ...) does the same for a
 * reduction, and blocks until the result is in host memory. A recorded one writes `result` on each run of the
 * plan. */
#define PUMICE_PARALLEL_REDUCE(stream, name, range, result, ...)                                             \
    PUMICE_PARALLEL_REDUCE_WITH(stream, NULL, name, range, result, __VA_ARGS__)

/* The same with `result` in device memory, for the stream's later work. It does not block. On a GPU it uses
 * 16 KB of the stream's scratch memory, which the first such call may have to allocate. */
#define PUMICE_PARALLEL_REDUCE_ON_DEVICE(stream, name, range, result, ...)                                   \
    PUMICE_PARALLEL_REDUCE_WITH(stream, &pumice_result_on_device, name, range, result, __VA_ARGS__)

/* Zero means the default in every field. The first three change only how long a launch takes. */
typedef struct pumice_launch_settings {
    int32_t cpu_threads; /* so many of the stream's, in place of as many as the kernel's time is worth */
    int32_t group_size;  /* a GPU's threads in a group: 64, 128, 256, 512 or 1024. Each size compiles anew */
    int32_t most_groups; /* that a GPU starts; each then takes several turns */
    bool result_on_device;
    bool start_from_result; /* joins the total to what `result` holds. Not for argmin or argmax */
} pumice_launch_settings;

static const pumice_launch_settings pumice_result_on_device PUMICE_UNUSED = {0, 0, 0, true, false};

/* The launches above with a pointer to settings, which may be NULL. */
#define PUMICE_PARALLEL_FOR_WITH(stream, settings, name, range, ...)                                         \
    PUMICE_LAUNCH(stream, settings, name, range, (__VA_ARGS__), NULL)
#define PUMICE_PARALLEL_REDUCE_WITH(stream, settings, name, range, result, ...)                              \
    PUMICE_LAUNCH(stream, settings, name, range, (__VA_ARGS__), PUMICE_JOIN(name, _pumice_result)(result))

#endif
