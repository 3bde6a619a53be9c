#include "runner/monitors/trace/recorders/timeline_file.h"

#include "host/base/files.h"
#include "runner/base/json/writer.h"

#define FORMAT 1
#define TURNS_A_LINE 4096
#define AGENT_PID 1

struct TimelineFile {
    const RunView *run;
    FILE *stream;
    JsonOut *out;
    guint64 *until_ns;   /* how far each CPU has been written */
    GHashTable *tasks;   /* from a SwitchRecord without its time to the task's number */
    GHashTable *cgroups; /* from an id to its path */
    guint64 turns, lost;
};

static guint hash_task(const void *pointer)
{
    const SwitchRecord *record = pointer;
    return record->tid * 31 + record->cgroup_id;
}

static gboolean is_same_task(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(SwitchRecord)) == 0;
}

TimelineFile *timeline_file_new(const RunView *run, GError **error)
{
    FILE *stream = inventory_create(run->inventory, TIMELINE_FILE, error);
    if (!stream)
        return NULL;
    TimelineFile *file = g_new(TimelineFile, 1);
    *file = (TimelineFile){.run = run,
                           .stream = stream,
                           .out = json_out_new(stream, 0),
                           .until_ns = g_new0(guint64, run->target->cpu_count),
                           .tasks = g_hash_table_new_full(hash_task, is_same_task, g_free, NULL),
                           .cgroups = g_hash_table_new(g_int64_hash, g_int64_equal)};
    return file;
}

void timeline_file_free(TimelineFile *file)
{
    json_out_free(file->out);
    fclose(file->stream);
    g_free(file->until_ns);
    g_hash_table_unref(file->tasks);
    g_hash_table_unref(file->cgroups);
    g_free(file);
}

guint64 timeline_file_turns(const TimelineFile *file)
{
    return file->turns;
}

guint64 timeline_file_lost(const TimelineFile *file)
{
    return file->lost;
}

/* A task gets a new number when its name or its cgroup changes. Idle is 0. */
static guint number_task(TimelineFile *file, SwitchRecord task)
{
    if (!task.tid)
        return 0;
    task.end_ns = 0;
    /* The agent bears each child's name while it forks. */
    g_autofree char *comm = task.tgid == AGENT_PID ? g_path_get_basename(AGENT_PROGRAM)
                                                   : g_strndup(task.comm, sizeof task.comm);
    memset(task.comm, 0, sizeof task.comm);
    g_strlcpy(task.comm, comm, sizeof task.comm);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(file->tasks, &task));
    if (number)
        return number;
    number = g_hash_table_size(file->tasks) + 1;
    g_hash_table_insert(file->tasks, g_memdup2(&task, sizeof task), GUINT_TO_POINTER(number));
    json_out_object(file->out, NULL);
    json_out_uint(file->out, "format", FORMAT);
    json_out_uint(file->out, "task", number);
    json_out_uint(file->out, "tid", task.tid);
    json_out_string(file->out, "comm", task.comm);
    json_out_string(file->out, "cgroup", g_hash_table_lookup(file->cgroups, &task.cgroup_id));
    json_out_end(file->out);
    return number;
}

/* Moves @cpu's time on to the end of @record, and gives that in the run's time. */
static double advance_us(TimelineFile *file, guint cpu, const SwitchRecord *record)
{
    guint64 baseline_ns = file->run->freeze->baseline_ns;
    file->until_ns[cpu] = MAX(file->until_ns[cpu], MAX(record->end_ns, baseline_ns) - baseline_ns);
    return (double)file->until_ns[cpu] / 1000;
}

static void write_line(TimelineFile *file, guint cpu, const SwitchRecord *records, guint count,
                       guint64 lost)
{
    guint numbers[TURNS_A_LINE];
    for (guint i = 0; i < count; i++)
        numbers[i] = number_task(file, records[i]);
    JsonOut *out = file->out;
    json_out_object(out, NULL);
    json_out_uint(out, "format", FORMAT);
    json_out_uint(out, "cpu", cpu);
    json_out_uint(out, "lost", lost);
    json_out_number(out, "from_us", (double)file->until_ns[cpu] / 1000);
    json_out_array(out, "tasks");
    for (guint i = 0; i < count; i++)
        json_out_uint(out, NULL, numbers[i]);
    json_out_end(out);
    json_out_array(out, "until_us");
    for (guint i = 0; i < count; i++)
        json_out_number(out, NULL, advance_us(file, cpu, &records[i]));
    json_out_end(out);
    json_out_end(out);
    file->turns += count;
    file->lost += lost;
}

gboolean timeline_file_add(TimelineFile *file, CpuTurns *cpus, GError **error)
{
    const GPtrArray *subjects = file->run->ledger->cgroups;
    g_hash_table_remove_all(file->cgroups);
    for (guint i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        g_hash_table_insert(file->cgroups, &subject->id, subject->path);
    }
    for (guint cpu = 0; cpu < file->run->target->cpu_count; cpu++) {
        GArray *records = cpus[cpu].records;
        const SwitchRecord *all = (const SwitchRecord *)records->data;
        /* After a loss, it is not known when the first turn began. */
        guint first = cpus[cpu].lost && records->len ? 1 : 0;
        if (first)
            advance_us(file, cpu, all);
        for (guint at = first; at < records->len; at += TURNS_A_LINE)
            write_line(file, cpu, all + at, MIN(records->len - at, TURNS_A_LINE),
                       at == first ? cpus[cpu].lost + first : 0);
        g_array_set_size(records, 0);
        cpus[cpu].lost = 0;
    }
    return (fflush(file->stream) == 0 && !ferror(file->stream)) ||
           files_fail(error, "write", TIMELINE_FILE);
}
