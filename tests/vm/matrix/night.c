#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

#define CELLS "default/default/default"

static void write_matrix(void)
{
    test_write("calm.yaml", "{duration: 1s, trace: {kprobes: [{call: fd_install, return: true}]},\n"
                            " cgroups: {'<script>': {work: [{kind: timer}]}, '=1+1': {work: [{run: "
                            "cat /proc/uptime}]}},\n"
                            " steps: [{at: 500ms, phase: late, set: {'=1+1': {cpu.weight: 50}}}],\n"
                            " expect: [{cgroup: '<script>', metric: memory.some, max: 50%}]}\n");
    test_write(
        "crowded.yaml",
        "{duration: 1s, machine: {cpus: 1}, cgroups: {a: {work: [{kind: spin, count: 3}]}},\n"
        " expect: [{cgroup: a, metric: cpu.some, max: 10%}]}\n");
    test_write("m.yaml", "kernels: default\n"
                         "scenarios: [calm.yaml, crowded.yaml]\n"
                         "options: --verify\n"
                         "include: {kernel: [debian:6.1, default], scheduler: vtime, topology: "
                         "2, scenario: calm}\n"
                         "allow_failure: {scenario: crowded}\n");
}

/* Starts the matrix, and sends it @signal once @path exists. */
static Outcome *cut_short(const char *program, const char *signal, const char *path)
{
    return run_shell("%s matrix m.yaml -j 1 -o out & matrix=$!\n"
                     "until [ -e %s ]; do kill -0 $matrix || exit 99; sleep 0.02; done\n"
                     "kill -%s $matrix; wait $matrix",
                     program, path, signal);
}

static void check_files(void)
{
    assert_valid_junit("out/junit.xml");
    assert_status(run_program("prove", "--exec", "cat", "out/report.tap"), 0);
    assert_fits_schema("result", (const char *[]){"out/" CELLS "/calm/result.json",
                                                  "out/" CELLS "/crowded/result.json",
                                                  "out/debian-6.1/vtime/2/calm/result.json",
                                                  "out/default/vtime/2/calm/result.json", NULL});
    assert_fits_schema("samples", (const char *[]){"out/" CELLS "/calm/samples.jsonl",
                                                   "out/default/vtime/2/calm/samples.jsonl", NULL});
    assert_contains(test_read("out/metrics.csv"), "\"'=1+1\"");
    assert_contains(test_read("out/metrics.csv"), ",trace.fd_install.latency,");
    ck_assert_str_eq(
        json_text(json_load("out/" CELLS "/calm/perfetto.json"), "traceEvents[name=fd_install] ph"),
        "X");
    ck_assert_str_eq(browse("out/report.html", "everyRun", FALSE),
                     "commands console expectations figures postmortem pressure runner scenario "
                     "scheduler steps subject summary timeline trace verify workers");
}

TEST(a_killed_matrix_resumes_and_its_files_are_valid)
{
    write_matrix();
    Outcome *outcome = cut_short("$COLDREAD", "KILL", "out/" CELLS "/crowded/console.log");
    assert_status(outcome, 137);
    const char *first = test_read("out/" CELLS "/calm/result.json");
    outcome = coldread("report", "out");
    assert_status(outcome, 3);
    assert_contains(outcome->out, "broken: 1 pass, 3 missing");

    outcome = cut_short("$COLDREAD", "TERM", "out/default/vtime/2/calm/console.log");
    assert_status(outcome, 143);
    assert_contains(outcome->err, "1 of 4 cells are finished already");

    outcome = coldread("matrix", "m.yaml", "-j", "1", "-o", "out");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "3 of 4 cells are finished already");
    assert_contains(outcome->out, "pass: 2 pass, 1 skip, 1 allowed to fail");
    ck_assert(g_str_equal(test_read("out/" CELLS "/calm/result.json"), first));
    check_files();

    /* The matrix is finished, so a part of it runs again, and reports only its own cells. */
    outcome = coldread("matrix", "m.yaml", "-o", "out", "--cell", "debian:6.1/vtime/2/calm");
    assert_contains(outcome->err, "cells to run: 1");
    assert_contains(test_read("out/report.tap"), "1..1\n");
}

/* The cell "last" never ends, so the matrix stays unfinished. */
SLOW_TEST(a_change_in_any_file_of_coldread_runs_the_cells_again)
{
    static const char *const changes[] = {"true", "echo >>bin/coldread",
                                          "echo >>lib/coldread/coldread-agent",
                                          "echo >>lib/coldread/schedulers/fifo.bpf.o"};
    test_write("first.yaml", "{duration: 100ms, cgroups: {a: {}}}");
    test_write("last.yaml", "{duration: 60s, cgroups: {a: {}}}");
    test_write("m.yaml", "{kernels: default, scenarios: [first.yaml, last.yaml]}");
    assert_status(run_program("meson", "install", "-C", test_build_path("."), "--no-rebuild",
                              "--destdir", test_path("root")),
                  0);
    const char *prefix = g_strchomp(run_shell("dirname $(find $PWD/root -type d -name bin)")->out);
    g_setenv("PREFIX", prefix, TRUE);
    for (int i = -1; i < (int)G_N_ELEMENTS(changes); i++) {
        assert_status(run_shell("rm -rf out/" CELLS "/last; cd $PREFIX && %s", changes[MAX(i, 0)]),
                      0);
        Outcome *outcome =
            cut_short("$PREFIX/bin/coldread", "TERM", "out/" CELLS "/last/console.log");
        assert_status(outcome, 143);
        assert_contains(outcome->err, i == 0 ? "cells to run: 1" : "cells to run: 2");
    }
}
