/* Cells that misbehave, played by a script in place of `coldread run`. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/kernel.h"
#include "runner/commands/matrix/batch/batch.h"
#include "runner/commands/matrix/fingerprint.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/host.h"
#include "tests/support/process.h"

#define CELLS "out/default/default/default"

static const char stand_in[] =
    "#!/bin/sh\n"
    "for word; do case $word in\n"
    "    --into=*) into=${word#*=} ;;\n"
    "    --label=scenario=*) scenario=${word##*=} ;;\n"
    "    --label=fingerprint=*) fingerprint=${word##*=} ;;\n"
    "esac; done\n"
    "echo $scenario >>started\n"
    "finish() {\n"
    "    mkdir -p \"$into\"\n"
    "    echo \"{\\\"format\\\": 1, \\\"verdict\\\": \\\"$1\\\", \\\"reasons\\\": [\\\"$1\\\"], "
    "\\\"coldread\\\": \\\"0\\\", \\\"boot_us\\\": 7,\""
    " \"\\\"labels\\\": {\\\"fingerprint\\\": \\\"$fingerprint\\\"}}\" >\"$into/result.json\"\n"
    "}\n"
    "case $scenario in\n"
    "crash) kill -SEGV $$ ;;\n"
    "hang) finish broken; while :; do sleep 0.1; done ;;\n"
    "quit) echo 'no such file' >&2; exit 2 ;;\n"
    "fill) cat /dev/zero >out/filler; exit 3 ;;\n"
    "jam) echo mine >out/summary.md; finish pass ;;\n"
    "edit) echo edited >>scx; finish pass ;;\n"
    "rival) $COLDREAD matrix rival.matrix -o out; exit ;;\n"
    "*) finish $scenario ;;\n"
    "esac\n";

static void ignore_line(G_GNUC_UNUSED const char *line, G_GNUC_UNUSED void *data)
{
}

static int run_stand_in(char **argv, G_GNUC_UNUSED PoolJob *worker)
{
    execv("stand-in", argv);
    return 127;
}

static Matrix *run_batch(const char *text, GError **error)
{
    static const char *const names[] = {"pass", "fail",  "crash", "hang", "quit",
                                        "fill", "rival", "jam",   "edit"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (!g_file_test(test_format("%s.yaml", names[i]), G_FILE_TEST_EXISTS))
            test_write(test_format("%s.yaml", names[i]), "cgroups: {a: {}}\n");
    chmod(test_write("stand-in", stand_in), 0755);
    unlink("started");
    Matrix *matrix = test_keep(matrix_parse("m", text, error));
    assert_no_error(*error);
    Batch batch = {
        matrix, matrix->cells, "out", run_stand_in, 1, FALSE, &(Ui){.sink = ignore_line}};
    return batch_run(&batch, matrix->cells, error) ? matrix : NULL;
}

static void assert_cell(const Matrix *matrix, guint index, const char *state, const char *reason)
{
    ck_assert_str_eq(cell_state(matrix->cells->pdata[index]), state);
    assert_contains(cell_reason(matrix->cells->pdata[index]), reason);
}

TEST(a_cell_that_crashes_costs_only_itself)
{
    g_autoptr(GError) error = NULL;
    const Matrix *matrix = run_batch("{kernels: [default, ./gone], scenarios:"
                                     " [crash.yaml, quit.yaml, fail.yaml, pass.yaml]}",
                                     &error);
    assert_no_error(error);
    assert_cell(matrix, 0, "broken", "died of signal 11");
    assert_cell(matrix, 1, "broken", "status 2 and no result; its last line was: no such file");
    assert_cell(matrix, 2, "fail", "");
    assert_cell(matrix, 3, "pass", "");
    assert_cell(matrix, 7, "broken", "gone");
    assert_fits_schema("result",
                       (const char *[]){"out/gone/default/default/pass/result.json", NULL});
    assert_valid_junit("out/junit.xml");
}

TEST(a_cell_that_hangs_is_ended_and_keeps_what_it_wrote)
{
    g_autoptr(GError) error = NULL;
    const Matrix *matrix =
        run_batch("{kernels: default, timeout: 3s, scenarios: hang.yaml}", &error);
    assert_no_error(error);
    assert_cell(matrix, 0, "broken", "timed out after 3.00 s");
    ck_assert(json_find(json_load("out/default/default/default/hang/result.json"), "boot_us"));
}

/* The cell itself starts the second matrix, so the first is sure to be running. */
TEST(a_second_matrix_is_refused_and_leaves_the_plan_alone)
{
    g_autoptr(GError) error = NULL;
    g_setenv("COLDREAD", coldread_path(), TRUE);
    test_write("rival.matrix", "{kernels: default, scenarios: [rival.yaml, pass.yaml]}");
    const Matrix *matrix = run_batch("{kernels: default, scenarios: rival.yaml}", &error);
    assert_no_error(error);
    assert_cell(matrix, 0, "broken", "another coldread is running");
    ck_assert_uint_eq(json_length(json_load("out/matrix.json"), "cells"), 1);
}

TEST(a_finished_matrix_runs_again_and_keeps_the_users_files)
{
    g_autoptr(GError) error = NULL;
    for (guint night = 0; night < 2; night++) {
        ck_assert(
            run_batch("{kernels: default, scenarios: [pass.yaml, fail.yaml, quit.yaml]}", &error));
        ck_assert_str_eq(test_read("started"), "pass\nfail\nquit\n");
        test_write(test_format(CELLS "/pass/notes-%u", night), "mine");
    }
    ck_assert_str_eq(test_read(CELLS "/pass/notes-0"), "mine");

    test_write(CELLS "/quit/runner.log", "mine");
    ck_assert(!run_batch("{kernels: default, scenarios: [pass.yaml, quit.yaml]}", &error));
    assert_contains(error->message, "runner.log is in the way");
    ck_assert(!g_file_test("started", G_FILE_TEST_EXISTS));
    json_load(CELLS "/pass/result.json");
    ck_assert_uint_eq(json_length(json_load("out/matrix.json"), "cells"), 3);
}

/* The cell "jam" puts a file in the reports' way, which leaves the matrix unfinished. Gives the
 * cells that were run. */
static char *run_unfinished(const char *members)
{
    g_autoptr(GError) error = NULL;
    assert_status(run_shell("rm -rf out/summary.md out/*/*/*/jam"), 0);
    ck_assert(!run_batch(test_format("{%s}", members), &error));
    assert_contains(error->message, "summary.md is in the way");
    return g_strdelimit(g_strchomp(test_read("started")), "\n", ' ');
}

TEST(an_unfinished_matrix_runs_only_its_broken_and_changed_cells)
{
    static const char text[] = "kernels: default, schedulers: ./scx,"
                               " scenarios: [pass.yaml, fail.yaml, quit.yaml, jam.yaml]";
    test_write("scx", "one build");
    ck_assert_str_eq(run_unfinished(text), "pass fail quit jam");
    ck_assert_str_eq(run_unfinished(text), "quit jam");
    test_write("fail.yaml", "cgroups: {b: {}}\n");
    ck_assert_str_eq(run_unfinished(text), "fail quit jam");
    test_write("scx", "another build");
    ck_assert_str_eq(run_unfinished(text), "pass fail quit jam");
}

TEST(a_cell_whose_input_changed_under_it_is_not_resumed)
{
    static const char text[] =
        "kernels: default, schedulers: ./scx, scenarios: [pass.yaml, edit.yaml, jam.yaml]";
    test_write("scx", "one build");
    run_unfinished(text);
    test_write("scx", "one build");
    ck_assert_str_eq(run_unfinished(text), "edit jam");
}

TEST(a_kernel_that_is_away_breaks_its_cells)
{
    static const char text[] = "{kernels: ./image, scenarios: pass.yaml}";
    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(symlink(test_kernel("default")->image_path, "image"), 0);
    assert_cell(run_batch(text, &error), 0, "pass", "");
    ck_assert_int_eq(rename("image", "away"), 0);
    assert_cell(run_batch(text, &error), 0, "broken", "image");
    assert_contains(coldread("report", "out")->out, "broken: 1 broken\n");
    ck_assert_int_eq(rename("away", "image"), 0);
    assert_cell(run_batch(text, &error), 0, "pass", "");
}

TEST(a_rebuilt_module_changes_the_kernels_fingerprint)
{
    test_write("s.yaml", "{modules: [mine], cgroups: {a: {}}}");
    g_autoptr(Matrix) matrix = matrix_parse("m", "{kernels: k, scenarios: s.yaml}", NULL);
    Kernel kernel = *test_kernel("default");
    kernel.modules_dir = test_path("modules");
    g_autoptr(GPtrArray) real =
        kernel_load_modules(test_kernel("default"), (const char *[]){"loop", NULL}, TRUE, NULL);
    ck_assert(real && real->len == 1);
    gsize size;
    const char *bytes = g_bytes_get_data(((KernelModule *)real->pdata[0])->contents, &size);
    ck_assert(g_file_set_contents(test_write("modules/mine.ko", ""), bytes, size, NULL));
    DigestText first = fingerprint_kernel(matrix, &kernel);
    DigestText same = fingerprint_kernel(matrix, &kernel);
    assert_status(run_shell("echo >>modules/mine.ko"), 0);
    DigestText rebuilt = fingerprint_kernel(matrix, &kernel);
    ck_assert_str_eq(same.digits, first.digits);
    ck_assert_str_ne(rebuilt.digits, first.digits);
}

static gboolean write_proc(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && dprintf(fd, "%s", text) > 0 && close(fd) == 0;
}

/* In a namespace of the test's own, so that it goes with the test. */
static gboolean mount_small_disk(const char *path)
{
    const char *user = test_format("%u %u 1", geteuid(), geteuid());
    const char *group = test_format("%u %u 1", getegid(), getegid());
    gboolean own =
        unshare(CLONE_NEWNS) == 0 ||
        (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_proc("/proc/self/setgroups", "deny") &&
         write_proc("/proc/self/uid_map", user) && write_proc("/proc/self/gid_map", group));
    return own && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mkdir(path, 0777) == 0 && mount("tmpfs", path, "tmpfs", 0, "size=4m") == 0;
}

TEST(a_full_disk_stops_the_matrix_and_says_so)
{
    if (!mount_small_disk("out"))
        test_skip("this user cannot mount a small file system");
    g_autoptr(GError) error = NULL;
    ck_assert(
        !run_batch("{kernels: default, scenarios: [pass.yaml, fill.yaml, fail.yaml]}", &error));
    assert_contains(error->message, "the disk is full");
    ck_assert_str_eq(test_read("started"), "pass\nfill\n");

    g_clear_error(&error);
    unlink("out/filler");
    ck_assert(run_batch("{kernels: default, scenarios: [pass.yaml, fail.yaml]}", &error));
    ck_assert_str_eq(test_read("started"), "fail\n");
}
