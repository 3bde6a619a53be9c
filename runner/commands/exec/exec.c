/* `coldread exec` and `coldread shell`. */
#include "runner/base/process/resources.h"
#include "runner/base/text.h"
#include "runner/commands/exec/gdb.h"
#include "runner/commands/exec/relay.h"
#include "runner/commands/exec/request.h"
#include "runner/commands/exec/staging.h"
#include "runner/commands/exec/terminal.h"
#include "runner/machine/system/scratch.h"
#include "runner/machine/system/users.h"
#include "runner/monitors/table.h"

#include <sys/stat.h>
#include <unistd.h>

#define EXIT_VM_FAILED 125
#define EXIT_NOT_FOUND 127

typedef struct {
    ExecRequest request;
    char *command_line; /* coldread's own */
    Ui ui;
    Kernel *kernel;
    Machine *machine;
    Layout *layout;   /* a run has its own */
    Run *run;         /* if the request needs one */
    Payload *payload; /* the run's, or else its own */
    Staging *staging; /* if there is both a share and a result folder */

    /* Where there is no run to judge the kernel: a reason for each kind of fault it has had. */
    Reason *faults[FAULT_KIND_COUNT];
    gboolean started; /* the command */
    Reason *failure;  /* how the command failed, or NULL */
} Exec;

/* The program to run, or NULL where the guest's shell does the running. */
static const char *program_of(const ExecRequest *request)
{
    char *const *argv = request->argv;
    /* One argument that is no program's name, such as 'dmesg | tail', is for the guest's shell. */
    if (!argv[0] || (!argv[1] && strpbrk(argv[0], " \t\n|&;<>()$`*?") &&
                     !g_file_test(argv[0], G_FILE_TEST_IS_EXECUTABLE)))
        return NULL;
    return argv[0];
}

static char **guest_argv(const Exec *exec, GError **error)
{
    char **given = exec->request.argv;
    if (!program_of(&exec->request))
        return layout_shell_argv(exec->run ? run_view(exec->run)->layout : exec->layout, given[0]);
    char *path = payload_add_program(exec->payload, given[0], NULL, error);
    if (!path)
        return NULL;
    char **argv = g_strdupv(given);
    g_free(argv[0]);
    argv[0] = path;
    return argv;
}

static void hear_fault(const FaultReport *report, void *data)
{
    Exec *exec = data;
    if (!exec->request.allowed[report->fault] && !exec->faults[report->fault])
        exec->faults[report->fault] = fault_reason(report);
}

static gboolean boot_without_run(Exec *exec, GError **error)
{
    const RunOptions *options = &exec->request.options;
    g_autofree char *arguments =
        options->kernel_args ? g_strjoinv(" ", options->kernel_args) : NULL;
    machine_lend(exec->machine, &(MachineBorrower){.fault = hear_fault, .data = exec});
    if (!machine_boot(exec->machine,
                      &(BootSpec){.shape = &exec->request.scenario->shape,
                                  .kernel_args = arguments,
                                  .layout = exec->layout},
                      error) ||
        !machine_check_topology(exec->machine, &(TopologyIntent){.arguments = TRUE}, error))
        return FALSE;
    exec->payload = machine_new_payload(exec->machine);
    if (!scratch_mount(&exec->request.scenario->scratch, exec->machine, exec->payload, error))
        return FALSE;
    for (char **include = options->includes; include && *include; include++) {
        g_autofree char *path = payload_add_path(exec->payload, *include, NULL, error);
        if (!path)
            return FALSE;
    }
    return TRUE;
}

static gboolean boot_run(Exec *exec, GError **error)
{
    const ExecRequest *request = &exec->request;
    if (request->scenario->shares->len && request->folder) {
        exec->staging = staging_new(request->folder, request->scenario, error);
        if (!exec->staging)
            return FALSE;
    }
    RunSpec spec = {
        .scenario = request->scenario,
        .options = &request->options,
        .monitors = all_monitors,
        .folder = exec->staging ? exec->staging->folder : request->folder,
        .shown_folder = request->folder,
        .reproduce = exec->command_line,
    };
    exec->run = run_new(&spec, exec->machine, error);
    if (!exec->run)
        return FALSE;
    gboolean started = run_start(exec->run);
    exec->payload = run_view(exec->run)->payload;
    return started || runner_fail(error, RUNNER_ERROR_BROKEN, "the command was not started");
}

static gboolean boot(Exec *exec, GError **error)
{
    ExecRequest *request = &exec->request;
    for (char **include = request->options.includes; include && *include; include++)
        if (!payload_check_path(*include, NULL, error))
            return FALSE;
    if (!scratch_check(&request->scenario->scratch, error))
        return FALSE;
    /* Standard error belongs to the command, unless a person is watching it. */
    exec->ui.quiet = request->options.quiet || !ui_is_terminal(stderr);
    exec->kernel = open_only_kernel(&request->options, &exec->ui, error);
    if (!exec->kernel)
        return FALSE;

    exec->machine = machine_new(exec->kernel, &request->options.machine, &exec->ui);
    if (!(request_needs_run(request) ? boot_run(exec, error) : boot_without_run(exec, error)))
        return FALSE;
    const BootRecord *record = machine_boot_record(exec->machine);
    if (record->shape_note)
        ui_note(&exec->ui, "coldread: %s", record->shape_note);
    if (record->userland_note)
        ui_note(&exec->ui, "coldread: %s", record->userland_note);
    return TRUE;
}

static gboolean offer_gdb(Exec *exec, GError **error)
{
    g_autofree char *command = gdb_command_line(exec->machine, error);
    if (!command)
        return FALSE;
    ui_note(&exec->ui, "attach with: %s", command);
    if (!exec->request.argv[0] || !terminal_is_ours())
        return TRUE;
    RelaySpec pause = {.machine = exec->machine,
                       .run = exec->run,
                       .argv =
                           WORDS(AGENT_SHELL, "echo press Enter to start the command >&2; read x"),
                       .input = SPAWN_INPUT_STREAM};
    guint32 spawn;
    return relay_run(&pause, &spawn, error) >= 0;
}

static int run_command(Exec *exec, GError **error)
{
    const ExecRequest *request = &exec->request;
    g_auto(GStrv) argv = guest_argv(exec, error);
    g_autoptr(SpawnUser) user = argv && request->user
                                    ? user_find(machine_agent(exec->machine), request->user, error)
                                    : NULL;
    if (!argv || (request->user && !user))
        return -1;
    ui_clear(&exec->ui);
    exec->ui.quiet = TRUE;
    if (request->options.machine.gdb && !offer_gdb(exec, error))
        return -1;
    g_autofree char *cwd = g_get_current_dir();
    g_autofree char *cgroup =
        exec->run ? run_cgroup_path(run_view(exec->run), request->cgroup, NULL) : NULL;
    struct stat input, null;
    gboolean input_is_null = fstat(STDIN_FILENO, &input) == 0 && stat("/dev/null", &null) == 0 &&
                             S_ISCHR(input.st_mode) && input.st_rdev == null.st_rdev;
    RelaySpec spec = {
        .machine = exec->machine,
        .run = exec->run,
        .argv = (const char *const *)argv,
        .env = (const char *const *)request->env,
        .cwd = cwd,
        .user = user,
        .cgroup = cgroup,
        .input = input_is_null ? SPAWN_INPUT_NULL : SPAWN_INPUT_STREAM,
        .pty = request->pty,
        .timeout_us = request->timeout_us,
        .kernel_log = request->kernel_log,
    };
    guint32 spawn;
    exec->started = TRUE;
    int status = relay_run(&spec, &spawn, error);
    g_autofree char *command = text_command_line((const char *const *)request->argv);
    if (status == EXIT_TIMED_OUT && spawn) {
        g_autofree char *limit = text_duration(request->timeout_us);
        exec->failure =
            reason_new(REASON_COMMAND_TIMEOUT, command,
                       g_strdup_printf("the command timed out after %s, and was stopped", limit));
        ui_note(&exec->ui, "coldread: %s", exec->failure->text);
    } else if (status > 0) {
        exec->failure =
            reason_new(REASON_COMMAND_STATUS, command,
                       g_strdup_printf(spawn ? "the command was stopped, which gives status %d"
                                             : "the command exited with status %d",
                                       status));
    }
    return status;
}

/* FALSE if the run found fault with the guest. The command's own failure has its own status. */
static gboolean finish_run(Exec *exec)
{
    Run *run = exec->run;
    const RunOptions *options = &exec->request.options;
    guint own_reasons = exec->failure ? 1 : 0;
    if (exec->failure)
        run_add_reason(run_view(run), g_steal_pointer(&exec->failure));
    run_conclude(run);
    run_finish(run);
    gboolean sound = run_view(run)->status->reasons->len == own_reasons;
    ui_clear(&exec->ui);
    if (exec->request.pressure)
        run_print_table(run, stderr);
    if (!sound || options->trace || options->verify || options->snapshot)
        run_print_verdict(run, stderr);
    return sound;
}

/* The same for a guest that has no run. */
static gboolean finish_without_run(Exec *exec)
{
    g_autoptr(GError) error = NULL;
    gboolean sound =
        machine_finish_faults(exec->machine, &error) || machine_has_ended(exec->machine);
    if (!sound)
        error_report(error);
    for (FaultKind fault = 0; fault < FAULT_KIND_COUNT; fault++) {
        if (!exec->faults[fault])
            continue;
        g_autofree char *reason = text_safe(exec->faults[fault]->text);
        fprintf(stderr, "coldread: %s\n", reason);
        sound = FALSE;
    }
    const char *excuse = machine_emulator_fault(exec->machine);
    if (excuse)
        ui_note(&exec->ui, "coldread: %s", excuse);
    return sound;
}

static int execute(Exec *exec)
{
    g_autoptr(GError) error = NULL;
    exec->layout = layout_new(exec->request.scenario, NULL, &error);
    if (!exec->layout)
        return error_report(error);
    const char *program = program_of(&exec->request);
    if (program && !payload_check_runtime(exec->layout, program, exec->request.scenario->includes,
                                          exec->request.options.includes, &error)) {
        error_report(error);
        return EXIT_NOT_FOUND;
    }
    int status = boot(exec, &error) ? run_command(exec, &error) : -1;
    if (error) {
        ui_clear(&exec->ui);
        if (exec->machine)
            machine_explain(exec->machine, &error);
        if (!g_error_matches(error, RUNNER_ERROR, RUNNER_ERROR_INTERRUPTED))
            error_report(error);
        status = error_is_usage(error) ? EXIT_USAGE : EXIT_VM_FAILED;
    }
    gboolean sound = exec->run ? finish_run(exec) : !exec->machine || finish_without_run(exec);
    return sound ? status : EXIT_VM_FAILED;
}

static void exec_clear(Exec *exec)
{
    if (!exec->run)
        g_clear_pointer(&exec->payload, payload_free);
    g_clear_pointer(&exec->run, run_free);
    g_clear_pointer(&exec->machine, machine_free);
    g_clear_pointer(&exec->kernel, kernel_free);
    layout_unref(exec->layout);
    request_clear(&exec->request);
    g_free(exec->command_line);
    g_clear_pointer(&exec->failure, reason_free);
    for (FaultKind fault = 0; fault < FAULT_KIND_COUNT; fault++)
        g_clear_pointer(&exec->faults[fault], reason_free);
}

extern const Command exec_command, shell_command;

/* Of both commands. */
static int exec_main(int argc, char **argv)
{
    gboolean shell = g_str_equal(argv[0], shell_command.name);
    const Command *command = shell ? &shell_command : &exec_command;
    g_autofree char *arguments = text_command_line((const char *const *)argv);
    g_auto(GStrv) given = g_strdupv(argv);
    Exec exec = {.command_line = g_strconcat("coldread ", arguments, NULL)};
    g_autoptr(GError) error = NULL;
    if (request_parse(&exec.request, command, argc, argv, &error) && !shell &&
        !exec.request.argv[0])
        (void)runner_fail(&error, RUNNER_ERROR_USAGE,
                          "exec needs a command, as in: coldread exec -- uname -r");
    exec.request.pty |= shell && isatty(STDIN_FILENO);
    int status = error ? error_report(error) : execute(&exec);
    int signal = exec.machine ? machine_signal(exec.machine) : 0;
    gboolean try_again = exec.machine && !exec.started && !exec.request.second_attempt &&
                         machine_emulator_fault(exec.machine);
    exec_clear(&exec);
    g_clear_error(&error);
    if (exec.staging && !staging_deliver(exec.staging, &error)) {
        error_report(error);
        status = EXIT_VM_FAILED;
    }
    g_clear_pointer(&exec.staging, staging_free);
    if (signal)
        signals_die_of(signal);
    if (try_again) {
        g_autoptr(GError) again_error = NULL;
        ui_note(&exec.ui, "coldread: the command had not started; booting once more");
        resource_start_second_attempt(command->name, given + 1, &again_error);
        error_report(again_error);
    }
    return status;
}

const Command exec_command = {.name = "exec",
                              .arguments = "-- COMMAND...",
                              .summary = "run a command in a guest, and exit with its status",
                              .main = exec_main};
const Command shell_command = {.name = "shell",
                               .arguments = "[-- COMMAND...]",
                               .summary = "open a shell in a guest",
                               .main = exec_main};
