/* libamd_comgr: the chips that ROCm 6.3 knows, from those of the first MI200 on. */
#include "exports.h"

#include <fnmatch.h>

COMGR_CALLS(AS_OWN_DECLARATION)

int amd_comgr_get_isa_metadata(const char *name, uint64_t *metadata)
{
    *metadata = 1;
    return fnmatch(
               "amdgcn-amd-amdhsa--gfx@(9@(0a|4[012])?(:sramecc[+-])?(:xnack[+-])|101[0-3]|103[0-6]|110[0-3]|"
               "115[0-2]|120[01]|@(10-3|11|12)-generic)",
               name, FNM_EXTMATCH) == 0
               ? 0
               : 2;
}

int amd_comgr_destroy_metadata(uint64_t metadata)
{
    return metadata == 1 ? 0 : 2;
}
