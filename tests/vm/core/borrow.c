#include "tests/support/live.h"

TEST(a_machine_outlives_the_run_that_borrowed_it)
{
    Run *run = live_start("default",
                          "cgroups: {a: {work: [{run: 'while :; do echo x; sleep .05; done'}]}}");
    g_autoptr(Machine) machine = run_machine(run);
    live_advance(run, 200000);
    run_free(run);
    const char *log = test_read("live/console.log");

    /* The command still prints, and the kernel reports a fault, with no run to be told of either.
     */
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    const char *script =
        "echo '<2>BUG: later' >/dev/kmsg; sleep .5; cat /sys/fs/cgroup/workload/a/cgroup.events";
    SpawnSpec spec = {.argv = (const char *const[]){AGENT_SHELL, script, NULL}};
    ck_assert(machine_resume(machine, &error));
    ck_assert_int_eq(agent_run(machine_agent(machine), &spec, out, out, &error), 0);
    assert_contains(out->str, "populated 1");
    ck_assert(machine_freeze(machine, &error));
    ck_assert_str_eq(test_read("live/console.log"), log);
}
