#include "host/base/files.h"
#include "tests/kernels/fixtures.h"
#include "tests/support/host.h"

/* Runs a script in home/, as an ordinary user who has nothing of this checkout or its cache. */
static Outcome *as_user(const char *prefix, const char *script)
{
    gboolean root = geteuid() == 0;

    test_write("home/script", script);
    if (root)
        assert_status(run_shell("chmod 755 . && chown -R nobody: home"), 0);
    return run_shell("cd home && umask 077 && ulimit -c 0 && %s env -i HOME=\"$PWD\" "
                     "PATH='%s/bin:/usr/bin:/bin' bash -e script",
                     root ? "setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups" : "",
                     test_path(prefix));
}

/* Runs make in this checkout, which is built already. */
static void make_here(const char *target, const char *variable, const char *other)
{
    assert_status(run_program("make", "-C", test_source_path("."), "-o", "all", "-o", "setup-deb",
                              target, variable, other),
                  0);
}

static void give_user_a_kernel(const char *name)
{
    g_autoptr(Kernel) kernel = fixture_open(name);
    fixture_save("home/vmlinuz", test_keep(files_map_input(kernel->image_path, NULL)));
}

static void assert_runs_the_main_job(const char *prefix, const char *options)
{
    Outcome *run = as_user(prefix, test_format("coldread run noisy-neighbour --verify %s "
                                               "--into main-job",
                                               options));

    assert_status(run, 0);
    assert_contains(run->out, "nightly");
    ck_assert_double_gt(json_number(json_load("home/main-job/result.json"), "verify compared"), 0);
}

static void assert_serves_a_makefile(const char *prefix)
{
    test_write("home/project/Makefile", "COLDREAD_SCHEDULER = mine.bpf.o\n"
                                        "COLDREAD_SCENARIOS = brief.yaml\n"
                                        "include coldread.mk\n"
                                        "all: ; @echo the default goal\n"
                                        "mine.bpf.o: ; cp $(FROM) $@\n");
    char *make = test_format("make -s -C project -I '%s/include' COLDREAD_KERNELS=../vmlinuz "
                             "FROM='%s/lib/coldread/schedulers/fifo.bpf.o'",
                             test_path(prefix), test_path(prefix));

    ck_assert_str_eq(as_user(prefix, make)->out, "the default goal\n");
    /* The file finds the program by itself. */
    assert_status(as_user("nowhere", test_format("%s vmtest", make)), 0);
    assert_contains(run_shell("cat home/project/coldread-results/*/brief/result.json")->out,
                    "\"fifo\"");
    const char *keep = "mkdir project/nights && mv project/coldread-results project/nights";
    Outcome *night =
        as_user(prefix, test_format("%s && %s vmtest COLDREAD_HISTORY=nights", keep, make));
    assert_status(night, 0);
    assert_contains(night->out, "against 1 earlier night: nothing is new");
    ck_assert_int_ne(as_user(prefix, test_format("%s vmtest COLDREAD_SCENARIOS=nil", make))->status,
                     0);
}

static void assert_serves_meson(const char *prefix)
{
    test_write("home/project/irq.yaml", "requires: [irq_pressure]\ncgroups: {a: {}}\n");
    test_write("home/project/meson.build",
               "project('outside')\n"
               "foreach name : ['brief', 'irq']\n"
               "  test(name, find_program('coldread'), timeout: 500, is_parallel: false,\n"
               "    args: ['run', files(name + '.yaml'), '-k', files('../vmlinuz')])\n"
               "endforeach\n");
    Outcome *meson = as_user(prefix, "meson setup project build && meson test -C build");

    assert_status(meson, 0);
    ck_assert_msg(g_regex_match_simple("brief +OK.*irq +SKIP", meson->out, G_REGEX_DOTALL, 0), "%s",
                  meson->out);
}

static void assert_serves_other_projects(const char *prefix)
{
    test_write("home/project/brief.yaml", "duration: 500ms\n"
                                          "cgroups: {a: {work: [{kind: spin}]}}\n"
                                          "expect: [{cgroup: a, metric: cpu.usage, min: 10%}]\n");
    if (kernel_has_feature(test_kernel("default"), "sched_ext", NULL))
        assert_serves_a_makefile(prefix);
    else
        test_report("coldread.mk was not tried: the default kernel has no sched_ext");
    assert_serves_meson(prefix);
}

TEST(works_from_the_package)
{
    if (!test_keep(g_find_program_in_path("dpkg-shlibdeps")))
        test_skip("dpkg-dev is not installed");
    make_here("deb", test_format("DEB_DIR=%s", test_path(".")), "-s");
    assert_status(run_shell("dpkg-deb -x coldread_*.deb root && cd root && "
                            "dpkg-deb -I ../*.deb md5sums | md5sum --quiet -c"),
                  0);

    char *depends = run_shell("dpkg-deb -f *.deb Depends")->out;
    assert_contains(depends, "libvirt0");
    assert_contains(depends, "qemu-system-x86");
    assert_contains(depends, "| virtiofsd");
    assert_lacks(depends, "-dev");
    ck_assert_str_eq(run_shell("dpkg-deb -c *.deb | grep -v '^.rw.r-.r-. root/root'")->out, "");

    assert_contains(run_shell("dpkg-deb -I *.deb postinst")->out, "libvirt-qemu");

    give_user_a_kernel("default");
    assert_runs_the_main_job("root/usr", "-k vmlinuz");
    assert_serves_other_projects("root/usr");
}

SLOW_TEST(works_from_a_clone_that_is_gone)
{
    if (run_program("git", "-C", test_source_path("."), "rev-parse", "HEAD")->status != 0)
        test_skip("the source is not a git repository");
    assert_status(
        run_program("git", "clone", "-q", test_format("file://%s", test_source_path(".")), "clone"),
        0);
    assert_status(run_shell("make -C clone install PREFIX=\"$PWD/prefix\" && rm -rf clone"), 0);

    /* With no -k, the user's empty cache is filled from the mirror. */
    assert_runs_the_main_job("prefix", "");
    give_user_a_kernel("default");
    assert_serves_other_projects("prefix");
}

/* The user owns nothing in /usr. `small` has virtiofs built in, so its image is enough. */
SLOW_TEST(an_ordinary_user_has_the_hosts_userland)
{
    assert_status(run_program(test_source_path("runner/dist/install.sh"), test_build_path("."),
                              test_path("my prefix")),
                  0);
    assert_status(run_shell("mkdir home"), 0);
    give_user_a_kernel("small");
    Outcome *run = as_user("my prefix", "coldread exec -k vmlinuz --share-via virtiofs -- "
                                        "'python3 -c \"print(6 * 7)\" && echo >>/usr/bin/env'");
    assert_status(run, 0);
    ck_assert_str_eq(run->out, "42\n");
}

static char *complete(const char *line)
{
    test_write("complete", "source stage*/opt/x/share/bash-completion/completions/coldread\n"
                           "COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDBREAKS=' =:'\n"
                           "_coldread stage*/opt/x/bin/coldread\n"
                           "echo -n \"${COMPREPLY[*]}\"\n");
    return run_program("bash", "complete", line)->out;
}

TEST(installs_a_manual_and_completion_and_uninstalls)
{
    char *destination = test_format("DESTDIR=%s", test_path("stage 'area'"));
    make_here("install", destination, "PREFIX=/opt/x");

    char *page = test_read("stage 'area'/opt/x/share/man/man1/coldread.1");
    assert_contains(page, ".SS run\n");
    assert_contains(page, "\\-\\-verify");
    assert_contains(page, ".SS kernel build\n");
    assert_lacks(page, "@VERSION@");

    ck_assert_str_eq(complete("coldread ker"), "kernel");
    ck_assert_str_eq(complete("coldread kernel b"), "build");
    ck_assert_str_eq(complete("coldread kernel build . --na"), "--name");
    ck_assert_str_eq(complete("coldread kernel build . --config l"), "lockdep");
    ck_assert_str_eq(complete("coldread run noisy"), "noisy-neighbour");
    ck_assert_str_eq(complete("coldread run --reader=p"), "peek");
    assert_contains(complete("coldread run -k debian:7"), "7.3");
    assert_lacks(complete("coldread run -k debian:7"), "debian");

    /* As from a shell that leaves the tilde alone. */
    make_here("uninstall", test_format("HOME=%s", test_path("stage 'area'")), "PREFIX=~/opt/x");
    ck_assert_str_eq(run_shell("find stage* -type f")->out, "");
}
