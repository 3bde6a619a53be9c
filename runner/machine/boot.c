/* Starts a machine's guest: by a reset if its VM is running, from a saved VM where there is one,
 * and otherwise by a boot. */
#include "host/arch/table.h"
#include "kernels/modules/set.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/machine/accel.h"
#include "runner/machine/agent/files/initramfs.h"
#include "runner/machine/launch.h"
#include "runner/machine/private.h"
#include "runner/machine/warm.h"

#include <unistd.h>

/* Warnings and worse reach the console; each line costs the guest milliseconds. A panicked kernel
 * stays up, so that its memory can be read. The log must hold a whole boot, however talkative. */
#define KERNEL_ARGS "loglevel=5 log_buf_len=1M panic=0 psi=1 cryptomgr.notests"

/* Fails only if interrupted or if QEMU is killed; machine->boot.warm says whether it worked. */
static gboolean try_warm(Machine *machine, const char *path, GError **error)
{
    g_autoptr(WarmVm) saved = warm_load(path);
    if (!saved)
        return TRUE;
    machine->facts = saved->facts;
    /* Reading them would be something that the guest does in this run and not in the next. */
    if (machine->options.seeded && !machine_recall_symbols(machine))
        return TRUE;
    ui_progress(machine->ui, "Resuming %s from a saved VM", machine->kernel->release);
    g_autoptr(GError) failure = NULL;
    machine->boot.warm = machine_resume_saved(machine, saved, &failure);
    if (machine->boot.warm) {
        console_feed(machine->console, saved->console, strlen(saved->console));
    } else if (machine->signal || vm_was_killed(machine->vm)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    } else {
        ui_progress(machine->ui, "The saved VM is of no use (%s)", failure->message);
        g_clear_pointer(&machine->target, target_free);
        g_clear_pointer(&machine->symbols, symbols_unref);
        console_forget(machine->console);
        unlink(path);
    }
    return TRUE;
}

/* A seeded guest always goes on from its saved state in a new QEMU, so that it cannot tell whether
 * it has just booted. */
static gboolean start_again(Machine *machine, const WarmVm *saved, GError **error)
{
    if (!machine_resume(machine, error) || !machine_find_symbols(machine, error))
        return FALSE;
    topology_clear(&machine->boot.topology);
    return machine_resume_saved(machine, saved, error);
}

/* @path is its place in the cache, or NULL. */
static gboolean save_warm(Machine *machine, const char *path, GError **error)
{
    /* The next boot may well start them. */
    gboolean stores = path && !topology_lost_cpus(&machine->boot.topology, &machine->config.shape);
    if (!stores && !machine->options.seeded)
        return TRUE;
    if (!machine_freeze(machine, error))
        return FALSE;
    console_follow(machine->console, vm_console_fd(machine->vm));
    g_autofree char *boot_console = console_tail(machine->console, SAVED_CONSOLE_LINES);
    WarmVm about = {.cmdline = machine->boot.cmdline,
                    .console = boot_console,
                    .facts = machine->facts,
                    .topology = machine->boot.topology};
    g_autoptr(WarmVm) taken = NULL;
    if (machine->options.seeded && !(taken = warm_take(machine->vm, &about, error)))
        return FALSE;
    g_autoptr(GError) failure = NULL;
    if (stores &&
        !(taken ? warm_store_taken(path, taken, &failure)
                : warm_store(path, machine->vm, &about, &failure)) &&
        !machine->ui->quiet)
        ui_note(machine->ui, "The VM was not saved for a warm start: %s", failure->message);
    return taken ? start_again(machine, taken, error) : machine_resume(machine, error);
}

static gboolean configure(Machine *machine, const VmShape *shape, GError **error)
{
    const MachineOptions *options = &machine->options;
    Accel accel = options->icount ? ACCEL_TCG : options->accel;
    if (!accel_choose(machine->kernel->arch, &accel, machine->ui, error))
        return FALSE;
    if (options->pins && accel != ACCEL_KVM)
        ui_note(machine->ui, "--pin is ignored: under TCG all vCPUs share one thread");
    const char *shim_path = machine->config.shim_path;
    machine->config = (VmConfig){
        .arch = machine->kernel->arch,
        .shape = *shape,
        .accel = accel,
        .shim_path =
            shim_path ? shim_path : resource_find("coldread-qemu", "host/vm/coldread-qemu", error),
        .share = machine->shares ? share_server_device(machine->shares) : NULL,
        .gdb = options->gdb,
        .icount = options->icount,
        .exact = options->seeded,
        .seed = options->seed,
        .pins = accel == ACCEL_KVM ? options->pins : NULL};
    return machine->config.shim_path != NULL;
}

/* The user's come last, and so win. @clock_arg may be NULL. */
static char *make_cmdline(const Machine *machine, const char *clock_arg, const char *user_args)
{
    const ArchQemu *qemu = machine->kernel->arch->qemu;
    g_autofree char *arch_args = qemu->kernel_args(machine->config.accel == ACCEL_KVM, user_args);
    GString *line = g_string_new(NULL);
    g_string_printf(line, "console=%s " KERNEL_ARGS " %s", qemu->console, arch_args);
    if (clock_arg)
        g_string_append_printf(line, " %s", clock_arg);
    g_autofree char *shape_arg = vm_shape_kernel_arg(&machine->config.shape);
    if (shape_arg)
        g_string_append_printf(line, " %s", shape_arg);
    if (*user_args)
        g_string_append_printf(line, " %s", user_args);
    return g_string_free(line, FALSE);
}

/* All that makes one guest another, apart from its boot image and modules. */
static char *describe(const Machine *machine, const char *user_args)
{
    g_autofree char *steady_args = make_cmdline(machine, NULL, user_args);
    g_autofree char *hardware = vm_describe(&machine->config);
    DigestText library = c_library_digest(machine->c_library);
    DigestText module = machine->options.seeded ? machine_digest_module() : (DigestText){0};
    return g_strjoin("\n", machine->kernel->sha256, steady_args, hardware, library.digits,
                     module.digits, NULL);
}

char *boot_spec_kind(const BootSpec *spec)
{
    g_autofree char *hardware =
        vm_describe(&(VmConfig){.arch = arch_default(), .shape = *spec->shape, .accel = ACCEL_TCG});
    return g_strjoin("\n", hardware, spec->kernel_args, NULL);
}

static const char *const *share_modules(const Machine *machine)
{
    static const char *const none[] = {NULL};
    return machine->shares ? share_server_modules(machine->shares) : none;
}

static void *list_devices(void *kernel)
{
    return module_list_devices(kernel);
}

/* Makes the guest that is saved. The modules of the shares go into it: under emulation they take
 * longer to load than all the rest of a warm start. */
static gboolean boot_cold(Machine *machine, const Initramfs *initramfs, const char *user_args,
                          GError **error)
{
    ui_progress(machine->ui, "Booting %s", machine->kernel->release);
    g_autofree char *clock_arg = machine->kernel->arch->qemu->clock_arg(
        machine->boot.accel == ACCEL_KVM, machine->options.icount);
    g_autofree char *cmdline = make_cmdline(machine, clock_arg, user_args);
    /* For a new kernel this reads every module. */
    GThread *lister = g_thread_new("module devices", list_devices, (void *)machine->kernel);
    gboolean started = machine_boot_image(machine, cmdline, initramfs, error);
    g_autoptr(GArray) devices = g_thread_join(lister);
    return started &&
           (!machine->shares ||
            (machine_load_modules(machine, share_modules(machine), FALSE, error) &&
             share_server_introduce(machine->shares, machine->vm, machine->agent, error))) &&
           machine_install_kernel(machine, devices, error) &&
           c_library_install(machine->c_library, machine->agent, error);
}

/* A boot leaves over 100 MiB in its QEMU: the code that it ran once, and the pages that it cleared.
 * So the guest goes on in a new one, from the VM that has just been saved at @path. */
static gboolean shed_boot(Machine *machine, const char *path, const Initramfs *initramfs,
                          const char *user_args, GError **error)
{
    topology_clear(&machine->boot.topology);
    console_forget(machine->console);
    if (!try_warm(machine, path, error))
        return FALSE;
    gboolean resumed = machine->boot.warm;
    machine->boot.warm = FALSE;
    return resumed || boot_cold(machine, initramfs, user_args, error);
}

static gboolean start_cold_or_warm(Machine *machine, const char *user_args, gboolean is_large,
                                   GError **error)
{
    g_autoptr(Initramfs) initramfs = initramfs_new(machine->kernel, error);
    if (!initramfs)
        return FALSE;
    g_autofree char *description = describe(machine, user_args);
    g_autofree char *path = machine->options.cold ? NULL
                                                  : warm_path(machine->kernel, description,
                                                              initramfs, share_modules(machine));
    if (path && !try_warm(machine, path, error))
        return FALSE;
    if (machine->boot.warm)
        return TRUE;
    if (!boot_cold(machine, initramfs, user_args, error) || !save_warm(machine, path, error))
        return FALSE;
    gboolean sheds =
        is_large && !machine->options.seeded && path && g_file_test(path, G_FILE_TEST_EXISTS);
    return !sheds || shed_boot(machine, path, initramfs, user_args, error);
}

static gboolean start_qemu(Machine *machine, const char *user_args, gboolean is_large,
                           GError **error)
{
    machine->boot.accel = machine->config.accel;
    if (!machine->vm)
        machine->vm = vm_new(&machine->config, error);
    return machine->vm && start_cold_or_warm(machine, user_args, is_large, error);
}

gboolean machine_boot(Machine *machine, const BootSpec *spec, GError **error)
{
    gint64 start_us = g_get_monotonic_time();
    const char *user_args = spec->kernel_args ? spec->kernel_args : "";
    machine->layout = layout_ref(spec->layout);
    if (!machine_serve_folders(machine, error) || !configure(machine, spec->shape, error))
        return FALSE;
    if (machine->signals.fd < 0)
        signals_catch(&machine->signals, 0);
    if (machine->shares)
        share_server_start_copies(machine->shares);
    g_clear_pointer(&machine->c_library, file_list_free);
    machine->c_library = machine->shares ? file_list_new(NULL) : c_library_find();
    /* Two builds can have the same image, and other modules. */
    g_autofree char *description = describe(machine, user_args);
    g_autofree char *modules = g_strjoinv(" ", (char **)share_modules(machine));
    g_autofree char *identity =
        g_strjoin("\n", description, modules, machine->kernel->modules_dir, NULL);

    machine->booting = TRUE;
    if (!machine_try_reset(machine, identity, spec->state, error) ||
        (!machine->boot.reset && !start_qemu(machine, user_args, spec->is_large, error)))
        return FALSE;
    machine->booting = FALSE;
    machine->hang_timeout_us = machine_silence_timeout_us(machine, FALSE);
    machine->boot.boot_us = g_get_monotonic_time() - start_us;
    return (machine->target || machine_open_target(machine, error)) &&
           machine_watch_faults(machine, error) &&
           (machine->boot.reset || machine_allow_resets(machine, identity, error)) &&
           (!machine->shares || machine_mount_folders(machine, error)) &&
           machine_reinstall_kernel(machine, error);
}

gboolean machine_load_modules(Machine *machine, const char *const *names, gboolean required,
                              GError **error)
{
    return module_server_load(machine->modules, names, required, error);
}

Payload *machine_new_payload(const Machine *machine)
{
    Payload *payload = payload_new(machine->agent, machine->layout);
    payload_assume_listed(payload, machine->c_library);
    return payload;
}
