#include "runner/run/schedule/schedule.h"

#include "runner/run/pace.h"
#include "runner/run/private.h"
#include "runner/run/schedule/lateness.h"

#include <math.h>

/* About what a freeze and a request to a busy guest take. */
#define GRACE_US 100000
#define MAX_STEPS_UNDER_WAY 16

typedef enum { STEP_WAITING, STEP_UNDER_WAY, STEP_DONE } StepState;

typedef struct {
    const Step *step;
    guint64 due_us, began_us;
    double ended_us; /* NaN until it has */
} TakenStep;

struct Schedule {
    Run *run; /* whose steps_done is the number of steps before the first that is not done */
    StepOrder *order;
    Lateness *lateness;
    StepState *states;
    guint under_way;
    guint64 looked_at_freeze; /* for steps to take meanwhile */
    GArray *taken;
};

Schedule *schedule_new(Run *run)
{
    const Scenario *scenario = run->scenario;
    Schedule *schedule = g_new(Schedule, 1);
    *schedule = (Schedule){.run = run,
                           .order = step_order_new(scenario),
                           .states = g_new0(StepState, scenario->steps->len),
                           .taken = g_array_new(FALSE, FALSE, sizeof(TakenStep))};
    schedule->lateness =
        lateness_new(scenario, schedule->order, (guint64)GRACE_US * scenario->slowdown);
    return schedule;
}

void schedule_free(Schedule *schedule)
{
    lateness_free(schedule->lateness);
    step_order_free(schedule->order);
    g_free(schedule->states);
    g_array_unref(schedule->taken);
    g_free(schedule);
}

static guint64 due_us(const Schedule *schedule, guint index)
{
    const GPtrArray *steps = schedule->run->scenario->steps;
    return index < steps->len
               ? ledger_due_us(schedule->run->ledger, ((const Step *)steps->pdata[index])->at_us)
               : RUN_NO_LIMIT;
}

guint64 schedule_next_us(const Schedule *schedule)
{
    return due_us(schedule, schedule->run->freeze.steps_done);
}

guint64 schedule_next_meanwhile_us(const Schedule *schedule)
{
    guint64 now_us = ledger_schedule_us(schedule->run->ledger);
    return schedule->under_way ? due_us(schedule, step_order_first_after(schedule->order, now_us))
                               : RUN_NO_LIMIT;
}

static gboolean take(Schedule *schedule, guint index, GError **error)
{
    Run *run = schedule->run;
    TakenStep taken = {.step = run->scenario->steps->pdata[index],
                       .due_us = due_us(schedule, index),
                       .began_us = pace_now_us(run),
                       .ended_us = NAN};
    guint64 scenario_began_us = taken.began_us - run->ledger->steering.delay_us;
    guint place = schedule->taken->len;
    g_array_append_val(schedule->taken, taken);
    schedule->states[index] = STEP_UNDER_WAY;
    schedule->under_way++;
    gboolean done = step_take(run, taken.step, error);
    schedule->under_way--;
    schedule->states[index] = done ? STEP_DONE : STEP_WAITING;
    if (!done)
        return FALSE;

    guint64 ended_us = MAX(pace_now_us(run), taken.began_us);
    g_array_index(schedule->taken, TakenStep, place).ended_us = (double)ended_us;
    lateness_add(schedule->lateness, index, scenario_began_us,
                 MAX(ended_us - run->ledger->steering.delay_us, scenario_began_us));
    while (run->freeze.steps_done < run->scenario->steps->len &&
           schedule->states[run->freeze.steps_done] == STEP_DONE)
        run->freeze.steps_done++;
    return TRUE;
}

gboolean schedule_take_due(Schedule *schedule, GError **error)
{
    Run *run = schedule->run;
    for (guint end = step_order_first_after(schedule->order, ledger_schedule_us(run->ledger));
         run->freeze.steps_done < end && !run->status.over;) {
        if (!take(schedule, run->freeze.steps_done, error))
            return FALSE;
    }
    return TRUE;
}

gboolean schedule_take_meanwhile(Schedule *schedule, GError **error)
{
    Run *run = schedule->run;
    if (schedule->under_way == 0 || schedule->under_way == MAX_STEPS_UNDER_WAY ||
        schedule->looked_at_freeze == run->ledger->steering.count)
        return TRUE;
    schedule->looked_at_freeze = run->ledger->steering.count;
    const Step *first = run->scenario->steps->pdata[run->freeze.steps_done];
    for (guint i = step_order_first_after(schedule->order, first->at_us);
         due_us(schedule, i) <= run->ledger->steering.at_us && !run->status.over; i++) {
        gboolean may_begin = schedule->states[i] == STEP_WAITING;
        for (guint earlier = i; may_begin && earlier-- > run->freeze.steps_done;)
            may_begin = schedule->states[earlier] == STEP_DONE ||
                        !step_order_must_wait(schedule->order, earlier, i);
        if (may_begin && !take(schedule, i, error))
            return FALSE;
    }
    return TRUE;
}

gboolean schedule_is_in_step(const Schedule *schedule)
{
    return schedule->under_way > 0;
}

gboolean schedule_can_repeat_steps(const Schedule *schedule)
{
    const guint repeatable = 1 << STEP_SET | 1 << STEP_MOVE | 1 << STEP_AFFINITY |
                             1 << STEP_FREEZE | 1 << STEP_THAW | 1 << STEP_OFFLINE |
                             1 << STEP_ONLINE;
    const GPtrArray *steps = schedule->run->scenario->steps;
    for (guint i = 0; i < steps->len; i++) {
        if (schedule->states[i] == STEP_UNDER_WAY &&
            !(repeatable >> ((const Step *)steps->pdata[i])->kind & 1))
            return FALSE;
    }
    return TRUE;
}

const Reason *schedule_lateness(const Schedule *schedule)
{
    return lateness_reason(schedule->lateness);
}

void schedule_write_result(const Schedule *schedule, JsonOut *out)
{
    json_out_array(out, "steps");
    for (guint i = 0; i < schedule->taken->len; i++) {
        const TakenStep *taken = &g_array_index(schedule->taken, TakenStep, i);
        json_out_object(out, NULL);
        json_out_uint(out, "t_us", taken->began_us);
        json_out_uint(out, "due_us", taken->due_us);
        json_out_number(out, "done_us", taken->ended_us);
        json_out_string(out, "text", taken->step->text);
        json_out_end(out);
    }
    json_out_end(out);
}
