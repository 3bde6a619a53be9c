/* The report's timeline of which task ran on which CPU. */
#include "runner/results/input/turns.h"
#include "runner/base/json/writer.h"
#include "tests/runner/results/fixture.h"
#include "tests/support/process.h"

#include <math.h>

#define TASK(n) "{\"task\": " #n ", \"tid\": 10" #n ", \"comm\": \"t\", \"cgroup\": null}\n"

static char *spell(const Turns *turns, guint cpu)
{
    const GArray *all = turns->cpus->pdata[cpu];
    GString *text = test_keep(g_string_new(NULL));
    for (guint i = 0; i < all->len; i++) {
        const Turn *turn = &g_array_index(all, Turn, i);
        g_string_append_printf(text, "%g until %g; ",
                               turn->task > 0
                                   ? json_in_number(turns->tasks->pdata[turn->task - 1], "tid")
                                   : turn->task,
                               turn->until_us);
    }
    return text->str;
}

TEST(what_is_lost_or_damaged_is_not_taken_for_idle)
{
    test_write(
        "timeline.jsonl",
        TASK(1) "{\"task\": 2, \"ti\n" TASK(
            3) "{\"cpu\": 0, \"from_us\": 0, \"tasks\": [1, 0, 2, 3], \"until_us\": [1, 2, 3, 4]}\n"
               "{\"cpu\": 0, \"from_us\": 4, \"tasks\": [3], \"until_us\": [5]}\n"
               "{\"cpu\": 0, \"from_us\": 7, \"tasks\": [1, 0, 99], \"until_us\": [8, 6, 9]}\n"
               "{\"cpu\": 1e9, \"from_us\": 0, \"tasks\": [1], \"until_us\": [1]}\n"
               "{\"cpu\": 0, \"from_us\": 9, \"tasks\": [1, [], 1], \"until_us\": [\"x\", 10, "
               "1e99]}\n");
    g_autoptr(Turns) turns = turns_read(".", NAN, 100);
    ck_assert_uint_eq(turns->cpus->len, 1);
    ck_assert_str_eq(spell(turns, 0), "101 until 1; 0 until 2; -1 until 3; 103 until 5; "
                                      "-1 until 7; 101 until 8; -1 until 10; ");
}

TEST(too_many_turns_are_cut_to_those_near_the_failure)
{
    test_write("timeline.jsonl",
               TASK(1) TASK(2)
                   TASK(3) "{\"cpu\": 0, \"from_us\": 0, \"tasks\": [3, 1, 0, 1, 0, 3], "
                           "\"until_us\": [10, 20, 30, 40, 50, 60]}\n"
                           "{\"cpu\": 1, \"from_us\": 0, \"tasks\": [2], \"until_us\": [60]}\n");
    g_autoptr(Turns) turns = turns_read(".", 31, 2);
    ck_assert_double_eq(turns->from_us, 20);
    ck_assert_str_eq(spell(turns, 0), "0 until 30; 101 until 40; 0 until 42; ");
    ck_assert_str_eq(spell(turns, 1), "102 until 42; ");
    ck_assert_uint_eq(turns->left_out, 3);
    ck_assert_uint_eq(turns->tasks->len, 2);
}

enum { CPUS = 254, TURNS = 2000, TURN_US = 1000 };

/* Each CPU goes round two tasks of its own and idle. CPU 3 is busy for a tenth of the time, CPU 5
 * is idle from 0.5 s on while its first task waits, and CPU 7 has lost its second quarter. */
static void write_cpu(JsonOut *out, guint cpu, guint first, guint end)
{
    json_out_object(out, NULL);
    json_out_uint(out, "cpu", cpu);
    json_out_uint(out, "from_us", (guint64)first * TURN_US);
    json_out_array(out, "tasks");
    for (guint i = first; i < end; i++) {
        gboolean is_idle = cpu == 3 ? i % 10 : i % 3 == 2 || (cpu == 5 && i >= 500);
        json_out_uint(out, NULL, is_idle ? 0 : 2 * cpu + 1 + i % 3 % 2);
    }
    json_out_end(out);
    json_out_array(out, "until_us");
    for (guint i = first; i < end; i++)
        json_out_uint(out, NULL, (guint64)(i + 1) * TURN_US);
    json_out_end(out);
    json_out_end(out);
}

TEST(half_a_million_turns_on_254_cpus_can_be_explored)
{
    fake_run("wide", .verdict = "fail", .reason = "a task stalled");
    FILE *file = fopen("wide/timeline.jsonl", "we");
    JsonOut *out = json_out_new(file, 0);
    for (guint task = 1; task <= 2 * CPUS; task++) {
        json_out_object(out, NULL);
        json_out_uint(out, "task", task);
        json_out_uint(out, "tid", 1000 + task);
        json_out_string(out, "comm", task == 3 ? HOSTILE_TEXT : "spin");
        json_out_string(out, "cgroup", task > 400 ? NULL : task % 2 ? "web" : "batch");
        json_out_end(out);
    }
    for (guint cpu = 0; cpu < CPUS; cpu++) {
        write_cpu(out, cpu, 0, TURNS / 4);
        write_cpu(out, cpu, cpu == 7 ? TURNS / 2 : TURNS / 4, TURNS);
    }
    json_out_free(out);
    fclose(file);
    test_write("wide/postmortem.json",
               "{\"t_us\": 1800000, \"waiters\": [{\"pid\": 1011, \"name\": \"spin\", \"cpu\": 5, "
               "\"wait_us\": 1301000}]}");
    test_write("wide/result.json",
               test_format("{\"timeline\": {\"lost\": 500, \"failed_us\": 1800000},%s",
                           test_read("wide/result.json") + 1));
    assert_status(coldread("report", "wide"), 1);
    ck_assert_str_eq(browse("wide/report.html", "cpuTimeline", FALSE), "done");
}
