/* Copies what BPF programs print with bpf_printk() into the run's folder. */
#include "host/trace/printk.h"
#include "runner/inspect/sections/printk.h"
#include "runner/monitors/trace/recorders/printk.h"
#include "runner/run/monitor.h"

#define LOG_FILE "bpf-printk.log"
#define LOG_BYTES_MAX (16 << 20)
#define TRACEFS "/sys/kernel/tracing"

enum { BUFFER_KIB = 1024, CPU_BUFFER_KIB_MIN = 16 };

typedef struct {
    gboolean has_looked;
    PrintkReader *reader; /* NULL if the kernel has no bpf_printk() */
    GArray *fresh;        /* PrintkLine: read, and not yet written */
    char *problem;        /* the first failure to read or to write, or NULL */
    FILE *file;
    guint64 lines, bytes, left_out;
} PrintkMonitor;

/* Left to itself, the kernel keeps about 150 lines for each CPU. It also turns the event on from a
 * workqueue, which can be too late for ops.init(). With any event on, ftrace would note the tasks'
 * names at each switch and wake-up. */
gboolean printk_set_up(const RunView *run, GError **error)
{
    g_autofree char *size =
        g_strdup_printf("%u", MAX(BUFFER_KIB / run->target->cpu_count, CPU_BUFFER_KIB_MIN));
    g_autoptr(AgentBatch) batch = agent_batch_new();
    agent_batch_write(batch, TRACEFS "/buffer_size_kb", size);
    agent_batch_allow_refusal(batch);
    agent_batch_write(batch, TRACEFS "/options/record-cmd", "0");
    agent_batch_allow_refusal(batch);
    agent_batch_write(batch, TRACEFS "/events/bpf_trace/bpf_trace_printk/enable", "1");
    agent_batch_allow_refusal(batch);
    return agent_batch_run(run->agent, batch, NULL, error);
}

static gboolean printk_open(G_GNUC_UNUSED const RunView *run, void **state,
                            G_GNUC_UNUSED GError **error)
{
    *state = g_new0(PrintkMonitor, 1);
    return TRUE;
}

static void printk_close(void *state)
{
    PrintkMonitor *printk = state;
    g_clear_pointer(&printk->reader, printk_reader_free);
    g_clear_pointer(&printk->fresh, g_array_unref);
    g_clear_pointer(&printk->file, fclose);
    g_free(printk->problem);
    g_free(printk);
}

static void note_problem(const RunView *run, PrintkMonitor *printk, const char *problem)
{
    if (printk->problem)
        return;
    printk->problem = g_strdup(problem);
    run_warn(run, "some output of bpf_printk() may be missing: %s", problem);
}

static void printk_fold(const RunView *run, void *state)
{
    PrintkMonitor *printk = state;
    g_autoptr(GArray) lines = g_steal_pointer(&printk->fresh);
    if (!lines || !lines->len)
        return;
    g_autoptr(GError) error = NULL;
    if (!printk->file && !(printk->file = inventory_create(run->inventory, LOG_FILE, &error))) {
        note_problem(run, printk, error->message);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    guint kept = 0;
    for (; kept < lines->len && printk->bytes + text->len < LOG_BYTES_MAX; kept++)
        printk_line_append(text, &g_array_index(lines, PrintkLine, kept), run->freeze->baseline_ns);
    printk->lines += kept;
    printk->left_out += lines->len - kept;
    printk->bytes += text->len;
    if (fputs(text->str, printk->file) < 0 || fflush(printk->file) != 0)
        note_problem(run, printk, "cannot write " LOG_FILE);
}

static void printk_read(const RunView *run, void *state)
{
    PrintkMonitor *printk = state;
    if (!printk->has_looked && run->target) {
        printk->reader = printk_reader_new(run->target, NULL);
        printk->has_looked = TRUE;
    }
    printk_fold(run, printk);
    g_autoptr(GError) error = NULL;
    if (printk->reader && !(printk->fresh = printk_reader_read(printk->reader, &error)))
        note_problem(run, printk, error->message);
}

/* A scheduler that does not attach fails the run before its first freeze. */
static void printk_catch_up(const RunView *run, void *state)
{
    printk_read(run, state);
    printk_fold(run, state);
}

/* By now the scheduler has been detached, and ops.exit() has had its say. */
static gboolean printk_stop(const RunView *run, void *state, GError **error)
{
    PrintkMonitor *printk = state;
    if (!printk->reader || !printk_reader_is_on(printk->reader))
        return TRUE;
    if (!run_freeze(run, error))
        return FALSE;
    printk_catch_up(run, printk);
    return run_resume(run, error);
}

static guint64 count_lost(const PrintkMonitor *printk)
{
    return printk->reader ? printk_reader_lost(printk->reader) : 0;
}

static void printk_write_result(G_GNUC_UNUSED const RunView *run, void *state, JsonOut *out)
{
    const PrintkMonitor *printk = state;
    if (!printk->file && !count_lost(printk))
        return;
    json_out_object(out, "bpf_printk");
    json_out_string(out, "file", printk->file ? LOG_FILE : NULL);
    json_out_uint(out, "lines", printk->lines);
    json_out_uint(out, "lost", count_lost(printk));
    json_out_uint(out, "left_out", printk->left_out);
    json_out_end(out);
}

static void printk_print(const RunView *run, void *state, FILE *stream)
{
    const PrintkMonitor *printk = state;
    guint64 missing = count_lost(printk) + printk->left_out;
    if (!run->shown_folder || (!printk->lines && !missing))
        return;
    fprintf(stream, "  bpf_printk: %" G_GUINT64_FORMAT " line%s in " LOG_FILE, printk->lines,
            printk->lines == 1 ? "" : "s");
    if (missing)
        fprintf(stream, ", and %" G_GUINT64_FORMAT " lost", missing);
    fputc('\n', stream);
}

const Monitor printk_monitor = {
    .name = "printk",
    .open = printk_open,
    .read = printk_read,
    .fold = printk_fold,
    .failed = printk_catch_up,
    .stop = printk_stop,
    .write_result = printk_write_result,
    .print = printk_print,
    .close = printk_close,
};
