/* The VMCOREINFO note, from which a debugger learns where a kernel lies in a core. */
#pragma once

#include "host/kernel/target.h"

/* The kernel's own text. For a kernel that keeps none, the lines that drgn and crash need, made
 * from its symbols and types. Free it with g_free(). */
char *vmcoreinfo_read(Target *target, GError **error);
