#include "runner/run/schedule/order.h"

#include "runner/base/cgroup_paths.h"
#include "runner/scenario/expectation.h"

/* What a command does, and for how long that matters, is not known. */
#define SHORTEST_OPEN_SPAN_US G_USEC_PER_SEC

/* What a step acts on or depends on, beside the cgroups that it names. */
enum {
    USES_EVERYTHING = 1 << 0,
    USES_PHASE = 1 << 1,
    SETS_CPUS = 1 << 2,
    NEEDS_CPUS = 1 << 3,
    SETS_SCHEDULER = 1 << 4,
    NEEDS_SCHEDULER = 1 << 5,
    MOVES_TASKS = 1 << 6,
    NEEDS_TASKS = 1 << 7,
};

struct StepOrder {
    const Scenario *scenario;
    guint8 *uses; /* by step */
};

static const Step *step_at(const StepOrder *order, guint index)
{
    return order->scenario->steps->pdata[index];
}

static gboolean is_judged(const Scenario *scenario, const char *phase)
{
    for (guint i = 0; i < scenario->expect->len; i++)
        if (g_strcmp0(g_array_index(scenario->expect, Expectation, i).phase, phase) == 0)
            return TRUE;
    return FALSE;
}

static guint uses_of(const Step *step)
{
    switch (step->kind) {
    case STEP_PHASE:
        return USES_PHASE;
    case STEP_PAUSE:
    case STEP_SNAPSHOT:
        return USES_EVERYTHING;
    case STEP_START:
        /* A command outside the workload is there to look at the guest, or to change it. */
        if (!step->work->cgroup)
            return USES_EVERYTHING;
        return NEEDS_CPUS | (step->work->kind ? 0 : NEEDS_SCHEDULER);
    case STEP_SET:
        if (g_str_has_prefix(step->setting.name, "cpuset."))
            return NEEDS_CPUS;
        return g_str_has_prefix(step->setting.name, "cgroup.") ? NEEDS_TASKS : 0;
    case STEP_CREATE:
    case STEP_STOP:
        return 0;
    case STEP_REMOVE:
    case STEP_FREEZE:
    case STEP_THAW:
        return NEEDS_TASKS;
    case STEP_AFFINITY:
        return NEEDS_CPUS | NEEDS_TASKS;
    case STEP_MOVE:
        return NEEDS_CPUS | MOVES_TASKS | NEEDS_TASKS;
    case STEP_OFFLINE:
    case STEP_ONLINE:
        return SETS_CPUS | NEEDS_CPUS | NEEDS_SCHEDULER;
    default:
        return SETS_SCHEDULER | NEEDS_SCHEDULER;
    }
}

StepOrder *step_order_new(const Scenario *scenario)
{
    StepOrder *order = g_new(StepOrder, 1);
    *order = (StepOrder){.scenario = scenario, .uses = g_new(guint8, scenario->steps->len)};
    gboolean in_judged_phase = is_judged(scenario, "start");
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = step_at(order, i);
        order->uses[i] = uses_of(step);
        if (step->kind != STEP_PHASE)
            continue;
        /* Every step must fall on its own side of the start or the end of a judged phase. */
        gboolean judged = is_judged(scenario, step->name);
        order->uses[i] |= judged || in_judged_phase ? USES_EVERYTHING : 0;
        in_judged_phase = judged;
    }
    return order;
}

void step_order_free(StepOrder *order)
{
    g_free(order->uses);
    g_free(order);
}

static gboolean overlap(const char *a, const char *b)
{
    return a && b && (cgroup_path_is_within(a, b) || cgroup_path_is_within(b, a));
}

static gboolean touches(const Step *step, const char *cgroup)
{
    return overlap(step->work ? step->work->cgroup : step->cgroup, cgroup) ||
           overlap(step->to, cgroup);
}

static gboolean affects(guint a, guint b)
{
    return (a & b & USES_PHASE) || ((a & SETS_CPUS) && (b & NEEDS_CPUS)) ||
           ((a & SETS_SCHEDULER) && (b & NEEDS_SCHEDULER)) ||
           ((a & MOVES_TASKS) && (b & NEEDS_TASKS));
}

static gboolean act_on_the_same(const StepOrder *order, guint earlier, guint later)
{
    const Step *a = step_at(order, earlier), *b = step_at(order, later);
    return affects(order->uses[earlier], order->uses[later]) ||
           affects(order->uses[later], order->uses[earlier]) ||
           touches(b, a->work ? a->work->cgroup : a->cgroup) || touches(b, a->to);
}

gboolean step_order_must_wait(const StepOrder *order, guint earlier, guint later)
{
    return step_at(order, earlier)->at_us == step_at(order, later)->at_us ||
           ((order->uses[earlier] | order->uses[later]) & USES_EVERYTHING) ||
           act_on_the_same(order, earlier, later);
}

guint step_order_first_after(const StepOrder *order, guint64 at_us)
{
    guint low = 0, high = order->scenario->steps->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (step_at(order, middle)->at_us <= at_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static gboolean ends_span(const StepOrder *order, guint step, guint later)
{
    if (order->uses[step] & USES_PHASE)
        return order->uses[later] & USES_PHASE;
    if (order->uses[step] & USES_EVERYTHING)
        return step_at(order, later)->at_us - step_at(order, step)->at_us >= SHORTEST_OPEN_SPAN_US;
    return order->uses[later] == (USES_PHASE | USES_EVERYTHING) ||
           act_on_the_same(order, step, later);
}

guint64 step_order_span_us(const StepOrder *order, guint step)
{
    guint64 at_us = step_at(order, step)->at_us;
    if (order->uses[step] == USES_PHASE)
        return 0;
    for (guint i = step_order_first_after(order, at_us); i < order->scenario->steps->len; i++) {
        if (ends_span(order, step, i))
            return step_at(order, i)->at_us - at_us;
    }
    return order->scenario->duration_us - at_us;
}
