#include "runner/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FILE_NAME_MAX_BYTES 120

static char *escape(const char *text, const char *kept)
{
    GString *out = g_string_new(NULL);
    for (const char *at = text ? text : ""; *at;) {
        gunichar c = g_utf8_get_char_validated(at, -1);
        if (c >= (gunichar)-2) {
            g_string_append_printf(out, "\\x%02x", (guchar)*at++);
            continue;
        }
        gboolean sets_direction = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
        if (c < 0x80 && g_unichar_iscntrl(c) && !strchr(kept, (int)c))
            g_string_append_printf(out, "\\x%02x", c);
        else if (c >= 0x80 && (g_unichar_iscntrl(c) || sets_direction))
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_unichar(out, c);
        at = g_utf8_next_char(at);
    }
    return g_string_free(out, FALSE);
}

char *text_safe(const char *text)
{
    return escape(text, "");
}

char *text_safe_lines(const char *text)
{
    return escape(text, "\n\t");
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void text_sort(char **strings, guint count)
{
    if (count > 1)
        qsort(strings, count, sizeof(char *), compare_strings);
}

char *text_duration(double us)
{
    if (fabs(us) < 1e3)
        return g_strdup_printf(us != 0 && fabs(us) < 10 ? "%.1f us" : "%.0f us", us);
    if (fabs(us) < 1e6)
        return g_strdup_printf("%.1f ms", us / 1e3);
    return g_strdup_printf("%.2f s", us / 1e6);
}

char *text_size(guint64 bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    guint unit = 0;
    for (; value >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1024;
    return g_strdup_printf("%.*f %s", value != floor(value), value, units[unit]);
}

char *text_first_line(const char *text)
{
    return g_strndup(text, strcspn(text, "\n"));
}

char *text_file_name(const char *text)
{
    GString *name = g_string_new(NULL);
    for (const char *at = text; *at && name->len < FILE_NAME_MAX_BYTES; at++) {
        gboolean plain = g_ascii_isalnum(*at) || *at == '_' || (name->len && strchr(".+-", *at));
        if (plain)
            g_string_append_c(name, *at);
        else if (name->len && name->str[name->len - 1] != '-')
            g_string_append_c(name, '-');
    }
    while (name->len && name->str[name->len - 1] == '-')
        g_string_truncate(name, name->len - 1);
    if (!name->len)
        g_string_append(name, "unnamed");
    return g_string_free(name, FALSE);
}

char *text_command_line(const char *const *argv)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+=.,:/@%";
    GString *line = g_string_new(NULL);
    for (const char *const *word = argv; *word; word++) {
        gboolean is_plain = **word && !(*word)[strspn(*word, plain)];
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(line, "%s%s", word == argv ? "" : " ", quoted);
    }
    return g_string_free(line, FALSE);
}

char *text_sparkline(const double *values, guint count, gboolean unicode)
{
    static const char ascii[] = "_.-:=+*#";
    GString *line = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        if (isnan(values[i])) {
            g_string_append_c(line, ' ');
            continue;
        }
        guint level = (guint)lround(CLAMP(values[i], 0, 1) * 7);
        g_string_append_unichar(line, unicode ? 0x2581 + level : (gunichar)ascii[level]);
    }
    return g_string_free(line, FALSE);
}

guint text_width(const char *text)
{
    guint width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
    }
    return width;
}
