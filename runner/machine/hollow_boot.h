/* The host's side of an ArchLoader: unpacks a kernel while QEMU starts, and writes it to the RAM of
 * the guest. */
#pragma once

#include "runner/machine/machine.h"

typedef struct HollowBoot HollowBoot;

/* Sets *@hollow to the image that the guest is to be started from. NULL if @image has to be booted
 * as it is. @image must outlast the result. */
HollowBoot *hollow_boot_start(const Kernel *kernel, GBytes *image, GBytes **hollow);

/* Waits for the started guest to ask for its kernel, and lets it go on with that. *@loaded is FALSE
 * if the image has to be booted as it is after all. */
G_GNUC_WARN_UNUSED_RESULT
gboolean hollow_boot_finish(HollowBoot *boot, Machine *machine, gboolean *loaded, GError **error);

void hollow_boot_free(HollowBoot *boot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HollowBoot, hollow_boot_free)
