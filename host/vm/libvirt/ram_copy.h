/* Copies of a stopped guest's RAM, which can be put back behind QEMU's back. */
#pragma once

#include "host/base/error.h"

#include <sys/types.h>

/* QEMU's RAM files, mapped for writing. */
typedef struct WritableRam WritableRam;

WritableRam *writable_ram_new(pid_t qemu, GError **error);
void writable_ram_free(WritableRam *ram);

/* Whether QEMU learns of every page that is changed through @ram, and so drops the code that it has
 * translated from there. If not, it must be made to drop all its code. */
gboolean writable_ram_tells_qemu(const WritableRam *ram);

/* Holds only the pages that the guest had touched. */
typedef struct RamCopy RamCopy;

RamCopy *ram_copy_new(const WritableRam *ram, GError **error);
void ram_copy_free(RamCopy *copy);

/* Gives the host back every page that @copy does not hold. The guest cannot run on afterwards. */
G_GNUC_WARN_UNUSED_RESULT
gboolean ram_copy_trim(const RamCopy *copy, WritableRam *ram, GError **error);

/* Trims, and puts the rest back. */
G_GNUC_WARN_UNUSED_RESULT
gboolean ram_copy_restore(const RamCopy *copy, WritableRam *ram, GError **error);
