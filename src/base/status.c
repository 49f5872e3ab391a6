/* The thread's error message, and the version. */
#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MESSAGE_BYTES];

void set_error(const char *format, ...)
{
    char text[sizeof message]; /* the arguments may include the previous message */
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *pumice_last_error(void)
{
    return message;
}

#define TEXT(major, minor, patch) #major "." #minor "." #patch
#define VERSION_TEXT(major, minor, patch) TEXT(major, minor, patch)

const char *pumice_version(void)
{
    return VERSION_TEXT(PUMICE_VERSION_MAJOR, PUMICE_VERSION_MINOR, PUMICE_VERSION_PATCH);
}
