/* What the writers of a guest's whole memory share. */
#pragma once

#include "host/base/files.h"
#include "host/kernel/target.h"

/* Memory is fetched this much at a time, because the peek reader pays by the call. */
#define DUMP_BATCH_BYTES ((guint64)4 * 1024 * 1024)

/* A file that is private to its owner. If @path exists, it must be a file that @is_own takes for
 * an earlier @kind, such as "snapshot". */
AtomicFile *dump_file_new(const char *path, const char *kind, gboolean (*is_own)(GBytes *content),
                          GError **error);

/* Reads around the pages that the guest never touched, and fills those with zeros. */
G_GNUC_WARN_UNUSED_RESULT
gboolean dump_read(const Target *target, PhysAddr start, guint8 *out, guint64 size, GError **error);
