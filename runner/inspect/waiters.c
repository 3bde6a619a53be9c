#include "runner/inspect/waiters.h"

#include "runner/inspect/stalls.h"

guint64 waiters_threshold_ns(const GuestView *guest)
{
    guint64 threshold_us = guest_view_notes(guest)->stall_after_us;
    if (!threshold_us || threshold_us > G_MAXUINT64 / 1000)
        threshold_us = STALL_AFTER_DEFAULT_US;
    return threshold_us * 1000;
}

gboolean waiters_have_stalled(GuestView *guest)
{
    const GArray *tasks = guest_view_tasks(guest, NULL);
    for (guint i = 0; i < tasks->len; i++)
        if (g_array_index(tasks, Task, i).wait_ns >= waiters_threshold_ns(guest))
            return TRUE;
    return FALSE;
}

static Waiter weigh(GuestView *guest, const Task *task, guint64 floor_ns)
{
    const Task *holder = guest_view_current(guest, task->cpu);
    const char *cgroup = guest_view_cgroup_name(guest, task->cgroup);
    Waiter waiter = {.task = task, .fair_share = 1, .is_work = cgroup && cgroup[0] != '/'};
    if (task->sched_class == TASK_CLASS_FAIR && holder && holder->sched_class == TASK_CLASS_FAIR)
        waiter.fair_share = task_reader_fair_share(guest_view_task_reader(guest), task);
    double counted_ns = (double)task->wait_ns * stalls_fair_weight(waiter.fair_share);
    waiter.excused = task->throttled || counted_ns < (double)floor_ns;
    return waiter;
}

static int most_telling_first(const void *a, const void *b)
{
    const Waiter *left = a, *right = b;
    if (left->excused != right->excused)
        return left->excused - right->excused;
    if (left->is_work != right->is_work)
        return right->is_work - left->is_work;
    return task_compare_waits(left->task, right->task);
}

GArray *waiters_find(GuestView *guest)
{
    const GArray *tasks = guest_view_tasks(guest, NULL);
    GArray *waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    gboolean stalled = waiters_have_stalled(guest);
    /* The first task to cross the threshold is often a kernel thread, with the workload just
     * behind. */
    guint64 floor_ns = waiters_threshold_ns(guest) / 2;
    const Task *longest = NULL;
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        if (stalled && task->wait_ns >= floor_ns)
            g_array_append_vals(waiters, (Waiter[]){weigh(guest, task, floor_ns)}, 1);
        if (task->wait_ns > (longest ? longest->wait_ns : 0) && !guest_view_is_ours(guest, task))
            longest = task;
    }
    if (!stalled && longest)
        g_array_append_vals(waiters, (Waiter[]){weigh(guest, longest, longest->wait_ns)}, 1);
    g_array_sort(waiters, most_telling_first);
    return waiters;
}
