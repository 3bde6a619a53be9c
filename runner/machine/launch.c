#include "runner/machine/launch.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "runner/machine/hollow_boot.h"
#include "runner/machine/private.h"

static gboolean wait_for_agent(int fd, short events, gint64 since_us, void *data, GError **error)
{
    Machine *machine = data;
    guint64 heard_bytes = agent_heard_bytes(machine->agent);
    const MachineBorrower *borrower = &machine->borrower;
    gint64 timeout_us = borrower->idle ? borrower->idle(borrower->data, error) : G_MAXINT64;
    /* The hook has made calls of its own, and may have taken in the answer to this one. */
    if (timeout_us >= 0 && agent_heard_bytes(machine->agent) != heard_bytes)
        return TRUE;
    GPollFD link = {.fd = fd, .events = events};
    return timeout_us >= 0 && machine_resume(machine, error) &&
           machine_poll(machine, &link, 1, timeout_us, error) &&
           (link.revents || machine_check_silence(machine, since_us, error));
}

/* Emulated vCPUs take turns on one thread, so more of them need more time. */
gint64 machine_silence_timeout_us(const Machine *machine, gboolean in_boot)
{
    const MachineOptions *options = &machine->options;
    gint64 chosen_us = in_boot ? options->boot_timeout_us : options->hang_timeout_us;
    guint cpus = machine->boot.accel == ACCEL_TCG ? vm_shape_cpus(&machine->config.shape) : 0;
    double default_s = in_boot ? 60 + 2 * cpus : 10 + 0.25 * cpus;
    return chosen_us ? chosen_us
                     : (gint64)(default_s * (options->icount && !options->seeded ? 3 : 1) * 1e6);
}

/* QEMU cannot tell a misspelt feature from one that is newer than itself, so this is no skip. */
static void explain_unknown_feature(const Arch *arch, GError **error)
{
    g_autoptr(GRegex) pattern = g_regex_new("-cpu\\.([\\w.-]+)' not found", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!error || !g_regex_match(pattern, (*error)->message, 0, &match))
        return;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_clear_error(error);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                "cpu_features: this QEMU knows no feature named %s; `%s -cpu help` lists its names",
                name, arch->qemu->program);
}

void machine_open_agent(Machine *machine, int fd)
{
    machine->frozen = machine->ended = machine->unresponsive = FALSE;
    machine->agent = agent_new(fd);
    machine->modules = module_server_new(machine->agent, machine->kernel);
    agent_set_wait(machine->agent, wait_for_agent, machine);
}

gboolean machine_greet(Machine *machine, gboolean in_boot, GError **error)
{
    machine->hang_timeout_us = machine_silence_timeout_us(machine, in_boot);
    AgentHello hello;
    machine->greeted_at_us = g_get_monotonic_time();
    if (!agent_hello(machine->agent, &hello, error))
        return FALSE;
    machine->guest_clock_us = (gint64)(hello.monotonic_ns / 1000);
    if (!machine->boot.release)
        machine->boot.release = g_strdup(hello.release);
    machine->facts =
        (TargetFacts){.text = hello.text, .text_phys = hello.text_phys, .hz = hello.hz};
    machine->resumed_at_us = g_get_monotonic_time();
    return TRUE;
}

static gboolean greet_booted(Machine *machine, GError **error)
{
    return machine_greet(machine, TRUE, error) &&
           topology_read(&machine->boot.topology, machine->kernel->arch, machine->agent, error);
}

/* QEMU spends the guest's first moments on translating its timer tick, so the target comes first.
 */
static gboolean greet_resumed(Machine *machine, const WarmVm *saved, GError **error)
{
    machine->boot.topology = topology_copy(&saved->topology);
    machine->boot.topology.arch = machine->kernel->arch;
    machine->hang_timeout_us = machine_silence_timeout_us(machine, FALSE);
    return machine_open_target(machine, error) && machine_greet(machine, FALSE, error);
}

/* Starts QEMU, in place of any that runs. */
static gboolean launch(Machine *machine, const char *cmdline, const WarmVm *saved, GError **error)
{
    g_free(machine->boot.cmdline);
    machine->config.cmdline = machine->boot.cmdline = g_strdup(cmdline);
    g_clear_pointer(&machine->agent, agent_free);
    machine->frozen = machine->ended = machine->unresponsive = FALSE;
    int fd = vm_start(machine->vm, saved ? saved->state : NULL, error)
                 ? vm_connect_agent(machine->vm, error)
                 : -1;
    if (fd < 0) {
        if (vm_was_killed(machine->vm))
            g_prefix_error(error, "QEMU was killed as it started: ");
        explain_unknown_feature(machine->kernel->arch, error);
        return FALSE;
    }
    machine_open_agent(machine, fd);
    if (machine->options.seeded)
        machine_make_agent_exact(machine, saved ? machine->options.seed : 0);
    return machine_check_cpu_features(machine, error);
}

gboolean machine_resume_saved(Machine *machine, const WarmVm *saved, GError **error)
{
    if (!launch(machine, saved->cmdline, saved, error))
        return FALSE;
    if (greet_resumed(machine, saved, error))
        return TRUE;
    machine_explain(machine, error);
    return FALSE;
}

/* Takes @image. */
static gboolean launch_image(Machine *machine, const char *cmdline, GBytes *image, GBytes *archive,
                             GError **error)
{
    machine->config.kernel = image;
    machine->config.initramfs = archive;
    gboolean launched = launch(machine, cmdline, NULL, error);
    machine->config.kernel = machine->config.initramfs = NULL;
    g_bytes_unref(image);
    return launched;
}

gboolean machine_boot_image(Machine *machine, const char *cmdline, const Initramfs *initramfs,
                            GError **error)
{
    g_autoptr(GBytes) image = files_map(machine->kernel->image_path, error);
    if (!image)
        return FALSE;
    g_autoptr(GBytes) hollow = NULL;
    g_autoptr(HollowBoot) loader = machine->boot.accel == ACCEL_TCG
                                       ? hollow_boot_start(machine->kernel, image, &hollow)
                                       : NULL;
    g_autoptr(GBytes) archive = initramfs_pack(initramfs, error);
    if (!archive ||
        (loader && !launch_image(machine, cmdline, g_steal_pointer(&hollow), archive, error)))
        return FALSE;
    machine->hang_timeout_us = machine_silence_timeout_us(machine, TRUE);
    gboolean loaded = FALSE;
    gboolean healthy = !loader || hollow_boot_finish(loader, machine, &loaded, error);
    if (healthy && !loaded && !launch_image(machine, cmdline, g_bytes_ref(image), archive, error))
        return FALSE;
    if (healthy && greet_booted(machine, error))
        return TRUE;
    machine_explain(machine, error);
    return FALSE;
}
