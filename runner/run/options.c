#include "runner/run/options.h"

#include "runner/base/error.h"
#include "runner/machine/accel.h"
#include "runner/machine/share/share.h"

typedef struct {
    const char *name;
    char letter;
    GOptionArg type;
    size_t slot; /* in RunOptions */
    const char *help;
    const char *value_name;
    gboolean changes_run;
} OptionFlag;

#define AT(member) offsetof(RunOptions, member)
#define SWITCH G_OPTION_ARG_NONE
/* As file names, values are bytes and need no conversion from the locale. */
#define TEXT G_OPTION_ARG_FILENAME
#define TEXTS G_OPTION_ARG_FILENAME_ARRAY

static const OptionFlag flags[] = {
    {"kernel", 'k', TEXTS, AT(kernels), "A path, host, apt:PACKAGE, debian:SERIES or a built name",
     "KERNEL"},
    {"machine", 'm', TEXT, AT(overrides.machine), "A preset, or nodes=N,llcs=N,cores=N,threads=N",
     "MACHINE", TRUE},
    {"cpus", 0, TEXT, AT(overrides.cpus), "The number of vCPUs", "N", TRUE},
    {"memory", 0, TEXT, AT(overrides.memory), "The guest's RAM", "SIZE", TRUE},
    {"duration", 0, TEXT, AT(overrides.duration), "How long to run, in guest time", "TIME", TRUE},
    {"freeze-every", 0, TEXT, AT(overrides.freeze_every), "Guest time between samples", "TIME",
     TRUE},
    {"psi-window", 0, TEXT, AT(overrides.psi_window),
     "The window for weighting pressure, and for peaks", "TIME", TRUE},
    {"append", 0, TEXTS, AT(kernel_args), "Add to the kernel's command line", "ARGS", TRUE},
    {"include", 0, TEXTS, AT(includes), "Bring a file or folder into the guest", "PATH", TRUE},
    {"userland", 0, TEXT, AT(overrides.userland), "The guest's programs and libraries",
     "host|minimal|DIR", TRUE},
    {"share", 0, TEXTS, AT(overrides.shares), "Share a host folder, read-only", "DIR[:GUEST_DIR]",
     TRUE},
    {"share-rw", 0, TEXTS, AT(overrides.writable_shares),
     "Share a host folder that the guest may change", "DIR[:GUEST_DIR]", TRUE},
    {"share-via", 0, TEXT, AT(machine.share_via), "Share over this, not over the first that works",
     "virtiofs|9p", TRUE},
    {"scheduler", 0, TEXT, AT(scheduler), "A sched_ext program, BPF object or shipped name", "PATH",
     TRUE},
    {"scheduler-arg", 0, TEXTS, AT(scheduler_args), "An argument for the scheduler", "ARG", TRUE},
    {"claims", 0, TEXT, AT(claims), "The policies that the scheduler follows, or none or all",
     "LIST", TRUE},
    {"skip-unclaimed", 0, SWITCH, AT(skip_unclaimed),
     "Skip even a named scenario that needs other policies", NULL, TRUE},
    {"trace", 0, TEXT, AT(trace), "A tracing policy's path or shipped name", "POLICY", TRUE},
    {"verify", 0, SWITCH, AT(verify), "Check the figures against the guest's own", NULL, TRUE},
    {"snapshot", 0, SWITCH, AT(snapshot), "Save a snapshot at the end", NULL, TRUE},
    {"cold", 0, SWITCH, AT(machine.cold), "Boot; do not use or make a saved VM", NULL, TRUE},
    {"icount", 0, SWITCH, AT(machine.icount), "Tie guest time to instructions (emulates)", NULL,
     TRUE},
    {"label", 0, TEXTS, AT(labels), "Copy a label into the result", "KEY=VALUE"},
    {"quiet", 'q', SWITCH, AT(quiet), "Show no progress"},
};

static gboolean parse_accel(G_GNUC_UNUSED const char *flag, const char *value, void *data,
                            GError **error)
{
    RunOptions *options = data;
    for (Accel accel = ACCEL_AUTO; accel <= ACCEL_TCG; accel++) {
        options->machine.accel = accel;
        if (g_ascii_strcasecmp(value, accel_name(accel)) == 0)
            return TRUE;
    }
    return runner_fail(error, RUNNER_ERROR_USAGE, "--accel is auto, kvm or tcg, not \"%s\"", value);
}

static gboolean parse_reader(G_GNUC_UNUSED const char *flag, const char *value, void *data,
                             GError **error)
{
    gboolean peek = g_ascii_strcasecmp(value, "peek") == 0;
    ((RunOptions *)data)->machine.reader = peek ? READER_PEEK : READER_MAP;
    return peek || g_ascii_strcasecmp(value, "map") == 0 ||
           runner_fail(error, RUNNER_ERROR_USAGE, "--reader is map or peek, not \"%s\"", value);
}

static gboolean parse_pins(const char *flag, const char *value, void *data, GError **error)
{
    MachineOptions *machine = &((RunOptions *)data)->machine;
    g_clear_pointer(&machine->pins, g_array_unref);
    machine->pins = units_parse_cpus(value, error);
    if (!machine->pins)
        g_prefix_error(error, "%s: ", flag);
    return machine->pins &&
           (machine->pins->len > 0 || runner_fail(error, RUNNER_ERROR_USAGE, "--pin needs a CPU"));
}

static gboolean parse_seed(G_GNUC_UNUSED const char *flag, const char *value, void *data,
                           GError **error)
{
    MachineOptions *machine = &((RunOptions *)data)->machine;
    machine->seeded = TRUE;
    return g_ascii_string_to_unsigned(value, 10, 0, SEED_MAX, &machine->seed, NULL) ||
           runner_fail(error, RUNNER_ERROR_USAGE,
                       "--seed takes a whole number from 0 to %" G_GUINT64_FORMAT ", not \"%s\"",
                       SEED_MAX, value);
}

static gboolean parse_timeout(const char *flag, const char *value, void *data, GError **error)
{
    MachineOptions *machine = &((RunOptions *)data)->machine;
    guint64 time_us;
    if (!units_parse_duration(value, &time_us, error)) {
        g_prefix_error(error, "%s: ", flag);
        return FALSE;
    }
    *(strstr(flag, "boot") ? &machine->boot_timeout_us : &machine->hang_timeout_us) =
        (gint64)time_us;
    return TRUE;
}

static gboolean check_together(G_GNUC_UNUSED GOptionContext *context,
                               G_GNUC_UNUSED GOptionGroup *group, void *data, GError **error)
{
    const RunOptions *options = data;
    for (char **label = options->labels; label && *label; label++) {
        if (!strchr(*label, '=') || **label == '=')
            return runner_fail(error, RUNNER_ERROR_USAGE, "--label takes KEY=VALUE, not \"%s\"",
                               *label);
    }
    for (char **args = options->kernel_args; args && *args; args++) {
        if (!g_regex_match_simple("^[ -~]*\\z", *args, G_REGEX_RAW, 0))
            return runner_fail(error, RUNNER_ERROR_USAGE, "--append takes printable ASCII only");
    }
    if (options->claims && !needs_parse(options->claims, &(NeedSet){0}, error))
        return error_prefix(error, "--claims");
    if (options->machine.share_via && !share_check_transport(options->machine.share_via, error))
        return FALSE;
    const MachineOptions *machine = &options->machine;
    return !(machine->icount || machine->seeded) || machine->accel != ACCEL_KVM ||
           runner_fail(error, RUNNER_ERROR_USAGE, "%s needs emulation, so not --accel kvm",
                       machine->seeded ? "--seed" : "--icount");
}

void run_options_add(RunOptions *options, GOptionContext *context)
{
    static const GOptionEntry parsed[] = {
        {"accel", 0, 0, G_OPTION_ARG_CALLBACK, parse_accel, "auto (the default), kvm or tcg",
         "ACCEL"},
        {"reader", 0, 0, G_OPTION_ARG_CALLBACK, parse_reader, "map (the default) or peek",
         "READER"},
        {"seed", 0, 0, G_OPTION_ARG_CALLBACK, parse_seed,
         "Make the run exact: the same seed repeats it (emulates)", "N"},
        {"pin", 0, 0, G_OPTION_ARG_CALLBACK, parse_pins,
         "Under KVM, pin the vCPUs to these host CPUs", "CPUS"},
        {"boot-timeout", 0, 0, G_OPTION_ARG_CALLBACK, parse_timeout, "How long a boot may take",
         "TIME"},
        {"hang-timeout", 0, 0, G_OPTION_ARG_CALLBACK, parse_timeout,
         "How long the guest may be silent", "TIME"},
        {NULL},
    };
    GOptionGroup *group =
        g_option_group_new("vm", "VM Options:", "Show the VM's options", options, NULL);
    for (const OptionFlag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++) {
        const GOptionEntry entry[] = {{flag->name, flag->letter, 0, flag->type,
                                       (char *)options + flag->slot, flag->help, flag->value_name},
                                      {NULL}};
        g_option_group_add_entries(group, entry);
    }
    g_option_group_add_entries(group, parsed);
    g_option_group_set_parse_hooks(group, NULL, check_together);
    g_option_context_add_group(context, group);
}

static void add_flag(GPtrArray *argv, const char *name, const char *value)
{
    g_ptr_array_add(argv, g_strconcat("--", name, value ? "=" : NULL, value, NULL));
}

static void add_timeout(GPtrArray *argv, const char *name, gint64 time_us)
{
    if (time_us)
        g_ptr_array_add(argv, g_strdup_printf("--%s=%.9gs", name, (double)time_us / 1e6));
}

void run_options_to_argv(const RunOptions *options, GPtrArray *argv)
{
    for (const OptionFlag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++) {
        const void *slot = (const char *)options + flag->slot;
        if (!flag->changes_run)
            continue;
        if (flag->type == SWITCH && *(const gboolean *)slot)
            add_flag(argv, flag->name, NULL);
        if (flag->type == TEXT && *(char *const *)slot)
            add_flag(argv, flag->name, *(char *const *)slot);
        for (char **value = flag->type == TEXTS ? *(char **const *)slot : NULL; value && *value;
             value++)
            add_flag(argv, flag->name, *value);
    }
    const MachineOptions *machine = &options->machine;
    if (machine->accel != ACCEL_AUTO)
        add_flag(argv, "accel", accel_name(machine->accel));
    if (machine->reader == READER_PEEK)
        add_flag(argv, "reader", "peek");
    if (machine->seeded)
        g_ptr_array_add(argv, g_strdup_printf("--seed=%" G_GUINT64_FORMAT, machine->seed));
    g_autofree char *pins = machine->pins ? units_format_cpus(machine->pins) : NULL;
    if (pins)
        add_flag(argv, "pin", pins);
    add_timeout(argv, "boot-timeout", machine->boot_timeout_us);
    add_timeout(argv, "hang-timeout", machine->hang_timeout_us);
}

void run_options_clear(RunOptions *options)
{
    for (const OptionFlag *flag = flags; flag < flags + G_N_ELEMENTS(flags); flag++) {
        void *slot = (char *)options + flag->slot;
        if (flag->type == TEXT)
            g_clear_pointer((char **)slot, g_free);
        else if (flag->type == TEXTS)
            g_clear_pointer((char ***)slot, g_strfreev);
    }
    g_clear_pointer(&options->machine.pins, g_array_unref);
}
