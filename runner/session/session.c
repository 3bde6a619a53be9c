/* A session's life, its freezes and its waits. boot.c starts the guest; view.c opens its memory. */
#include "runner/session/session.h"

#include "host/vm/qemu/machine.h"
#include "runner/util/error.h"
#include "runner/util/text.h"

#include <poll.h>

#define POLL_SLICE_US 50000
#define PANIC_REPORT_US (3 * G_USEC_PER_SEC)
#define EXPLAIN_US (2 * G_USEC_PER_SEC)
#define TAIL_LINES 15
#define MAX_POLLED 16

/* A little over the usual time between freezes, each of which reads the log anyway. */
#define FAULTS_STALE_US 150000

Session *session_new(const Kernel *kernel, const SessionOptions *options, FILE *console_log, Ui *ui)
{
    Session *session = g_new(Session, 1);
    *session = (Session){kernel, ui, .console = console_new(console_log), .options = *options};
    signals_catch(&session->signals, 0);
    return session;
}

void session_free(Session *session)
{
    if (session->vm)
        console_follow(session->console, vm_console_fd(session->vm));
    g_clear_pointer(&session->faults, fault_log_free);
    g_clear_pointer(&session->target, target_free);
    g_clear_pointer(&session->agent, agent_free);
    g_clear_pointer(&session->vm, vm_free);
    g_clear_pointer(&session->config.initramfs, g_bytes_unref);
    g_free((char *)session->config.shim_path);
    console_free(session->console);
    g_free(session->release);
    g_free(session->cmdline);
    topology_clear(&session->topology);
    g_free(session->machine_note);
    signals_release(&session->signals);
    g_free(session);
}

static void read_faults(Session *session)
{
    address_space_invalidate(session->target->space);
    fault_log_follow(session->faults);
    session->faults_read_us = g_get_monotonic_time();
}

static void follow_kernel(Session *session)
{
    console_follow(session->console, vm_console_fd(session->vm));
    if (session->faults && !session->frozen &&
        g_get_monotonic_time() - session->faults_read_us > FAULTS_STALE_US)
        read_faults(session);
}

gboolean session_watch_faults(Session *session, FaultListener listener, void *data, GError **error)
{
    session->faults = fault_log_new(session->target, listener, data, error);
    if (session->faults)
        read_faults(session);
    return session->faults != NULL;
}

gboolean session_finish_faults(Session *session, GError **error)
{
    if (!session->faults)
        return TRUE;
    address_space_invalidate(session->target->space);
    return fault_log_finish(session->faults, error);
}

/* The serial console, unless a panic did not reach it. */
static const Console *last_words(const Session *session)
{
    const Console *log = session->faults ? fault_log_lines(session->faults) : NULL;
    return log && console_panic(log) && !console_panic(session->console) ? log : session->console;
}

const char *session_panic(const Session *session)
{
    return console_panic(last_words(session));
}

static gboolean guest_failed(Session *session, const char *cause, GError **error)
{
    session->unresponsive = TRUE;
    follow_kernel(session);
    g_autofree char *tail = console_tail(last_words(session), TAIL_LINES);
    return runner_fail(error, RUNNER_ERROR_GUEST, "%s%s\n%s%s",
                       session->booting ? "the boot never reached init: " : "", cause,
                       *tail ? "The console's last lines:\n" : "The console is empty.",
                       g_strchomp(tail));
}

static gboolean report_panic(Session *session, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + PANIC_REPORT_US;
    while (!console_panic_is_complete(last_words(session)) && !session->frozen &&
           g_get_monotonic_time() < deadline_us && vm_state(session->vm, NULL) == VM_RUNNING) {
        g_usleep(POLL_SLICE_US / 5);
        follow_kernel(session);
    }
    g_autofree char *cause = g_strconcat("the guest panicked: ", session_panic(session), NULL);
    return guest_failed(session, cause, error);
}

static gboolean check_health(Session *session, GError **error)
{
    g_autofree char *why = NULL;
    VmState state = vm_state(session->vm, &why);
    follow_kernel(session);
    if (state != VM_RUNNING)
        session->ended = session->frozen = TRUE;
    if (session_panic(session))
        return report_panic(session, error);
    if (state == VM_RUNNING)
        return TRUE;
    if (state == VM_FAILED)
        return runner_fail(error, RUNNER_ERROR_BROKEN, "%s", why);

    /* The agent powers off when it cannot start, which says nothing against the kernel. */
    g_autofree char *tail = console_tail(session->console, TAIL_LINES);
    const char *complaint = session->booting ? strstr(tail, AGENT_CONSOLE_PREFIX) : NULL;
    if (complaint)
        return runner_fail(error, RUNNER_ERROR_BROKEN, "%.*s", (int)strcspn(complaint, "\n"),
                           complaint);
    return guest_failed(session, why, error);
}

gboolean session_poll(Session *session, GPollFD *fds, guint fd_count, gint64 timeout_us,
                      GError **error)
{
    g_assert(fd_count < MAX_POLLED);
    struct pollfd polled[MAX_POLLED] = {{session->signals.fd, POLLIN}};
    for (guint i = 0; i < fd_count; i++)
        polled[i + 1] = (struct pollfd){fds[i].fd, (short)fds[i].events};
    timeout_us = CLAMP(timeout_us, 0, POLL_SLICE_US);
    ppoll(polled, fd_count + 1, &(struct timespec){0, timeout_us * 1000}, NULL);
    for (guint i = 0; i < fd_count; i++)
        fds[i].revents = polled[i + 1].revents;

    if (polled[0].revents)
        session->signal = signals_take(&session->signals);
    if (session->signal)
        return runner_fail(error, RUNNER_ERROR_INTERRUPTED, "interrupted by SIG%s",
                           sigabbrev_np(session->signal));
    return check_health(session, error);
}

gboolean session_check_silence(Session *session, gint64 asked_us, GError **error)
{
    if (asked_us != session->wait_since_us) {
        session->wait_since_us = asked_us;
        session->wait_frozen_us = session->frozen_total_us;
    }
    gint64 silent_us =
        g_get_monotonic_time() - asked_us - (session->frozen_total_us - session->wait_frozen_us);
    if (silent_us < session->hang_timeout_us || session->options.gdb)
        return TRUE;
    g_autofree char *time = text_duration((double)session->hang_timeout_us);
    g_autofree char *cause =
        session->booting ? g_strdup_printf("the guest hung for %s (see --boot-timeout)", time)
                         : g_strdup_printf("the guest hung: it stopped answering for %s", time);
    return guest_failed(session, cause, error);
}

static void replace_with_cause(Session *session, gint64 patience_us, GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + patience_us;
    g_autoptr(GError) cause = NULL;
    while (check_health(session, &cause) && g_get_monotonic_time() < deadline_us)
        g_usleep(POLL_SLICE_US / 5);
    if (cause) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&cause));
    }
}

void session_explain(Session *session, GError **error)
{
    if (error && session->vm && g_error_matches(*error, AGENT_ERROR, AGENT_ERROR_LOST))
        replace_with_cause(session, EXPLAIN_US, error);
}

const char *session_emulator_fault(const Session *session)
{
    const Console *lines = session->faults ? fault_log_lines(session->faults) : session->console;
    if (session->accel != ACCEL_TCG || !console_showed_impossible_flags(lines) ||
        !machine_qemu_corrupts_flags())
        return NULL;
    return "QEMU corrupted the CPU's flags, as it rarely does before version 8, so this says "
           "nothing of the kernel; run it again, or use KVM or a newer QEMU";
}

gboolean session_freeze(Session *session, GError **error)
{
    if (session->frozen)
        return TRUE;
    session->frozen_at_us = g_get_monotonic_time();
    if (!vm_freeze(session->vm, error)) {
        replace_with_cause(session, EXPLAIN_US, error);
        return FALSE;
    }
    session->frozen = TRUE;
    session->stopped_at_us = g_get_monotonic_time();
    if (session->faults)
        read_faults(session);
    else if (session->target)
        address_space_invalidate(session->target->space);
    return TRUE;
}

gboolean session_resume(Session *session, GError **error)
{
    if (!session->frozen)
        return TRUE;
    gint64 stopped_us = g_get_monotonic_time() - session->stopped_at_us;
    if (!vm_resume(session->vm, error)) {
        replace_with_cause(session, EXPLAIN_US, error);
        return FALSE;
    }
    session->frozen = FALSE;
    session->stopped_total_us += stopped_us;
    session->resumed_at_us = g_get_monotonic_time();
    session->frozen_total_us += session->resumed_at_us - session->frozen_at_us;
    return TRUE;
}
