/* A hunt's folder: the scratch space of its trials, and the runs that it keeps. Whatever is kept is
 * on the disk at once, so that a kill loses nothing. */
#pragma once

#include <glib.h>

typedef struct Store Store;

/* Fails, as bad usage, if another hunt has @dir. Once the kept runs take @limit_bytes, their large
 * files are left out. */
Store *store_open(const char *dir, guint64 limit_bytes, GError **error);

/* Removes the scratch space. */
void store_close(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

const char *store_scratch(const Store *store);

/* Moves the results in @from to the folder @name, where they replace all that coldread wrote except
 * the files in @spared. */
G_GNUC_WARN_UNUSED_RESULT
gboolean store_keep_run(Store *store, const char *name, const char *from, const char *const *spared,
                        GError **error);

G_GNUC_WARN_UNUSED_RESULT
gboolean store_write(Store *store, const char *name, const char *file, const char *text,
                     GError **error);

/* Moves the results in the folder @name to the folder @new_name. */
G_GNUC_WARN_UNUSED_RESULT
gboolean store_rename(Store *store, const char *name, const char *new_name, GError **error);

/* How many files the limit has cost. */
guint store_files_left_out(const Store *store);
