#include <math.h>
#include <string.h>

#include "runner/base/text.h"
#include "runner/results/input/figures.h"
#include "runner/results/report/formats/format.h"

typedef struct {
    FILE *stream;
    const char *prefix; /* the fields that describe the run */
    GString *row;
    gboolean wrote;
} CsvRows;

/* A spreadsheet takes a field that begins like a formula for one, even in quotes. */
static void add_text(GString *row, const char *text)
{
    g_autofree char *safe = text_safe(text ? text : "");
    char first = safe[strspn(safe, " ")];
    gboolean formula = first && strchr("=+-@", first);
    gboolean quoted = formula || strpbrk(safe, ",;\"");
    g_string_append(row, formula ? "\"'" : quoted ? "\"" : "");
    for (const char *c = safe; *c; c++) {
        if (*c == '"')
            g_string_append_c(row, '"');
        g_string_append_c(row, *c);
    }
    g_string_append(row, quoted ? "\"," : ",");
}

static void add_number(GString *row, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isnan(value))
        g_string_append(row, g_ascii_formatd(digits, sizeof digits, "%.15g", value));
    g_string_append_c(row, ',');
}

static double either_number(JsonObject *object, const char *name, const char *other)
{
    double value = json_in_number(object, name);
    return isnan(value) ? json_in_number(object, other) : value;
}

static void put_figure(const Figure *figure, void *data)
{
    static const char *const histogram_members[] = {"count", "p50", "p90", "p99", "max"};
    CsvRows *table = data;
    GString *row = g_string_assign(table->row, table->prefix);
    add_text(row, figure->cgroup);
    add_number(row, figure->serial);
    add_text(row, figure->metric);
    add_text(row, figure->phase);
    add_text(row, figure->kind);
    add_text(row, figure->unit);
    add_number(row, figure->value);
    add_number(row, either_number(figure->all, "peak", "peak_share"));
    add_number(row, either_number(figure->all, "total", "stall_us"));
    for (guint i = 0; i < G_N_ELEMENTS(histogram_members); i++)
        add_number(row, json_in_number(figure->all, histogram_members[i]));
    add_text(row, figure->absent);
    fprintf(table->stream, "%s\r\n", g_string_truncate(row, row->len - 1)->str);
    table->wrote = TRUE;
}

static void begin(FILE *stream, G_GNUC_UNUSED const ResultSet *results)
{
    fputs("run,kernel,scheduler,topology,scenario,repeat,verdict,"
          "cgroup,serial,metric,phase,kind,unit,value,peak,total,count,p50,p90,p99,max,absent\r\n",
          stream);
}

static void entry(FILE *stream, const ReportRun *run)
{
    const Cell *cell = run->detail->cell;
    g_autoptr(GString) prefix = g_string_new(""), row = g_string_new("");
    add_text(prefix, cell->name);
    for (Axis axis = 0; axis < AXIS_COUNT; axis++)
        add_text(prefix, cell->axes[axis]);
    add_number(prefix, cell->repeat);
    add_text(prefix, cell_state(cell));

    CsvRows table = {.stream = stream, .prefix = prefix->str, .row = row};
    if (run->detail->head)
        figures_of_run(run->detail->head, cell->source, put_figure, &table);
    if (!table.wrote)
        put_figure(&(Figure){.serial = NAN, .value = NAN, .absent = cell_reason(cell)}, &table);
}

const Format csv_format = {.name = "csv", .file = "metrics.csv", .begin = begin, .entry = entry};
