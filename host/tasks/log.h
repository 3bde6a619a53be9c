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
