#include "runner/commands/run/request.h"

#include "host/arch/table.h"
#include "runner/base/text.h"
#include "runner/commands/run/job.h"
#include "runner/machine/accel.h"
#include "runner/monitors/table.h"
#include "runner/results/report/report.h"
#include "runner/run/output/folder.h"
#include "runner/run/run.h"

#include <sys/wait.h>

#define DEFAULT_OUTPUT "coldread-results"

void run_request_init(RunRequest *request, const Command *command)
{
    *request = (RunRequest){
        .command = command,
        .parallel = 1,
        .scenarios = g_ptr_array_new_with_free_func((GDestroyNotify)scenario_free),
        .kernels = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_free),
        .invocations = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev),
        .scenario_names = g_ptr_array_new_with_free_func(g_free),
        .folders = g_ptr_array_new_with_free_func(g_free),
        .kernel_names = g_ptr_array_new_with_free_func(g_free),
    };
}

void run_request_clear(RunRequest *request)
{
    run_options_clear(&request->options);
    g_ptr_array_unref(request->invocations);
    g_free(request->output);
    g_free(request->into);
    g_ptr_array_unref(request->scenarios);
    g_ptr_array_unref(request->kernels);
    g_ptr_array_unref(request->scenario_names);
    g_ptr_array_unref(request->kernel_names);
    g_ptr_array_unref(request->folders);
}

gboolean run_request_parse(RunRequest *request, const GOptionEntry *own, int *argc, char ***argv,
                           GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output,
         "Where results go (" DEFAULT_OUTPUT ")", "DIR"},
        {"into", 0, 0, G_OPTION_ARG_FILENAME, &request->into,
         "Put one run's files here, with no reports", "FOLDER"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &request->parallel, "Run N VMs at a time", "N"},
        {"debug-on-failure", 0, 0, G_OPTION_ARG_NONE, &request->options.hold_on_failure,
         "Stop at the debugger's prompt on a failure"},
        {NULL},
    };
    g_autoptr(GOptionContext) context = command_context_new(request->command, own);
    g_option_context_add_main_entries(context, entries, NULL);
    run_options_add(&request->options, context);
    gboolean parsed = command_parse(context, argc, argv, error);
    request->ui.quiet = request->options.quiet;
    return parsed;
}

static guint job_count(const RunRequest *request)
{
    return request->scenarios->len * request->kernels->len;
}

static void add_folder_name(GPtrArray *names, const char *text)
{
    g_autofree char *base = text_file_name(text);
    char *name = g_strdup(base);
    for (guint n = 2; g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL); n++) {
        g_free(name);
        name = g_strdup_printf("%s-%u", base, n);
    }
    g_ptr_array_add(names, name);
}

gboolean run_request_add(RunRequest *request, Scenario *scenario, char **invocation, GError **error)
{
    g_ptr_array_add(request->scenarios, scenario);
    g_ptr_array_add(request->invocations, invocation);
    add_folder_name(request->scenario_names, scenario->name);
    RunSpec spec = {.scenario = scenario, .options = &request->options, .monitors = all_monitors};
    return run_check(&spec, error);
}

static gboolean open_kernels(RunRequest *request, GError **error)
{
    g_autofree char *fallback = request->options.kernels ? NULL : kernel_default_spec();
    char *fallbacks[] = {fallback, NULL};
    for (char **spec = request->options.kernels ? request->options.kernels : fallbacks; *spec;
         spec++) {
        g_autoptr(GError) failure = NULL;
        Kernel *kernel = kernel_open(*spec, ui_progress_line, &request->ui, &failure);
        /* One that is not available costs only its own runs, if there may be others. */
        if (!kernel && error_verdict(failure) == VERDICT_SKIP &&
            (spec[1] || request->kernels->len)) {
            ui_clear(&request->ui);
            error_report(failure);
            request->counts[VERDICT_SKIP] += request->scenarios->len;
            continue;
        }
        if (!kernel) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        g_ptr_array_add(request->kernels, kernel);
        add_folder_name(request->kernel_names, strchr(*spec, '/') ? kernel->release : *spec);
    }
    return TRUE;
}

static gboolean check_request(RunRequest *request, GError **error)
{
    if (request->into && (request->output || job_count(request) > 1))
        return runner_fail(error, RUNNER_ERROR_USAGE, "--into is for one run, and replaces -o");
    if (request->parallel < 1)
        return runner_fail(error, RUNNER_ERROR_USAGE, "-j must be at least 1");
    if (request->options.hold_on_failure && request->parallel > 1)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "--debug-on-failure needs the terminal to itself; leave out -j");
    if (!request->output)
        request->output = g_strdup(DEFAULT_OUTPUT);
    return request->options.machine.icount || request->options.machine.seeded ||
           accel_choose(arch_default(), &request->options.machine.accel, &request->ui, error);
}

/* Of the folders NAME, NAME-2, ... under @parent: the one that the scenario has been run in before,
 * or else the first that no other scenario has. */
static char *choose_folder(RunRequest *request, const char *parent, const Scenario *scenario,
                           GError **error)
{
    g_autofree char *name = text_file_name(scenario->name);
    g_autofree char *first = g_build_filename(parent, name, NULL);
    g_autofree char *chosen = NULL, *rival = NULL, *orphan = NULL;
    FolderOwner owner = FOLDER_FREE;
    for (guint n = 1; owner != FOLDER_OWN; n++) {
        g_autofree char *folder = n == 1 ? g_strdup(first) : g_strdup_printf("%s-%u", first, n);
        g_autofree char *origin = NULL;
        if (chosen && !g_file_test(folder, G_FILE_TEST_EXISTS))
            break;
        if (g_ptr_array_find_with_equal_func(request->folders, folder, g_str_equal, NULL))
            continue;
        if (!folder_find_owner(folder, scenario, &owner, &origin, error))
            return NULL;
        if (owner == FOLDER_OTHER && n == 1)
            rival = g_steal_pointer(&origin);
        if (owner == FOLDER_OWN || (owner != FOLDER_OTHER && !chosen)) {
            g_free(chosen);
            g_free(orphan);
            chosen = g_steal_pointer(&folder);
            orphan = owner == FOLDER_ORPHAN ? g_steal_pointer(&origin) : NULL;
        }
    }
    if (rival)
        ui_note(&request->ui, "%s holds the result of %s, so that of %s goes to %s", first, rival,
                scenario->origin, chosen);
    if (orphan)
        ui_note(&request->ui, "replacing the result in %s, whose scenario %s is gone", chosen,
                orphan);
    return g_steal_pointer(&chosen);
}

/* Every clash is found before the first boot. */
static gboolean choose_folders(RunRequest *request, GError **error)
{
    if (request->into) {
        g_ptr_array_add(request->folders, g_strdup(request->into));
        return TRUE;
    }
    for (guint job = 0; job < job_count(request); job++) {
        const Scenario *scenario = request->scenarios->pdata[job % request->scenarios->len];
        g_autofree char *parent = g_build_filename(
            request->output, request->kernel_names->pdata[job / request->scenarios->len], NULL);
        char *folder = choose_folder(request, parent, scenario, error);
        if (!folder)
            return FALSE;
        g_ptr_array_add(request->folders, folder);
        if (!folder_check(folder, scenario, error) || !report_check_trace(folder, error))
            return FALSE;
    }
    return report_check(request->output, error);
}

static int run_job(PoolJob *job, void *data)
{
    int signal;
    return run_request_job(data, job->index, job, &signal);
}

static char *kind_of_job(guint job, void *data)
{
    const RunRequest *request = data;
    return run_machine_kind(request->kernel_names->pdata[job / request->scenarios->len],
                            request->scenarios->pdata[job % request->scenarios->len],
                            &request->options);
}

static void count_exit(RunRequest *request, int code)
{
    request->counts[verdict_of_exit_code(code)]++;
    request->bad_input |= code == EXIT_USAGE;
}

static gboolean count_job(guint job, const JobEnd *end, void *data)
{
    RunRequest *request = data;
    if (WIFSIGNALED(end->status))
        ui_note(&request->ui, "The run of %s died of signal %d",
                (char *)request->scenario_names->pdata[job % request->scenarios->len],
                WTERMSIG(end->status));
    count_exit(request, WIFEXITED(end->status) ? WEXITSTATUS(end->status) : EXIT_BROKEN);
    return TRUE;
}

/* These return the signal that interrupted them, or 0. */
static int run_in_pool(RunRequest *request)
{
    /* One write for all that a run prints, so that runs side by side do not mix their tables. */
    if (request->parallel > 1)
        setvbuf(stdout, NULL, _IOFBF, 1 << 16);
    return pool_run(&(Pool){.job_count = job_count(request),
                            .parallel = request->parallel,
                            .run = run_job,
                            .free_kept = (GDestroyNotify)machine_free,
                            .kind = kind_of_job,
                            .ended = count_job,
                            .data = request});
}

/* In this process, which has the terminal for the debugger, or is a matrix's worker. */
static int run_alone(RunRequest *request)
{
    int signal = 0;
    PoolJob lone = {0};
    count_exit(request,
               run_request_job(request, 0, request->worker ? request->worker : &lone, &signal));
    return signal;
}

static int conclude(RunRequest *request)
{
    const guint *counts = request->counts;
    if (request->bad_input && job_count(request) == 1)
        return EXIT_USAGE;
    if (job_count(request) > 1)
        printf("\n%u pass, %u fail, %u broken, %u skip\n", counts[VERDICT_PASS],
               counts[VERDICT_FAIL], counts[VERDICT_BROKEN], counts[VERDICT_SKIP]);
    Verdict worst = VERDICT_FAIL;
    while (worst > VERDICT_SKIP && counts[worst] == 0)
        worst--;

    g_autoptr(GError) error = NULL;
    g_autofree char *shown = text_safe(request->into ? request->into : request->output);
    if (!request->into && !report_write_all(request->output, &error)) {
        error_report(error);
        worst = MAX(worst, VERDICT_BROKEN);
    } else if (!request->options.quiet) {
        printf("Results: %s%s\n", shown, request->into ? "" : "/report.html");
    }
    return verdict_exit_code(worst);
}

int run_request_execute(RunRequest *request)
{
    g_autoptr(GError) error = NULL;
    gboolean ready = open_kernels(request, &error) && check_request(request, &error) &&
                     choose_folders(request, &error);
    ui_clear(&request->ui);
    if (!ready)
        return error_report(error);

    int signal = job_count(request) == 1 ? run_alone(request) : run_in_pool(request);
    int code = conclude(request);
    if (signal)
        signals_die_of(signal);
    return code;
}
