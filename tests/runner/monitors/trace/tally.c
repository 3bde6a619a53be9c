#include "runner/monitors/trace/results/events.h"
#include "tests/support/json.h"
#include "tests/support/test.h"

#include <stdlib.h>

#define ROWS 8

/* One timed function, "f", with a probe that reports a string. */
typedef struct {
    Plan plan;
    Ledger *ledger;
    Tally *tally;
    TraceRow rows[ROWS];
    guint64 now_us;
} Bench;

static GArray *array_of(const void *element, guint size)
{
    return g_array_append_vals(g_array_new(FALSE, FALSE, size), element, 1);
}

static Bench *bench_new(void)
{
    static char name[] = "f", label[] = "path";
    Bench *bench = test_keep(g_new0(Bench, 1));
    PlanFunction function = {name, .is_timed = TRUE};
    PlanNote note = {.labels = {label}, .types = {{VALUE_STRING}}};
    note.types[TRACE_SOURCE_BINARY].kind = VALUE_STRING;
    TraceProbe probe = {.fetches = {{.text = 1}}};
    bench->plan.functions = array_of(&function, sizeof function);
    bench->plan.notes = array_of(&note, sizeof note);
    bench->plan.tables[TRACE_TABLE_PROBES] = array_of(&probe, sizeof probe);
    bench->plan.header.config =
        (TraceConfig){.uses_pairs = 1, .functions = 1, .record_bytes = sizeof(TraceRecord)};
    bench->ledger = ledger_new();
    tally_declare(bench->ledger, "f", TRUE);
    tally_declare(bench->ledger, "misspelt", FALSE);
    bench->tally = tally_new(&bench->plan, bench->ledger);
    return bench;
}

/* The cgroups are ".", "a" and, with the id @leaf_id, "a/b". */
static void freeze(Bench *bench, guint64 leaf_id)
{
    static char paths[][4] = {".", "a", "a/b"};
    ledger_begin_freeze(bench->ledger, bench->now_us);
    bench->now_us += 1000;
    Cgroup cgroups[G_N_ELEMENTS(paths)];
    g_autoptr(GPtrArray) walk = g_ptr_array_new();
    for (guint i = 0; i < G_N_ELEMENTS(paths); i++) {
        guint64 id = i == 2 ? leaf_id : i + 1;
        cgroups[i] = (Cgroup){virt(id << 12), id, id, paths[i], i == 2};
        g_ptr_array_add(walk, &cgroups[i]);
    }
    ledger_see_cgroups(bench->ledger, walk);
    g_autoptr(GByteArray) rows = g_byte_array_new();
    g_byte_array_append(rows, (const guint8 *)bench->rows, sizeof bench->rows);
    tally_fold(bench->tally, rows);
}

static const Summary *summary(const Bench *bench, const char *path, const char *metric)
{
    const Ledger *ledger = bench->ledger;
    const Subject *subject = path ? ledger_find_path(ledger, path) : ledger->machine;
    return series_summary(ledger_series(subject, ledger_metric(ledger, metric)), WHOLE_RUN);
}

static guint calls(const Bench *bench, const char *path)
{
    return (guint)summary(bench, path, "trace.f.calls")->sum;
}

TEST(counts_from_the_baseline_for_a_cgroup_and_all_above_it)
{
    Bench *bench = bench_new();
    bench->rows[1] = (TraceRow){{3}, .calls = 100};
    freeze(bench, 3);
    bench->rows[1].calls = 101;
    bench->rows[2] = (TraceRow){{3}, .calls = 2};
    bench->rows[3] = (TraceRow){{2}, .calls = 10};
    bench->rows[4] = (TraceRow){{99}, .calls = 100};
    freeze(bench, 3);
    ck_assert_uint_eq(calls(bench, "a/b"), 3);
    ck_assert_uint_eq(calls(bench, "a"), 13);
    ck_assert_uint_eq(calls(bench, "."), 13);
    ck_assert_uint_eq(calls(bench, NULL), 113);
    ck_assert_ptr_nonnull(ledger_metric(bench->ledger, "trace.misspelt.calls")->absent);
}

TEST(a_removed_cgroup_still_counts_for_its_parent_but_not_for_its_successor)
{
    Bench *bench = bench_new();
    freeze(bench, 3);
    bench->rows[1] = (TraceRow){{3}, .calls = 5};
    freeze(bench, 4);
    bench->rows[2] = (TraceRow){{4}, .calls = 1};
    freeze(bench, 4);
    ck_assert_uint_eq(calls(bench, "a/b"), 1);
    ck_assert_uint_eq(calls(bench, "a"), 6);
}

TEST(a_cgroup_that_no_freeze_saw_counts_for_the_nearest_above_it)
{
    Bench *bench = bench_new();
    freeze(bench, 3);
    bench->rows[1] = (TraceRow){{71, 70, 2, 1}, .calls = 5};
    freeze(bench, 3);
    ck_assert_uint_eq(calls(bench, "a/b"), 0);
    ck_assert_uint_eq(calls(bench, "a"), 5);
    ck_assert_uint_eq(calls(bench, NULL), 5);
}

TEST(a_bucket_may_wrap_and_a_wild_row_is_passed_over)
{
    Bench *bench = bench_new();
    bench->rows[1] = (TraceRow){{3}, .buckets[40] = G_MAXUINT32};
    freeze(bench, 3);
    bench->rows[1].buckets[40] += 3;
    bench->rows[2] = (TraceRow){{3}, .calls = 7, .function = G_MAXUINT32};
    freeze(bench, 3);
    ck_assert_uint_eq(histogram_count(summary(bench, "a", "trace.f.latency")->histogram), 3);
    ck_assert_uint_eq(calls(bench, NULL), 0);
}

TEST(a_figure_that_lacks_a_call_is_absent_for_its_cgroup_and_all_above_it)
{
    Bench *bench = bench_new();
    freeze(bench, 3);
    bench->rows[1] = (TraceRow){.cgroup_ids = {2}, .calls = 5, .lost_returns = 1};
    freeze(bench, 3);
    ck_assert_uint_eq(calls(bench, "a"), 5);
    ck_assert_ptr_null(summary(bench, "a", "trace.f.latency"));
    ck_assert_ptr_null(summary(bench, NULL, "trace.f.latency"));
    ck_assert_ptr_nonnull(summary(bench, "a/b", "trace.f.latency"));

    bench->rows[1].unreadable = 1;
    freeze(bench, 3);
    ck_assert_ptr_null(summary(bench, "a", "trace.f.calls"));
    ck_assert_ptr_null(summary(bench, NULL, "trace.f.calls"));
    ck_assert_uint_eq(calls(bench, "a/b"), 0);

    tally_note_miss(bench->tally, 0, MISS_RETURN);
    freeze(bench, 3);
    ck_assert_uint_eq(calls(bench, "a/b"), 0);
    ck_assert_ptr_null(summary(bench, "a/b", "trace.f.latency"));
    tally_note_miss(bench->tally, 0, MISS_CALL);
    freeze(bench, 3);
    ck_assert_ptr_null(summary(bench, "a/b", "trace.f.calls"));
}

TEST(a_lost_return_spoils_a_count_that_waits_for_returns)
{
    Bench *bench = bench_new();
    g_array_index(bench->plan.functions, PlanFunction, 0).counts_returns = TRUE;
    freeze(bench, 3);
    bench->rows[1] = (TraceRow){.cgroup_ids = {3}, .lost_returns = 1};
    freeze(bench, 3);
    ck_assert_ptr_null(summary(bench, "a/b", "trace.f.calls"));
}

TEST(a_call_is_lost_only_if_it_is_still_undecided_at_the_end)
{
    Bench *bench = bench_new();
    freeze(bench, 3);
    bench->rows[1] = (TraceRow){.cgroup_ids = {3}, .undecided = 1};
    bench->rows[2] = (TraceRow){.cgroup_ids = {2}, .undecided = 2};
    freeze(bench, 3);
    bench->rows[1] = (TraceRow){.cgroup_ids = {3}, .calls = 1};
    freeze(bench, 3);
    ck_assert_uint_eq(tally_conclude(bench->tally), 2);
    ck_assert_uint_eq(calls(bench, "a/b"), 1);
    ck_assert_ptr_null(summary(bench, "a", "trace.f.calls"));
}

TEST(a_call_with_no_row_leaves_only_the_machines_figure)
{
    Bench *bench = bench_new();
    freeze(bench, 3);
    bench->rows[0].calls = 1000;
    bench->rows[1] = (TraceRow){.cgroup_ids = {3}, .calls = 1};
    freeze(bench, 3);
    ck_assert_uint_eq(calls(bench, NULL), 1001);
    ck_assert_ptr_null(summary(bench, "a/b", "trace.f.calls"));
}

static JsonNode *event_of(const Bench *bench, const TraceSlot *slot)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    JsonOut *out = json_out_new(stream, 0);
    gboolean written = event_write(out, &bench->plan, bench->tally, slot, 1000);
    json_out_free(out);
    fclose(stream);
    test_keep(text);
    return written ? json_parse(text) : NULL;
}

TEST(an_event_from_damaged_memory_is_bounded_or_dropped)
{
    Bench *bench = bench_new();
    TraceSlot slot;
    memset(&slot, '"', sizeof slot);
    ck_assert_ptr_null(event_of(bench, &slot));
    slot.record.probe = slot.record.missing = slot.record.too_long = 0;
    slot.record.time_ns = 3500;
    JsonNode *event = event_of(bench, &slot);
    ck_assert_double_eq(json_number(event, "t_us"), 2.5);
    ck_assert_uint_eq(strlen(json_text(event, "args path")), TRACE_TEXT_BYTES - 1);
    ck_assert_uint_eq(strlen(json_text(event, "comm")), 15);

    slot.record.too_long = 1;
    event = event_of(bench, &slot);
    ck_assert(json_is_null(event, "args path"));
    assert_contains(json_text(event, "absent path"), "longer than");
}

TEST(an_events_time_keeps_its_microseconds_after_a_month)
{
    TraceSlot slot = {.record.time_ns = 1000 + G_GUINT64_CONSTANT(2592000123456780)};
    ck_assert_double_eq_tol(json_number(event_of(bench_new(), &slot), "t_us"), 2592000123456.78,
                            0.01);
}
