/* Status codes, error messages and the library's version.
 *
 * Every call that can fail returns a status. Outputs come last and are written only on success. The
 * library never prints unasked, exits or aborts. */
#ifndef PUMICE_STATUS_H
#define PUMICE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PUMICE_VERSION_MAJOR 0
#define PUMICE_VERSION_MINOR 1
#define PUMICE_VERSION_PATCH 0

#define PUMICE_API __attribute__((visibility("default")))
#ifdef __cplusplus
#define PUMICE_BEGIN extern "C" {
#define PUMICE_END }
#else
#define PUMICE_BEGIN
#define PUMICE_END
#endif

PUMICE_BEGIN

typedef enum pumice_status {
    PUMICE_OK = 0,
    PUMICE_INVALID = 1,       /* an argument breaks a rule */
    PUMICE_UNSUPPORTED = 2,   /* the request is sound, but this device or solver cannot do it */
    PUMICE_OUT_OF_MEMORY = 3, /* an allocation failed */
    PUMICE_SYSTEM_ERROR = 4,  /* the operating system or a driver failed */
} pumice_status;

/* The message of this thread's latest failure, or "". It lasts until the thread's next failure. */
PUMICE_API const char *pumice_last_error(void);

/* The version of the library that is loaded, as "major.minor.patch". */
PUMICE_API const char *pumice_version(void);

PUMICE_END

#endif
