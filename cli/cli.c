/* What the commands share: messages, numbers and JSON. */
#include "cli.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int complain(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("pumice: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

void *allocated(void *memory)
{
    if (memory == NULL)
        exit(complain(STATUS_FAILED, "out of memory"));
    return memory;
}

bool parse_count(const char *text, int64_t *count)
{
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == '\0' && *count >= 0;
}

bool open_stream(const options *given, pumice_stream **stream)
{
    pumice_stream_options wanted = {.threads = (int32_t)given->threads};
    *stream = NULL;
    if ((given->device == NULL || pumice_device_find(given->device, &wanted.device) == PUMICE_OK) &&
        pumice_stream_create(&wanted, stream) == PUMICE_OK &&
        pumice_stream_force_solver(*stream, given->solver) == PUMICE_OK)
        return true;
    complain(STATUS_BAD_INPUT, "%s", pumice_last_error());
    pumice_stream_destroy(*stream);
    return false;
}

void json_add_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text != NULL ? json_object_new_string(text) : NULL);
}

void json_add_number(json_object *object, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.9g", number);
    json_object_object_add(object, key, isfinite(number) ? json_object_new_double_s(number, text) : NULL);
}

void json_add_count(json_object *object, const char *key, int64_t count)
{
    json_object_object_add(object, key, json_object_new_int64(count));
}

void json_add_counts(json_object *object, const char *key, int length, const int64_t *counts)
{
    json_object *array = allocated(json_object_new_array());
    for (int i = 0; i < length; i++)
        json_object_array_add(array, json_object_new_int64(counts[i]));
    json_object_object_add(object, key, array);
}

void json_print(json_object *object)
{
    puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(object);
}
