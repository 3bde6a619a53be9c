#include "runner/base/location.h"

#include "host/base/suggest.h"
#include "runner/base/error.h"
#include "runner/base/text.h"

#define LISTED_CHOICES_MAX 32

char *location_text(Location location)
{
    return g_strdup_printf("%s:%u:%u", location.file, location.line, location.column);
}

gboolean location_prefix_error(Location location, GError **error)
{
    g_autofree char *where = location_text(location);
    return error_prefix(error, where);
}

void location_set_error(Location location, GError **error, const char *format, ...)
{
    g_autofree char *message = TEXT_FORMAT_REST(format);

    g_set_error_literal(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, message);
    location_prefix_error(location, error);
}

gboolean location_fail_unknown(Location location, const char *what, const char *word,
                               const char *const *known, GError **error)
{
    g_autofree char *shown = g_utf8_substring(word, 0, MIN(g_utf8_strlen(word, -1), 80));
    guint count = g_strv_length((char **)known);
    g_autofree char *list =
        count && count <= LISTED_CHOICES_MAX ? g_strjoinv(", ", (char **)known) : NULL;
    g_autofree char *choice = list ? g_strconcat("choose from ", list, NULL) : NULL;
    g_autofree char *hint = suggest(shown, known, choice);
    return location_fail(location, error, "unknown %s \"%s\"%s", what, shown, hint);
}
