/* Writes made-up run folders, in the form that `coldread run` gives them. */
#pragma once

#include <glib.h>

/* Members left at zero get a plain value. A sample is taken every 100 ms, and the phase "second"
 * starts half way. */
typedef struct {
    const char *kernel, *scheduler, *scenario, *verdict, *accel;
    guint repeat; /* if set, the run has a matrix cell's labels */
    guint cpus;
    const char *reason;
    guint cgroups; /* leaves, named g0, g1, ... */
    guint samples;
    const char *first_name; /* in place of g0 */
    double share;           /* g0's cpu.some; the others' are spread between 0 and 0.5 */
    double wakeup_us, iterations;
    const char *started, *release;
    /* If set, g0 has a command with a subtest t0, t1, ... for each letter: p passes, f fails, s is
     * skipped, k is a known failure and u an unexpected pass. */
    const char *subtests;
    double rate; /* if set, that command reports it as command.rate; NaN for an absent one */
} FakeRun;

void fake_run_write(const char *folder, FakeRun run);

#define fake_run(folder, ...) fake_run_write(folder, (FakeRun){__VA_ARGS__})

/* Writes nights/00 and on, each with @cell_count copies of a real run's result, whose figures
 * differ from night to night. The scenario s0 fails from the night before last on. */
void fake_nights(guint night_count, guint cell_count);

/* Text that means something to each format that a report is written in. */
#define HOSTILE_TEXT                                                                               \
    "</script><script>document.title='pwned'</script><img src=x onerror=alert(1)>"                 \
    "<!--]]>&amp;\"'|`*x*` # SKIP \x1b[2J\x01\xff\xef\xbf\xbf"

/* Fails the test unless the JSON (or YAML) files at @paths fit docs/schemas/@schema.schema.json. A
 * .jsonl file is checked line by line. */
void assert_fits_schema(const char *schema, const char *const *paths);

/* What the XPath @expression gives for the file at @path. */
char *xpath(const char *path, const char *expression);

/* Fails the test unless @path is JUnit XML. */
void assert_valid_junit(const char *path);

/* Opens the report at @path in headless Chromium, runs the function @probe of probe.js on it, and
 * fails the test unless that returns. Gives what it returned. */
char *browse(const char *path, const char *probe, gboolean dark);
