/* What a scheduler prints is kept, with no trace policy. */
#include "tests/support/upstream.h"
#include "tests/vm/sched/kernels.h"

#include <check.h>

#define BUSY "{duration: 1s, cgroups: {a: {work: [{kind: spin, count: 2}]}}}"

#define run_talking(scenario, ...)                                                                 \
    run_scenario(scenario, "--scheduler", test_scheduler("talks"), __VA_ARGS__)

static guint64 number_after(const char *text, const char *words)
{
    assert_contains(text, words);
    return g_ascii_strtoull(strstr(text, words) + strlen(words), NULL, 10);
}

/* Fails the test if a numbered line is there twice. */
static guint count_numbered(const char *log)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!strstr(*line, ": line "))
            continue;
        ck_assert_msg(g_hash_table_add(seen, GSIZE_TO_POINTER(number_after(*line, ": line "))),
                      "twice: %s", *line);
        ck_assert_uint_eq(number_after(*line, ", task "), number_after(*line, " of "));
    }
    return g_hash_table_size(seen);
}

static void assert_every_line_is_kept(const char *kernel)
{
    Outcome *outcome = run_talking(BUSY, "-k", kernel);
    assert_verdict(outcome, "pass");
    const char *log = outcome_file(outcome, "bpf-printk.log");
    guint64 printed = number_after(log, "goodbye after ");
    ck_assert_uint_gt(printed, 10);
    ck_assert_uint_eq(count_numbered(log), printed);
    ck_assert_uint_eq(json_number(outcome->result, "bpf_printk lines"), printed + 2);
    ck_assert_uint_eq(json_number(outcome->result, "bpf_printk lost"), 0);
    ck_assert(g_regex_match_simple("^\\[ *-\\d+\\.\\d+\\] CPU \\d, task \\d+: hello\n", log, 0, 0));
    assert_contains(log, " \\x1b[2J\n");
    assert_lacks(log, "\x1b");
}

TEST(every_line_is_kept_once)
{
    assert_every_line_is_kept("default");
}

SLOW_TEST_EACH(every_line_is_kept_on_other_kernels, "debian:7.3", "small")
{
    assert_every_line_is_kept(param);
}

SLOW_TEST(what_a_flood_overwrites_is_counted)
{
    Outcome *outcome = run_talking("{duration: 2s, freeze_every: 1s, machine: {cpus: 8}, cgroups: "
                                   "{a: {work: [{kind: spin}]}}}",
                                   "--scheduler-arg", "lines_a_tick=1000");
    const char *log = outcome_file(outcome, "bpf-printk.log");
    guint64 lost = json_number(outcome->result, "bpf_printk lost");
    ck_assert_uint_gt(lost, 0);
    ck_assert_uint_eq(count_numbered(log) + lost, number_after(log, "goodbye after "));
    assert_contains(outcome->out, test_format(", and %" G_GUINT64_FORMAT " lost\n", lost));
}

TEST(the_last_lines_outlive_a_panic)
{
    Outcome *outcome = run_talking("{duration: 20s, cgroups: {a: {work: [{kind: spin}]}}, steps: "
                                   "[{at: 500ms, run: 'echo c >/proc/sysrq-trigger'}]}",
                                   "-k", "default");
    assert_verdict(outcome, "fail");
    JsonNode *postmortem = json_parse(outcome_file(outcome, "postmortem.json"));
    guint count = json_length(postmortem, "bpf_printk lines");
    JsonNode *last = json_find(postmortem, "bpf_printk lines[%u]", count - 1);
    const char *words = test_format("line %" G_GUINT64_FORMAT " of ",
                                    number_after(json_text(last, "text"), "line "));
    assert_between(json_number(last, "t_us"), 400000, json_number(postmortem, "t_us") + 100000);
    assert_contains(outcome_file(outcome, "postmortem.txt"), words);
    assert_contains(outcome_file(outcome, "bpf-printk.log"), words);
}

TEST(a_scheduler_that_does_not_attach_has_its_say)
{
    Outcome *outcome = run_talking(BUSY, "--scheduler-arg", "init_error=-22");
    assert_verdict(outcome, "fail");
    assert_contains(outcome_file(outcome, "bpf-printk.log"), ": hello\n");
}

SLOW_TEST(scx_qmap_tells_of_its_cgroups)
{
    Outcome *outcome = run_scenario(
        "{duration: 500ms, cgroups: {a: {set: {cpu.weight: 321}, work: [{kind: spin}]}}}", "-k",
        "debian:7.3", "--scheduler", test_example_scheduler("7.3", "scx_qmap"),
        "--scheduler-arg=-M");
    assert_verdict(outcome, "pass");
    assert_contains(outcome_file(outcome, "bpf-printk.log"), " weight=321");
}
