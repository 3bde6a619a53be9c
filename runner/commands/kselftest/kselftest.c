/* coldread kselftest: makes a scenario of each of the kernel's selftests, so that each has a clean
 * guest. */
#include "host/base/suggest.h"
#include "runner/base/json/writer.h"
#include "runner/base/text.h"
#include "runner/commands/kselftest/installed.h"
#include "runner/commands/run/request.h"
#include "runner/commands/summary.h"
#include "runner/scenario/known_failures.h"

#include <stdlib.h>

/* A scenario cannot go without a timeout, and this is its longest. */
#define LONGEST_TIMEOUT_US (G_GUINT64_CONSTANT(30) * 24 * 3600 * G_USEC_PER_SEC)

#define DISK "/run/kselftest-disk"

/* Replaces the RAM under the working directory's changes with the disk. */
static const char move_to_disk[] =
    "mkdir " DISK "/upper " DISK "/work && mount -t overlay -o lowerdir=.,upperdir=" DISK
    "/upper,workdir=" DISK "/work overlay . && cd \"$PWD\" && ";

extern const Command kselftest_command;

typedef struct {
    const char *folder;
    char **skipped;
    char *timeout, *known_path;
    gboolean list, on_disk;
    GArray *known; /* KnownFailure; or NULL */
} Selection;

static void selection_clear(Selection *selection)
{
    g_strfreev(selection->skipped);
    g_free(selection->timeout);
    g_free(selection->known_path);
    g_clear_pointer(&selection->known, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

static gboolean matches_any(const Selftest *test, char **globs)
{
    for (; globs && *globs; globs++)
        if (selftest_matches(test, *globs))
            return TRUE;
    return FALSE;
}

static gboolean check_globs(const GPtrArray *tests, char **globs, GError **error)
{
    for (; globs && *globs; globs++) {
        g_autofree const char **names = g_new0(const char *, tests->len + 1);
        gboolean found = FALSE;
        for (guint i = 0; i < tests->len; i++) {
            const Selftest *test = tests->pdata[i];
            found |= selftest_matches(test, *globs);
            names[i] = strchr(*globs, ':') ? test->name : test->collection;
        }
        g_autofree char *advice = found ? NULL : suggest(*globs, names, "--list shows them");
        if (!found)
            return runner_fail(error, RUNNER_ERROR_USAGE, "no installed test matches \"%s\"%s",
                               *globs, advice);
    }
    return TRUE;
}

static GPtrArray *choose_tests(const Selection *selection, char **wanted, GError **error)
{
    g_autoptr(GPtrArray) tests = selftests_list(selection->folder, error);

    if (!tests || !check_globs(tests, wanted, error) ||
        !check_globs(tests, selection->skipped, error))
        return NULL;
    for (guint i = tests->len; i-- > 0;)
        if ((*wanted && !matches_any(tests->pdata[i], wanted)) ||
            matches_any(tests->pdata[i], selection->skipped))
            g_ptr_array_remove_index(tests, i);
    if (tests->len > 0)
        return g_steal_pointer(&tests);
    (void)runner_fail(error, RUNNER_ERROR_USAGE, "%s has no test to run", selection->folder);
    return NULL;
}

/* Those that concern @test. */
static void write_known_failures(const GArray *all, const Selftest *test, JsonOut *out)
{
    json_out_object(out, "known_failures");
    for (guint i = 0; all && i < all->len; i++) {
        const KnownFailure *known = &g_array_index(all, KnownFailure, i);
        const char *colon = strchr(known->name, ':');
        g_autofree char *glob = g_strndup(known->name, colon - known->name + strcspn(colon, "/"));
        if (selftest_matches(test, glob))
            json_out_string(out, known->name, known->why);
    }
    json_out_end(out);
}

/* The test runs in the root cgroup, as on an installed system. Tests starve tasks and exhaust
 * memory on purpose, so neither a stall nor an OOM kill is a failure. */
static gboolean write_scenario(const Selection *selection, const Selftest *test, FILE *stream,
                               GError **error)
{
    guint64 timeout_us;
    if (selection->timeout ? !units_parse_duration(selection->timeout, &timeout_us, error) &&
                                 !error_prefix(error, "--timeout")
                           : !selftest_timeout(test, selection->folder, &timeout_us, error))
        return FALSE;

    g_autofree char *timeout =
        g_strdup_printf("%" G_GUINT64_FORMAT "us",
                        timeout_us ? MIN(timeout_us, LONGEST_TIMEOUT_US) : LONGEST_TIMEOUT_US);
    g_autofree char *start = selftest_script(test, selection->folder);
    g_autofree char *script = g_strconcat(selection->on_disk ? move_to_disk : "", start, NULL);
    g_autoptr(JsonOut) out = json_out_new(stream, 3);
    json_out_object(out, NULL);
    json_out_string(out, "name", test->name);
    json_out_string(out, "userland", USERLAND_HOST);
    json_out_string(out, "include", test->collection);
    if (selection->on_disk) {
        json_out_string(out, "scratch", DISK);
        json_out_string(out, "modules", "overlay");
    }
    json_out_string(out, "duration", "until-done");
    json_out_string(out, "timeout", timeout);
    json_out_string(out, "freeze_every", "1s");
    json_out_string(out, "psi_window", "1s");
    json_out_string(out, "stall_after", "never");
    json_out_null(out, "cgroups");
    json_out_object(out, "expect");
    json_out_string(out, "console", "oom-kill");
    json_out_uint(out, "min", 0);
    json_out_end(out);
    json_out_object(out, "steps");
    json_out_string(out, "name", test->name);
    json_out_string(out, "run", script);
    json_out_string(out, "results", "kselftest");
    write_known_failures(selection->known, test, out);
    json_out_end(out);
    json_out_end(out);
    return TRUE;
}

static gboolean add_test(RunRequest *request, const Selection *selection, const Selftest *test,
                         GError **error)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    gboolean written = write_scenario(selection, test, stream, error);
    fclose(stream);
    Scenario *scenario = written ? scenario_parse_in(selection->folder, test->name, text,
                                                     &request->options.overrides, error)
                                 : NULL;
    if (!scenario)
        return FALSE;

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, kselftest_command.name, selection->folder, test->name, NULL);
    if (selection->timeout)
        g_strv_builder_add_many(words, "--timeout", selection->timeout, NULL);
    if (selection->on_disk)
        g_strv_builder_add(words, "--on-disk");
    if (selection->known_path)
        g_strv_builder_add_many(words, "--known-failures", selection->known_path, NULL);
    return run_request_add(request, scenario, g_strv_builder_end(words), error);
}

static int list_tests(const GPtrArray *tests)
{
    for (guint i = 0; i < tests->len; i++) {
        g_autofree char *name = text_safe(((const Selftest *)tests->pdata[i])->name);
        puts(name);
    }
    return summary_flush(0);
}

static int kselftest_main(int argc, char **argv)
{
    g_auto(Selection) selection = {0};
    const GOptionEntry entries[] = {
        {"list", 'l', 0, G_OPTION_ARG_NONE, &selection.list, "Print the tests, and run none"},
        {"skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection.skipped, "Leave these tests out",
         "COLLECTION[:TEST]"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &selection.timeout,
         "For each test, in place of its collection's", "TIME"},
        {"on-disk", 0, 0, G_OPTION_ARG_NONE, &selection.on_disk,
         "Keep what tests write in their folder on ext4, not in RAM"},
        {"known-failures", 0, 0, G_OPTION_ARG_FILENAME, &selection.known_path,
         "A YAML file of the tests that are known to fail", "FILE"},
        {NULL},
    };
    g_auto(RunRequest) request;
    g_autoptr(GError) error = NULL;

    run_request_init(&request, &kselftest_command);
    request.hide_pressure = TRUE;
    if (run_request_parse(&request, entries, &argc, &argv, &error) && argc < 2)
        (void)runner_fail(&error, RUNNER_ERROR_USAGE,
                          "name the folder in which the selftests are installed");
    if (!error && request.options.overrides.duration)
        (void)runner_fail(&error, RUNNER_ERROR_USAGE,
                          "a test runs until it is done; use --timeout, not --duration");
    if (!error && selection.known_path)
        selection.known = known_failures_load(selection.known_path, &error);
    if (error)
        return error_report(error);

    selection.folder = argv[1];
    g_autoptr(GPtrArray) tests = choose_tests(&selection, argv + 2, &error);
    if (!tests)
        return error_report(error);
    if (selection.list)
        return list_tests(tests);
    for (guint i = 0; i < tests->len; i++)
        if (!add_test(&request, &selection, tests->pdata[i], &error))
            return error_report(error);
    return run_request_execute(&request);
}

const Command kselftest_command = {.name = "kselftest",
                                   .arguments = "DIR [COLLECTION[:TEST]]...",
                                   .summary = "run the kernel's installed selftests, each in a VM",
                                   .main = kselftest_main};
