#include "kernels/kernel.h"
#include "tests/support/host.h"
#include "tests/support/process.h"

/* Stands in for a kernel tree: its "build" copies the file `image`, a link to a stock kernel. */
static const char makefile[] = "bzImage:\n"
                               "\tmkdir -p $(O)/arch/x86/boot $(O)/include/config\n"
                               "\techo stand-in >$(O)/include/config/kernel.release\n"
                               "\tcp -fL image $(O)/arch/x86/boot/bzImage\n"
                               "olddefconfig modules modules_install:\n";

static void commit(const char *subject, const char *kernel_spec)
{
    const Kernel *kernel = kernel_spec ? test_kernel(kernel_spec) : NULL;
    g_setenv("IMAGE", kernel ? kernel->image_path : "missing", TRUE);
    g_setenv("CONFIG", kernel ? kernel->config_path : "/dev/null", TRUE);
    assert_status(
        run_shell(
            "cd linux && ln -sf \"$IMAGE\" image && cp -f \"$CONFIG\" config && git add -A && "
            "git -c user.name=Test -c user.email=test@example.invalid "
            "commit -q --allow-empty -m %s && git tag %s",
            subject, subject),
        0);
}

static void make_tree(void)
{
    test_write("linux/Kconfig", "");
    test_write("linux/Makefile", makefile);
    assert_status(run_program("git", "init", "-q", "linux"), 0);
    g_setenv("BISECT", test_source_path("runner/commands/compare/coldread-bisect"), TRUE);
}

/* The kernel that the script builds gets a name in the cache, which is removed again. */
static Outcome *in_tree(const char *command)
{
    return run_shell("cd linux; %s; status=$?\n"
                     "$COLDREAD kernel rm bisect-$(pwd -P | cksum | cut -d ' ' -f 1); exit $status",
                     command);
}

/* Under --icount the guest's time follows its instructions, so the command ends within the duration
 * however slow the host is. */
SLOW_TEST(finds_the_first_bad_commit_past_an_unbuildable_one)
{
    make_tree();
    test_write("s.yaml", "{duration: 2s, machine: {cpus: 1, memory: 256M},"
                         " cgroups: {a: {work: [{run: 'uname -r | grep ^6.12', status: 0}]}}}");
    commit("first", "debian:6.12");
    commit("fine", "debian:6.12");
    commit("unbuildable", NULL);
    commit("mended", "debian:6.12");
    commit("culprit", "debian:6.18");
    commit("last", "debian:6.18");
    Outcome *outcome = in_tree("git bisect start last first && git checkout -q unbuildable &&"
                               " git bisect run \"$BISECT\" --base config ../s.yaml --icount");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "is skipped: it does not build");
    assert_contains(outcome->out,
                    test_format("%s is the first bad commit",
                                g_strchomp(run_shell("git -C linux rev-parse culprit")->out)));
}

SLOW_TEST(skips_a_kernel_that_lacks_what_the_scenario_needs)
{
    make_tree();
    test_write("s.yaml", "{requires: [sched_ext], cgroups: {a: {}}}");
    commit("old", "debian:6.12");
    Outcome *outcome = in_tree("\"$BISECT\" --base config ../s.yaml");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "a run gave no verdict");
}

/* Plays coldread. Each subcommand's exit status is in the variable of its name, but that of a run
 * of the baseline is in $old. */
static const char player[] = "#!/bin/bash\n"
                             "[[ $1 == run && $* == */old/* ]] && exit ${old:-0}\n"
                             "exit ${!1:-0}\n";

TEST(every_outcome_gets_the_right_answer)
{
    static const struct {
        const char *statuses, *options;
        int answer;
    } cases[] = {
        {"", "", 0},
        {"run=1", "", 1},
        {"run=1 exec=125", "", 125},
        {"run=1 exec=125", "--boot-failure-is-bad", 1},
        {"run=3", "", 125},
        {"run=77", "--repeat=2", 125},
        {"kernel=3", "", 125},
        {"check=2", "", 128},
        {"kernel=130", "", 128},
        {"run=130", "", 128},
        {"", "--repeat none", 128},
        {"", "--config lockdep --config Makefile --base defconfig --make LLVM=1", 0},
        {"", "--config lockdpe", 128},
        {"", "--base my.cfg", 128},
        {"", "--make LLVM", 128},
        {"", "--baseline k", 0},
        {"compare=1", "--baseline k", 1},
        {"compare=77", "--baseline k", 125},
        {"old=2", "--baseline k", 128},
        {"run=1 compare=1", "--baseline k --repeat 3", 1},
        {"run=3", "--baseline k", 125},
        {"run=2", "--baseline k", 125},
        {"run=1 old=1", "--baseline k --repeat 3", 0},
        {"run=1 exec=130", "", 128},
        {"compare=130", "--baseline k", 128},
    };
    make_tree();
    commit("only", NULL);
    assert_status(run_program("chmod", "+x", test_write("player", player)), 0);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        Outcome *outcome = run_shell("cd linux; %s COLDREAD=../player \"$BISECT\" %s s.yaml",
                                     cases[i].statuses, cases[i].options);
        ck_assert_msg(outcome->status == cases[i].answer, "%s %s gave %d: %s", cases[i].statuses,
                      cases[i].options, outcome->status, outcome->err);
    }
}

TEST(judging_a_commit_again_removes_nothing)
{
    make_tree();
    commit("only", NULL);
    assert_status(run_program("chmod", "+x", test_write("player", player)), 0);
    const char *id = g_strchomp(run_shell("git -C linux rev-parse --short=12 HEAD")->out);
    const char *notes = test_write(test_format("kept/%s/new/notes", id), "mine");
    Outcome *outcome =
        run_shell("cd linux; run=1 COLDREAD=../player \"$BISECT\" --output ../kept s.yaml");
    assert_contains(outcome->err, test_format("see ../kept/%s-2\n", id));
    ck_assert_str_eq(test_read(notes), "mine");
}
