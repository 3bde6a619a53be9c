/* A worker's side of a trial. */
#include "runner/base/text.h"
#include "runner/hunt/trial/private.h"
#include "runner/monitors/table.h"
#include "runner/monitors/watch/watch.h"
#include "runner/run/output/folder.h"

/* A task that an event has stranded is a suspect by the time that the run has settled. */
#define SETTLE_US 300000
#define SUSPECT_WAIT_US 200000
#define SHORTEST_US 1000000

/* For shares of the CPU to mean something. */
#define SHORTEST_WITH_NEEDS_US 2000000

/* @options borrows all that it has. */
static char *command_with(const TrialSite *site, const RunOptions *options, const char *file)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    for (const char *const *word = WORDS("coldread", "run", file, "-k", site->kernel->spec); *word;
         word++)
        g_ptr_array_add(argv, g_strdup(*word));
    run_options_to_argv(options, argv);
    return text_command_line((const char *const *)argv->pdata);
}

static RunOptions options_for(const TrialSite *site, const TrialOrder *order)
{
    RunOptions options = *site->options;
    options.machine.reused = TRUE;
    options.end_at_failure = !order->is_exact;
    options.verify |= order->is_made_up && order->captures && !order->is_exact;
    if (order->seed) {
        options.machine.seeded = TRUE;
        options.machine.seed = order->seed;
        options.machine.accel = ACCEL_TCG;
    }
    if (order->is_control) {
        options.scheduler = options.claims = NULL;
        options.scheduler_args = NULL;
    }
    return options;
}

char *trial_command(const TrialSite *site, const char *file, guint seed)
{
    RunOptions options = options_for(site, &(TrialOrder){.is_exact = TRUE, .seed = seed});
    return command_with(site, &options, file);
}

static GPtrArray *monitors_for(const TrialOrder *order)
{
    GPtrArray *monitors = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_ptr_array_add(monitors, (void *)&lookout_monitor);
    /* Counting would change the course of a seeded run. */
    if (order->is_made_up && !order->is_exact && !order->seed)
        g_ptr_array_add(monitors, (void *)&operations_monitor);
    for (const Monitor *const *monitor = all_monitors; *monitor; monitor++)
        if (order->captures || !g_str_equal((*monitor)->name, "postmortem"))
            g_ptr_array_add(monitors, (void *)*monitor);
    return monitors;
}

/* When the last work with a `for` is due to end. */
static guint64 last_expiry_us(const Scenario *scenario)
{
    guint64 last_us = 0;
    for (guint i = 0; i < scenario->work->len; i++)
        last_us = MAX(last_us, ((const Work *)scenario->work->pdata[i])->for_us);
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (step->kind == STEP_START)
            last_us = MAX(last_us, step->at_us + step->work->for_us);
    }
    return last_us;
}

/* Whether the run is past its events, and every task that was waiting then has had its turn.
 * @settled_us starts as 0. */
static gboolean is_calm(const RunView *view, const TrialOrder *order, guint64 *settled_us)
{
    const Scenario *scenario = view->scenario;
    guint64 now_us = ledger_scenario_us(view->ledger);
    if (view->freeze->steps_done < scenario->steps->len)
        return FALSE;
    if (!*settled_us) {
        guint64 least_us =
            (scenario->needs ? SHORTEST_WITH_NEEDS_US : SHORTEST_US) * (guint64)scenario->stretch;
        *settled_us =
            MAX(now_us, last_expiry_us(scenario)) + (guint64)SETTLE_US * scenario->stretch;
        *settled_us = MAX(*settled_us, MAX(least_us, order->patience_us));
    }
    return now_us >= *settled_us && !watch_stalled(view, SUSPECT_WAIT_US + now_us - *settled_us);
}

static void drive(Run *run, const TrialOrder *order)
{
    guint64 settled_us = 0;
    gboolean going = run_start(run);
    while (going &&
           !(order->is_made_up && !order->is_exact && is_calm(run_view(run), order, &settled_us)))
        going = run_turn(run, RUN_NO_LIMIT, NULL, 0);
    run_conclude(run);
    run_finish(run);
}

static gboolean run_on(Machine *machine, const TrialSite *site, guint lane, const TrialOrder *order,
                       const RunOptions *options, GError **error)
{
    g_autofree char *file_name = g_strconcat(order->name, ".yaml", NULL);
    /* The guest is told this path, so a seeded run must have the same as the user's will. */
    g_autofree char *home = order->file ? g_path_get_dirname(order->file) : g_strdup(site->scratch);
    g_autoptr(Scenario) scenario =
        scenario_parse_in(home, file_name, order->text, &options->overrides, error);
    g_autoptr(GPtrArray) monitors = monitors_for(order);
    g_autofree char *folder = trial_path(site, lane, "run");

    g_autofree char *command =
        command_with(site, options, order->file ? order->file : SCENARIO_FILE);
    RunSpec spec = {.scenario = scenario,
                    .options = options,
                    .monitors = (const Monitor *const *)monitors->pdata,
                    .folder = folder,
                    .shown_folder = order->file ? home : ".",
                    .reproduce = command};
    g_autoptr(Run) run = scenario ? run_new(&spec, machine, error) : NULL;
    if (!run)
        return FALSE;
    drive(run, order);
    g_autoptr(TrialOutcome) outcome = trial_judge(run_view(run), folder, order);
    return trial_write_outcome(site, lane, outcome, error);
}

int trial_run(const TrialSite *site, PoolJob *job)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    TrialOrder order;
    if (!trial_read_order(site, job->index, &order, texts, &error))
        return error_report(error);

    RunOptions options = options_for(site, &order);
    Ui ui = {.quiet = TRUE};
    Machine *machine = job->kept ? job->kept : machine_new(site->kernel, &options.machine, &ui);
    job->kept = machine;
    machine_assign(machine, site->kernel, &options.machine, &ui);
    gboolean ran = run_on(machine, site, job->index, &order, &options, &error);
    machine_retire(machine);
    return ran ? 0 : error_report(error);
}
