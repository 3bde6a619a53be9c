#include "runner/monitors/trace/results/open_calls.h"

#include "guest/trace/results.h"
#include "host/bpf/entries.h"
#include "host/tasks/tasks.h"

typedef struct {
    const Plan *plan;
    guint64 now_ns;
    const GArray *tasks;
    GArray *calls;
} OpenCallScan;

/* A span need not end, a filter on the return may yet reject a call, and a task that exits inside
 * one leaves its record behind. None of those is a call that is taking long. */
static gboolean take_call(const BpfEntry *entry, void *data)
{
    OpenCallScan *search = data;
    const GArray *probes = search->plan->tables[TRACE_TABLE_PROBES];
    TraceCall call;
    TraceRecord record;
    memcpy(&call, entry->key, sizeof call);
    memcpy(&record, entry->values, offsetof(TraceRecord, comm));
    if (record.probe >= probes->len || record.time_ns >= search->now_ns)
        return TRUE;

    const TraceProbe *probe = &g_array_index(probes, TraceProbe, record.probe);
    const Task *task = tasks_find(search->tasks, call.tid);
    if (probe->pairing != TRACE_PAIR_BY_TASK && probe->counts && record.counted && task &&
        !strchr("XZ", task->state)) {
        OpenCall open = {.function = probe->function,
                         .cgroup_id = record.cgroup_id,
                         .length_ns = search->now_ns - record.time_ns};
        g_array_append_val(search->calls, open);
    }
    return TRUE;
}

GArray *open_calls_read(Target *target, const Plan *plan, guint64 now_ns, GError **error)
{
    g_autoptr(BpfView) view = bpf_view_new(target, error);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, error) : NULL;
    g_autoptr(TaskReader) reader = maps ? task_reader_new(target, error) : NULL;
    if (!reader)
        return NULL;
    const BpfMap *map = bpf_maps_find(maps, TRACE_OPEN_CALLS_MAP);
    if (!map || map->key_size != sizeof(TraceCall) ||
        map->value_size < offsetof(TraceRecord, comm)) {
        g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING, "the guest has no table of open calls");
        return NULL;
    }
    g_autoptr(GArray) tasks = task_reader_all(reader, 0, NULL);
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(OpenCall));
    OpenCallScan search = {.plan = plan, .now_ns = now_ns, .tasks = tasks, .calls = calls};
    return bpf_entries_visit(view, map, take_call, &search, error) ? g_steal_pointer(&calls) : NULL;
}
