#include "runner/results/report/report.h"

#include <string.h>
#include <sys/stat.h>

#include "host/base/files.h"
#include "runner/base/inventory/inventory.h"
#include "runner/results/report/formats/format.h"

#define TRACE_FILE "perfetto.json"

static const Format *const formats[] = {&junit_format, &tap_format, &markdown_format, &csv_format,
                                        &html_format};

typedef struct {
    const Format *format;
    FILE *stream;
} Output;

/* The folder for a run's trace, relative to @dir: its own if it lies there, and never another
 * run's. */
static char *trace_folder(const Cell *cell, const char *dir)
{
    g_autofree char *top = g_canonicalize_filename(dir, NULL);
    g_autofree char *source = g_canonicalize_filename(cell->source, NULL);
    size_t length = strlen(top);
    if (g_str_has_prefix(source, top) && (source[length] == '/' || !source[length]))
        return g_strdup(source[length] ? source + length + 1 : ".");
    g_autofree char *own = g_build_filename(dir, cell->folder, NULL);
    return g_strconcat(cell->folder, files_has(own, RESULT_FILE) ? "~merged" : "", NULL);
}

static gint64 changed_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * G_GINT64_CONSTANT(1000000000) + status->st_mtim.tv_nsec;
}

/* Whether @trace lies beside its result, and is the younger. */
static gboolean is_current(const char *trace, const char *source)
{
    g_autofree char *own = g_build_filename(source, TRACE_FILE, NULL);
    g_autofree char *result = g_build_filename(source, RESULT_FILE, NULL);
    struct stat trace_status, result_status;
    return files_are_same(trace, own) && stat(trace, &trace_status) == 0 &&
           stat(result, &result_status) == 0 &&
           changed_ns(&trace_status) > changed_ns(&result_status);
}

static gboolean put_trace(Inventory *inventory, const Detail *detail, GError **error)
{
    g_autofree char *draft = inventory_draft(inventory, TRACE_FILE);
    g_autoptr(AtomicFile) file = atomic_file_new(draft, error);
    if (!file)
        return FALSE;
    perfetto_write(file->stream, detail);
    return atomic_file_commit(file, error) && inventory_publish(inventory, TRACE_FILE, error);
}

/* Returns the trace's path, relative to the reports. The inventory of the trace's own folder lists
 * it, so that a rerun there removes it. */
static char *write_trace(const Detail *detail, Inventory *reports, GError **error)
{
    const char *dir = inventory_folder(reports);
    g_autofree char *relative = trace_folder(detail->cell, dir);
    g_autofree char *folder = g_build_filename(dir, relative, NULL);
    g_autofree char *path = g_build_filename(folder, TRACE_FILE, NULL);
    if (!is_current(path, detail->cell->source)) {
        gboolean is_top = files_are_same(folder, dir);
        g_autoptr(Inventory) own = is_top ? NULL : inventory_open(folder, INVENTORY_REPORTS, error);
        if ((!is_top && !own) || !put_trace(is_top ? reports : own, detail, error))
            return NULL;
    }
    return g_build_filename(relative, TRACE_FILE, NULL);
}

/* With no @reports it writes no traces, and cannot fail. */
static gboolean write_outputs(const ResultSet *results, const Output *outputs, guint count,
                              Inventory *reports, GError **error)
{
    for (const Output *output = outputs; output < outputs + count; output++)
        if (output->format->begin)
            output->format->begin(output->stream, results);
    for (guint i = 0; i < results->cells->len; i++) {
        g_autoptr(Detail) detail = detail_load(results->cells->pdata[i], results->cells->len);
        g_autofree char *trace = NULL;
        if (reports && detail->head && !(trace = write_trace(detail, reports, error)))
            return FALSE;
        for (const Output *output = outputs; output < outputs + count; output++)
            if (output->format->entry)
                output->format->entry(output->stream, &(ReportRun){.detail = detail,
                                                                   .index = i,
                                                                   .count = results->cells->len,
                                                                   .trace = trace});
    }
    for (const Output *output = outputs; output < outputs + count; output++)
        if (output->format->end)
            output->format->end(output->stream, results);
    return TRUE;
}

static gboolean check_reports(const Inventory *reports, GError **error)
{
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
        if (!inventory_check(reports, formats[i]->file, error))
            return FALSE;
    return TRUE;
}

static gboolean write_reports(const ResultSet *results, Inventory *reports, GError **error)
{
    if (!check_reports(reports, error))
        return FALSE;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)atomic_file_free);
    Output outputs[G_N_ELEMENTS(formats)];
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *path = inventory_draft(reports, formats[i]->file);
        AtomicFile *file = atomic_file_new(path, error);
        if (!file)
            return FALSE;
        g_ptr_array_add(files, file);
        outputs[i] = (Output){.format = formats[i], .stream = file->stream};
    }
    if (!write_outputs(results, outputs, G_N_ELEMENTS(outputs), reports, error))
        return FALSE;
    for (guint i = 0; i < files->len; i++)
        if (!atomic_file_commit(files->pdata[i], error) ||
            !inventory_publish(reports, formats[i]->file, error))
            return FALSE;
    return TRUE;
}

gboolean report_write(const ResultSet *results, const char *dir, GError **error)
{
    g_autoptr(Inventory) reports = inventory_open(dir, INVENTORY_REPORTS, error);
    return reports && write_reports(results, reports, error);
}

/* The search comes after the lock, so that of several commands the last to write has every run. */
gboolean report_write_all(const char *dir, GError **error)
{
    g_autoptr(Inventory) reports = inventory_open(dir, INVENTORY_REPORTS, error);
    g_autoptr(ResultSet) results =
        reports ? result_set_scan((const char *const[]){dir, NULL}, error) : NULL;
    return results && write_reports(results, reports, error);
}

gboolean report_check(const char *dir, GError **error)
{
    if (!g_file_test(dir, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autoptr(Inventory) reports = inventory_open(dir, INVENTORY_REPORTS, error);
    return reports && check_reports(reports, error);
}

gboolean report_check_trace(const char *folder, GError **error)
{
    return inventory_check_in(folder, INVENTORY_REPORTS, TRACE_FILE, error);
}

static const Format *find_format(const char *name)
{
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

gboolean report_check_format(const char *name, GError **error)
{
    if (find_format(name))
        return TRUE;
    g_autoptr(GString) names = g_string_new("");
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i]->name);
    return runner_fail(error, RUNNER_ERROR_USAGE, "there is no format \"%s\"; choose from %s", name,
                       names->str);
}

void report_print(const ResultSet *results, const char *name, FILE *stream)
{
    write_outputs(results, &(Output){.format = find_format(name), .stream = stream}, 1, NULL, NULL);
}
