#include "host/tasks/task_layout.h"

#include "host/psi/cgroups.h"

#include <string.h>

/* Macros of include/linux/sched.h, which BTF does not carry. */
#define STATE_REPORTED 0x7f
#define STATE_IDLE 0x402
#define STATE_RTLOCK_WAIT 0x1000
#define STATE_FROZEN 0x8000
#define FLAG_KERNEL_THREAD 0x00200000
#define PRIORITY_OF_NICE_0 120

#define CGROUP_NAME_MAX 255

static const FieldSpec task_fields[] = {
    REQUIRED(TaskLayout, pid, "task_struct", "pid"),
    REQUIRED(TaskLayout, tgid, "task_struct", "tgid"),
    REQUIRED(TaskLayout, name, "task_struct", "comm"),
    REQUIRED(TaskLayout, state, "task_struct", "__state", "state"),
    OPTIONAL(TaskLayout, exit_state, "task_struct", "exit_state"),
    OPTIONAL(TaskLayout, flags, "task_struct", "flags"),
    OPTIONAL(TaskLayout, frozen, "task_struct", "frozen"),
    REQUIRED(TaskLayout, tasks, "task_struct", "tasks"),
    REQUIRED(TaskLayout, signal, "task_struct", "signal"),
    REQUIRED(TaskLayout, thread_head, "signal_struct", "thread_head"),
    REQUIRED(TaskLayout, thread_node, "task_struct", "thread_node"),
    REQUIRED(TaskLayout, css_set, "task_struct", "cgroups"),
    REQUIRED(TaskLayout, css_set_cgroup, "css_set", "dfl_cgrp"),
    REQUIRED(TaskLayout, cgroup_parent, "cgroup", "self.parent"),
    REQUIRED(TaskLayout, cgroup_self, "cgroup", "self"),
    REQUIRED(TaskLayout, cgroup_node, "cgroup", "kn"),
    REQUIRED(TaskLayout, node_name, "kernfs_node", "name"),
    REQUIRED(TaskLayout, sched_class, "task_struct", "sched_class"),
    REQUIRED(TaskLayout, policy, "task_struct", "policy"),
    REQUIRED(TaskLayout, static_prio, "task_struct", "static_prio"),
    REQUIRED(TaskLayout, rt_priority, "task_struct", "rt_priority"),
    OPTIONAL(TaskLayout, cpu, "task_struct", "thread_info.cpu", "cpu"),
    REQUIRED(TaskLayout, allowed, "task_struct", "cpus_mask", "cpus_allowed"),
    REQUIRED(TaskLayout, on_rq, "task_struct", "on_rq"),
    REQUIRED(TaskLayout, on_cpu, "task_struct", "on_cpu"),
    OPTIONAL(TaskLayout, delayed, "task_struct", "se.sched_delayed"),
    REQUIRED(TaskLayout, runtime, "task_struct", "se.sum_exec_runtime"),
    REQUIRED(TaskLayout, last_ran, "task_struct", "se.exec_start"),
    OPTIONAL(TaskLayout, last_queued, "task_struct", "sched_info.last_queued"),
    OPTIONAL(TaskLayout, runnable_at, "task_struct", "scx.runnable_at"),
    REQUIRED(TaskLayout, voluntary_switches, "task_struct", "nvcsw"),
    REQUIRED(TaskLayout, forced_switches, "task_struct", "nivcsw"),
    REQUIRED(TaskLayout, entity, "task_struct", "se"),
    OPTIONAL(TaskLayout, entity_weight, "sched_entity", "load.weight"),
    OPTIONAL(TaskLayout, entity_parent, "sched_entity", "parent"),
    OPTIONAL(TaskLayout, entity_queue, "sched_entity", "cfs_rq"),
    OPTIONAL(TaskLayout, queue_weight, "cfs_rq", "load.weight"),
    OPTIONAL(TaskLayout, throttle_count, "cfs_rq", "throttle_count"),
    OPTIONAL(TaskLayout, deadline_throttled, "task_struct", "dl.dl_throttled"),
    OPTIONAL(TaskLayout, rt_throttled, "rq", "rt.rt_throttled"),
    OPTIONAL(TaskLayout, rq_clock, "rq", "clock"),
    OPTIONAL(TaskLayout, rq_task_clock, "rq", "clock_task"),
    OPTIONAL(TaskLayout, rq_fair, "rq", "cfs"),
};

static const struct {
    const char *name, *symbol;
} classes[] = {
    [TASK_CLASS_STOP] = {.name = "stop", .symbol = "stop_sched_class"},
    [TASK_CLASS_DEADLINE] = {.name = "deadline", .symbol = "dl_sched_class"},
    [TASK_CLASS_REALTIME] = {.name = "rt", .symbol = "rt_sched_class"},
    [TASK_CLASS_FAIR] = {.name = "fair", .symbol = "fair_sched_class"},
    [TASK_CLASS_EXT] = {.name = "ext", .symbol = "ext_sched_class"},
    [TASK_CLASS_IDLE] = {.name = "idle", .symbol = "idle_sched_class"},
    [TASK_CLASS_UNKNOWN] = {.name = "unknown", .symbol = NULL},
};

const char *task_class_name(TaskClass sched_class)
{
    return classes[sched_class].name;
}

const char *task_policy_name(guint policy)
{
    static const char *const names[] = {"normal", "fifo", "rr",       "batch",
                                        NULL,     "idle", "deadline", "ext"};
    return policy < G_N_ELEMENTS(names) && names[policy] ? names[policy] : "unknown";
}

TaskReader *task_reader_new(Target *target, GError **error)
{
    if (target->cpu_count > CPU_MASK_MAX)
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "tasks cannot be read on more than %d CPUs", CPU_MASK_MAX);
    g_autoptr(TaskReader) tasks = g_new0(TaskReader, 1);
    tasks->target = target;
    if (!LAYOUT_RESOLVE(target->types, task_fields, &tasks->layout, error) ||
        !symbols_lookup(target->symbols, "init_task", &tasks->init_task, error) ||
        !symbols_lookup(target->symbols, "runqueues", &tasks->runqueues, error))
        return NULL;
    symbols_lookup(target->symbols, "jiffies_64", &tasks->jiffies, NULL);
    for (guint i = 0; i < TASK_CLASS_UNKNOWN; i++)
        symbols_lookup(target->symbols, classes[i].symbol, &tasks->classes[i], NULL);
    return g_steal_pointer(&tasks);
}

void task_reader_free(TaskReader *reader)
{
    g_free(reader);
}

const char *task_reader_caveat(const TaskReader *reader)
{
    if (reader->layout.last_queued.present)
        return NULL;
    return "the kernel was built without CONFIG_SCHED_INFO, so a wait counts only from the first "
           "freeze that saw it";
}

static char state_letter(guint64 state, guint64 exit_state)
{
    if ((state & STATE_IDLE) == STATE_IDLE)
        return 'I';
    if (state & (STATE_RTLOCK_WAIT | STATE_FROZEN))
        return 'D';
    guint reported = (state | exit_state) & STATE_REPORTED;
    return "RSDTtXZP"[reported ? g_bit_storage(reported) : 0];
}

static VirtAddr runqueue_of(const TaskReader *tasks, const Task *task)
{
    return target_percpu(tasks->target, tasks->runqueues, task->cpu);
}

static gboolean is_throttled(const TaskReader *tasks, Reader *reader, const Task *task)
{
    const TaskLayout *layout = &tasks->layout;
    if (task->sched_class == TASK_CLASS_DEADLINE)
        return reader_uint(reader, task->addr, layout->deadline_throttled) != 0;
    if (task->sched_class == TASK_CLASS_REALTIME)
        return reader_uint(reader, runqueue_of(tasks, task), layout->rt_throttled) != 0;
    if (task->sched_class != TASK_CLASS_FAIR || !layout->throttle_count.present)
        return FALSE;
    VirtAddr entity = field_addr(task->addr, layout->entity);
    VirtAddr queue = reader_pointer(reader, entity, layout->entity_queue);
    return queue.value && reader_uint(reader, queue, layout->throttle_count) != 0;
}

/* sched_ext keeps a time of its own for its watchdog, in jiffies. */
static guint64 read_ext_wait(const TaskReader *tasks, Reader *reader, const Task *task)
{
    if (task->sched_class != TASK_CLASS_EXT || !tasks->layout.runnable_at.present ||
        !tasks->jiffies.value)
        return 0;
    guint64 now = reader_u64(reader, tasks->jiffies);
    guint64 since = reader_uint(reader, task->addr, tasks->layout.runnable_at);
    return now > since ? (now - since) * (1000000000 / tasks->target->facts.hz) : 0;
}

/* sched_info is kept whether or not schedstats are on. */
static guint64 read_wait(const TaskReader *tasks, Reader *reader, const Task *task, guint64 now_ns)
{
    const TaskLayout *layout = &tasks->layout;
    if (!layout->last_queued.present)
        return read_ext_wait(tasks, reader, task);

    guint64 queued_ns = reader_uint(reader, task->addr, layout->last_queued);
    guint64 ran_ns = reader_uint(reader, task->addr, layout->last_ran);
    if (!queued_ns && !ran_ns)
        return 0;
    if (!queued_ns) {
        /* A task preempted on its way to sleep is not stamped. When it last ran is on the task
         * clock, which leaves out interrupts and stolen time. */
        VirtAddr rq = runqueue_of(tasks, task);
        ran_ns += reader_uint(reader, rq, layout->rq_clock) -
                  reader_uint(reader, rq, layout->rq_task_clock);
    }
    /* A task woken before it had left its CPU runs on with the stamp of that wake-up. */
    guint64 since_ns = MAX(queued_ns, ran_ns);
    return now_ns > since_ns ? now_ns - since_ns : 0;
}

VirtAddr task_reader_cgroup(const TaskReader *tasks, Reader *reader, VirtAddr task)
{
    VirtAddr set = reader_pointer(reader, task, tasks->layout.css_set);
    return set.value ? reader_pointer(reader, set, tasks->layout.css_set_cgroup) : set;
}

void task_reader_refresh(const TaskReader *tasks, Reader *reader, Task *task)
{
    const TaskLayout *layout = &tasks->layout;
    VirtAddr addr = task->addr;
    task->cgroup = task_reader_cgroup(tasks, reader, addr);
    guint64 class_addr = reader_uint(reader, addr, layout->sched_class);
    task->sched_class = class_addr ? TASK_CLASS_STOP : TASK_CLASS_UNKNOWN;
    while (task->sched_class < TASK_CLASS_UNKNOWN &&
           tasks->classes[task->sched_class].value != class_addr)
        task->sched_class++;
    task->policy = reader_uint(reader, addr, layout->policy);
    task->nice = (int)(reader_uint(reader, addr, layout->static_prio) & 0xff) - PRIORITY_OF_NICE_0;
    task->rt_priority = reader_uint(reader, addr, layout->rt_priority);

    guint count = tasks->target->cpu_count;
    guint words = (count + 63) / 64;
    reader_bytes(reader, field_addr(addr, layout->allowed), task->allowed.words,
                 words * sizeof(guint64));
    /* A mask that was never narrowed has bits for CPUs that cannot exist. */
    if (count % 64)
        task->allowed.words[words - 1] &= (G_GUINT64_CONSTANT(1) << count % 64) - 1;

    task->cpu = reader_uint(reader, addr, layout->cpu);
    if (task->cpu >= tasks->target->cpu_count)
        reader_fail(reader, HOST_ERROR_CORRUPT, "it claims to be on CPU %u", task->cpu);
    else if (task_is_waiting(task))
        task->throttled = is_throttled(tasks, reader, task);
}

/* What changes only when it runs, wakes or sleeps. */
static void read_activity(const TaskReader *tasks, Reader *reader, Task *task)
{
    const TaskLayout *layout = &tasks->layout;
    VirtAddr addr = task->addr;
    task->pid = reader_int(reader, addr, layout->pid);
    task->tgid = reader_int(reader, addr, layout->tgid);
    reader_bytes(reader, field_addr(addr, layout->name), task->name,
                 MIN(layout->name.size, sizeof task->name - 1));
    task->kernel_thread = (reader_uint(reader, addr, layout->flags) & FLAG_KERNEL_THREAD) != 0;
    task->state = state_letter(reader_uint(reader, addr, layout->state),
                               reader_uint(reader, addr, layout->exit_state));
    task->running = reader_uint(reader, addr, layout->on_cpu) != 0;
    task->runnable =
        reader_uint(reader, addr, layout->on_rq) && !reader_uint(reader, addr, layout->delayed);
    task->frozen = reader_uint(reader, addr, layout->frozen) != 0;
    task->runtime_ns = reader_uint(reader, addr, layout->runtime);
    task->switches = reader_uint(reader, addr, layout->voluntary_switches) +
                     reader_uint(reader, addr, layout->forced_switches);
}

gboolean task_reader_read(TaskReader *reader, VirtAddr addr, guint64 now_ns, Task *out,
                          GError **error)
{
    g_auto(Reader) guest = {.target = reader->target};
    *out = (Task){.addr = addr};
    read_activity(reader, &guest, out);
    task_reader_refresh(reader, &guest, out);
    if (task_is_waiting(out) && !guest.error)
        out->wait_ns = read_wait(reader, &guest, out, now_ns);
    g_prefix_error(&guest.error, "the task at " ADDR_FORMAT ": ", addr.value);
    return reader_check(&guest, error);
}

void task_reader_prefetch(const TaskReader *tasks, VirtAddr task)
{
    const TaskLayout *layout = &tasks->layout;
    const Field *fields[] = {&layout->cpu, &layout->css_set, &layout->sched_class,
                             &layout->allowed};
    for (guint i = 0; i < G_N_ELEMENTS(fields); i++)
        address_space_prefetch(tasks->target->space, field_addr(task, *fields[i]), 1);
}

double task_reader_fair_share(TaskReader *reader, const Task *task)
{
    const TaskLayout *layout = &reader->layout;
    g_auto(Reader) guest = {.target = reader->target};
    double share = 1;
    VirtAddr entity = field_addr(task->addr, layout->entity);
    for (guint depth = 0; entity.value && depth <= CGROUP_DEPTH_MAX; depth++) {
        VirtAddr queue = layout->entity_queue.present
                             ? reader_pointer(&guest, entity, layout->entity_queue)
                             : field_addr(runqueue_of(reader, task), layout->rq_fair);
        guint64 weight = reader_uint(&guest, entity, layout->entity_weight);
        guint64 total = reader_uint(&guest, queue, layout->queue_weight);
        if (weight < total)
            share *= (double)weight / (double)total;
        entity = reader_pointer(&guest, entity, layout->entity_parent);
    }
    return guest.error ? 1 : share;
}

char *task_reader_cgroup_path(TaskReader *reader, VirtAddr cgroup, GError **error)
{
    const TaskLayout *layout = &reader->layout;
    g_auto(Reader) guest = {.target = reader->target};
    g_autoptr(GString) path = g_string_new(NULL);
    for (guint depth = 0; !guest.error; depth++) {
        VirtAddr parent = reader_pointer(&guest, cgroup, layout->cgroup_parent);
        if (!parent.value)
            break;
        if (depth == CGROUP_DEPTH_MAX)
            reader_fail(&guest, HOST_ERROR_CORRUPT, "a cgroup has over %u ancestors", depth);
        VirtAddr node = reader_pointer(&guest, cgroup, layout->cgroup_node);
        g_autofree char *name =
            reader_string(&guest, reader_pointer(&guest, node, layout->node_name), CGROUP_NAME_MAX);
        g_string_prepend_c(g_string_prepend(path, name ? name : ""), '/');
        cgroup = field_container(parent, layout->cgroup_self);
    }
    return reader_check(&guest, error) ? g_strdup(path->len ? path->str : "/") : NULL;
}

const char *cgroup_path_below(const char *path, const char *root)
{
    path += strspn(path, "/");
    if (!g_str_has_prefix(path, root))
        return NULL;
    const char *rest = path + strlen(root);
    if (!*rest)
        return ".";
    if (!*root)
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

int task_compare_waits(const void *a, const void *b)
{
    const Task *left = a, *right = b;
    if (left->wait_ns != right->wait_ns)
        return left->wait_ns > right->wait_ns ? -1 : 1;
    return right->runnable - left->runnable;
}

void tasks_settle_switches(GArray *tasks, const GArray *runqueues)
{
    for (guint i = 0; i < tasks->len; i++) {
        Task *task = &g_array_index(tasks, Task, i);
        gboolean is_current =
            task->addr.value == g_array_index(runqueues, Runqueue, task->cpu).current.value;
        task->leaving_cpu = task->running && !is_current;
        task->running = is_current;
        if (is_current)
            task->wait_ns = 0;
    }
}
