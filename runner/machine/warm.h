/* The cache of saved, booted VMs. Nothing in it is precious: what is missing or damaged is made
 * again by the next cold boot. */
#pragma once

#include "host/kernel/target.h"
#include "host/vm/vm.h"
#include "runner/machine/agent/files/initramfs.h"
#include "runner/machine/topology.h"

typedef struct {
    char *cmdline; /* that it booted with */
    char *console; /* what it printed as it did */
    TargetFacts facts;
    Topology topology; /* without its architecture */
    GBytes *state;     /* for vm_start() */
    GBytes *file;      /* all of these */
} WarmVm;

/* Where the saved VM belongs. Its name covers everything that shapes the guest: the host, @machine,
 * which describes the kernel and the hardware, and the files that go in. Free it with g_free(). */
char *warm_path(const Kernel *kernel, const char *machine, const Initramfs *initramfs,
                const char *const *modules);

/* NULL if there is none, or its start is damaged. vm_start() checks the rest. */
WarmVm *warm_load(const char *path);
void warm_vm_free(WarmVm *warm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WarmVm, warm_vm_free)

/* Saves the frozen @vm with all of @about but its state, and drops the least recently used VMs
 * beyond the cache's limit. */
G_GNUC_WARN_UNUSED_RESULT
gboolean warm_store(const char *path, Vm *vm, const WarmVm *about, GError **error);

/* The same in two steps, for a caller that goes on from the saved VM itself. */
WarmVm *warm_take(Vm *vm, const WarmVm *about, GError **error);
G_GNUC_WARN_UNUSED_RESULT
gboolean warm_store_taken(const char *path, const WarmVm *warm, GError **error);
