/* The kernel's loaded modules. */
#pragma once

#include "host/kernel/reader.h"

/* Each struct module (as VirtAddr) that can be reached. Never NULL. */
GArray *modules_list(Target *target);
