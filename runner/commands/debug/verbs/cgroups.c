/* The commands `cgroups` and `psi`. */
#include "runner/commands/debug/pressure.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/debug/verbs/words.h"

static void write_rows_json(const Debugger *debugger, const GArray *rows, JsonOut *json,
                            const char *key)
{
    static const char *const averages[] = {"avg10", "avg60", "avg300"};
    json_out_array(json, key);
    for (guint r = 0; r < rows->len; r++) {
        const PressureRow *row = &g_array_index(rows, PressureRow, r);
        json_out_object(json, NULL);
        json_out_string(json, "path", row->path);
        json_out_uint(json, "tasks", row->tasks);
        json_out_uint(json, "waiting", row->waiting);
        json_out_object(json, "psi");
        for (PsiMetric metric = 0; metric < PSI_METRIC_COUNT; metric++) {
            if (row->absent[metric]) {
                json_out_null(json, psi_metric_name(metric));
                continue;
            }
            g_autofree char *cpus = cpu_mask_text(&row->stalled[metric]);
            json_out_object(json, psi_metric_name(metric));
            json_out_uint(json, "kernel_total_us", row->figures[metric].total_us);
            for (guint i = 0; i < PSI_AVERAGE_COUNT; i++)
                json_out_number(json, averages[i], row->figures[metric].average_percent[i]);
            json_out_string(json, "stalled_cpus", cpus);
            if (debugger->run) {
                json_out_number(json, "latest_share", pressure_share(debugger, row, metric));
                json_out_number(json, "share", pressure_run_share(debugger, row, metric));
            }
            json_out_end(json);
        }
        json_out_end(json);
        json_out_object(json, "absent");
        for (PsiMetric metric = 0; metric < PSI_METRIC_COUNT; metric++)
            if (row->absent[metric])
                json_out_string(json, psi_metric_name(metric), row->absent[metric]);
        json_out_end(json);
        json_out_end(json);
    }
    json_out_end(json);
}

gboolean command_cgroups(Debugger *debugger, G_GNUC_UNUSED const char *argument,
                         const SectionOut *out, GError **error)
{
    g_autoptr(GArray) rows = pressure_read(debugger, error);
    if (rows && out->text) {
        pressure_write_tree(debugger, rows, PSI_CPU_SOME, out->text);
        g_string_append(out->text, debugger->run
                                       ? "Shares are of the time since the sample before.\n"
                                       : "Shares are the kernel's 10-second averages.\n");
    }
    if (rows && out->json)
        write_rows_json(debugger, rows, out->json, out->key);
    return rows != NULL;
}

static void write_row_text(const Debugger *debugger, const PressureRow *row, GString *text)
{
    g_autoptr(TextTable) table = table_new(debugger->run ? "%-14s %6s %6s %6s %10s %6s %6s  %s"
                                                         : "%-14s %6s %6s %6s %10s  %s");
    table_row(table, STYLE_PLAIN, table_format(table, "%s ", row->path), "avg10", "avg60", "avg300",
              "total_us", debugger->run ? "latest" : NULL, "run", NULL);
    table_cell(table, STYLE_PLAIN, "stalled on");
    for (PsiMetric metric = 0; metric < PSI_METRIC_COUNT; metric++) {
        const PsiFigures *figures = &row->figures[metric];
        table_row(table, STYLE_PLAIN, table_format(table, "  %s", psi_metric_name(metric)), NULL);
        if (row->absent[metric]) {
            table_cell(table, STYLE_PLAIN, "absent: %s", row->absent[metric]);
            continue;
        }
        for (guint i = 0; i < PSI_AVERAGE_COUNT; i++)
            table_cell(table, STYLE_PLAIN, "%.2f", figures->average_percent[i]);
        table_cell(table, STYLE_PLAIN, "%" G_GUINT64_FORMAT, figures->total_us);
        if (debugger->run) {
            pressure_add_share(table, pressure_share(debugger, row, metric));
            pressure_add_share(table, pressure_run_share(debugger, row, metric));
        }
        g_autofree char *cpus = cpu_mask_text(&row->stalled[metric]);
        if (cpu_mask_count(&row->stalled[metric]))
            table_cell(table, STYLE_PLAIN, "CPU %s", cpus);
    }
    table_append(table, text);
}

gboolean command_psi(Debugger *debugger, const char *argument, const SectionOut *out,
                     GError **error)
{
    g_autofree char *path = unquote(argument);
    g_autoptr(GArray) rows = pressure_read(debugger, error);
    if (!rows)
        return FALSE;
    if (*path) {
        g_autoptr(GPtrArray) paths = g_ptr_array_new();
        for (guint i = 0; i < rows->len; i++)
            g_ptr_array_add(paths, g_array_index(rows, PressureRow, i).path);
        guint place;
        if (!g_ptr_array_find_with_equal_func(paths, path, g_str_equal, &place))
            return fail_unknown(error, "cgroup", path, paths);
        g_array_set_size(rows, place + 1);
        g_array_remove_range(rows, 0, place);
    }
    for (guint i = 0; out->text && i < rows->len; i++)
        write_row_text(debugger, &g_array_index(rows, PressureRow, i), out->text);
    if (out->json)
        write_rows_json(debugger, rows, out->json, out->key);
    return TRUE;
}
