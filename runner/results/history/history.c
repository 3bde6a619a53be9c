#include "runner/results/history/history.h"

#include <string.h>

#include "runner/results/input/commands.h"

#define MAX_WARNINGS 20

static void record_free(Record *record)
{
    g_free(record->subtest);
    g_free(record->marks);
    g_free(record);
}

static Record *add_record(TestHistory *test, const char *subtest, guint night_count)
{
    Record *record = g_new(Record, 1);
    *record = (Record){
        .test = test, .subtest = g_strdup(subtest), .marks = g_strnfill(night_count, MARK_NONE)};
    g_ptr_array_add(test->records, record);
    return record;
}

static void test_free(TestHistory *test)
{
    g_free(test->name);
    g_ptr_array_unref(test->cells);
    g_array_unref(test->runs);
    g_free(test->releases);
    g_ptr_array_unref(test->records);
    g_free(test);
}

static TestHistory *test_new(const char *name, guint night_count)
{
    TestHistory *test = g_new(TestHistory, 1);
    *test = (TestHistory){.name = g_strdup(name),
                          .cells = g_ptr_array_new(),
                          .runs = g_array_new(FALSE, FALSE, sizeof(PastRun)),
                          .releases = g_new0(const char *, night_count),
                          .records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free)};
    add_record(test, NULL, night_count);
    return test;
}

static void night_clear(void *night)
{
    g_free(((HistoryNight *)night)->name);
    g_free(((HistoryNight *)night)->folder);
}

static char *time_text(gint64 unix_s, const char *format)
{
    g_autoptr(GDateTime) time = unix_s ? g_date_time_new_from_unix_utc(unix_s) : NULL;
    return time ? g_date_time_format(time, format) : NULL;
}

/* Leaves out those that began after tonight did. */
static void name_nights(History *history, gint64 tonight_s)
{
    const gint64 day_s = G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND;
    const GPtrArray *earlier = history->earlier->nights;
    g_autofree gint64 *starts = g_new(gint64, earlier->len + 1);
    guint count = 0;
    for (guint i = 0; i < earlier->len; i++) {
        const Night *night = earlier->pdata[i];
        if (tonight_s && night->first_s > tonight_s)
            g_ptr_array_add(
                history->warnings,
                g_strdup_printf("%s is left out of the history: it began after these runs",
                                (char *)night->folders->pdata[0]));
        else
            starts[count++] = night->first_s;
    }
    starts[count] = tonight_s;
    for (guint i = 0; i <= count; i++) {
        gboolean shares_day = (i > 0 && starts[i - 1] / day_s == starts[i] / day_s) ||
                              (i < count && starts[i + 1] / day_s == starts[i] / day_s);
        HistoryNight night = {
            .name = time_text(starts[i], shares_day ? "%F %T" : "%F"),
            .folder = i < count ? g_strdup(((Night *)earlier->pdata[i])->folders->pdata[0]) : NULL};
        if (!night.name)
            night.name = g_strdup(night.folder ? night.folder : "tonight");
        g_array_append_val(history->nights, night);
    }
}

static void mark_night(Record *record, guint night, Mark mark)
{
    record->marks[night] = (char)mark_join(record->marks[night], mark);
}

static void add_run(TestHistory *test, guint night, const NightRun *run)
{
    static const Mark marks[] = {[VERDICT_SKIP] = MARK_SKIP,
                                 [VERDICT_PASS] = MARK_PASS,
                                 [VERDICT_BROKEN] = MARK_BROKEN,
                                 [VERDICT_FAIL] = MARK_FAIL};
    mark_night(test->records->pdata[0], night, run->source ? marks[run->verdict] : MARK_MISSING);
    if (run->release && (!test->releases[night] || run->verdict == VERDICT_FAIL))
        test->releases[night] = run->release;
    PastRun past = {.night = night, .source = run->source, .has_subtests = run->has_subtests};
    if (run->source)
        g_array_append_val(test->runs, past);
}

static void gather_runs(History *history, const ResultSet *tonight)
{
    guint last = history->nights->len - 1;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < tonight->cells->len; i++) {
        Cell *cell = tonight->cells->pdata[i];
        g_autofree char *name = cell_test_name(cell);
        TestHistory *test = g_hash_table_lookup(by_name, name);
        if (!test) {
            g_ptr_array_add(history->tests, test = test_new(name, last + 1));
            g_hash_table_insert(by_name, test->name, test);
        }
        g_ptr_array_add(test->cells, cell);
        ((Record *)test->records->pdata[0])->is_known |= cell_is_excused(cell);
        add_run(test, last,
                &(NightRun){.source = cell->source,
                            .release = cell->release,
                            .verdict = cell->verdict,
                            .has_subtests = cell->commands.have_subtests});
    }
    guint matched = 0;
    for (guint night = last; night-- > 0;) {
        const GArray *runs = ((Night *)history->earlier->nights->pdata[night])->runs;
        for (guint i = 0; i < runs->len; i++) {
            const NightRun *run = &g_array_index(runs, NightRun, i);
            TestHistory *test = g_hash_table_lookup(by_name, run->test);
            matched += test != NULL;
            if (test)
                add_run(test, night, run);
        }
    }
    if (last && !matched)
        g_ptr_array_add(history->warnings,
                        g_strdup("no earlier night has any of these tests: a test is known by the "
                                 "names of its kernel, scheduler, topology and scenario"));
}

typedef struct {
    TestHistory *test;
    GHashTable *by_name; /* Record */
    guint night, night_count;
} SubtestMarking;

static void mark_subtest(const Subtest *subtest, void *data)
{
    static const Mark marks[SUBTEST_OUTCOME_COUNT] = {[SUBTEST_PASS] = MARK_PASS,
                                                      [SUBTEST_FAIL] = MARK_FAIL,
                                                      [SUBTEST_SKIP] = MARK_SKIP,
                                                      [SUBTEST_KNOWN_FAILURE] = MARK_FAIL,
                                                      [SUBTEST_UNEXPECTED_PASS] = MARK_PASS};
    const SubtestMarking *marking = data;
    Record *record = g_hash_table_lookup(marking->by_name, subtest->name);
    if (marking->night == marking->night_count - 1) {
        if (!record) {
            record = add_record(marking->test, subtest->name, marking->night_count);
            g_hash_table_insert(marking->by_name, record->subtest, record);
        }
        record->is_known |= subtest->outcome == SUBTEST_KNOWN_FAILURE ||
                            (subtest->outcome == SUBTEST_FAIL &&
                             ((Record *)marking->test->records->pdata[0])->is_known);
    }
    if (record)
        mark_night(record, marking->night, marks[subtest->outcome]);
}

static void judge_test(History *history, TestHistory *test)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < test->runs->len; i++) {
        const PastRun *run = &g_array_index(test->runs, PastRun, i);
        if (run->has_subtests)
            subtests_of_run(run->source, mark_subtest,
                            &(SubtestMarking){.test = test,
                                              .by_name = by_name,
                                              .night = run->night,
                                              .night_count = history->nights->len});
    }
    for (guint i = 0; i < test->records->len; i++) {
        Record *record = test->records->pdata[i];
        record->trend = trend_of(record->marks);
        history->counts[record->trend.kind]++;
        if (record->trend.kind != TREND_STEADY)
            g_ptr_array_add(history->news, record);
    }
}

/* Within a kind: known failures last, and the latest trouble first. */
static int by_urgency(const void *a, const void *b)
{
    const Record *first = *(Record *const *)a, *second = *(Record *const *)b;
    if (first->trend.kind != second->trend.kind)
        return (int)first->trend.kind - (int)second->trend.kind;
    return first->is_known != second->is_known ? first->is_known - second->is_known
                                               : second->trend.first_bad - first->trend.first_bad;
}

History *history_load(const ResultSet *tonight, const char *const *dirs, GError **error)
{
    Nights *earlier = nights_find(dirs, tonight, error);
    if (!earlier)
        return NULL;
    History *history = g_new(History, 1);
    *history = (History){.nights = g_array_new(FALSE, FALSE, sizeof(HistoryNight)),
                         .tests = g_ptr_array_new_with_free_func((GDestroyNotify)test_free),
                         .news = g_ptr_array_new(),
                         .warnings = g_ptr_array_ref(earlier->warnings),
                         .earlier = earlier};
    g_array_set_clear_func(history->nights, night_clear);

    gint64 tonight_s = 0;
    for (guint i = 0; i < tonight->cells->len; i++) {
        gint64 started_s = cell_started_s(tonight->cells->pdata[i]);
        tonight_s = started_s && (!tonight_s || started_s < tonight_s) ? started_s : tonight_s;
    }
    name_nights(history, tonight_s);
    guint warning_count = history->warnings->len;
    if (warning_count > MAX_WARNINGS) {
        g_ptr_array_set_size(history->warnings, MAX_WARNINGS);
        g_ptr_array_add(history->warnings,
                        g_strdup_printf("%u more runs or folders are left out of the history",
                                        warning_count - MAX_WARNINGS));
    }
    gather_runs(history, tonight);
    for (guint i = 0; i < history->tests->len; i++)
        judge_test(history, history->tests->pdata[i]);
    g_ptr_array_sort(history->news, by_urgency);
    return history;
}

void history_free(History *history)
{
    g_array_unref(history->nights);
    g_ptr_array_unref(history->news);
    g_ptr_array_unref(history->tests);
    g_ptr_array_unref(history->warnings);
    nights_free(history->earlier);
    g_free(history);
}

char *history_summary(const History *history)
{
    guint earlier = history->nights->len - 1;
    GString *text = g_string_new("");
    g_string_printf(text, "against %u earlier night%s", earlier, earlier == 1 ? "" : "s");
    const char *separator = ": ";
    for (TrendKind kind = 0; kind < TREND_STEADY; kind++) {
        if (!history->counts[kind])
            continue;
        g_string_append_printf(text, "%s%u %s", separator, history->counts[kind],
                               trend_kind_names[kind]);
        separator = ", ";
    }
    return g_string_free(g_string_append(text, history->news->len ? "" : ": nothing is new"),
                         FALSE);
}

char *record_name(const Record *record)
{
    return g_strjoin(": ", record->test->name, record->subtest, NULL);
}

static void append_night(GString *text, const char *label, const History *history,
                         const Record *record, int night)
{
    const char *release = record->test->releases[night];
    g_string_append_printf(text, "%s %s%s%s", label,
                           g_array_index(history->nights, HistoryNight, night).name,
                           release ? " on " : "", release ? release : "");
}

char *record_story(const History *history, const Record *record)
{
    const Trend *trend = &record->trend;
    GString *text = g_string_new("");
    if (trend->kind == TREND_STEADY)
        return g_string_free(text, FALSE);
    append_night(text, "first bad", history, record, trend->first_bad);
    if (trend->last_good != NO_NIGHT)
        append_night(text, ", last good", history, record, trend->last_good);
    else
        g_string_append(text, ", no good night before it");
    if (trend->night_count > 1)
        g_string_append_printf(text, "; bad on %u of %u nights", trend->bad_count,
                               trend->night_count);

    char tonight = record->marks[history->nights->len - 1];
    if (tonight == MARK_MIXED)
        g_string_append(text, "; only some repeats fail");
    if (tonight == MARK_BROKEN || tonight == MARK_MISSING)
        g_string_append(text, tonight == MARK_BROKEN ? "; broken now" : "; missing now");
    if (record->is_known)
        g_string_append(text, "; a known failure");
    return g_string_free(text, FALSE);
}
