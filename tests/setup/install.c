/* .setup/install, on hosts that are only pretended: PATH has stand-ins for their package tools. */
#include "tests/support/process.h"

/* @query knows one package, gcc. */
static Outcome *install_on_host_with(const char *manager, const char *query)
{
    test_write(test_format("bin/%s", manager), "#!/bin/sh\nexit 99\n");
    test_write(test_format("bin/%s", query), "#!/bin/sh\nfor last; do :; done; [ $last = gcc ]\n");
    return run_shell("chmod +x bin/*; for tool in bash dirname sed tr awk sort; do "
                     "ln -s \"$(command -v $tool)\" bin/; done; PATH=$PWD/bin '%s' run",
                     test_source_path(".setup/install"));
}

TEST(names_the_packages_that_dnf_lacks)
{
    Outcome *setup = install_on_host_with("dnf", "rpm");
    assert_status(setup, 0);
    assert_contains(setup->err, "sudo dnf install ");
    assert_contains(setup->err, " glibc-static ");
    assert_contains(setup->err, " libvirt-devel ");
    assert_lacks(setup->err, " gcc ");
    assert_lacks(setup->err, "stress-ng");
}

TEST(names_the_packages_that_pacman_lacks)
{
    Outcome *setup = install_on_host_with("pacman", "pacman");
    assert_status(setup, 0);
    assert_contains(setup->err, "sudo pacman -S --needed ");
    assert_contains(setup->err, " ninja ");
    assert_lacks(setup->err, " gcc ");
    assert_lacks(setup->err, "-dev ");
}

TEST(every_package_has_its_other_names)
{
    Outcome *unmatched =
        run_shell("cd '%s' && comm -3 <(sed 's/#.*//' *.packages | xargs -n 1 | "
                  "sort -u) <(awk 'NF == 3 && !/^#/ { print $1 }' other-names | sort)",
                  test_source_path(".setup"));
    assert_status(unmatched, 0);
    ck_assert_str_eq(unmatched->out, "");
}
