/* Where something stands in a file that a person wrote, for messages about it. */
#pragma once

#include <glib.h>

typedef struct {
    const char *file;   /* NULL if the file does not have the thing */
    guint line, column; /* from 1 */
} Location;

/* A word or a number, as it was written. */
typedef struct {
    const char *text;
    Location location;
} Literal;

/* "file:line:column". Free with g_free(). */
char *location_text(Location location);

/* Sets a RUNNER_ERROR_USAGE that starts with "file:line:column: ", and evaluates to FALSE. */
#define location_fail(location, error, ...)                                                        \
    (location_set_error(location, error, __VA_ARGS__), FALSE)
void location_set_error(Location location, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Puts @location before the message of an error that is already set. Returns FALSE. */
gboolean location_prefix_error(Location location, GError **error);

/* Fails with `unknown @what "@word"`, and the nearest of the NULL-terminated @known, or all of
 * them if they are few. */
gboolean location_fail_unknown(Location location, const char *what, const char *word,
                               const char *const *known, GError **error);
