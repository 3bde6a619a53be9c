/* coldread run: scenarios times kernels, each pair in a process of its own. */
#include "runner/commands/command.h"

#include "host/arch/table.h"
#include "runner/base/process/pool.h"
#include "runner/base/process/resources.h"
#include "runner/base/text.h"
#include "runner/commands/debug/debug.h"
#include "runner/machine/accel.h"
#include "runner/results/report/report.h"
#include "runner/run/output/folder.h"
#include "runner/run/run.h"

#include <sys/wait.h>

#define DEFAULT_SCENARIO "noisy-neighbour"
#define DEFAULT_OUTPUT "coldread-results"

/* What a job gives when the emulator has spoilt its first attempt. No user sees it. */
#define EXIT_TRY_AGAIN 75

extern const Command run_command;

typedef struct {
    RunOptions options;
    char *output, *into;
    int parallel;
    Ui ui;
    GPtrArray *scenarios, *kernels;
    GPtrArray *scenario_names, *kernel_names; /* unique, and fit for a path */
    GPtrArray *folders;                       /* of the jobs */
    guint counts[VERDICT_FAIL + 1];
    gboolean bad_input;
    gboolean second_attempt;
    GArray *spoilt; /* guint: the jobs that gave EXIT_TRY_AGAIN */
} Plan;

static void plan_clear(Plan *plan)
{
    run_options_clear(&plan->options);
    g_free(plan->output);
    g_free(plan->into);
    g_ptr_array_unref(plan->scenarios);
    g_ptr_array_unref(plan->kernels);
    g_ptr_array_unref(plan->scenario_names);
    g_ptr_array_unref(plan->kernel_names);
    g_ptr_array_unref(plan->folders);
    g_array_unref(plan->spoilt);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static guint job_count(const Plan *plan)
{
    return plan->scenarios->len * plan->kernels->len;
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

static gboolean load_scenarios(Plan *plan, char **operands, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    const char *fallback[] = {plan->options.scheduler ? "all" : DEFAULT_SCENARIO, NULL};
    for (const char *const *operand = operands[0] ? (const char *const *)operands : fallback;
         *operand; operand++) {
        if (!scenario_expand(*operand, found, error))
            return FALSE;
    }
    for (guint i = 0; i < found->len; i++) {
        Scenario *scenario = scenario_load(found->pdata[i], &plan->options.overrides, error);
        if (!scenario)
            return FALSE;
        g_ptr_array_add(plan->scenarios, scenario);
        add_folder_name(plan->scenario_names, scenario->name);
        if (!run_check(scenario, &plan->options, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean open_kernels(Plan *plan, GError **error)
{
    g_autofree char *fallback = plan->options.kernels ? NULL : kernel_default_spec();
    char *fallbacks[] = {fallback, NULL};
    for (char **spec = plan->options.kernels ? plan->options.kernels : fallbacks; *spec; spec++) {
        g_autoptr(GError) failure = NULL;
        Kernel *kernel = kernel_open(*spec, ui_progress_line, &plan->ui, &failure);
        /* One that is not available costs only its own runs, if there may be others. */
        if (!kernel && error_verdict(failure) == VERDICT_SKIP && (spec[1] || plan->kernels->len)) {
            ui_clear(&plan->ui);
            error_report(failure);
            plan->counts[VERDICT_SKIP] += plan->scenarios->len;
            continue;
        }
        if (!kernel) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        g_ptr_array_add(plan->kernels, kernel);
        add_folder_name(plan->kernel_names, strchr(*spec, '/') ? kernel->release : *spec);
    }
    return TRUE;
}

static gboolean check_plan(Plan *plan, GError **error)
{
    if (plan->into && (plan->output || job_count(plan) > 1))
        return runner_fail(error, RUNNER_ERROR_USAGE, "--into is for one run, and replaces -o");
    if (plan->parallel < 1)
        return runner_fail(error, RUNNER_ERROR_USAGE, "-j must be at least 1");
    if (plan->options.hold_on_failure && plan->parallel > 1)
        return runner_fail(error, RUNNER_ERROR_USAGE,
                           "--debug-on-failure needs the terminal to itself; leave out -j");
    if (!plan->output)
        plan->output = g_strdup(DEFAULT_OUTPUT);
    return plan->options.machine.icount ||
           accel_choose(arch_default(), &plan->options.machine.accel, &plan->ui, error);
}

/* Of the folders NAME, NAME-2, ... under @parent: the one that the scenario has been run in before,
 * or else the first that no other scenario has. */
static char *choose_folder(Plan *plan, const char *parent, const Scenario *scenario, GError **error)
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
        if (g_ptr_array_find_with_equal_func(plan->folders, folder, g_str_equal, NULL))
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
        ui_note(&plan->ui, "%s holds the result of %s, so that of %s goes to %s", first, rival,
                scenario->origin, chosen);
    if (orphan)
        ui_note(&plan->ui, "replacing the result in %s, whose scenario %s is gone", chosen, orphan);
    return g_steal_pointer(&chosen);
}

/* Every clash is found before the first boot. */
static gboolean choose_folders(Plan *plan, GError **error)
{
    if (plan->into) {
        g_ptr_array_add(plan->folders, g_strdup(plan->into));
        return TRUE;
    }
    for (guint job = 0; job < job_count(plan); job++) {
        const Scenario *scenario = plan->scenarios->pdata[job % plan->scenarios->len];
        g_autofree char *parent = g_build_filename(
            plan->output, plan->kernel_names->pdata[job / plan->scenarios->len], NULL);
        char *folder = choose_folder(plan, parent, scenario, error);
        if (!folder)
            return FALSE;
        g_ptr_array_add(plan->folders, folder);
        if (!folder_check(folder, scenario, error) || !report_check_trace(folder, error))
            return FALSE;
    }
    return report_check(plan->output, error);
}

static gboolean emulator_is_at_fault(const Run *run)
{
    return run->machine && !run->machine->signal && machine_emulator_fault(run->machine);
}

static gboolean deserves_prompt(const Run *run)
{
    return run->verdict == VERDICT_FAIL && !emulator_is_at_fault(run);
}

static Verdict drive(Run *run)
{
    gboolean wants_prompt = run->options->hold_on_failure;
    for (gboolean going = run_start(run); going; going = run_turn(run, RUN_NO_LIMIT, NULL, 0)) {
        if (wants_prompt && deserves_prompt(run) && run->machine->frozen) {
            debug_at_failure(run);
            wants_prompt = FALSE;
        }
    }
    run_conclude(run);
    if (wants_prompt && deserves_prompt(run))
        debug_at_failure(run);
    return run_finish(run);
}

/* A lone run starts anew, and a scenario that came through a pipe cannot be read twice. */
static gboolean may_try_again(const Plan *plan)
{
    const char *origin = ((const Scenario *)plan->scenarios->pdata[0])->origin;
    return !plan->second_attempt && (job_count(plan) > 1 || !strchr(origin, '/') ||
                                     g_file_test(origin, G_FILE_TEST_IS_REGULAR));
}

/* Sets @signal if one interrupted the run. */
static int run_one(Plan *plan, guint job, int *signal)
{
    guint k = job / plan->scenarios->len, s = job % plan->scenarios->len;
    g_autofree char *prefix = g_strdup_printf("[%s/%s] ", (char *)plan->kernel_names->pdata[k],
                                              (char *)plan->scenario_names->pdata[s]);
    Ui ui = {plan->options.quiet, plan->parallel > 1 && job_count(plan) > 1 ? prefix : NULL};

    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = run_new(plan->scenarios->pdata[s], &plan->options, plan->kernels->pdata[k],
                                 plan->folders->pdata[job], &ui, &error);
    if (!run)
        return error_report(error);
    if (plan->second_attempt)
        run_warn(run, "this is a second attempt: in the first, QEMU corrupted the CPU's flags, as "
                      "it rarely does before version 8");
    Verdict verdict = drive(run);
    if (verdict == VERDICT_BROKEN && emulator_is_at_fault(run) && may_try_again(plan)) {
        ui_note(&ui,
                "QEMU corrupted the CPU's flags, which says nothing of the kernel; "
                "running %s once more",
                run->scenario->name);
        return EXIT_TRY_AGAIN;
    }
    run_print_table(run, stdout);
    run_print_verdict(run, stdout);
    fflush(stdout);
    *signal = run->machine ? run->machine->signal : 0;
    return verdict_exit_code(verdict);
}

/* The second pool has only the jobs that were spoilt. */
static guint job_at(const Plan *plan, guint place)
{
    return plan->second_attempt ? g_array_index(plan->spoilt, guint, place) : place;
}

static int run_job(guint place, void *plan)
{
    /* One write for all that a run prints, so that runs side by side do not mix their tables. */
    if (((Plan *)plan)->parallel > 1)
        setvbuf(stdout, NULL, _IOFBF, 1 << 16);
    int signal;
    return run_one(plan, job_at(plan, place), &signal);
}

static void count_exit(Plan *plan, int code)
{
    plan->counts[verdict_of_exit_code(code)]++;
    plan->bad_input |= code == EXIT_USAGE;
}

static gboolean count_job(guint place, const JobEnd *end, void *data)
{
    Plan *plan = data;
    guint job = job_at(plan, place);
    if (WIFEXITED(end->status) && WEXITSTATUS(end->status) == EXIT_TRY_AGAIN) {
        g_array_append_val(plan->spoilt, job);
        return TRUE;
    }
    if (WIFSIGNALED(end->status))
        ui_note(&plan->ui, "The run of %s died of signal %d",
                (char *)plan->scenario_names->pdata[job % plan->scenarios->len],
                WTERMSIG(end->status));
    count_exit(plan, WIFEXITED(end->status) ? WEXITSTATUS(end->status) : EXIT_BROKEN);
    return TRUE;
}

/* These return the signal that interrupted them, or 0. libvirt lets a process have only one VM, so
 * a second attempt takes a new process. */
static int run_in_pool(Plan *plan)
{
    Pool pool = {.job_count = job_count(plan),
                 .parallel = plan->parallel,
                 .run = run_job,
                 .ended = count_job,
                 .data = plan};
    int signal = pool_run(&pool);
    if (signal) {
        plan->counts[VERDICT_BROKEN] += plan->spoilt->len;
        return signal;
    }
    plan->second_attempt = TRUE;
    pool.job_count = plan->spoilt->len;
    return pool_run(&pool);
}

/* In this process, which has the terminal for the debugger. @arguments follow "run". */
static int run_alone(Plan *plan, char **arguments)
{
    int signal = 0, code = run_one(plan, 0, &signal);
    if (code == EXIT_TRY_AGAIN) {
        g_autoptr(GError) error = NULL;
        resource_start_second_attempt(run_command.name, arguments, &error);
        code = error_report(error);
    }
    count_exit(plan, code);
    return signal;
}

static int conclude(Plan *plan)
{
    const guint *counts = plan->counts;
    if (plan->bad_input && job_count(plan) == 1)
        return EXIT_USAGE;
    if (job_count(plan) > 1)
        printf("\n%u pass, %u fail, %u broken, %u skip\n", counts[VERDICT_PASS],
               counts[VERDICT_FAIL], counts[VERDICT_BROKEN], counts[VERDICT_SKIP]);
    Verdict worst = VERDICT_FAIL;
    while (worst > VERDICT_SKIP && counts[worst] == 0)
        worst--;

    g_autoptr(GError) error = NULL;
    g_autofree char *shown = text_safe(plan->into ? plan->into : plan->output);
    if (!plan->into && !report_write_all(plan->output, &error)) {
        error_report(error);
        worst = MAX(worst, VERDICT_BROKEN);
    } else if (!plan->options.quiet) {
        printf("Results: %s%s\n", shown, plan->into ? "" : "/report.html");
    }
    return verdict_exit_code(worst);
}

static int run_main(int argc, char **argv)
{
    g_auto(Plan) plan = {
        .parallel = 1,
        .scenarios = g_ptr_array_new_with_free_func((GDestroyNotify)scenario_free),
        .kernels = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_free),
        .scenario_names = g_ptr_array_new_with_free_func(g_free),
        .spoilt = g_array_new(FALSE, FALSE, sizeof(guint)),
        .folders = g_ptr_array_new_with_free_func(g_free),
        .kernel_names = g_ptr_array_new_with_free_func(g_free),
    };
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &plan.output,
         "Where results go (" DEFAULT_OUTPUT ")", "DIR"},
        {"into", 0, 0, G_OPTION_ARG_FILENAME, &plan.into,
         "Put one run's files here, with no reports", "FOLDER"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &plan.parallel, "Run N VMs at a time", "N"},
        {"debug-on-failure", 0, 0, G_OPTION_ARG_NONE, &plan.options.hold_on_failure,
         "Stop at the debugger's prompt on a failure"},
        {"second-attempt", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &plan.second_attempt},
        {NULL},
    };
    g_auto(GStrv) arguments = g_strdupv(argv + 1);
    g_autoptr(GOptionContext) context = command_context_new(&run_command, entries);
    run_options_add(&plan.options, context);
    g_autoptr(GError) error = NULL;
    gboolean ready = command_parse(context, &argc, &argv, &error);
    plan.ui.quiet = plan.options.quiet;
    ready = ready && load_scenarios(&plan, argv + 1, &error) && open_kernels(&plan, &error) &&
            check_plan(&plan, &error) && choose_folders(&plan, &error);
    ui_clear(&plan.ui);
    if (!ready)
        return error_report(error);

    int signal = job_count(&plan) == 1 ? run_alone(&plan, arguments) : run_in_pool(&plan);
    int code = conclude(&plan);
    if (signal)
        signals_die_of(signal);
    return code;
}

const Command run_command = {"run", "[SCENARIO|DIR]...",
                             "run scenarios on kernels, and give a verdict", run_main};
