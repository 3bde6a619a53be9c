/* coldread doctor: checks the host, and says how to mend each gap. */
#include "runner/commands/command.h"

#include "host/arch/table.h"
#include "host/vm/qemu/qemu.h"
#include "host/vm/vm.h"
#include "kernels/kernel.h"
#include "runner/base/error.h"
#include "runner/base/process/resources.h"
#include "runner/base/text.h"
#include "runner/base/ui.h"
#include "runner/commands/doctor/trials.h"
#include "runner/machine/agent/files/initramfs.h"

#include <sys/statvfs.h>
#include <unistd.h>

#define INDENT "              "
#define CACHE_FREE_BYTES (G_GUINT64_CONSTANT(1) << 30)

extern const Command doctor_command;

typedef struct {
    const char *name;
    /* What was found, to free with g_free(); or NULL, with what is wrong and how to mend it. */
    char *(*run)(GError **error);
    const char *without; /* what is lost without it; NULL if nothing runs */
} HostCheck;

/* The same, by booting a kernel. */
typedef struct {
    const char *name;
    char *(*attempt)(const char *kernel, GError **error);
    const char *without;
} Trial;

static char *check_qemu(GError **error)
{
    g_autofree char *qemu = qemu_find(arch_default(), error);
    g_autofree char *version = qemu ? qemu_version(arch_default(), error) : NULL;
    return version ? g_strdup_printf("%s: %s", qemu, version) : NULL;
}

static char *check_account(GError **error)
{
    QemuAccount qemu;
    if (!qemu_account(&qemu, error))
        return NULL;
    return g_strdup_printf("QEMU will run as user %u", (guint)qemu.uid);
}

static char *check_libvirt(GError **error)
{
    g_autofree char *shim = resource_find("coldread-qemu", "host/vm/coldread-qemu", error);
    VmConfig config = {.arch = arch_default(), .accel = ACCEL_TCG, .shim_path = shim};
    g_autoptr(Vm) vm = shim ? vm_new(&config, error) : NULL;
    return vm ? vm_driver_version(vm, error) : NULL;
}

static char *check_guest_tools(GError **error)
{
    g_autofree char *agent = resource_find("coldread-agent", "guest/agent/coldread-agent", error);
    g_autofree char *loader =
        agent ? resource_find("coldread-loader", "guest/loader/coldread-loader", error) : NULL;
    g_auto(GStrv) applets = loader ? initramfs_applets(error) : NULL;
    return applets
               ? g_strdup_printf("the agent, its BPF loader, and a static busybox with %u applets",
                                 g_strv_length(applets))
               : NULL;
}

static char *check_cache(GError **error)
{
    g_autofree char *root = kernel_cache_root();
    struct statvfs status;
    if (g_mkdir_with_parents(root, 0777) != 0 || access(root, W_OK) != 0 ||
        statvfs(root, &status) != 0) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                    "%s cannot be written; set XDG_CACHE_HOME to a folder that can", root);
        return NULL;
    }
    guint64 free_bytes = (guint64)status.f_bavail * status.f_frsize;
    g_autofree char *room = text_size(free_bytes);
    if (free_bytes >= CACHE_FREE_BYTES)
        return g_strdup_printf("%s, with %s free", root, room);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                "%s has only %s free; make room, or set XDG_CACHE_HOME", root, room);
    return NULL;
}

static char *check_kvm(GError **error)
{
    if (qemu_probe_kvm(arch_default(), error))
        return g_strdup("it runs a guest");
    if (g_error_matches(*error, HOST_ERROR, HOST_ERROR_MISSING))
        g_prefix_error(
            error, "turn on virtualization in the firmware, or nesting in the outer hypervisor: ");
    return NULL;
}

static char *check_emulation(GError **error)
{
    if (!qemu_corrupts_flags(arch_default()))
        return g_strdup("no fault of this QEMU's emulation is known");
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                "this QEMU emulates %s wrongly; use KVM, or QEMU 8 or later",
                arch_default()->qemu->corrupting_instruction);
    return NULL;
}

static char *check_sources(GError **error)
{
    g_autofree char *spec = kernel_default_spec();
    if (g_str_has_prefix(spec, "debian:"))
        return g_strdup_printf("the default kernel is %s", spec);
    g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                "apt has no Debian source; name a mirror in COLDREAD_DEBIAN_MIRROR");
    return NULL;
}

static char *check_builder(GError **error)
{
    static const char *const programs[] = {"make", "gcc", "flex", "bison", "bc", "pahole", "lz4"};
    for (guint i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *path = g_find_program_in_path(programs[i]);
        if (!path) {
            g_set_error(
                error, RUNNER_ERROR, RUNNER_ERROR_BROKEN,
                "%s is missing; install make gcc flex bison bc dwarves lz4 libssl-dev libelf-dev",
                programs[i]);
            return NULL;
        }
    }
    return g_strdup("the tools for `coldread kernel build` are there");
}

static const HostCheck host_checks[] = {
    {.name = "qemu", .run = check_qemu},
    {.name = "account", .run = check_account},
    {.name = "libvirt", .run = check_libvirt},
    {.name = "guest", .run = check_guest_tools},
    {.name = "cache", .run = check_cache},
    {.name = "kvm", .run = check_kvm, .without = "guests are emulated, and slower"},
    {.name = "tcg",
     .run = check_emulation,
     .without = "an emulated run may, rarely, crash and end as broken"},
    {.name = "debian", .run = check_sources, .without = "the default kernel is the host's own"},
    {.name = "builds", .run = check_builder, .without = "kernels cannot be built"},
};

static const Trial trials[] = {
    {.name = "boot", .attempt = trial_boot},
    {.name = "warm", .attempt = trial_warm_start, .without = "every run boots, which takes longer"},
    {.name = "share",
     .attempt = trial_share,
     .without = "with this kernel there are no shares, and only the minimal guest"},
};

/* Prints what was @found, or else @error. Returns FALSE for a gap that stops every run. */
static gboolean print_row(const char *name, const char *found, const GError *error,
                          const char *without)
{
    g_autofree char *safe = text_safe_lines(found ? found : error->message);
    g_autoptr(GString) text = g_string_new(g_strchomp(safe));
    g_string_replace(text, "\n", "\n" INDENT, 0);
    Style style = found ? STYLE_GOOD : without ? STYLE_WARN : STYLE_BAD;
    const char *word = found ? "ok" : without ? "note" : "FAIL";
    printf("%s%-4s%s %-8s %s\n", ui_style(stdout, style), word, ui_style(stdout, STYLE_PLAIN), name,
           text->str);
    if (!found && without)
        printf(INDENT "Until then %s.\n", without);
    fflush(stdout);
    return found || without;
}

/* @spec may be NULL. A host that cannot fetch the default kernel can still run one of its own. */
static gboolean run_trials(const char *spec)
{
    const char *name = spec ? spec : "default";
    g_autoptr(GError) no_kernel = NULL;
    Ui ui = {.quiet = !ui_is_terminal(stderr)};
    g_autoptr(Kernel) kernel = kernel_open(name, ui_progress_line, &ui, &no_kernel);
    ui_clear(&ui);
    if (!kernel)
        return print_row("kernel", NULL, no_kernel,
                         spec ? NULL : "booting, warm starts and sharing are untried; give -k");
    gboolean fit = TRUE;
    for (guint i = 0; fit && i < G_N_ELEMENTS(trials); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *found = trials[i].attempt(name, &error);
        fit = print_row(trials[i].name, found, error, trials[i].without);
    }
    return fit;
}

static int doctor_main(int argc, char **argv)
{
    g_autofree char *kernel = NULL;
    const GOptionEntry entries[] = {
        {.long_name = "kernel",
         .short_name = 'k',
         .arg = G_OPTION_ARG_FILENAME,
         .arg_data = &kernel,
         .description = "Try a boot, a warm start and a share with this kernel",
         .arg_description = "KERNEL"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = command_context_new(&doctor_command, entries);
    g_autoptr(GError) error = NULL;
    if (!command_parse(context, &argc, &argv, &error) ||
        (argc > 1 && !runner_fail(&error, RUNNER_ERROR_USAGE, "doctor takes no arguments")))
        return error_report(error);
    gboolean fit = TRUE;
    for (guint i = 0; i < G_N_ELEMENTS(host_checks); i++) {
        g_autoptr(GError) gap = NULL;
        g_autofree char *found = host_checks[i].run(&gap);
        fit &= print_row(host_checks[i].name, found, gap, host_checks[i].without);
    }
    fit = fit && run_trials(kernel);
    puts(fit ? "This host can run coldread." : "This host cannot run coldread yet.");
    return fit ? 0 : EXIT_BROKEN;
}

const Command doctor_command = {.name = "doctor",
                                .arguments = "",
                                .summary = "check the host, and say how to mend each gap",
                                .main = doctor_main};
