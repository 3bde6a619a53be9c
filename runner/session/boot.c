/* Starts a session's guest: from a saved VM where there is one, and otherwise by a boot. */
#include "runner/agent/files/initramfs.h"
#include "runner/session/accel.h"
#include "runner/session/machine.h"
#include "runner/session/warm.h"
#include "runner/util/error.h"
#include "runner/util/process/resources.h"

#include <unistd.h>

/* Warnings and worse reach the console; each line costs the guest milliseconds. A panicked kernel
 * stays up, so that its memory can be read. The log must hold a whole boot, however talkative. */
#define KERNEL_ARGS "loglevel=5 log_buf_len=1M panic=0 psi=1 cryptomgr.notests"

#define SAVED_CONSOLE_LINES 200

static gboolean wait_for_agent(int fd, short events, gint64 since_us, void *data, GError **error)
{
    Session *session = data;
    gint64 heard_us = agent_heard_us(session->agent);
    gint64 timeout_us = session->idle ? session->idle(session->idle_data, error) : G_MAXINT64;
    /* The hook has made calls of its own, and may have taken in the answer to this one. */
    if (timeout_us >= 0 && agent_heard_us(session->agent) != heard_us)
        return TRUE;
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

/* QEMU cannot tell a misspelt feature from one that is newer than itself, so this is no skip. */
static void explain_unknown_feature(GError **error)
{
    g_autoptr(GRegex) pattern = g_regex_new("-cpu\\.([\\w.-]+)' not found", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!error || !g_regex_match(pattern, (*error)->message, 0, &match))
        return;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_clear_error(error);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                "cpu_features: this QEMU knows no feature named %s; `%s -cpu help` lists its names",
                name, arch_qemu_program());
}

static gboolean start_guest(Session *session, const char *cmdline, GBytes *saved, GError **error)
{
    g_free(session->cmdline);
    session->config.cmdline = session->cmdline = g_strdup(cmdline);
    g_clear_pointer(&session->agent, agent_free);
    session->frozen = session->ended = session->unresponsive = FALSE;
    int fd = vm_start(session->vm, saved, error) ? vm_connect_agent(session->vm, error) : -1;
    if (fd < 0) {
        if (vm_was_killed(session->vm))
            g_prefix_error(error, "QEMU was killed as it started: ");
        explain_unknown_feature(error);
        return FALSE;
    }
    session->agent = agent_new(fd);
    if (!session_check_cpu_features(session, error))
        return FALSE;
    agent_set_wait(session->agent, wait_for_agent, session);
    session->hang_timeout_us = saved ? hang_timeout_us(session) : boot_timeout_us(session);

    AgentHello hello;
    if (agent_hello(session->agent, &hello, error)) {
        g_free(session->release);
        session->release = g_strdup(hello.release);
        session->facts = (TargetFacts){hello.text, hello.text_phys, hello.hz};
        session->resumed_at_us = g_get_monotonic_time();
        if (topology_read(&session->topology, session->agent, error))
            return TRUE;
    }
    session_explain(session, error);
    return FALSE;
}

/* Fails only if interrupted or if QEMU is killed; session->warm says whether it worked. */
static gboolean try_warm(Session *session, const char *path, GError **error)
{
    g_autoptr(WarmVm) saved = warm_load(path);
    if (!saved)
        return TRUE;
    ui_progress(session->ui, "Resuming %s from a saved VM", session->kernel->release);
    g_autoptr(GError) failure = NULL;
    session->warm = start_guest(session, saved->cmdline, saved->state, &failure);
    if (session->warm) {
        console_feed(session->console, saved->console, strlen(saved->console));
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
    /* The next boot may well start them. */
    if (topology_lost_cpus(&session->topology, &session->config.shape))
        return TRUE;
    if (!session_freeze(session, error))
        return FALSE;
    console_follow(session->console, vm_console_fd(session->vm));
    g_autofree char *boot_console = console_tail(session->console, SAVED_CONSOLE_LINES);
    g_autoptr(GError) failure = NULL;
    if (!warm_store(path, session->vm, session->cmdline, boot_console, &failure) &&
        !session->ui->quiet)
        ui_note(session->ui, "The VM was not saved for a warm start: %s", failure->message);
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

static gboolean configure(Session *session, const VmShape *shape, GError **error)
{
    const SessionOptions *options = &session->options;
    session->config = (VmConfig){*shape,
                                 session->accel,
                                 session->kernel->image_path,
                                 .share = options->share,
                                 .gdb = options->gdb,
                                 .icount = options->icount,
                                 .pins = session->accel == ACCEL_KVM ? options->pins : NULL};
    session->config.shim_path = resource_find("coldread-qemu", "host/vm/coldread-qemu", error);
    if (session->config.shim_path)
        session->config.initramfs = initramfs_build(session->kernel, error);
    return session->config.initramfs != NULL;
}

/* The user's come last, and so win. @clock_arg may be NULL. */
static char *make_cmdline(const Session *session, const char *clock_arg, const char *user_args)
{
    g_autofree char *arch_args = arch_kernel_args(session->accel == ACCEL_KVM, user_args);
    GString *line = g_string_new(NULL);
    g_string_printf(line, "console=%s " KERNEL_ARGS " %s", arch_console_device(), arch_args);
    if (clock_arg)
        g_string_append_printf(line, " %s", clock_arg);
    if (*user_args)
        g_string_append_printf(line, " %s", user_args);
    return g_string_free(line, FALSE);
}

/* Where this guest's saved VM belongs; NULL if it is to have none. */
static char *find_warm_path(const Session *session, const char *user_args)
{
    /* A shared folder's server holds state that cannot be saved. */
    if (session->options.cold || session->options.share)
        return NULL;
    g_autofree char *steady_args = make_cmdline(session, NULL, user_args);
    return warm_path(session->kernel, &session->config, steady_args);
}

static gboolean boot_cold(Session *session, const char *user_args, GError **error)
{
    ui_progress(session->ui, "Booting %s", session->kernel->release);
    g_autofree char *clock_arg =
        arch_clock_arg(session->accel == ACCEL_KVM, session->options.icount);
    g_autofree char *cmdline = make_cmdline(session, clock_arg, user_args);
    return start_guest(session, cmdline, NULL, error);
}

gboolean session_boot(Session *session, const VmShape *shape, const char *kernel_args,
                      GError **error)
{
    gint64 start_us = g_get_monotonic_time();
    if (!choose_accel(session, error) || !configure(session, shape, error))
        return FALSE;
    session->vm = vm_new(&session->config, error);
    if (!session->vm)
        return FALSE;

    const char *user_args = kernel_args ? kernel_args : "";
    g_autofree char *path = find_warm_path(session, user_args);
    session->booting = TRUE;
    if (path && !try_warm(session, path, error))
        return FALSE;
    if (!session->warm &&
        (!boot_cold(session, user_args, error) || (path && !save_warm(session, path, error))))
        return FALSE;
    session->booting = FALSE;
    session->hang_timeout_us = hang_timeout_us(session);
    session->boot_us = g_get_monotonic_time() - start_us;
    return TRUE;
}

gboolean session_load_modules(Session *session, const char *const *names, gboolean required,
                              GError **error)
{
    g_autoptr(GPtrArray) modules = kernel_load_modules(session->kernel, names, required, error);
    for (guint i = 0; modules && i < modules->len; i++) {
        const KernelModule *module = modules->pdata[i];
        if (!agent_load_module(session->agent, module->name, module->contents, NULL, error))
            return FALSE;
    }
    return modules != NULL;
}
