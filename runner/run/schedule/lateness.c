/* A step is too late when its delay takes up over a quarter of the time for which the scenario
 * counts on it. One that is repeated, or applies to many cgroups, is judged by the mean of its
 * rounds, so that a single short delay among many does not spoil the run. */
#include "runner/run/schedule/lateness.h"

#include "runner/base/text.h"

#define MOST_LOST_SHARE 0.25

/* A delay of this many times the grace is judged by itself, even in one round of many. */
#define LONG_DELAY_GRACES 10

typedef struct {
    guint rounds;
    double lost; /* the sum of the shares that the rounds have lost */
} Rounds;

struct Lateness {
    const Scenario *scenario;
    const StepOrder *order;
    guint64 grace_us;
    GHashTable *by_location; /* Rounds, by the YAML that the steps came from */
    guint64 kernel_busy_us;  /* when the latest change of scheduler or of CPUs ended */
    Reason *reason;
};

Lateness *lateness_new(const Scenario *scenario, const StepOrder *order, guint64 grace_us)
{
    Lateness *lateness = g_new(Lateness, 1);
    *lateness =
        (Lateness){.scenario = scenario,
                   .order = order,
                   .grace_us = grace_us,
                   .by_location = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    for (guint i = 0; i < scenario->steps->len; i++) {
        g_autofree char *where = location_text(((const Step *)scenario->steps->pdata[i])->location);
        if (!g_hash_table_contains(lateness->by_location, where))
            g_hash_table_insert(lateness->by_location, g_strdup(where), g_new0(Rounds, 1));
        ((Rounds *)g_hash_table_lookup(lateness->by_location, where))->rounds++;
    }
    return lateness;
}

void lateness_free(Lateness *lateness)
{
    g_hash_table_unref(lateness->by_location);
    g_clear_pointer(&lateness->reason, reason_free);
    g_free(lateness);
}

void lateness_add(Lateness *lateness, guint step, guint64 began_us, guint64 ended_us)
{
    const Step *late = lateness->scenario->steps->pdata[step];
    StepKind kind = late->kind;
    /* How long the kernel takes over the other kinds is part of what is being tested. */
    gboolean acts_at_end = kind == STEP_SET || kind == STEP_CREATE || kind == STEP_START ||
                           kind == STEP_STOP || kind == STEP_MOVE || kind == STEP_AFFINITY ||
                           kind == STEP_FREEZE || kind == STEP_THAW;
    guint64 acted_us = acts_at_end ? ended_us : began_us;
    guint64 due_us = late->at_us;
    /* Changes of CPUs or of scheduler in a row are a sequence, which may take its time as long as
     * it fits in the run. */
    if (kind == STEP_OFFLINE || kind == STEP_ONLINE || kind == STEP_SCHEDULER_DETACH ||
        kind == STEP_SCHEDULER_ATTACH || kind == STEP_SCHEDULER_RESTART ||
        kind == STEP_SCHEDULER_SWAP) {
        if (began_us < lateness->scenario->duration_us)
            due_us = MAX(due_us, lateness->kernel_busy_us);
        lateness->kernel_busy_us = ended_us;
    }
    if (lateness->reason || acted_us <= due_us + lateness->grace_us)
        return;
    guint64 span_us = step_order_span_us(lateness->order, step);
    if (span_us == 0)
        return;
    guint64 delay_us = acted_us - due_us;
    double lost = MIN(1, (double)(delay_us - lateness->grace_us) / (double)span_us);
    g_autofree char *where = location_text(late->location);
    Rounds *rounds = g_hash_table_lookup(lateness->by_location, where);
    rounds->lost += lost;
    if (rounds->lost <= rounds->rounds * MOST_LOST_SHARE &&
        (lost <= MOST_LOST_SHARE || delay_us <= LONG_DELAY_GRACES * lateness->grace_us))
        return;

    g_autofree char *due = text_duration((double)late->at_us);
    g_autofree char *acted = text_duration((double)acted_us);
    lateness->reason = reason_new(
        REASON_STEP_LATE, late->text,
        g_strdup_printf(
            "%s: the step \"%s\" came too late for the scenario to mean what it says: it was due "
            "at %s, and took effect at %s; leave more time around it, or use a quieter host",
            where, late->text, due, acted));
}

const Reason *lateness_reason(const Lateness *lateness)
{
    return lateness->reason;
}
