/* Problems: what a driver line asks for, and the operations that read their flags. */
#ifndef CLI_PROBLEM_H
#define CLI_PROBLEM_H

#include "cli.h"

enum { MAX_FLAGS = 64, MESSAGE_BYTES = 320 };

/* Bit i of a problem's `directions`, as in the driver's --forw. */
enum { FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS, DIRECTIONS };

typedef enum flag_kind {
    FLAG_COUNT,   /* a whole number that is not negative */
    FLAG_BATCH,   /* the count that --batch replaces */
    FLAG_NUMBER,  /* a finite number */
    FLAG_TEXT,    /* anything; also serves the flags that have no bearing on the problem */
    FLAG_LACKING, /* any value but the default asks for something that Pumice does not have */
} flag_kind;

typedef struct flag {
    char letter;
    flag_kind kind;
    const char *name;
    const char *initial;
} flag;

typedef struct flag_value {
    const char *text;
    int64_t count;
    double number;
} flag_value;

typedef struct problem {
    const char *name; /* of the operation, without its type */
    const struct operation *operation;
    pumice_dtype dtype;
    unsigned directions;
    int64_t iterations;          /* 0: as many as fit a short time */
    char message[MESSAGE_BYTES]; /* why the line is bad, or else why it cannot run; "" if it can */

    /* Set if it can run. The tensors have no data yet. */
    int input_count;
    pumice_tensor inputs[3];
    int32_t output_order[PUMICE_MAX_RANK]; /* the output's axes, slowest first */
    double terms;                          /* in each output's sum */
    union {
        pumice_conv_options conv;
        struct {
            double alpha, beta;
        } gemm;
    };
} problem;

typedef struct operation {
    const flag *flags;
    int flag_count;
    bool (*read)(const flag_value *values, problem *p); /* false if the line is bad */
    pumice_status (*call)(pumice_stream *stream, const problem *p, pumice_tensor *y);
    void (*describe)(const problem *p, json_object *object);
} operation;

extern const operation conv_operation, gemm_operation;

/* Whether the word names one of the driver's operations, with or without a type. */
bool is_operation(const char *word, size_t length);

/* Reads a driver line's words, which it overwrites. A nonzero `batch` replaces the line's. False if the
 * line is bad. */
bool problem_read(char *words, int64_t batch, problem *p);

/* Both set the message. A bad line is refused, which returns false; a sound one may lack support. */
#define problem_refuse(p, ...) (problem_note(p, __VA_ARGS__), false)
#define problem_lacks(p, ...) (problem_note(p, __VA_ARGS__), true)
void problem_note(problem *p, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends an input whose axes lie in `order`, slowest first. False if it is too large to describe. */
bool problem_add_input(problem *p, int32_t rank, const int64_t *shape, const int32_t *order);

/* Gives the strides without gaps for axes that lie in `order`. */
void strides_in_order(const pumice_tensor *t, const int32_t *order, int64_t *strides);

#endif
