#include "tests/runner/results/fixture.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "host/base/files.h"
#include "runner/base/json/writer.h"
#include "runner/base/text.h"
#include "runner/results/input/commands.h"
#include "tests/support/process.h"

#define SAMPLE_US 100000
#define FIRST_SERIAL 40

static const char *const idle_metrics[] = {"cpu.full", "memory.some", "memory.full", "io.some",
                                           "io.full"};

static double duration_us(const FakeRun *run)
{
    return (double)run->samples * SAMPLE_US;
}

static double share_of(const FakeRun *run, guint cgroup)
{
    return cgroup == 0 ? run->share : (cgroup * 37 % 101) / 202.0;
}

/* The first phase stalls at half the run's share, and the second at one and a half times it. */
static double stall_at(const FakeRun *run, guint cgroup, double t_us)
{
    return round(share_of(run, cgroup) * (t_us / 2 + fmax(t_us - duration_us(run) / 2, 0)));
}

static void write_identity(JsonOut *out, const FakeRun *run, guint cgroup)
{
    g_autofree char *name = g_strdup_printf("g%u", cgroup);
    json_out_string(out, "path", cgroup == 0 && run->first_name ? run->first_name : name);
    json_out_uint(out, "serial", FIRST_SERIAL + cgroup);
}

/* Adds the members of the object that @format gives. */
G_GNUC_PRINTF(2, 3) static void write_members(JsonOut *out, const char *format, ...)
{
    g_autofree char *text = TEXT_FORMAT_REST(format);
    g_autoptr(JsonNode) node = json_from_string(g_strdelimit(text, "'", '"'), NULL);
    g_autoptr(GList) names = json_object_get_members(json_node_get_object(node));
    for (GList *name = names; name; name = name->next)
        json_out_node(out, name->data,
                      json_object_get_member(json_node_get_object(node), name->data));
}

static void write_psi(JsonOut *out, const char *name, const FakeRun *run, double share)
{
    json_out_object(out, name);
    json_out_number(out, "stall_us", round(share * duration_us(run)));
    json_out_number(out, "share", share);
    json_out_number(out, "peak_share", share * 1.5);
    json_out_number(out, "kernel_total_us", round(share * duration_us(run)));
    json_out_array(out, "per_cpu_us");
    for (guint cpu = 0; cpu < run->cpus; cpu++)
        json_out_number(
            out, NULL,
            round(share * duration_us(run) * 2 * (cpu + 1) / run->cpus / (run->cpus + 1)));
    json_out_end(out);
    json_out_object(out, "phases");
    for (guint phase = 0; phase < 2; phase++) {
        json_out_object(out, phase ? "second" : "start");
        json_out_number(out, "share", share * (0.5 + phase));
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
}

static void write_figures(JsonOut *out, const FakeRun *run, guint cgroup)
{
    json_out_object(out, "psi");
    write_psi(out, "cpu.some", run, share_of(run, cgroup));
    for (guint i = 0; i < G_N_ELEMENTS(idle_metrics); i++)
        write_psi(out, idle_metrics[i], run, 0);
    json_out_null(out, "irq.full");
    json_out_end(out);
    write_members(out,
                  "{'absent': {}, 'metrics': {%s'work.iterations': {'value': %f, 'peak': 9},"
                  " 'work.wakeup': {'value': %f, 'count': 9, 'p50': 70, 'p90': 90, 'p99': %f,"
                  " 'max': 2000, 'buckets': [[65.5, 81.9, 6], [81.9, 98.3, 2], [1835, 2097, 1]]}}}",
                  cgroup || !run->rate ? ""
                  : isnan(run->rate)   ? "'command.rate': null, "
                                       : test_format("'command.rate': {'value': %f}, ", run->rate),
                  run->iterations, run->wakeup_us, run->wakeup_us);
}

static void write_setting(JsonOut *out, const FakeRun *run)
{
    write_members(
        out,
        "{'format': 1, 'wall_us': 5200000, 'duration_us': %.0f, 'root': 'workload', 'accel': '%s',"
        " 'verdict': '%s', 'reproduce': 'coldread run it', 'warnings': [],"
        " 'kernel': {'spec': '%s', 'release': '%s'},"
        " 'machine': {'cpus': %u, 'nodes': 1, 'llcs': 1, 'cores': %u, 'threads': 1,"
        "  'memory_bytes': 536870912},"
        " 'phases': [{'name': 'start', 'start_us': 0, 'end_us': %.0f},"
        "  {'name': 'second', 'start_us': %.0f, 'end_us': %.0f}],"
        " 'steps': [{'t_us': %.0f, 'text': 'set g0 cpu.weight to 1'}],"
        " 'absent': {'irq.full': 'no IRQ time accounting'}}",
        duration_us(run), run->accel, run->verdict, run->kernel, run->release, run->cpus, run->cpus,
        duration_us(run) / 2, duration_us(run) / 2, duration_us(run), duration_us(run) / 2);
    json_out_object(out, "metric_info");
    for (guint i = 0; i <= G_N_ELEMENTS(idle_metrics); i++)
        write_members(out, "{'%s': {'kind': 'share', 'unit': 'us', 'better': 'lower'}}",
                      i ? idle_metrics[i - 1] : "cpu.some");
    write_members(out, "{'irq.full': {'kind': 'share', 'unit': 'us', 'better': 'lower'},"
                       " 'work.iterations': {'kind': 'count', 'unit': '', 'better': 'higher'},"
                       " 'work.wakeup': {'kind': 'histogram', 'unit': 'us', 'better': 'lower'}}");
    if (run->rate)
        write_members(
            out, "{'command.rate': {'kind': 'reported', 'unit': 'ops/s', 'better': 'higher'}}");
    json_out_end(out);
}

static void write_command(JsonOut *out, const FakeRun *run)
{
    static const char letters[] = "pfsku";
    const char *subtests = run->subtests ? run->subtests : "";
    gboolean failed = strchr(subtests, 'f') != NULL;
    json_out_array(out, "commands");
    json_out_object(out, NULL);
    write_members(
        out,
        "{'name': 'suite', 'cgroup': 'g0', 'command': './suite', 'status': %d, 'failed': %s,"
        " 'elapsed_us': 9, 'stdout': 'output/1.out', 'stderr': 'output/1.err'}",
        failed, failed ? "true" : "false");
    json_out_object(out, "tests");
    json_out_array(out, "cases");
    for (guint i = 0; subtests[i]; i++) {
        json_out_object(out, NULL);
        write_members(out, "{'name': 't%u', 'outcome': '%s'}", i,
                      subtest_outcome_names[strchr(letters, subtests[i]) - letters]);
        json_out_string(out, "directive",
                        subtests[i] == 's'   ? "SKIP no swap"
                        : subtests[i] == 'k' ? HOSTILE_TEXT
                                             : NULL);
        json_out_string(out, "diagnostics",
                        subtests[i] == 'f' ? "expected 2\nok 1 " HOSTILE_TEXT : NULL);
        json_out_end(out);
    }
    for (guint depth = 0; depth < 4; depth++)
        json_out_end(out);
    if (failed)
        write_members(out,
                      "{'causes': [{'code': 'command-status', 'subject': 'suite', 'text': ''}]}");
}

static void write_result(JsonOut *out, const FakeRun *run)
{
    json_out_object(out, NULL);
    write_setting(out, run);
    json_out_string(out, "scenario", run->scenario);
    json_out_strings(out, "reasons", (const char *const[]){run->reason, NULL});
    if (run->started)
        json_out_string(out, "started", run->started);
    if (run->subtests || run->rate)
        write_command(out, run);
    if (run->repeat)
        write_members(out, "{'labels': {'repeat': '%u', 'scheduler': '%s', 'fingerprint': 'f'}}",
                      run->repeat, run->scheduler);
    json_out_array(out, "cgroups");
    for (guint cgroup = 0; cgroup < run->cgroups; cgroup++) {
        json_out_object(out, NULL);
        write_identity(out, run, cgroup);
        json_out_bool(out, "leaf", TRUE);
        json_out_int(out, "born_us", 0);
        json_out_number(out, "seen_us", duration_us(run));
        write_figures(out, run, cgroup);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_array(out, "expectations");
    json_out_object(out, NULL);
    json_out_string(out, "cgroup", run->first_name ? run->first_name : "g0");
    write_members(out,
                  "{'text': 'cpu.some at most 40%%', 'metric': 'cpu.some', 'value': %f,"
                  " 'min': null, 'max': 0.4, 'unit': 'share', 'held': %s}",
                  run->share,
                  g_str_equal(run->verdict, "fail") && !run->subtests ? "false" : "true");
    json_out_end(out);
    json_out_end(out);
    json_out_end(out);
}

static void write_sample(JsonOut *out, const FakeRun *run, guint sample)
{
    json_out_object(out, NULL);
    json_out_int(out, "format", 1);
    json_out_uint(out, "t_us", (guint64)sample * SAMPLE_US);
    json_out_array(out, "cgroups");
    for (guint cgroup = 0; cgroup < run->cgroups; cgroup++) {
        json_out_object(out, NULL);
        write_identity(out, run, cgroup);
        json_out_object(out, "stall_us");
        json_out_number(out, "cpu.some", stall_at(run, cgroup, (double)sample * SAMPLE_US));
        json_out_int(out, "io.some", 0);
        json_out_end(out);
        json_out_object(out, "metrics");
        json_out_number(out, "work.iterations", run->iterations * sample / run->samples);
        json_out_end(out);
        json_out_end(out);
    }
    json_out_end(out);
    json_out_end(out);
}

static FakeRun with_defaults(FakeRun run)
{
    run.kernel = run.kernel ? run.kernel : "debian:6.18";
    run.scheduler = run.scheduler ? run.scheduler : "default";
    run.scenario = run.scenario ? run.scenario : "noisy";
    run.verdict = run.verdict ? run.verdict : "pass";
    run.release = run.release ? run.release : "6.18.15";
    run.accel = run.accel ? run.accel : "tcg";
    run.cpus = run.cpus ? run.cpus : 2;
    run.cgroups = run.cgroups ? run.cgroups : 2;
    run.samples = run.samples ? run.samples : 10;
    run.share = run.share ? run.share : 0.25;
    run.wakeup_us = run.wakeup_us ? run.wakeup_us : 900;
    run.iterations = run.iterations ? run.iterations : 1e6;
    return run;
}

void fake_run_write(const char *folder, FakeRun run)
{
    run = with_defaults(run);
    test_write(
        test_format("%s/console.log", folder),
        test_format("Linux version 6.18.15\r\n%s\r\n", run.reason ? run.reason : "all is well"));
    g_autoptr(FILE) result = fopen(test_format("%s/result.json", folder), "we");
    g_autoptr(FILE) samples = fopen(test_format("%s/samples.jsonl", folder), "we");
    g_autoptr(JsonOut) result_out = json_out_new(result, 2);
    g_autoptr(JsonOut) samples_out = json_out_new(samples, 0);
    write_result(result_out, &run);
    for (guint sample = 0; sample <= run.samples; sample++)
        write_sample(samples_out, &run, sample);
}

static gboolean vary_number(const GMatchInfo *match, GString *text, void *random)
{
    g_autofree char *digits = g_match_info_fetch(match, 0);
    g_string_append_printf(text, "%.10g",
                           g_ascii_strtod(digits, NULL) * g_rand_double_range(random, 0.9, 1));
    return FALSE;
}

void fake_nights(guint night_count, guint cell_count)
{
    const char *real = test_read(test_source_path(
        "tests/runner/results/format-1/debian-6.18/default/default/stored/result.json"));
    g_autoptr(GRegex) numbers = g_regex_new("\"(value|share)\": \\K[0-9.]+", 0, 0, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    g_autoptr(GDateTime) first = g_date_time_new_utc(2026, 1, 1, 3, 0, 0);
    for (guint night = 0; night < night_count; night++) {
        g_autoptr(GDateTime) time = g_date_time_add_days(first, night);
        g_autofree char *started = g_date_time_format_iso8601(time);
        g_autofree char *varied =
            g_regex_replace_eval(numbers, real, -1, 0, 0, vary_number, random, NULL);
        for (guint cell = 0; cell < cell_count; cell++) {
            g_autofree char *scenario = g_strdup_printf("\"scenario\": \"s%u\"", cell);
            g_autofree char *folder =
                g_strdup_printf("nights/%02u/debian-6.18/default/default/s%u", night, cell);
            g_autofree char *path = g_build_filename(folder, "result.json", NULL);
            g_autoptr(GString) text = g_string_new(varied);
            g_string_replace(text, "\"scenario\": \"stored\"", scenario, 2);
            g_string_replace(text, "2026-12-25T15:29:36Z", started, 1);
            if (cell == 0 && night + 2 >= night_count)
                g_string_replace(text, "\"pass\"", "\"fail\"", 1);
            g_mkdir_with_parents(folder, 0777);
            ck_assert(g_file_set_contents_full(path, text->str, text->len, G_FILE_SET_CONTENTS_NONE,
                                               0666, NULL));
        }
    }
}

void assert_fits_schema(const char *schema, const char *const *paths)
{
    /* Debian's packages install for this Python, which need not be the first on PATH. */
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(
        builder, "/usr/bin/python3", test_source_path("tests/runner/results/fits_schema.py"),
        test_source_path(test_format("docs/schemas/%s.schema.json", schema)), NULL);
    g_strv_builder_addv(builder, (const char **)paths);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    assert_status(run_argv((const char *const *)argv), 0);
}

char *xpath(const char *path, const char *expression)
{
    return g_strchomp(run_program("xmllint", "--xpath", expression, path)->out);
}

void assert_valid_junit(const char *path)
{
    assert_status(run_program("xmllint", "--noout", "--nonet", "--schema",
                              test_source_path("tests/runner/results/junit.xsd"), path),
                  0);
}

char *browse(const char *path, const char *probe, gboolean dark)
{
    static const char mark[] = "<output id=\"probe\">";
    g_autofree char *chromium = g_find_program_in_path("chromium");
    if (!chromium)
        test_skip("chromium is not on PATH");
    const char *page = test_write(
        "probed.html",
        test_format("%s<script>%s\nrunProbe(%s);</script>", test_read(path),
                    test_read(test_source_path("tests/runner/results/probe.js")), probe));
    /* Chromium's socket goes under TMPDIR, and a long path would not fit one. */
    Outcome *outcome = run_program(
        "env", "-u", "TMPDIR", chromium, "--headless", "--disable-gpu", "--disable-quic",
        "--no-first-run", "--disable-background-networking", "--disable-component-update",
        "--disable-sync", "--disable-dev-shm-usage", "--window-size=1300,1000",
        test_format("--user-data-dir=%s", test_path("browser")),
        test_format("--blink-settings=preferredColorScheme=%d", !dark),
        geteuid() == 0 ? "--no-sandbox" : "--headless", "--virtual-time-budget=10000", "--dump-dom",
        test_keep(g_filename_to_uri(page, NULL, NULL)));
    assert_status(outcome, 0);
    const char *found = g_strrstr(outcome->out, mark);
    ck_assert_msg(found, "the probe did not finish");
    char *answer = test_keep(g_strndup(found + strlen(mark), strcspn(found + strlen(mark), "<")));
    ck_assert_msg(g_str_has_prefix(answer, "ok: "), "%s", answer);
    return answer + strlen("ok: ");
}
