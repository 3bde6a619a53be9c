/* Freezes and resumes a guest, waits for it, and finds out when it has died. */
#include "runner/machine/private.h"

#include "host/vm/qemu/qemu.h"
#include "runner/base/reason.h"
#include "runner/base/text.h"

#define POLL_SLICE_US 50000
#define PANIC_REPORT_US (3 * G_USEC_PER_SEC)
#define EXPLAIN_US (2 * G_USEC_PER_SEC)
#define TAIL_LINES 15
#define MAX_POLLED 16

/* A little over the usual time between freezes, each of which reads the log anyway. */
#define FAULTS_STALE_US 150000

static void read_faults(Machine *machine)
{
    address_space_invalidate(machine->target->space);
    fault_log_follow(machine->faults);
    machine->faults_read_us = machine_now_us(machine);
}

static void follow_kernel(Machine *machine)
{
    console_follow(machine->console, vm_console_fd(machine->vm));
    if (machine->faults && !machine->frozen &&
        machine_now_us(machine) - machine->faults_read_us > FAULTS_STALE_US)
        read_faults(machine);
}

static void tell_borrower(const FaultReport *report, void *data)
{
    const MachineBorrower *borrower = data;
    if (borrower->fault)
        borrower->fault(report, borrower->data);
}

gboolean machine_watch_faults(Machine *machine, GError **error)
{
    machine->faults = fault_log_new(machine->target, tell_borrower, &machine->borrower, error);
    if (machine->faults)
        read_faults(machine);
    return machine->faults != NULL;
}

gboolean machine_finish_faults(Machine *machine, GError **error)
{
    if (!machine->faults)
        return TRUE;
    address_space_invalidate(machine->target->space);
    return fault_log_finish(machine->faults, error);
}

/* The serial console, unless a panic did not reach it. */
static const Console *last_words(const Machine *machine)
{
    const Console *log = machine->faults ? fault_log_lines(machine->faults) : NULL;
    return log && console_panic(log) && !console_panic(machine->console) ? log : machine->console;
}

const char *machine_panic(const Machine *machine)
{
    return console_panic(last_words(machine));
}

static const char *stage_of(const Machine *machine)
{
    return machine->booting ? "boot" : "run";
}

static gboolean guest_failed(Machine *machine, ReasonCode code, const char *subject,
                             const char *cause, GError **error)
{
    machine->unresponsive = TRUE;
    follow_kernel(machine);
    g_autofree char *tail = console_tail(last_words(machine), TAIL_LINES);
    return reason_fail(
        error, code, subject, "%s%s\n%s%s", machine->booting ? "the boot never reached init: " : "",
        cause, *tail ? "The console's last lines:\n" : "The console is empty.", g_strchomp(tail));
}

static gboolean report_panic(Machine *machine, GError **error)
{
    gint64 deadline_us = machine_now_us(machine) + PANIC_REPORT_US;
    while (!(console_panic_is_complete(last_words(machine)) && machine_may_give_up(machine)) &&
           !machine->frozen && machine_now_us(machine) < deadline_us &&
           vm_state(machine->vm, NULL) == VM_RUNNING) {
        if (!machine->options.seeded)
            g_usleep(POLL_SLICE_US / 5);
        else if (vm_is_trapped(machine->vm) ||
                 !machine_advance(machine, NULL, 0, POLL_SLICE_US, NULL))
            break;
        follow_kernel(machine);
    }
    g_autofree char *cause = g_strconcat("the guest panicked: ", machine_panic(machine), NULL);
    g_autofree char *subject = reason_subject_of_line(machine_panic(machine));
    return guest_failed(machine, REASON_KERNEL_PANIC, subject, cause, error);
}

static gboolean check_health(Machine *machine, GError **error)
{
    g_autofree char *why = NULL;
    VmState state = vm_state(machine->vm, &why);
    follow_kernel(machine);
    if (state != VM_RUNNING)
        machine->ended = machine->frozen = TRUE;
    if (machine_panic(machine) && machine_may_give_up(machine))
        return report_panic(machine, error);
    if (state == VM_RUNNING)
        return TRUE;
    if (state == VM_FAILED)
        return runner_fail(error, RUNNER_ERROR_BROKEN, "%s", why);

    /* The agent powers off when it cannot start, which says nothing against the kernel. */
    g_autofree char *tail = console_tail(machine->console, TAIL_LINES);
    const char *complaint = machine->booting ? strstr(tail, AGENT_CONSOLE_PREFIX) : NULL;
    if (complaint)
        return reason_fail(error, REASON_AGENT_ERROR, "boot", "%.*s", (int)strcspn(complaint, "\n"),
                           complaint);
    return guest_failed(machine, REASON_GUEST_STOPPED, stage_of(machine), why, error);
}

gboolean machine_poll(Machine *machine, GPollFD *fds, guint fd_count, gint64 timeout_us,
                      GError **error)
{
    g_assert(fd_count < MAX_POLLED);
    struct pollfd polled[MAX_POLLED + 1] = {
        {.fd = machine->leaves_signals ? -1 : machine->signals.fd, .events = POLLIN}};
    for (guint i = 0; i < fd_count; i++)
        polled[i + 1] = (struct pollfd){.fd = fds[i].fd, .events = (short)fds[i].events};
    polled[fd_count + 1] = (struct pollfd){.fd = vm_trap_fd(machine->vm), .events = POLLIN};
    timeout_us = vm_is_trapped(machine->vm) ? 0 : CLAMP(timeout_us, 0, POLL_SLICE_US);
    g_autoptr(GError) failure = NULL;
    if (!machine->options.seeded || machine->frozen)
        ppoll(polled, fd_count + 2, &(struct timespec){.tv_sec = 0, .tv_nsec = timeout_us * 1000},
              NULL);
    else if (!machine_advance(machine, polled, fd_count + 1, timeout_us, &failure)) {
        /* The end of the VM, if that is what it was, says more. */
        if (check_health(machine, error))
            g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    for (guint i = 0; i < fd_count; i++)
        fds[i].revents = polled[i + 1].revents;

    if (polled[0].revents)
        machine->signal = signals_take(&machine->signals);
    if (machine->signal)
        return runner_fail(error, RUNNER_ERROR_INTERRUPTED, "interrupted by SIG%s",
                           sigabbrev_np(machine->signal));
    return check_health(machine, error);
}

gboolean machine_wait(Machine *machine, GPollFD *fds, guint fd_count, gint64 timeout_us,
                      GError **error)
{
    g_assert(fd_count < MAX_POLLED);
    GPollFD all[MAX_POLLED] = {
        {.fd = agent_fd(machine->agent), .events = agent_events(machine->agent)}};
    for (guint i = 0; i < fd_count; i++)
        all[i + 1] = fds[i];
    gboolean healthy = machine_poll(machine, all, fd_count + 1, timeout_us, error);
    for (guint i = 0; i < fd_count; i++)
        fds[i].revents = all[i + 1].revents;
    return healthy && agent_pump(machine->agent, error);
}

gboolean machine_check_silence(Machine *machine, gint64 asked_us, GError **error)
{
    if (asked_us != machine->wait_since_us) {
        machine->wait_since_us = asked_us;
        machine->wait_frozen_us = machine->frozen_total_us;
    }
    gint64 silent_us = machine_now_us(machine) - asked_us;
    if (!machine->options.seeded)
        silent_us -= machine->frozen_total_us - machine->wait_frozen_us;
    if (silent_us < machine->hang_timeout_us || machine->options.gdb ||
        !machine_may_give_up(machine))
        return TRUE;
    g_autofree char *time = text_duration((double)machine->hang_timeout_us);
    g_autofree char *cause =
        machine->booting ? g_strdup_printf("the guest hung for %s (see --boot-timeout)", time)
                         : g_strdup_printf("the guest hung: it stopped answering for %s", time);
    return guest_failed(machine, REASON_GUEST_HUNG, stage_of(machine), cause, error);
}

static void replace_with_cause(Machine *machine, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + EXPLAIN_US;
    g_autoptr(GError) cause = NULL;
    while (check_health(machine, &cause) && g_get_monotonic_time() < deadline_us)
        g_usleep(POLL_SLICE_US / 5);
    if (cause) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&cause));
    }
}

void machine_explain(Machine *machine, GError **error)
{
    if (error && machine->vm && g_error_matches(*error, AGENT_ERROR, AGENT_ERROR_LOST))
        replace_with_cause(machine, error);
    if (error && machine->shares)
        share_server_explain(machine->shares, error);
}

const char *machine_emulator_fault(const Machine *machine)
{
    const Console *lines = machine->faults ? fault_log_lines(machine->faults) : machine->console;
    if (machine->boot.accel != ACCEL_TCG || !console_showed_impossible_flags(lines) ||
        !qemu_corrupts_flags(machine->kernel->arch))
        return NULL;
    return "QEMU corrupted the CPU's flags, as it rarely does before version 8, so this says "
           "nothing of the kernel; run it again, or use KVM or a newer QEMU";
}

gboolean machine_freeze(Machine *machine, GError **error)
{
    if (machine->frozen)
        return TRUE;
    machine->frozen_at_us = g_get_monotonic_time();
    if (!vm_freeze(machine->vm, error)) {
        replace_with_cause(machine, error);
        return FALSE;
    }
    machine->frozen = TRUE;
    machine->freeze_number++;
    machine->stopped_at_us = g_get_monotonic_time();
    if (machine->faults)
        read_faults(machine);
    else if (machine->target)
        address_space_invalidate(machine->target->space);
    return TRUE;
}

gboolean machine_resume(Machine *machine, GError **error)
{
    if (!machine->frozen)
        return TRUE;
    gint64 stopped_us = g_get_monotonic_time() - machine->stopped_at_us;
    if (!vm_resume(machine->vm, error)) {
        replace_with_cause(machine, error);
        return FALSE;
    }
    machine->frozen = FALSE;
    machine->stopped_total_us += stopped_us;
    machine->resumed_at_us = g_get_monotonic_time();
    machine->frozen_total_us += machine->resumed_at_us - machine->frozen_at_us;
    return TRUE;
}
