#include "runner/commands/command.h"

#include "runner/base/error.h"
#include "runner/base/text.h"
#include "tests/support/process.h"

/* The operands that are left of @line. */
static const char *parse(const char *line, gboolean strict, int *jobs)
{
    const Command command = {"test", "", "test"};
    char **given = NULL;
    gboolean flag = FALSE;
    const GOptionEntry entries[] = {{"jobs", 'j', 0, G_OPTION_ARG_INT, jobs},
                                    {"pass-on", 'p', 0, G_OPTION_ARG_STRING_ARRAY, &given, "", "X"},
                                    {"flag", 'f', 0, G_OPTION_ARG_NONE, &flag, ""},
                                    {NULL}};
    g_autoptr(GOptionContext) context = command_context_new(&command, entries);
    g_option_context_set_strict_posix(context, strict);
    char **words = test_keep(g_strsplit(line, " ", -1));
    int argc = (int)g_strv_length(words);
    char **argv = test_keep(g_memdup2(words, (argc + 1) * sizeof(char *)));
    g_autoptr(GError) error = NULL;
    ck_assert(command_parse(context, &argc, &argv, &error));
    ck_assert(!test_keep(given) || g_str_equal(given[0], "-j9"));
    return test_keep(text_command_line((const char *const *)argv + 1));
}

TEST(jobs_may_be_written_as_for_make)
{
    int jobs = 0;
    ck_assert_str_eq(parse("test a --flag -j2 --pass-on -j9", FALSE, &jobs), "a");
    ck_assert_int_eq(jobs, 2);
    ck_assert_str_eq(parse("test a -p -j9 -f -j4", FALSE, &jobs), "a");
    ck_assert_int_eq(jobs, 4);
    ck_assert_str_eq(parse("test -- -j8", FALSE, &jobs), "-j8");
    ck_assert_str_eq(parse("test make -j8", TRUE, &jobs), "make -j8");
    ck_assert_int_eq(jobs, 4);
}

TEST_EACH(help_goes_to_standard_output, "run", "check", "exec", "shell", "debug", "inspect",
          "matrix", "report", "compare", "kernel build", "doctor")
{
    Outcome *help = run_shell("\"$COLDREAD\" %s --help", param);
    assert_status(help, 0);
    assert_contains(help->out, test_format("coldread %s [OPTION", param));
    ck_assert_str_eq(help->err, "");
    assert_status(run_shell("\"$COLDREAD\" %s --no-such-flag", param), EXIT_USAGE);
}
