/* The page is the files of page/, with the data as JSON. The list of runs comes before the script,
 * so the front page shows while the rest loads. Each run, and each test's history, has a block
 * after the script, which the browser parses only when that run is opened. */
#include <math.h>
#include <string.h>

#include "runner/results/input/commands.h"
#include "runner/results/input/excerpt.h"
#include "runner/results/input/figures.h"
#include "runner/results/page_resources.h"
#include "runner/results/report/formats/format.h"
#include "runner/results/report/formats/html_history.h"
#include "runner/results/report/formats/html_timeline.h"
#include "runner/results/report/provenance.h"

#define DATA_MARK "<!-- data -->"
#define INCLUDE_MARK "/* include "
#define TEXT_BYTES_PASSED 8192
#define TEXT_BYTES_FAILED 131072
#define OUTPUT_BYTES 32768

/* What all the runs of a page share out among them, and the least that one gets. */
enum { SUBTEST_BUDGET = 50000, MIN_SUBTESTS = 500 };

static GBytes *page_file(const char *name)
{
    g_autofree char *path = g_strconcat("/coldread/", name, NULL);
    return g_resource_lookup_data(page_get_resource(), path, 0, NULL);
}

typedef enum { PART_HEAD, PART_SCRIPT, PART_END } TemplatePart;

/* Writes a part of report.html, which DATA_MARK divides, with its includes filled in. */
static void put_template(FILE *stream, TemplatePart part)
{
    g_autoptr(GBytes) template = page_file("report.html");
    g_auto(GStrv) parts = g_strsplit(g_bytes_get_data(template, NULL), DATA_MARK, -1);
    g_auto(GStrv) pieces = g_strsplit(parts[part], INCLUDE_MARK, -1);
    fputs(pieces[0], stream);
    for (char **piece = pieces + 1; *piece; piece++) {
        g_auto(GStrv) name_and_rest = g_strsplit(*piece, " */", 2);
        g_autoptr(GBytes) file = page_file(name_and_rest[0]);
        fputs(g_bytes_get_data(file, NULL), stream);
        fputs(name_and_rest[1], stream);
    }
}

/* In JSON a "<" stands only inside a string, where an escape means the same. Without one, no text
 * can end the script element. */
static ssize_t write_escaped(void *stream, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end; bytes++) {
        const char *bracket = memchr(bytes, '<', end - bytes);
        fwrite(bytes, 1, (bracket ? bracket : end) - bytes, stream);
        if (!bracket)
            break;
        fputs("\\u003c", stream);
        bytes = bracket;
    }
    return size;
}

static void put_block(FILE *stream, const char *id, void (*write)(JsonOut *, const void *),
                      const void *data)
{
    FILE *escaping = fopencookie(stream, "w", (cookie_io_functions_t){.write = write_escaped});
    if (!escaping)
        g_error("out of memory");
    fprintf(stream, "<script type=\"application/json\" id=\"%s\">", id);
    JsonOut *out = json_out_new(escaping, 0);
    json_out_object(out, NULL);
    write(out, data);
    json_out_end(out);
    json_out_free(out);
    fclose(escaping);
    fputs("</script>\n", stream);
}

static void write_object(JsonOut *out, const char *key, JsonObject *object)
{
    g_autoptr(JsonNode) node = json_node_init_object(json_node_alloc(), object);
    json_out_node(out, key, node);
}

static void write_index(JsonOut *out, const void *data)
{
    const ResultSet *results = data;
    json_out_int(out, "format", 1);
    json_out_string(out, "title", results->title);
    json_out_string(out, "verdict", verdict_name(cells_verdict(results->cells)));
    g_auto(GStrv) kernels = provenance_by_kernel(results->cells);
    json_out_strings(out, "kernels", (const char *const *)kernels);
    if (results->history) {
        json_out_object(out, "history");
        html_write_history(out, results->history);
        json_out_end(out);
    }
    json_out_array(out, "cells");
    for (guint i = 0; i < results->cells->len; i++) {
        const Cell *cell = results->cells->pdata[i];
        json_out_object(out, NULL);
        cell_write_axes(out, cell);
        g_autofree char *test = cell_test_name(cell);
        json_out_string(out, "test", test);
        json_out_string(out, "state", cell_state(cell));
        json_out_bool(out, "excused", cell_is_excused(cell));
        json_out_string(out, "reason", cell_reason(cell));
        json_out_number(out, "wall_us", cell->wall_us);
        g_autofree char *started = provenance_started(cell);
        json_out_string(out, "started", started);
        json_out_string(out, "release", cell->release);
        json_out_string_array(out, "notes", cell->notes);
        guint counts[SUBTEST_OUTCOME_COUNT] = {0};
        g_autofree char *subtests = subtests_count(cell, counts) ? subtests_summary(counts) : NULL;
        json_out_string(out, "subtests", subtests);
        json_out_end(out);
    }
    json_out_end(out);
}

static void write_track(JsonOut *out, const char *key, const TimelineTrack *track)
{
    json_out_object(out, key);
    for (guint i = 0; track && i < track->curves->len; i++) {
        const Curve *curve = track->curves->pdata[i];
        json_out_array(out, curve->metric);
        for (guint point = 0; point < curve->values->len; point++) {
            /* Three or four digits are more than a chart can show. */
            double value = curve_value(curve, point);
            double scale = fabs(value) < 10 ? 1000 : fabs(value) < 1000 ? 10 : 1;
            json_out_number(out, NULL, round(value * scale) / scale);
        }
        json_out_end(out);
    }
    json_out_end(out);
}

typedef struct {
    JsonOut *out;
    const Timeline *timeline;
} Cgroups;

static void write_cgroup(JsonObject *cgroup, void *data)
{
    const Cgroups *cgroups = data;
    const TimelineTrack *track = timeline_track(cgroups->timeline, timeline_serial(cgroup));
    if (!track)
        return;
    /* Most pressure is nil, and says no more in a dozen zeros than in one. */
    JsonObject *psi = json_in_object(cgroup, "psi");
    g_autoptr(GList) names = json_in_names(psi);
    for (GList *name = names; name; name = name->next) {
        JsonObject *figures = json_in_object(psi, name->data);
        if (json_in_number(figures, "stall_us") != 0)
            continue;
        g_autoptr(GList) members = json_in_names(figures);
        for (GList *member = members; member; member = member->next)
            if (!g_str_equal(member->data, "share"))
                json_object_remove_member(figures, member->data);
    }

    json_out_object(cgroups->out, NULL);
    write_object(cgroups->out, "figures", cgroup);
    write_track(cgroups->out, "curves", track);
    json_out_end(cgroups->out);
}

static void write_figures(JsonOut *out, const Detail *detail)
{
    const Timeline *timeline = detail->timeline;
    write_object(out, "result", detail->head);
    json_out_array(out, "times_us");
    for (guint i = 0; i < timeline->times_us->len; i++)
        json_out_number(out, NULL, g_array_index(timeline->times_us, double, i));
    json_out_end(out);
    json_out_bool(out, "thinned", timeline->thinned);
    write_track(out, "machine_curves", timeline_track(timeline, MACHINE_SERIAL));

    json_out_uint(out, "cgroup_count", detail->cgroup_count);
    json_out_array(out, "cgroups");
    result_each(detail->cell->source, "cgroups", write_cgroup,
                &(Cgroups){.out = out, .timeline = timeline});
    json_out_end(out);

    json_out_uint(out, "expectation_count", detail->expectation_count);
    json_out_array(out, "expectations");
    for (guint i = 0; i < detail->expectations->len; i++)
        write_object(out, NULL, detail->expectations->pdata[i]);
    json_out_end(out);
}

typedef struct {
    JsonOut *out;
    SubtestOutcome outcome; /* that is being written */
    guint room, left_out;
} SubtestList;

static void write_subtest(const Subtest *subtest, void *data)
{
    SubtestList *list = data;
    if (subtest->outcome != list->outcome)
        return;
    if (!list->room) {
        list->left_out++;
        return;
    }
    list->room--;
    json_out_object(list->out, NULL);
    json_out_string(list->out, "name", subtest->name);
    json_out_string(list->out, "outcome", subtest_outcome_names[subtest->outcome]);
    json_out_string(list->out, "remark", subtest->remark);
    json_out_string(list->out, "diagnostics", subtest->diagnostics);
    json_out_end(list->out);
}

static void write_commands(JsonOut *out, const ReportRun *run)
{
    static const SubtestOutcome order[] = {SUBTEST_FAIL, SUBTEST_UNEXPECTED_PASS,
                                           SUBTEST_KNOWN_FAILURE, SUBTEST_SKIP, SUBTEST_PASS};
    const Cell *cell = run->detail->cell;
    SubtestList list = {.out = out, .room = MAX(SUBTEST_BUDGET / run->count, MIN_SUBTESTS)};
    json_out_array(out, "subtests");
    for (guint i = 0; i < G_N_ELEMENTS(order); i++) {
        list.outcome = order[i];
        subtests_of_cell(cell, write_subtest, &list);
    }
    json_out_end(out);
    json_out_uint(out, "more_subtests", list.left_out);

    g_autoptr(GPtrArray) failed = commands_failed(cell, OUTPUT_BYTES);
    json_out_array(out, "failed_commands");
    for (guint i = 0; i < failed->len; i++) {
        json_out_object(out, NULL);
        json_out_string(out, "title", ((FailedCommand *)failed->pdata[i])->title);
        json_out_string(out, "output", ((FailedCommand *)failed->pdata[i])->output);
        json_out_end(out);
    }
    json_out_end(out);
}

static void write_run(JsonOut *out, const void *data)
{
    static const struct {
        const char *name;
        Keep keep;
    } texts[] = {{"postmortem.txt", KEEP_START},
                 {"bpf-printk.log", KEEP_END},
                 {"console.log", KEEP_END},
                 {"scenario.yaml", KEEP_START},
                 {"runner.log", KEEP_END}};
    const ReportRun *run = data;
    gsize max_bytes =
        run->detail->cell->verdict > VERDICT_PASS ? TEXT_BYTES_FAILED : TEXT_BYTES_PASSED;
    json_out_string(out, "trace", run->trace);
    if (run->detail->head)
        write_figures(out, run->detail);
    write_commands(out, run);
    html_write_timeline(out, run);
    json_out_object(out, "texts");
    for (guint i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *text =
            excerpt_file(run->detail->cell->source, texts[i].name, texts[i].keep, max_bytes);
        json_out_string(out, texts[i].name, text);
    }
    json_out_end(out);
}

static void begin(FILE *stream, const ResultSet *results)
{
    put_template(stream, PART_HEAD);
    put_block(stream, "index", write_index, results);
    put_template(stream, PART_SCRIPT);
}

static void entry(FILE *stream, const ReportRun *run)
{
    g_autofree char *id = g_strdup_printf("run-%u", run->index);
    put_block(stream, id, write_run, run);
}

typedef struct {
    const History *history;
    const TestHistory *test;
} TestBlock;

static void write_test(JsonOut *out, const void *data)
{
    const TestBlock *block = data;
    html_write_test_history(out, block->history, block->test);
}

static void end(FILE *stream, const ResultSet *results)
{
    const History *history = results->history;
    for (guint i = 0; history && i < history->tests->len; i++) {
        g_autofree char *id = g_strdup_printf("test-%u", i);
        put_block(stream, id, write_test,
                  &(TestBlock){.history = history, .test = history->tests->pdata[i]});
    }
    put_template(stream, PART_END);
}

const Format html_format = {
    .name = "html", .file = "report.html", .begin = begin, .entry = entry, .end = end};
