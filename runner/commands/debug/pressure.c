#include "runner/commands/debug/pressure.h"

#include "runner/base/text.h"
#include "runner/commands/debug/motion.h"

#include <math.h>

#define TREND_COLUMNS 15

typedef struct {
    PsiReader *reader;
    const char *absent; /* why there is no @reader */
    guint64 now_ns;
    const Target *target;
} PsiSource;

static void read_figures(const PsiSource *source, VirtAddr cgroup, PressureRow *row)
{
    g_autofree PsiReading *reading = psi_reading_new(source->target->cpu_count);
    g_autoptr(GError) error = NULL;
    const char *absent = source->absent;
    if (!absent && !psi_reader_read(source->reader, cgroup, reading, &error))
        absent = g_intern_string(error->message);
    else if (!absent && reading->state != PSI_READ_WHOLE)
        absent = reading->state == PSI_READ_TORN ? "the guest was frozen inside an update of it"
                                                 : "its cgroup.pressure is 0";
    if (!absent)
        psi_reading_replay(reading, source->now_ns, source->target->facts.hz, row->figures);
    for (PsiMetric metric = 0; metric < PSI_METRIC_COUNT; metric++) {
        row->absent[metric] =
            absent ? absent
                   : g_intern_string(psi_reader_absent(source->reader, metric, !cgroup.value));
        for (guint cpu = 0; !row->absent[metric] && cpu < reading->cpu_count; cpu++)
            if (reading->cpus[cpu].active >> metric & 1)
                cpu_mask_add(&row->stalled[metric], cpu);
    }
}

static void count_task(PressureRow *row, const Task *task)
{
    row->tasks++;
    row->waiting += task_is_waiting(task);
}

/* @places maps a cgroup's address to its row. Rows are in pre-order, after the machine's. */
static void count_tasks(GuestView *guest, GHashTable *places, GArray *rows)
{
    PressureRow *all = (PressureRow *)rows->data;
    const GArray *tasks = guest_view_tasks(guest, NULL);
    for (guint i = 0; tasks && i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, &task->cgroup.value));
        count_task(&all[0], task);
        if (place)
            count_task(&all[place], task);
    }
    /* Backwards, so that all of a row's descendants have been summed when it is reached. */
    struct {
        guint tasks, waiting;
    } at_depth[CGROUP_DEPTH_MAX + 2] = {0};
    for (PressureRow *row = &all[rows->len - 1]; row > all; row--) {
        guint below = row->depth + 1;
        row->tasks += at_depth[below].tasks;
        row->waiting += at_depth[below].waiting;
        at_depth[below].tasks = at_depth[below].waiting = 0;
        at_depth[row->depth].tasks += row->tasks;
        at_depth[row->depth].waiting += row->waiting;
    }
}

static void row_clear(void *row)
{
    g_free(((PressureRow *)row)->path);
}

static void add_row(GArray *rows, const PsiSource *source, const Ledger *ledger,
                    const Cgroup *cgroup)
{
    PressureRow row = {.path = g_strdup(cgroup ? cgroup->path : "system")};
    if (ledger)
        row.subject = cgroup ? ledger_find_addr(ledger, cgroup->addr) : ledger->machine;
    row.depth = cgroup && !g_str_equal(row.path, ".");
    for (const char *c = row.path; *c && row.depth < CGROUP_DEPTH_MAX; c++)
        row.depth += *c == '/';
    read_figures(source, cgroup ? cgroup->addr : virt(0), &row);
    g_array_append_val(rows, row);
}

GArray *pressure_read(Debugger *debugger, GError **error)
{
    GuestView *guest = debugger_look(debugger, error);
    if (!guest)
        return NULL;
    const SnapshotNotes *notes = guest_view_notes(guest);
    Target *target = guest_view_target(guest);
    g_autoptr(CgroupTree) tree = cgroup_tree_new(target, notes->root ? notes->root : "", error);
    const GPtrArray *walk = tree ? cgroup_tree_walk(tree, error) : NULL;
    if (!walk)
        return NULL;
    g_autoptr(GError) no_psi = NULL;
    g_autoptr(PsiReader) reader = psi_reader_new(target, &no_psi);
    PsiSource source = {.reader = reader, .now_ns = guest_view_clock_ns(guest), .target = target};
    if (!reader || !psi_reader_begin(reader, source.now_ns, &no_psi))
        source.absent = g_intern_string(no_psi->message);

    const Ledger *ledger = debugger->run ? run_view(debugger->run)->ledger : NULL;
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(PressureRow));
    g_array_set_clear_func(rows, row_clear);
    g_autoptr(GHashTable) places = g_hash_table_new(g_int64_hash, g_int64_equal);
    add_row(rows, &source, ledger, NULL);
    for (guint i = 0; i < walk->len; i++) {
        Cgroup *cgroup = walk->pdata[i];
        g_hash_table_insert(places, &cgroup->addr.value, GUINT_TO_POINTER(rows->len));
        add_row(rows, &source, ledger, cgroup);
    }
    count_tasks(guest, places, rows);
    return rows;
}

static const Series *series_of(const Debugger *debugger, const PressureRow *row, PsiMetric metric)
{
    const Series *series =
        row->subject
            ? ledger_series(row->subject, run_view(debugger->run)->ledger->metrics->pdata[metric])
            : NULL;
    return series && !series->absent && series->whole.observed_us ? series : NULL;
}

double pressure_share(const Debugger *debugger, const PressureRow *row, PsiMetric metric)
{
    if (!debugger->run)
        return row->absent[metric] ? NAN : row->figures[metric].average_percent[0] / 100;
    const Series *series = series_of(debugger, row, metric);
    return series ? series->latest : NAN;
}

double pressure_run_share(const Debugger *debugger, const PressureRow *row, PsiMetric metric)
{
    const Series *series = series_of(debugger, row, metric);
    return series ? summary_value(&series->whole,
                                  run_view(debugger->run)->ledger->metrics->pdata[metric])
                  : NAN;
}

void pressure_add_share(TextTable *table, double share)
{
    table_cell(table, STYLE_PLAIN, isnan(share) ? "-" : "%.1f%%", share * 100);
}

void pressure_write_tree(const Debugger *debugger, const GArray *rows, PsiMetric metric,
                         GString *text)
{
    gboolean is_usual = metric == PSI_MEMORY_SOME || metric == PSI_IO_SOME;
    const PsiMetric shown[] = {is_usual ? PSI_CPU_SOME : metric, PSI_MEMORY_SOME, PSI_IO_SOME};
    g_autoptr(TextTable) table = table_new("%-20s %5s %4s %*s %*s %*s  %s");
    table_row(table, STYLE_PLAIN, "CGROUP", "TASKS", "WAIT", NULL);
    for (guint i = 0; i < G_N_ELEMENTS(shown); i++)
        table_cell(table, STYLE_PLAIN, "%8s", psi_metric_name(shown[i]));
    if (debugger->run)
        table_cell(table, STYLE_PLAIN, "%s trend", psi_metric_name(metric));
    for (guint r = 0; r < rows->len; r++) {
        const PressureRow *row = &g_array_index(rows, PressureRow, r);
        const char *slash = strrchr(row->path, '/');
        table_row(table, STYLE_PLAIN,
                  table_format(table, "%*s%s", row->depth * 2, "", slash ? slash + 1 : row->path),
                  table_format(table, "%u", row->tasks), table_format(table, "%u", row->waiting),
                  NULL);
        for (guint i = 0; i < G_N_ELEMENTS(shown); i++)
            pressure_add_share(table, pressure_share(debugger, row, shown[i]));
        if (row->subject) {
            double shares[TREND_COLUMNS];
            trends_get(debugger->trends, row->subject, metric, shares, TREND_COLUMNS);
            g_autofree char *line = text_sparkline(shares, TREND_COLUMNS, ui_has_unicode());
            table_cell(table, STYLE_PLAIN, "%s", line);
        }
    }
    table_append(table, text);
}
