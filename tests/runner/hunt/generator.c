#include "runner/hunt/generate/generator.h"
#include "guest/workloads/kinds.h"
#include "runner/hunt/generate/starvation.h"
#include "runner/monitors/table.h"
#include "runner/run/run.h"
#include "runner/scenario/vocabulary.h"
#include "tests/support/test.h"

#define ALL_CLAIMS ((1U << NEED_COUNT) - 1)

/* At least @count Generated scenarios. */
static GQueue *generate(GeneratorSettings settings, guint count)
{
    g_autoptr(Generator) generator = generator_new(&settings);
    GQueue *all = test_keep(g_queue_new());
    while (all->length < count)
        generator_add_batch(generator, all);
    return all;
}

static char *text_of(const GQueue *all)
{
    GString *text = g_string_new(NULL);
    for (const GList *link = all->head; link; link = link->next)
        g_string_append(text, test_keep(draft_write(((Generated *)link->data)->draft)));
    return test_keep(g_string_free(text, FALSE));
}

TEST_EACH(every_scenario_loads_and_is_small_and_starves_nothing, "1", "2")
{
    GeneratorSettings settings = {.seed = *param, .has_scheduler = TRUE, .claims = ALL_CLAIMS};
    RunOptions options = {.scheduler = test_format("fifo")};
    for (const GList *link = generate(settings, 100)->head; link; link = link->next) {
        g_autofree char *text = draft_write(((Generated *)link->data)->draft);
        g_autoptr(GError) error = NULL;
        g_autoptr(Scenario) scenario = scenario_parse("made-up", text, NULL, &error);
        RunSpec spec = {.scenario = scenario, .options = &options, .monitors = all_monitors};
        ck_assert_msg(scenario && run_check(&spec, &error), "%s\n%s", error ? error->message : "",
                      text);
        g_autoptr(Course) course = course_new(scenario);
        ck_assert_msg(!course->refusal && !starvation_find_culprit(course), "%s", text);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        ck_assert_uint_le(g_strv_length(lines), 60);
        for (guint i = 0; i < scenario->steps->len; i++)
            ck_assert_uint_le(((Step *)scenario->steps->pdata[i])->at_us, COURSE_TURMOIL_US);
    }
}

TEST(a_seed_gives_the_same_scenarios_and_a_shard_gives_others)
{
    const char *first = text_of(generate((GeneratorSettings){.seed = 7, .shard = 1}, 16));
    ck_assert_str_eq(first, text_of(generate((GeneratorSettings){.seed = 7, .shard = 1}, 16)));
    ck_assert_str_ne(first, text_of(generate((GeneratorSettings){.seed = 7, .shard = 2}, 16)));
    ck_assert_str_ne(first, text_of(generate((GeneratorSettings){.seed = 8, .shard = 1}, 16)));
}

TEST(every_row_of_the_loaders_tables_comes_early_and_so_do_most_pairs)
{
    GeneratorSettings settings = {.seed = 1, .has_scheduler = TRUE, .claims = ALL_CLAIMS};
    const GQueue *all = generate(settings, 400);
    const char *text = text_of(all);
    for (const WorkKind *kind = work_kinds; kind->name; kind++)
        assert_contains(text, test_format("kind: %s", kind->name));
    for (const char *const *policy = policy_names + 1; *policy; policy++)
        assert_contains(text, test_format("policy: %s", *policy));
    for (const StepAction *action = step_actions; action->key; action++)
        assert_contains(text, test_format("ms, %s: ", action->key));
    for (const CgroupFile *file = cgroup_files; file->name; file++)
        if (file->examples[0])
            assert_contains(text, test_format("%s: ", file->name));

    g_autoptr(Generator) generator = generator_new(&settings);
    g_autoptr(Coverage) coverage = coverage_new();
    guint pairs = generator_pair_count(generator);
    for (const GList *link = all->head; link; link = link->next) {
        const Generated *generated = link->data;
        coverage_add(coverage, generated->features);
        if (generated->number == 80 || generated->number == 400)
            test_report("%u scenarios have %u of %u pairs", generated->number,
                        coverage_pairs(coverage), pairs);
    }
    assert_between((double)coverage_pairs(coverage) / pairs, 0.85, 1);
}

TEST(only_what_the_scheduler_has_and_claims_is_asked_of_it)
{
    const char *text = text_of(generate((GeneratorSettings){.seed = 1, .machine = "smt-4"}, 80));
    assert_lacks(text, "scheduler:");
    assert_lacks(text, "metric:");
    assert_contains(text, "machine: smt-4");
    ck_assert(!g_regex_match_simple("machine: (?!smt-4)", text, 0, 0));

    text = text_of(generate((GeneratorSettings){.seed = 1, .claims = 1U << NEED_NICE}, 80));
    assert_contains(text, "needs: [nice]");
    assert_lacks(text, "cgroup-weight");
    assert_lacks(text, "cgroup-max");
}

TEST(no_policy_is_asked_of_a_scheduler_that_is_swapped_in)
{
    GeneratorSettings settings = {.seed = 31, .has_scheduler = TRUE, .claims = ALL_CLAIMS};
    guint swaps = 0;
    for (const GList *link = generate(settings, 400)->head; link; link = link->next) {
        g_autofree char *text = draft_write(((Generated *)link->data)->draft);
        if (!strstr(text, "swap: fifo"))
            continue;
        swaps++;
        assert_lacks(text, "metric:");
    }
    ck_assert_uint_ge(swaps, 5);
}

static Course *course_of(const char *text)
{
    g_autoptr(GError) error = NULL;
    Scenario *scenario = test_keep(scenario_parse("test", text, NULL, &error));
    assert_no_error(error);
    return test_keep(course_new(scenario));
}

TEST(work_that_would_starve_a_task_under_any_scheduler_is_found)
{
    const char *cases[][2] = {
        {"a: {work: [{kind: spin, count: 8}, {kind: spin, nice: 5}]}", "none"},
        {"a: {work: [{kind: spin, name: hog, policy: fifo}]}", "hog"},
        {"a: {work: [{kind: spin, policy: fifo, for: 300ms}]}", "none"},
        {"a: {work: [{kind: spin, name: hog, count: 2}, {kind: spin, nice: 19}]}", "hog"},
        {"a: {work: [{kind: spin, name: hog, count: 2}, {kind: spin, policy: idle, for: 1ms}]}",
         "hog"},
        {"a: {work: [{kind: spin, count: 2, for: 1s}, {kind: spin, nice: 19}]}", "none"},
        {"a: {set: {cpu.weight: 1}, work: [{kind: spin}]}, b: {work: [{kind: spin, name: hog, "
         "count: 2}]}",
         "hog"},
        {"a: {work: [{kind: spin, for: 1s}, {kind: spin, nice: -20, for: 1s}]}, b: {work: [{kind: "
         "spin, name: hog, count: 4}]}",
         "hog"},
        {"a: {work: [{kind: policy-churn, policy: deadline}, {kind: spin, name: hog, count: 2}]}",
         "hog"},
        {"a: {set: {cpu.weight: 1}, work: [{kind: spin}, {kind: cgroup-churn, sibling: true, name: "
         "hog}]}",
         "hog"},
        {"a: {set: {cpu.weight: 9000}, work: [{kind: spin, for: 1s}]}, b: {work: [{kind: spin, "
         "count: 12, name: hog}]}",
         "hog"},
        {"a: {set: {cpu.weight: 1}, work: [{kind: spin}]}, b: {}", "none"},
        {"a: {set: {cpu.max: 1000 100000}, work: [{kind: spin, name: slow}]}", "slow"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Work *culprit =
            starvation_find_culprit(course_of(test_format("cgroups: {%s}", cases[i][0])));
        ck_assert_msg(g_str_equal(culprit ? culprit->name : "none", cases[i][1]), "%s",
                      cases[i][0]);
    }
}

TEST(short_work_starves_others_if_it_starts_late_or_again_and_again)
{
    const char *cases[][2] = {
        {"at: 100ms", "none"}, {"at: 700ms", "hog"}, {"at: 100ms, every: 200ms", "hog"}};
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Work *culprit = starvation_find_culprit(course_of(test_format(
            "duration: 4s\ncgroups: {a: {set: {cpu.weight: 1}, work: [{kind: spin}]}, b: {}}\n"
            "steps: [{%s, start: {b: [{kind: spin, name: hog, count: 2, for: 900ms}]}}]",
            cases[i][0])));
        ck_assert_msg(g_str_equal(culprit ? culprit->name : "none", cases[i][1]), "%s",
                      cases[i][0]);
    }
}

TEST_EACH(no_step_is_trusted_to_end_starvation, "stop: hog", "remove: b", "stop: a",
          "set: {b: {cgroup.kill: 1}}", "move: {from: a, to: b}")
{
    const Work *culprit = starvation_find_culprit(course_of(
        test_format("cgroups: {a: {set: {cpu.weight: 1}, work: [{kind: spin}]},"
                    " b: {work: [{kind: spin, name: hog, count: 2}]}}\nsteps: [{at: 300ms, %s}]",
                    param)));
    ck_assert_str_eq(culprit ? culprit->name : "none", "hog");
}

TEST(what_the_guest_would_refuse_is_found)
{
    const char *cases[][2] = {
        {"{offline: 1}, {affinity: {w: 1}}", "no CPU that is online"},
        {"{set: {a: {cpuset.cpus: 0}}}, {affinity: {a: 1}}", "no CPU that is online"},
        {"{start: {a: [{kind: spin, policy: deadline, affinity: 0}]}}", "no affinity"},
        {"{set: {a: {cpu.idle: 1}}}, {set: {a: {cpu.weight: 5}}}", "takes no weight"},
        {"{freeze: a}, {start: w}", "frozen"},
        {"{freeze: a}, {thaw: a}, {start: w}, {affinity: {w: 1}}", "nothing"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Course *course = course_of(
            test_format("cgroups: {a: {work: [{kind: spin, name: w}]}}\nsteps: [%s]", cases[i][0]));
        assert_contains(course->refusal ? course->refusal : "nothing", cases[i][1]);
    }
}
