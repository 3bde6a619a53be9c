#include "tests/support/host.h"
#include "tests/support/process.h"

#include <glib/gstdio.h>

#define NINEP_KERNEL "apt:linux-image-amd64"

/* QEMU's account serves 9p. */
static void enter_project(void)
{
    test_write("project/hello.py",
               "#!/usr/bin/env python3\nimport json, ssl\nprint(json.dumps([1]))\n");
    test_write("beside/secret", "not for the guest\n");
    test_write("included/note", "included\n");
    assert_status(run_shell("chmod -R a+rX . && chmod +x project/hello.py"), 0);
    ck_assert_int_eq(g_chdir("project"), 0);
    g_setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", TRUE);
}

static void check_everyday_use(const char *kernel, const char *transport)
{
    enter_project();
    const char *script =
        "./hello.py && grep -oP 'MemTotal:\\s+\\K\\d+' /proc/meminfo >/dev/null && "
        "date +%N | grep -qx '[0-9]*' && test -k /var/tmp && cat ../included/note && "
        "echo changed >hello.py && echo new >/usr/bin/planted && cat hello.py /usr/bin/planted && "
        "mkdir /new && mount -t tmpfs t /new && mkdir /new/old && unshare -m pivot_root /new "
        "/new/old && "
        "type -P uuencode devmem | grep -q . && getent hosts \"$(hostname)\" >/dev/null";
    Outcome *outcome = coldread("exec", "-k", kernel, "--share-via", transport, "--include",
                                "../included", "--", script);
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "[1]\nincluded\nchanged\nnew\n");
    ck_assert_str_eq(outcome->err, "");
    assert_contains(test_read("hello.py"), "import json");
    ck_assert(!g_file_test("/usr/bin/planted", G_FILE_TEST_EXISTS));
}

TEST(everyday_programs_work_and_change_nothing_on_the_host)
{
    test_need_namespaces();
    check_everyday_use(test_kernel("debian:6.18")->spec, "virtiofs");
}

SLOW_TEST_EACH(so_they_do_on_other_kernels, "debian:6.1", "debian:6.12", "debian:7.3", "small")
{
    test_need_namespaces();
    check_everyday_use(test_kernel(param)->spec, "virtiofs");
}

SLOW_TEST(so_they_do_over_9p)
{
    check_everyday_use(NINEP_KERNEL, "9p");
}

TEST(the_guest_reads_nothing_else_of_the_host)
{
    test_need_namespaces();
    enter_project();
    const char *script =
        "ls -A .. /root /var/log /lib/modules/*/build /home 2>/dev/null | grep -v : | grep .; "
        "find /.coldread/exports/*/passwd -printf '%h\\n' | "
        "xargs -I{} find {} ! -type l ! -perm -004; "
        "mount -o remount,rw /.coldread/exports; "
        "for f in /.coldread/exports /.coldread/exports/*; do touch $f/x 2>/dev/null && echo $f; "
        "done; "
        "test -s /etc/passwd && ! test -e /etc/shadow";
    Outcome *outcome = coldread("exec", "-k", test_kernel("debian:6.18")->spec, "--", script);
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "project\n");
}

TEST(a_scenario_gets_it_with_several_shares_from_a_warm_start)
{
    test_need_namespaces();
    enter_project();
    assert_status(run_shell("mkdir out"), 0);
    test_write("s.yaml",
               "userland: host\n"
               "shares: [{from: ../beside, to: /in}, {from: ., to: /all, writable: true}, {from: "
               "out, writable: true}]\n"
               "duration: until-done\n"
               "cgroups: {a: {work: [{run: './hello.py >out/made && cat /in/secret >>/all/log && "
               "! touch /in/x && ! touch /all/results/x'}]}}\n");
    for (guint i = 0; i < 2; i++)
        assert_status(
            coldread("run", "s.yaml", "-k", test_kernel("debian:6.18")->spec, "--into", "results"),
            0);
    JsonNode *result = json_load("results/result.json");
    ck_assert(json_truth(result, "warm"));
    ck_assert_str_eq(json_text(result, "userland"), "host");
    ck_assert_str_eq(test_read("out/made"), "[1]\n");
    ck_assert_str_eq(test_read("log"), "not for the guest\nnot for the guest\n");
}

TEST(without_a_transport_it_says_so_and_uses_the_minimal_guest)
{
    Outcome *outcome =
        coldread("exec", "-k", "debian:6.18", "--share-via", "9p", "--", "ls /usr; uname -s");
    assert_status(outcome, 0);
    assert_lacks(outcome->out, "share");
    assert_contains(outcome->out, "Linux");
    assert_contains(outcome->err,
                    "this is the minimal guest (9p: the kernel was built without CONFIG_9P_FS)");
}

TEST(a_folder_reached_through_a_link_has_both_names)
{
    test_need_namespaces();
    assert_status(run_shell("mkdir -p real/work && ln -s real link && cp /bin/echo real/work/say"),
                  0);
    Outcome *outcome = run_shell(
        "cd link/work && \"$COLDREAD\" exec -k debian:6.18 --share-rw . -- ./say hello && ls");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "hello\nsay\n");
}

SLOW_TEST(a_matrix_gives_it_to_every_cell)
{
    test_need_namespaces();
    enter_project();
    assert_status(run_shell("mkdir out"), 0);
    test_write("s.yaml",
               "duration: until-done\ncgroups: {a: {work: [{run: './hello.py >>/out/log'}]}}\n");
    test_write("m.yaml", "kernels: debian:6.18\nscenarios: s.yaml\nrepeat: 2\nuserland: host\n"
                         "shares: {from: out, to: /out, writable: true}\n");
    assert_status(run_shell("cd .. && \"$COLDREAD\" matrix project/m.yaml -j 1"), 0);
    ck_assert_str_eq(test_read("out/log"), "[1]\n[1]\n");
}
