/* The simulated chips, from GPUSIM_CHIPS: names such as sm_90 or gfx1151, with commas between them. A name
 * may end with "@MiB" for its memory, and then with "i" if it is integrated. */
#include "core.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct {
    pid_t started_in;
    int count;
    chip chips[MAX_CHIPS];
} vendors[2];

static _Thread_local chip *current[2];

static void describe(const char *name, size_t length, chip *c)
{
    const size_t arch_length = strcspn(name, "@,");
    char *end = NULL;
    const size_t mebibytes = arch_length < length ? strtoul(name + arch_length + 1, &end, 10) : 16384;
    (void)snprintf(c->arch, sizeof c->arch, "%.*s", (int)arch_length, name);
    c->memory_bytes = mebibytes << 20;
    c->attributes =
        (device_attributes){.wave = c->vendor == HIP && strcspn(c->arch, ":") == strlen("gfx942") ? 64 : 32,
                            .multiprocessors = (int)strtol(setting("GPUSIM_MULTIPROCESSORS", "4"), NULL, 10),
                            .integrated = end != NULL && *end == 'i',
                            .most_threads = 1024,
                            .most_blocks = (int)strtol(setting("GPUSIM_MOST_BLOCKS", "2147483647"), NULL, 10),
                            .most_shared_bytes = c->vendor == HIP ? 64 << 10 : 48 << 10};
}

int chips_start(int vendor)
{
    if (vendors[vendor].started_in != 0)
        return chip_count(vendor) < 0 ? ERROR_NOT_STARTED : 0;
    for (const char *name = setting("GPUSIM_CHIPS", ""); *name != '\0';) {
        const size_t length = strcspn(name, ",");
        if (strncmp(name, vendor == HIP ? "gfx" : "sm_", 3) == 0 && vendors[vendor].count < MAX_CHIPS) {
            chip *c = &vendors[vendor].chips[vendors[vendor].count];
            *c = (chip){.vendor = vendor, .ordinal = vendors[vendor].count++};
            describe(name, length, c);
        }
        name += length + (name[length] == ',');
    }
    if (vendors[vendor].count == 0)
        return ERROR_NO_DEVICE;
    vendors[vendor].started_in = getpid();
    return 0;
}

int chip_count(int vendor)
{
    return vendors[vendor].started_in == getpid() ? vendors[vendor].count : -1;
}

chip *chip_at(int vendor, int ordinal)
{
    return ordinal >= 0 && ordinal < vendors[vendor].count ? &vendors[vendor].chips[ordinal] : NULL;
}

chip *current_chip(int vendor)
{
    return current[vendor] == NULL && vendor == HIP ? chip_at(HIP, 0) : current[vendor];
}

void set_current_chip(int vendor, chip *c)
{
    current[vendor] = c;
}
