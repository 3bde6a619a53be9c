/* The monitor that holds a scenario's `needs` against what the scheduler claims. A scenario of a
 * suite is skipped if they are not met. One that was named is judged all the same. */
#include "host/scx/operations.h"
#include "runner/monitors/sched/sched.h"
#include "runner/monitors/sched/state.h"

typedef struct {
    NeedSet claimed;
    const char *scheduler; /* its label, if the claims come from its operations; else NULL */
} Claims;

static gboolean may_skip(const RunView *run)
{
    return run->scenario->in_suite || run->options->skip_unclaimed;
}

static gboolean skip_unless_met(const RunView *run, NeedSet claimed, GError **error)
{
    NeedSet unmet = run->scenario->needs & ~claimed;
    if (!unmet || !may_skip(run))
        return TRUE;
    g_autofree char *names = needs_text(unmet);
    return reason_fail(error, REASON_POLICY_UNCLAIMED, names,
                       "the scenario needs %s, which the scheduler does not claim; to have it "
                       "judged, name the scenario or list that in --claims",
                       names);
}

static gboolean claims_open(const RunView *run, void **state, GError **error)
{
    const SchedulerMonitor *sched = run_monitor_state(run, sched_monitor.name);
    const char *stated = run->options->claims;
    /* The kernel's own scheduler claims everything. */
    if (!run->kernel || !run->scenario->needs || (!stated && !(sched && sched->current)))
        return TRUE;
    Claims *claims = *state = g_new0(Claims, 1);
    if (stated)
        return needs_parse(stated, &claims->claimed, error) &&
               skip_unless_met(run, claims->claimed, error);

    /* What no operation can claim is not worth a boot. */
    NeedSet claimable = 0;
    for (Need need = 0; need < NEED_COUNT; need++)
        claimable |= need_operations[need] ? 1U << need : 0;
    claims->scheduler = sched->current->label;
    return skip_unless_met(run, claimable, error);
}

static gboolean claims_prepare(const RunView *run, void *state, GError **error)
{
    Claims *claims = state;
    if (!claims->scheduler)
        return TRUE;
    SchedulerMonitor *sched = run_monitor_state(run, sched_monitor.name);
    if (!run_freeze(run, error))
        return FALSE;
    for (Need need = 0; need < NEED_COUNT; need++) {
        gboolean implemented = FALSE;
        g_autoptr(GError) unread = NULL;
        /* One that has gone already must fail, not be skipped. The first freeze sees to that. */
        if (need_operations[need] &&
            !scx_read_operation(sched->attacher->scx, need_operations[need], &implemented,
                                &unread)) {
            run_warn(run, "cannot tell what the scheduler claims: %s", unread->message);
            claims->claimed = run->scenario->needs;
            claims->scheduler = NULL;
            break;
        }
        claims->claimed |= implemented ? 1U << need : 0;
    }
    if (!run_resume(run, error))
        return FALSE;
    sched->unused = !skip_unless_met(run, claims->claimed, error);
    return !sched->unused;
}

static gboolean missed_an_expectation(const RunView *run)
{
    const GPtrArray *reasons = run->status->reasons;
    for (guint i = 0; i < reasons->len; i++)
        if (((const Reason *)reasons->pdata[i])->code == REASON_EXPECTATION_FAILED)
            return TRUE;
    return FALSE;
}

static gboolean claims_explain(const RunView *run, void *state, G_GNUC_UNUSED GError **error)
{
    const Claims *claims = state;
    NeedSet unmet = run->scenario->needs & ~claims->claimed;
    g_autofree char *names = needs_text(unmet ? unmet : run->scenario->needs);
    if (missed_an_expectation(run) && unmet)
        run_warn(run,
                 "the scenario needs %s, which the scheduler does not claim; it was judged "
                 "because it was named",
                 names);
    else if (missed_an_expectation(run) && claims->scheduler)
        run_warn(run,
                 "%s is taken to claim %s because of the operations that it implements; if it "
                 "promises less, say what with --claims",
                 claims->scheduler, names);
    return TRUE;
}

const Monitor claims_monitor = {
    .name = "claims",
    .open = claims_open,
    .prepare = claims_prepare,
    .before_stop = claims_explain,
    .close = g_free,
};
