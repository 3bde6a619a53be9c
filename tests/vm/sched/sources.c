/* What is refused before any boot. These need the built objects, but no VM. */
#include "runner/base/error.h"
#include "runner/monitors/sched/source.h"
#include "tests/support/process.h"

static char *refusal(const char *what, const char *argument)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(SchedulerSource) source =
        scheduler_source_new(what, (const char *[]){argument, NULL}, NULL, &error);
    ck_assert_msg(!source, "%s was accepted", what);
    ck_assert(error_is_usage(error));
    return test_format("%s", error->message);
}

TEST(contents_tell_an_object_from_a_program)
{
    assert_status(run_shell("cp '%s' plain && cp /bin/true true.bpf.o",
                            test_build_path("guest/schedulers/fifo.bpf.o")),
                  0);
    const struct {
        const char *what;
        gboolean is_object;
    } cases[] = {{"plain", TRUE}, {"./true.bpf.o", FALSE}, {"vtime", TRUE}, {"sleep", FALSE}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(SchedulerSource) source = scheduler_source_new(cases[i].what, NULL, NULL, &error);
        assert_no_error(error);
        ck_assert_int_eq(source->is_object, cases[i].is_object);
    }
}

TEST(what_is_no_scheduler_is_refused_with_the_cause)
{
    assert_status(
        run_shell("head -c 900 '%s' > cut.o", test_build_path("guest/schedulers/fifo.bpf.o")), 0);
    assert_contains(refusal("vtmie", NULL), "or a shipped one (fifo, vtime)");
    assert_contains(refusal("./missing", NULL), "does not exist");
    assert_contains(refusal("./", NULL), "is not a file");
    assert_contains(refusal("cut.o", NULL), "is cut short");
    assert_contains(refusal(test_write("empty", ""), NULL), "neither a BPF object nor a program");
    assert_contains(refusal(test_write("mine.bpf.c", "int x;\n"), NULL), "neither a BPF object");
    assert_contains(refusal(test_build_path("guest/schedulers/witness.bpf.o"), NULL),
                    "has no .struct_ops");
    assert_contains(refusal("fifo", "--verbose"), "NAME=VALUE; \"--verbose\" does not");
}

TEST(check_refuses_a_scenario_with_its_place)
{
    static const char *const cases[][2] = {
        {"scheduler: {object: /bin/true}", "is a program, not a BPF object"},
        {"steps: [{at: 1s, scheduler: {swap: nonesuch}}]", "\"nonesuch\" is not a file"},
        {"steps: [{at: 1s, scheduler: restart}]", "scheduler"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        test_write("bad.yaml", test_format("cgroups: {a: {}}\n%s\n", cases[i][0]));
        Outcome *outcome = coldread("check", "bad.yaml");
        assert_status(outcome, 2);
        assert_contains(outcome->err, "bad.yaml:2:");
        assert_contains(outcome->err, cases[i][1]);
    }
}
