/* coldread replay: makes a seeded run again from its result, and checks that it is the same. */
#include "runner/run/output/replay.h"
#include "runner/base/text.h"
#include "runner/commands/command.h"
#include "runner/commands/debug/debug.h"
#include "runner/monitors/table.h"

#include <errno.h>
#include <unistd.h>

#define EXIT_NOT_THE_SAME 1

extern const Command replay_command;

typedef struct {
    char *from, *output, *kernel, *scheduler, *trace, *freeze_every;
    gboolean debug, json, snapshot, quiet;
    char **commands;
} ReplayFlags;

typedef struct {
    ReplayFlags flags;
    ReplayRecord *record;
    char *directory; /* that stands for the recorded one */
    RunOptions options;
    Scenario *scenario;
    Kernel *kernel;
    Ui ui;
    guint compared; /* how many of the guest's moments */
    int signal;
} Replay;

static void replay_clear(Replay *replay)
{
    const ReplayFlags *flags = &replay->flags;
    char *texts[] = {flags->from,  flags->output,       flags->kernel,    flags->scheduler,
                     flags->trace, flags->freeze_every, replay->directory};
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(flags->commands);
    g_clear_pointer(&replay->kernel, kernel_free);
    g_clear_pointer(&replay->scenario, scenario_free);
    run_options_clear(&replay->options);
    g_clear_pointer(&replay->record, replay_record_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Replay, replay_clear)

static gboolean parse(Replay *replay, int argc, char **argv, GError **error)
{
    ReplayFlags *flags = &replay->flags;
    const GOptionEntry entries[] = {
        {"debug", 0, 0, G_OPTION_ARG_NONE, &flags->debug, "Replay under the debugger"},
        {"command", 'c', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->commands,
         "With --debug: run this command, and exit after the last", "COMMAND"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &flags->json,
         "With --debug: print a line of JSON for each command"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &flags->from,
         "The folder that stands for the one in which the run was started", "DIR"},
        {"kernel", 'k', 0, G_OPTION_ARG_FILENAME, &flags->kernel, "Where the same kernel is now",
         "KERNEL"},
        {"scheduler", 0, 0, G_OPTION_ARG_FILENAME, &flags->scheduler,
         "Where the same scheduler is now", "PATH"},
        {"trace", 0, 0, G_OPTION_ARG_FILENAME, &flags->trace, "Where the same policy is now",
         "POLICY"},
        {"freeze-every", 0, 0, G_OPTION_ARG_FILENAME, &flags->freeze_every,
         "Sample at another interval", "TIME"},
        {"snapshot", 0, 0, G_OPTION_ARG_NONE, &flags->snapshot,
         "With -o: save a snapshot at the end"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &flags->output,
         "Keep the replay's own results in this folder", "DIR"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &flags->quiet, "Show no progress"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = command_context_new(&replay_command, entries);
    if (!command_parse(context, &argc, &argv, error))
        return FALSE;
    if (argc != 2)
        return runner_fail(error, RUNNER_ERROR_USAGE, "replay takes the folder of one result");
    if (!flags->debug && (flags->commands || flags->json))
        return runner_fail(error, RUNNER_ERROR_USAGE, "-c and --json need --debug");
    if (flags->debug ? flags->output || flags->snapshot : flags->snapshot && !flags->output)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "--snapshot needs -o, and neither goes with --debug");
    replay->ui.quiet = flags->quiet;
    replay->record = replay_read(argv[1], error);
    return replay->record != NULL;
}

/* A path below the recorded directory is looked for below the one that stands for it. */
static char *relocate(const Replay *replay, const char *path)
{
    const char *rest = layout_path_below(path, replay->record->directory);
    return rest ? g_build_filename(replay->directory, rest, NULL) : g_strdup(path);
}

static void make_absolute_if_there(char **path)
{
    g_autofree char *given = g_steal_pointer(path);
    if (given)
        *path = g_file_test(given, G_FILE_TEST_EXISTS) ? g_canonicalize_filename(given, NULL)
                                                       : g_strdup(given);
}

/* The recorded options have paths that start there. */
static gboolean enter_directory(Replay *replay, GError **error)
{
    ReplayFlags *flags = &replay->flags;
    make_absolute_if_there(&flags->kernel);
    make_absolute_if_there(&flags->scheduler);
    make_absolute_if_there(&flags->trace);
    g_autofree char *output = g_steal_pointer(&flags->output);
    flags->output = output ? g_canonicalize_filename(output, NULL) : NULL;
    const char *recorded = replay->record->directory;
    replay->directory = g_canonicalize_filename(flags->from                          ? flags->from
                                                : access(recorded, R_OK | X_OK) == 0 ? recorded
                                                                                     : ".",
                                                NULL);
    return chdir(replay->directory) == 0 ||
           runner_fail(error, RUNNER_ERROR_USAGE, "cannot enter %s: %s", replay->directory,
                       g_strerror(errno));
}

static void add_override(GStrvBuilder *words, const char *option, const char *value)
{
    if (value)
        g_strv_builder_add_many(words, option, value, NULL);
}

static gboolean read_options(Replay *replay, GError **error)
{
    const ReplayFlags *flags = &replay->flags;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, "run");
    for (guint i = 0; i < replay->record->arguments->len; i++) {
        g_auto(GStrv) pair = g_strsplit(replay->record->arguments->pdata[i], "=", 2);
        gboolean is_path =
            pair[0] && g_strv_contains(WORDS("--scheduler", "--trace", "--include"), pair[0]);
        g_autofree char *value = is_path && pair[1] ? relocate(replay, pair[1]) : NULL;
        if (value)
            add_override(words, pair[0], value);
        else
            g_strv_builder_add(words, replay->record->arguments->pdata[i]);
    }
    add_override(words, "--scheduler", flags->scheduler);
    add_override(words, "--trace", flags->trace);
    add_override(words, "--freeze-every", flags->freeze_every);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    RunOptions *options = &replay->options;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    run_options_add(options, context);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &argv, &cause) || !options->machine.seeded)
        return runner_fail(error, RUNNER_ERROR_USAGE, "the recorded options are of no use: %s",
                           cause ? cause->message : "they have no seed");
    options->recorded_inputs = replay->record->inputs;
    options->machine.cold = FALSE;
    options->snapshot = flags->snapshot;
    options->quiet = flags->quiet;
    return TRUE;
}

static gboolean load(Replay *replay, GError **error)
{
    const ReplayRecord *record = replay->record;
    g_autofree char *folder = relocate(replay, record->scenario_folder);
    replay->scenario = scenario_parse_in(folder, record->scenario_file, record->scenario_text,
                                         &replay->options.overrides, error);
    if (replay->scenario)
        replay->scenario->in_suite = record->in_suite;
    if (!replay->scenario || !run_check(&(RunSpec){.scenario = replay->scenario,
                                                   .options = &replay->options,
                                                   .monitors = all_monitors},
                                        error))
        return error_prefix(error, "an input of the run cannot be had (see --from)");
    g_autofree char *spec =
        replay->flags.kernel ? g_strdup(replay->flags.kernel) : relocate(replay, record->kernel);
    replay->kernel = kernel_open(spec, ui_progress_line, &replay->ui, error);
    ui_clear(&replay->ui);
    return replay->kernel != NULL;
}

static char *describe_time(const ReplayRecord *record, guint64 guest_ns)
{
    if (!record->baseline_ns || guest_ns <= record->baseline_ns)
        return g_strdup("during the set-up");
    g_autofree char *time = text_duration((double)(guest_ns - record->baseline_ns) / 1000);
    return g_strconcat("by ", time, " into the run", NULL);
}

static gboolean is_same_moment(const VmMoment *a, const VmMoment *b)
{
    return a->guest_ns == b->guest_ns && a->fingerprint == b->fingerprint;
}

static char *diverged(const Replay *replay, guint64 guest_ns, const char *how)
{
    g_autofree char *when = describe_time(replay->record, guest_ns);
    return g_strdup_printf("it diverged %s%s", when, how);
}

/* Each of these three says how the run differs, or returns NULL. */
static char *compare_moments(Replay *replay, const Machine *machine)
{
    const GArray *seen = machine_fingerprints(machine), *recorded = replay->record->moments;
    for (; replay->compared < MIN(seen->len, recorded->len); replay->compared++) {
        const VmMoment *was = &g_array_index(recorded, VmMoment, replay->compared);
        if (!is_same_moment(&g_array_index(seen, VmMoment, replay->compared), was))
            return diverged(replay, was->guest_ns,
                            replay->compared ? ", and was the same 10 ms before"
                                             : ", from the first: the guest booted differently, as "
                                               "it does with other firmware or kernel modules");
    }
    return NULL;
}

static char *compare_inputs(const Run *run)
{
    const GPtrArray *reasons = run_view(run)->status->reasons;
    for (guint i = 0; i < reasons->len; i++) {
        const Reason *reason = reasons->pdata[i];
        if (reason->code == REASON_REPLAY_INPUT)
            return g_strdup(reason->text);
    }
    return NULL;
}

static char *compare_ends(const Replay *replay, const Run *run, Verdict verdict)
{
    const ReplayRecord *record = replay->record;
    ExactEnd end = run_exact_end(run);
    if (!is_same_moment(&end.moment, &record->end.moment))
        return diverged(replay, MIN(end.moment.guest_ns, record->end.moment.guest_ns),
                        ", where one of the two ended");
    if (end.memory != record->end.memory)
        return g_strdup("the guest's memory differs at the end");
    if (machine_fingerprints(run_machine(run))->len != record->moments->len)
        return g_strdup("stopping the work took another time");
    /* Another interval can see what the recorded one passed over. */
    if (!replay->flags.freeze_every && !g_str_equal(verdict_name(verdict), record->verdict))
        return g_strdup_printf("the guest did the same, but the recorded verdict is %s",
                               record->verdict);
    return NULL;
}

static int report_difference(const char *difference)
{
    g_autofree char *safe = text_safe(difference);
    printf("NOT THE SAME RUN: %s\n", safe);
    return EXIT_NOT_THE_SAME;
}

static int confirm(Replay *replay, Run *run)
{
    Machine *machine = run_machine(run);
    g_autofree char *difference = NULL;
    for (gboolean going = run_start(run);
         going && !(difference = compare_moments(replay, machine));)
        going = run_turn(run, RUN_NO_LIMIT, NULL, 0);
    /* A run that is given up has no verdict to give. */
    Verdict verdict = VERDICT_BROKEN;
    if (!difference) {
        run_conclude(run);
        verdict = run_finish(run);
        difference = compare_inputs(run);
    }
    ui_clear(&replay->ui);
    if (!difference) {
        run_print_table(run, stdout);
        run_print_verdict(run, stdout);
        if (machine_signal(machine) || !run_exact_end(run).moment.guest_ns)
            return EXIT_BROKEN;
        difference = compare_moments(replay, machine);
    }
    if (!difference)
        difference = compare_ends(replay, run, verdict);
    if (difference)
        return report_difference(difference);
    printf("The same run: all %u fingerprints%s match.\n", replay->compared + 1,
           replay->record->end.memory ? " and the guest's memory" : "");
    return 0;
}

static int run_again(Replay *replay, Machine *machine)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = run_new(&(RunSpec){.scenario = replay->scenario,
                                            .options = &replay->options,
                                            .monitors = all_monitors,
                                            .folder = replay->flags.output},
                                 machine, &error);
    int status = run ? confirm(replay, run) : error_report(error);
    replay->signal = machine_signal(machine);
    return status;
}

/* Under the debugger the work goes on past the run's end, and is not stopped there. */
static int debug_again(Replay *replay)
{
    GArray *moments = replay->record->moments;
    while (moments->len && g_array_index(moments, VmMoment, moments->len - 1).guest_ns >
                               replay->record->end.moment.guest_ns)
        g_array_set_size(moments, moments->len - 1);
    return debug_replay(&(DebugReplay){.scenario = replay->scenario,
                                       .kernel = replay->kernel,
                                       .options = &replay->options,
                                       .recorded = moments,
                                       .commands = replay->flags.commands,
                                       .json = replay->flags.json},
                        &replay->signal);
}

static int replay_loaded(Replay *replay)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Machine) machine = machine_new(replay->kernel, &replay->options.machine, &replay->ui);
    /* Another kernel could be skipped before the run had compared it. */
    g_autoptr(GuestInputs) inputs = inputs_new(replay->record->inputs);
    if (machine_add_inputs(machine, inputs, &error))
        return replay->flags.debug ? debug_again(replay) : run_again(replay, machine);
    g_autoptr(Reason) reason = reason_from_error(error, "replay");
    return reason->code == REASON_REPLAY_INPUT ? report_difference(reason->text)
                                               : error_report(error);
}

static int replay_main(int argc, char **argv)
{
    int status, signal;
    {
        g_auto(Replay) replay = {0};
        g_autoptr(GError) error = NULL;
        if (!parse(&replay, argc, argv, &error) || !enter_directory(&replay, &error) ||
            !read_options(&replay, &error) || !load(&replay, &error))
            return error_report(error);
        status = replay_loaded(&replay);
        signal = replay.signal;
    }
    if (signal)
        signals_die_of(signal);
    return status;
}

const Command replay_command = {.name = "replay",
                                .arguments = "RESULT",
                                .summary =
                                    "make a seeded run again, and confirm that it is the same",
                                .main = replay_main};
