#include "tests/support/process.h"

/* Runs the command that coldread printed, with @more after it. The guest calls sync() over and
 * over, and is frozen ten times a second whenever gdb is away. */
static Outcome *attach(const char *kernel, const char *more)
{
    return run_shell(
        "mkfifo err; \"$COLDREAD\" exec -k %s --gdb --cgroup web -- "
        "'while sleep 0.2; do sync; done' 2>err </dev/null & exec 3<err; "
        "while read -r line <&3; do case $line in *'attach with: '*) break;; esac; done; "
        "eval \"timeout 120 ${line#*attach with: }\" -nx -batch %s; "
        "status=$?; kill $!; wait; exit $status",
        kernel, more);
}

SLOW_TEST(breaks_in_the_built_kernel_with_its_types)
{
    Outcome *outcome = attach("small", "\"-ex 'break ksys_sync' -ex continue -ex 'shell sleep 1' "
                                       "-ex 'maint flush register-cache' -ex backtrace "
                                       "-ex 'print init_task.comm'\"");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "#0  ksys_sync () at ");
    assert_contains(outcome->out, "\"swapper/0");
}

SLOW_TEST(breaks_in_a_stock_kernel_by_its_kallsyms)
{
    Outcome *outcome = attach("debian:6.18", "\"-ex 'break ksys_sync' -ex continue "
                                             "-ex 'x/s &linux_banner'\"");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "in ksys_sync ()");
    assert_contains(outcome->out, "Linux version 6.18");
}
