#include "runner/hunt/shrink/shrinker.h"
#include "runner/hunt/generate/generator.h"
#include "tests/support/test.h"

#define LARGE                                                                                      \
    "machine: numa-4\n"                                                                            \
    "duration: 40s\n"                                                                              \
    "cgroups:\n"                                                                                   \
    "  p: {set: {cpu.weight: 200}}\n"                                                              \
    "  p/a:\n"                                                                                     \
    "    set: {cpu.weight: 50, cpu.max: 50000 100000}\n"                                           \
    "    work:\n"                                                                                  \
    "    - {name: w1, kind: mutex, rivals: 2, count: 2, nice: 1}\n"                                \
    "    - {name: w2, kind: timer}\n"                                                              \
    "  b: {work: [{name: w3, run: sleep 9}]}\n"                                                    \
    "steps:\n"                                                                                     \
    "- {at: 1s, freeze: b}\n"                                                                      \
    "- {at: 2s, every: 2s, repeat: 3, steps: [{move: {from: w2, to: b}}, {at: 1s, affinity: {w1: " \
    "0}}]}\n"                                                                                      \
    "- {at: 9s, thaw: b}\n"                                                                        \
    "- {at: 10s, stop: w3}\n"                                                                      \
    "expect: [{cgroup: b, metric: cpu.usage, max: 100%}, {check: no-starvation}]\n"

typedef gboolean (*Fails)(const Scenario *scenario);

/* Keeps @lanes candidates under way, as a hunt does. */
static char *shrink(const Draft *draft, Fails fails, guint lanes, guint *trials)
{
    ShrinkRules rules = {.folder = ".", .least_duration_us = 3000000, .drops_names = TRUE};
    g_autoptr(Shrinker) shrinker = shrinker_new(draft, &rules);
    GQueue pending = G_QUEUE_INIT;
    for (*trials = 0;; ++*trials) {
        for (Candidate *next; pending.length < lanes && (next = shrinker_propose(shrinker));)
            g_queue_push_tail(&pending, next);
        Candidate *candidate = g_queue_pop_head(&pending);
        if (!candidate)
            break;
        g_autoptr(Scenario) scenario = scenario_parse("candidate", candidate->text, NULL, NULL);
        ck_assert_msg(scenario, "%s", candidate->text);
        shrinker_report(shrinker, candidate, fails(scenario));
    }
    const GPtrArray *history = shrinker_history(shrinker);
    return test_keep(draft_write(history->pdata[history->len - 1]));
}

static gboolean changes_affinity_under_a_quota(const Scenario *scenario)
{
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        for (guint j = 0; step->kind == STEP_AFFINITY && j < scenario->cgroups->len; j++) {
            const ScenarioCgroup *cgroup = scenario->cgroups->pdata[j];
            for (guint k = 0; k < cgroup->settings->len; k++)
                if (g_str_equal(g_array_index(cgroup->settings, Setting, k).name, "cpu.max") &&
                    g_str_equal(cgroup->path, step->work ? step->work->cgroup : step->cgroup))
                    return TRUE;
        }
    }
    return FALSE;
}

TEST_EACH(only_what_the_failure_needs_is_left, "1", "3")
{
    g_autoptr(Draft) draft = draft_new("%s", LARGE);
    guint trials;
    ck_assert_str_eq(shrink(draft, changes_affinity_under_a_quota, *param - '0', &trials),
                     "cgroups:\n"
                     "  a: {set: {cpu.max: 50000 100000}, work: [{name: w1, kind: spin}]}\n"
                     "steps:\n"
                     "- {at: 375ms, affinity: {w1: 0}}\n");
}

static gboolean has_realtime_and_other_work(const Scenario *scenario)
{
    return scenario->work->len == 2 &&
           ((Work *)scenario->work->pdata[0])->policy == SPAWN_POLICY_FIFO;
}

TEST(a_fair_scenario_does_not_become_one_that_starves)
{
    g_autoptr(Draft) draft =
        draft_new("cgroups: {a: {work: [{kind: fork, policy: fifo, for: 300ms}, {kind: spin}]}}");
    guint trials;
    assert_contains(shrink(draft, has_realtime_and_other_work, 1, &trials),
                    "{kind: spin, policy: fifo, for: 300ms}");
}

TEST(made_up_scenarios_come_down_to_a_few_lines_in_few_trials)
{
    g_autoptr(Generator) generator = generator_new(&(GeneratorSettings){.seed = 1});
    guint shrunk = 0, all_trials = 0;
    for (GQueue batch = G_QUEUE_INIT; shrunk < 10;) {
        if (!batch.length)
            generator_add_batch(generator, test_keep(&batch));
        const Generated *generated = test_keep(g_queue_pop_head(&batch));
        g_autoptr(Scenario) scenario =
            scenario_parse("x", test_keep(draft_write(generated->draft)), NULL, NULL);
        if (!changes_affinity_under_a_quota(scenario))
            continue;
        guint trials;
        const char *text = shrink(generated->draft, changes_affinity_under_a_quota, 1, &trials);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        ck_assert_msg(g_strv_length(lines) <= 8, "%s", text);
        all_trials += trials;
        shrunk++;
    }
    test_report("%.1f trials for each", all_trials / 10.0);
    assert_between(all_trials / 10.0, 1, 30);
}
