/* pumice devices. */
#include "cli.h"

#include <stdio.h>

enum { MAX_DEVICES = 256 };

static void print_device(const pumice_device_info *info, bool is_default, bool json)
{
    if (!json) {
        const int count = info->wave > 0 ? info->multiprocessors : info->threads;
        printf("%-8s %s, %s, %d %s%s, %.1f GiB%s%s\n", info->name, info->model, info->isa, count,
               info->wave > 0 ? "multiprocessor" : "thread", count == 1 ? "" : "s",
               (double)info->memory_bytes / (1 << 30), info->integrated ? ", integrated" : "",
               is_default ? " (default)" : "");

        return;
    }
    json_object *object = allocated(json_object_new_object());
    json_add_text(object, "name", info->name);
    json_add_text(object, "model", info->model);
    json_add_text(object, "isa", info->isa);
    json_add_count(object, "threads", info->threads);
    json_add_count(object, "memory_bytes", info->memory_bytes);
    if (info->wave > 0) {
        json_add_text(object, "target", info->target);
        json_add_count(object, "multiprocessors", info->multiprocessors);
        json_add_count(object, "wave", info->wave);
        json_object_object_add(object, "integrated", json_object_new_boolean(info->integrated));
    }
    json_object_object_add(object, "default", json_object_new_boolean(is_default));
    json_print(object);
}

int command_devices(const options *given)
{

    pumice_device *chosen = NULL;
    pumice_device *devices[MAX_DEVICES];
    int32_t count = 0;
    if (pumice_device_find(given->device, &chosen) != PUMICE_OK)
        return complain(STATUS_BAD_INPUT, "%s", pumice_last_error());
    if (pumice_device_list(MAX_DEVICES, devices, &count) != PUMICE_OK)
        return complain(STATUS_FAILED, "%s", pumice_last_error());
    for (int32_t i = 0; i < count && i < MAX_DEVICES; i++)
        print_device(pumice_device_describe(devices[i]), devices[i] == chosen, given->json);
    return STATUS_RIGHT;
}
