/* A planted race, and the guide that finds its cause. */
#include "tests/vm/debug/converse.h"

#define SEEDS 60
#define MOST_SEEDS 300
#define REPEATS 5
#define QUEUES 16

static Outcome *run_with_seed(guint seed, const char *more)
{
    Outcome *outcome = run_shell(
        "\"$COLDREAD\" run wakeups.yaml --scheduler mine.bpf.o --seed %u --into failed %s", seed,
        more);
    ck_assert_msg(outcome->status <= 1, "seed %u: %s%s", seed, outcome->out, outcome->err);
    outcome->result = json_load("failed/result.json");
    return outcome;
}

/* The first block of shell commands in the guide, with the source tree linked into this folder. */
static void build_as_the_guide_says(const char *guide)
{
    const char *start = strstr(guide, "```sh\n") + strlen("```sh\n");
    assert_status(run_shell("set -e; ln -s '%s' '%s' .\n%.*s", test_source_path("tests"),
                            test_source_path("guest"), (int)(strstr(start, "```") - start), start),
                  0);
}

/* What the guide types at the prompt, for the task @pid. */
static char *session_of(const char *guide, guint pid)
{
    GString *script = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(guide, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "(frozen "))
            g_string_append_printf(script, "%s\n", strstr(*line, ") ") + 2);
    ck_assert(g_string_replace(script, "task(131)", test_format("task(%u)", pid), 0) > 0);
    ck_assert(g_string_replace(script, "[3]", test_format("[%u]", pid % QUEUES), 0) > 0);
    return test_keep(g_string_free(script, FALSE));
}

/* The guide must show the line of the write as the debugger does. */
static void check_line(JsonNode *replies, guint index, const char *text, const char *guide)
{
    JsonNode *source = json_find(replies, "[%u] result writer frames[0] source", index);
    ck_assert_str_eq(json_text(source, "text"), text);
    assert_contains(guide,
                    test_format("at mine.bpf.c:%.0f: %s", json_number(source, "line"), text));
}

static void follow_guide(const char *guide, const Outcome *failed)
{
    guint pid = (guint)g_ascii_strtoull(strstr(outcome_reasons(failed), "task ") + 5, NULL, 10);
    JsonNode *replies = converse("replay failed --debug", session_of(guide, pid), 0);
    enum { FAILURE, WHY, INSERT, FLAG, CLEAR, SET };
    assert_contains(json_text(replies, "[%u] result why", FAILURE), "the run has failed");
    assert_contains(writer_symbols(replies, INSERT), "enqueue");
    ck_assert(!json_truth(replies, "[%u] result value", FLAG));
    check_line(replies, CLEAR, "has_work[queue] = false;", guide);
    check_line(replies, SET, "has_work[queue] = true;", guide);
    double enqueuer = json_number(replies, "[%u] result writer cpu", INSERT);
    ck_assert(json_number(replies, "[%u] result writer cpu", SET) == enqueuer);
    ck_assert(json_number(replies, "[%u] result writer cpu", CLEAR) != enqueuer);
    assert_between(json_number(replies, "[%u] result t_us", CLEAR),
                   json_number(replies, "[%u] result t_us", SET),
                   json_number(replies, "[%u] result t_us", INSERT));
}

/* Which seeds fail depends on the kernel, QEMU and this build. */
SLOW_TEST(is_rare_repeats_under_its_seed_and_is_found_by_going_back)
{
    const char *guide = test_read(test_source_path("docs/guides/going-back.md"));
    build_as_the_guide_says(guide);
    guint tried = 0, failures = 0, failing_seed = 0;
    while (tried < SEEDS || (!failures && tried < MOST_SEEDS)) {
        Outcome *outcome = run_with_seed(++tried, "");
        if (outcome->status == 0)
            continue;
        assert_reason(outcome, "is starved");
        if (failures++ == 0)
            failing_seed = tried;
    }
    test_report("%u of %u seeds fail; the first is %u", failures, tried, failing_seed);
    ck_assert(failures > 0 && failures * 5 < tried);
    assert_status(run_with_seed(failing_seed, "--scheduler-arg trusts_flags=0"), 0);

    Outcome *first = run_with_seed(failing_seed, "");
    for (guint i = 0; i < REPEATS; i++) {
        Outcome *again = run_with_seed(failing_seed, "");
        assert_status(again, 1);
        ck_assert_str_eq(outcome_reasons(again), outcome_reasons(first));
        ck_assert_str_eq(json_text(again->result, "exact memory"),
                         json_text(first->result, "exact memory"));
    }
    follow_guide(guide, first);
}
