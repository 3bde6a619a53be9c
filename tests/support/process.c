#include "tests/support/process.h"

#include "kernels/kernel.h"
#include "runner/base/error.h"
#include "runner/base/text.h"

#include <sys/wait.h>

#define SHOWN_BYTES 5000

const char *coldread_path(void)
{
    return test_build_path("coldread");
}

static void skip_if_kernel_is_unavailable(const char *said)
{
    const char *words = strstr(said, KERNEL_UNAVAILABLE_WORDS);
    if (!words)
        return;
    const char *newline = memrchr(said, '\n', words - said);
    const char *line = newline ? newline + 1 : said;
    test_skip("%.*s", (int)strcspn(line, "\n"), line);
}

Outcome *run_argv(const char *const *argv)
{
    Outcome *outcome = test_keep(g_new0(Outcome, 1));
    g_autoptr(GError) error = NULL;
    int status = 0;
    g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &outcome->out,
                 &outcome->err, &status, &error);
    assert_no_error(error);
    outcome->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    skip_if_kernel_is_unavailable(outcome->err);
    return outcome;
}

Outcome *run_shell(const char *format, ...)
{
    g_autofree char *command = TEXT_FORMAT_REST(format);
    g_setenv("COLDREAD", coldread_path(), TRUE);
    return run_program("bash", "-c", command);
}

Outcome *run_scenario_argv(const char *const *scenario_and_arguments)
{
    static guint count;
    const char *scenario = scenario_and_arguments[0];
    char *folder = test_path(test_format("run-%u", ++count));
    if (strchr(scenario, ':'))
        scenario = test_write(test_format("scenario-%u.yaml", count), scenario);

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, coldread_path(), "run", scenario, "--into", folder, NULL);
    g_strv_builder_addv(builder, (const char **)scenario_and_arguments + 1);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    Outcome *outcome = run_argv((const char *const *)argv);

    const char *result = test_format("%s/result.json", folder);
    outcome->folder = g_file_test(folder, G_FILE_TEST_IS_DIR) ? folder : NULL;
    outcome->result = g_file_test(result, G_FILE_TEST_EXISTS) ? json_load(result) : NULL;
    return outcome;
}

char *outcome_file(const Outcome *outcome, const char *name)
{
    return test_read(test_format("%s/%s", outcome->folder, name));
}

JsonNode *outcome_samples(const Outcome *outcome)
{
    return json_load_lines(test_format("%s/samples.jsonl", outcome->folder));
}

char *outcome_reasons(const Outcome *outcome)
{
    GString *reasons = g_string_new(NULL);
    for (guint i = 0; i < json_length(outcome->result, "reasons"); i++)
        g_string_append_printf(reasons, "%s\n", json_text(outcome->result, "reasons[%u]", i));
    return test_keep(g_string_free(reasons, FALSE));
}

static const char *tail(const char *text)
{
    size_t length = strlen(text);
    return text + (length > SHOWN_BYTES ? length - SHOWN_BYTES : 0);
}

void outcome_assert_status(const Outcome *outcome, int code, const char *file, int line)
{
    /* What Debian's kernels have is known, so with them an unexpected skip is a fault. */
    const char *exec_skipped = outcome->err ? strstr(outcome->err, "SKIP exec") : NULL;
    if (outcome->status != code &&
        (outcome->status == verdict_exit_code(VERDICT_SKIP) || exec_skipped) &&
        g_str_equal(test_keep(kernel_default_spec()), "host"))
        test_skip("the host's kernel will not do: %s", outcome->result ? outcome_reasons(outcome)
                                                       : exec_skipped  ? exec_skipped
                                                                       : tail(outcome->out));
    ck_assert_msg(outcome->status == code, "%s:%d: the exit status is %d, not %d\n%s%s", file, line,
                  outcome->status, code, tail(outcome->err), tail(outcome->out));
}

char *outcome_causes(const Outcome *outcome)
{
    GString *lines = g_string_new("\n");
    for (guint i = 0; i < json_length(outcome->result, "causes"); i++)
        g_string_append_printf(lines, "%s %s\n", json_text(outcome->result, "causes[%u] code", i),
                               json_text(outcome->result, "causes[%u] subject", i));
    return test_keep(g_string_free(lines, FALSE));
}

void outcome_assert_verdict(const Outcome *outcome, const char *name, const char *file, int line)
{
    Verdict verdict = VERDICT_PASS;
    ck_assert(verdict_parse(name, &verdict));
    outcome_assert_status(outcome, verdict_exit_code(verdict), file, line);
    ck_assert_str_eq(json_text(outcome->result, "verdict"), name);
    ck_assert_uint_eq(json_length(outcome->result, "causes"),
                      json_length(outcome->result, "reasons"));
}
