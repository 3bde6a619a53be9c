#include "runner/machine/layout/layout.h"
#include "runner/machine/share/public_copy.h"
#include "tests/support/process.h"

#include <glib/gstdio.h>

static Layout *try_layout(const char *keys, GError **error)
{
    g_autoptr(Scenario) scenario =
        scenario_parse("test", test_format("cgroups: {a: {}}\n%s", keys), NULL, error);
    return scenario ? test_keep(layout_new(scenario, NULL, error)) : NULL;
}

static Layout *layout_of(const char *keys)
{
    g_autoptr(GError) error = NULL;
    Layout *layout = try_layout(keys, &error);
    assert_no_error(error);
    return layout;
}

static void assert_refused(const char *keys, const char *words)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(try_layout(keys, &error));
    assert_contains(error->message, words);
}

static gboolean shows(const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    ck_assert_int_eq(g_chdir(folder), 0);
    const Layout *layout = layout_of("userland: host");
    return layout->exports->len > layout->system_count && layout_export_at(layout, real);
}

TEST(the_working_directory_is_shown_unless_it_holds_the_home_or_the_system)
{
    const char *top = test_path("."), *project = test_path("users/me/project");
    test_write("users/me/project/file", "");
    g_setenv("HOME", test_path("users/me"), TRUE);
    ck_assert(shows(project));
    ck_assert(!shows(g_getenv("HOME")));
    ck_assert(!shows(top));
    ck_assert(!shows("/"));
    ck_assert(!shows("/proc/sys"));
    /* The filtered copy of it must stay on top. */
    ck_assert(!shows("/etc"));
    ck_assert(layout_export_at(layout_of("userland: host"), "/etc/passwd")->public_only);
    ck_assert_ptr_null(layout_export_at(layout_of("userland: host"), "/var/log"));
    ck_assert_uint_eq(layout_of("")->exports->len, 0);
}

TEST(a_share_in_another_is_mounted_after_it)
{
    assert_status(run_shell("mkdir outer inner"), 0);
    const Layout *layout =
        layout_of("shares: [{from: inner, to: /a/b, writable: true}, {from: outer, to: /a}]");
    ck_assert_str_eq(test_keep(layout_host_path(layout, "/a/b/c")), test_path("inner/c"));
    ck_assert_str_eq(test_keep(layout_host_path(layout, "/a/bc")), test_path("outer/bc"));
    ck_assert_ptr_null(layout_host_path(layout, "/ab"));
}

TEST(mistakes_are_named_before_a_boot)
{
    assert_status(run_shell("mkdir a b && touch file"), 0);
    assert_refused("shares: [gone]", "test:2:10: cannot share");
    assert_refused("shares: [gone]", "there is no such folder");
    assert_refused("shares: [file]", "it is not a folder");
    assert_refused("shares: [{from: a, to: here}]", "must be absolute");
    assert_refused("shares: [{from: a, to: /proc}]", "needs its own /proc");
    assert_refused("shares: [{from: a, writeable: true}]", "writable");
    assert_refused("shares: [{from: a, to: /x}, {from: b, to: /x/}]", "two shares are to be at /x");
    assert_refused("shares: [a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a]", "at most 16");
    assert_refused("shares: [{from: a, to: /x}]\ninclude: [{from: file, to: /x/f}]",
                   "lies in the share /x");
    assert_refused("userland: hots", "there is no folder \"hots\"");
    assert_refused("userland: a", "no root file system");
}

TEST(a_version_managers_shim_is_passed_over_unless_it_is_shared)
{
    assert_status(run_shell("mkdir -p env/shims && cp /bin/true env/shims/ls"), 0);
    g_setenv("PATH", test_format("%s:/bin", test_path("env/shims")), TRUE);
    ck_assert_str_eq(test_keep(layout_find_on_host(NULL, "ls")), "/bin/ls");
    ck_assert_str_eq(test_keep(layout_find_on_host(layout_of("shares: [env]"), "ls")),
                     test_path("env/shims/ls"));
}

TEST(links_in_another_root_stay_in_it)
{
    assert_status(run_shell("mkdir -p root/bin root/opt && touch root/opt/real && cd root/bin && "
                            "ln -s /opt/real mine && ln -s /usr/bin/env hosts"),
                  0);
    const Layout *layout = layout_of("userland: root");
    ck_assert_str_eq(test_keep(layout_find_in_root(layout, "mine")), "/bin/mine");
    ck_assert_ptr_null(layout_find_in_root(layout, "hosts"));
}

TEST(a_public_copy_has_only_what_anyone_may_read)
{
    assert_status(
        run_shell("mkdir -p from/open from/closed from/blind to && cd from && "
                  "for f in a secret group open/b closed/c blind/d; do echo $f >$f; done && "
                  "chmod -R a+rX . && chmod 600 secret && chmod 640 group && chmod 4755 a && "
                  "chmod 750 closed && chmod 711 blind && ln -s secret link && mkfifo pipe"),
        0);
    ck_assert(public_copy("from", "to", NULL));
    ck_assert_str_eq(
        run_shell("cd to && find . -mindepth 1 -printf '%%P %%y %%m\\n' | sort && cat open/b")->out,
        "a f 755\nlink l 777\nopen d 755\nopen/b f 644\nopen/b\n");
}
