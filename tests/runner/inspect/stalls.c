#include "runner/inspect/stalls.h"
#include "host/tasks/runnable.h"
#include "tests/support/fake/tasks.h"

/* A task that begins to wait on CPU 0, where another is running. */
typedef struct {
    FakeTasks *fake;
    VirtAddr waiter, holder, queue;
    RunnableReader *runnable;
    Stalls *stalls;
    GArray *runqueues;
    guint64 now_ns;
    guint64 behind_own_work_ms;
} Contest;

static gboolean is_named_holder(const Task *task, G_GNUC_UNUSED void *data)
{
    return g_str_equal(task->name, "holder");
}

static Contest *contest_new(guint64 weight, guint64 total)
{
    Contest *contest = test_keep(g_new0(Contest, 1));
    FakeTasks *fake = contest->fake = fake_tasks_new(1);
    contest->waiter = fake_task(fake, "waiter");
    contest->holder = fake_task(fake, "holder");
    contest->queue = fake_task_weigh(fake, contest->waiter, weight, total);
    fake_task_wait(fake, contest->waiter, 0, 0);
    fake_task_run(fake, contest->holder, 0);
    TaskReader *tasks = fake_task_reader(fake);
    contest->runnable = runnable_reader_new(tasks);
    contest->stalls = stalls_new(tasks, 100000, is_named_holder, NULL);
    contest->now_ns = FAKE_NOW_NS;
    return contest;
}

/* The milliseconds of unexcused wait after some more freezes. */
static guint64 freeze(Contest *contest, guint count, guint64 interval_ms)
{
    const GArray *runnable = NULL;
    while (count-- > 0) {
        contest->now_ns += interval_ms * MS;
        runnable = runnable_reader_read(contest->runnable, contest->now_ns, NULL);
        stalls_update(contest->stalls, runnable, contest->runqueues, contest->now_ns);
    }
    contest->behind_own_work_ms =
        stalls_behind_own_work_ns(contest->stalls, tasks_find(runnable, 1)) / MS;
    return stalls_unexcused_ns(contest->stalls, tasks_find(runnable, 1)) / MS;
}

TEST(an_equal_has_no_excuse)
{
    Contest *contest = contest_new(1024, 2048);
    ck_assert_uint_eq(freeze(contest, 25, 100), 2500);
    fake_task_set(contest->fake, contest->waiter, "nivcsw", 1);
    fake_task_set(contest->fake, contest->waiter, "se.sum_exec_runtime", 1);
    fake_task_set(contest->fake, contest->waiter, "sched_info.last_queued",
                  contest->now_ns + 70 * MS);
    ck_assert_uint_eq(freeze(contest, 1, 100), 30);
}

TEST(a_light_task_is_excused_only_behind_fair_tasks)
{
    Contest *contest = contest_new(3, 1200);
    assert_between(freeze(contest, 100, 100), 99, 100);
    fake_task_make_fifo(contest->fake, contest->holder, 1);
    assert_between(freeze(contest, 20, 100), 2099, 2100);
}

TEST(time_throttled_is_excused_afterwards_too)
{
    Contest *contest = contest_new(1024, 1024);
    fake_set(contest->fake->kernel, contest->queue, "cfs_rq", "throttle_count", 1);
    ck_assert_uint_eq(freeze(contest, 50, 100), 0);
    fake_set(contest->fake->kernel, contest->queue, "cfs_rq", "throttle_count", 0);
    ck_assert_uint_eq(freeze(contest, 3, 100), 200);
}

TEST(a_host_that_holds_the_vm_up_makes_no_stall)
{
    ck_assert_uint_eq(freeze(contest_new(1024, 2048), 1, 30000), 600);
}

TEST(a_wait_behind_own_realtime_work_is_kept_apart_unless_a_cpu_idles)
{
    Contest *contest = contest_new(1024, 2048);
    freeze(contest, 5, 100);
    ck_assert_uint_eq(contest->behind_own_work_ms, 0);
    fake_task_make_fifo(contest->fake, contest->holder, 1);
    ck_assert_uint_eq(freeze(contest, 10, 100), 1500);
    ck_assert_uint_eq(contest->behind_own_work_ms, 1000);

    contest->runqueues = g_array_new(FALSE, FALSE, sizeof(Runqueue));
    g_array_append_vals(contest->runqueues, &(Runqueue){.online = TRUE, .idle = TRUE}, 1);
    freeze(contest, 10, 100);
    ck_assert_uint_eq(contest->behind_own_work_ms, 1000);
}
