/* How a stand-in library defines its calls. It is compiled with IS_HIP set to 0 or 1. */
#ifndef TESTS_GPUSIM_EXPORTS_H
#define TESTS_GPUSIM_EXPORTS_H

#include "core.h"

/* Declaring the calls from the lists that are checked against the vendors' headers holds each definition to
 * them. A call that both vendors have is defined as sim_FIELD, and exported under the vendor's name. */
#if IS_HIP
#define VENDOR HIP
#define AS_DECLARATION(field, cuda, hip, ...) AS_EXPORT(field, #hip, __VA_ARGS__)
#else
#define VENDOR CUDA
#define AS_DECLARATION(field, cuda, hip, ...) AS_EXPORT(field, #cuda, __VA_ARGS__)
#endif
#define AS_EXPORT(field, name, ...)                                                                          \
    int sim_##field(__VA_ARGS__) __asm__(name);                                                              \
    static const char *const name_of_##field __attribute__((unused)) = name;
#define AS_OWN_DECLARATION(result, name, ...) result name(__VA_ARGS__);

/* Passes on an error, which HIP also remembers for the thread. */
int noted(int error);
const char *error_text(int error);

/* Starts a call that needs the driver to have been started. */
#define DRIVER_CALL(name)                                                                                    \
    NAMED_CALL(name, refused == SKIP ? 0 : noted(refused));                                                  \
    if (chip_count(VENDOR) < 0)                                                                              \
    return noted(ERROR_NOT_STARTED)

#define REQUIRE(condition, error)                                                                            \
    if (!(condition))                                                                                        \
    return noted(error)

int queue_copy(void *to, const void *from, size_t bytes, void *handle);

#endif
