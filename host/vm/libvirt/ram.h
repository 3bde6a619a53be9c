/* Finds the guest's RAM: which physical addresses it has, and where they lie in QEMU's memfds. */
#pragma once

#include "host/kernel/arch.h"
#include "host/memory/ram_files.h"

#include <libvirt/libvirt.h>
#include <sys/types.h>

/* The MemoryRanges that are RAM in the reply to "info mtree -f". A range never spans two of QEMU's
 * memory objects. Offset and address part ways above the PCI hole and at each NUMA node. */
GArray *ram_parse_ranges(const Arch *arch, const char *mtree);

/* The same, asked of QEMU. */
GArray *ram_ranges(const Arch *arch, virDomainPtr domain, GError **error);

/* Descriptors (int) for QEMU's RAM files, in the order that they were made. The array closes them.
 */
GArray *ram_open_files(pid_t qemu, int flags, GError **error);

/* The same for any of its memfds whose name begins with @name. There may be none. */
GArray *ram_open_memfds(pid_t qemu, const char *name, int flags);

RamFiles *ram_locate(const Arch *arch, virDomainPtr domain, pid_t qemu, int flags, GError **error);
