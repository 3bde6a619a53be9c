/* The shipped suite under the kernel's example schedulers. Only their true faults may fail it. */
#include "runner/scenario/scenario.h"
#include "tests/support/process.h"
#include "tests/support/upstream.h"

#define SERIES "7.3"
#define KERNEL "debian:" SERIES

/* Where a scheduler's operations do not tell what it promises. */
static const struct {
    const char *scheduler, *claims;
} stated_claims[] = {
    {"simple", "nice"}, /* it reads a task's weight, and needs no set_weight */
    {"qmap", "none"},   /* its cgroup operations only log, or serve its sub-schedulers */
};

/* A failed run. */
typedef struct {
    const char *folder;
    const char *reason;    /* the first */
    const char *diagnosis; /* all its lines */
} Failure;

static gboolean found_a_stale_node(const Failure *failure)
{
    return g_regex_match_simple(
        "^the scheduler flatcg was ejected.*unexpected !NULL cgv_node stash", failure->reason, 0,
        0);
}

/* A task waits in the queue of a cgroup whose node is in the stash, where no CPU looks. */
static gboolean lost_a_cgroup(const Failure *failure)
{
    const char *queue = strstr(failure->diagnosis, " in queue 0x");
    if (!queue)
        return FALSE;
    guint64 id = g_ascii_strtoull(queue + strlen(" in queue "), NULL, 16);
    const Outcome *stash =
        coldread("inspect", test_format("%s/postmortem.snapshot", failure->folder), "-c",
                 "map cgv_node_stash");
    return strstr(stash->out, test_format("[%" G_GUINT64_FORMAT "] = {node = 0xf", id)) != NULL;
}

/* Queue 1 is the root cgroup's. */
static gboolean put_pinned_tasks_first(const Failure *failure)
{
    return strstr(failure->reason, "outside the workload stalled") &&
           g_regex_match_simple(" in queue 0x1; .*CPU \\d+ is running", failure->diagnosis, 0, 0);
}

/* docs/testing.md explains each from the scheduler's source. */
static const struct {
    const char *scheduler, *name;
    gboolean (*shows)(const Failure *failure);
} true_faults[] = {
    {"flatcg", "the stale node", found_a_stale_node},
    {"flatcg", "the lost cgroup", lost_a_cgroup},
    {"flatcg", "pinned tasks first", put_pinned_tasks_first},
};

static const char *find_true_fault(const char *scheduler, const char *folder, JsonNode *result)
{
    if (!g_str_equal(json_text(result, "verdict"), "fail"))
        return NULL;
    Failure failure = {
        .folder = folder, .reason = json_text(result, "reasons[0]"), .diagnosis = ""};
    for (guint i = 0; json_find(result, "postmortem diagnosis[%u]", i); i++)
        failure.diagnosis = test_format("%s%s\n", failure.diagnosis,
                                        json_text(result, "postmortem diagnosis[%u]", i));
    for (guint i = 0; i < G_N_ELEMENTS(true_faults); i++) {
        if (g_str_equal(true_faults[i].scheduler, scheduler) && true_faults[i].shows(&failure))
            return true_faults[i].name;
    }
    return NULL;
}

static Outcome *run_suite(const char *scheduler)
{
    const char *claims = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(stated_claims); i++)
        if (g_str_equal(stated_claims[i].scheduler, scheduler))
            claims = test_format("--claims=%s", stated_claims[i].claims);
    return coldread("run", "all", "-k", KERNEL, "-o", "results", "--scheduler",
                    test_example_scheduler(SERIES, test_format("scx_%s", scheduler)), claims);
}

/* Debian's kernel lacks what irq-pressure requires. A scenario with no needs has no other excuse.
 */
static gboolean is_fair_skip(const char *name, JsonNode *result)
{
    const char *code = json_text(result, "causes[0] code");
    return g_str_equal(code, "policy-unclaimed") ||
           (g_str_equal(code, "requirement-unmet") && g_str_equal(name, "irq-pressure"));
}

#define THREE_TIMES(scheduler) scheduler "-1", scheduler "-2", scheduler "-3"

SLOW_TEST_EACH(only_true_faults_fail_the_suite, THREE_TIMES("simple"), THREE_TIMES("qmap"),
               THREE_TIMES("central"), THREE_TIMES("flatcg"), THREE_TIMES("sdt"))
{
    const char *scheduler = test_format("%.*s", (int)strcspn(param, "-"), param);
    const Outcome *outcome = run_suite(scheduler);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    ck_assert(scenario_expand("all", names, NULL));

    const char *unfair = "";
    guint passed = 0, skipped = 0, failed = 0;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const char *folder = test_format("results/debian-" SERIES "/%s", name);
        JsonNode *result = json_load(test_format("%s/result.json", folder));
        const char *verdict = json_text(result, "verdict");
        const char *fault = find_true_fault(scheduler, folder, result);
        if (g_str_equal(verdict, "pass")) {
            ck_assert_str_eq(json_text(result, "scheduler name"), scheduler);
            passed++;
        } else if (is_fair_skip(name, result)) {
            skipped++;
        } else if (fault) {
            test_report("%s: %s", name, fault);
            failed++;
        } else {
            unfair = test_format("%s\n%s %s: %.300s", unfair, verdict, name,
                                 json_text(result, "reasons[0]"));
        }
    }
    test_report("%u pass, %u skip, %u true faults", passed, skipped, failed);
    ck_assert_msg(!*unfair, "these are no listed faults:%.3000s", unfair);
    ck_assert_uint_gt(passed, skipped);
    assert_status(outcome, failed ? 1 : 0);
}

SLOW_TEST(cgroup_churn_gets_flatcg_ejected)
{
    Outcome *outcome = run_scenario("cgroup-churn", "-k", KERNEL, "--scheduler",
                                    test_example_scheduler(SERIES, "scx_flatcg"));
    assert_verdict(outcome, "fail");
    assert_cause(outcome, "scheduler-lost", "flatcg: SCX_EXIT_ERROR_BPF");
    assert_reason(outcome, "unexpected !NULL cgv_node stash");
}
