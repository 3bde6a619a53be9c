/* See switches.h. It runs at every context switch of every run with a scheduler, so it calls few
 * helpers. The verifier knows the offsets in `config`, and so allows plain loads at them. */
#include "guest/trace/switches.h"
#include "guest/trace/bpf/common.bpf.h"

MAP(coldread_switch, BPF_MAP_TYPE_ARRAY, __u32, SwitchRecord);

const volatile SwitchConfig config = {.slots = 1};

#define AT(Type, base, member) (*(Type *)((base) + config.member))

SEC("raw_tp/sched_switch")
int coldread_turns(const __u64 *args)
{
    enum { PREEMPTED, PREVIOUS, NEXT };
    __u32 cpu = bpf_get_smp_processor_id(), first = cpu * (config.slots + 1);
    volatile SwitchHead *head = element(&coldread_switch, first);
    if (!head)
        return 0;
    SwitchRecord *record = element(&coldread_switch, first + 1 + head->count % config.slots);
    if (!record)
        return 0;
    if (!head->clock)
        head->clock = config.clock + read_u64(config.percpu_offsets + sizeof(__u64) * cpu);
    record->end_ns = read_u64(head->clock);
    const char *task = (const char *)bpf_get_current_task_btf();
    const char *cgroup = AT(char *, AT(char *, task, task_cgroups), set_cgroup);
    record->cgroup_id = AT(__u64, AT(char *, cgroup, cgroup_node), node_id);
    record->tid = AT(__u32, task, task_pid);
    record->tgid = AT(__u32, task, task_tgid);
    __u64 *comm = (__u64 *)record->comm;
    comm[0] = AT(__u64, task, task_comm);
    comm[1] = AT(__u64, task + sizeof(__u64), task_comm);
    head->current = args[NEXT];
    head->count++;
    return 0;
}
