/* A guest's CPUs, nodes and paging, against those that were asked for. */
#include "runner/machine/topology.h"
#include "host/arch/x86_64/x86_64.h"
#include "runner/base/error.h"
#include "tests/support/test.h"

static const VmShape asked = {.nodes = 2, .llcs = 2, .cores = 1, .threads = 2, .five_level = TRUE};

static Topology whole(const char *cmdline)
{
    return (Topology){.arch = &arch_x86_64,
                      .possible = {{0xff}},
                      .online = {{0xff}},
                      .nodes = 2,
                      .core_cpus = 2,
                      .llc_cpus = 2,
                      .cmdline = test_format("console=ttyS0 %s\n", cmdline)};
}

/* "VERDICT: the reason or the note" */
static char *judge(const Topology *topology, guint paging_levels, TopologyIntent intent)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *note = NULL;
    if (topology_check(topology, paging_levels, &asked, &intent, &note, &error))
        return test_format("pass: %s", note ? note : "");
    return test_format("%s: %s", verdict_name(error_verdict(error)), error->message);
}

static const TopologyIntent strict = {0}, lenient = {.arguments = TRUE};

TEST(an_argument_that_takes_nothing_away_is_no_matter)
{
    Topology topology = whole("nr_cpus=8 maxcpus=16");
    ck_assert_str_eq(judge(&topology, 5, strict), "pass: ");
}

TEST_EACH(cpus_that_an_argument_keeps_offline_must_be_meant, "nosmt", "maxcpus=4", "l1tf=full",
          "mitigations=auto,nosmt")
{
    Topology topology = whole(param);
    topology.online.words[0] = 0x55;
    topology.core_cpus = topology.llc_cpus = 1;
    const char *fact =
        test_format("with %s the guest came up with 4 of the machine's 8 CPUs", param);
    ck_assert_str_eq(
        judge(&topology, 5, strict),
        test_format("skip: %s; if that is meant, add the step {at: 0s, offline: \"1,3,5,7\"}",
                    fact));
    assert_contains(judge(&topology, 5, (TopologyIntent){.offline = {{0x2a}}}), "skip: ");
    ck_assert_str_eq(judge(&topology, 5, (TopologyIntent){.offline = {{0xaa}}}), "pass: ");
    ck_assert_str_eq(judge(&topology, 5, lenient), test_format("pass: %s", fact));
    ck_assert(!topology_lost_cpus(&topology, &asked));

    VmShape seen = topology_shape(&topology, &asked);
    ck_assert(seen.nodes == 2 && seen.llcs == 2 && seen.cores == 1 && seen.threads == 1);
}

TEST(a_cpu_that_does_not_start_is_the_kernels_failure)
{
    Topology topology = whole("quiet");
    topology.online.words[0] = 0xdf;
    assert_contains(judge(&topology, 5, lenient), "fail: the guest came up with 7 of the machine's "
                                                  "8 CPUs: the kernel failed to start CPU 5");
    ck_assert(topology_lost_cpus(&topology, &asked));
}

TEST(what_the_kernel_was_built_without_is_never_excused)
{
    Topology topology = whole("numa=off");
    topology.possible.words[0] = topology.online.words[0] = 0x03;
    const char *few = judge(&topology, 5, (TopologyIntent){.offline = {{0xfc}}, .arguments = TRUE});
    assert_contains(few, "skip: the guest came up with 2 of the machine's 8 CPUs; ");
    assert_contains(few, "CONFIG_NR_CPUS");

    topology = whole("maxcpus=8");
    assert_contains(judge(&topology, 4, lenient),
                    "skip: the guest came up with 4 levels of paging");
    topology.nodes = 1;
    assert_contains(judge(&topology, 5, lenient),
                    "skip: the guest came up with 1 of the machine's "
                    "2 NUMA nodes; build the kernel with CONFIG_NUMA");
}

TEST(cores_and_caches_are_compared)
{
    Topology topology = whole("");
    topology.llc_cpus = 4;
    assert_contains(judge(&topology, 5, strict),
                    "a last-level cache for every 4 CPUs, not every 2");
    topology.core_cpus = 1;
    assert_contains(judge(&topology, 5, strict), "1 of the machine's 2 threads in each core");
}

TEST(fake_nodes_are_noted)
{
    Topology topology = whole("numa=fake=4");
    topology.nodes = 4;
    ck_assert_str_eq(judge(&topology, 5, strict),
                     "pass: the kernel has made 4 NUMA nodes of the machine's 2");
}

TEST(odd_nodes_and_absent_cpus_are_compared)
{
    VmShape odd = asked;
    odd.memoryless_nodes = odd.cpuless_nodes = 1;
    odd.possible_cpus = 9;
    const struct {
        guint64 possible;
        guint nodes, cpu_nodes, memory_nodes;
        const char *text;
    } cases[] = {
        {0x1ff, 3, 2, 2, ""},
        {0xff, 3, 2, 2, "the guest came up with 8 of the machine's 9 possible CPUs"},
        {0x1ff, 2, 2, 1, "the guest came up with 2 of the machine's 3 NUMA nodes"},
        {0x1ff, 3, 2, 3, "the guest came up with memory in 3 NUMA nodes, not 2"},
        {0x1ff, 3, 3, 2, "the guest came up with CPUs in 3 NUMA nodes, not 2"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        /* The argument is coldread's own, and so is never blamed. */
        Topology topology = whole("nr_cpus=9");
        topology.possible.words[0] = cases[i].possible;
        topology.nodes = cases[i].nodes;
        topology.cpu_nodes = cases[i].cpu_nodes;
        topology.memory_nodes = cases[i].memory_nodes;
        g_autoptr(GError) error = NULL;
        g_autofree char *note = NULL;
        ck_assert(topology_check(&topology, 5, &odd, &strict, &note, &error) == !*cases[i].text);
        ck_assert(error ? g_str_has_prefix(error->message, cases[i].text) : !note);
    }
}
