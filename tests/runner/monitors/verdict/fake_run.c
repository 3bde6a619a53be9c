#include "tests/runner/monitors/verdict/fake_run.h"

static void walk(FakeRun *fake, guint64 now_us)
{
    const GPtrArray *cgroups = fake->run.scenario->cgroups;
    g_autoptr(GPtrArray) seen = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < cgroups->len; i++) {
        const ScenarioCgroup *planned = cgroups->pdata[i];
        Cgroup cgroup = {{0x1000 * (i + 1UL)}, i + 1, i + 1, (char *)planned->path, TRUE};
        if (g_strcmp0(fake->gone, planned->path) != 0)
            g_ptr_array_add(seen, g_memdup2(&cgroup, sizeof cgroup));
    }
    ledger_begin_freeze(fake->run.ledger, now_us);
    ledger_see_cgroups(fake->run.ledger, seen);
}

FakeRun *fake_run_new(const char *text)
{
    FakeRun *fake = test_keep(g_new0(FakeRun, 1));
    const Scenario *scenario = load_good(text);
    Ledger *ledger = ledger_new();
    g_autoptr(GError) error = NULL;

    ledger_declare(ledger, "cpu.usage", METRIC_SHARE, "us", BETTER_NEITHER);
    ledger_declare(ledger, "cpu.throttled", METRIC_SHARE, "us", BETTER_LOWER);
    ledger_declare(ledger, "work.iterations", METRIC_COUNT, "", BETTER_HIGHER);
    ledger_declare(ledger, "wait.longest", METRIC_LEVEL, "us", BETTER_LOWER);
    ledger_declare(ledger, "scheduler.longest_queue", METRIC_LEVEL, "", BETTER_NEITHER);
    ledger_declare(ledger, "work.wakeup", METRIC_HISTOGRAM, "us", BETTER_LOWER);
    fake->run = (Run){.scenario = scenario, .options = &fake->options, .ledger = ledger};
    fake->intent = intent_new(scenario);
    fake->runnable = g_array_new(FALSE, FALSE, sizeof(Task));
    fake->runqueues = g_array_new(FALSE, FALSE, sizeof(Runqueue));
    for (guint cpu = 0; cpu < vm_shape_cpus(&scenario->shape); cpu++)
        g_array_append_vals(fake->runqueues, &(Runqueue){.cpu = cpu, .online = TRUE}, 1);
    fake->judge = judge_new(&g_array_index(scenario->expect, Expectation, 0), &fake->run, &error);
    fake->refusal = error ? test_format("%s", error->message) : NULL;
    walk(fake, 0);
    return fake;
}

void fake_begin(FakeRun *fake)
{
    ck_assert_msg(fake->judge, "%s", fake->refusal);
    g_array_set_size(fake->runnable, 0);
    walk(fake, fake->run.ledger->now_us + FAKE_INTERVAL_US);
}

void fake_end(FakeRun *fake)
{
    Watch watch = {fake->runqueues, fake->runnable};

    intent_advance(fake->intent, fake->run.steps_done, fake->run.ledger->now_us);
    judge_read(fake->judge, &fake->run, fake->intent, &watch);
    judge_fold(fake->judge, &fake->run, fake->intent, &watch, NULL);
}

void fake_grow(FakeRun *fake, const char *path, const char *name, double growth)
{
    Ledger *ledger = fake->run.ledger;
    Subject *subject = path ? ledger_find_path(ledger, path) : ledger->machine;
    const Metric *metric = ledger_metric(ledger, name);
    const Series *series = ledger_series(subject, metric);
    double before = series && metric->kind != METRIC_LEVEL ? series->value : 0;

    ledger_put(ledger, subject, metric, before + growth);
}

Task *fake_runnable(FakeRun *fake, const char *path, guint cpu, guint64 allowed, gboolean running)
{
    Task task = {
        .pid = 100 + (gint32)fake->runnable->len,
        .name = "spin",
        .cgroup = ledger_find_path(fake->run.ledger, path)->addr,
        .sched_class = TASK_CLASS_FAIR,
        .cpu = cpu,
        .allowed = {{allowed}},
        .runnable = TRUE,
        .running = running,
    };
    g_array_append_val(fake->runnable, task);
    return &g_array_index(fake->runnable, Task, fake->runnable->len - 1);
}

GPtrArray *fake_findings(FakeRun *fake)
{
    return test_keep(judge_conclude(fake->judge, fake->run.ledger));
}

const Judgement *fake_worst(FakeRun *fake)
{
    return fake_findings(fake)->pdata[0];
}
