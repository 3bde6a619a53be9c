#include "runner/monitors/table.h"

extern const Monitor sched_monitor, trace_monitor, workers_monitor, watch_monitor, verdict_monitor,
    requires_monitor, claims_monitor, postmortem_monitor, timeline_monitor, printk_monitor,
    calls_monitor;

/* A run calls each hook of every monitor in this order, before it goes on to the next hook.
 * Metrics, the members of result.json and the lines on the terminal come in this order too. */
const Monitor *const all_monitors[] = {
    /* Gives no reasons. It loads its BPF program before the scheduler, so that the program is not
     * taken for one of the scheduler's. */
    &timeline_monitor,

    /* Before the rest, so that an ejection is the first reason, ahead of any stall or failed check
     * that the same freeze shows. */
    &sched_monitor,

    /* These three, like the first, declare metrics in `open` and put figures in the ledger in
     * `fold` and `judge`. The verdict checks expectations against both, so they all come before it.
     */
    &trace_monitor,
    &workers_monitor,
    &watch_monitor,

    /* Also judges, in `read`, the runqueues that the watch has read in the same freeze. */
    &verdict_monitor,

    /* Once a monitor has skipped the run, the bad input that later ones find is not reported. So
     * this comes after all that check input. */
    &requires_monitor,

    /* Skips too, and reads the operations of the scheduler that the first has attached. */
    &claims_monitor,

    /* The first reads the trace's policy in `open`. The second has its last look in `stop`, when
     * the scheduler has been detached. */
    &calls_monitor,
    &printk_monitor,

    /* Last, so that a stall which has just failed the run gets one capture, with every reason of
     * that freeze in it, and `--snapshot` saves the whole verdict. It uses the watch's tasks. */
    &postmortem_monitor,
    NULL,
};
