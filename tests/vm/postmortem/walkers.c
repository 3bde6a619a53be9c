/* What the host reads from memory, against what the guest says of itself. */
#include "host/kernel/log.h"
#include "runner/monitors/watch/watch.h"
#include "tests/support/live.h"

#include <string.h>

static const char scenario[] =
    "machine: {cpus: 3}\n"
    "cgroups:\n"
    "  done/a: {work: [{kind: spin, count: 2, for: 300ms}]}\n"
    "  done/b: {work: [{kind: bursty, for: 300ms}]}\n"
    "  done/gone: {work: [{kind: spin}]}\n"
    "  done/capped:\n"
    "    set: {cpu.max: 5000 50000, cpuset.cpus: 0}\n"
    "    work:\n"
    "      - run: cd /sys/fs/cgroup/workload/done/capped;\n"
    "          while grep -q 'throttled_usec 0' cpu.stat; do true; done\n"
    "  parked:\n"
    "    work:\n"
    "      - {run: exec sleep 1000, nice: 7, policy: batch, affinity: '0,2'}\n"
    "      - {run: exec sleep 1000, policy: rr, priority: 12, affinity: 0}\n"
    "      - {run: exec sleep 1000, policy: idle}\n"
    "  ice: {work: [{kind: spin}]}\n"
    "  starved: {work: [{kind: spin, policy: fifo, priority: 8, affinity: 1}]}\n"
    "  slow: {set: {cpuset.cpus: 0}, work: [{kind: spin}]}\n"
    "steps: [{at: 200ms, remove: done/gone, freeze: ice}]\n";

static const Task *task_in(GuestView *guest, const char *cgroup)
{
    const GArray *tasks = guest_view_tasks(guest, NULL);
    for (guint i = tasks->len; i-- > 0;) {
        const Task *task = &g_array_index(tasks, Task, i);
        if (g_strcmp0(guest_view_cgroup_name(guest, task->cgroup), cgroup) == 0)
            return task;
    }
    return NULL;
}

static double latest(Run *run, const char *cgroup, const char *metric)
{
    const Series *series = ledger_series(ledger_find_path(run_view(run)->ledger, cgroup),
                                         ledger_metric(run_view(run)->ledger, metric));
    return series->base + series->value;
}

static double stat_value(const char *stat, const char *key)
{
    assert_contains(stat, key);
    return g_ascii_strtod(strstr(stat, key) + strlen(key), NULL);
}

/* The host reads first, since reading cpu.stat flushes the per-CPU figures. */
static void check_cpu_time(Run *run)
{
    static const char *const cgroups[] = {"done", "done/a", "done/b", "done/capped"};
    live_shell(run, "cd /sys/fs/cgroup/workload/done; "
                    "until grep -q 'populated 0' cgroup.events; do usleep 50000; done; "
                    "echo max > capped/cpu.max");
    live_advance(run, 300000);
    double usage[G_N_ELEMENTS(cgroups)], throttled[G_N_ELEMENTS(cgroups)];
    for (guint i = 0; i < G_N_ELEMENTS(cgroups); i++) {
        usage[i] = latest(run, cgroups[i], "cpu.usage");
        throttled[i] = latest(run, cgroups[i], "cpu.throttled");
    }
    for (guint i = 0; i < G_N_ELEMENTS(cgroups); i++) {
        char *stat =
            live_shell(run, test_format("cat /sys/fs/cgroup/workload/%s/cpu.stat", cgroups[i]));
        ck_assert_double_gt(usage[i], 0);
        ck_assert_double_eq(usage[i], stat_value(stat, "usage_usec "));
        /* The kernel's figure leaves descendants out, and the first cgroup has the last below it.
         */
        ck_assert_double_eq(throttled[i],
                            stat_value(stat, "throttled_usec ") + (i == 0 ? throttled[3] : 0));
    }
    ck_assert_double_gt(throttled[3], 0);
    ck_assert_double_gt(usage[0], usage[1] + usage[2] + usage[3] + 3);
}

static void check_task(GuestView *guest, const Task *task, const char *proc)
{
    g_auto(GStrv) stat = g_strsplit(strrchr(proc, ')') + 2, " ", 40);
    assert_contains(proc, test_format("%d (%s) %c ", task->pid, task->name, task->state));
    ck_assert_str_eq(stat[19 - 3], test_format("%d", task->nice));
    ck_assert_str_eq(stat[39 - 3], test_format("%u", task->cpu));
    ck_assert_str_eq(stat[40 - 3], test_format("%u", task->rt_priority));
    ck_assert_str_eq(stat[41 - 3], test_format("%u", task->policy));
    assert_contains(proc, test_format("Cpus_allowed_list:\t%s\n",
                                      (char *)test_keep(cpu_mask_text(&task->allowed))));
    char *path = task_reader_cgroup_path(guest_view_task_reader(guest), task->cgroup, NULL);
    assert_contains(proc, test_format("0::%s\n", (char *)test_keep(path)));
}

/* /proc/PID/stack leaves out the scheduler's own frames, at the top. */
static void check_stack(const Stack *stack, const char *proc)
{
    const char *first = strstr(proc, "[<");
    if (!first)
        return;
    g_autoptr(GRegex) trim = g_regex_new("\\[<\\w+>\\] |/0x\\w+", 0, 0, NULL);
    g_autofree char *theirs = g_regex_replace(trim, first, -1, 0, "", 0, NULL);
    g_autoptr(GString) ours = g_string_new(NULL);
    for (guint i = 0; i < stack->frames->len; i++)
        g_string_append_printf(ours, "%s\n", g_array_index(stack->frames, StackFrame, i).symbol);
    ck_assert_msg(g_str_has_suffix(ours->str, theirs), "host:\n%sguest:\n%s", ours->str, theirs);
}

static void check_tasks(Run *run, const char *unwinder)
{
    live_advance(run, 1000);
    g_autoptr(GuestView) guest = postmortem_view(run_view(run), NULL);
    const GArray *tasks = guest_view_tasks(guest, NULL);
    ck_assert_pstr_eq(guest_view_tasks_damage(guest), NULL);
    ck_assert(task_in(guest, "ice")->frozen && !task_in(guest, "ice")->runnable);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_free);
    g_autoptr(GArray) still = g_array_new(FALSE, FALSE, sizeof(Task));
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = &g_array_index(tasks, Task, i);
        /* A freeze can fall inside a switch, and that task's stack is then the CPU's. */
        if (task->leaving_cpu)
            continue;
        g_autoptr(GError) error = NULL;
        g_autoptr(Stack) stack = guest_view_stack(guest, task, &error);
        assert_no_error(error);
        ck_assert_str_eq(stack->method, unwinder);
        ck_assert_msg(task->running || task->state == 'Z' || !stack->cut_short, "%s: %s",
                      task->name, stack->cut_short);
        const char *cgroup = guest_view_cgroup_name(guest, task->cgroup);
        if (task->state == 'S' && (g_str_equal(cgroup, "parked") || g_str_equal(cgroup, "ice") ||
                                   g_str_equal(task->name, "kswapd0"))) {
            g_array_append_vals(still, task, 1);
            g_ptr_array_add(stacks, g_steal_pointer(&stack));
        }
    }
    ck_assert_uint_ge(still->len, 4);
    for (guint i = 0; i < still->len; i++) {
        const Task *task = &g_array_index(still, Task, i);
        char *proc = live_shell(run, test_format("cd /proc/%d; cat stat cgroup; grep _list status; "
                                                 "[ ! -e stack ] || cat stack",
                                                 task->pid));
        live_advance(run, 1);
        check_task(guest, task, proc);
        check_stack(stacks->pdata[i], proc);
    }
}

static void check_log(Run *run)
{
    char *theirs = live_shell(run, "echo '<6>a line of our own' > /dev/kmsg; dmesg");
    live_advance(run, 1);
    g_autoptr(GArray) records = kernel_log_read(run_view(run)->target, G_MAXUINT, NULL);
    ck_assert_uint_gt(records->len, 50);
    for (guint i = 0;; i++) {
        ck_assert_uint_lt(i, records->len);
        const LogRecord *record = &g_array_index(records, LogRecord, i);
        assert_contains(theirs,
                        test_format("%u.%06u] %.*s\n", (guint)(record->time_ns / 1000000000),
                                    (guint)(record->time_ns % 1000000000 / 1000),
                                    (int)strcspn(record->text, "\n"), record->text));
        if (g_str_equal(record->text, "a line of our own"))
            break;
    }
}

static const Task *watched(Run *run, const char *cgroup)
{
    const GArray *runnable = watch_latest(run_view(run), NULL)->runnable;
    for (guint i = 0; i < runnable->len; i++) {
        const Task *task = &g_array_index(runnable, Task, i);
        if (ledger_find_addr(run_view(run)->ledger, task->cgroup) ==
            ledger_find_path(run_view(run)->ledger, cgroup))
            return task;
    }
    ck_abort_msg("%s has no runnable task", cgroup);
}

/* A spinner is pushed off its CPU, and later let back. The guest's own count of its time spent
 * waiting must then have grown by at least the wait that the host saw. */
static void check_waits(Run *run)
{
    live_advance(run, 1);
    char *run_delay = test_format("cut -d' ' -f2 /proc/%d/schedstat", watched(run, "starved")->pid);
    double before_ns = g_ascii_strtod(live_shell(run, run_delay), NULL);
    g_autoptr(GArray) cpu = g_array_append_vals(g_array_new(FALSE, FALSE, 4), &(guint){1}, 1);
    SpawnSpec spec = {.argv = (const char *const[]){AGENT_SHELL, "while :; do :; done", NULL},
                      .sched = {SPAWN_POLICY_FIFO, .priority = 9},
                      .affinity = cpu};
    guint64 start_us = run_view(run)->ledger->now_us;
    guint32 hog = agent_spawn(run_view(run)->agent, &spec, NULL);
    do
        live_advance(run, 100000);
    while (watched(run, "starved")->wait_ns < 500000000);

    guint64 wait_us = watched(run, "starved")->wait_ns / 1000;
    ck_assert_uint_le(wait_us, run_view(run)->ledger->now_us - start_us + 50000);
    ck_assert_double_eq(latest(run, "starved", "wait.longest"), wait_us);
    ck_assert_double_ge(latest(run, ".", "wait.longest"), wait_us);
    ck_assert_double_eq(latest(run, "ice", "wait.longest"), 0);
    ck_assert_uint_eq(
        g_array_index(watch_latest(run_view(run), NULL)->runqueues, Runqueue, 1).online, TRUE);

    run_release(run);
    ck_assert(agent_stop(run_view(run)->agent, hog, 0, NULL));
    do
        live_advance(run, 10000);
    while (!watched(run, "starved")->running);
    ck_assert_double_ge(g_ascii_strtod(live_shell(run, run_delay), NULL) - before_ns,
                        wait_us * 990.0);
}

static void check_throttled(Run *run)
{
    live_shell(run, "echo 1000 1000000 > /sys/fs/cgroup/workload/slow/cpu.max");
    do
        live_advance(run, 50000);
    while (!watched(run, "slow")->throttled || watched(run, "slow")->wait_ns < 300000000);
    ck_assert_uint_eq(watch_unexcused_us(run_view(run), watched(run, "slow")), 0);
    const Subject *slow = ledger_find_path(run_view(run)->ledger, "slow");
    const Metric *throttled = ledger_metric(run_view(run)->ledger, "cpu.throttled");
    assert_between(ledger_series(slow, throttled)->value, 200000, run_view(run)->ledger->now_us);
}

static void check_all(const char *kernel, const char *unwinder)
{
    g_autoptr(LiveRun) run = live_start(kernel, scenario);
    live_advance(run, 500000);
    check_cpu_time(run);
    check_tasks(run, unwinder);
    check_log(run);
    check_waits(run);
    check_throttled(run);
}

TEST_EACH(agree_with_the_guest, STOCK_KERNELS)
{
    check_all(param, "orc");
}

SLOW_TEST_EACH(agree_with_a_built_guest, "small", "lockdep")
{
    check_all(param, "frame pointers");
}

/* Every function that /proc/kallsyms puts in a module or a BPF program. */
static void check_symbols(const char *kernel, const char *yaml, const char *expected)
{
    g_autoptr(LiveRun) run = live_start(kernel, yaml);
    char *listing =
        live_shell(run, "grep -F ] /proc/kallsyms | grep -i ' t ' | grep -v __builtin__");
    assert_contains(listing, expected);
    live_advance(run, 1);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(run_view(run)->target);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(g_strdelimit(listing, "\t", ' ')), "\n", -1);
    for (char **line = lines; *line; line++) {
        guint64 addr = g_ascii_strtoull(*line, NULL, 16);
        g_autofree char *name = symbolizer_name(symbolizer, virt(addr), FALSE);
        ck_assert_msg(name, "no name for %s", *line);
        /* Several names can share an address. */
        char *prefix = test_format("%.16s", *line);
        ck_assert_msg(strstr(listing, test_format("%s t %s", prefix, name)) ||
                          strstr(listing, test_format("%s T %s", prefix, name)),
                      "%s is named %s", *line, name);
    }
}

SLOW_TEST_EACH(name_a_modules_functions, STOCK_KERNELS)
{
    check_symbols(param, "modules: [loop]\ncgroups: {web: {}}\n", "[loop]");
}

SLOW_TEST_EACH(name_a_schedulers_programs, "default", "debian:7.3", "small")
{
    check_symbols(param, "scheduler: fifo\ncgroups: {web: {}}\n", "[bpf]");
}
