#include "tests/runner/scenario/fixture.h"

/* Each action as "milliseconds text; ". */
static char *timeline(const char *steps)
{
    const Scenario *scenario = load_good(
        test_format("machine: 4\nduration: 1s\ncgroups:\n"
                    "  a/x: {work: [{kind: spin, name: hog}]}\n"
                    "  a/y: {work: [{kind: yield}, {kind: timer, name: late, start: false}]}\n"
                    "  b:\nsteps: %s",
                    steps));
    GString *text = g_string_new("");

    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        g_string_append_printf(text, "%u %s; ", (guint)(step->at_us / 1000), step->text);
    }
    return test_keep(g_string_free(text, FALSE));
}

TEST(go_by_time_and_then_as_written)
{
    ck_assert_str_eq(timeline("[{at: 20ms, thaw: b, phase: p}, {pause: 2s}, {at: 1%, freeze: b}]"),
                     "10 freeze b; 20 thaw b; 20 phase p; 20 pause the VM for 2s; ");
}

TEST(repeats_are_written_out)
{
    ck_assert_str_eq(timeline("{at: 100ms, every: 200ms, repeat: 2, "
                              "steps: [{offline: 2-3}, {at: 50ms, online: [2, 3]}]}"),
                     "100 take CPU 2 offline; 100 take CPU 3 offline; 150 take CPU 2 online; "
                     "150 take CPU 3 online; 300 take CPU 2 offline; 300 take CPU 3 offline; "
                     "350 take CPU 2 online; 350 take CPU 3 online; ");
    ck_assert_str_eq(timeline("{every: 400ms, steps: [{snapshot: s}, {at: 300ms, phase: p}]}"),
                     "0 save the snapshot s; 300 phase p; 400 save the snapshot s-2; 700 phase p; "
                     "800 save the snapshot s-3; ");
}

TEST(a_removal_goes_from_the_leaves_and_stops_the_work_that_is_there)
{
    ck_assert_str_eq(timeline("[{move: {from: hog, to: b}}, {remove: a}, {remove: b}]"),
                     "0 move hog to b; 0 stop yield of a/y; 0 remove a/y; 0 remove a/x; "
                     "0 remove a; 0 stop hog of a/x; 0 remove b; ");
}

TEST(a_creation_brings_parents_settings_and_work)
{
    ck_assert_str_eq(
        timeline("[{remove: b}, {create: {b/c: {set: {cpu.weight: 7}, work: {kind: fork}}}}]"),
        "0 remove b; 0 create b; 0 create b/c; 0 set b/c cpu.weight to 7; 0 start fork in b/c; ");
}

TEST(globs_and_names_pick_the_targets)
{
    ck_assert_str_eq(
        timeline("[{set: {a/*: {cpuset.cpus: part $i/$n}}}, {start: late}, "
                 "{affinity: {hog: 1, a/y: last}}, {stop: a/y}, {run: [ls, a b], in: b}]"),
        "0 set a/x cpuset.cpus to 0-1; 0 set a/y cpuset.cpus to 2-3; "
        "0 start late in a/y; 0 set the affinity of hog to 1; "
        "0 set the affinity of a/y to 3; 0 stop yield of a/y; 0 stop late of a/y; "
        "0 run ls 'a b' in b; ");
}

TEST(schedulers_come_and_go)
{
    ck_assert_str_eq(timeline("[{scheduler: detach}, {scheduler: attach}, {scheduler: restart}, "
                              "{scheduler: {swap: vtime}}]"),
                     "0 detach the scheduler; 0 attach the scheduler; 0 restart the scheduler; "
                     "0 swap the scheduler for vtime; ");
}
