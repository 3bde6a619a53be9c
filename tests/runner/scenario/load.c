#include "runner/base/cgroup_paths.h"
#include "runner/base/text.h"
#include "tests/runner/scenario/fixture.h"

static char *cgroups_text(const Scenario *scenario)
{
    GString *text = g_string_new("");

    for (guint i = 0; i < scenario->cgroups->len; i++) {
        const ScenarioCgroup *cgroup = scenario->cgroups->pdata[i];
        g_string_append_printf(text, "%s%s", i ? " " : "", cgroup->path);
        for (guint j = 0; j < cgroup->settings->len; j++) {
            const Setting *setting = &g_array_index(cgroup->settings, Setting, j);
            g_string_append_printf(text, "(%s=%s)", setting->name, setting->value);
        }
    }
    return test_keep(g_string_free(text, FALSE));
}

TEST(only_cgroups_is_required)
{
    const Scenario *scenario = load_good("cgroups: {}");

    ck_assert_str_eq(scenario->name, "s");
    ck_assert_str_eq(scenario->root, "workload");
    ck_assert_uint_eq(scenario->duration_us, 3000000);
    ck_assert_uint_eq(scenario->freeze_every_us, 100000);
    ck_assert_uint_eq(scenario->shape.memory_bytes, 512 << 20);
    ck_assert_str_eq(cgroups_text(scenario), ".");
    ck_assert(!scenario->kernel_args[0] && !scenario->modules[0] && !scenario->requires[0] &&
              !scenario->collect[0] && !scenario->scheduler && !scenario->trace);
}

TEST(parents_come_first_and_settings_in_order)
{
    const Scenario *scenario =
        load_good("cgroups:\n"
                  "  /a//b/: {set: {memory.max: 1.5 MiB, cpu.max: [20000, 100000]}}\n"
                  "  a: {set: [{cpu.weight: 5}, {cpu.weight: 6, cpuset.cpus: [1, 0]}]}\n"
                  "  t$i-of-$n: {count: 2, cgroups: {j: {count: 2}}}\n");

    ck_assert_str_eq(cgroups_text(scenario),
                     ". a(cpu.weight=5)(cpu.weight=6)(cpuset.cpus=0-1) "
                     "a/b(memory.max=1572864)(cpu.max=20000 100000) "
                     "t0-of-2 t0-of-2/j-0 t0-of-2/j-1 t1-of-2 t1-of-2/j-0 t1-of-2/j-1");
}

TEST(work_takes_its_kinds_parameters_and_the_common_ones)
{
    const Scenario *scenario = load_good(
        "machine: 4\ncgroups:\n  a:\n    work:\n"
        "    - {kind: bursty, sleep: 2ms, count: 2 per cpu, nice: -3, affinity: last, for: 1s}\n"
        "    - {kind: spin, policy: FIFO, name: later, start: false}\n"
        "    - {kind: spin, policy: deadline, runtime: 5ms, period: 20ms}\n"
        "    - {run: [ls, -l], env: {A: b c}, status: 2}\n"
        "    - {run: 'echo $i', status: any}\n");
    Work **work = (Work **)scenario->work->pdata;

    ck_assert(work[0]->params[0] == 5000 && work[0]->params[1] == 2000);
    ck_assert(work[0]->count == 8 && work[0]->nice == -3 && work[0]->for_us == 1000000);
    ck_assert_uint_eq(g_array_index(work[0]->affinity, guint, 0), 3);
    ck_assert(work[1]->policy == SPAWN_POLICY_FIFO && work[1]->priority == 1 && !work[1]->at_start);
    ck_assert(work[2]->runtime_us == 5000 && work[2]->deadline_us == 20000);
    ck_assert_str_eq(work[3]->argv[1], "-l");
    ck_assert_str_eq(work[3]->env[0], "A=b c");
    ck_assert_int_eq(work[3]->status, 2);
    ck_assert_str_eq(work[4]->shell, "echo $i");
    ck_assert_int_eq(work[4]->status, WORK_ANY_STATUS);
}

TEST(pinned_workers_are_dealt_over_the_cpuset)
{
    const Scenario *scenario =
        load_good("machine: 4\ncgroups: {a: {set: {cpuset.cpus: 2-3}, work: {kind: spin, count: 5, "
                  "pin: true}}}");
    Work **work = (Work **)scenario->work->pdata;

    ck_assert_uint_eq(scenario->work->len, 2);
    ck_assert(work[0]->count == 3 && g_array_index(work[0]->affinity, guint, 0) == 2);
    ck_assert(work[1]->count == 2 && g_array_index(work[1]->affinity, guint, 0) == 3);
}

TEST(paths_start_from_the_scenarios_file)
{
    const char *tool = test_write("odd, \"dir\"/tool", "");
    const char *path =
        test_write("odd, \"dir\"/mine.YML", "include: [tool, {from: ./tool, to: /opt//x}]\n"
                                            "scheduler: {object: tool, sample: [ticks]}\n"
                                            "kernel_args: [psi=1 quiet, nokaslr]\n"
                                            "cgroups: {a: {work: [{run: [./tool]}]}}");
    g_autoptr(GError) error = NULL;
    g_autoptr(Scenario) scenario = scenario_load(path, NULL, &error);

    assert_no_error(error);
    ck_assert_str_eq(scenario->name, "mine");
    ck_assert_str_eq(g_array_index(scenario->includes, Include, 0).guest_path, tool);
    ck_assert_str_eq(g_array_index(scenario->includes, Include, 1).guest_path, "/opt/x");
    ck_assert_str_eq(scenario->scheduler->object, tool);
    ck_assert_str_eq(scenario->kernel_args[2], "nokaslr");
    ck_assert_str_eq(((Work *)scenario->work->pdata[0])->argv[0], tool);
}

TEST(a_folder_expands_to_its_scenarios_in_order)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);

    for (const char *const *name = WORDS("b.yml", "a.yaml", ".a.yaml", "notes.txt"); *name; name++)
        test_write(test_format("suite/%s", *name), "");
    ck_assert(scenario_expand("suite", found, NULL));
    ck_assert_uint_eq(found->len, 2);
    ck_assert_str_eq(found->pdata[0], "suite/a.yaml");
    ck_assert(!scenario_expand(".", found, NULL));
}

TEST(globs_stay_within_a_level_unless_doubled)
{
    ck_assert(cgroup_glob_matches("*", "a") && !cgroup_glob_matches("*", "a/b"));
    ck_assert(cgroup_glob_matches("a/**", "a/b/c") && !cgroup_glob_matches("a/**", "a"));
    ck_assert(cgroup_glob_matches(".", ".") && !cgroup_glob_matches("**", "."));
    ck_assert(cgroup_glob_matches("s[0-1]", "s1") && cgroup_glob_matches("s[0-1]", "s[0-1]"));
}
