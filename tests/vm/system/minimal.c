/* Programs that open libraries as they run, in the guest that has only what was copied in. */
#include "runner/machine/system/c_library.h"
#include "tests/support/process.h"

TEST(a_program_has_glibcs_libraries_and_its_plugins)
{
    test_write("plugin.c",
               "#include <zlib.h>\nconst char *version(void) { return zlibVersion(); }\n");
    test_write("main.c",
               "#include <dlfcn.h>\n#include <pthread.h>\n#include <pwd.h>\n"
               "#include <stdio.h>\n"
               "int main(void) {\n"
               "    puts(dlopen(\"plugins/plugin\", RTLD_NOW) ? \"loaded\" : dlerror());\n"
               "    puts(getpwuid(0)->pw_name);\n"
               "    pthread_exit(0);\n"
               "}\n");
    assert_status(run_shell("mkdir plugins && cc -shared -fPIC -o plugins/plugin plugin.c -lz && "
                            "chmod 644 plugins/plugin && cc -o main main.c -pthread -ldl"),
                  0);
    Outcome *outcome =
        coldread("exec", "--userland", "minimal", "--include", "plugins", "--", "./main");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "loaded\nroot\n");
}

/* The guest has the host's C library from its start, so a saved VM must not outlive that file. */
TEST(the_digest_of_the_c_library_follows_its_contents)
{
    char *library = g_strchomp(run_shell("ldd /bin/sh | awk '/libc.so/ { print $3 }'")->out);
    if (!*library)
        test_skip("the host's shell does not use a shared glibc");
    assert_status(run_shell("mkdir lib && cp '%s' lib/libc.so.6", library), 0);
    g_setenv("LD_LIBRARY_PATH", test_path("lib"), TRUE);
    g_autoptr(FileList) before = c_library_find();
    DigestText first = c_library_digest(before);
    assert_status(run_shell("cp lib/libc.so.6 copy && mv copy lib/libc.so.6"), 0);
    g_autoptr(FileList) copied = c_library_find();
    ck_assert_str_eq(c_library_digest(copied).digits, first.digits);
    assert_status(run_shell("echo >>lib/libc.so.6"), 0);
    g_autoptr(FileList) changed = c_library_find();
    ck_assert_str_ne(c_library_digest(changed).digits, first.digits);
}

TEST(the_c_library_is_there_before_anything_is_copied_in)
{
    Outcome *outcome =
        coldread("exec", "--userland", "minimal", "--", "find / -xdev -name 'libc.so*'");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "libc.so");
}
