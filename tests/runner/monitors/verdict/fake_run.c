#include "tests/runner/monitors/verdict/fake_run.h"

#include "host/arch/table.h"
#include "runner/monitors/table.h"
#include "runner/monitors/verdict/verdict.h"

typedef struct {
    const char *path, *name;
    double growth;
    const Histogram *histogram;
    const char *absent;
} Figure;

static gboolean script_open(const RunView *run, void **state, G_GNUC_UNUSED GError **error)
{
    ledger_declare(run->ledger, "cpu.usage", METRIC_SHARE, "us", BETTER_NEITHER);
    ledger_declare(run->ledger, "cpu.throttled", METRIC_SHARE, "us", BETTER_LOWER);
    ledger_declare(run->ledger, "work.iterations", METRIC_COUNT, "", BETTER_HIGHER);
    ledger_declare(run->ledger, "wait.longest", METRIC_LEVEL, "us", BETTER_LOWER);
    ledger_declare(run->ledger, "scheduler.longest_queue", METRIC_LEVEL, "", BETTER_NEITHER);
    ledger_declare(run->ledger, "work.wakeup", METRIC_HISTOGRAM, "us", BETTER_LOWER);
    *state = test_keep(g_new0(FakeRun, 1));
    return TRUE;
}

static void script_read(const RunView *run, void *state)
{
    if (((FakeRun *)state)->away)
        ledger_leave_out(run->ledger);
}

static void script_fold(const RunView *run, void *state)
{
    const GArray *figures = ((FakeRun *)state)->figures;
    Ledger *ledger = run->ledger;

    for (guint i = 0; i < figures->len; i++) {
        const Figure *figure = &g_array_index(figures, Figure, i);
        Subject *subject = figure->path ? ledger_find_path(ledger, figure->path) : ledger->machine;
        const Metric *metric = ledger_metric(ledger, figure->name);
        const Series *series = ledger_series(subject, metric);
        double before = series && metric->kind != METRIC_LEVEL ? series->value : 0;
        if (figure->absent)
            ledger_put_absent(subject, metric, figure->absent);
        else if (figure->histogram)
            ledger_put_histogram(ledger, subject, metric, figure->histogram);
        else
            ledger_put(ledger, subject, metric, before + figure->growth);
    }
}

static const Monitor script_monitor = {
    .name = WATCH_MONITOR, .open = script_open, .read = script_read, .fold = script_fold};

/* The real table, in its order, but for the monitors that read a guest. */
static const Monitor *const *scripted_monitors(void)
{
    GPtrArray *monitors = test_keep(g_ptr_array_new_null_terminated(1, NULL, TRUE));
    for (const Monitor *const *monitor = all_monitors; *monitor; monitor++) {
        if (g_str_equal((*monitor)->name, WATCH_MONITOR))
            g_ptr_array_add(monitors, (void *)&script_monitor);
        else if (!g_strv_contains((const char *[]){"workers", "postmortem", NULL},
                                  (*monitor)->name))
            g_ptr_array_add(monitors, (void *)*monitor);
    }
    return (const Monitor *const *)monitors->pdata;
}

static void free_run(G_GNUC_UNUSED int status, void *run)
{
    run_free(run);
}

FakeRun *fake_run_new(const char *text)
{
    g_autoptr(GError) error = NULL;
    RunOptions options = {0};
    RunSpec spec = {.scenario = load_good(text),
                    .options = &options,
                    .monitors = scripted_monitors(),
                    .folder = g_mkdtemp(test_path("run-XXXXXX")),
                    .reproduce = "the test"};
    Kernel *kernel = test_keep(g_new0(Kernel, 1));
    kernel->arch = arch_default();
    Machine *unbooted =
        machine_new(kernel, &(MachineOptions){.accel = ACCEL_TCG}, test_keep(g_new0(Ui, 1)));
    Run *run = run_new(&spec, test_keep(unbooted), &error);
    FakeRun *fake =
        run ? run_monitor_state(run_view(run), WATCH_MONITOR) : test_keep(g_new0(FakeRun, 1));
    fake->run = run;
    if (!run) {
        fake->refusal = test_format("%s", error->message);
        return fake;
    }
    fake->ledger = run->ledger;
    fake->figures = g_array_new(FALSE, FALSE, sizeof(Figure));
    fake->watch.runnable = fake->runnable = g_array_new(FALSE, FALSE, sizeof(Task));
    fake->watch.runqueues = fake->runqueues = g_array_new(FALSE, FALSE, sizeof(Runqueue));
    for (guint cpu = 0; cpu < vm_shape_cpus(&spec.scenario->shape); cpu++)
        g_array_append_vals(fake->runqueues, &(Runqueue){.cpu = cpu, .online = TRUE}, 1);
    run->sampler = g_new0(Sampler, 1);
    run->sampler->readings = g_ptr_array_new();
    run->sampling = TRUE;
    on_exit(free_run, run);
    fake_freeze_after(fake, 0);
    return fake;
}

void fake_freeze_after(FakeRun *fake, guint64 interval_us)
{
    ck_assert_msg(fake->run, "%s", fake->refusal);
    const GPtrArray *cgroups = fake->run->scenario->cgroups;
    GPtrArray *walk = test_keep(g_ptr_array_new_with_free_func(g_free));
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < cgroups->len; i++) {
        const ScenarioCgroup *planned = cgroups->pdata[i];
        Cgroup cgroup = {{0x1000 * (i + 1UL)}, i + 1, i + 1, (char *)planned->path, TRUE};
        if (g_strcmp0(fake->gone, planned->path) != 0)
            g_ptr_array_add(walk, g_memdup2(&cgroup, sizeof cgroup));
    }
    fake->run->sampler->walk = walk;
    fake->run->sampler->clock_ns += interval_us * 1000;
    ck_assert(
        run_take_in(fake->run, &(FreezeRequest){.read_at_us = g_get_monotonic_time()}, &error));
    g_array_set_size(fake->runnable, 0);
    g_array_set_size(fake->figures, 0);
}

void fake_freeze(FakeRun *fake)
{
    fake_freeze_after(fake, FAKE_INTERVAL_US);
}

void fake_grow(FakeRun *fake, const char *path, const char *name, double growth)
{
    g_array_append_vals(fake->figures, &(Figure){.path = path, .name = name, .growth = growth}, 1);
}

void fake_histogram(FakeRun *fake, const char *name, const Histogram *histogram)
{
    g_array_append_vals(fake->figures, &(Figure){.name = name, .histogram = histogram}, 1);
}

void fake_absent(FakeRun *fake, const char *path, const char *name, const char *reason)
{
    g_array_append_vals(fake->figures, &(Figure){.path = path, .name = name, .absent = reason}, 1);
}

Task *fake_runnable(FakeRun *fake, const char *path, guint cpu, guint64 allowed, gboolean running)
{
    Task task = {
        .pid = 100 + (gint32)fake->runnable->len,
        .name = "spin",
        .cgroup = ledger_find_path(fake->ledger, path)->addr,
        .sched_class = TASK_CLASS_FAIR,
        .cpu = cpu,
        .allowed = {{allowed}},
        .runnable = TRUE,
        .running = running,
    };
    g_array_append_val(fake->runnable, task);
    return &g_array_index(fake->runnable, Task, fake->runnable->len - 1);
}

const GPtrArray *fake_judgements(FakeRun *fake)
{
    run_conclude(fake->run);
    return verdict_judgements(run_view(fake->run), 0);
}

const Judgement *fake_worst(FakeRun *fake)
{
    return fake_judgements(fake)->pdata[0];
}
