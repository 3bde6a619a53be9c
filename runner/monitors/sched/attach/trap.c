#include "runner/monitors/sched/attach/trap.h"

static void warn(const RunView *run, const GError *error)
{
    run_warn(run, "the guest may not be frozen at the instant of the scheduler's error: %s",
             error->message);
}

void error_trap_disarm(ErrorTrap *trap, const RunView *run)
{
    g_autoptr(GError) error = NULL;
    if (trap->watched.value && !run_unwatch(run, trap->watched, &error))
        warn(run, error);
    *trap = (ErrorTrap){0};
}

static gboolean move(ErrorTrap *trap, const RunView *run, ScxView *scx)
{
    g_autoptr(GError) error = NULL;
    ScxNextWrite next;
    if (!scx_find_next_write(scx, &next, &error) ||
        (next.addr.value != trap->watched.value &&
         !run_watch(run, next.addr, next.size_bytes, &error))) {
        warn(run, error);
        error_trap_disarm(trap, run);
        return FALSE;
    }
    if (next.addr.value != trap->watched.value)
        error_trap_disarm(trap, run);
    trap->watched = next.addr;
    return next.failed;
}

void error_trap_arm(ErrorTrap *trap, const RunView *run, ScxView *scx)
{
    if (!run->options->machine.gdb)
        move(trap, run, scx);
}

gboolean error_trap_follow(ErrorTrap *trap, const RunView *run, ScxView *scx)
{
    return trap->watched.value && move(trap, run, scx);
}

TrapAction error_trap_attend(ErrorTrap *trap, const RunView *run, ScxView *scx, gboolean attached)
{
    if (!error_trap_follow(trap, run, scx) || run->status->over || trap->has_held)
        return TRAP_PASS;
    trap->has_held = TRUE;
    return attached ? TRAP_SAMPLE : TRAP_HOLD;
}
