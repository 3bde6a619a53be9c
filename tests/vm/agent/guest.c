#include "tests/vm/agent/guest.h"

#include "runner/base/text.h"
#include "runner/monitors/table.h"
#include "runner/run/private.h"

char *guest_shell(Machine *machine, const char *format, ...)
{
    g_autofree char *command = TEXT_FORMAT_REST(format);
    g_autoptr(GError) error = NULL;
    GString *output = test_keep(g_string_new(NULL));
    int status =
        agent_run(machine_agent(machine), &(SpawnSpec){SHELL(command)}, output, output, &error);
    assert_no_error(error);
    ck_assert_msg(status == 0, "%s gave %d: %s", command, status, output->str);
    return output->str;
}

static void keep_output(G_GNUC_UNUSED guint32 spawn, int stream, const void *bytes, size_t size,
                        void *data)
{
    Watched *watched = data;
    g_string_append_len(stream == 1 ? watched->out : watched->err, bytes, (gssize)size);
}

static void keep_end(G_GNUC_UNUSED guint32 spawn, const SpawnExit *end, void *data)
{
    Watched *watched = data;
    watched->ended = TRUE;
    watched->end = *end;
    watched->end.problem = g_intern_string(end->problem);
}

Watched *guest_spawn(Machine *machine, SpawnSpec spec)
{
    g_autoptr(GError) error = NULL;
    Watched *watched = test_keep(g_new(Watched, 1));
    *watched = (Watched){.out = g_string_new(NULL), .err = g_string_new(NULL)};
    spec.on_output = keep_output;
    spec.on_exit = keep_end;
    spec.data = watched;
    assert_done(watched->id = agent_spawn(machine_agent(machine), &spec, &error));
    return watched;
}

void guest_turn(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    GPollFD link = {agent_fd(machine_agent(machine)), agent_events(machine_agent(machine))};
    assert_done(machine_poll(machine, &link, 1, 50000, &error) &&
                agent_pump(machine_agent(machine), &error));
}

void guest_await_output(Machine *machine, const Watched *watched, const char *text)
{
    gint64 deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (!strstr(watched->out->str, text) && !watched->ended &&
           g_get_monotonic_time() < deadline_us)
        guest_turn(machine);
    assert_contains(watched->out->str, text);
}

void guest_await_end(Machine *machine, const Watched *watched)
{
    gint64 deadline_us = g_get_monotonic_time() + PATIENCE_US;
    while (!watched->ended && g_get_monotonic_time() < deadline_us)
        guest_turn(machine);
    ck_assert(watched->ended);
}

static gboolean has_running_command(const Run *run)
{
    gboolean running = FALSE;
    for (guint i = 0; i < run_view(run)->scenario->work->len; i++) {
        const Work *work = run_view(run)->scenario->work->pdata[i];
        g_autoptr(GArray) spawns = work_spawns(run->workload, work);
        running |= !work->kind && spawns->len > 0;
    }
    return running;
}

Outcome *run_until_commands_end(const char *yaml)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_parse("patient", yaml, NULL, &error);
    assert_no_error(error);
    const Kernel *kernel = test_kernel("default");
    Outcome *outcome = test_keep(g_new(Outcome, 1));
    *outcome = (Outcome){.out = test_keep(g_strdup("")), .folder = test_path("results")};
    RunOptions options = {.ignore_duration = TRUE};
    Ui ui = {.quiet = TRUE};
    g_autoptr(Machine) machine = machine_new(kernel, &options.machine, &ui);
    RunSpec spec = {.scenario = scenario,
                    .options = &options,
                    .monitors = all_monitors,
                    .folder = outcome->folder};
    g_autoptr(Run) run = run_new(&spec, machine, &error);
    assert_no_error(error);

    gboolean going = run_start(run);
    while (going &&
           (run_view(run)->ledger->now_us < scenario->duration_us || has_running_command(run)))
        going = run_turn(run, RUN_NO_LIMIT, NULL, 0);
    run_conclude(run);
    outcome->status = verdict_exit_code(run_finish(run));
    outcome->result = json_load("results/result.json");
    outcome->err = outcome_reasons(outcome);
    return outcome;
}
