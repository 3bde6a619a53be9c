/* Checks the examples and links of the manual. docs/testing.md gives the rules for a page. */
#include "tests/docs/page.h"
#include "tests/support/process.h"

/* From a program's name to the end of its command: a pipe, a redirection, a closing quote. */
#define COMMAND_LINE                                                                               \
    "(?<![\\w/.-])(?:build/)?((?:coldread|coldread-bisect|make) "                                  \
    "(?:'[^'\\n]*'|\"[^\"\\n]*\"|[^'\"|;&)<>\\n])*)"

typedef struct {
    const Page *page;
    GString *mistakes;
    guint scenarios, matrices, policies, commands, targets, links;
} Survey;

static void add_mistake(Survey *survey, const char *example, const char *why)
{
    g_string_append_printf(survey->mistakes, "%s: %s\n    %s\n", survey->page->path, example, why);
}

static void expect_success(Survey *survey, const char *example, const Outcome *outcome)
{
    if (outcome->status != 0)
        add_mistake(survey, example, outcome->err);
}

static gboolean matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

static void check_yaml(Survey *survey, const char *text)
{
    if (matches("\\A# \\.git(hub|lab)", text))
        return;
    const char *path = test_write("example.yaml", text);
    if (matches("^kernels:", text)) {
        survey->matrices++;
        expect_success(survey, text, coldread("matrix", path, "--list"));
    } else if (matches("^(kprobes|tracepoints):", text)) {
        survey->policies++;
        expect_success(survey, text, coldread("check", "lone-spinner", "--trace", path));
    } else {
        survey->scenarios++;
        expect_success(survey, text, coldread("check", path));
    }
}

/* The parser takes any word for a scenario, a scheduler, a policy or a machine. `check` looks up
 * those that can only be shipped ones: they are neither paths nor placeholders in capitals. */
static void check_shipped_names(Survey *survey, const char *line, char **argv)
{
    static const char *const options[] = {"--scheduler", "--trace", "--machine",
                                          "-m",          "--run",   NULL};
    gboolean is_scenario = matches("^(run|check|debug)$", argv[1]);

    for (char **word = argv + 2; *word && !g_str_equal(*word, "--"); word++) {
        is_scenario &= **word != '-';
        if (!matches("^[a-z][a-z0-9=,-]*$", *word))
            continue;
        if (is_scenario || g_str_equal(word[-1], "--run"))
            expect_success(survey, line, coldread("check", *word));
        else if (g_strv_contains(options, word[-1]))
            expect_success(survey, line, coldread("check", "lone-spinner", word[-1], *word));
    }
}

/* A subcommand parses all its options before it answers --help, and then does nothing else. */
static void check_coldread(Survey *survey, const char *line, char **argv)
{
    guint words = g_str_equal(argv[1], "kernel") && argv[2] ? 2 : 1;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add(builder, coldread_path());
    for (guint i = 1; i <= words; i++)
        g_strv_builder_add(builder, argv[i]);
    g_strv_builder_add(builder, "--help");
    g_strv_builder_addv(builder, (const char **)argv + words + 1);
    g_auto(GStrv) with_help = g_strv_builder_end(builder);
    expect_success(survey, line, run_argv((const char *const *)with_help));
    check_shipped_names(survey, line, argv);
}

/* Outside a git tree, the script stops as soon as it has accepted its options. */
static void check_bisect(Survey *survey, const char *line, char **argv)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_add_many(builder, "env", "GIT_DIR=none",
                            test_source_path("runner/commands/compare/coldread-bisect"), NULL);
    g_strv_builder_addv(builder, (const char **)argv + 1);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    const Outcome *outcome = run_argv((const char *const *)command);
    if (!strstr(outcome->err, "run this in the kernel's git tree"))
        add_mistake(survey, line, outcome->err);
}

/* make also accepts the name of any file or folder, but then prints no recipe. */
static void check_make(Survey *survey, const char *line, char **argv)
{
    for (char **word = argv + 1; *word; word++) {
        if (!matches("^[a-z][\\w-]*$", *word))
            continue;
        survey->targets++;
        const Outcome *outcome =
            run_shell("MAKEFLAGS= make -sn -C '%s' -f Makefile -f runner/dist/coldread.mk %s",
                      test_source_path("."), *word);
        if (outcome->status != 0 || !*outcome->out)
            add_mistake(survey, line, test_format("there is no target %s", *word));
    }
}

static void check_command_lines(Survey *survey, const PageCode *code)
{
    const char *text = page_replace("\\\\\\n", code->text, " ");
    if (g_str_equal(code->language, "console"))
        text = page_replace("^(?!\\$ ).*", text, "");
    /* Comments go, and so do the brackets of a synopsis: [KERNEL]... */
    text = page_replace("(^|\\s)#.*|[][]|\\.\\.\\.", text, "");

    const GPtrArray *lines = page_find_all(COMMAND_LINE, text);
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        g_auto(GStrv) argv = NULL;
        ck_assert_msg(g_shell_parse_argv(line, NULL, &argv, NULL), "%s", line);
        if (g_str_equal(argv[0], "make")) {
            check_make(survey, line, argv);
        } else if (argv[1]) {
            survey->commands++;
            (g_str_equal(argv[0], "coldread") ? check_coldread : check_bisect)(survey, line, argv);
        }
    }
}

static void check_link(Survey *survey, const char *target)
{
    if (matches("^https?://", target))
        return;
    survey->links++;
    g_auto(GStrv) parts = g_strsplit(target, "#", 2);
    g_autofree char *folder = g_path_get_dirname(survey->page->path);
    const char *path = *target == '#' ? survey->page->path : test_format("%s/%s", folder, parts[0]);

    if (!*target || !g_file_test(path, G_FILE_TEST_EXISTS))
        add_mistake(survey, target, "there is no such file");
    else if (parts[1] && !g_ptr_array_find_with_equal_func(page_read(path)->anchors, parts[1],
                                                           g_str_equal, NULL))
        add_mistake(survey, target, "there is no such heading");
}

static void check_page(Survey *survey, const char *path)
{
    const Page *page = survey->page = page_read(path);

    for (guint i = 0; i < page->code->len; i++) {
        const PageCode *code = &g_array_index(page->code, PageCode, i);
        if (matches("^ya?ml$", code->language))
            check_yaml(survey, code->text);
        if (!matches("^(text|json|c)$", code->language))
            check_command_lines(survey, code);
    }
    for (guint i = 0; i < page->links->len; i++)
        check_link(survey, page->links->pdata[i]);
}

/* Makes the files that the examples take for the reader's own. */
static Survey survey_begin(void)
{
    test_write("scenarios/mine.yaml", "cgroups: {app: }");
    assert_status(run_shell("mkdir build data out && cp /bin/true scx_mine && cp scx_mine build && "
                            "cp '%s' mine.bpf.o",
                            test_build_path("guest/schedulers/fifo.bpf.o")),
                  0);
    return (Survey){.mistakes = test_keep(g_string_new(NULL))};
}

TEST(every_example_and_link_is_right)
{
    Survey survey = survey_begin();
    const Outcome *listing =
        run_program("find", test_source_path("README.md"), test_source_path("CHANGELOG.md"),
                    test_source_path("docs"), "-name", "*.md");
    assert_status(listing, 0);
    const GPtrArray *paths = page_find_all("^.+$", listing->out);

    for (guint i = 0; i < paths->len; i++)
        check_page(&survey, paths->pdata[i]);
    g_printerr("%s", survey.mistakes->str);
    ck_assert_msg(survey.mistakes->len == 0, "the manual has mistakes");

    test_report("%u pages: %u scenarios, %u matrices, %u policies, %u command lines, %u make "
                "targets, %u links",
                paths->len, survey.scenarios, survey.matrices, survey.policies, survey.commands,
                survey.targets, survey.links);
    /* Somewhat below what the manual has, so that a pattern that stops matching shows. */
    ck_assert_uint_ge(paths->len, 25);
    ck_assert_uint_ge(survey.scenarios, 15);
    ck_assert_uint_ge(survey.matrices, 2);
    ck_assert_uint_ge(survey.policies, 1);
    ck_assert_uint_ge(survey.commands, 100);
    ck_assert_uint_ge(survey.targets, 25);
    ck_assert_uint_ge(survey.links, 200);
}

TEST(a_planted_mistake_of_each_kind_is_found)
{
    static const struct {
        const char *before, *right, *wrong, *after;
    } cases[] = {
#define CASE(before_, right_, wrong_, after_)                                                      \
    {.before = (before_), .right = (right_), .wrong = (wrong_), .after = (after_)}
        CASE("```yaml\ncgroups: {a: {work: [{kind: ", "spin", "spinn", "}]}}\n```"),
        CASE("```yaml\n", "cgroups", "cgropus", ": {a: }\n```"),
        CASE("```yaml\nkernels: default\nscenarios: all\n", "repeat", "repeats", ": 2\n```"),
        CASE("```yaml\nkprobes: [{call: vfs_read, ", "return", "retrun", ": true}]\n```"),
        CASE("```yaml\ncgroups: {a: }\ntrace: {kprobes: [{", "call", "cal", ": f}]}\n```"),
        CASE("```yaml\n# .gitlab-ci.yml\nscript: coldread ", "report", "reprot", " a\n```"),
        CASE("```sh\ncoldread run all ", "--verify", "--verfy", " # coldread --no\n```"),
        CASE("```sh\ncoldread run all \\\n  --accel ", "kvm", "xen", "\n```"),
        CASE("```sh\nx=$(coldread matrix m.yaml ", "--list", "--verify", ") | cat -n\n```"),
        CASE("```sh\nbuild/coldread exec ", "--tty", "--into=a", " -- ls --all\n```"),
        CASE("```console\n$ coldread ", "doctor", "docter", "\ncoldread is well\n```"),
        CASE("Text.\n\n    coldread run ", "cpu-weight", "cpu-wait", "\n"),
        CASE("Use `coldread kernel\ninfo [KERNEL] [", "--json", "--jsno", "]`."),
        CASE("Use `coldread kernel ", "list", "lsit", "`."),
        CASE("Use `coldread debug a.yaml --trace ", "migrations", "migration", "`."),
        CASE("Use `git bisect run coldread-bisect ", "--repeat", "--rounds", " 3 a.yaml`."),
        CASE("```sh\nmake && sudo make ", "install", "instal", " PREFIX=/usr\n```"),
        CASE("Use `make ", "vmtest", "docs", "`."),
        CASE("See [the\npage](", "other.md", "another.md", ")."),
        CASE("![A picture](", "scx_mine", "missing.png", ")"),
        CASE("See [`code`](other.md#", "whats-in-resultjson", "not-a-heading", ")."),
        CASE("# Twice\n\n# Twice\n\nSee [above](#", "twice-1", "twice-2", ")."),
#undef CASE
    };
    Survey survey = survey_begin();
    test_write("other.md", "## What's in `result.json`\n\n```sh\n# not a heading\n```\n");

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *before = cases[i].before, *after = cases[i].after;
        check_page(&survey,
                   test_write("page.md", test_format("%s%s%s\n", before, cases[i].right, after)));
        ck_assert_str_eq(survey.mistakes->str, "");
        check_page(&survey,
                   test_write("page.md", test_format("%s%s%s\n", before, cases[i].wrong, after)));
        assert_contains(survey.mistakes->str, cases[i].wrong);
        g_string_truncate(survey.mistakes, 0);
    }
}
