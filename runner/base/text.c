#include "runner/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DISTANCE_MAX_LENGTH 128
#define FILE_NAME_MAX_BYTES 120

static gboolean is_direction_control(gunichar c)
{
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static char *escape(const char *text, const char *kept)
{
    GString *out = g_string_new(NULL);
    for (const char *at = text ? text : ""; *at;) {
        gunichar c = g_utf8_get_char_validated(at, -1);
        if (c >= (gunichar)-2) {
            g_string_append_printf(out, "\\x%02x", (guchar)*at++);
            continue;
        }
        if (c < 0x80 && g_unichar_iscntrl(c) && !strchr(kept, (int)c))
            g_string_append_printf(out, "\\x%02x", c);
        else if (c >= 0x80 && (g_unichar_iscntrl(c) || is_direction_control(c)))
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

static gboolean same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

guint text_distance(const char *a, const char *b)
{
    guint a_length = strnlen(a, DISTANCE_MAX_LENGTH), b_length = strnlen(b, DISTANCE_MAX_LENGTH);
    guint rows[3][DISTANCE_MAX_LENGTH + 1] = {0};
    for (guint j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (guint i = 1; i <= a_length; i++) {
        guint *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (guint j = 1; j <= b_length; j++) {
            row[j] = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
    const char *best = NULL;
    guint best_distance = MAX(1, (strlen(word) + 1) / 3) + 1;
    for (const char *const *candidate = candidates; *candidate; candidate++) {
        guint distance = text_distance(word, *candidate);
        if (distance < best_distance) {
            best = *candidate;
            best_distance = distance;
        }
    }
    for (const char *const *candidate = candidates; !best && *candidate; candidate++) {
        if (strlen(word) >= 3 && strlen(*candidate) >= 3 &&
            (g_str_has_prefix(*candidate, word) || g_str_has_prefix(word, *candidate)))
            best = *candidate;
    }
    return best;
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
