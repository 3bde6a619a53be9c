#include <string.h>
#include <sys/stat.h>

#include "runner/commands/matrix/batch/capacity.h"
#include "runner/commands/matrix/fingerprint.h"
#include "runner/commands/matrix/select.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

static void write_scenarios(void)
{
    test_write("suite/a.yaml", "{duration: 1s, cgroups: {x: {}}}");
    test_write("suite/b.yaml", "{duration: 9s, cgroups: {x: {}}}");
    test_write("pinned.yaml", "{cgroups: {x: {set: {cpuset.cpus: 1}}}}");
}

static Matrix *load(const char *text)
{
    write_scenarios();
    g_autoptr(GError) error = NULL;
    Matrix *matrix = matrix_load(test_write("m.yaml", text), &error);
    assert_no_error(error);
    return test_keep(matrix);
}

static char *names_of(const GPtrArray *cells)
{
    GString *names = g_string_new("");
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = cells->pdata[i];
        g_string_append_printf(names, "%s%s\n", cell->name, cell->allow_failure ? " allowed" : "");
    }
    return test_keep(g_string_free(names, FALSE));
}

static const char full_matrix[] =
    "kernels: [debian:6.1, {name: next, spec: ./linux}]\n"
    "schedulers:\n"
    "  - default\n"
    "  - {path: build/mine.bpf.o, args: {fast: [--slice, 1], plain: []}}\n"
    "scenarios: suite/*.yaml\n"
    "exclude:\n"
    "  - {kernel: \"debian:*\", scheduler: mine*}\n"
    "  - {scheduler: mine+plain, scenario: [b]}\n"
    "include:\n"
    "  - {kernel: next, scheduler: default, topology: {nodes: 2, cores: 2}, scenario: "
    "pinned.yaml}\n"
    "  - {kernel: debian:7.3, scheduler: default}\n"
    "  - {kernel: next, scenario: a}\n"
    "allow_failure: {kernel: debian:7.3, scenario: b}\n";

TEST(rules_shape_the_product)
{
    const Matrix *matrix = load(full_matrix);
    ck_assert_str_eq(names_of(matrix->cells), "debian:6.1/default/default/a\n"
                                              "debian:6.1/default/default/b\n"
                                              "next/default/default/a\n"
                                              "next/default/default/b\n"
                                              "next/mine+fast/default/a\n"
                                              "next/mine+fast/default/b\n"
                                              "next/mine+plain/default/a\n"
                                              "next/default/nodes=2,cores=2/pinned\n"
                                              "debian:7.3/default/default/a\n"
                                              "debian:7.3/default/default/b allowed\n");
    const Choice *fast = matrix_choice(matrix, matrix->cells->pdata[4], AXIS_SCHEDULER);
    ck_assert_str_eq(fast->value, test_path("build/mine.bpf.o"));
    ck_assert_str_eq(fast->args[1], "1");
    ck_assert_uint_eq(matrix_demand(matrix, matrix->cells->pdata[7])->cpus, 4);
    assert_fits_schema("matrix",
                       (const char *[]){"m.yaml", test_source_path("kernels/matrix.yaml"), NULL});
}

TEST(includes_may_repeat_a_value_as_it_was_written)
{
    const Matrix *matrix =
        load("kernels: [./j, k]\n"
             "scenarios: suite/a.yaml\n"
             "include:\n"
             "  - {kernel: ./j, topology: {cores: 4}, scenario: pinned.yaml}\n"
             "  - {kernel: k, topology: {cores: 4}, scenario: [pinned.yaml, suite]}\n"
             "  - {kernel: l}\n");
    ck_assert_str_eq(names_of(matrix->cells), "j/default/default/a\n"
                                              "k/default/default/a\n"
                                              "j/default/cores=4/pinned\n"
                                              "k/default/cores=4/pinned\n"
                                              "k/default/cores=4/a\n"
                                              "k/default/cores=4/b\n"
                                              "l/default/default/a\n");
}

TEST(the_files_folder_is_no_glob)
{
    test_write("job[1]/s/a.yaml", "cgroups: {x: {}}");
    test_write("job[1]/m.yaml", "{kernels: k, scenarios: s/*.yaml}");
    ck_assert_str_eq(coldread("matrix", "job[1]/m.yaml", "--list")->out, "k/default/default/a\n");
}

static char *digest_of_cell(void)
{
    const Matrix *matrix = load("{kernels: k, schedulers: scx_in_path, scenarios: s.yaml,"
                                " options: [--include, extra, --trace=other.yaml]}");
    g_autoptr(Fingerprinter) fingerprinter = fingerprinter_new(matrix, "data/results");
    DigestText digest = fingerprint_cell(fingerprinter, matrix->cells->pdata[0], &(DigestText){0});
    return test_format("%s", digest.digits);
}

static void assert_changes_digest(const char *command)
{
    const char *before = digest_of_cell();
    assert_status(run_shell("%s", command), 0);
    ck_assert_msg(!g_str_equal(digest_of_cell(), before), "unnoticed: %s", command);
}

TEST(every_file_that_a_cell_runs_is_in_its_fingerprint)
{
    static const char *const files[] = {"first",           "second",    "policy.yaml",
                                        "bin/scx_in_path", "bin/load",  "data/deep/file",
                                        "extra/file",      "other.yaml"};
    for (guint i = 0; i < G_N_ELEMENTS(files); i++)
        chmod(test_write(files[i], "one build"), 0755);
    test_write("lib.c", "int f(void) { return N; }");
    test_write("main.c", "int f(void); int main(void) { return f(); }");
    assert_status(run_shell("mkdir data/results && cc -shared -DN=0 -o libmine.so lib.c && "
                            "cc -o linked main.c -L. -lmine -Wl,-rpath,$PWD"),
                  0);
    g_setenv("PATH", test_format("%s:%s", test_path("bin"), g_getenv("PATH")), TRUE);
    test_write("s.yaml", "{scheduler: first, trace: policy.yaml, include: [data],"
                         " cgroups: {x: {work: [{run: [load]}, {run: [./linked]}]}},"
                         " steps: [{at: 1s, scheduler: {swap: second}}]}");
    const char *first = digest_of_cell();
    assert_status(run_shell("touch data/deep/file data/results/new"), 0);
    ck_assert_str_eq(digest_of_cell(), first);

    for (guint i = 0; i < G_N_ELEMENTS(files); i++)
        assert_changes_digest(test_format("echo another build >%s", files[i]));
    assert_changes_digest("cc -shared -DN=1 -o libmine.so lib.c");
    assert_changes_digest("chmod -x data/deep/file");
    assert_changes_digest("mv data/deep data/renamed");
    assert_changes_digest("ln -s renamed data/link");
    assert_changes_digest("rm extra/file");
}

TEST(a_matrix_does_not_overwrite_its_own_file)
{
    const char *text = "{\"kernels\": [\"k\"], \"scenarios\": [\"suite/a.yaml\"]}";
    write_scenarios();
    test_write("matrix.json", text);
    Outcome *outcome = coldread("matrix", "matrix.json", "-o", ".");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "matrix.json is in the way");
    ck_assert_str_eq(test_read("matrix.json"), text);
}

TEST(repeats_take_turns)
{
    ck_assert_str_eq(names_of(load("{kernels: [j, k], scenarios: suite/a.yaml, repeat: 2}")->cells),
                     "j/default/default/a\nk/default/default/a\n"
                     "j/default/default/a@2\nk/default/default/a@2\n");
}

TEST(paths_start_from_the_file_however_it_was_saved)
{
    write_scenarios();
    test_write("ci/m.yaml",
               "\xef\xbb\xbfkernels: k\r\nscenarios:\r\n  - ../suite\r\ntimeout: 2 min\r\n");
    Outcome *outcome = coldread("matrix", "ci/m.yaml", "--list");
    assert_status(outcome, 0);
    ck_assert_str_eq(outcome->out, "k/default/default/a\nk/default/default/b\n");
}

TEST(bad_files_name_the_place_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "m:1:1: a matrix needs at least one of \"kernels\""},
        {"kernels: k", "at least one of \"scenarios\""},
        {"kernel: k", "did you mean \"kernels\""},
        {"{kernels: [k, k], scenarios: suite}", "m:1:15: the kernel \"k\" would share"},
        {"{kernels: [a/k, b/k], scenarios: suite}", "give it another \"name:\""},
        {"{kernels: k, scenarios: suite/*.yml}", "no scenario matches"},
        {"{kernels: k, scenarios: ./none.yaml}", "none.yaml"},
        {"{kernels: k, scenarios: suite, repeat: 0}", "m:1:40:"},
        {"{kernels: k, scenarios: suite, timeout: soon}", "soon"},
        {"{kernels: k, scenarios: suite, topologies: huge}", "huge"},
        {"{kernels: k, scenarios: pinned.yaml, topologies: 1}",
         "pinned cannot run on the topology"},
        {"{kernels: k, scenarios: suite, exclude: {kernel: k}}", "excludes every cell"},
        {"{kernels: next, scenarios: suite, exclude: {kernel: nxet}}", "did you mean \"next\""},
        {"{kernels: k, scenarios: suite, topologies: {cpus: 4, nodes: 2}}", "give \"cores\""},
        {"{kernels: k, scenarios: suite, exclude: {topology: {cores: 2}}}", "topology by its name"},
        {"{kernels: a/k, scenarios: suite, include: {kernel: b/k}}", "would share"},
        {"{kernels: k, repeat: 2, scenarios: [suite, {path: pinned.yaml, name: a@2}]}",
         "two cells would be called \"k/default/default/a@2\""},
        {"{kernels: k, scenarios: suite, exclude: [{}]}", "a rule needs"},
        {"{kernels: k, scenarios: suite, allow_failure: {kernels: k}}", "did you mean \"kernel\""},
        {"{kernels: k, scenarios: suite, schedulers: {path: default, args: x}}", "takes no arg"},
        {"{kernels: k, scenarios: suite, options: --verfy}", "--verfy"},
        {"{kernels: k, scenarios: suite, options: [-k, j]}", "keys of their own"},
        {"{kernels: [a,b,c,d,e,f,g,h], schedulers: [a,b,c,d,e,f,g,h], scenarios: suite, repeat: "
         "999}",
         "at most 100000 cells"},
    };
    write_scenarios();
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert_msg(!matrix_parse("m", cases[i][0], &error), "%s passed", cases[i][0]);
        ck_assert(error_is_usage(error));
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(shards_are_even_disjoint_and_whole)
{
    const Matrix *matrix = load("{kernels: [a, b, c, d, e], scenarios: suite, repeat: 3}");
    for (guint count = 1; count <= 33; count++) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        for (guint index = 1; index <= count; index++) {
            g_autoptr(GPtrArray) shard =
                select_shard(matrix, matrix->cells, test_format("%u/%u", index, count), NULL);
            guint long_ones = 0;
            for (guint i = 0; i < shard->len; i++) {
                ck_assert(g_hash_table_add(seen, shard->pdata[i]));
                long_ones += g_str_equal(((Cell *)shard->pdata[i])->axes[AXIS_SCENARIO], "b");
            }
            ck_assert(shard->len == 30 / count || shard->len == 30 / count + 1);
            ck_assert(long_ones == 15 / count || long_ones == 15 / count + 1);
        }
        ck_assert_uint_eq(g_hash_table_size(seen), 30);
    }
}

TEST(lists_filters_and_refuses)
{
    load(full_matrix);
    ck_assert_str_eq(coldread("matrix", "m.yaml", "--list", "-f", "fast*/b", "-f", "pinned")->out,
                     "next/mine+fast/default/b\nnext/default/nodes=2,cores=2/pinned\n");
    JsonNode *cells = json_parse(coldread("matrix", "m.yaml", "--list", "--json")->out);
    ck_assert_str_eq(json_text(cells, "[9] kernel"), "debian:7.3");
    ck_assert(json_truth(cells, "[9] allow_failure"));
    ck_assert_str_eq(
        coldread("matrix", "m.yaml", "--list", "--cell", json_text(cells, "[2] name"))->out,
        "next/default/default/a\n");

    assert_contains(coldread("matrix", "m.yaml", "-f", "nothing")->err,
                    "no cell matches \"nothing\"");
    for (const char *const *shard = (const char *[]){"0/2", "3/2", "1", "1/0", "a/b", "", NULL};
         *shard; shard++)
        assert_status(coldread("matrix", "m.yaml", "--shard", *shard), 2);
    assert_status(coldread("matrix", "m.yaml", "--shard", "50/50"), 0);
    assert_status(coldread("matrix"), 2);
    assert_status(run_shell("$COLDREAD matrix m.yaml --json >/dev/full"), 3);
}

TEST(the_shipped_matrix_has_every_kernel)
{
    Outcome *outcome = coldread("matrix", test_source_path("kernels/matrix.yaml"), "--list");
    assert_status(outcome, 0);
    for (const char *const *kernel = (const char *[]){"debian:6.1", "debian:stable", "default",
                                                      "debian:latest", "small", NULL};
         *kernel; kernel++)
        assert_contains(outcome->out, test_format("%s/default/default/", *kernel));
}

TEST(parallelism_follows_cpus_memory_and_cgroups)
{
    const guint64 gibibyte = 1U << 30;
    ck_assert_uint_eq(capacity_guests((Capacity){16, 64 * gibibyte}, 4, gibibyte, FALSE), 16);
    ck_assert_uint_eq(capacity_guests((Capacity){16, 64 * gibibyte}, 4, gibibyte, TRUE), 4);
    ck_assert_uint_eq(capacity_guests((Capacity){16, 3 * gibibyte}, 4, gibibyte, FALSE), 2);
    ck_assert_uint_eq(capacity_guests((Capacity){2, gibibyte}, 64, 8 * gibibyte, TRUE), 1);

    test_write("root/proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable:  8388608 kB\n");
    ck_assert_uint_eq(capacity_of_host("root").memory_bytes, 8 * gibibyte);
    test_write("root/proc/self/cgroup", "0::/ci/job\n");
    test_write("root/sys/fs/cgroup/ci/job/memory.max", "max\n");
    test_write("root/sys/fs/cgroup/ci/memory.max", "1073741824\n");
    test_write("root/sys/fs/cgroup/ci/job/cpu.max", "150000 100000\n");
    ck_assert_uint_eq(capacity_of_host("root").memory_bytes, gibibyte);
    ck_assert_uint_eq(capacity_of_host("root").cpus, 1);
}

TEST(actionlint_accepts_the_nightly_workflow)
{
    g_autofree char *on_path = g_find_program_in_path("actionlint");
    g_autofree char *micromamba = g_find_program_in_path("micromamba");
    const char *prefix = test_build_path("actionlint");
    const char *own = test_format("%s/bin/actionlint", prefix);
    if (!on_path && micromamba && !g_file_test(own, G_FILE_TEST_EXISTS))
        run_program("timeout", "100", micromamba, "create", "-y", "-p", prefix, "-c", "conda-forge",
                    "actionlint");
    if (!on_path && !g_file_test(own, G_FILE_TEST_EXISTS))
        test_skip("actionlint is not on PATH, and micromamba could not install it");
    assert_status(
        run_program(on_path ? on_path : own, test_source_path(".github/workflows/nightly.yml")), 0);
}
