/* Cores in other people's debuggers. `small` has a vmlinux with DWARF, and keeps no VMCOREINFO. */
#include "tests/kernels/fixtures.h"

static const char scenario[] =
    "machine: {cpus: 3}\n"
    "duration: 3s\n"
    "cgroups:\n"
    "  web/a: {set: {cpuset.cpus: 0}, work: [{kind: spin, count: 3, nice: 4}]}\n"
    "  web/b: {work: [{run: exec sleep 1000, policy: rr, priority: 12, affinity: '0,2'}]}\n"
    "  empty: {}\n";

static void need(const char *program)
{
    if (!test_keep(g_find_program_in_path(program)))
        test_skip("%s is not on PATH", program);
}

static char *take_snapshot(const char *kernel)
{
    Outcome *run = run_scenario(scenario, "-k", kernel, "--snapshot");
    assert_verdict(run, "pass");
    return test_format("%s/end.snapshot", run->folder);
}

static guint64 pc_of(JsonNode *cpus, guint cpu)
{
    return g_ascii_strtoull(json_text(cpus, "result[%u] registers[name=rip] value", cpu), NULL, 16);
}

static void assert_each_pc(const char *text, const char *snapshot)
{
    JsonNode *cpus = json_parse(coldread("inspect", snapshot, "--json", "-c", "cpus")->out);
    ck_assert_uint_eq(json_length(cpus, "result"), 3);
    for (guint cpu = 0; cpu < 3; cpu++)
        assert_contains(text, test_format("CPU %u is at " ADDR_FORMAT "\n", cpu, pc_of(cpus, cpu)));
}

SLOW_TEST_EACH(drgn_agrees_on_tasks_runqueues_and_cgroups, "bzImage", "vmlinux")
{
    need("drgn");
    g_autoptr(Kernel) kernel = fixture_open("small");
    gboolean is_elf = g_str_equal(param, "vmlinux");
    const char *snapshot = take_snapshot(is_elf ? kernel->elf_path : "small");
    if (is_elf)
        coldread("kernel", "rm", kernel->elf_path);
    gboolean is_old = strstr(run_program("drgn", "--version")->out, "drgn 0.0.22 ") != NULL;
    assert_status(
        coldread("inspect", snapshot, "-c", is_old ? "vmcore --pids core" : "vmcore core"), 0);
    test_write(
        "answers",
        coldread("inspect", snapshot, "--json", "-c", "tasks", "-c", "rq", "-c", "cgroups")->out);
    Outcome *drgn =
        run_program("/usr/bin/python3", test_source_path("tests/vm/postmortem/ask_drgn.py"), "core",
                    kernel->elf_path, "answers");
    assert_status(drgn, 0);
    assert_contains(drgn->out, "tasks, 3 runqueues and 5 cgroups agree");
    assert_contains(drgn->out, "kthreadd");
    assert_each_pc(drgn->out, snapshot);
}

/* Writes `core` beside a link to the vmlinux. Returns the command that `vmcore` advises for
 * @program. */
static char *write_core_for(const char *program, const char *snapshot)
{
    g_autoptr(Kernel) kernel = fixture_open("small");
    assert_status(run_program("ln", "-s", kernel->elf_path, "vmlinux"), 0);
    Outcome *saved = coldread("inspect", snapshot, "-c", "vmcore core");
    assert_status(saved, 0);
    const char *line = strstr(saved->out, test_format("  %s ", program));
    ck_assert_ptr_nonnull(line);
    return test_keep(g_strndup(line, strcspn(line, "\n")));
}

SLOW_TEST(gdb_opens_it)
{
    need("gdb");
    const char *snapshot = take_snapshot("small");
    Outcome *gdb =
        run_shell("%s -nx -batch -ex 'p kthreadd_task->comm' -ex 'thread 3' -ex bt "
                  "-ex 'thread apply all -q printf \"CPU %%d is at %%#lx\\n\", $_thread - 1, $pc'",
                  write_core_for("gdb", snapshot));
    assert_contains(gdb->out, "\"kthreadd");
    assert_contains(gdb->out, "do_idle");
    assert_each_pc(gdb->out, snapshot);
}

static void assert_crash_has_pcs(const char *text, const char *snapshot, guint count)
{
    JsonNode *cpus = json_parse(coldread("inspect", snapshot, "--json", "-c", "cpus")->out);
    for (guint cpu = 0; cpu < count; cpu++)
        assert_contains(text, test_format("CPU %u:\n    RIP: %016" G_GINT64_MODIFIER "x ", cpu,
                                          pc_of(cpus, cpu)));
}

SLOW_TEST(crash_opens_it)
{
    need("crash");
    const char *snapshot = take_snapshot("small");
    Outcome *crash = run_shell("printf 'log\\nset 2\\nhelp -r\\nq\\n' | %s -s",
                               write_core_for("crash", snapshot));
    assert_status(crash, 0);
    assert_contains(crash->out, "Linux version");
    assert_contains(crash->out, "COMMAND: \"kthreadd\"");
    assert_crash_has_pcs(crash->out, snapshot, 1);
}

SLOW_TEST(crash_lists_tasks_and_unwinds_a_stack)
{
    need("crash");
    if (strstr(run_program("crash", "--version")->out, "crash 8.0.2\n"))
        test_skip("crash 8.0.2 is too old for the tasks, stacks and further CPUs of Linux 6.12");
    const char *snapshot = take_snapshot("small");
    Outcome *crash =
        run_shell("printf 'ps\\nbt 2\\nhelp -r\\nq\\n' | %s -s", write_core_for("crash", snapshot));
    assert_status(crash, 0);
    assert_contains(crash->out, " sleep\n");
    assert_contains(crash->out, " kthreadd at ");
    assert_crash_has_pcs(crash->out, snapshot, 3);
}

TEST(a_live_guest_gives_the_kernels_own_vmcoreinfo)
{
    Outcome *outcome = coldread("debug", test_write("it.yaml", scenario), "-c", "vmcore core");
    assert_status(outcome, 0);
    const char *notes =
        run_shell("head -c 1M core | grep -a -e KERNELOFFSET= -e 'OFFSET(page.flags)'")->out;
    assert_contains(notes, "OFFSET(page.flags)=");
    guint64 offset = g_ascii_strtoull(strstr(outcome->out, "-o ") + strlen("-o "), NULL, 16);
    assert_contains(notes, test_format("KERNELOFFSET=%" G_GINT64_MODIFIER "x\n", offset));
}
