/* Starting a vendor's driver and compiler, and listing its devices. */
#include "runtime/gpu/vendor.h"

#include "base/size.h"
#include "runtime/gpu/device.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

gpu_vendor *const gpu_vendors[VENDOR_COUNT] = {&cuda_vendor, &hip_vendor};

static turn starting;

static pumice_status once(attempt *a, pumice_status (*step)(gpu_vendor *), gpu_vendor *vendor)
{
    if (!a->made) {
        a->status = step(vendor);
        (void)snprintf(a->message, sizeof a->message, "%s", pumice_last_error());
        a->made = true;
    }
    return a->status == PUMICE_OK ? PUMICE_OK : fail(a->status, "%s", a->message);
}

static pumice_status load_compiler(gpu_vendor *vendor)
{
    gpu_compiler *compiler = vendor->compiler;
    const pumice_status status = compiler->load(vendor->about.driver_path, vendor->about.driver_version);
    vendor->about.compiler_version = compiler->version;
    vendor->about.compiler_path = status == PUMICE_OK ? compiler->library.path : NULL;
    return status;
}

/* A device that cannot be used is left out, and the others keep the driver's numbers. */
static pumice_status list_devices(gpu_vendor *vendor, int count)
{
    vendor->devices = calloc((size_t)count, sizeof *vendor->devices);
    if (vendor->devices == NULL)
        return fail(PUMICE_OUT_OF_MEMORY, "no memory to list %d devices", count);
    pumice_status status = PUMICE_OK;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        const pumice_status opened = gpu_device_open(vendor, ordinal, &vendor->devices[vendor->device_count]);
        vendor->device_count += opened == PUMICE_OK;
        status = opened != PUMICE_OK ? opened : status;
    }
    return status;
}

static pumice_status start_driver(gpu_vendor *vendor)
{
    const pumice_status loaded = vendor->load();
    vendor->about.driver_path = vendor->driver.handle != NULL ? vendor->driver.path : NULL;
    TRY(loaded);
    vendor->generation = process_generation;
    int error = vendor->call.init(0);
    if (error == 0)
        error = vendor->call.device_count(&vendor->about.device_count);
    if (error != 0 || vendor->about.device_count <= 0)
        return fail(PUMICE_UNSUPPORTED, "%s finds no GPU: %s (error %d)", vendor->driver.path,
                    vendor->explain(error), error);
    TRY(once(&vendor->compiler_load, load_compiler, vendor));
    return list_devices(vendor, vendor->about.device_count);
}

static bool shows_signs(const gpu_vendor *vendor)
{
    for (int i = 0; i < COUNT_OF(vendor->signs) && vendor->signs[i] != NULL; i++)
        if (access(vendor->signs[i], F_OK) == 0)
            return true;
    return library_is_held(vendor->driver_stem);
}

pumice_status vendor_start(gpu_vendor *vendor, bool named)
{
    pumice_status status;
    turn_take(&starting);
    if (vendor->start.made || named || shows_signs(vendor))
        status = once(&vendor->start, start_driver, vendor);
    else
        status = fail(PUMICE_UNSUPPORTED, "there is no %s", vendor->signs[0]);
    turn_release(&starting);
    return status;
}

static pumice_status start_compiler(gpu_vendor *vendor)
{
    turn_take(&starting);
    const pumice_status status = once(&vendor->compiler_load, load_compiler, vendor);
    turn_release(&starting);
    return status;
}

pumice_status target_for_arch(const char *arch, gpu_target *target)
{
    TRY(runtime_start());
    for (int i = 0; i < VENDOR_COUNT; i++) {
        gpu_vendor *vendor = gpu_vendors[i];
        if (strncmp(arch, vendor->arch_prefix, strlen(vendor->arch_prefix)) != 0)
            continue;
        (void)vendor_start(vendor, false); /* where there is a driver, it decides which compiler is used */
        TRY(start_compiler(vendor));
        *target = (gpu_target){.compiler = vendor->compiler};
        return vendor->compiler->aim(arch, 0, target);
    }
    return fail(PUMICE_INVALID, "\"%.64s\" is not the name of a chip, such as sm_90 or gfx1151", arch);
}

pumice_status pumice_gpu_runtime_describe(const char *name, pumice_gpu_runtime *runtime)
{
    if (name == NULL || runtime == NULL)
        return fail(PUMICE_INVALID, "gpu_runtime_describe: the %s is NULL", name == NULL ? "name" : "output");
    TRY(runtime_start());
    for (int i = 0; i < VENDOR_COUNT; i++) {
        gpu_vendor *vendor = gpu_vendors[i];
        if (strcmp(name, vendor->name) != 0)
            continue;
        const pumice_status started = vendor_start(vendor, true);
        const pumice_status loaded = start_compiler(vendor);
        *runtime = vendor->about;
        runtime->problem = started != PUMICE_OK ? vendor->start.message : NULL;
        runtime->compiler_problem = loaded != PUMICE_OK ? vendor->compiler_load.message : NULL;
        return PUMICE_OK;
    }
    return fail(PUMICE_INVALID, "gpu_runtime_describe: \"%.64s\" is neither \"cuda\" nor \"hip\"", name);
}
