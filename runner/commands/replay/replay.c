/* coldread replay: makes a seeded run again from its result, and checks that it is the same. */
#include "runner/commands/command.h"
#include "runner/commands/debug/debug.h"
#include "runner/commands/replay/private.h"
#include "runner/monitors/table.h"

extern const Command replay_command;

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

static int run_again(Replay *replay, Machine *machine)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = run_new(&(RunSpec){.scenario = replay->scenario,
                                            .options = &replay->options,
                                            .monitors = all_monitors,
                                            .folder = replay->flags.output},
                                 machine, &error);
    int status = run ? replay_confirm(replay, run) : error_report(error);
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
    return reason->code == REASON_REPLAY_INPUT ? replay_report_difference(reason->text)
                                               : error_report(error);
}

static int replay_main(int argc, char **argv)
{
    int status, signal;
    {
        g_auto(Replay) replay = {0};
        g_autoptr(GError) error = NULL;
        if (!parse(&replay, argc, argv, &error) || !replay_load(&replay, &error))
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
