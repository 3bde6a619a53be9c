#include "tests/support/process.h"

#include <glib/gstdio.h>

#define FOLDER "a, 'shared' folder"

/* The test's folder is private, and 9p reads with the rights of QEMU's account. */
static void make_folder(void)
{
    test_write(FOLDER "/note", "from the host\n");
    g_chmod(".", 0755);
    g_chmod(FOLDER, 0777);
}

static void check_read_only(const char *kernel, const char *transport)
{
    make_folder();
    const char *script =
        "cat /mnt/note; mount -o remount,rw /mnt && echo remounted; echo x >/mnt/new";
    Outcome *outcome = coldread("exec", "-k", kernel, "--share", test_format("%s:/mnt", FOLDER),
                                "--share-via", transport, "--", script);
    assert_status(outcome, 1);
    ck_assert_str_eq(outcome->out, "from the host\nremounted\n");
    assert_contains(outcome->err, "Read-only file system");
    ck_assert(!g_file_test(FOLDER "/new", G_FILE_TEST_EXISTS));
}

static void check_writable(const char *kernel, const char *transport)
{
    make_folder();
    Outcome *outcome = coldread("exec", "-k", kernel, "--share-rw", FOLDER, "--share-via",
                                transport, "--", "cd *folder && tr a-z A-Z <note >new");
    assert_status(outcome, 0);
    ck_assert_str_eq(test_read(FOLDER "/new"), "FROM THE HOST\n");
}

TEST(stays_read_only_after_a_remount)
{
    check_read_only("debian:6.18", "virtiofs");
}

SLOW_TEST_EACH(is_writable_when_asked, STOCK_KERNELS, "small")
{
    check_writable(param, "virtiofs");
}

SLOW_TEST_EACH(results_in_a_writable_share_stay_where_they_were_sent, "virtiofs", "9p")
{
    g_setenv("TMPDIR", test_path("tmp"), TRUE);
    /* Over 9p, QEMU's account does the writing. */
    assert_status(run_shell("mkdir -p work/out victim tmp && chmod -R a+rwx ."), 0);
    const char *script = "cd /mnt/out && echo mine >log && ln -s ../../victim/file result.json && "
                         "ln -s ../../victim snapshots";
    Outcome *outcome = coldread("exec", "-k", "small", "--share-rw", "work:/mnt", "--share-via",
                                param, "-o", "work/out", "--snapshot", "--", script);
    assert_status(outcome, 0);
    assert_contains(outcome->err, "coldread inspect work/out/");
    ck_assert_str_eq(test_read("work/out/log"), "mine\n");
    JsonNode *result = json_load("work/out/result.json");
    ck_assert_str_eq(json_text(result, "verdict"), "pass");
    ck_assert_str_eq(run_shell("stat -c %%a work/out/*.snapshot")->out, "600\n");

    outcome = coldread("exec", "-k", "small", "--share-rw", "work:/mnt", "--share-via", param, "-o",
                       "work/out", "--", "cd /mnt && mv out moved && ln -s ../victim out");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "put a link in its way");
    ck_assert_str_eq(run_program("ls", "-A", "victim")->out, "");
}

SLOW_TEST(works_over_9p)
{
    check_read_only("small", "9p");
    check_writable("small", "9p");
}

TEST(names_what_the_kernel_lacks)
{
    Outcome *outcome =
        coldread("exec", "-k", "debian:6.18", "--share", ".", "--share-via", "9p", "true");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "without CONFIG_9P_FS");
}

SLOW_TEST(virtiofsd_dies_with_the_runner)
{
    make_folder();
    Outcome *outcome = run_shell(
        "mkfifo up; \"$COLDREAD\" exec --share . -- 'echo up; sleep 600' >up & read line <up; "
        "daemons=$(pgrep -f \"^[^ ]*virtiofsd .*source=$PWD \") || exit 9; kill -9 $!; "
        "for pid in $daemons; do for i in $(seq 300); do "
        "grep -qas . /proc/$pid/cmdline || continue 2; sleep 0.1; done; exit 8; done");
    assert_status(outcome, 0);
}
