#include "runner/agent/files/initramfs.h"
#include "runner/session/accel.h"
#include "runner/session/session.h"
#include "runner/session/warm.h"
#include "runner/util/error.h"
#include "runner/util/resources.h"

#include <unistd.h>

/* Warnings and worse reach the console; each line costs the guest milliseconds. A panicked kernel
 * stays up, so that its memory can be read. */
#define KERNEL_ARGS "loglevel=5 panic=0 psi=1 cryptomgr.notests"

#define SAVED_CONSOLE_LINES 200

static gboolean wait_for_agent(int fd, short events, gint64 since_us, void *data, GError **error)
{
    Session *session = data;
    gint64 timeout_us = session->idle ? session->idle(session->idle_data, error) : G_MAXINT64;
    GPollFD link = {fd, events};
    return timeout_us >= 0 && session_resume(session, error) &&
           session_poll(session, &link, 1, timeout_us, error) &&
           (link.revents || session_check_silence(session, since_us, error));
}

/* Emulated vCPUs take turns on one thread, so more of them need more time. */
static gint64 default_timeout_us(const Session *session, double base_s, double per_cpu_s)
{
    guint cpus = session->accel == ACCEL_TCG ? vm_shape_cpus(&session->config.shape) : 0;
    return (gint64)((base_s + per_cpu_s * cpus) * (session->options.icount ? 3 : 1) * 1e6);
}

static gint64 hang_timeout_us(const Session *session)
{
    gint64 chosen_us = session->options.hang_timeout_us;
    return chosen_us ? chosen_us : default_timeout_us(session, 10, 0.25);
}

static gint64 boot_timeout_us(const Session *session)
{
    gint64 chosen_us = session->options.boot_timeout_us;
    return chosen_us ? chosen_us : default_timeout_us(session, 60, 2);
}

static gboolean start_guest(Session *session, GBytes *saved, GError **error)
{
    g_clear_pointer(&session->agent, agent_free);
    session->frozen = session->ended = session->unresponsive = FALSE;
    int fd = vm_start(session->vm, saved, error) ? vm_connect_agent(session->vm, error) : -1;
    if (fd < 0) {
        if (vm_was_killed(session->vm))
            g_prefix_error(error, "QEMU was killed as it started: ");
        return FALSE;
    }
    session->agent = agent_new(fd);
    agent_set_wait(session->agent, wait_for_agent, session);
    session->hang_timeout_us = saved ? hang_timeout_us(session) : boot_timeout_us(session);

    AgentHello hello;
    if (!agent_hello(session->agent, &hello, error)) {
        session_explain(session, error);
        return FALSE;
    }
    session->release = g_strdup(hello.release);
    session->facts = (TargetFacts){hello.text, hello.text_phys, hello.hz};
    session->resumed_at_us = g_get_monotonic_time();
    return TRUE;
}

/* Fails only if interrupted or if QEMU is killed. Otherwise session->warm says whether it worked.
 */
static gboolean try_warm(Session *session, const char *path, GError **error)
{
    g_autofree char *boot_console = NULL;
    g_autoptr(GBytes) saved = warm_load(path, &boot_console);
    if (!saved)
        return TRUE;
    ui_progress(session->ui, "Resuming %s from a saved VM", session->kernel->release);
    g_autoptr(GError) failure = NULL;
    session->warm = start_guest(session, saved, &failure);
    if (session->warm) {
        console_feed(session->console, boot_console, strlen(boot_console));
    } else if (session->signal || vm_was_killed(session->vm)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    } else {
        ui_progress(session->ui, "The saved VM is of no use (%s)", failure->message);
        console_forget(session->console);
        unlink(path);
    }
    return TRUE;
}

static gboolean save_warm(Session *session, const char *path, GError **error)
{
    if (!session_freeze(session, error))
        return FALSE;
    console_follow(session->console, vm_console_fd(session->vm));
    g_autofree char *boot_console = console_tail(session->console, SAVED_CONSOLE_LINES);
    g_autoptr(GError) failure = NULL;
    if (!warm_store(path, session->vm, boot_console, &failure))
        ui_progress(session->ui, "The VM was not saved for a warm start: %s", failure->message);
    return session_resume(session, error);
}

static gboolean choose_accel(Session *session, GError **error)
{
    const SessionOptions *options = &session->options;
    session->accel = options->icount ? ACCEL_TCG : options->accel;
    if (!accel_choose(&session->accel, session->ui, error))
        return FALSE;
    if (options->pins && session->accel != ACCEL_KVM)
        ui_note(session->ui, "--pin is ignored: under TCG all vCPUs share one thread");
    return TRUE;
}

static gboolean configure(Session *session, const VmShape *shape, const char *kernel_args,
                          GError **error)
{
    const SessionOptions *options = &session->options;
    gboolean kvm = session->accel == ACCEL_KVM;
    g_autofree char *arch_args = arch_kernel_args(kvm, options->icount, kernel_args);
    session->cmdline = g_strchomp(g_strdup_printf("console=%s " KERNEL_ARGS " %s %s",
                                                  arch_console_device(), arch_args, kernel_args));
    session->config = (VmConfig){*shape,
                                 session->accel,
                                 session->kernel->image_path,
                                 .cmdline = session->cmdline,
                                 .share = options->share,
                                 .gdb = options->gdb,
                                 .icount = options->icount,
                                 .pins = kvm ? options->pins : NULL};
    session->config.shim_path = resource_find("coldread-qemu", "host/vm/coldread-qemu", error);
    if (session->config.shim_path)
        session->config.initramfs = initramfs_build(session->kernel, error);
    return session->config.initramfs != NULL;
}

/* The measured rate of the TSC differs in its last digits from run to run. */
static char *steady_cmdline(const Session *session)
{
    g_autoptr(GRegex) rate = g_regex_new("_khz=\\d+", 0, 0, NULL);
    return g_regex_replace_literal(rate, session->cmdline, -1, 0, "", 0, NULL);
}

gboolean session_boot(Session *session, const VmShape *shape, const char *kernel_args,
                      GError **error)
{
    gint64 start_us = g_get_monotonic_time();
    if (!choose_accel(session, error) ||
        !configure(session, shape, kernel_args ? kernel_args : "", error))
        return FALSE;
    session->vm = vm_new(&session->config, error);
    if (!session->vm)
        return FALSE;

    /* A shared folder's server holds state that cannot be saved. */
    gboolean may_be_warm = !session->options.cold && !session->options.share;
    g_autofree char *cmdline = steady_cmdline(session);
    g_autofree char *path =
        may_be_warm ? warm_path(session->kernel, &session->config, cmdline) : NULL;
    session->booting = TRUE;
    if (path && !try_warm(session, path, error))
        return FALSE;
    if (!session->warm) {
        ui_progress(session->ui, "Booting %s", session->kernel->release);
        if (!start_guest(session, NULL, error) || (path && !save_warm(session, path, error)))
            return FALSE;
    }
    session->booting = FALSE;
    session->hang_timeout_us = hang_timeout_us(session);
    session->boot_us = g_get_monotonic_time() - start_us;
    return TRUE;
}
