/* The two monitors that only a hunt's runs have. */
#include "host/scx/queues.h"
#include "host/trace/operation_counts.h"
#include "runner/hunt/trial/private.h"
#include "runner/monitors/watch/watch.h"

static gboolean lookout_open(G_GNUC_UNUSED const RunView *run, void **state,
                             G_GNUC_UNUSED GError **error)
{
    *state = g_new0(Sighting, 1);
    return TRUE;
}

static void lookout_close(void *state)
{
    g_free(((Sighting *)state)->stall_place);
    g_free(state);
}

/* Which task stalls first varies from run to run, but where a bug leaves its victims does not. */
static char *place_of_stall(const RunView *run, const Task *task)
{
    const char *who = ledger_find_addr(run->ledger, task->cgroup) ? "workload" : "system";
    const Runqueue *rq = runqueues_find(watch_latest(run, NULL)->runqueues, task->cpu);
    const char *when = rq && rq->going_offline ? " at CPU hotplug" : "";
    g_autoptr(ScxView) scx =
        task->sched_class == TASK_CLASS_EXT ? scx_view_new(run->target, NULL) : NULL;
    ScxTask state;
    if (!scx || !scx_read_task(scx, task->addr, &state, NULL))
        return g_strdup_printf("%s task in %s class%s", who, task_class_name(task->sched_class),
                               when);
    return g_strdup_printf("%s task in %s queue%s", who,
                           state.in_queue ? scx_queue_kind_name(state.queue.kind) : "no", when);
}

/* The agent is real-time, and so is coldread's own loader. */
static gboolean loader_is_busy(const RunView *run)
{
    const Watch *watch = watch_latest(run, NULL);
    for (guint i = 0; watch && i < watch->runnable->len; i++) {
        const Task *task = &g_array_index(watch->runnable, Task, i);
        if (!task->kernel_thread && task->sched_class == TASK_CLASS_FAIR &&
            !ledger_find_addr(run->ledger, task->cgroup))
            return TRUE;
    }
    return FALSE;
}

static void lookout_failed(const RunView *run, void *state)
{
    Sighting *sighting = state;
    const Task *stalled = watch_stalled(run, watch_stall_after_us(run));
    if (stalled && !sighting->stall_place)
        sighting->stall_place = place_of_stall(run, stalled);
    if (sighting->has_failed)
        return;
    sighting->has_failed = TRUE;
    sighting->loader_is_busy = loader_is_busy(run);
    guint64 now_us = ledger_scenario_us(run->ledger);
    sighting->failed_at_us = now_us < run->end_us ? now_us : 0;
    sighting->onset_us = now_us - MIN(now_us, stalled ? stalled->wait_ns / 1000 : 0);
}

const Monitor lookout_monitor = {
    .name = "lookout",
    .open = lookout_open,
    .failed = lookout_failed,
    .close = lookout_close,
};

static gboolean operations_open(const RunView *run, void **state, G_GNUC_UNUSED GError **error)
{
    if (run->options->scheduler)
        *state = g_new0(GArray *, 1);
    return TRUE;
}

static void operations_close(void *state)
{
    g_clear_pointer((GArray **)state, g_array_unref);
    g_free(state);
}

static gboolean describe_counting(G_GNUC_UNUSED const RunView *run, G_GNUC_UNUSED void *state,
                                  HeadStartPlan *plan)
{
    g_string_append(plan->key, OPERATION_COUNTS_SYSCTL "\n");
    return TRUE;
}

static gboolean start_counting(const RunView *run, G_GNUC_UNUSED void *state, const void *kept,
                               GError **error)
{
    return kept || agent_write(run->agent, OPERATION_COUNTS_SYSCTL, "1", error);
}

static void *keep_counting(G_GNUC_UNUSED void *state)
{
    return g_strdup(OPERATION_COUNTS_SYSCTL);
}

static void operations_judge(const RunView *run, void *state)
{
    for (guint i = 0; i < run->scenario->steps->len; i++)
        if (((const Step *)run->scenario->steps->pdata[i])->kind == STEP_SCHEDULER_SWAP)
            return;
    g_autoptr(BpfView) view = run->target ? bpf_view_new(run->target, NULL) : NULL;
    *(GArray **)state = view ? operation_counts_read(view, NULL) : NULL;
}

const Monitor operations_monitor = {
    .name = "operations",
    .open = operations_open,
    .head_start = &(const HeadStart){.describe = describe_counting,
                                     .take = start_counting,
                                     .keep = keep_counting,
                                     .free_kept = g_free},
    .judge = operations_judge,
    .close = operations_close,
};
