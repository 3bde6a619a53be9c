/* Counts the kernel's reports of one kind of fault. */
#include "runner/monitors/verdict/judge.h"

#include <math.h>

typedef struct {
    Judge judge;
    guint count;
    guint unnumbered; /* oopses that were counted before their numbered line */
} FaultJudge;

static gboolean fault_open(Judge *judge, G_GNUC_UNUSED const RunView *run, GError **error)
{
    if (!limits_init(&judge->limits, judge->expectation, FIGURE_NUMBER, error))
        return FALSE;
    if (isnan(judge->limits.min) && isnan(judge->limits.max))
        judge->limits.min = 1;
    return TRUE;
}

static void fault_count(Judge *judge, const FaultReport *report)
{
    FaultJudge *self = (FaultJudge *)judge;

    if (report->fault != judge->expectation->fault)
        return;
    if (report->role == HEADING_NUMBERED && self->unnumbered > 0)
        self->unnumbered--;
    else
        self->count++;
    if (report->role == HEADING_PRELUDE)
        self->unnumbered++;
}

static void fault_conclude(const Judge *judge, G_GNUC_UNUSED const Ledger *ledger,
                           GPtrArray *judgements)
{
    judgements_add(judgements, judge->expectation, &judge->limits, NULL,
                   ((const FaultJudge *)judge)->count, NULL);
}

const JudgeType fault_judge = {
    .size = sizeof(FaultJudge),
    .open = fault_open,
    .fault = fault_count,
    .conclude = fault_conclude,
};
