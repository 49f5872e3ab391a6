/* What the examples share: they stop at the first error, take a size, and time their work. */
#ifndef EXAMPLES_EXAMPLE_H
#define EXAMPLES_EXAMPLE_H

#include <pumice/pumice.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void check(pumice_status status)
{
    if (status != PUMICE_OK) {
        fprintf(stderr, "error: %s\n", pumice_last_error());
        exit(1);
    }
}

static inline void *host_alloc(size_t bytes)
{
    void *memory = malloc(bytes);
    if (memory == NULL) {
        perror("error");
        exit(1);
    }
    return memory;
}

static inline double *device_doubles(pumice_stream *stream, int64_t count)
{
    void *memory;
    check(pumice_alloc(stream, (size_t)count * sizeof(double), &memory));
    return memory;
}

/* The number that is argument `place`, or `usual` if there is none. */
static inline int64_t number_argument(int argc, char **argv, int place, int64_t usual, int64_t least,
                                      int64_t most)
{
    if (place >= argc)
        return usual;
    char *end;
    const long long number = strtoll(argv[place], &end, 10);
    if (*end != '\0' || end == argv[place] || number < least || number > most) {
        fprintf(stderr, "error: argument %d is \"%s\", and must be a whole number from %lld to %lld\n", place,
                argv[place], (long long)least, (long long)most);
        exit(2);
    }
    return number;
}

/* The time, once the stream's work is done. */
static inline double seconds_after(pumice_stream *stream)
{
    struct timespec now;
    check(pumice_stream_wait(stream));
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Prints an error, and whether it is within its bound. A NaN is not. */
static inline bool is_within(const char *what, double error, double bound)
{
    printf("%s: error %.2g, %s %.2g\n", what, error, error <= bound ? "within" : "WRONG: over", bound);
    return error <= bound;
}

#endif
