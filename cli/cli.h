/* The commands, and what they share. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <json-c/json.h>
#include <pumice/pumice.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Exit statuses. Of several, the largest counts. */
enum { STATUS_RIGHT = 0, STATUS_FAILED = 1, STATUS_BAD_INPUT = 2 };

typedef struct options {
    bool json, list, binary;
    const char *device, *solver, *arch, *out, *root; /* NULL if not given */
    const char *engine, *ordering, *seed, *subsequence, *offset, *count, *type;
    int64_t batch, threads, timeout, dimensions; /* 0 if not given */
    int word_count;
    char **words; /* the arguments after the command's name that are not options */
} options;

int command_compile(const options *given);
int command_devices(const options *given);
int command_doctor(const options *given);
int command_random(const options *given);
int command_run(const options *given);
int command_selftest(const options *given);

/* The stream that --device, --threads and --solver ask for. False after a complaint. */
bool open_stream(const options *given, pumice_stream **stream);

/* Runs two small kernels and checks them. Gives what went wrong, or NULL. */
const char *try_kernels(pumice_stream *stream);

/* Prints a message on standard error and returns `status`. */
int complain(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Exits if an allocation failed. */
void *allocated(void *memory);

/* Reads a decimal number that is not negative. */
bool parse_count(const char *text, int64_t *count);

/* NULL and numbers that are not finite become null. */
void json_add_text(json_object *object, const char *key, const char *text);
void json_add_number(json_object *object, const char *key, double number);
void json_add_counts(json_object *object, const char *key, int length, const int64_t *counts);
void json_add_count(json_object *object, const char *key, int64_t count);

/* Prints the object on one line, and frees it. */
void json_print(json_object *object);

#endif
