/* Compares a run with its record as it goes. */
#include "runner/base/text.h"
#include "runner/commands/replay/private.h"

#define EXIT_NOT_THE_SAME 1

static char *describe_time(const ReplayRecord *record, guint64 guest_ns)
{
    if (!record->baseline_ns || guest_ns <= record->baseline_ns)
        return g_strdup("during the set-up");
    g_autofree char *time = text_duration((double)(guest_ns - record->baseline_ns) / 1000);
    return g_strconcat("by ", time, " into the run", NULL);
}

static gboolean is_same_moment(const VmMoment *a, const VmMoment *b)
{
    return a->guest_ns == b->guest_ns && a->fingerprint == b->fingerprint;
}

static char *diverged(const Replay *replay, guint64 guest_ns, const char *how)
{
    g_autofree char *when = describe_time(replay->record, guest_ns);
    return g_strdup_printf("it diverged %s%s", when, how);
}

/* Each of these three says how the run differs, or returns NULL. */
static char *compare_moments(Replay *replay, const Machine *machine)
{
    const GArray *seen = machine_fingerprints(machine), *recorded = replay->record->moments;
    for (; replay->compared < MIN(seen->len, recorded->len); replay->compared++) {
        const VmMoment *was = &g_array_index(recorded, VmMoment, replay->compared);
        if (!is_same_moment(&g_array_index(seen, VmMoment, replay->compared), was))
            return diverged(replay, was->guest_ns,
                            replay->compared ? ", and was the same 10 ms before"
                                             : ", from the first: the guest booted differently, as "
                                               "it does with other firmware or kernel modules");
    }
    return NULL;
}

static char *compare_inputs(const Run *run)
{
    const GPtrArray *reasons = run_view(run)->status->reasons;
    for (guint i = 0; i < reasons->len; i++) {
        const Reason *reason = reasons->pdata[i];
        if (reason->code == REASON_REPLAY_INPUT)
            return g_strdup(reason->text);
    }
    return NULL;
}

static char *compare_ends(const Replay *replay, const Run *run, Verdict verdict)
{
    const ReplayRecord *record = replay->record;
    ExactEnd end = run_exact_end(run);
    if (!is_same_moment(&end.moment, &record->end.moment))
        return diverged(replay, MIN(end.moment.guest_ns, record->end.moment.guest_ns),
                        ", where one of the two ended");
    if (end.memory != record->end.memory)
        return g_strdup("the guest's memory differs at the end");
    if (machine_fingerprints(run_machine(run))->len != record->moments->len)
        return g_strdup("stopping the work took another time");
    /* Another interval can see what the recorded one passed over. */
    if (!replay->flags.freeze_every && !g_str_equal(verdict_name(verdict), record->verdict))
        return g_strdup_printf("the guest did the same, but the recorded verdict is %s",
                               record->verdict);
    return NULL;
}

int replay_report_difference(const char *difference)
{
    g_autofree char *safe = text_safe(difference);
    printf("NOT THE SAME RUN: %s\n", safe);
    return EXIT_NOT_THE_SAME;
}

int replay_confirm(Replay *replay, Run *run)
{
    Machine *machine = run_machine(run);
    g_autofree char *difference = NULL;
    for (gboolean going = run_start(run);
         going && !(difference = compare_moments(replay, machine));)
        going = run_turn(run, RUN_NO_LIMIT, NULL, 0);
    /* A run that is given up has no verdict to give. */
    Verdict verdict = VERDICT_BROKEN;
    if (!difference) {
        run_conclude(run);
        verdict = run_finish(run);
        difference = compare_inputs(run);
    }
    ui_clear(&replay->ui);
    if (!difference) {
        run_print_table(run, stdout);
        run_print_verdict(run, stdout);
        if (machine_signal(machine) || !run_exact_end(run).moment.guest_ns)
            return EXIT_BROKEN;
        difference = compare_moments(replay, machine);
    }
    if (!difference)
        difference = compare_ends(replay, run, verdict);
    if (difference)
        return replay_report_difference(difference);
    printf("The same run: all %u fingerprints%s match.\n", replay->compared + 1,
           replay->record->end.memory ? " and the guest's memory" : "");
    return 0;
}
