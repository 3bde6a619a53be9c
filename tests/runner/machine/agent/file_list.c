#include "runner/machine/agent/files/file_list.h"
#include "runner/base/error.h"
#include "runner/machine/agent/files/elf_needs.h"
#include "runner/machine/agent/files/libraries.h"
#include "runner/machine/agent/payload.h"
#include "tests/support/process.h"

#include <sys/stat.h>
#include <unistd.h>

/* A line for each item: its path in the guest, and a link's target. */
static char *describe(const FileList *files)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < files->items->len; i++) {
        const ListedFile *item = files->items->pdata[i];
        g_string_append_printf(text, "%s%s%s\n", item->guest_path,
                               S_ISLNK(item->mode) ? " -> " : "",
                               S_ISLNK(item->mode) ? item->source : "");
    }
    g_string_replace(text, test_path(""), "HERE", 0);
    return test_keep(g_string_free(text, FALSE));
}

static char *needs_of(const char *program)
{
    g_autoptr(FileList) files = file_list_new(NULL);
    g_autoptr(GError) error = NULL;
    gboolean added = file_list_add_program(files, test_path(program), &error);
    ck_assert_msg(added, "%s", error ? error->message : "");
    return describe(files);
}

static char *complaint_about(const char *program)
{
    g_autoptr(GError) error = NULL;
    ck_assert(!payload_check_program(NULL, program, NULL, &error));
    ck_assert(error_is_usage(error));
    return test_format("%s", error->message);
}

/* bin/program needs lib/libouter.so.1, a link, which needs lib/libinner.so. */
static void build_program(const char *link_options)
{
    test_write("inner.c", "int inner(void) { return 0; }");
    test_write("outer.c", "int inner(void); int outer(void) { return inner(); }");
    test_write("main.c", "int outer(void); int main(void) { return outer(); }");
    assert_status(
        run_shell(
            "mkdir bin lib && cc -shared -o lib/libinner.so inner.c &&"
            "cc -shared -o lib/libouter.so.1.2 -Wl,-soname,libouter.so.1 outer.c -Llib -linner"
            "&& ln -s libouter.so.1.2 lib/libouter.so.1 &&"
            "cc -o bin/program main.c lib/libouter.so.1 -Wl,-rpath-link,lib %s",
            link_options),
        0);
}

TEST(an_rpath_serves_the_libraries_too)
{
    build_program("-Wl,--disable-new-dtags,-rpath,'$ORIGIN/../lib' && ln -s bin/program alias");
    char *needs = needs_of("alias");
    assert_contains(needs, "/alias -> bin/program\n");
    assert_contains(needs, "/lib/libouter.so.1 -> libouter.so.1.2\n");
    assert_contains(needs, "/lib/libouter.so.1.2\n");
    assert_contains(needs, "/lib/libinner.so\n");
    assert_contains(needs, "/libc.so.6\n");
    assert_contains(needs, "/ld-");
}

TEST(a_runpath_serves_only_its_own_file)
{
    build_program("-Wl,--enable-new-dtags,-rpath,'$ORIGIN/../lib'");
    assert_contains(complaint_about("bin/program"), "libouter.so.1 needs the library libinner.so");

    g_setenv("LD_LIBRARY_PATH", test_path("lib"), TRUE);
    assert_contains(needs_of("bin/program"), "/libinner.so -> HERE");
}

TEST(the_environment_comes_before_a_runpath)
{
    build_program("-Wl,--enable-new-dtags,-rpath,'$ORIGIN/../lib' && cp -a lib newer");
    g_setenv("LD_LIBRARY_PATH", test_path("newer"), TRUE);
    char *needs = needs_of("bin/program");
    assert_contains(needs, "newer/libouter.so.1.2\n");
    assert_lacks(needs, "lib/libouter.so.1.2\n");
}

TEST(a_script_brings_its_interpreter)
{
    chmod(test_write("script", "#! /usr/bin/env -S perl -w\n"), 0755);
    char *needs = needs_of("script");
    assert_contains(needs, "bin/env\n");
    assert_contains(needs, "bin/perl\n");
}

TEST(what_is_wrong_with_a_program_is_named)
{
    test_write("plain", "#!/bin/sh\n");
    chmod(test_write("orphan", "#!/no/such/shell\n"), 0755);
    chmod(test_write("dos", "#!/bin/sh\r\necho\r\n"), 0755);
    assert_contains(complaint_about("./missing"), "No such file");
    assert_contains(complaint_about("no-such-program"), "no program \"no-such-program\" in PATH");
    assert_contains(complaint_about("./plain"), "not executable");
    assert_contains(complaint_about("./orphan"), "/no/such/shell");
    assert_contains(complaint_about("./dos"), "carriage return");
    assert_contains(complaint_about("/usr/"), "is a folder");
}

TEST(busybox_stands_in_for_what_the_host_lacks)
{
    g_setenv("PATH", test_path("nothing"), TRUE);
    ck_assert(payload_check_program(NULL, "sleep", NULL, NULL));
}

TEST(a_folder_comes_whole)
{
    test_write("data/deep/file", "x");
    assert_status(run_shell("cd data && mkdir empty && mkfifo pipe && ln -s .. loop"), 0);
    g_autoptr(FileList) files = file_list_new(NULL);
    ck_assert(file_list_add_path(files, test_path("data"), "/opt/x", NULL));
    char *items = describe(files);
    assert_contains(items, "/opt/x/deep/file\n");
    assert_contains(items, "/opt/x/empty\n");
    assert_contains(items, "/opt/x/loop -> ..\n");
    assert_lacks(items, "pipe\n");

    ck_assert(!payload_check_path("data/pipe", NULL, NULL));
    ck_assert(!payload_check_path("/proc/self/status", NULL, NULL));
    ck_assert(!payload_check_path("/", NULL, NULL));
}

TEST(reads_the_loaders_configuration)
{
    test_write("conf.d/a.conf", "# a comment\n/opt/a  # another\ninclude ../ld.so.conf.none\n");
    char *conf = test_write("ld.so.conf", "include conf.d/*.conf\r\n/opt/b\r\n");
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    libraries_add_system_folders(folders, conf);
    ck_assert_str_eq(folders->pdata[0], "/opt/a");
    ck_assert_str_eq(folders->pdata[1], "/opt/b");
}

TEST(a_truncated_program_is_read_safely)
{
    g_autofree char *bytes = NULL;
    gsize size;
    ck_assert(g_file_get_contents("/usr/bin/env", &bytes, &size, NULL));
    ck_assert(g_file_set_contents("cut", bytes, (gssize)size, NULL));
    guint with_libraries = 0;
    for (gsize kept = size; kept > 0; kept = kept * 7 / 8) {
        ck_assert_int_eq(truncate("cut", (off_t)kept), 0);
        g_autoptr(ElfNeeds) needs = elf_needs_read("cut");
        with_libraries += needs && needs->libraries->len > 0;
    }
    assert_between(with_libraries, 1, 10);
}
