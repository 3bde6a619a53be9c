/* The kernel's log, from its ring buffer. */
#pragma once

#include "host/kernel/reader.h"

typedef struct {
    guint64 sequence;
    guint64 time_ns;
    guint level; /* 0 is KERN_EMERG, 7 is KERN_DEBUG */
    char *text;  /* the guest's bytes; may have several lines */
} LogRecord;

/* The newest LogRecords, at most @limit of them, oldest first. */
GArray *kernel_log_read(Target *target, guint limit, GError **error);

/* A place in the log, from which it is read on. The guest need not be frozen. */
typedef struct LogCursor LogCursor;

/* Starts before the kernel's first record. Borrows @target. Free it with g_free(). */
LogCursor *log_cursor_new(Target *target, GError **error);

/* The LogRecords since the call before. It stops at one that the kernel is still writing, unless
 * this is the @last call. After a failure the cursor has not moved. */
GArray *log_cursor_advance(LogCursor *cursor, gboolean last, GError **error);

/* Whether the latest call reached the newest record. */
gboolean log_cursor_is_at_end(const LogCursor *cursor);

/* How many records were overwritten before they could be read. */
guint64 log_cursor_lost(const LogCursor *cursor);
