#include <math.h>

#include "host/base/files.h"
#include "runner/results/input/figures.h"
#include "runner/results/report/formats/format.h"

/* The format knows only processes and threads, so the run, the idle tasks and each cgroup pose as
 * processes, with ids above any that Linux gives out. */
#define PID_RUN 5000000
#define PID_IDLE 5000001
#define PID_TRACKS 5000002
#define TID_STEPS 6000000
#define TID_IDLE 6000001

static void begin_event(JsonOut *out, const char *phase, const char *name, double pid, double tid,
                        double time_us)
{
    json_out_object(out, NULL);
    json_out_string(out, "ph", phase);
    json_out_string(out, "name", name ? name : "?");
    json_out_int(out, "pid", pid);
    json_out_int(out, "tid", tid);
    json_out_number(out, "ts", fmax(time_us, 0));
}

static void put_name(JsonOut *out, const char *what, double pid, double tid, const char *name)
{
    begin_event(out, "M", what, pid, tid, 0);
    json_out_object(out, "args");
    json_out_string(out, "name", name ? name : "?");
    json_out_end(out);
    json_out_end(out);
}

static void put_plot(JsonOut *out, const Detail *detail)
{
    put_name(out, "process_name", PID_RUN, PID_RUN, detail->cell->name);
    put_name(out, "thread_name", PID_RUN, PID_RUN, "phases");
    put_name(out, "thread_name", PID_RUN, TID_STEPS, "steps");
    for (guint i = 0; i < json_in_length(detail->head, "phases"); i++) {
        JsonObject *phase = json_in_object_at(detail->head, "phases", i);
        double start_us = json_in_number(phase, "start_us");
        begin_event(out, "X", json_in_string(phase, "name"), PID_RUN, PID_RUN, start_us);
        json_out_number(out, "dur", fmax(json_in_number(phase, "end_us") - start_us, 0));
        json_out_end(out);
    }
    for (guint i = 0; i < json_in_length(detail->head, "steps"); i++) {
        JsonObject *step = json_in_object_at(detail->head, "steps", i);
        begin_event(out, "i", json_in_string(step, "text"), PID_RUN, TID_STEPS,
                    json_in_number(step, "t_us"));
        json_out_string(out, "s", "t");
        json_out_end(out);
    }
}

/* A counter keeps its value until the next event, so each figure stands at its interval's start. */
static void put_curve(JsonOut *out, const Detail *detail, guint pid, const Curve *curve)
{
    const GArray *times = detail->timeline->times_us;
    const char *kind = result_metric_kind(detail->head, curve->metric);
    gboolean share = g_str_equal(kind, "share");
    const char *unit = share ? "%" : g_str_equal(kind, "level") ? "level" : "per second";
    double previous = NAN;
    for (guint point = 0; point <= curve->values->len; point++) {
        double value = point < curve->values->len ? curve_value(curve, point) : previous;
        if (isnan(value) || (value == previous && point < curve->values->len))
            continue;
        begin_event(out, "C", curve->metric, pid, pid,
                    point ? g_array_index(times, double, point - 1) : 0);
        json_out_object(out, "args");
        json_out_number(out, unit, round(value * (share ? 1e4 : 1e2)) / 1e2);
        json_out_end(out);
        json_out_end(out);
        previous = value;
    }
}

static void put_track(JsonOut *out, const Detail *detail, guint index)
{
    const TimelineTrack *track = detail->timeline->tracks->pdata[index];
    g_autofree char *name = track->serial == MACHINE_SERIAL
                                ? g_strdup("whole machine")
                                : g_strdup_printf("cgroup %s", track->path);
    put_name(out, "process_name", PID_TRACKS + index, PID_TRACKS + index, name);
    for (guint i = 0; i < track->curves->len; i++)
        if (!curve_is_flat(track->curves->pdata[i]))
            put_curve(out, detail, PID_TRACKS + index, track->curves->pdata[i]);
}

static double id_of(JsonObject *call, const char *member)
{
    return fmin(fmax(json_in_number(call, member), 0), PID_RUN - 1);
}

static void put_call(JsonOut *out, JsonObject *call, GHashTable *named)
{
    static const char *const copied[] = {"args", "return", "cpu", "cgroup", "binary", "selector"};
    double pid = id_of(call, "pid"), tid = id_of(call, "tid");
    double duration_us = json_in_number(call, "duration_us");
    /* Every CPU's idle task has id 0, and their calls would overlap on one track. */
    if (tid == 0) {
        pid = PID_IDLE;
        tid = TID_IDLE + id_of(call, "cpu");
    }
    if (g_hash_table_add(named, GUINT_TO_POINTER((guint)tid))) {
        put_name(out, "thread_name", pid, tid, json_in_string(call, "comm"));
        if (pid == tid || pid == PID_IDLE)
            put_name(out, "process_name", pid, tid,
                     pid == PID_IDLE ? "idle" : json_in_string(call, "comm"));
    }
    begin_event(out, isnan(duration_us) ? "i" : "X", json_in_string(call, "function"), pid, tid,
                json_in_number(call, "t_us"));
    if (isnan(duration_us))
        json_out_string(out, "s", "t");
    else
        json_out_number(out, "dur", duration_us);
    json_out_object(out, "args");
    for (guint i = 0; i < G_N_ELEMENTS(copied); i++)
        if (json_object_has_member(call, copied[i]))
            json_out_node(out, copied[i], json_object_get_member(call, copied[i]));
    json_out_end(out);
    json_out_end(out);
}

void perfetto_write(FILE *stream, const Detail *detail)
{
    g_autoptr(JsonOut) out = json_out_new(stream, 2);
    json_out_object(out, NULL);
    json_out_array(out, "traceEvents");
    put_plot(out, detail);
    for (guint i = 0; i < detail->timeline->tracks->len; i++)
        put_track(out, detail, i);

    g_autofree char *path = g_build_filename(detail->cell->source, "events.jsonl", NULL);
    g_autoptr(FILE) file = fopen(path, "re");
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    while (file && !feof(file) && !ferror(file)) {
        g_autoptr(JsonObject) call = json_in_line(file, &(JsonIn){0}, NULL);
        if (json_in_string(call, "function"))
            put_call(out, call, named);
    }
    json_out_end(out);

    json_out_object(out, "metadata");
    json_out_int(out, "format", 1);
    json_out_string(out, "run", detail->cell->name);
    json_out_string(out, "verdict", cell_state(detail->cell));
    json_out_end(out);
    json_out_end(out);
}
