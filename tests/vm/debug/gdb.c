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
    Outcome *outcome = attach("default", "\"-ex 'break ksys_sync' -ex continue "
                                         "-ex 'x/s &linux_banner'\"");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "in ksys_sync ()");
    assert_contains(outcome->out, "Linux version 6.18");
}

/* The prompt reads the guest where gdb has stopped it, and takes it back when gdb leaves. */
SLOW_TEST(shares_the_guest_with_the_prompt)
{
    test_write("idle.yaml", "cgroups: {web: {work: [{run: 'while sleep 0.2; do sync; done'}]}}\n");
    test_write("say", "echo \"$1\" >&4; read -r reply <&3; printf '%s\\n' \"$reply\" >>out\n");
    Outcome *outcome =
        run_shell("mkfifo commands replies; "
                  "\"$COLDREAD\" debug idle.yaml --cpus 1 --gdb <commands >replies 2>&1 & "
                  "exec 4>commands 3<replies; "
                  "while read -r attach <&3; do case $attach in gdb*) break;; esac; done; "
                  "printf '%%s\\n' 'break ksys_sync' continue >steps; "
                  "eval \"timeout 120 $attach\" -nx -batch -x steps "
                  "\"-ex 'shell sh say \\\"print rq(0).curr->comm\\\" 3<replies 4>commands' "
                  "-ex 'shell sh say step 3<replies 4>commands'\"; "
                  "sh say 'step 300ms'; sh say 'print jiffies'; sleep 0.5; sh say 'print jiffies'; "
                  "exec 4>&-; wait");
    g_auto(GStrv) replies = g_strsplit(test_read("out"), "\n", -1);
    ck_assert_msg(g_strv_length(replies) == 6, "%s%s", outcome->out, outcome->err);
    assert_contains(replies[0], "\"sync\"");
    assert_contains(replies[1], "gdb is attached");
    assert_contains(replies[2], "frozen at");
    ck_assert_str_eq(replies[3], replies[4]);
}
