#include "runner/report/report.h"

#include <string.h>
#include <sys/stat.h>

#include "runner/report/formats/format.h"
#include "runner/util/files.h"

#define TRACE_FILE "perfetto.json"

static const Format *const formats[] = {&junit_format, &tap_format, &markdown_format, &csv_format,
                                        &html_format};

typedef struct {
    const Format *format;
    FILE *stream;
} Output;

static gboolean holds_result(const char *dir, const char *folder)
{
    g_autofree char *path = g_build_filename(dir, folder, RESULT_FILE, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* The folder for a run's trace, relative to @dir: its own if it lies there, and never another
 * run's. */
static char *trace_folder(const Cell *cell, const char *dir)
{
    g_autofree char *top = g_canonicalize_filename(dir, NULL);
    g_autofree char *source = g_canonicalize_filename(cell->source, NULL);
    size_t length = strlen(top);
    if (g_str_has_prefix(source, top) && (source[length] == '/' || !source[length]))
        return g_strdup(source[length] ? source + length + 1 : ".");
    return g_strconcat(cell->folder, holds_result(dir, cell->folder) ? "~merged" : "", NULL);
}

/* Whether @trace lies beside its result, and is the younger. */
static gboolean is_current(const char *trace, const char *source)
{
    g_autofree char *own = g_build_filename(source, TRACE_FILE, NULL);
    g_autofree char *result = g_build_filename(source, RESULT_FILE, NULL);
    struct stat trace_status, own_status, result_status;
    return stat(trace, &trace_status) == 0 && stat(own, &own_status) == 0 &&
           stat(result, &result_status) == 0 && trace_status.st_dev == own_status.st_dev &&
           trace_status.st_ino == own_status.st_ino &&
           trace_status.st_mtime > result_status.st_mtime;
}

/* Returns the trace's path, relative to @dir. */
static char *write_trace(const Detail *detail, const char *dir, GError **error)
{
    g_autofree char *relative = trace_folder(detail->cell, dir);
    g_autofree char *folder = g_build_filename(dir, relative, NULL);
    g_autofree char *path = g_build_filename(folder, TRACE_FILE, NULL);
    if (!is_current(path, detail->cell->source)) {
        g_autoptr(AtomicFile) file =
            files_make_folder(folder, error) ? atomic_file_new(path, error) : NULL;
        if (!file)
            return NULL;
        perfetto_write(file->stream, detail);
        if (!atomic_file_commit(file, error))
            return NULL;
    }
    return g_build_filename(relative, TRACE_FILE, NULL);
}

/* With a NULL @dir it writes no traces, and cannot fail. */
static gboolean write_outputs(const Catalog *catalog, const Output *outputs, guint count,
                              const char *dir, GError **error)
{
    for (const Output *output = outputs; output < outputs + count; output++)
        if (output->format->begin)
            output->format->begin(output->stream, catalog);
    for (guint i = 0; i < catalog->cells->len; i++) {
        g_autoptr(Detail) detail = detail_load(catalog->cells->pdata[i], catalog->cells->len);
        g_autofree char *trace = NULL;
        if (dir && detail->head && !(trace = write_trace(detail, dir, error)))
            return FALSE;
        for (const Output *output = outputs; output < outputs + count; output++)
            if (output->format->entry)
                output->format->entry(output->stream, &(Entry){detail, i, trace});
    }
    for (const Output *output = outputs; output < outputs + count; output++)
        if (output->format->end)
            output->format->end(output->stream, catalog);
    return TRUE;
}

gboolean report_write(const Catalog *catalog, const char *dir, GError **error)
{
    if (!files_make_folder(dir, error))
        return FALSE;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)atomic_file_free);
    Output outputs[G_N_ELEMENTS(formats)];
    for (guint i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *path = g_build_filename(dir, formats[i]->file, NULL);
        AtomicFile *file = atomic_file_new(path, error);
        if (!file)
            return FALSE;
        g_ptr_array_add(files, file);
        outputs[i] = (Output){formats[i], file->stream};
    }
    if (!write_outputs(catalog, outputs, G_N_ELEMENTS(outputs), dir, error))
        return FALSE;
    for (guint i = 0; i < files->len; i++)
        if (!atomic_file_commit(files->pdata[i], error))
            return FALSE;
    return TRUE;
}

gboolean report_write_all(const char *dir, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_scan((const char *const[]){dir, NULL}, TRUE, error);
    return catalog && report_write(catalog, dir, error);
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

void report_print(const Catalog *catalog, const char *name, FILE *stream)
{
    write_outputs(catalog, &(Output){find_format(name), stream}, 1, NULL, NULL);
}
