#include "tests/runner/report/fixture.h"
#include "tests/support/process.h"

#define CELLS "debian-6.18/default/default"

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
    test_write("m.yaml", "kernels: debian:6.18\n"
                         "scenarios: [calm.yaml, crowded.yaml]\n"
                         "options: --verify\n"
                         "include: {kernel: [debian:6.1, debian:6.18], scheduler: vtime, topology: "
                         "2, scenario: calm}\n"
                         "allow_failure: {scenario: crowded}\n");
}

/* Starts the matrix, and sends it @signal once @path exists. */
static Outcome *cut_short(const char *signal, const char *path)
{
    return run_shell("$COLDREAD matrix m.yaml -j 1 -o out & matrix=$!\n"
                     "until [ -e %s ]; do kill -0 $matrix || exit 99; sleep 0.02; done\n"
                     "kill -%s $matrix; wait $matrix",
                     path, signal);
}

static void check_files(void)
{
    assert_valid_junit("out/junit.xml");
    assert_status(run_program("prove", "--exec", "cat", "out/report.tap"), 0);
    assert_fits_schema("result",
                       (const char *[]){"out/" CELLS "/calm/result.json",
                                        "out/" CELLS "/crowded/result.json",
                                        "out/debian-6.1/vtime/2/calm/result.json",
                                        "out/debian-6.18/vtime/2/calm/result.json", NULL});
    assert_fits_schema("samples",
                       (const char *[]){"out/" CELLS "/calm/samples.jsonl",
                                        "out/debian-6.18/vtime/2/calm/samples.jsonl", NULL});
    assert_contains(test_read("out/metrics.csv"), "\"'=1+1\"");
    assert_contains(test_read("out/metrics.csv"), ",trace.fd_install.latency,");
    ck_assert_str_eq(
        json_text(json_load("out/" CELLS "/calm/perfetto.json"), "traceEvents[name=fd_install] ph"),
        "X");
    ck_assert_str_eq(browse("out/report.html", "everyRun", FALSE),
                     "commands console expectations postmortem pressure runner scenario scheduler "
                     "steps subject summary trace verify workers");
}

TEST(a_killed_matrix_resumes_and_its_files_are_valid)
{
    write_matrix();
    Outcome *outcome = cut_short("KILL", "out/" CELLS "/crowded@log");
    assert_status(outcome, 137);
    const char *first = test_read("out/" CELLS "/calm/result.json");
    outcome = coldread("report", "out");
    assert_status(outcome, 3);
    assert_contains(outcome->out, "broken: 1 pass, 3 missing");

    outcome = cut_short("TERM", "out/debian-6.18/vtime/2/calm@log");
    assert_status(outcome, 143);
    assert_contains(outcome->err, "1 of 4 cells are finished already");

    outcome = coldread("matrix", "m.yaml", "-j", "1", "-o", "out");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "3 of 4 cells are finished already");
    assert_contains(outcome->out, "pass: 2 pass, 1 skip, 1 allowed to fail");
    ck_assert(g_str_equal(test_read("out/" CELLS "/calm/result.json"), first));
    check_files();

    /* Each shard finds its cells done, and reports only those. */
    assert_contains(coldread("matrix", "m.yaml", "-o", "out", "--shard", "2/2")->err,
                    "2 of 2 cells");
    assert_contains(test_read("out/report.tap"), "1..2\n");
}
