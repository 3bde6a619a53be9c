#include "tests/support/live.h"

#include <glib/gstdio.h>

SLOW_TEST(snapshot_of_a_lightly_used_guest)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = live_start(
        "default", "machine: {cpus: 2, memory: 512M}\ncgroups: {web: {work: [{kind: spin}]}}");
    live_advance(run, 500000);
    g_autoptr(Scene) live = postmortem_scene(run, NULL);
    g_autoptr(GTimer) timer = g_timer_new();
    ck_assert(scene_save(live, "snapshot", &error));
    double save_s = g_timer_elapsed(timer, NULL);

    g_timer_start(timer);
    g_autoptr(Snapshot) snapshot = snapshot_open("snapshot", &error);
    assert_no_error(error);
    g_autoptr(Scene) scene = scene_new(snapshot->target, snapshot->registers, &snapshot->notes);
    ck_assert_uint_eq(scene_tasks(scene, NULL)->len, scene_tasks(live, NULL)->len);
    double open_s = g_timer_elapsed(timer, NULL);

    GStatBuf status;
    ck_assert_int_eq(g_stat("snapshot", &status), 0);
    double size_mib = (double)status.st_size / (1 << 20);
    test_report("saved in %.2f s, %.1f MiB; opened and tasks read in %.3f s", save_s, size_mib,
                open_s);
    assert_between(save_s, 0, 5);
    assert_between(size_mib, 1, 100);
    assert_between(open_s, 0, 1);
}
