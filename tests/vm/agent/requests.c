/* The agent's requests, made directly. Each boot serves several checks. */
#include "tests/vm/agent/guest.h"

#include <errno.h>
#include <signal.h>

#define TOP AGENT_CGROUP_MOUNT "/top"

static void check_greeting(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    AgentHello hello;
    assert_done(agent_hello(machine_agent(machine), &hello, &error));
    ck_assert_str_eq(hello.release, machine_kernel(machine)->release);
    ck_assert_str_eq(test_format("%u", hello.hz),
                     kernel_config_value(machine_kernel(machine), "HZ"));
    ck_assert_str_eq(hello.text_symbol, "_text");
    assert_contains(guest_shell(machine, "grep -m 1 ' _text$' /proc/kallsyms"),
                    test_format("%" G_GINT64_MODIFIER "x", hello.text.value));
    assert_contains(guest_shell(machine, "grep 'Kernel code' /proc/iomem"),
                    test_format("%" G_GINT64_MODIFIER "x-", hello.text_phys.value));
    double host_s = (double)g_get_real_time() / G_USEC_PER_SEC;
    assert_between(g_ascii_strtod(guest_shell(machine, "date +%%s"), NULL), host_s - 60,
                   host_s + 60);
    ck_assert_str_eq(guest_shell(machine, "cut -d ' ' -f 40,41 /proc/1/stat /proc/self/stat"),
                     "99 1\n0 0\n");
    ck_assert_str_eq(guest_shell(machine, "ls /dev/vda; ls /proc/self/fd"),
                     "/dev/vda\n0\n1\n2\n3\n");
}

static void check_files(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = g_bytes_new_take(g_strnfill(300000, 'x'), 300000);
    assert_done(agent_put(machine_agent(machine), "/new/folder/file", 0644, content, &error));
    g_autoptr(GBytes) back = agent_read(machine_agent(machine), "/new/folder/file", 300000, &error);
    assert_done(back && g_bytes_equal(back, content));
    ck_assert_ptr_null(agent_read(machine_agent(machine), "/dev/zero", 1 << 20, NULL));
    ck_assert_int_eq(agent_errno(machine_agent(machine)), EFBIG);

    assert_done(agent_put(machine_agent(machine), "/usr/bin/tac", 0644, content, &error));
    ck_assert_str_eq(guest_shell(machine, "stat -c %%F /bin/tac"), "regular file\n");

    ck_assert(!agent_write(machine_agent(machine), AGENT_CGROUP_MOUNT "/cgroup.max.depth", "lots",
                           &error));
    assert_contains(error->message,
                    "\"lots\" to /sys/fs/cgroup/cgroup.max.depth: Invalid argument");
}

static void check_statuses(Machine *machine)
{
    Watched *failing =
        guest_spawn(machine, (SpawnSpec){SHELL("echo $A; pwd >&2; exit 3"),
                                         (const char *[]){"A=b c", NULL}, "/made/up"});
    Watched *missing = guest_spawn(machine, (SpawnSpec){(const char *[]){"nothing", NULL}});
    Watched *typed = guest_spawn(machine, (SpawnSpec){SHELL("wc -c"), .pty = TRUE});
    agent_send_input(machine_agent(machine), typed->id, "no newline", strlen("no newline"));
    agent_end_input(machine_agent(machine), typed->id);
    guest_await_end(machine, failing);
    guest_await_end(machine, missing);
    guest_await_end(machine, typed);
    ck_assert(failing->end.status == 3 && !failing->end.stopped);
    ck_assert_str_eq(failing->out->str, "b c\n");
    ck_assert_str_eq(failing->err->str, "/made/up\n");
    ck_assert_int_eq(missing->end.status, 127);
    ck_assert_str_eq(typed->out->str, "no newline10\r\n");
}

TEST_EACH(greets_and_serves, "debian:6.1", "debian:7.3")
{
    g_autoptr(Machine) machine = live_boot(param);
    check_greeting(machine);
    check_files(machine);
    check_statuses(machine);
}

static void check_gate_and_grace(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    const char *script =
        "trap 'echo term; exit 5' TERM; cat /proc/self/cgroup; while :; do sleep 1; done";
    Watched *held =
        guest_spawn(machine, (SpawnSpec){SHELL(script), .cgroup = TOP "/a", .held = TRUE});
    ck_assert_str_eq(guest_shell(machine, "sleep 0.3; wc -l <" TOP "/a/cgroup.procs"), "1\n");
    ck_assert_uint_eq(held->out->len, 0);
    assert_done(agent_release(machine_agent(machine), &error));
    guest_await_output(machine, held, "0::/top/a\n");
    assert_done(agent_stop(machine_agent(machine), held->id, PATIENCE_US, &error));
    guest_await_end(machine, held);
    ck_assert_str_eq(held->out->str, "0::/top/a\nterm\n");
    ck_assert(held->end.stopped && held->end.status == 5);
    assert_done(agent_kill_cgroup(machine_agent(machine), TOP, PATIENCE_US, &error));
}

static void check_lifetime(Machine *machine)
{
    const char *argv[] = {"sleep", "999", NULL};
    Watched *brief = guest_spawn(machine, (SpawnSpec){argv, .lifetime_us = 100000});
    guest_await_end(machine, brief);
    ck_assert(brief->end.stopped && brief->end.signal == SIGTERM);
}

static void check_descendants(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_append_vals(cpus, &(guint){1}, 1);
    Watched *daemon =
        guest_spawn(machine, (SpawnSpec){SHELL("(setsid sleep 999 &); echo ready; exec sleep 999"),
                                         .cgroup = TOP "/a"});
    guest_await_output(machine, daemon, "ready");

    assert_done(agent_move(machine_agent(machine), daemon->id, NULL, TOP "/b", &error));
    assert_done(agent_set_affinity(machine_agent(machine), daemon->id, NULL, cpus, &error));
    ck_assert_str_eq(guest_shell(machine, "for p in $(cat " TOP "/b/cgroup.procs); do "
                                          "grep Cpus_allowed_list /proc/$p/status | cut -f2; done"),
                     "1\n1\n");
    assert_done(agent_move(machine_agent(machine), 0, TOP "/b", TOP "/a", &error));
    ck_assert_str_eq(guest_shell(machine, "wc -l <" TOP "/a/cgroup.procs"), "2\n");

    assert_done(agent_stop(machine_agent(machine), daemon->id, 0, &error));
    guest_await_end(machine, daemon);
    ck_assert(daemon->end.stopped && daemon->end.signal == SIGKILL);
    guest_shell(machine, "while grep -q 'populated 1' " TOP "/cgroup.events; do sleep 0.1; done");
}

static void check_emptying(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    Watched *gone =
        guest_spawn(machine, (SpawnSpec){SHELL("setsid sleep 999 &"), .cgroup = TOP "/b"});
    Watched *work = guest_spawn(
        machine, (SpawnSpec){.kind = work_kind_find("fork"), .count = 2, .cgroup = TOP "/a"});
    guest_await_end(machine, gone);
    assert_done(agent_write(machine_agent(machine), TOP "/a/cgroup.freeze", "1", &error));
    assert_done(agent_kill_cgroup(machine_agent(machine), TOP, PATIENCE_US, &error));
    ck_assert(work->ended && work->end.stopped);
    guest_shell(machine, "rmdir " TOP "/a");

    Watched *after = guest_spawn(machine, (SpawnSpec){SHELL("true"), .cgroup = TOP "/b"});
    guest_await_end(machine, after);
    ck_assert_int_eq(after->end.status, 0);
}

static void check_refusals(Machine *machine)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_append_vals(cpus, &(guint){9}, 1);
    SpawnSpec spec = {.kind = work_kind_find("spin"), .cgroup = TOP "/b", .affinity = cpus};
    ck_assert(!agent_spawn(machine_agent(machine), &spec, &error));
    assert_contains(error->message, "cannot set the affinity");
    spec.cgroup = TOP "/none";
    ck_assert(!agent_spawn(machine_agent(machine), &spec, NULL));
    ck_assert_int_eq(agent_errno(machine_agent(machine)), ENOENT);
}

static void check_terminal(Machine *machine)
{
    Watched *shell = guest_spawn(
        machine, (SpawnSpec){(const char *[]){"sh", NULL}, .pty = TRUE, .rows = 24, .columns = 80});
    static const char *const talk[][2] = {
        {"stty size\n", "24 80"},
        {"sh -c 'echo $((6 * 7)); exec sleep 999'\n", "42"},
        {"\003", "^C"},
        {"stty size; exit 7\n", "50 132"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(talk); i++) {
        agent_send_input(machine_agent(machine), shell->id, talk[i][0], strlen(talk[i][0]));
        guest_await_output(machine, shell, talk[i][1]);
        agent_resize(machine_agent(machine), shell->id, 50, 132);
    }
    guest_await_end(machine, shell);
    ck_assert_int_eq(shell->end.status, 7);
}

TEST(controls_processes)
{
    g_autoptr(Machine) machine = live_boot("default");
    guest_shell(machine, "mkdir -p " TOP "/a " TOP "/b");
    check_gate_and_grace(machine);
    check_lifetime(machine);
    check_descendants(machine);
    check_emptying(machine);
    check_refusals(machine);
    check_terminal(machine);
}

TEST(streams_arrive_whole_and_wait_for_a_slow_reader)
{
    enum { TOTAL_BYTES = 32 << 20 };
    g_autoptr(Machine) machine = live_boot("default");
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree guint32 *words = g_malloc(TOTAL_BYTES);
    for (size_t i = 0; i < TOTAL_BYTES / sizeof *words; i++)
        words[i] = g_rand_int(random);

    Watched *cat = guest_spawn(machine, (SpawnSpec){SHELL("cat"), .input = SPAWN_INPUT_STREAM});
    agent_pause_output(machine_agent(machine), cat->id, TRUE);
    gint64 started_us = g_get_monotonic_time();
    for (size_t sent = 0, turns = 0; sent < TOTAL_BYTES; turns++) {
        size_t size = MIN(agent_input_room(machine_agent(machine), cat->id), TOTAL_BYTES - sent);
        agent_send_input(machine_agent(machine), cat->id, (char *)words + sent, size);
        sent += size;
        guest_turn(machine);
        if (turns == 15) {
            ck_assert(cat->out->len == 0 && sent < 2 * PROTOCOL_INPUT_WINDOW);
            agent_pause_output(machine_agent(machine), cat->id, FALSE);
            started_us = g_get_monotonic_time();
        }
    }
    agent_end_input(machine_agent(machine), cat->id);
    guest_await_end(machine, cat);
    test_report("%.0f MB/s each way", TOTAL_BYTES / (double)(g_get_monotonic_time() - started_us));
    ck_assert_uint_eq(cat->out->len, TOTAL_BYTES);
    ck_assert(memcmp(cat->out->str, words, TOTAL_BYTES) == 0);
}

SLOW_TEST(makes_ten_thousand_cgroups_in_one_batch)
{
    g_autoptr(Machine) machine = live_boot("default");
    g_autoptr(GError) error = NULL;
    g_autoptr(AgentBatch) batch = agent_batch_new();
    for (int i = 0; i < 10000; i++)
        agent_batch_mkdir(batch, test_format(TOP "/%d", i));
    guint stat = agent_batch_read(batch, TOP "/cgroup.stat");
    gint64 started_us = g_get_monotonic_time();
    assert_done(agent_batch_run(machine_agent(machine), batch, NULL, &error));
    test_report("%.1f s", (double)(g_get_monotonic_time() - started_us) / G_USEC_PER_SEC);
    assert_contains(agent_batch_text(batch, stat), "nr_descendants 10000\n");
}

SLOW_TEST(init_says_why_it_cannot_start)
{
    Outcome *run = run_scenario("kernel_args: initcall_blacklist=virtio_console_init\n"
                                "cgroups: {a: {work: [{kind: spin}]}}\n");
    assert_verdict(run, "broken");
    assert_reason(run, "CONFIG_VIRTIO_CONSOLE");
}
