#include "host/trace/switches.h"

#include "host/bpf/entries.h"
#include "host/trace/support.h"

#define RECORDS 100000 /* shared out among the CPUs */
#define SLOTS_MIN 512

struct SwitchReader {
    Target *target;
    guint64 slots;
    VirtAddr array;
    guint64 *next; /* for each CPU, the number of the first record that has not been read */
};

gboolean switches_configure(Target *target, SwitchConfig *config, GError **error)
{
    TraceSupport support;
    if (!trace_support_read(target, &support, error))
        return FALSE;
    const TraceOffsets *at = &support.offsets;
    *config = (SwitchConfig){.cpus = target->cpu_count,
                             .slots = MAX(RECORDS / target->cpu_count, SLOTS_MIN),
                             .clock = support.runqueues.value + at->rq_clock,
                             .percpu_offsets = support.percpu_offsets.value,
                             .task_pid = at->task_pid,
                             .task_tgid = at->task_tgid,
                             .task_comm = at->task_comm,
                             .task_cgroups = at->task_cgroups,
                             .set_cgroup = at->set_cgroup,
                             .cgroup_node = at->cgroup_node,
                             .node_id = at->node_id};
    return TRUE;
}

static VirtAddr element_of(const SwitchReader *switches, guint cpu, guint64 index)
{
    return virt_add(switches->array, (cpu * (switches->slots + 1) + index) * sizeof(SwitchRecord));
}

SwitchReader *switch_reader_new(Target *target, const SwitchConfig *config, GError **error)
{
    SwitchReader switches = {.target = target, .slots = config->slots};
    g_autoptr(BpfView) view = bpf_view_new(target, error);
    g_autoptr(GPtrArray) maps = view ? bpf_view_maps(view, error) : NULL;
    if (!maps || !bpf_entries_locate_own(view, maps, SWITCHES_MAP, sizeof(SwitchRecord), 0,
                                         &switches.array, error))
        return NULL;
    g_auto(Reader) reader = {.target = target};
    g_autofree guint64 *next = g_new(guint64, target->cpu_count);
    for (guint cpu = 0; cpu < target->cpu_count; cpu++)
        next[cpu] = reader_u64(
            &reader, virt_add(element_of(&switches, cpu, 0), offsetof(SwitchHead, count)));
    if (!reader_check(&reader, error))
        return NULL;
    switches.next = g_steal_pointer(&next);
    return g_memdup2(&switches, sizeof switches);
}

void switch_reader_free(SwitchReader *switches)
{
    g_free(switches->next);
    g_free(switches);
}

gboolean switch_reader_read(SwitchReader *switches, guint cpu, GArray *records, guint64 *lost,
                            VirtAddr *current, GError **error)
{
    g_auto(Reader) reader = {.target = switches->target};
    SwitchHead head;
    if (reader_bytes(&reader, element_of(switches, cpu, 0), &head, sizeof head) &&
        head.count < switches->next[cpu])
        reader_fail(&reader, HOST_ERROR_CORRUPT, "the count of CPU %u's switches has fallen", cpu);
    if (!reader_check(&reader, error))
        return FALSE;
    guint64 fresh = head.count - switches->next[cpu], left = MIN(fresh, switches->slots - 1);
    *lost = fresh - left;
    *current = virt(head.current);
    switches->next[cpu] = head.count;
    while (left) {
        guint64 slot = (head.count - left) % switches->slots;
        guint count = MIN(left, switches->slots - slot), before = records->len;
        g_array_set_size(records, before + count);
        reader_bytes(&reader, element_of(switches, cpu, 1 + slot),
                     &g_array_index(records, SwitchRecord, before), count * sizeof(SwitchRecord));
        left -= count;
    }
    return reader_check(&reader, error);
}
