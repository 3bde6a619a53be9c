/* Starts a QEMU in place of any that runs, and waits for its guest's agent. */
#pragma once

#include "runner/machine/machine.h"
#include "runner/machine/warm.h"

G_GNUC_WARN_UNUSED_RESULT
gboolean machine_boot_image(Machine *machine, const char *cmdline, const Initramfs *initramfs,
                            GError **error);

/* Also opens the target. */
G_GNUC_WARN_UNUSED_RESULT
gboolean machine_resume_saved(Machine *machine, const WarmVm *saved, GError **error);

/* How long the guest may be silent. */
gint64 machine_silence_timeout_us(const Machine *machine, gboolean in_boot);
