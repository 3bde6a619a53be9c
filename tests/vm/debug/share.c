#include "host/vm/qemu/qemu.h"
#include "tests/support/host.h"
#include "tests/support/process.h"

#include <glib/gstdio.h>
#include <unistd.h>

#define FOLDER "a, 'shared' \\ \xff\n<folder"

/* Debian's cloud kernels have no 9p. */
#define NINEP_KERNEL "apt:linux-image-amd64"

/* The test's folder is private, and 9p reads with the rights of QEMU's account. */
static void make_folder(void)
{
    test_write(FOLDER "/note", "from the host\n");
    g_chmod(".", 0755);
    g_chmod(FOLDER, 0777);
}

static void check_read_only(const char *kernel, const char *transport)
{
    if (g_str_equal(transport, "virtiofs"))
        test_need_namespaces();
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
                                transport, "--", "cd ./*folder && tr a-z A-Z <note >new");
    assert_status(outcome, 0);
    ck_assert_str_eq(test_read(FOLDER "/new"), "FROM THE HOST\n");
}

TEST(stays_read_only_after_a_remount)
{
    check_read_only("default", "virtiofs");
}

SLOW_TEST_EACH(is_writable_when_asked, STOCK_KERNELS, "small")
{
    test_need_namespaces();
    check_writable(param, "virtiofs");
}

SLOW_TEST_EACH(results_in_a_writable_share_stay_where_they_were_sent, "virtiofs", "9p")
{
    test_need_namespaces();
    test_try_private_home(); /* where results that cannot be delivered are left */
    /* Over 9p, QEMU's account does the writing. */
    assert_status(run_shell("mkdir -p work/out victim && chmod -R a+rwx ."), 0);
    const char *script = "echo mine >/mnt/out/log";
    Outcome *outcome = coldread("exec", "-k", NINEP_KERNEL, "--share-rw", "work:/mnt",
                                "--share-via", param, "-o", "work/out", "--snapshot", "--", script);
    assert_status(outcome, 0);
    assert_contains(outcome->err, "coldread inspect work/out/");
    ck_assert_str_eq(test_read("work/out/log"), "mine\n");
    JsonNode *result = json_load("work/out/result.json");
    ck_assert_str_eq(json_text(result, "verdict"), "pass");
    ck_assert_str_eq(run_shell("stat -c %%a work/out/*.snapshot")->out, "600\n");

    const char *const attacks[][2] = {
        {"ln -s ../../victim/file /mnt/link/result.json", "result.json is in the way"},
        {"cd /mnt && mv link moved && ln -s ../victim link", "put a link in its way"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(attacks); i++) {
        assert_status(run_shell("rm -rf work/link && mkdir -m 777 work/link"), 0);
        outcome = coldread("exec", "-k", NINEP_KERNEL, "--share-rw", "work:/mnt", "--share-via",
                           param, "-o", "work/link", "--", attacks[i][0]);
        assert_status(outcome, 125);
        assert_contains(outcome->err, attacks[i][1]);
    }
    ck_assert_str_eq(run_program("ls", "-A", "victim")->out, "");
}

SLOW_TEST(works_over_9p)
{
    check_read_only(NINEP_KERNEL, "9p");
    check_writable(NINEP_KERNEL, "9p");
}

SLOW_TEST(over_9p_a_folder_that_qemu_may_not_read_is_named)
{
    if (geteuid() != 0)
        test_skip("QEMU has an account of its own only under root");
    Outcome *outcome = coldread("exec", "-k", NINEP_KERNEL, "--share-via", "9p", "--", "true");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "this is the minimal guest");
    assert_contains(outcome->err, "may not read");

    outcome = coldread("exec", "-k", NINEP_KERNEL, "--share-via", "9p", "--share", ".:/mnt", "--",
                       "true");
    assert_status(outcome, 125);
    assert_contains(outcome->err,
                    test_format("may not read %s", (char *)test_keep(g_get_current_dir())));
}

TEST(names_what_the_kernel_lacks)
{
    Outcome *outcome =
        coldread("exec", "-k", "debian:6.18", "--share", ".", "--share-via", "9p", "true");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "without CONFIG_9P_FS");
}

SLOW_TEST_EACH(the_server_and_its_folder_go_with_the_runner, "virtiofs", "9p")
{
    test_need_namespaces();
    make_folder();
    Outcome *outcome = run_shell(
        "mkfifo up; \"$COLDREAD\" exec -k %s --share . --share-via %s -- 'echo up; sleep 600' >up "
        "& "
        "read line <up; server=$(pgrep -P $! 'virtiofsd|sleep') || exit 9; "
        "folder=$(ps -ww -o args= --ppid $! | grep -o '/[^ \"=]*share-[^/]*') || exit 7; "
        "servers=$(pgrep -s $server); kill -9 $!; "
        "for pid in $servers; do for i in $(seq 300); do "
        "grep -qas . /proc/$pid/cmdline || [ -e $folder ] || continue 2; sleep 0.1; done; exit 8; "
        "done",
        test_kernel(NINEP_KERNEL)->spec, param);
    assert_status(outcome, 0);
    ck_assert_str_eq(test_read(FOLDER "/note"), "from the host\n");
}

SLOW_TEST(a_daemon_that_dies_later_ends_the_command)
{
    test_need_namespaces();
    Outcome *outcome = run_shell(
        "mkfifo up; \"$COLDREAD\" exec --share . -- 'echo up; while ls >/dev/null; do :; done; "
        "sleep 600' >up & read line <up; kill -9 -$(pgrep -P $! virtiofsd); wait $!");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "virtiofsd, which served the shared folder, has died");
}

SLOW_TEST(a_daemon_that_fails_gives_way_to_9p)
{
    make_folder();
    test_write("bin/virtiofsd", "#!/bin/sh\necho no sandbox today >&2\nexit 1\n");
    g_chmod("bin/virtiofsd", 0755);
    g_setenv("PATH", test_format("%s:%s", test_path("bin"), g_getenv("PATH")), TRUE);
    const char *share = FOLDER ":/mnt";
    Outcome *outcome = coldread("exec", "-k", NINEP_KERNEL, "--share", share, "--",
                                "cat /mnt/note; grep -o ' /mnt 9p' /proc/mounts");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "from the host\n /mnt 9p\n");

    outcome =
        coldread("exec", "-k", NINEP_KERNEL, "--share", share, "--share-via=virtiofs", "true");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "virtiofsd failed: no sandbox today");
}

/* Each line that works, and should not, prints its name. */
static const char guest_script[] =
    "cd /mnt\n"
    "try() { name=$1; shift; \"$@\" 2>/dev/null && echo $name; }\n"
    "echo plain >new && chmod 751 new || echo no plain file\n"
    "mkdir group/sub || echo no folder below a set-group-ID one\n"
    "try setuid chmod u+s new\n"
    "try setgid chmod g+s new\n"
    "try created /usr/bin/perl -e 'exit !sysopen(F, \"created\", 0101, 06755)'\n"
    "/usr/bin/perl -e 1 && touch /tmp/f && /sbin/setcap cap_kill+ep /tmp/f || echo no tools\n"
    "try capability /sbin/setcap cap_sys_admin+ep new\n"
    "echo changed >>written && : >emptied && busybox fallocate -l 9000 grown || echo no writing\n"
    "try cache touch .cache/coldread/planted\n"
    "try link rm .cache\n"
    "try parent mv disk other\n"
    "try root mv disk/cache/coldread disk/cache/old\n"
    "touch disk/cache/mine || echo no file beside the cache\n";

static void check_limits(const char *kernel, const char *transport)
{
    test_need_namespaces();
    QemuAccount qemu;
    ck_assert(qemu_account(&qemu, NULL));
    /* The files belong to whoever serves them, so that it is not their modes that stop the guest.
     */
    assert_status(run_shell("mkdir -p home/group home/disk/cache/coldread && chmod -R a+rwx . && "
                            "cd home && ln -s disk/cache .cache && chmod g+s group && "
                            "for file in written emptied grown; do echo old >$file && "
                            "chown %u $file && chmod 6777 $file; done",
                            (guint)(g_str_equal(transport, "9p") ? qemu.uid : geteuid())),
                  0);
    test_copy_kernel(kernel);
    g_setenv("XDG_CACHE_HOME", test_path("home/.cache"), TRUE);
    Outcome *outcome =
        coldread("exec", "-k", "boot/vmlinuz", "--share-rw", "home:/mnt", "--share-via", transport,
                 "--include", "/usr/bin/perl", "--include", "/sbin/setcap", "--", guest_script);
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "");
    ck_assert_str_eq(outcome->err, "");
    ck_assert_str_eq(run_shell("find home -type f -perm /6000; /sbin/getcap -r home")->out, "");
    ck_assert_str_eq(run_shell("cd home; stat -c %%a new written; cat written")->out,
                     "751\n777\nold\nchanged\n");
    ck_assert(g_file_test("home/.cache/mine", G_FILE_TEST_EXISTS));
}

TEST(a_guest_leaves_no_privileged_file_and_cannot_touch_the_cache)
{
    check_limits("default", "virtiofs");
}

SLOW_TEST(nor_can_it_over_9p)
{
    check_limits(NINEP_KERNEL, "9p");
}

SLOW_TEST_EACH(the_temporary_folders_are_read_only_in_a_share_of_everything, "virtiofs", "9p")
{
    test_need_namespaces();
    assert_status(run_shell("chmod 777 ."), 0);
    const char *script =
        test_format("cd /host; touch '.%s/made'; for folder in dev/shm var/tmp/coldread-%u; do "
                    "touch $folder/planted-by-a-test || echo refused; done",
                    test_path("."), (guint)geteuid());
    Outcome *outcome = coldread("exec", "-k", NINEP_KERNEL, "--share-rw", "/:/host", "--share-via",
                                param, "--", script);
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "refused\nrefused\n");
    ck_assert(g_file_test("made", G_FILE_TEST_EXISTS));
}

TEST(a_part_of_the_cache_cannot_be_shared_writable)
{
    const char *part = test_kernel("default")->state_dir;
    Outcome *outcome = coldread("exec", "-k", "default", "--share-rw", part, "true");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "coldread keeps its own files in");
}
