#include "tests/bench/run/figures.h"
#include "tests/support/live.h"

#include <glib/gstdio.h>
#include <zstd.h>

#define ROUNDS 5

static double seconds_since(gint64 start_us)
{
    return (double)(g_get_monotonic_time() - start_us) / 1e6;
}

/* The least that a snapshot can cost: to read the RAM that is in use and compress it. */
static double compress_ram(Memory *memory, double *compressed_bytes)
{
    enum { CHUNK = 1 << 16 };
    g_autofree char *in = g_malloc(CHUNK), *out = g_malloc(ZSTD_compressBound(CHUNK));
    gint64 start_us = g_get_monotonic_time();
    guint count;
    const MemoryRange *ranges = memory_ranges(memory, &count);
    *compressed_bytes = 0;
    for (const MemoryRange *range = ranges; range < ranges + count; range++) {
        for (guint64 at = 0; at + CHUNK <= range->size_bytes; at += CHUNK) {
            PhysAddr addr = phys(range->start.value + at);
            if (memory_is_blank(memory, addr, CHUNK))
                continue;
            ck_assert(memory_read(memory, addr, in, CHUNK, NULL));
            *compressed_bytes +=
                (double)ZSTD_compress(out, ZSTD_compressBound(CHUNK), in, CHUNK, 1);
        }
    }
    return seconds_since(start_us);
}

static double open_and_read_tasks(guint expected)
{
    g_autoptr(GError) error = NULL;
    gint64 start_us = g_get_monotonic_time();
    g_autoptr(Snapshot) snapshot = snapshot_open("snapshot", &error);
    assert_no_error(error);
    g_autoptr(GuestView) guest =
        guest_view_new(snapshot->target, snapshot->registers, &snapshot->notes);
    ck_assert_uint_eq(guest_view_tasks(guest, NULL)->len, expected);
    return seconds_since(start_us);
}

SLOW_TEST(snapshot_of_a_lightly_used_guest)
{
    g_autoptr(LiveRun) run = live_start(
        "default", "machine: {cpus: 2, memory: 512M}\ncgroups: {web: {work: [{kind: spin}]}}");
    live_advance(run, 500000);
    g_autoptr(GuestView) live = postmortem_view(run_view(run), NULL);
    double bare_s[ROUNDS], save_s[ROUNDS], open_s[ROUNDS], bare_bytes;
    for (guint i = 0; i < ROUNDS; i++) {
        bare_s[i] = compress_ram(run_view(run)->target->memory, &bare_bytes);
        gint64 start_us = g_get_monotonic_time();
        ck_assert(guest_view_save(live, "snapshot", NULL));
        save_s[i] = seconds_since(start_us);
        open_s[i] = open_and_read_tasks(guest_view_tasks(live, NULL)->len);
    }

    GStatBuf status;
    ck_assert_int_eq(g_stat("snapshot", &status), 0);
    double bare = median(bare_s, ROUNDS), save = median(save_s, ROUNDS);
    double open = median(open_s, ROUNDS);
    test_report("saved in %.2f s, %.1f MiB; opened and tasks read in %.3f s", save,
                (double)status.st_size / (1 << 20), open);
    check_ratio("save / compressing the RAM in use", save / bare, 0.5, 2);
    check_ratio("size / that RAM, compressed", (double)status.st_size / bare_bytes, 0.8, 1.25);
    check_ratio("open / compressing the RAM in use", open / bare, 0, 0.1);
}
