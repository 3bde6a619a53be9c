#include "tests/support/fake/tasks.h"

#include <sched.h>
#include <string.h>

static const char *const structs[][2] = {
    {"load_weight", "u64 weight"},
    {"cfs_rq",
     "load_weight load; s32 throttle_count; list_head throttled_list; u64 throttled_clock; "
     "s32 throttled"},
    {"sched_entity", "load_weight load; u8 sched_delayed; u64 exec_start; u64 sum_exec_runtime; "
                     "ptr parent; ptr cfs_rq"},
    {"sched_info", "u64 last_queued"},
    {"thread_struct", "u64 sp"},
    {"signal_struct", "list_head thread_head"},
    {"css_set", "ptr dfl_cgrp"},
    {"task_struct",
     "u32 __state; ptr stack; u32 flags; u32 cpu; s32 on_cpu; s32 on_rq; s32 static_prio; "
     "u32 rt_priority; sched_entity se; ptr sched_class; u32 policy; u64 cpus_mask[2]; "
     "sched_info sched_info; list_head tasks; s32 exit_state; u32 frozen; s32 pid; s32 tgid; "
     "list_head thread_node; u64 nvcsw; u64 nivcsw; char comm[16]; ptr signal; ptr cgroups; "
     "thread_struct thread"},
    {"rq", "u32 nr_running; u64 nr_switches; ptr curr; ptr idle; u64 clock; u64 clock_task"},
    {"kernfs_node", "ptr name"},
    {"cgroup_subsys_state", "list_head sibling; list_head children; ptr parent"},
    {"task_cputime", "u64 sum_exec_runtime"},
    {"cgroup_base_stat", "task_cputime cputime"},
    {"cgroup_rstat_cpu", "cgroup_base_stat bstat; cgroup_base_stat last_bstat"},
    {"cgroup", "cgroup_subsys_state self; s32 nr_dying_descendants; ptr kn; ptr subsys[2]; "
               "ptr rstat_cpu; cgroup_base_stat last_bstat; cgroup_base_stat bstat"},
    {"cfs_bandwidth", "u64 quota; list_head throttled_cfs_rq; u64 throttled_time"},
    {"task_group", "cgroup_subsys_state css; cfs_bandwidth cfs_bandwidth"},
    {"inactive_task_frame", "u64 bx; u64 bp; u64 ret_addr"},
    {"pt_regs", "u64 bp; u64 r10; u64 ip; u64 cs; u64 flags; u64 sp"},
};

void fake_task_set(FakeTasks *fake, VirtAddr task, const char *member, guint64 value)
{
    fake_set(fake->kernel, task, "task_struct", member, value);
}

static VirtAddr task_member(FakeTasks *fake, VirtAddr task, const char *member)
{
    return fake_member(fake->kernel, task, "task_struct", member);
}

void fake_task_move(FakeTasks *fake, VirtAddr task, VirtAddr cgroup)
{
    VirtAddr set = fake_new(fake->kernel, "css_set");
    fake_set(fake->kernel, set, "css_set", "dfl_cgrp", cgroup.value);
    fake_task_set(fake, task, "cgroups", set.value);
}

static VirtAddr new_task(FakeTasks *fake, gint32 pid, const char *name, VirtAddr signal)
{
    VirtAddr task = fake_new(fake->kernel, "task_struct");
    fake_write(fake->kernel, task_member(fake, task, "comm"), name, MIN(strlen(name), 16));
    fake_task_set(fake, task, "pid", pid);
    fake_task_set(fake, task, "tgid", pid);
    fake_task_set(fake, task, "__state", 1);
    fake_task_set(fake, task, "static_prio", 120);
    fake_task_set(fake, task, "cpus_mask", G_MAXUINT64);
    fake_task_set(fake, task, "sched_class", fake->classes[TASK_CLASS_FAIR].value);
    fake_task_set(fake, task, "signal", signal.value);
    fake_task_move(fake, task, fake->root_cgroup);
    if (signal.value)
        fake_list_append(fake->kernel, signal, task_member(fake, task, "thread_node"));
    fake_write(fake->kernel, fake->forks, &pid, sizeof pid);
    return task;
}

VirtAddr fake_task(FakeTasks *fake, const char *name)
{
    VirtAddr signal = fake_new(fake->kernel, "signal_struct");
    fake_list_init(fake->kernel, signal);
    VirtAddr task = new_task(fake, ++fake->last_pid, name, signal);
    fake_list_append(fake->kernel, task_member(fake, fake->init_task, "tasks"),
                     task_member(fake, task, "tasks"));
    return task;
}

VirtAddr fake_thread(FakeTasks *fake, VirtAddr leader, const char *name)
{
    Reader reader = {.target = fake_target(fake->kernel)};
    VirtAddr signal = virt(reader_u64(&reader, task_member(fake, leader, "signal")));
    VirtAddr task = new_task(fake, ++fake->last_pid, name, signal);
    fake_task_set(fake, task, "tgid", reader_u32(&reader, task_member(fake, leader, "pid")));
    return task;
}

void fake_task_make_fifo(FakeTasks *fake, VirtAddr task, guint priority)
{
    fake_task_set(fake, task, "sched_class", fake->classes[TASK_CLASS_REALTIME].value);
    fake_task_set(fake, task, "policy", SCHED_FIFO);
    fake_task_set(fake, task, "rt_priority", priority);
}

void fake_task_wait(FakeTasks *fake, VirtAddr task, guint cpu, guint64 wait_ns)
{
    fake_task_set(fake, task, "__state", 0);
    fake_task_set(fake, task, "on_rq", 1);
    fake_task_set(fake, task, "on_cpu", 0);
    fake_task_set(fake, task, "cpu", cpu);
    fake_task_set(fake, task, "sched_info.last_queued", FAKE_NOW_NS - wait_ns);
}

void fake_task_run(FakeTasks *fake, VirtAddr task, guint cpu)
{
    fake_task_wait(fake, task, cpu, FAKE_NOW_NS);
    fake_task_set(fake, task, "on_cpu", 1);
    fake_set(fake->kernel, fake_runqueue(fake, cpu), "rq", "curr", task.value);
}

VirtAddr fake_task_weigh(FakeTasks *fake, VirtAddr task, guint64 weight, guint64 total)
{
    VirtAddr queue = fake_new(fake->kernel, "cfs_rq");
    fake_set(fake->kernel, queue, "cfs_rq", "load.weight", total);
    fake_task_set(fake, task, "se.load.weight", weight);
    fake_task_set(fake, task, "se.cfs_rq", queue.value);
    return queue;
}

VirtAddr fake_cgroup(FakeTasks *fake, VirtAddr parent, const char *name)
{
    FakeKernel *kernel = fake->kernel;
    VirtAddr cgroup = fake_new(kernel, "cgroup"), node = fake_new(kernel, "kernfs_node");
    fake_set(kernel, node, "kernfs_node", "name", fake_string(kernel, name).value);
    fake_set(kernel, cgroup, "cgroup", "kn", node.value);
    fake_set(kernel, cgroup, "cgroup", "self.parent", parent.value);
    fake_set(kernel, cgroup, "cgroup", "rstat_cpu",
             fake_new_percpu(kernel, "cgroup_rstat_cpu").value);
    fake_list_init(kernel, fake_member(kernel, cgroup, "cgroup", "self.children"));
    if (parent.value)
        fake_list_append(kernel, fake_member(kernel, parent, "cgroup", "self.children"),
                         fake_member(kernel, cgroup, "cgroup", "self.sibling"));
    return cgroup;
}

VirtAddr fake_runqueue(FakeTasks *fake, guint cpu)
{
    return fake_percpu(fake->kernel, fake->runqueues, cpu);
}

static void declare_symbols(FakeTasks *fake, guint cpu_count)
{
    FakeKernel *kernel = fake->kernel;
    fake->init_task = fake_symbol(kernel, "init_task", fake_field(kernel, "task_struct", "").size);
    fake->runqueues = fake_percpu_symbol(kernel, "runqueues", "rq");
    fake->forks = fake_symbol(kernel, "total_forks", 8);
    fake->flush_lock = fake_symbol(kernel, "cgroup_rstat_lock", 4);
    fake->panic_cpu = fake_symbol(kernel, "panic_cpu", 4);
    fake_symbol(kernel, "nr_threads", 4);
    fake->classes[TASK_CLASS_FAIR] = fake_symbol(kernel, "fair_sched_class", 8);
    fake->classes[TASK_CLASS_REALTIME] = fake_symbol(kernel, "rt_sched_class", 8);
    fake_write(kernel, fake->panic_cpu, &(gint32){-1}, 4);
    fake_write(kernel, fake_symbol(kernel, "__cpu_online_mask", 8),
               &(guint64){(1U << cpu_count) - 1}, 8);
}

FakeTasks *fake_tasks_new(guint cpu_count)
{
    FakeTasks *fake = test_keep(g_new0(FakeTasks, 1));
    FakeKernel *kernel = fake->kernel = fake_kernel_new(cpu_count);
    for (guint i = 0; i < G_N_ELEMENTS(structs); i++)
        fake_struct(kernel, structs[i][0], structs[i][1]);
    fake_enum(kernel, "cgroup_subsys_id", "cpuset_cgrp_id cpu_cgrp_id");
    declare_symbols(fake, cpu_count);
    fake_list_init(kernel, task_member(fake, fake->init_task, "tasks"));
    fake->root_cgroup = fake_cgroup(fake, virt(0), "");
    for (guint cpu = 0; cpu < cpu_count; cpu++) {
        VirtAddr idle = new_task(fake, 0, test_format("swapper/%u", cpu), virt(0));
        fake_set(kernel, fake_runqueue(fake, cpu), "rq", "idle", idle.value);
        fake_set(kernel, fake_runqueue(fake, cpu), "rq", "curr", idle.value);
        fake_set(kernel, fake_runqueue(fake, cpu), "rq", "clock", FAKE_NOW_NS);
        fake_set(kernel, fake_runqueue(fake, cpu), "rq", "clock_task", FAKE_NOW_NS);
    }
    return fake;
}

TaskReader *fake_task_reader(FakeTasks *fake)
{
    g_autoptr(GError) error = NULL;
    TaskReader *reader = task_reader_new(fake_target(fake->kernel), &error);
    assert_no_error(error);
    return test_keep(reader);
}
