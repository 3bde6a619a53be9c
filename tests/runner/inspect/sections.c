#include "host/kernel/log.h"
#include "runner/base/error.h"
#include "runner/inspect/document.h"
#include "runner/inspect/sections/show.h"
#include "tests/support/fake/tasks.h"
#include "tests/support/json.h"

/* Task 1, in workload/batch/a, has waited 2.4 s for CPU 3, the only one it may use. */
static FakeTasks *stranded(VirtAddr *waiter)
{
    FakeTasks *fake = fake_tasks_new(4);
    VirtAddr root = fake_cgroup(fake, fake->root_cgroup, "workload");
    *waiter = fake_task(fake, "spin");
    fake_task_move(fake, *waiter, fake_cgroup(fake, fake_cgroup(fake, root, "batch"), "a"));
    fake_task_set(fake, *waiter, "cpus_mask", 1 << 3);
    fake_task_wait(fake, *waiter, 3, 2400 * MS);
    return fake;
}

static GuestView *guest_view_of(FakeTasks *fake)
{
    SnapshotNotes notes = {.root = test_format("workload"),
                           .reproduce = test_format("coldread run x")};
    return test_keep(guest_view_new(fake_target(fake->kernel), NULL, &notes));
}

static char *diagnose(FakeTasks *fake)
{
    g_auto(GStrv) lines = guest_view_diagnose(guest_view_of(fake));
    return test_keep(g_strjoinv("\n", lines));
}

static JsonNode *document(FakeTasks *fake, char **text)
{
    FILE *file = fopen("document", "w");
    GString *written = g_string_new(NULL);
    JsonOut *json = json_out_new(file, 0);
    document_write(guest_view_of(fake), NULL, written, json);
    json_out_free(json);
    fclose(file);
    *text = test_keep(g_string_free(written, FALSE));
    return json_load("document");
}

TEST(names_an_idle_cpu)
{
    VirtAddr waiter;
    ck_assert_str_eq(diagnose(stranded(&waiter)),
                     "task 1 (spin) in batch/a has waited 2.40 s on the runqueue of CPU 3; it may "
                     "run on CPU 3 only; CPU 3 is idle");
}

TEST(names_what_holds_the_cpu)
{
    VirtAddr waiter;
    FakeTasks *fake = stranded(&waiter);
    VirtAddr hog = fake_task(fake, "hog");
    fake_task_move(fake, hog, fake_cgroup(fake, fake->root_cgroup, "workload2"));
    fake_task_run(fake, hog, 3);
    VirtAddr queue = fake_task_weigh(fake, waiter, 3, 1000);
    assert_contains(diagnose(fake), "; CPU 3 is running task 2 (hog) in /workload2; its weight "
                                    "entitles it to only 0.3% of that CPU");
    fake_task_make_fifo(fake, hog, 99);
    assert_contains(diagnose(fake), "; it is behind real-time task 2 (hog, SCHED_FIFO 99) in "
                                    "/workload2, which holds CPU 3");
    fake_set(fake->kernel, queue, "cfs_rq", "throttle_count", 1);
    assert_contains(diagnose(fake), "; it is throttled by cpu.max");
}

TEST(does_not_blame_the_agent)
{
    VirtAddr waiter;
    FakeTasks *fake = stranded(&waiter);
    VirtAddr agent = fake_task(fake, "coldread-agent");
    fake_task_make_fifo(fake, agent, 99);
    fake_task_run(fake, agent, 3);
    ck_assert_str_eq(diagnose(fake), "task 1 (spin) in batch/a has waited 2.40 s on the runqueue "
                                     "of CPU 3; it may run on CPU 3 only");
    fake_task_wait(fake, waiter, 3, 12 * MS);
    fake_task_wait(fake, fake_task(fake, "coldread-loader"), 0, 50 * MS);
    assert_contains(diagnose(fake), "the longest wait: task 1 (spin)");
}

TEST(names_a_cpu_that_is_going_offline)
{
    VirtAddr waiter;
    FakeTasks *fake = stranded(&waiter);
    fake_write(fake->kernel, fake_symbol(fake->kernel, "__cpu_dying_mask", 8), &(guint64){1 << 3},
               8);
    ck_assert(g_str_has_suffix(diagnose(fake), "it may run on CPU 3 only; CPU 3 is going offline"));
}

TEST(a_freeze_inside_a_switch_shows_one_task_running)
{
    FakeTasks *fake = fake_tasks_new(1);
    fake_task_run(fake, fake_task(fake, "previous"), 0);
    fake_task_run(fake, fake_task(fake, "next"), 0);
    char *text;
    JsonNode *json = document(fake, &text);
    ck_assert(!json_truth(json, "tasks[name=previous] running"));
    ck_assert(json_truth(json, "tasks[name=next] running"));
    assert_contains(text, "switching");
    ck_assert_str_eq(json_text(json, "diagnosis[0]"), "no task is waiting for a CPU");
}

TEST(keeps_to_a_few_lines_and_puts_the_workload_first)
{
    VirtAddr waiter;
    FakeTasks *fake = stranded(&waiter);
    fake_task_wait(fake, waiter, 3, 1900 * MS);
    for (guint i = 0; i < 30; i++)
        fake_task_wait(fake, fake_task(fake, "kworker"), 0, 9000 * MS);
    g_auto(GStrv) lines = guest_view_diagnose(guest_view_of(fake));
    ck_assert_uint_eq(g_strv_length(lines), 4);
    assert_contains(lines[0], "task 1 (spin)");
    ck_assert_str_eq(lines[3], "28 more tasks have waited over 1.00 s");
}

TEST(says_when_nothing_is_stalled)
{
    VirtAddr waiter;
    FakeTasks *fake = stranded(&waiter);
    fake_task_wait(fake, waiter, 3, 12 * MS);
    assert_contains(diagnose(fake),
                    "the longest wait: task 1 (spin) in batch/a has waited 12.0 ms");
    fake_task_run(fake, waiter, 3);
    ck_assert_str_eq(diagnose(fake), "no task is waiting for a CPU");
    fake_write(fake->kernel, fake->panic_cpu, &(guint32){3}, 4);
    ck_assert_str_eq(diagnose(fake),
                     "the kernel panicked on CPU 3, running task 1 (spin) in batch/a");
}

TEST(names_a_cpu_that_spins_with_interrupts_off)
{
    FakeTasks *fake = fake_tasks_new(2);
    VirtAddr lock = fake_symbol(fake->kernel, "spin_on_lock", 64);
    fake_task_run(fake, fake_task(fake, "stuck"), 0);
    fake_set(fake->kernel, fake_runqueue(fake, 0), "rq", "clock", FAKE_NOW_NS - 5000 * MS);
    g_autoptr(GArray) registers = g_array_new(FALSE, FALSE, sizeof(CpuRegisters));
    g_array_append_vals(registers, &(CpuRegisters){.pc = virt_add(lock, 2)}, 1);
    g_autoptr(GuestView) guest = guest_view_new(fake_target(fake->kernel), registers, NULL);
    g_auto(GStrv) lines = guest_view_diagnose(guest);
    ck_assert_str_eq(lines[0], "CPU 0 has had no tick for 5.00 s: task 1 (stuck) is in "
                               "spin_on_lock+0x2 with interrupts off");
}

TEST(what_cannot_be_read_costs_only_its_own_section)
{
    VirtAddr waiter;
    FakeTasks *fake = stranded(&waiter);
    fake_set(fake->kernel, fake_runqueue(fake, 1), "rq", "curr", 0x6b6b6b6b);
    char *text;
    JsonNode *json = document(fake, &text);
    ck_assert(json_is_null(json, "rq") && json_is_null(json, "dmesg") && json_is_null(json, "dsq"));
    assert_contains(json_text(json, "absent rq"), "the runqueue of CPU 1");
    assert_contains(json_text(json, "absent dmesg"), "printk_ringbuffer");
    assert_contains(text, "(absent: the runqueue of CPU 1");
    assert_contains(text, "reproduce  coldread run x");
    ck_assert_str_eq(json_text(json, "tasks[pid=1] cgroup"), "batch/a");
    assert_contains(json_text(json, "stacks[pid=1] cut_short"), "stack is freed");
}

TEST(a_name_cannot_drive_the_terminal)
{
    FakeTasks *fake = fake_tasks_new(1);
    fake_task_wait(fake, fake_task(fake, "\033[2J\n\xff"), 0, 3000 * MS);
    char *text;
    JsonNode *json = document(fake, &text);
    assert_lacks(text, "\033");
    assert_contains(text, "task 1 (\\x1b[2J");
    ck_assert(g_utf8_validate(text, -1, NULL));
    assert_contains(json_text(json, "tasks[0] name"), "\033[2J\n");
}

TEST(the_log_keeps_its_empty_lines)
{
    const LogRecord records[] = {{.time_ns = 1500 * MS, .text = test_format("a\tb\nc")},
                                 {.time_ns = 2000 * MS, .text = test_format("%s", "")}};
    g_autoptr(GArray) log = g_array_new(FALSE, FALSE, sizeof(LogRecord));
    g_autoptr(GString) text = g_string_new(NULL);
    show_log_text(g_array_append_vals(log, records, G_N_ELEMENTS(records)), text);
    assert_contains(text->str, "[    1.500000] a b\n[    1.500000] c\n[    2.000000]");
}

TEST(tasks_with_one_stack_are_listed_together)
{
    FakeTasks *fake = fake_tasks_new(1);
    const VirtAddr places[] = {fake_symbol(fake->kernel, "nap", 64),
                               fake_symbol(fake->kernel, "doze", 64)};
    for (guint i = 0; i < 3; i++) {
        VirtAddr task = fake_task(fake, "t"), frame = fake_new(fake->kernel, "inactive_task_frame");
        fake_set(fake->kernel, frame, "inactive_task_frame", "ret_addr", places[i % 2].value + 4);
        fake_task_set(fake, task, "stack", frame.value);
        fake_task_set(fake, task, "thread.sp", frame.value);
    }
    fake_task_run(fake, fake_task(fake, "busy"), 0);
    g_autoptr(GString) text = g_string_new(NULL);
    ck_assert(section_find("stacks")->write(guest_view_of(fake), NULL, &(SectionOut){text}, NULL));
    ck_assert_str_eq(text->str,
                     "4 (busy):\n"
                     "    (no stack: it is running on CPU 0, whose registers were not read)\n"
                     "1 (t), 3 (t):\n    nap+0x4\n2 (t):\n    doze+0x4\n");
}

TEST_EACH(a_bad_pid_is_a_usage_error, "task", "stack")
{
    VirtAddr waiter;
    GuestView *guest = guest_view_of(stranded(&waiter));
    g_autoptr(GString) text = g_string_new(NULL);
    const char *const bad[] = {"", "1x", "-1", "0", "77", "99999999999999999999"};
    for (guint i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        ck_assert(!section_find(param)->write(guest, bad[i], &(SectionOut){text}, &error));
        ck_assert(error_is_usage(error) && !text->len);
    }
    ck_assert(section_find(param)->write(guest, "1", &(SectionOut){text}, NULL));
    assert_contains(text->str, "1 (spin)");
}

TEST(survives_any_word_of_a_task_being_overwritten)
{
    VirtAddr waiter;
    FakeTasks *fake = stranded(&waiter);
    fake_task(fake, "bystander");
    guint size = fake_field(fake->kernel, "task_struct", "").size;
    for (guint offset = 0; offset < size; offset += 8) {
        VirtAddr at = virt_add(waiter, offset);
        guint64 sound = reader_u64(&(Reader){fake_target(fake->kernel)}, at);
        const guint64 poisons[] = {0, G_MAXUINT64, at.value, waiter.value};
        for (guint i = 0; i < G_N_ELEMENTS(poisons); i++) {
            char *text;
            fake_write(fake->kernel, at, &poisons[i], 8);
            ck_assert_uint_eq(json_length(document(fake, &text), "rq"), 4);
        }
        fake_write(fake->kernel, at, &sound, 8);
    }
}
