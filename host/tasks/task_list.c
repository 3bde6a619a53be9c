/* The walk of the kernel's lists of processes and threads. */
#include "host/tasks/task_layout.h"

/* Moves @reader's failure to @first, unless that holds an earlier one. */
static void keep_first_failure(Reader *reader, GError **first)
{
    if (!*first)
        *first = g_steal_pointer(&reader->error);
    reader_clear(reader);
}

GArray *task_reader_list(TaskReader *tasks, GError **error)
{
    const TaskLayout *layout = &tasks->layout;
    g_auto(Reader) reader = {.target = tasks->target};
    GError *failure = NULL;
    GArray *all = g_array_new(FALSE, FALSE, sizeof(VirtAddr));
    g_autoptr(GArray) leaders = reader_list(&reader, field_addr(tasks->init_task, layout->tasks),
                                            layout->tasks, TASK_WALK_MAX);
    keep_first_failure(&reader, &failure);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < leaders->len && all->len < TASK_WALK_MAX; i++) {
        VirtAddr *leader = &g_array_index(leaders, VirtAddr, i);
        if (!g_hash_table_add(seen, &leader->value))
            break;
        VirtAddr signal = reader_pointer(&reader, *leader, layout->signal);
        g_autoptr(GArray) threads = reader_list(&reader, field_addr(signal, layout->thread_head),
                                                layout->thread_node, TASK_WALK_MAX - all->len);
        if (reader.error)
            g_array_append_val(all, *leader);
        else
            g_array_append_vals(all, threads->data, threads->len);
        keep_first_failure(&reader, &failure);
    }
    if (failure)
        g_propagate_prefixed_error(error, failure, "the list of tasks: ");
    return all;
}

VirtAddr task_reader_find(TaskReader *reader, gint32 pid, GError **error)
{
    g_autoptr(GError) damage = NULL;
    g_autoptr(GArray) addrs = task_reader_list(reader, &damage);
    for (guint i = 0; i < addrs->len; i++) {
        g_auto(Reader) guest = {.target = reader->target};
        VirtAddr addr = g_array_index(addrs, VirtAddr, i);
        if (reader_int(&guest, addr, reader->layout.pid) == pid && !guest.error)
            return addr;
        keep_first_failure(&guest, &damage);
    }
    if (damage)
        g_propagate_error(error, g_steal_pointer(&damage));
    return virt(0);
}

static int compare_pids(const void *a, const void *b)
{
    const Task *left = a, *right = b;
    return (left->pid > right->pid) - (left->pid < right->pid);
}

GArray *task_reader_all(TaskReader *reader, guint64 now_ns, GError **error)
{
    GError *failure = NULL;
    g_autoptr(GArray) addrs = task_reader_list(reader, &failure);
    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(Task), addrs->len);
    for (guint i = 0; i < addrs->len; i++) {
        Task task;
        if (task_reader_read(reader, g_array_index(addrs, VirtAddr, i), now_ns, &task,
                             failure ? NULL : &failure))
            g_array_append_val(all, task);
    }
    g_array_sort(all, compare_pids);
    if (failure)
        g_propagate_error(error, failure);
    return all;
}

const Task *tasks_find(const GArray *tasks, gint32 pid)
{
    for (guint i = 0; i < tasks->len; i++)
        if (g_array_index(tasks, Task, i).pid == pid)
            return &g_array_index(tasks, Task, i);
    return NULL;
}
