/* Linked into every test program: it skips the whole program if the processor lacks the instruction set that
 * PUMICE_CPU_ISA names, which the library would take as only a cap. */
#include "runtime/cpu/isa.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

__attribute__((constructor)) static void require_isa(void)
{
    const char *wanted = getenv("PUMICE_CPU_ISA");
    for (cpu_isa isa = ISA_GENERIC; wanted && isa <= ISA_AMX; isa++) {
        if (strcmp(wanted, isa_name(isa)) == 0 && isa_detect(isa).isa != isa) {
            printf("Skipped: this processor lacks %s.\n", wanted);
            exit(SKIPPED);
        }
    }
}
