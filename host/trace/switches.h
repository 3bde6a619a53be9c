/* The host's side of guest/trace/switches.h: which task ran on which CPU. */
#pragma once

#include "guest/trace/switches.h"
#include "host/kernel/reader.h"

/* HOST_ERROR_MISSING if the kernel cannot run the recorder. */
G_GNUC_WARN_UNUSED_RESULT
gboolean switches_configure(Target *target, SwitchConfig *config, GError **error);

/* Remembers how far it has read. It may be kept from freeze to freeze. */
typedef struct SwitchReader SwitchReader;

/* Borrows @target, which is frozen. Leaves out the switches up to now. */
SwitchReader *switch_reader_new(Target *target, const SwitchConfig *config, GError **error);
void switch_reader_free(SwitchReader *switches);

/* Appends to @records the SwitchRecords of @cpu since the last call, and sets @lost to the number
 * before them that were overwritten. @current is set to the task that was last switched to, or to 0
 * if there has been no switch. */
G_GNUC_WARN_UNUSED_RESULT
gboolean switch_reader_read(SwitchReader *switches, guint cpu, GArray *records, guint64 *lost,
                            VirtAddr *current, GError **error);
