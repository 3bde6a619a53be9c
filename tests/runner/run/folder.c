/* No file of the user's is lost to a run, and nothing of an earlier run is left. */
#include "runner/run/output/folder.h"

#include "host/base/files.h"
#include "runner/base/error.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENARIO                                                                                   \
    "{name: x, collect: [/tmp/*.log], steps: [{at: 1s, snapshot: mid}],"                           \
    " cgroups: {a: {work: [{name: job, run: 'true'}]}}}"

#define CLEARED ".coldread-run scenario.yaml"

static const Scenario *scenario_in(const char *file, const char *text)
{
    g_autoptr(GError) error = NULL;
    const Scenario *scenario = scenario_load(test_write(file, text), NULL, &error);
    assert_no_error(error);
    return test_keep((void *)scenario);
}

static Inventory *prepare(void)
{
    g_autoptr(GError) error = NULL;
    Inventory *inventory = folder_prepare("out", scenario_in("s.yaml", SCENARIO), &error);
    assert_no_error(error);
    return inventory;
}

/* Writes in each of the ways that a run does. Returns the samples, still open. */
static FILE *write_run(Inventory *inventory)
{
    FILE *samples = inventory_create(inventory, "samples.jsonl", NULL);
    ck_assert(samples && fputs("one\n", samples) >= 0 && fflush(samples) == 0);
    fclose(inventory_create(inventory, "output/1-job.out", NULL));
    ck_assert(inventory_append(inventory, "output/1-job.out", "said", 4, NULL));
    ck_assert(inventory_write(inventory, "snapshots/mid.snapshot", "guest", -1, NULL));
    ck_assert(inventory_write(inventory, "scheduler-dump.txt", "dump", -1, NULL));
    g_autofree char *collected = inventory_draft(inventory, "collected");
    test_write(test_format("%s/tmp/odd\n\\ \xff.log", collected), "taken");
    ck_assert(inventory_publish(inventory, "collected", NULL));
    return samples;
}

static void finish_run(void)
{
    g_autoptr(Inventory) inventory = prepare();
    fclose(write_run(inventory));
    ck_assert(inventory_write(inventory, "result.json", "{}", -1, NULL));
}

/* Returns once the run has written its files. It then waits to be killed. */
static pid_t start_run(void)
{
    int ready[2];
    ck_assert_int_eq(pipe(ready), 0);
    pid_t run = check_fork();
    if (run == 0) {
        Inventory *inventory = prepare();
        write_run(inventory);
        test_write(test_keep(inventory_draft(inventory, "result.json")), "half");
        close(ready[1]);
        pause();
    }
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &(char){0}, 1), 0);
    return run;
}

static void kill_run(void)
{
    pid_t run = start_run();
    kill(run, SIGKILL);
    waitpid(run, NULL, 0);
}

static char *contents_of_out(void)
{
    return g_strchomp(
        run_shell("cd out && find . -mindepth 1 | cut -c3- | LC_ALL=C sort | xargs")->out);
}

static void assert_refused(const Scenario *scenario, const char *cause)
{
    const char *sums =
        "find . -type f ! -name '.coldread-*' ! -path '*-draft-*' -exec cksum {} + | sort";
    const char *before = run_shell("%s", sums)->out;
    g_autoptr(GError) error = NULL;
    ck_assert_msg(!folder_prepare("out", scenario, &error), "no refusal for %s", cause);
    ck_assert(error_is_usage(error));
    assert_contains(error->message, cause);
    ck_assert_str_eq(run_shell("%s", sums)->out, before);
}

TEST_EACH(a_rerun_leaves_nothing_of_the_run_before, "finished", "killed", "copied")
{
    (g_str_equal(param, "killed") ? kill_run : finish_run)();
    if (g_str_equal(param, "copied"))
        assert_status(run_shell("mv out first && cp -r first out"), 0);
    inventory_close(prepare());
    ck_assert_str_eq(contents_of_out(), CLEARED);
}

TEST_EACH(what_the_user_adds_stays, "finished", "killed")
{
    (g_str_equal(param, "killed") ? kill_run : finish_run)();
    assert_status(run_shell("cd out && echo mine | tee output/2-other.out collected/tmp/notes "
                            "postmortem-notes.md && cp snapshots/mid.snapshot good.snapshot"),
                  0);
    inventory_close(prepare());
    ck_assert_str_eq(contents_of_out(),
                     ".coldread-run collected collected/tmp collected/tmp/notes good.snapshot "
                     "output output/2-other.out postmortem-notes.md scenario.yaml");
}

TEST_EACH(what_the_user_changes_is_theirs, "finished", "killed")
{
    static const char *const changes[][2] = {
        {"echo note >>samples.jsonl", "samples.jsonl"},
        {"echo two >samples.jsonl", "samples.jsonl"},
        {"sed -i s/said/SAID/ output/1-job.out", "1-job.out"},
        {"echo '# mine' >>scenario.yaml", "scenario.yaml"},
        {"echo mine >snapshots/mid.snapshot", "mid.snapshot"},
        {"mv samples.jsonl ../moved && ln -s ../moved samples.jsonl", "samples.jsonl"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(changes); i++) {
        (g_str_equal(param, "killed") ? kill_run : finish_run)();
        assert_status(run_shell("cd out && %s", changes[i][0]), 0);
        assert_refused(scenario_in("s.yaml", SCENARIO),
                       test_format("%s is in the way, and has changed", changes[i][1]));
        assert_status(run_shell("rm -r out"), 0);
    }
}

TEST(a_name_proves_nothing)
{
    static const char *const names[] = {
        "result.json",      "samples.jsonl",          "scenario.yaml",       "postmortem.txt",
        "output/7-job.err", "snapshots/mid.snapshot", "collected/tmp/a.log", "collected",
        "output",           ".coldread-run"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++) {
        test_write(test_format("out/%s", names[i]), "{\"format\": 1, \"verdict\": \"mine\"}");
        assert_refused(scenario_in("s.yaml", SCENARIO), names[i]);
        assert_status(run_shell("test $(find out -type f | wc -l) = 1 && rm -r out"), 0);
    }
}

TEST_EACH(no_link_is_followed, "samples.jsonl", "output", "snapshots", "collected", ".coldread-run")
{
    finish_run();
    assert_status(run_shell("mv out/%s victim && ln -s ../victim out/%s", param, param), 0);
    assert_refused(scenario_in("s.yaml", SCENARIO), param);
}

TEST(a_record_cannot_reach_outside_its_folder)
{
    finish_run();
    assert_status(run_shell("mkdir far && cp out/scheduler-dump.txt far/a && cp far/a far/b && "
                            "ln -s ../far out/near && line=$(grep dump.txt out/.coldread-run) && "
                            "for name in ../far/a near/b $PWD/far/a; do "
                            "echo \"${line%% *} $name\"; done >>out/.coldread-run && "
                            "echo 'drafts .coldread-draft-/../../far' >>out/.coldread-run && "
                            "mkdir out/.coldread-draft-"),
                  0);
    inventory_close(prepare());
    ck_assert_str_eq(run_program("cat", "far/a", "far/b")->out, "dumpdump");
}

TEST(a_folder_takes_one_run_at_a_time)
{
    pid_t run = start_run();
    assert_refused(scenario_in("s.yaml", SCENARIO), "another coldread is running in out");
    kill(run, SIGKILL);
    inventory_close(prepare());
}

TEST(a_crash_of_the_host_does_not_block_the_next_run)
{
    kill_run();
    assert_status(run_shell("cd out && truncate -s 2 samples.jsonl && "
                            "mv .coldread-draft-* .coldread-draft-earlier && "
                            "sed -i 's/^drafts .*/drafts .coldread-draft-earlier/' .coldread-run"),
                  0);
    inventory_close(prepare());
    ck_assert_str_eq(contents_of_out(), CLEARED);
}

TEST(a_failed_write_leaves_whole_lines_that_are_still_ours)
{
    Inventory *inventory = prepare();
    FILE *samples = write_run(inventory);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, RLIM_INFINITY}), 0);
    fprintf(samples, "%030000d\n", 0);
    ck_assert(fflush(samples) != 0 || ferror(samples));
    fclose(samples);
    inventory_close(inventory);
    ck_assert_str_eq(test_read("out/samples.jsonl"), "one\n");
    inventory_close(prepare());
    ck_assert_str_eq(contents_of_out(), CLEARED);
}

static FolderOwner owner_for(const char *folder, const Scenario *scenario)
{
    FolderOwner owner;
    g_autofree char *origin = NULL;
    ck_assert(folder_find_owner(folder, scenario, &owner, &origin, NULL));
    return owner;
}

TEST(a_scenario_is_known_by_its_file)
{
    const char *edited = "{name: x, cgroups: {b: {}}}";
    finish_run();
    ck_assert_int_eq(owner_for("out", scenario_in("copy.yaml", SCENARIO)), FOLDER_OWN);
    ck_assert_int_eq(owner_for("out", scenario_in("s.yaml", edited)), FOLDER_OWN);
    const Scenario *other = scenario_in("other.yaml", edited);
    ck_assert_int_eq(owner_for("out", other), FOLDER_OTHER);
    assert_refused(other, "another scenario called \"x\"");

    assert_status(run_shell("mkdir checkout && cp -r out checkout"), 0);
    ck_assert_int_eq(owner_for("checkout/out", scenario_in("checkout/s.yaml", edited)), FOLDER_OWN);
    unlink("s.yaml");
    ck_assert_int_eq(owner_for("out", other), FOLDER_ORPHAN);
}

TEST(the_saved_scenario_can_be_edited_and_run_in_place)
{
    finish_run();
    const Scenario *edited = scenario_in("out/scenario.yaml", "{name: x, cgroups: {b: {}}}");
    inventory_close(folder_prepare("out", edited, NULL));
    ck_assert(folder_clear("out", NULL));
    ck_assert_str_eq(contents_of_out(), "scenario.yaml");
}

/* With the times that the files had when coldread 0.1.0 wrote them. */
static void restore_run_without_record(void)
{
    const char *stored = test_source_path("tests/runner/results/format-1");
    assert_status(run_shell("cp -r '%s'/*/*/*/stored out", stored), 0);
    JsonNode *result = json_load("out/result.json");
    test_write("out/snapshots/mid.snapshot", "coldsnap");
    test_write("out/scheduler-dump.txt", "sh[1] triggered exit kind 1026:\n");
    test_write("out/collected/tmp/a.log", "taken");
    assert_status(run_shell("find out -type f -exec touch -d '%s + %.0f seconds' {} +",
                            json_text(result, "started"), json_number(result, "wall_us") / 1e6),
                  0);
}

TEST_EACH(a_run_without_a_record_is_known_by_its_contents, "original", "copied", "killed")
{
    restore_run_without_record();
    if (g_str_equal(param, "copied"))
        assert_status(run_shell("mv out first && cp -r first out"), 0);
    if (g_str_equal(param, "killed"))
        assert_status(run_shell("rm -r out/result.json out/runner.log out/collected"), 0);
    test_write("out/output/thesis.txt", "mine");
    inventory_close(prepare());
    ck_assert_str_eq(contents_of_out(), ".coldread-run output output/thesis.txt scenario.yaml");
}

TEST(later_changes_to_a_run_without_a_record_are_the_users)
{
    restore_run_without_record();
    test_write("out/collected/tmp/notes", "mine");
    assert_status(run_shell("echo note >>out/console.log"), 0);
    assert_refused(scenario_in("s.yaml", SCENARIO), "console.log is in the way");
    unlink("out/console.log");
    inventory_close(prepare());
    ck_assert_str_eq(contents_of_out(),
                     ".coldread-run collected collected/tmp collected/tmp/notes scenario.yaml");
}

TEST_EACH(reports_replace_only_reports, "summary.md", "metrics.csv", "report.html", "junit.xml",
          "report.tap", "run/perfetto.json")
{
    fake_run("out/run");
    assert_status(coldread("report", "out"), 0);
    assert_status(run_shell("find out -name .coldread-reports -delete"), 0);
    fake_run("out/run", .verdict = "fail");
    assert_status(coldread("report", "out"), 1);

    const char *path = test_format("out/%s", param);
    assert_status(run_shell("echo mine >>%s && touch -d tomorrow out/run/result.json", path), 0);
    Outcome *outcome = coldread("report", "out");
    assert_status(outcome, 2);
    assert_contains(outcome->err, test_format("%s is in the way", path));
    assert_status(run_shell("find out -name .coldread-reports -delete; touch -d '1 min' %s", path),
                  0);
    assert_status(coldread("report", "out"), 2);
    ck_assert(g_str_has_suffix(test_read(path), "\nmine\n"));
}

TEST(reports_can_be_written_side_by_side)
{
    fake_run("out/run");
    assert_status(run_shell("seq 8 | xargs -P 8 -I {} $COLDREAD report out"), 0);
    assert_valid_junit("out/junit.xml");
    assert_status(coldread("report", "out"), 0);
    assert_lacks(contents_of_out(), "draft");
}
