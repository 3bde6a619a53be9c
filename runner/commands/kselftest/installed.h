/* The kernel's selftests, as `make install` leaves them. Errors are RUNNER_ERROR_USAGE. */
#pragma once

#include <glib.h>

typedef struct {
    char *name; /* "COLLECTION:TEST" */
    char *collection;
    char *file; /* in the collection's folder */
} Selftest;

/* The Selftests that @folder lists, in order. Free it with g_ptr_array_unref(). */
GPtrArray *selftests_list(const char *folder, GError **error);

/* @glob stands for a collection, or for COLLECTION:TEST. */
gboolean selftest_matches(const Selftest *test, const char *glob);

/* From its collection's `settings`; 0 for none. */
G_GNUC_WARN_UNUSED_RESULT
gboolean selftest_timeout(const Selftest *test, const char *folder, guint64 *out_us,
                          GError **error);

/* A shell command that runs it from @folder, as kselftest's own runner does. Free it with
 * g_free(). */
char *selftest_script(const Selftest *test, const char *folder);
