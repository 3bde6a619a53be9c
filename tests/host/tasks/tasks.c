#include "tests/support/fake/tasks.h"
#include "host/tasks/runnable.h"

#define WILD G_GUINT64_CONSTANT(0xdead000000000100)

static Task read_task(FakeTasks *fake, VirtAddr addr)
{
    g_autoptr(GError) error = NULL;
    Task task;
    ck_assert(task_reader_read(fake_task_reader(fake), addr, FAKE_NOW_NS, &task, &error));
    return task;
}

TEST(reads_a_task)
{
    FakeTasks *fake = fake_tasks_new(4);
    VirtAddr web = fake_cgroup(fake, fake_cgroup(fake, fake->root_cgroup, "workload"), "web");
    VirtAddr addr = fake_task(fake, "sixteen-letters!");
    fake_task_move(fake, addr, web);
    fake_task_make_fifo(fake, addr, 7);
    fake_task_set(fake, addr, "static_prio", 115);
    fake_task_set(fake, addr, "cpus_mask", 0xfb);
    fake_task_wait(fake, addr, 3, 40 * MS);

    Task task = read_task(fake, addr);
    ck_assert_str_eq(task.name, "sixteen-letters!");
    ck_assert_str_eq(task_class_name(task.sched_class), "rt");
    ck_assert_str_eq(task_policy_name(task.policy), "fifo");
    ck_assert_str_eq(test_keep(cpu_mask_text(&task.allowed)), "0-1,3");
    ck_assert_int_eq(task.nice, -5);
    ck_assert_uint_eq(task.cpu, 3);
    ck_assert_uint_eq(task.wait_ns, 40 * MS);
    TaskReader *reader = fake_task_reader(fake);
    ck_assert_str_eq(test_keep(task_reader_cgroup_path(reader, task.cgroup, NULL)),
                     "/workload/web");
    ck_assert_str_eq(test_keep(task_reader_cgroup_path(reader, fake->root_cgroup, NULL)), "/");
}

TEST(names_states_as_proc_does)
{
    static const struct {
        guint state, exit_state;
        char letter;
    } cases[] = {{0, 0, 'R'},     {0x2001, 0, 'S'}, {0x102, 0, 'D'},   {0x104, 0, 'T'}, {8, 0, 't'},
                 {0x402, 0, 'I'}, {0x40, 0, 'P'},   {0x80, 0x20, 'Z'}, {0x8000, 0, 'D'}};
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr addr = fake_task(fake, "task");
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        fake_task_set(fake, addr, "__state", cases[i].state);
        fake_task_set(fake, addr, "exit_state", cases[i].exit_state);
        ck_assert_int_eq(read_task(fake, addr).state, cases[i].letter);
    }
}

TEST(a_delayed_sleeper_is_not_waiting)
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr addr = fake_task(fake, "sleeper");
    fake_task_wait(fake, addr, 0, 900 * MS);
    fake_task_set(fake, addr, "se.sched_delayed", 1);
    Task task = read_task(fake, addr);
    ck_assert(!task.runnable);
    ck_assert_uint_eq(task.wait_ns, 0);
}

TEST(a_wait_never_includes_running)
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr addr = fake_task(fake, "task");
    fake_task_wait(fake, addr, 0, 900 * MS);
    fake_task_set(fake, addr, "se.exec_start", FAKE_NOW_NS - 30 * MS);
    ck_assert_uint_eq(read_task(fake, addr).wait_ns, 30 * MS);

    /* With no stamp, on a CPU that has spent 20 ms in interrupts. */
    fake_task_set(fake, addr, "sched_info.last_queued", 0);
    fake_set(fake->kernel, fake_runqueue(fake, 0), "rq", "clock_task", FAKE_NOW_NS - 20 * MS);
    ck_assert_uint_eq(read_task(fake, addr).wait_ns, 10 * MS);
}

TEST(weighs_a_task_through_its_cgroups)
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr addr = fake_task(fake, "task"), group = fake_task(fake, "its group");
    fake_task_weigh(fake, addr, 1024, 2048);
    fake_task_weigh(fake, group, 10, 1000);
    VirtAddr entity = fake_member(fake->kernel, group, "task_struct", "se");
    fake_task_set(fake, addr, "se.parent", entity.value);
    Task task = read_task(fake, addr);
    ck_assert_double_eq_tol(task_reader_fair_share(fake_task_reader(fake), &task), 0.005, 1e-9);
}

TEST_EACH(a_corrupt_list_keeps_the_tasks_before_it, "cycle", "wild")
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr first = fake_task(fake, "first"), second = fake_task(fake, "second");
    fake_task(fake, "lost");
    fake_thread(fake, first, "thread");
    VirtAddr link = fake_member(fake->kernel, first, "task_struct", "tasks");
    fake_task_set(fake, second, "tasks.next", g_str_equal(param, "cycle") ? link.value : WILD);

    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) tasks = task_reader_all(fake_task_reader(fake), FAKE_NOW_NS, &error);
    assert_contains(error->message, "the list of tasks");
    ck_assert_uint_eq(tasks->len, 3);
    ck_assert_int_eq(tasks_find(tasks, 4)->tgid, 1);
    ck_assert_ptr_null(tasks_find(tasks, 3));

    g_clear_error(&error);
    ck_assert_uint_eq(task_reader_find(fake_task_reader(fake), 2, &error).value, second.value);
    assert_no_error(error);
    ck_assert_uint_eq(task_reader_find(fake_task_reader(fake), 3, &error).value, 0);
    assert_contains(error->message, "the list of tasks");
}

TEST(finds_the_part_of_a_path_below_a_root)
{
    static const char *const cases[][3] = {
        {"/a/b/web", "a/b", "web"}, {"/a/b", "a/b", "."}, {"/a/bc", "a/b", NULL},
        {"/a", "a/b", NULL},        {"/a/b", "", "a/b"},  {"/", "", "."},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        ck_assert_pstr_eq(cgroup_path_below(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST_EACH(a_corrupt_task_costs_only_itself, "cpu", "cgroups")
{
    FakeTasks *fake = fake_tasks_new(2);
    fake_task_set(fake, fake_task(fake, "corrupt"), param, WILD);
    fake_task(fake, "sound");
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) tasks = task_reader_all(fake_task_reader(fake), FAKE_NOW_NS, &error);
    assert_contains(error->message, "the task at 0x");
    ck_assert_uint_eq(tasks->len, 1);
    ck_assert_str_eq(g_array_index(tasks, Task, 0).name, "sound");
}

TEST(a_cgroup_that_is_its_own_parent_is_an_error)
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr cgroup = fake_cgroup(fake, fake->root_cgroup, "loop");
    fake_set(fake->kernel, cgroup, "cgroup", "self.parent", cgroup.value);
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(task_reader_cgroup_path(fake_task_reader(fake), cgroup, &error));
    assert_contains(error->message, "ancestors");
}

static const GArray *read_runnable(FakeTasks *fake, RunnableReader *reader, guint64 later_ns)
{
    g_autoptr(GError) error = NULL;
    fake_target(fake->kernel);
    const GArray *runnable = runnable_reader_read(reader, FAKE_NOW_NS + later_ns, &error);
    assert_no_error(error);
    return runnable;
}

TEST(a_wait_goes_on_across_a_migration)
{
    FakeTasks *fake = fake_tasks_new(2);
    VirtAddr addr = fake_task(fake, "moved");
    fake_task(fake, "sleeper");
    fake_task_wait(fake, addr, 0, 500 * MS);
    g_autoptr(RunnableReader) reader = runnable_reader_new(fake_task_reader(fake));
    ck_assert_uint_eq(read_runnable(fake, reader, 0)->len, 1);

    fake_task_wait(fake, addr, 1, 0);
    fake_task(fake, "newcomer");
    fake_task_make_fifo(fake, addr, 3);
    const Task *moved = tasks_find(read_runnable(fake, reader, 100 * MS), 1);
    ck_assert_uint_eq(moved->wait_ns, 600 * MS);
    ck_assert(moved->cpu == 1 && moved->sched_class == TASK_CLASS_REALTIME);

    fake_task_set(fake, addr, "nivcsw", 1);
    fake_task_set(fake, addr, "se.sum_exec_runtime", 1);
    ck_assert_uint_eq(tasks_find(read_runnable(fake, reader, 200 * MS), 1)->wait_ns, 200 * MS);
}

TEST(a_wait_does_not_begin_before_a_freeze_that_saw_the_task_asleep)
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr addr = fake_task(fake, "woken");
    fake_task_wait(fake, addr, 0, 700 * MS);
    fake_task_set(fake, addr, "se.sched_delayed", 1);
    g_autoptr(RunnableReader) reader = runnable_reader_new(fake_task_reader(fake));
    ck_assert_uint_eq(read_runnable(fake, reader, 0)->len, 0);

    fake_task_set(fake, addr, "se.sched_delayed", 0);
    ck_assert_uint_eq(tasks_find(read_runnable(fake, reader, 100 * MS), 1)->wait_ns, 100 * MS);
    ck_assert_uint_eq(tasks_find(read_runnable(fake, reader, 2000 * MS), 1)->wait_ns, 2000 * MS);
}

TEST(tells_which_cgroups_ran)
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr addr = fake_task(fake, "napper");
    fake_task_set(fake, addr, "se.sum_exec_runtime", 5);
    g_autoptr(RunnableReader) reader = runnable_reader_new(fake_task_reader(fake));
    read_runnable(fake, reader, 0);
    ck_assert_ptr_null(runnable_reader_activity(reader));

    fake_task_set(fake, addr, "se.sum_exec_runtime", 12);
    read_runnable(fake, reader, 0);
    const GArray *activity = runnable_reader_activity(reader);
    ck_assert_uint_eq(activity->len, 1);
    ck_assert_uint_eq(g_array_index(activity, TaskActivity, 0).ran_ns, 7);

    fake_task_set(fake, addr, "se.sum_exec_runtime", 20);
    fake_task_move(fake, addr, fake_cgroup(fake, fake->root_cgroup, "other"));
    read_runnable(fake, reader, 0);
    ck_assert_ptr_null(runnable_reader_activity(reader));
}

TEST(a_freed_task_is_not_taken_for_a_live_one)
{
    FakeTasks *fake = fake_tasks_new(1);
    VirtAddr addr = fake_task(fake, "exiting");
    g_autoptr(RunnableReader) reader = runnable_reader_new(fake_task_reader(fake));
    read_runnable(fake, reader, 0);
    fake_list_remove(fake->kernel, fake_member(fake->kernel, addr, "task_struct", "tasks"));
    fake_task_set(fake, addr, "on_rq", 0x6b6b6b6b);
    fake_task_set(fake, addr, "pid", 0x6b6b6b6b);
    ck_assert_uint_eq(read_runnable(fake, reader, 0)->len, 0);
}

TEST(reads_runqueues)
{
    FakeTasks *fake = fake_tasks_new(2);
    fake_task_run(fake, fake_task(fake, "spin"), 1);
    fake_set(fake->kernel, fake_runqueue(fake, 1), "rq", "nr_running", 3);
    fake_set(fake->kernel, fake_runqueue(fake, 1), "rq", "clock", FAKE_NOW_NS + 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(RunqueueReader) reader = runqueue_reader_new(fake_target(fake->kernel), &error);
    const GArray *all = runqueue_reader_read(reader, &error);
    const Runqueue *busy = &g_array_index(all, Runqueue, 1);
    ck_assert(g_array_index(all, Runqueue, 0).idle && !busy->idle && busy->online);
    ck_assert_uint_eq(busy->length, 3);
    ck_assert_str_eq(busy->current_name, "spin");
    ck_assert_uint_eq(runqueues_clock_ns(all), FAKE_NOW_NS + 1);

    fake_set(fake->kernel, fake_runqueue(fake, 1), "rq", "curr", WILD);
    ck_assert_ptr_null(runqueue_reader_read(reader, &error));
    assert_contains(error->message, "the runqueue of CPU 1");
}
