#include "runner/inspect/guest_view.h"

#include "runner/base/error.h"

/* Each part is read when it is first asked for. */
struct GuestView {
    Target *target;
    GArray *registers;
    SnapshotNotes notes;
    RunqueueReader *runqueue_reader;
    const GArray *runqueues;
    GError *runqueues_error;
    TaskReader *task_reader;
    GArray *tasks;
    GError *tasks_error;
    const Task **current; /* by CPU */
    ScxView *scx;
    Symbolizer *symbolizer;
    StackReader *stack_reader;
    GHashTable *cgroup_names; /* by address */
};

GuestView *guest_view_new(Target *target, const GArray *registers, const SnapshotNotes *notes)
{
    GuestView *guest = g_new0(GuestView, 1);
    guest->target = target;
    guest->registers = g_array_new(FALSE, FALSE, sizeof(CpuRegisters));
    if (registers)
        g_array_append_vals(guest->registers, registers->data, registers->len);
    if (notes)
        snapshot_notes_copy(notes, &guest->notes);
    guest->cgroup_names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    return guest;
}

void guest_view_free(GuestView *guest)
{
    g_hash_table_unref(guest->cgroup_names);
    g_clear_pointer(&guest->stack_reader, stack_reader_free);
    g_clear_pointer(&guest->symbolizer, symbolizer_free);
    g_clear_pointer(&guest->scx, scx_view_free);
    g_free(guest->current);
    g_clear_error(&guest->tasks_error);
    g_clear_pointer(&guest->tasks, g_array_unref);
    g_clear_pointer(&guest->task_reader, task_reader_free);
    g_clear_error(&guest->runqueues_error);
    g_clear_pointer(&guest->runqueue_reader, runqueue_reader_free);
    snapshot_notes_clear(&guest->notes);
    g_array_unref(guest->registers);
    g_free(guest);
}

Target *guest_view_target(const GuestView *guest)
{
    return guest->target;
}

const SnapshotNotes *guest_view_notes(const GuestView *guest)
{
    return &guest->notes;
}

const CpuRegisters *guest_view_registers(const GuestView *guest, guint cpu)
{
    return cpu < guest->registers->len ? &g_array_index(guest->registers, CpuRegisters, cpu) : NULL;
}

const GArray *guest_view_runqueues(GuestView *guest, GError **error)
{
    if (!guest->runqueues && !guest->runqueues_error) {
        guest->runqueue_reader = runqueue_reader_new(guest->target, &guest->runqueues_error);
        if (guest->runqueue_reader)
            guest->runqueues =
                runqueue_reader_read(guest->runqueue_reader, &guest->runqueues_error);
    }
    if (!guest->runqueues)
        g_propagate_error(error, g_error_copy(guest->runqueues_error));
    return guest->runqueues;
}

guint64 guest_view_clock_ns(GuestView *guest)
{
    const GArray *runqueues = guest_view_runqueues(guest, NULL);
    return MAX(guest->notes.clock_ns, runqueues ? runqueues_clock_ns(runqueues) : 0);
}

const GArray *guest_view_tasks(GuestView *guest, GError **error)
{
    if (!guest->tasks && !guest->tasks_error) {
        guest->task_reader = task_reader_new(guest->target, &guest->tasks_error);
        if (guest->task_reader)
            guest->tasks = task_reader_all(guest->task_reader, guest_view_clock_ns(guest),
                                           &guest->tasks_error);
        if (guest->tasks && guest->runqueues)
            tasks_settle_switches(guest->tasks, guest->runqueues);
    }
    if (guest->tasks && (guest->tasks->len || !guest->tasks_error))
        return guest->tasks;
    g_propagate_error(error, g_error_copy(guest->tasks_error));
    return NULL;
}

const Task *guest_view_find_task(GuestView *guest, const char *argument, GError **error)
{
    gint64 pid;
    if (!argument || !g_ascii_string_to_signed(argument, 10, 0, G_MAXINT32, &pid, NULL)) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "\"%s\" is not a pid; `tasks` lists them", argument ? argument : "");
        return NULL;
    }
    const GArray *tasks = guest_view_tasks(guest, error);
    const Task *task = tasks ? tasks_find(tasks, (gint32)pid) : NULL;
    if (tasks && !task)
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE, "there is no task %s; %s", argument,
                    pid ? "`tasks` lists them" : "`cpus` shows the idle tasks");
    return task;
}

const Task *guest_view_current(GuestView *guest, guint cpu)
{
    const GArray *tasks = guest_view_tasks(guest, NULL);
    if (!guest->current) {
        guest->current = g_new0(const Task *, guest->target->cpu_count);
        for (guint i = 0; tasks && i < tasks->len; i++) {
            const Task *task = &g_array_index(tasks, Task, i);
            if (task->running)
                guest->current[task->cpu] = task;
        }
    }
    return cpu < guest->target->cpu_count ? guest->current[cpu] : NULL;
}

gboolean guest_view_is_ours(GuestView *guest, const Task *task)
{
    return g_str_has_prefix(task->name, "coldread-") &&
           g_strcmp0(guest_view_cgroup_name(guest, task->cgroup), "/") == 0;
}

const char *guest_view_tasks_damage(GuestView *guest)
{
    return guest_view_tasks(guest, NULL) && guest->tasks_error ? guest->tasks_error->message : NULL;
}

TaskReader *guest_view_task_reader(GuestView *guest)
{
    return guest_view_tasks(guest, NULL) ? guest->task_reader : NULL;
}

void guest_view_adopt_waits(GuestView *guest, const GArray *runnable)
{
    if (!guest_view_tasks(guest, NULL))
        return;
    g_autoptr(GHashTable) by_addr = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < runnable->len; i++) {
        Task *task = &g_array_index(runnable, Task, i);
        g_hash_table_insert(by_addr, &task->addr.value, task);
    }
    for (guint i = 0; i < guest->tasks->len; i++) {
        Task *task = &g_array_index(guest->tasks, Task, i);
        const Task *watched = g_hash_table_lookup(by_addr, &task->addr.value);
        if (watched && task_is_waiting(task) && watched->switches == task->switches)
            task->wait_ns = watched->wait_ns;
    }
}

const char *guest_view_cgroup_name(GuestView *guest, VirtAddr cgroup)
{
    char *name = g_hash_table_lookup(guest->cgroup_names, &cgroup.value);
    if (name || !guest_view_task_reader(guest))
        return name;
    g_autofree char *path = task_reader_cgroup_path(guest->task_reader, cgroup, NULL);
    if (!path)
        return NULL;
    const char *below = guest->notes.root ? cgroup_path_below(path, guest->notes.root) : NULL;
    name = g_strdup(below ? below : path);
    g_hash_table_insert(guest->cgroup_names, g_memdup2(&cgroup.value, sizeof cgroup.value), name);
    return name;
}

Symbolizer *guest_view_symbolizer(GuestView *guest)
{
    if (!guest->symbolizer)
        guest->symbolizer = symbolizer_new(guest->target);
    return guest->symbolizer;
}

ScxView *guest_view_scx(GuestView *guest)
{
    if (!guest->scx)
        guest->scx = scx_view_new(guest->target, NULL);
    return guest->scx;
}

gboolean guest_view_scx_task(GuestView *guest, const Task *task, ScxTask *out)
{
    return task->sched_class == TASK_CLASS_EXT && guest_view_scx(guest) &&
           scx_read_task(guest->scx, task->addr, out, NULL);
}

Stack *guest_view_stack(GuestView *guest, const Task *task, GError **error)
{
    if (!guest->stack_reader)
        guest->stack_reader = stack_reader_new(guest->target, guest_view_symbolizer(guest), error);
    if (!guest->stack_reader)
        return NULL;
    if (task->leaving_cpu)
        return host_fail_null(error, HOST_ERROR_MISSING,
                              "CPU %u is switching away from it; `cpus` has that CPU's stack",
                              task->cpu);
    if (!task->running)
        return stack_reader_task(guest->stack_reader, task->addr);
    const CpuRegisters *registers = guest_view_registers(guest, task->cpu);
    if (registers)
        return stack_reader_cpu(guest->stack_reader, registers);
    g_set_error(error, HOST_ERROR, HOST_ERROR_MISSING,
                "it is running on CPU %u, whose registers were not read", task->cpu);
    return NULL;
}

gboolean guest_view_save(const GuestView *guest, const char *path, GError **error)
{
    return snapshot_write(path, guest->target, guest->registers, &guest->notes, error);
}
