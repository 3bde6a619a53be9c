/* Each mistake gets its place and its cause. */
#include "tests/runner/scenario/fixture.h"

typedef const char *const Refusal[2];

/* Each text goes between @before and @after. */
static void assert_refused(const char *before, const Refusal *cases, const char *after)
{
    for (; (*cases)[0]; cases++) {
        const char *message = load_bad(test_format("%s%s%s", before, (*cases)[0], after));
        ck_assert_msg(g_regex_match_simple("^s.yaml:[0-9]+:[0-9]+: ", message, 0, 0), "%s",
                      message);
        assert_contains(message, (*cases)[1]);
    }
}

TEST(of_syntax)
{
    Refusal cases[] = {
        {"", "s.yaml:1:1: the key \"cgroups\" is missing"},
        {"- a", "expected a map"},
        {"cgroups:\n\ta: 1", "s.yaml:2:1: found character that cannot start any token"},
        {"cgroups:\n\ta: 1", "spaces, not tabs"},
        {"cgroups: {a: {}\nduration: 1s", "from line 1"},
        {"cgroups:\n  a:\n  a:", "s.yaml:3:3: the key \"a\" is given twice; first on line 2"},
        {"cgroups: &x {a: *x}", "no finished anchor"},
        {"cgroups:\nexpect: {cgroup: *}", "put quotes around"},
        {"cgroups:\n---\ncgroups:", "a second document"},
        {"cgroups:\nname: caf\xe9", "s.yaml:2:10: the byte 0xe9"},
        {"cgroups:\nname: \"a\\0b\"", "NUL"},
        {"cgroups:\nname: a\033b", "s.yaml:2:8: control characters"},
        {"```yaml\ncgroups:\n```", "Markdown fence"},
        {"cgroups:\nduration:\u00a01s\nroot: a", "no-break spaces"},
        {"cgroups:\n\u00a0\u00a0web:", "s.yaml:2:1: this key has no-break spaces"},
        {"name:\u00a0a\ndescription: b\ncgroups:", "no-break spaces"},
        {"description: this: that", "put quotes around a value with"},
        {"cgroups: {[a]: b}", "a key must be a word"},
        {0},
    };
    assert_refused("", cases, "");
}

TEST(at_the_top)
{
    Refusal cases[] = {
        {"duraton: 1s", "s.yaml:2:1: unknown key \"duraton\"; did you mean \"duration\"?"},
        {"duration: 3", "needs a unit"},
        {"duration: 0", "duration must be from"},
        {"freeze_every: 5s", "freeze_every must be from"},
        {"format: 2", "format 1"},
        {"root: /", "below /sys/fs/cgroup"},
        {"root: a/../b", "\"..\""},
        {"machine: nuam-8", "did you mean \"numa-8\"?"},
        {"machine: {cpus: 0}", "from 1 to 254"},
        {"machine: {cpus: 3, nodes: 2}", "cannot be divided"},
        {"machine: {cpus: 4, cores: 3}", "has 3 CPUs, not 4"},
        {"machine: {nodes: 8, cores: 32}", "the most is 254"},
        {"machine: {nodes: 3, cores: 65}", "need APIC ids above 254"},
        {"machine: {nodes: 64, cpuless_nodes: 1}", "65 nodes; the most is 64"},
        {"machine: {nodes: 2, memoryless_nodes: 2}", "node 0 needs memory"},
        {"machine: {cpus: 4, possible_cpus: 3}", "possible_cpus is 3, and the machine has 4"},
        {"machine: {llcs: 3, cores: [2, 1]}", "cores lists 2 LLCs, and llcs is 3"},
        {"machine: {cores: [2, 0]}", "\"0\" is not a number from 1"},
        {"machine: {cores: [1, 2]}", "list a larger one first"},
        {"machine: {nodes: [1, 2]}", "is not a number"},
        {"machine: {cores: []}", "is not a number"},
        {"offline: 0", "CPU 0 always stays online"},
        {"offline: 2", "there is no CPU 2"},
        {"machine: {memory: 512}", "this is 512 B"},
        {"machine: {paging: 3}", "from 4 to 5"},
        {"machine: {cpu_features: \"+a'/>\"}", "CPU features"},
        {"sysctls: {../../etc/x: 1}", "not a sysctl"},
        {"requires: [sched-ext]", "did you mean \"sched_ext\"?"},
        {"requires: [CONFIG_NUMA CONFIG_SMP]", "expected CONFIG_X or CONFIG_X=VALUE"},
        {"modules: [a.b]", "not a module"},
        {"modules: [missing.ko]", "No such file"},
        {"modules: [/etc/passwd]", "is not a kernel module"},
        {"include: missing", "No such file"},
        {"collect: relative", "must be absolute"},
        {"scheduler: {run: [a], name: b}", "just one of"},
        {"scheduler: {object: missing.o}", "No such file"},
        {0},
    };
    assert_refused("cgroups:\n", cases, "");
}

TEST(of_cgroups)
{
    Refusal cases[] = {
        {"cpu_weight: 5", "did you mean \"set: {cpu.weight: ...}\"?"},
        {"set: {cpu.wieght: 5}", "did you mean \"cpu.weight\"?"},
        {"set: {../x.y: 5}", "not a cgroup's file"},
        {"set: {cpu.weight: }", "needs a value"},
        {"set: {cpuset.cpus: 0-2}", "there is no CPU 2: the machine has 2"},
        {"set: {cpuset.cpus: llc 1}", "there is no llc 1"},
        {"set: {cpuset.cpus: part 0/3}", "2 CPUs cannot be divided into 3"},
        {"set: {cpuset.cpus: part 2/2}", "is not a part"},
        {"set: {cpuset.cpus: not all}", "leaves none"},
        {"set: {cpuset.cpus: socket 0}", "unknown CPUs"},
        {"set: {cpuset.mems: 1}", "there is no node 1"},
        {"set: {cpuset.cpus: 0}, cgroups: {b: {set: {cpuset.cpus: 1}}}", "outside the cpuset"},
        {"set: {cpuset.cpus: 0}, work: {kind: spin, affinity: 1}", "outside the cpuset"},
        {"count: per-cor", "did you mean \"per-core\"?"},
        {0},
    };
    assert_refused("cgroups: {a: {", cases, "}}");
}

TEST(of_work)
{
    Refusal cases[] = {
        {"kind: spinn", "unknown kind \"spinn\"; did you mean \"spin\"?"},
        {"knid: spin", "did you mean \"kind\"?"},
        {"count: 2", "needs a \"kind\" or a \"run\""},
        {"kind: spin, run: ls", "not both"},
        {"kind: bursty, slep: 1ms", "did you mean \"sleep\"?"},
        {"kind: timer, period: 1us", "period must be from 10 us"},
        {"kind: spin, count: 0", "from 1 to 4096"},
        {"kind: pipe-pingpong, count: 3000", "from 1 to 2048"},
        {"kind: spin, nice: 20", "from -20 to 19"},
        {"kind: spin, priority: 5", "fifo and rr"},
        {"kind: spin, runtime: 5ms", "the policy deadline"},
        {"kind: spin, policy: deadline, runtime: 2s, period: 1s", "runtime <= deadline"},
        {"kind: spin, start: false", "needs a name"},
        {"run: []", "expected a program"},
        {"run: [./missing]", "No such file"},
        {"run: ls, env: [A]", "NAME=VALUE"},
        {0},
    };
    assert_refused("cgroups: {a: {work: [{", cases, "}]}}");
}

TEST(of_threads_and_their_names)
{
    assert_contains(load_bad("cgroups: {a: {work: [{kind: cgroup-churn, threads: true}]}}"),
                    "cannot be threads");
    assert_contains(load_bad("cgroups: {a: {work: [{kind: spin, comm: sixteen-bytes-xx}]}}"),
                    "from 1 to 15 bytes");
    assert_contains(load_bad("cgroups: {a: {work: [{run: ls, threads: true}]}}"), "unknown key");
}

TEST(of_more_processes_than_one_piece_of_work_may_have)
{
    const char *work = "cgroups: {a: {work: {kind: futex-fanout, waiters: 1000, count: per-cpu}}}";

    load_good(test_format("machine: 4\n%s", work));
    assert_contains(load_bad(test_format("machine: 5\n%s", work)),
                    "one per cpu comes to 5, and the most here is 4");
}

TEST(of_steps)
{
    Refusal cases[] = {
        {"{at: 3s, phase: x}", "falls at 3.00 s, and the run ends at 3.00 s"},
        {"{at: 1s, every: 1s, repeat: 3, phase: x}", "the run ends"},
        {"{at: 1s}", "does nothing"},
        {"{repeat: 2, phase: x}", "needs \"every\""},
        {"{every: 0, phase: x}", "cannot be zero"},
        {"{remvoe: web}", "did you mean \"remove\"?"},
        {"{freeze: wbe}", "did you mean \"web\"?"},
        {"{freeze: x*}", "matches no cgroup"},
        {"{freeze: }", "needs a value"},
        {"{at: 2s, freeze: web}, {at: 1s, remove: web}", "has been removed"},
        {"{remove: web}, {start: hog}", "has been removed"},
        {"{remove: .}", "root cannot be removed"},
        {"{create: web}", "already exists"},
        {"{start: hgo}", "did you mean \"hog\"?"},
        {"{stop: hog}, {stop: hog}", "is not running"},
        {"{stop: idle}", "no work runs"},
        {"{move: {from: web, to: '*'}}", "expected one cgroup"},
        {"{offline: 0}", "CPU 0 cannot"},
        {"{every: 1s, offline: 1}", "already offline"},
        {"{online: 1}", "already online"},
        {"{scheduler: attach}", "it is attached"},
        {"{phase: x, in: web}", "goes with \"run\""},
        {0},
    };
    assert_refused("cgroups: {web: {work: {kind: spin, name: hog}}, idle: }\nsteps: [", cases, "]");
}

TEST(of_expectations)
{
    Refusal cases[] = {
        {"metric: cpu.some", "needs a min, a max"},
        {"max: 1", "\"metric\" is missing"},
        {"metric: cpu.some, min: 50%, max: 10%", "is above the max"},
        {"metric: cpu.some, max: lots", "is not a number"},
        {"metric: cpu.some, max: 1, cgroup: wbe", "did you mean \"web\"?"},
        {"metric: cpu.some, max: 1, phase: strat", "did you mean \"start\"?"},
        {"metric: cpu.some, max: 1, window: 1h", "fit in the run"},
        {"metric: cpu.some, max: 1, of: p200", "a percentile"},
        {"metric: cpu.some, max: 1, ratio_to: web", "a ratio needs"},
        {"metric: cpu.some, max: 1, cgroup: web, ratio_to: web", "another cgroup"},
        {"check: no_starvation", "did you mean \"no-starvation\"?"},
        {"check: fairness, min: 1", "unknown key \"min\""},
        {"console: oom", "did you mean"},
        {0},
    };
    assert_refused("cgroups: {web: }\nexpect: [{", cases, "}]");
}
