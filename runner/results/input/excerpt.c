#include "runner/results/input/excerpt.h"

#include <string.h>

#include "host/base/files.h"
#include "runner/base/text.h"

/* Puts a note in place of the line that was cut, or beside it if it is the only one. */
static void mark_cut(GString *text, Keep keep, const char *name)
{
    g_autofree char *note = g_strdup_printf("[the rest is in %s]\n", name);
    if (keep == KEEP_END) {
        const char *newline = strchr(text->str, '\n');
        if (newline && newline[1])
            g_string_erase(text, 0, newline + 1 - text->str);
        g_string_prepend(text, note);
        return;
    }
    const char *newline = strrchr(text->str, '\n');
    if (newline)
        g_string_truncate(text, newline - text->str);
    g_string_append_printf(text, "\n%s", note);
}

char *excerpt_file(const char *folder, const char *name, Keep keep, gsize max_bytes)
{
    if (!folder)
        return NULL;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file || fseeko(file, 0, SEEK_END) != 0)
        return NULL;
    off_t excess = MAX(ftello(file) - (off_t)max_bytes, 0);
    if (fseeko(file, keep == KEEP_END ? excess : 0, SEEK_SET) != 0)
        return NULL;

    g_autoptr(GString) text = g_string_new("");
    int byte;
    for (gsize count = 0; count < max_bytes && (byte = getc(file)) != EOF; count++)
        if (byte != '\r' && byte != '\0')
            g_string_append_c(text, byte);
    if (excess)
        mark_cut(text, keep, name);
    return text_safe_lines(text->str);
}
