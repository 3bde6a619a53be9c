/* cpuset-isolation: tasks run only inside their cpusets, and no other task of the workload runs on
 * the CPUs of a cgroup that the expectation names. The figure counts the tasks seen to do so. */
#include "runner/monitors/verdict/judge.h"

#include <math.h>

typedef struct {
    Judge judge;
    gboolean confined; /* some task was seen that had a CPU to keep off */
} IsolationJudge;

static gboolean isolation_open(Judge *judge, G_GNUC_UNUSED const RunView *run, GError **error)
{
    return judge_set_max(judge, FIGURE_NUMBER, 0, error);
}

static gboolean check_escape(IsolationJudge *self, const Observation *observed, const Task *task,
                             const Subject *subject)
{
    CpuMask cpus = intent_cpus(observed->intent, subject->path);

    self->confined |= cpu_mask_count(&cpus) < vm_shape_cpus(&observed->run->scenario->shape);
    if (cpu_mask_has(&cpus, task->cpu))
        return FALSE;
    g_autofree char *text = cpu_mask_text(&cpus);
    judge_blame(&self->judge, task, subject, "ran on CPU %u, outside its cpuset of %s", task->cpu,
                text);
    return TRUE;
}

typedef struct {
    const char *path;
    CpuMask cpus;
} CpusetOwner;

static gboolean check_intrusion(IsolationJudge *self, const GArray *owners, const Task *task,
                                const Subject *subject)
{
    for (guint i = 0; i < owners->len; i++) {
        const CpusetOwner *owner = &g_array_index(owners, CpusetOwner, i);
        if (cgroup_path_is_within(subject->path, owner->path))
            continue;
        self->confined = TRUE;
        if (cpu_mask_has(&owner->cpus, task->cpu)) {
            judge_blame(&self->judge, task, subject, "ran on CPU %u, which belongs to %s",
                        task->cpu, owner->path);
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean isolation_read(Judge *judge, const Observation *observed)
{
    IsolationJudge *self = (IsolationJudge *)judge;
    const GArray *tasks = observed->watch->runnable;

    if (!observed->follows)
        return FALSE;
    g_autoptr(GArray) owners = g_array_new(FALSE, FALSE, sizeof(CpusetOwner));
    const char *glob = judge->expectation->cgroup;
    for (guint i = 0; glob && i < observed->ledger->live->len; i++) {
        CpusetOwner owner = {.path = ((const Subject *)observed->ledger->live->pdata[i])->path};
        if (cgroup_glob_matches(glob, owner.path)) {
            owner.cpus = intent_cpus(observed->intent, owner.path);
            g_array_append_val(owners, owner);
        }
    }
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        const Subject *subject = ledger_find_addr(observed->ledger, task->cgroup);
        if (!task->running || !subject)
            continue;
        if ((judge_covers(judge, subject->path) && check_escape(self, observed, task, subject)) ||
            check_intrusion(self, owners, task, subject))
            judge->figure++;
    }
    return judge->figure > judge->limits.max;
}

static void isolation_conclude(const Judge *judge, const Ledger *ledger, GPtrArray *judgements)
{
    if (((const IsolationJudge *)judge)->confined)
        judge_conclude_figure(judge, ledger, judgements);
    else
        judgements_add(judgements, judge->expectation, &judge->limits, judge->expectation->cgroup,
                       NAN, "no task was seen running that a cpuset confines");
}

const JudgeType isolation_judge = {
    .size = sizeof(IsolationJudge),
    .needs_watch = TRUE,
    .open = isolation_open,
    .read = isolation_read,
    .conclude = isolation_conclude,
};
