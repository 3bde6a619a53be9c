#include "runner/base/units.h"

#include "runner/base/error.h"

#include <math.h>

/* Up to here a double holds every whole number. */
#define EXACT_MAX 9e15
#define KIB 1024.0
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define TIB (1024 * GIB)

typedef struct {
    const char *names; /* each between spaces; two spaces in a row allow no unit at all */
    double scale;
} Unit;

static const Unit time_units[] = {
    {" ns nsec ", 1e-3},
    {" us usec \u00b5s \u03bcs ", 1},
    {" ms msec ", 1e3},
    {" s sec secs second seconds ", 1e6},
    {" m min mins minute minutes ", 60e6},
    {" h hr hour hours ", 3600e6},
    {0},
};

static const Unit size_units[] = {
    {"  b byte bytes ", 1}, {" k kb ki kib ", KIB}, {" m mb mi mib ", MIB},
    {" g gb gi gib ", GIB}, {" t tb ti tib ", TIB}, {0},
};

static const Unit percent_unit[] = {{" % ", 0.01}, {0}};
static const Unit no_unit[] = {{"  ", 1}, {0}};

static const char *skip_spaces(const char *text)
{
    while (g_ascii_isspace(*text) || g_str_has_prefix(text, "\u00a0"))
        text = g_utf8_next_char(text);
    return text;
}

/* Takes a number that is not negative, and one of @units, from the front of *@text. */
static gboolean take_term(const char **text, const Unit *units, double *out)
{
    const char *start = skip_spaces(*text);
    char *end;
    double number = g_ascii_strtod(start, &end);

    if (end == start || !(g_ascii_isdigit(*start) || *start == '.'))
        return FALSE;
    const char *unit = skip_spaces(end);
    size_t length = strcspn(unit, "0123456789. \t\r\n");
    g_autofree char *lower = g_ascii_strdown(unit, (gssize)length);
    g_autofree char *padded = g_strconcat(" ", lower, " ", NULL);

    for (; units->names; units++) {
        if (strstr(units->names, padded)) {
            *out = number * units->scale;
            *text = skip_spaces(unit + length);
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean read_term(const char *text, const Unit *units, double *out)
{
    return take_term(&text, units, out) && !*text;
}

static gboolean read_duration(const char *text, double *out_us)
{
    *out_us = 0;
    do {
        double term_us;
        if (!take_term(&text, time_units, &term_us))
            return FALSE;
        *out_us += term_us;
    } while (*text);
    return TRUE;
}

static gboolean fail_form(const char *text, const char *wanted, GError **error)
{
    return runner_fail(error, RUNNER_ERROR_USAGE, "\"%.80s\" is not %s", text, wanted);
}

static gboolean round_off(const char *text, double value, guint64 *out, GError **error)
{
    if (value > EXACT_MAX)
        return runner_fail(error, RUNNER_ERROR_USAGE, "\"%.80s\" is too large", text);
    if (value > 0 && value < 0.5)
        return runner_fail(error, RUNNER_ERROR_USAGE, "\"%.80s\" is too small", text);
    *out = llround(value);
    return TRUE;
}

gboolean units_parse_duration(const char *text, guint64 *out_us, GError **error)
{
    double value;

    if (read_term(text, no_unit, &value)) {
        if (value > 0)
            return runner_fail(error, RUNNER_ERROR_USAGE,
                               "the duration \"%.40s\" needs a unit, as in %.40ss or %.40sms", text,
                               text, text);
    } else if (!read_duration(text, &value)) {
        return fail_form(text, "a duration such as 250ms, 3s or 2min", error);
    }
    return round_off(text, value, out_us, error);
}

gboolean units_parse_size(const char *text, guint64 *out_bytes, GError **error)
{
    double value;

    if (!read_term(text, size_units, &value))
        return fail_form(text, "a size such as 64K, 512M or 2G", error);
    return round_off(text, value, out_bytes, error);
}

gboolean units_parse_share(const char *text, double *out, GError **error)
{
    double value;

    if (!(read_term(text, percent_unit, &value) || read_term(text, no_unit, &value)) || value > 1)
        return fail_form(text, "a share from 0% to 100%, such as 90% or 0.9", error);
    *out = value;
    return TRUE;
}

gboolean units_parse_quantity(const char *text, Quantity *out, GError **error)
{
    gboolean negative = *text == '-';

    if (read_term(text + negative, no_unit, &out->value))
        *out = (Quantity){.kind = QUANTITY_PLAIN, .value = negative ? -out->value : out->value};
    else if (read_term(text, percent_unit, &out->value))
        out->kind = QUANTITY_PERCENT;
    else if (!g_str_has_suffix(text, "M") && read_duration(text, &out->value))
        out->kind = QUANTITY_DURATION;
    else if (read_term(text, size_units, &out->value))
        out->kind = QUANTITY_SIZE;
    else
        return fail_form(text, "a number such as 12, 90%, 5ms or 64M", error);
    return isfinite(out->value) || fail_form(text, "a finite number", error);
}

static gboolean add_cpu_range(GArray *cpus, const char *text)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    guint64 first, last;

    if (!ends[0] ||
        !g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 0, UNITS_MAX_CPU, &first, NULL))
        return FALSE;
    last = first;
    if (ends[1] &&
        !g_ascii_string_to_unsigned(g_strstrip(ends[1]), 10, first, UNITS_MAX_CPU, &last, NULL))
        return FALSE;
    for (guint cpu = first; cpu <= last; cpu++)
        g_array_append_val(cpus, cpu);
    return cpus->len <= UNITS_MAX_CPU + 1;
}

GArray *units_parse_cpus(const char *text, GError **error)
{
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(guint));
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    gboolean good = ranges[0] != NULL;

    for (char **range = ranges; good && *range; range++)
        good = add_cpu_range(cpus, *range);
    if (!good) {
        fail_form(text, "a list of CPUs such as 0-3,8", error);
        return NULL;
    }
    return g_steal_pointer(&cpus);
}

char *units_format_cpus(const GArray *cpus)
{
    GString *text = g_string_new("");

    for (guint i = 0; i < cpus->len; i++) {
        guint first = g_array_index(cpus, guint, i), last = first;
        for (; i + 1 < cpus->len && g_array_index(cpus, guint, i + 1) == last + 1; i++)
            last++;
        g_string_append_printf(text, "%s%u", text->len ? "," : "", first);
        if (last > first)
            g_string_append_printf(text, "-%u", last);
    }
    return g_string_free(text, FALSE);
}
