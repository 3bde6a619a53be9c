#include "tests/support/live.h"

#include "runner/monitors/table.h"

typedef struct {
    RunOptions options;
    Ui ui;
} Setup;

Machine *live_boot(const char *kernel)
{
    g_autoptr(GError) error = NULL;
    Ui *ui = test_keep(g_new0(Ui, 1));
    ui->quiet = TRUE;
    Machine *machine = machine_new(test_kernel(kernel), &(MachineOptions){0}, ui);
    machine_lend(machine, &(MachineBorrower){.console_log = fopen(test_path("console.log"), "we")});
    VmShape shape = {.nodes = 1, .llcs = 1, .cores = 2, .threads = 1, .memory_bytes = 512 << 20};
    ck_assert_msg(machine_boot(machine, &(BootSpec){.shape = &shape}, &error), "%s",
                  error ? error->message : "");
    return machine;
}

static void assert_going(const Run *run)
{
    ck_assert_msg(!run_view(run)->status->over, "the run is over: %s",
                  run_view(run)->status->reasons->len
                      ? ((Reason *)run_view(run)->status->reasons->pdata[0])->text
                      : "its time is up");
}

Run *live_start(const char *kernel, const char *yaml)
{
    g_autoptr(GError) error = NULL;
    Setup *setup = test_keep(g_new0(Setup, 1));
    setup->ui.quiet = TRUE;
    setup->options.ignore_duration = TRUE;
    setup->options.machine.hang_timeout_us = 120 * G_USEC_PER_SEC;
    Scenario *scenario = test_keep(scenario_parse("live", yaml, NULL, &error));
    assert_no_error(error);
    RunSpec spec = {.scenario = scenario,
                    .options = &setup->options,
                    .monitors = all_monitors,
                    .folder = test_path("live")};
    Run *run = run_new(&spec, machine_new(test_kernel(kernel), &setup->options.machine, &setup->ui),
                       &error);
    assert_no_error(error);
    run_start(run);
    assert_going(run);
    return run;
}

void live_advance(Run *run, guint64 us)
{
    guint64 until_us = run_view(run)->ledger->now_us + us;
    while (run_view(run)->ledger->now_us < until_us && run_turn(run, until_us, NULL, 0))
        ;
    run_hold(run);
    assert_going(run);
}

char *live_shell(Run *run, const char *script)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    run_release(run);
    SpawnSpec spec = {.argv = (const char *const[]){AGENT_SHELL, script, NULL}};
    int status = agent_run(run_view(run)->agent, &spec, out, out, &error);
    assert_no_error(error);
    ck_assert_msg(status == 0, "the script gave %d: %.1000s", status, out->str);
    return test_format("%s", out->str);
}

void live_free(LiveRun *run)
{
    Machine *machine = run_machine(run);
    run_free(run);
    machine_free(machine);
}
