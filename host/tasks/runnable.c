/* Every task is looked at, rather than each class's queues: a task that a scheduler has dropped,
 * or that is throttled, is in none of them. */
#include "host/tasks/runnable.h"

#include "host/tasks/task_layout.h"

#define PREFETCH_AHEAD 4

/* What the freeze before showed of a task. */
typedef struct {
    VirtAddr addr, cgroup;
    gint32 pid;
    guint64 runtime_ns;
    gboolean waiting;
    guint index; /* in the runnable Tasks, if it was waiting */
    guint64 waiting_since_ns;
    guint64 not_waiting_ns; /* when it was last seen asleep or on a CPU; or 0 */
} PreviousTask;

/* While these stand still, the same tasks exist. */
typedef struct {
    guint64 forks;
    guint32 threads;
} ForkCounts;

struct RunnableReader {
    TaskReader *tasks;
    VirtAddr forks, threads;
    ForkCounts fork_counts;
    gboolean list_is_good;
    GArray *known;               /* PreviousTask */
    GArray *runnable, *previous; /* Task */
    GArray *activity;
    gboolean activity_is_whole;
};

RunnableReader *runnable_reader_new(TaskReader *tasks)
{
    RunnableReader *reader = g_new0(RunnableReader, 1);
    reader->tasks = tasks;
    symbols_lookup(tasks->target->symbols, "total_forks", &reader->forks, NULL);
    symbols_lookup(tasks->target->symbols, "nr_threads", &reader->threads, NULL);
    reader->known = g_array_new(FALSE, FALSE, sizeof(PreviousTask));
    reader->runnable = g_array_new(FALSE, FALSE, sizeof(Task));
    reader->previous = g_array_new(FALSE, FALSE, sizeof(Task));
    reader->activity = g_array_new(FALSE, FALSE, sizeof(TaskActivity));
    return reader;
}

void runnable_reader_free(RunnableReader *reader)
{
    g_array_unref(reader->known);
    g_array_unref(reader->runnable);
    g_array_unref(reader->previous);
    g_array_unref(reader->activity);
    g_free(reader);
}

static gboolean task_set_changed(RunnableReader *reader)
{
    g_auto(Reader) guest = {.target = reader->tasks->target};
    ForkCounts before = reader->fork_counts;
    reader->fork_counts.forks = reader_u64(&guest, reader->forks);
    reader->fork_counts.threads = reader_u32(&guest, reader->threads);
    return guest.error || before.forks != reader->fork_counts.forks ||
           before.threads != reader->fork_counts.threads;
}

static gboolean list_again(RunnableReader *reader, GError **error)
{
    g_auto(Reader) guest = {.target = reader->tasks->target};
    g_autoptr(GArray) addrs = task_reader_list(reader->tasks, &guest.error);
    g_autoptr(GArray) old = reader->known;
    g_autoptr(GHashTable) by_addr = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < old->len; i++)
        g_hash_table_add(by_addr, &g_array_index(old, PreviousTask, i));

    reader->known = g_array_sized_new(FALSE, FALSE, sizeof(PreviousTask), addrs->len);
    for (guint i = 0; i < addrs->len; i++) {
        PreviousTask known = {.addr = g_array_index(addrs, VirtAddr, i)};
        known.pid = reader_int(&guest, known.addr, reader->tasks->layout.pid);
        const PreviousTask *before = g_hash_table_lookup(by_addr, &known);
        g_array_append_vals(reader->known, before && before->pid == known.pid ? before : &known, 1);
    }
    return reader_check(&guest, error);
}

/* @before is the task as it waited at the last freeze, or NULL. */
static void read_queued(RunnableReader *reader, Reader *guest, const PreviousTask *known,
                        const Task *before, guint64 now_ns, Task *task)
{
    TaskReader *tasks = reader->tasks;
    if (before && before->runtime_ns == known->runtime_ns &&
        !reader_uint(guest, known->addr, tasks->layout.on_cpu)) {
        *task = *before;
        task_reader_refresh(tasks, guest, task);
    } else if (!guest->error && task_reader_read(tasks, known->addr, now_ns, task, &guest->error) &&
               task->pid != known->pid) {
        reader_fail(guest, HOST_ERROR_CORRUPT, "task %d has become task %d", known->pid, task->pid);
    }
    /* One that has not been on a CPU since is in the same wait, wherever it has been moved. */
    if (before && task->switches == before->switches && !task->running &&
        now_ns > known->waiting_since_ns)
        task->wait_ns = MAX(task->wait_ns, now_ns - known->waiting_since_ns);
    /* A task that wakes while its dequeue is delayed can keep a stamp from before its sleep. */
    if (known->not_waiting_ns && now_ns >= known->not_waiting_ns)
        task->wait_ns = MIN(task->wait_ns, now_ns - known->not_waiting_ns);
}

static void look_at(RunnableReader *reader, Reader *guest, PreviousTask *known, guint64 now_ns)
{
    const TaskLayout *layout = &reader->tasks->layout;
    const Task *before =
        known->waiting ? &g_array_index(reader->previous, Task, known->index) : NULL;
    known->waiting = FALSE;
    guint64 runtime_ns = reader_uint(guest, known->addr, layout->runtime);
    if (runtime_ns != known->runtime_ns) {
        TaskActivity activity = {.cgroup = task_reader_cgroup(reader->tasks, guest, known->addr),
                                 .ran_ns = runtime_ns - known->runtime_ns};
        if (activity.cgroup.value != known->cgroup.value)
            reader->activity_is_whole = FALSE;
        g_array_append_val(reader->activity, activity);
        known->cgroup = activity.cgroup;
        known->runtime_ns = runtime_ns;
    }

    Task task = {0};
    if (reader_uint(guest, known->addr, layout->on_rq))
        read_queued(reader, guest, known, before, now_ns, &task);
    if (guest->error)
        return;
    known->waiting = task_is_waiting(&task);
    if (!known->waiting)
        known->not_waiting_ns = now_ns;
    if (!task.runnable)
        return;
    known->waiting_since_ns = now_ns - task.wait_ns;
    known->index = reader->runnable->len;
    g_array_append_val(reader->runnable, task);
}

static void prefetch(const RunnableReader *reader, guint index)
{
    if (index >= reader->known->len)
        return;
    const PreviousTask *known = &g_array_index(reader->known, PreviousTask, index);
    const TaskReader *tasks = reader->tasks;
    address_space_prefetch(tasks->target->space, field_addr(known->addr, tasks->layout.runtime), 1);
    address_space_prefetch(tasks->target->space, field_addr(known->addr, tasks->layout.on_rq), 1);
    if (known->waiting)
        task_reader_prefetch(tasks, known->addr);
}

static gboolean look_at_all(RunnableReader *reader, guint64 now_ns, GError **error)
{
    g_auto(Reader) guest = {.target = reader->tasks->target};
    GArray *spare = reader->previous;
    reader->previous = reader->runnable;
    reader->runnable = g_array_set_size(spare, 0);
    g_array_set_size(reader->activity, 0);
    /* After a failure it goes on, so that no task keeps an index into an older array. */
    for (guint i = 0; i < reader->known->len; i++) {
        prefetch(reader, i + PREFETCH_AHEAD);
        look_at(reader, &guest, &g_array_index(reader->known, PreviousTask, i), now_ns);
    }
    return reader_check(&guest, error);
}

const GArray *runnable_reader_read(RunnableReader *reader, guint64 now_ns, GError **error)
{
    reader->activity_is_whole = !task_set_changed(reader) && reader->list_is_good;
    /* The kernel counts a task out before it unlinks it, so the old list may hold a freed one. */
    if (reader->activity_is_whole && look_at_all(reader, now_ns, NULL))
        return reader->runnable;
    reader->activity_is_whole = FALSE;
    reader->list_is_good = list_again(reader, error) && look_at_all(reader, now_ns, error);
    return reader->list_is_good ? reader->runnable : NULL;
}

const GArray *runnable_reader_activity(const RunnableReader *reader)
{
    return reader->activity_is_whole ? reader->activity : NULL;
}
