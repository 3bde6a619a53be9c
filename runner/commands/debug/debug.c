/* The ways into the debugger: `debug`, `inspect` and `run --debug-on-failure`. */
#include "runner/commands/debug/debug.h"

#include "runner/commands/command.h"
#include "runner/commands/debug/dashboard/dashboard.h"
#include "runner/commands/debug/prompt.h"
#include "runner/commands/debug/verbs/commands.h"
#include "runner/commands/exec/request.h"
#include "runner/commands/exec/terminal.h"
#include "runner/monitors/table.h"

extern const Command debug_command, inspect_command;

typedef struct {
    char **commands;
    gboolean json;
} Script;

static void script_clear(Script *script)
{
    g_strfreev(script->commands);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Script, script_clear)

static void script_add_options(Script *script, GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"command", 'c', 0, G_OPTION_ARG_FILENAME_ARRAY, &script->commands,
         "Run this command, and exit after the last; \"help\" lists them", "COMMAND"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &script->json, "Print a line of JSON for each command"},
        {NULL},
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

/* Returns the exit code: 1 if a command of a script failed, or the run has diverged. */
static int drive(Debugger *debugger, const Script *script, gboolean open_dashboard)
{
    debugger->json = script->json;
    debugger->attended = !script->commands && terminal_is_ours();
    gboolean ok = TRUE;
    if (debugger->attended) {
        debugger->wants_dashboard = debugger->running = open_dashboard;
        pid_t owner = terminal_claim();
        while (!debugger->wants_quit) {
            g_autoptr(GError) error = NULL;
            if (debugger->wants_dashboard && !dashboard_run(debugger, &error))
                error_report(error);
            if (debugger->wants_quit)
                break;
            fputs("\"help\" lists the commands, Tab completes, and \"view\" fills the screen.\n",
                  stderr);
            prompt_run(debugger);
        }
        terminal_give_back(owner);
    } else if (!script->commands) {
        ok = prompt_run_script(debugger);
    }
    for (char **line = script->commands; line && *line && !debugger->wants_quit; line++)
        ok &= commands_run(debugger, *line);
    debugger->running = FALSE;
    commands_print_news(debugger);
    return ok && !ferror(stdout) && !debugger->past.divergence ? 0 : 1;
}

static RunOptions options_for_debugger(const RunOptions *given)
{
    RunOptions options = *given;
    options.ignore_duration = options.may_end_early = TRUE;
    options.needs_no_checks = options.interactive = TRUE;
    options.hold_on_failure = FALSE;
    return options;
}

/* The passes under the debugger keep no results, so one more is needed for those. */
static Run *run_for_results(Machine *machine, const RunSpec *spec, int signal, GError **error)
{
    Run *run = debugger_run_again(machine, spec, error);
    machine_set_signal(machine, signal);
    if (!run)
        return NULL;
    ui_note(machine_ui(machine), "running %s once more, for its results", spec->scenario->name);
    for (gboolean going = run_start(run); going;)
        going = run_turn(run, RUN_NO_LIMIT, NULL, 0);
    run_conclude(run);
    return run;
}

gboolean debug_at_failure(Run **run, const RunSpec *spec, GError **error)
{
    if (!run_hold(*run))
        return TRUE;
    Machine *machine = run_machine(*run);
    run_set_interactive(*run, TRUE);
    RunOptions options = options_for_debugger(spec->options);
    RunSpec again = *spec;
    again.options = &options;
    again.folder = again.shown_folder = NULL;
    Debugger *debugger = debugger_new_live(*run, &again, NULL);
    commands_print_news(debugger);
    fputs(
        "The guest is frozen at the failure. \"why\" explains it; \"quit\" lets the run finish.\n",
        stderr);
    drive(debugger, &(Script){0}, FALSE);
    int signal = debugger->fatal_signal;
    gboolean went_back = debugger->past.passes > 0;
    *run = debugger->run;
    debugger_free(debugger);
    if (went_back) {
        g_clear_pointer(run, run_free);
        *run = run_for_results(machine, spec, signal, error);
        return *run != NULL;
    }
    machine_set_signal(machine, signal);
    run_set_interactive(*run, FALSE);
    return TRUE;
}

typedef struct {
    RunOptions options;
    Script script;
    char *folder;
    gboolean prompt;
    const GArray *recorded; /* see DebugReplay */
    int signal;             /* that ended it */
} DebugRequest;

static Verdict judge(Run *run)
{
    run_conclude(run);
    Verdict verdict = run_finish(run);
    run_print_verdict(run, stderr);
    return verdict;
}

static Ui ui_for(const RunOptions *options)
{
    return (Ui){.quiet = options->quiet || !ui_is_terminal(stderr)};
}

static int debug_loaded(const Scenario *scenario, const Kernel *kernel, DebugRequest *request)
{
    request->options = options_for_debugger(&request->options);
    const RunOptions *options = &request->options;
    Ui ui = ui_for(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(Machine) machine = machine_new(kernel, &options->machine, &ui);
    RunSpec spec = {.scenario = scenario,
                    .options = options,
                    .monitors = all_monitors,
                    .folder = request->folder};
    g_autoptr(Run) run = run_new(&spec, machine, &error);
    ui_clear(&ui);
    if (!run)
        return error_report(error);

    run_start(run);
    ui_clear(&ui);
    const RunStatus *state = run_view(run)->status;
    if (!run_view(run)->target || machine_signal(machine) || state->verdict == VERDICT_SKIP ||
        state->verdict == VERDICT_BROKEN) {
        request->signal = machine_signal(machine);
        return verdict_exit_code(judge(run));
    }
    g_autoptr(Debugger) debugger = debugger_new_live(run, &spec, request->recorded);
    gboolean gdb = options->machine.gdb;
    debugger->json = request->script.json;
    if (gdb)
        commands_run(debugger, "gdb");
    int status = drive(debugger, &request->script, !request->prompt && !gdb && !state->over);
    request->signal = debugger->fatal_signal;
    run = debugger->run;
    /* From here on the run's notes are printed, and not kept as news. */
    g_clear_pointer(&debugger, debugger_free);
    if (run && request->folder && !request->signal)
        judge(run);
    return status;
}

int debug_replay(const DebugReplay *replay, int *signal)
{
    DebugRequest request = {.options = *replay->options,
                            .script = {.commands = replay->commands, .json = replay->json},
                            .prompt = TRUE,
                            .recorded = replay->recorded};
    int status = debug_loaded(replay->scenario, replay->kernel, &request);
    *signal = request.signal;
    return status;
}

static int debug_scenario(const char *what, DebugRequest *request)
{
    Ui ui = ui_for(&request->options);
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_load(what, &request->options.overrides, &error);
    g_autoptr(Kernel) kernel = scenario ? open_only_kernel(&request->options, &ui, &error) : NULL;
    ui_clear(&ui);
    return kernel ? debug_loaded(scenario, kernel, request) : error_report(error);
}

static gboolean parse_with_operand(GOptionContext *context, const Command *command, int argc,
                                   char ***argv, GError **error)
{
    return command_parse(context, &argc, argv, error) &&
           (argc == 2 || runner_fail(error, RUNNER_ERROR_USAGE, "usage: coldread %s %s",
                                     command->name, command->arguments));
}

static int debug_main(int argc, char **argv)
{
    DebugRequest request = {0};
    const GOptionEntry entries[] = {
        {"prompt", 0, 0, G_OPTION_ARG_NONE, &request.prompt,
         "Start at the prompt, frozen at time 0, not in the live view"},
        {"gdb", 0, 0, G_OPTION_ARG_NONE, &request.options.machine.gdb,
         "Open QEMU's gdb stub, print how to attach, and start at the prompt"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.folder,
         "Judge the run on leaving, and keep its results in this folder", "DIR"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = command_context_new(&debug_command, entries);
    script_add_options(&request.script, context);
    run_options_add(&request.options, context);
    g_autoptr(GError) error = NULL;
    int status = parse_with_operand(context, &debug_command, argc, &argv, &error)
                     ? debug_scenario(argv[1], &request)
                     : error_report(error);
    run_options_clear(&request.options);
    script_clear(&request.script);
    g_free(request.folder);
    if (request.signal)
        signals_die_of(request.signal);
    return status;
}

static int inspect_main(int argc, char **argv)
{
    g_auto(Script) script = {0};
    g_autoptr(GOptionContext) context = command_context_new(&inspect_command, NULL);
    script_add_options(&script, context);
    g_autoptr(GError) error = NULL;
    if (!parse_with_operand(context, &inspect_command, argc, &argv, &error))
        return error_report(error);
    g_autoptr(Snapshot) snapshot = snapshot_open(argv[1], &error);
    if (!snapshot) {
        error_report(error);
        return EXIT_USAGE;
    }
    Signals signals;
    signals_catch(&signals, 0);
    g_autoptr(Debugger) debugger = debugger_new_saved(snapshot, &signals);
    if (!script.commands && !script.json && terminal_is_ours())
        commands_run(debugger, "status");
    int status = drive(debugger, &script, FALSE);
    signals_release(&signals);
    if (debugger->fatal_signal)
        signals_die_of(debugger->fatal_signal);
    return status;
}

const Command debug_command = {.name = "debug",
                               .arguments = "SCENARIO",
                               .summary = "run a scenario under a live view and a prompt",
                               .main = debug_main};
const Command inspect_command = {.name = "inspect",
                                 .arguments = "SNAPSHOT",
                                 .summary = "examine a saved guest, with no VM",
                                 .main = inspect_main};
