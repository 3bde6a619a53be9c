/* Programs that open libraries as they run, in the guest that has only what was copied in. */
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
