/* What the minimal guest cannot run is refused before a boot. */
#include "tests/support/process.h"

#include <sys/stat.h>

static Outcome *check_script(const char *text, const char *keys)
{
    chmod(test_write("script", text), 0755);
    test_write("s.yaml", test_format("%s\ncgroups: {a: {work: [{run: [./script]}]}}\n", keys));
    return coldread("check", "s.yaml");
}

static void assert_advice(const Outcome *outcome, int status, const char *language)
{
    assert_status(outcome, status);
    char *text = test_format("%s%s", outcome->out, outcome->err);
    assert_contains(text, test_format("needs %s's library", language));
    assert_contains(text, "`userland: host`");
}

TEST(python_needs_a_userland_or_its_library)
{
    const char *script = "#!/usr/bin/python3\npass\n";
    assert_advice(check_script(script, ""), 2, "Python");
    assert_advice(check_script(script, "include: [., /usr/bin/env]"), 2, "Python");
    assert_status(check_script(script, "userland: host"), 0);
    assert_status(check_script(script, "include: [/usr/lib/python3]"), 0);
    assert_advice(coldread("exec", "--userland", "minimal", "--", "/usr/bin/python3", "-V"), 127,
                  "Python");
}

TEST(perl_needs_one_only_for_its_modules)
{
    assert_advice(check_script("#!/usr/bin/env perl\nuse strict;\n", ""), 2, "Perl");
    assert_status(check_script("#!/usr/bin/perl\nuse v5.10;\n# use nothing\nprint 1;\n", ""), 0);
    assert_status(check_script("#!/bin/sh\nuse python\n", ""), 0);
}
