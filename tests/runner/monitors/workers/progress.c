#include "runner/monitors/workers/progress.h"
#include "tests/support/test.h"

#define MS 1000000ULL

/* The scheduler's clock and the workers' have nothing in common but their rate. */
#define CLOCK_OFFSET_NS (777000 * MS)

static Progress freeze_at(WorkerTrack *track, WorkerRecord record, guint64 now_ms)
{
    Progress interval;
    record.magic = WORKER_RECORD_MAGIC;
    worker_track_update(track, &record, CLOCK_OFFSET_NS + now_ms * MS,
                        worker_record_time_ns(&record), &interval);
    return interval;
}

static WorkerRecord running_at(guint64 now_ms)
{
    return (WorkerRecord){.due_ns = now_ms * MS, .seen_ns = now_ms * MS, .gaps = {{1, 1}}};
}

TEST(a_worker_that_never_ran_has_a_growing_gap)
{
    WorkerTrack track = {0};
    ck_assert_uint_eq(freeze_at(&track, (WorkerRecord){0}, 1000).gap_ns, 0);
    WorkerRecord released = {.due_ns = 1000 * MS};
    for (guint64 now_ms = 1100; now_ms <= 5000; now_ms += 100)
        assert_between(freeze_at(&track, released, now_ms).gap_ns, (now_ms - 1100) * MS,
                       (now_ms - 1000) * MS);
}

TEST(sleeping_by_choice_is_no_gap_until_the_alarm)
{
    WorkerTrack track = {0};
    WorkerRecord record = running_at(1000);
    record.due_ns = 3000 * MS;
    freeze_at(&track, record, 1000);
    ck_assert_uint_eq(freeze_at(&track, record, 2900).gap_ns, 0);
    ck_assert_uint_eq(freeze_at(&track, record, 3400).gap_ns, 400 * MS);
    record.due_ns = 0;
    ck_assert_uint_eq(freeze_at(&track, record, 9000).gap_ns, 0);
    ck_assert_uint_eq(track.longest_gap_ns, 400 * MS);
}

TEST(a_gap_ends_when_the_worker_is_killed)
{
    WorkerTrack track = {0};
    WorkerRecord record = running_at(1000);
    freeze_at(&track, record, 1000);
    record.ended_ns = 1250 * MS;
    ck_assert_uint_eq(freeze_at(&track, record, 2000).gap_ns, 250 * MS);
}

TEST(an_interval_gets_its_own_gap_and_counts)
{
    WorkerTrack track = {0};
    WorkerRecord record = running_at(1000);
    record.iterations = 10;
    record.longest_gap_ns = 500 * MS;
    record.gaps[0] = (WorkerGap){900 * MS, 500 * MS};
    ck_assert_uint_eq(freeze_at(&track, record, 1000).gap_ns, 500 * MS);

    record.iterations = 25;
    record.due_ns = record.seen_ns = 1100 * MS;
    record.gaps[1] = (WorkerGap){1050 * MS, 8 * MS};
    record.wakeups[40] = 3;
    Progress interval = freeze_at(&track, record, 1100);
    ck_assert_uint_eq(interval.gap_ns, 8 * MS);
    ck_assert_uint_eq(interval.iterations, 15);
    ck_assert_uint_eq(interval.wakeups.counts[40], 3);

    record.iterations = 1;
    ck_assert_uint_eq(freeze_at(&track, record, 1200).iterations, 0);
}
