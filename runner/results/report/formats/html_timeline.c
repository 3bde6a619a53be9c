#include "runner/results/report/formats/html_timeline.h"

#include "runner/base/text.h"
#include "runner/results/input/turns.h"

#include <math.h>

/* What all the runs of a page share out among them, and the least that a failed one gets. */
enum { TURN_BUDGET = 600000, MIN_TURNS_FAILED = 10000 };

#define TICKS_PER_US 10

static void write_task(JsonOut *out, JsonObject *task, const char *tid, const char *name)
{
    json_out_number(out, "tid", json_in_number(task, tid));
    json_out_string(out, "name", json_in_string(task, name));
    json_out_string(out, "cgroup", json_in_string(task, "cgroup"));
}

/* The tasks that the post-mortem found waiting. */
static void write_waiters(JsonOut *out, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "postmortem.json", NULL);
    g_autoptr(JsonObject) postmortem =
        json_in_file(path, &(JsonIn){.only = WORDS("t_us", "waiters")}, NULL);
    json_out_array(out, "waiters");
    for (guint i = 0; i < json_in_length(postmortem, "waiters"); i++) {
        JsonObject *waiter = json_in_object_at(postmortem, "waiters", i);
        double until_us = json_in_number(postmortem, "t_us");
        double from_us = until_us - json_in_number(waiter, "wait_us");
        if (isnan(from_us))
            continue;
        json_out_object(out, NULL);
        write_task(out, waiter, "pid", "name");
        json_out_number(out, "cpu", json_in_number(waiter, "cpu"));
        json_out_number(out, "from_us", from_us);
        json_out_number(out, "until_us", until_us);
        json_out_end(out);
    }
    json_out_end(out);
}

/* Each turn's task, and then its length in ticks. */
static void write_cpu(JsonOut *out, const GArray *cpu, double from_us)
{
    gint64 before = 0;
    json_out_array(out, NULL);
    for (guint i = 0; i < cpu->len; i++) {
        const Turn *turn = &g_array_index(cpu, Turn, i);
        gint64 until = llround((turn->until_us - from_us) * TICKS_PER_US);
        json_out_int(out, NULL, turn->task);
        json_out_int(out, NULL, until - before);
        before = until;
    }
    json_out_end(out);
}

void html_write_timeline(JsonOut *out, const ReportRun *run)
{
    const Detail *detail = run->detail;
    JsonObject *summary = json_in_object(detail->head, "timeline");
    if (!summary)
        return;
    double focus_us = json_in_number(json_in_object(detail->head, "postmortem"), "t_us");
    if (isnan(focus_us))
        focus_us = json_in_number(summary, "failed_us");
    guint room =
        MAX(TURN_BUDGET / run->count, detail->cell->verdict > VERDICT_PASS ? MIN_TURNS_FAILED : 1);
    g_autoptr(Turns) turns = turns_read(detail->cell->source, focus_us, room);
    if (!turns || !(turns->until_us > turns->from_us))
        return;

    json_out_object(out, "timeline");
    json_out_number(out, "from_us", turns->from_us);
    json_out_number(out, "until_us", turns->until_us);
    json_out_uint(out, "ticks_per_us", TICKS_PER_US);
    json_out_uint(out, "left_out", turns->left_out);
    write_waiters(out, detail->cell->source);
    json_out_array(out, "tasks");
    for (guint i = 0; i < turns->tasks->len; i++) {
        json_out_object(out, NULL);
        write_task(out, turns->tasks->pdata[i], "tid", "comm");
        json_out_end(out);
    }
    json_out_end(out);
    json_out_array(out, "cpus");
    for (guint i = 0; i < turns->cpus->len; i++)
        write_cpu(out, turns->cpus->pdata[i], turns->from_us);
    json_out_end(out);
    json_out_end(out);
}
