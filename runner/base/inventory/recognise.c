#include "host/base/files.h"
#include "host/snapshot/format.h"
#include "runner/base/inventory/private.h"
#include "runner/base/json/reader.h"

#include <math.h>
#include <sys/stat.h>

#define END_BYTES 1024
#define MAX_DEPTH 40

/* How much younger than a run's last file another of its files can be. The logs are closed after
 * the VM has gone. In a copy of the folder, the times are those of the copying. */
#define LOG_LAG_S 15
#define COPY_LAG_S 60
#define REPORT_LAG_S 2

/* A result's `started` has whole seconds, and writing a large result takes some. */
#define RESULT_LAG_S 5

typedef struct {
    const char *folder;
    GPtrArray *names;
    double first_s, last_s; /* a file that was changed outside these times is not the run's */
} Recogniser;

static double changed_s(const char *folder, const char *name, mode_t type)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (lstat(path, &status) != 0 || (status.st_mode & S_IFMT) != type)
        return NAN;
    return (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
}

/* Whether a file's first and last kibibyte, put together, match the regular expression. */
static gboolean ends_match(const char *folder, const char *name, const char *pattern)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GBytes) file = isnan(changed_s(folder, name, S_IFREG)) ? NULL : files_map(path, NULL);
    gsize size = 0;
    const char *bytes = file ? g_bytes_get_data(file, &size) : NULL;
    if (size == 0)
        return FALSE;
    gsize head = MIN(size, END_BYTES), tail = MIN(size - head, END_BYTES);
    g_autofree char *start = g_strndup(bytes, head), *end = g_strndup(bytes + size - tail, tail);
    g_autofree char *both = g_strconcat(start, end, NULL);
    return g_regex_match_simple(pattern, both, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_ANCHORED, 0);
}

/* @name may be NULL, or anything at all that a result.json says. */
static void take(Recogniser *search, const char *name, double lag_s)
{
    if (!name || *name == '/' || strstr(name, "../"))
        return;
    double time_s = changed_s(search->folder, name, S_IFREG);
    if (time_s >= search->first_s && time_s <= search->last_s + lag_s)
        g_ptr_array_add(search->names, g_strdup(name));
}

static void take_members(Recogniser *search, JsonObject *object, const char *const *members)
{
    for (; *members; members++)
        take(search, json_in_string(object, *members), 0);
}

/* Lists the folder @name, and gives the names in it, from the top. */
static char **enter(Recogniser *search, const char *name)
{
    g_autofree char *path = g_build_filename(search->folder, name, NULL);
    g_autoptr(GDir) listing =
        isnan(changed_s(search->folder, name, S_IFDIR)) ? NULL : g_dir_open(path, 0, NULL);
    g_autoptr(GStrvBuilder) children = g_strv_builder_new();
    if (listing)
        g_ptr_array_add(search->names, g_strdup(name));
    for (const char *child; listing && (child = g_dir_read_name(listing));) {
        g_autofree char *below = g_build_filename(name, child, NULL);
        g_strv_builder_add(children, below);
    }
    return g_strv_builder_end(children);
}

/* No result lists what was collected, so only the times tell. */
static void take_collected(Recogniser *search, const char *name, guint depth)
{
    take(search, name, 0);
    g_auto(GStrv) children = enter(search, name);
    for (char **child = children; *child && depth < MAX_DEPTH; child++)
        take_collected(search, *child, depth + 1);
}

/* These may be from a run before the last, since coldread 0.1.0 did not remove them. */
static void take_leftovers(Recogniser *search)
{
    g_auto(GStrv) snapshots = enter(search, "snapshots");
    Recogniser earlier = {
        .folder = search->folder, .names = search->names, .last_s = search->last_s};
    for (char **name = snapshots; *name; name++)
        if (ends_match(search->folder, *name, SNAPSHOT_MAGIC))
            take(&earlier, *name, 0);
    if (ends_match(search->folder, "scheduler-dump.txt", ".* triggered exit kind \\d+"))
        take(&earlier, "scheduler-dump.txt", 0);
}

static void take_streams(Recogniser *search)
{
    take(search, "scenario.yaml", 0);
    take(search, "samples.jsonl", 0);
    take(search, "events.jsonl", 0);
    take(search, "console.log", LOG_LAG_S);
}

static void set_times(Recogniser *search, JsonObject *result)
{
    const char *text = json_in_string(result, "started");
    g_autoptr(GDateTime) started = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    double start_s = started ? (double)g_date_time_to_unix(started) : NAN;
    double end_s = start_s + json_in_number(result, "wall_us") / 1e6;
    double written_s = changed_s(search->folder, "result.json", S_IFREG);
    gboolean is_original = fabs(written_s - end_s) < RESULT_LAG_S;
    /* The kernel stamps files from a coarse clock, which runs behind. */
    search->first_s = is_original ? start_s - 1 : written_s - COPY_LAG_S;
    search->last_s = is_original ? written_s : written_s + COPY_LAG_S;
}

static void take_finished(Recogniser *search, JsonObject *result)
{
    static const char *const outputs[] = {"stdout", "stderr", NULL};
    static const char *const captures[] = {"text", "json", "snapshot", NULL};
    JsonObject *scheduler = json_in_object(result, "scheduler");
    JsonObject *postmortem = json_in_object(result, "postmortem");
    set_times(search, result);
    take_streams(search);
    g_strfreev(enter(search, "output"));
    take_leftovers(search);
    for (guint i = 0; i < json_in_length(result, "commands"); i++)
        take_members(search, json_in_object_at(result, "commands", i), outputs);
    for (guint i = 0; i < json_in_length(result, "snapshots"); i++)
        take(search, json_in_string_at(result, "snapshots", i), 0);
    take_members(search, scheduler, outputs);
    take(search, json_in_string(json_in_object(scheduler, "exit"), "dump"), 0);
    take_members(search, postmortem, captures);
    take_members(search, json_in_object(postmortem, "later"), captures);
    take_collected(search, "collected", 0);
    if (json_in_string(json_in_object(result, "labels"), "fingerprint"))
        take(search, "runner.log", LOG_LAG_S);
    take(search, "result.json", 0);
}

/* A run that was killed has only its samples to vouch for it. */
static void take_unfinished(Recogniser *search)
{
    search->first_s = changed_s(search->folder, "scenario.yaml", S_IFREG) - 1;
    search->last_s = changed_s(search->folder, "samples.jsonl", S_IFREG);
    take_streams(search);
    take(search, "events.jsonl", LOG_LAG_S);
    take_leftovers(search);
    g_auto(GStrv) outputs = enter(search, "output");
    for (char **name = outputs; *name; name++)
        if (g_regex_match_simple("^output/(\\d+-.+|scheduler)\\.(out|err)$", *name, G_REGEX_RAW, 0))
            take(search, *name, LOG_LAG_S);
    if (!ends_match(search->folder, "postmortem.snapshot", SNAPSHOT_MAGIC))
        return;
    take(search, "postmortem.snapshot", LOG_LAG_S);
    take(search, "postmortem.txt", LOG_LAG_S);
    take(search, "postmortem.json", LOG_LAG_S);
}

char **recognise_run(const char *folder)
{
    static const char *const members[] = {"format",    "coldread",   "verdict",  "started",
                                          "wall_us",   "labels",     "commands", "scheduler",
                                          "snapshots", "postmortem", NULL};
    Recogniser search = {.folder = folder,
                         .names = g_ptr_array_new_null_terminated(1, g_free, TRUE)};
    g_autofree char *path = g_build_filename(folder, "result.json", NULL);
    g_autoptr(JsonObject) result = isnan(changed_s(folder, "result.json", S_IFREG))
                                       ? NULL
                                       : json_in_file(path, &(JsonIn){.only = members}, NULL);
    if (json_in_number(result, "format") >= 1 && json_in_string(result, "coldread") &&
        json_in_string(result, "verdict"))
        take_finished(&search, result);
    else if (ends_match(folder, "samples.jsonl", "{\"format\":1,\"t_us\":\\d+,\"phase\":"))
        take_unfinished(&search);
    return (char **)g_ptr_array_free(search.names, FALSE);
}

static const struct {
    const char *name, *pattern;
    gboolean follows_page; /* it is written with report.html, so it cannot be much younger */
    gboolean needs_page;   /* any program could have written such a file */
} reports[] = {
    {.name = "report.html", .pattern = "<!DOCTYPE html>\n.*<title>coldread</title>.*</html>\n\\z"},
    {.name = "junit.xml",
     .pattern = "<\\?xml [^\n]*\n<testsuites name=\"coldread\" .*</testsuites>\n\\z",
     .follows_page = TRUE},
    {.name = "summary.md",
     .pattern = "## [^\n]*: (pass|fail|broken|skip)\n\n(no runs|\\d+ [a-z0-9, ]+)\\.\n"
                "(.*[|\n])?\n\\z",
     .follows_page = TRUE},
    {.name = "metrics.csv",
     .pattern = "run,kernel,scheduler,topology,scenario,repeat,verdict,cgroup,.*\r\n\\z",
     .follows_page = TRUE},
    {.name = "report.tap",
     .pattern = "TAP version 13\n1\\.\\.\\d+\n",
     .follows_page = TRUE,
     .needs_page = TRUE},
    {.name = "matrix.json",
     .pattern = "{\\s*\"format\": ?1,\\s*\"name\":[^\n]*\\s*\"cells\": ?\\[.*\\]\\s*}\n\\z"},
    {.name = "perfetto.json",
     .pattern = "{\\s*\"traceEvents\":.*\"metadata\": ?{\\s*\"format\": ?1,\\s*\"run\":.*}\n\\z"},
};

char **recognise_reports(const char *folder)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    gboolean has_page = ends_match(folder, reports[0].name, reports[0].pattern);
    double page_s = has_page ? changed_s(folder, reports[0].name, S_IFREG) : INFINITY;
    for (guint i = 0; i < G_N_ELEMENTS(reports); i++) {
        gboolean edited = reports[i].follows_page &&
                          changed_s(folder, reports[i].name, S_IFREG) > page_s + REPORT_LAG_S;
        if (!edited && (has_page || !reports[i].needs_page) &&
            ends_match(folder, reports[i].name, reports[i].pattern))
            g_strv_builder_add(names, reports[i].name);
    }
    return g_strv_builder_end(names);
}
