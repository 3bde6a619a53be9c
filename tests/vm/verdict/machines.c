/* A machine is what the guest's sysfs says it is. */
#include "runner/scenario/scenario.h"
#include "tests/support/process.h"

/* Three lines for each CPU: the CPUs of its core, of its LLC and of its node. */
static const char describe[] =
    "cd /sys/devices/system/cpu; n=0; while [ -e cpu$n ]; do "
    "set -- $@ cpu$n/topology/thread_siblings_list cpu$n/cache/index3/shared_cpu_list "
    "cpu$n/node*/cpulist; n=$((n+1)); done; cat $@";

static char *selected(const VmShape *shape, const char *level, guint index)
{
    g_autoptr(GArray) cpus = shape_select_cpus(shape, test_format("%s %u", level, index), NULL);
    return test_keep(units_format_cpus(cpus));
}

static void assert_topology(const char *machine)
{
    g_autoptr(GString) expected = g_string_new("");
    VmShape shape = {0};

    ck_assert(shape_parse(machine, &shape, NULL));
    for (guint cpu = 0; cpu < vm_shape_cpus(&shape); cpu++) {
        VmCpuPlace place = vm_shape_place(&shape, cpu);
        g_string_append_printf(expected, "%s\n%s\n%s\n", selected(&shape, "core", place.core),
                               selected(&shape, "llc", place.llc),
                               selected(&shape, "node", place.node));
    }
    const Outcome *outcome = coldread("exec", "--machine", machine, "--", "sh", "-c", describe);
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, expected->str);
}

TEST(sysfs_shows_nodes_caches_cores_and_threads)
{
    assert_topology("nodes=2,llcs=2,threads=2");
}

SLOW_TEST_EACH(sysfs_shows_the_preset, "uni-1", "smp-2", "smp-4", "smp-8", "smt-2", "smt-4",
               "smt-8", "llc-4", "llc-8", "llc-12", "llc-16", "numa-4", "numa-8", "numa-16",
               "numa-32", "numa-64", "numa-128", "numa-254", "uneven-4", "uneven-12", "sparse-4",
               "cpuless-4", "memoryless-4", "nodes-8", "nodes-16")
{
    assert_topology(param);
}

/* The second start is from a saved VM, into which the CPUs behind a gap are plugged again. */
SLOW_TEST_EACH(sysfs_shows_an_odd_machine, STOCK_KERNELS)
{
    for (guint start = 0; start < 2; start++) {
        const Outcome *outcome =
            run_scenario("machine: {nodes: 2, cores: [2, 1], memoryless_nodes: 1, cpuless_nodes: "
                         "1, possible_cpus: 9}\n"
                         "duration: until-done\n"
                         "cgroups: {a: {work: [{name: look, run: 'cd /sys/devices/system; echo "
                         "$(cat cpu/possible "
                         "cpu/present node/online node/has_cpu node/has_memory "
                         "cpu/cpu*/cache/index3/shared_cpu_list)'}]}}\n",
                         "-k", param, "--verify");
        assert_verdict(outcome, "pass");
        ck_assert_str_eq(outcome_file(outcome, "output/1-look.out"),
                         "0-8 0-5 0-2 0-1 0,2 0-1 0-1 2 3-4 3-4 5\n");
        ck_assert_uint_eq(json_number(outcome->result, "machine llc_cores[1]"), 1);
        ck_assert(start == 0 || json_truth(outcome->result, "warm"));
    }
}

SLOW_TEST(cpus_above_63_are_judged)
{
    const Outcome *outcome =
        run_scenario("machine: numa-128\n"
                     "duration: 2s\n"
                     "cgroups: {far: {set: {cpuset.cpus: last}, work: [{kind: spin}]}}\n"
                     "expect: [{check: cpuset-isolation}, {check: no-idle-cpu}]\n");
    assert_verdict(outcome, "pass");
    ck_assert_uint_eq(json_number(outcome->result, "workers[0] cpus[0]"), 127);
}

/* Per-CPU data lies on its CPU's node, so each node's memory is read, by both readers. With 6 GiB
 * the second node lies across the PCI hole, and the third above it. */
TEST(memory_of_several_nodes_verifies)
{
    const Outcome *outcome = run_scenario("machine: {nodes: 3, memory: 6G}\n"
                                          "duration: 2s\n"
                                          "cgroups:\n"
                                          "  node:\n"
                                          "    count: per-node\n"
                                          "    set: {cpuset.cpus: node $i, cpuset.mems: $i}\n"
                                          "    work: [{kind: spin, count: 3}]\n"
                                          "expect:\n"
                                          "  - {cgroup: node-*, metric: cpu.some, min: 80%}\n"
                                          "  - {cgroup: node-*, metric: work.iterations, min: 1}\n",
                                          "--verify");

    assert_verdict(outcome, "pass");
    ck_assert(json_number(outcome->result, "verify compared") >= 18);
    for (guint node = 0; node < 3; node++) {
        JsonNode *psi = json_find(outcome->result, "cgroups[path=node-%u] psi cpu.some", node);
        ck_assert(json_number(psi, "per_cpu_us[%u]", node) > 0.9 * json_number(psi, "stall_us"));
    }
}
