/* How soon a hunt finds each fault of tests/schedulers/hidden_faults.bpf.c, and how far it shrinks
 * it. */
#include "tests/bench/run/figures.h"

#include <gio/gio.h>
#include <signal.h>

#define SCHEDULER "tests/schedulers/hidden_faults.bpf.o"
#define FAULTS 8
#define FINDING_S 120
#define MOST_LINES 20

/* A finding is confirmed, and hunt.json renewed, some time after it was met. */
#define RECORD_LAG_S 10

/* The first that counts, or NULL. */
static JsonNode *find_finding(const char *folder)
{
    const char *path = test_format("%s/hunt.json", folder);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? json_find(json_load(path), "findings[state=new]")
                                                 : NULL;
}

/* A stall, or the loss of the scheduler. */
static gboolean has_met_failure(const char *folder)
{
    return run_shell("ls %s/s*/original.yaml", folder)->status == 0;
}

/* Stops the hunt once its first finding has been shrunk, or it is too late for one. */
static JsonNode *hunt_for(guint fault, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GSubprocess) hunt =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDOUT_SILENCE, &error, coldread_path(), "hunt", "-q",
                         "-k", "debian:6.18", "-j2", "--for=8min", "--seed=1", "--known=known.yaml",
                         "-o", folder, "--scheduler", test_build_path(SCHEDULER),
                         test_format("--scheduler-arg=faults=%u", 1U << fault), NULL);
    assert_no_error(error);
    for (guint seconds = 0; seconds < 8 * 60; seconds++) {
        g_usleep(G_USEC_PER_SEC);
        JsonNode *finding = find_finding(folder);
        if (finding ? json_truth(finding, "shrunk")
                    : seconds > FINDING_S + RECORD_LAG_S && !has_met_failure(folder))
            break;
    }
    g_subprocess_send_signal(hunt, SIGTERM);
    ck_assert(g_subprocess_wait(hunt, NULL, NULL));
    return find_finding(folder);
}

SLOW_TEST(seven_of_eight_are_found_in_two_minutes_each)
{
    /* The kernel has faults of its own, which docs/schedulers.md lists. */
    test_write("known.yaml", "['kernel-*', '*-at-CPU-hotplug', 'guest-hung-*']");
    guint in_time = 0;
    for (guint fault = 0; fault < FAULTS; fault++) {
        const char *folder = test_format("fault-%u", 1U << fault);
        JsonNode *finding = hunt_for(fault, folder);
        if (!finding) {
            test_report("%s: not found", folder);
            continue;
        }
        double found_s = json_number(finding, "found_us") / 1e6;
        const char *minimal =
            test_read(test_format("%s/%s/minimal.yaml", folder, json_text(finding, "name")));
        guint lines = g_strv_length(test_keep(g_strsplit(minimal, "\n", -1))) - 1;
        test_report("%s: %s after %.0f s, in scenario %.0f; %u lines", folder,
                    json_text(finding, "name"), found_s, json_number(finding, "first_scenario"),
                    lines);
        /* It is the planted fault only if the scenario passes without that. */
        assert_status(run_shell("\"$COLDREAD\" run %s/%s/minimal.yaml -k debian:6.18 --into "
                                "control-%u --scheduler %s",
                                folder, json_text(finding, "name"), fault,
                                test_build_path(SCHEDULER)),
                      0);
        ck_assert_uint_le(lines, MOST_LINES);
        in_time += found_s <= FINDING_S;
    }
    ck_assert_uint_ge(in_time, FAULTS - 1);
}
