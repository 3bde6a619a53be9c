/* The cache of saved, booted VMs. Nothing in it is precious: what is missing or damaged is made
 * again by the next cold boot. */
#pragma once

#include "host/vm/vm.h"
#include "kernels/kernel.h"

/* Where the VM of @config belongs. The name covers everything that shapes the guest, with
 * @kernel_args in place of the whole command line. Free it with g_free(). */
char *warm_path(const Kernel *kernel, const VmConfig *config, const char *kernel_args);

/* What vm_start() takes, and in @boot_console what the guest printed as it booted; or NULL. */
GBytes *warm_load(const char *path, char **boot_console);

/* Saves the frozen @vm, and drops the least recently used VMs beyond the cache's limit. */
G_GNUC_WARN_UNUSED_RESULT
gboolean warm_store(const char *path, Vm *vm, const char *boot_console, GError **error);
