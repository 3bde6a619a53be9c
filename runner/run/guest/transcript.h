/* What one command prints, as two files in its run's folder. */
#pragma once

#include "runner/base/inventory/inventory.h"

typedef struct {
    Inventory *inventory;
    char *stdout_name, *stderr_name; /* relative to the folder */
    GString *last_words;             /* the end of its standard error */
} Transcript;

/* Makes the files, empty, for the @number'th command of a run. Borrows @inventory. */
Transcript *transcript_new(Inventory *inventory, guint number, const char *name, GError **error);
void transcript_free(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_free)

/* @stream is STDOUT_FILENO or STDERR_FILENO. */
G_GNUC_WARN_UNUSED_RESULT
gboolean transcript_add(Transcript *transcript, int stream, const void *bytes, size_t size,
                        GError **error);
