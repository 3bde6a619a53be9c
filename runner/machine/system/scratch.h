/* Puts a file system on the guest's scratch disk, and mounts it. */
#pragma once

#include "runner/machine/agent/payload.h"
#include "runner/machine/machine.h"
#include "runner/scenario/scenario.h"

/* Both do nothing unless @scratch has a path. */

/* Fails with RUNNER_ERROR_USAGE if the host lacks the program that makes the file system. */
G_GNUC_WARN_UNUSED_RESULT gboolean scratch_check(const Scratch *scratch, GError **error);

/* Fails with RUNNER_ERROR_SKIP if the kernel lacks the disk's driver or the file system. */
G_GNUC_WARN_UNUSED_RESULT
gboolean scratch_mount(const Scratch *scratch, Machine *machine, Payload *payload, GError **error);
