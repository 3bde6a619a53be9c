#include "runner/results/input/timeline.h"

#include <math.h>
#include <string.h>

#include "host/base/files.h"
#include "runner/results/input/figures.h"

typedef struct {
    Timeline *timeline;
    JsonObject *head;
    GPtrArray *pending; /* the line's wanted cgroups, until it has proved whole */
} SamplesReader;

static void curve_free(Curve *curve)
{
    g_free(curve->metric);
    g_array_unref(curve->values);
    g_free(curve);
}

static void track_free(TimelineTrack *track)
{
    g_free(track->path);
    g_ptr_array_unref(track->curves);
    g_free(track);
}

Timeline *timeline_new(void)
{
    Timeline *timeline = g_new0(Timeline, 1);
    timeline->times_us = g_array_new(FALSE, FALSE, sizeof(double));
    timeline->tracks = g_ptr_array_new_with_free_func((GDestroyNotify)track_free);
    timeline->by_serial = g_hash_table_new(g_int64_hash, g_int64_equal);
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    g_array_unref(timeline->times_us);
    g_hash_table_unref(timeline->by_serial);
    g_ptr_array_unref(timeline->tracks);
    g_free(timeline);
}

void timeline_add_track(Timeline *timeline, gint64 serial, const char *path, double born_us)
{
    TimelineTrack *track = g_new(TimelineTrack, 1);
    *track = (TimelineTrack){.serial = serial,
                             .path = g_strdup(path),
                             .born_us = fmax(born_us, 0),
                             .curves = g_ptr_array_new_with_free_func((GDestroyNotify)curve_free)};
    g_ptr_array_add(timeline->tracks, track);
    g_hash_table_insert(timeline->by_serial, &track->serial, track);
}

const TimelineTrack *timeline_track(const Timeline *timeline, gint64 serial)
{
    return g_hash_table_lookup(timeline->by_serial, &serial);
}

gint64 timeline_serial(JsonObject *cgroup)
{
    double serial = json_in_number(cgroup, "serial");
    return serial >= 0 && serial < 0x1p62 ? (gint64)serial : NO_SERIAL;
}

static Curve *ensure_curve(const TimelineTrack *track, const char *metric)
{
    for (guint i = 0; i < track->curves->len; i++) {
        Curve *curve = track->curves->pdata[i];
        if (g_str_equal(curve->metric, metric))
            return curve;
    }
    Curve *curve = g_new(Curve, 1);
    *curve = (Curve){.metric = g_strdup(metric),
                     .values = g_array_new(FALSE, FALSE, sizeof(float)),
                     .last_us = track->born_us};
    g_ptr_array_add(track->curves, curve);
    return curve;
}

static void curve_put(Curve *curve, const char *kind, guint point, double now_us, double value)
{
    double growth = value - curve->last_value, elapsed_us = now_us - curve->last_us;
    if (isnan(value) || elapsed_us <= 0 || curve->values->len > point)
        return;
    float figure = g_str_equal(kind, "level")   ? value
                   : g_str_equal(kind, "share") ? growth / elapsed_us
                                                : growth / elapsed_us * G_USEC_PER_SEC;
    for (float unseen = NAN; curve->values->len < point;)
        g_array_append_val(curve->values, unseen);
    g_array_append_val(curve->values, figure);
    curve->last_value = value;
    curve->last_us = now_us;
}

static void put_subject(SamplesReader *reader, const TimelineTrack *track, JsonObject *subject,
                        double now_us)
{
    static const char *const groups[] = {"stall_us", "metrics"};
    for (guint g = 0; track && g < G_N_ELEMENTS(groups); g++) {
        JsonObject *values = json_in_object(subject, groups[g]);
        g_autoptr(GList) names = json_in_names(values);
        for (GList *name = names; name; name = name->next)
            curve_put(ensure_curve(track, name->data), result_metric_kind(reader->head, name->data),
                      reader->timeline->times_us->len, now_us, json_in_number(values, name->data));
    }
}

static void hold_cgroup(JsonObject *cgroup, void *data)
{
    SamplesReader *reader = data;
    if (timeline_track(reader->timeline, timeline_serial(cgroup)))
        g_ptr_array_add(reader->pending, json_object_ref(cgroup));
}

static void read_line(SamplesReader *reader, FILE *file)
{
    Timeline *timeline = reader->timeline;
    GArray *times = timeline->times_us;
    g_ptr_array_set_size(reader->pending, 0);
    g_autoptr(JsonObject) line = json_in_line(
        file, &(JsonIn){.each = "cgroups", .visit = hold_cgroup, .data = reader}, NULL);
    double now_us = json_in_number(line, "t_us");
    if (!(now_us > (times->len ? g_array_index(times, double, times->len - 1) : 0)))
        return;

    put_subject(reader, timeline_track(timeline, MACHINE_SERIAL), json_in_object(line, "system"),
                now_us);
    for (guint i = 0; i < reader->pending->len; i++) {
        JsonObject *cgroup = reader->pending->pdata[i];
        put_subject(reader, timeline_track(timeline, timeline_serial(cgroup)), cgroup, now_us);
    }
    g_array_append_val(times, now_us);
}

/* The start of the line that holds the byte at @offset, looking no further back than @floor. */
static off_t line_start(FILE *file, off_t offset, off_t floor)
{
    char chunk[16384];
    while (offset > floor) {
        size_t length = MIN((off_t)sizeof chunk, offset - floor);
        offset -= length;
        if (fseeko(file, offset, SEEK_SET) != 0 || fread(chunk, 1, length, file) != length)
            return floor;
        const char *newline = memrchr(chunk, '\n', length);
        if (newline)
            return offset + (newline - chunk) + 1;
    }
    return floor;
}

void timeline_read(Timeline *timeline, const char *path, JsonObject *head, guint max_points)
{
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file || fseeko(file, 0, SEEK_END) != 0)
        return;
    g_autoptr(GPtrArray) pending =
        g_ptr_array_new_with_free_func((GDestroyNotify)json_object_unref);
    SamplesReader reader = {.timeline = timeline, .head = head, .pending = pending};

    /* A run that was killed may have left half a line. */
    off_t size = line_start(file, ftello(file), 0), done = 0;
    for (guint point = 1; point <= max_points; point++) {
        off_t target = size * point / max_points - 1;
        if (target < done)
            continue;
        off_t start = line_start(file, target, done);
        timeline->thinned |= start > done;
        if (fseeko(file, start, SEEK_SET) != 0)
            return;
        read_line(&reader, file);
        done = ftello(file);
    }
}

double curve_value(const Curve *curve, guint point)
{
    return point < curve->values->len ? g_array_index(curve->values, float, point) : NAN;
}

gboolean curve_is_flat(const Curve *curve)
{
    for (guint point = 0; point < curve->values->len; point++)
        if (fabs(curve_value(curve, point)) > 0)
            return FALSE;
    return TRUE;
}
