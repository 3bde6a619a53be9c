#include "tests/support/host.h"
#include "tests/support/process.h"

#include <unistd.h>

/* Laid out as Alpine is, with a real /bin and absolute links. */
TEST(a_root_with_its_own_bin_is_used_before_the_hosts_programs)
{
    test_need_namespaces();
    test_write("root/etc/os-release", "ID=other\n");
    test_write("root/usr/bin/id",
               "#!/bin/sh\necho not the host\\'s; cat /etc/os-release note; uname -s\n");
    test_write("work/note", "in the working directory\n");
    assert_status(
        run_shell("cd root && mkdir bin && chmod +x usr/bin/id && "
                  "cp \"$(command -v busybox)\" bin/busybox && ln -s /bin/busybox bin/sh"),
        0);
    Outcome *outcome =
        run_shell("cd work && \"$COLDREAD\" exec -k debian:6.18 --userland ../root -- id");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "not the host's\nID=other\nin the working directory\nLinux\n");

    outcome =
        coldread("exec", "-k", "debian:6.18", "--userland", "root", "--share-via", "9p", "id");
    assert_status(outcome, 125);
    assert_contains(outcome->err, "cannot show the userland");
}

SLOW_TEST(debian_13_keeps_its_libraries_beside_a_scheduler_from_the_host)
{
    if (geteuid() != 0)
        test_skip("debootstrap needs root");
    Outcome *made = run_shell("debootstrap --foreign --variant=minbase trixie root "
                              "\"$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "
                              "'Label: Debian' | sed -n 1p)\"");
    if (made->status != 0)
        test_skip("Debian 13 cannot be fetched: %s", made->err);
    Outcome *outcome = coldread(
        "exec", "-k", "debian:6.18", "--userland", "root", "--scheduler", "fifo", "--",
        "cut -c1-2 /etc/debian_version; getconf GNU_LIBC_VERSION; cat /sys/kernel/sched_ext/state");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "13\nglibc 2.41\nenabled\n");
}
