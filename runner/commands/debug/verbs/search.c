/* Bisection would miss a condition that came and went. So a stretch of the run is run again, with a
 * look at every beat and at every write to the memory that the condition reads. That is slow, and
 * the moment is often near, so the stretches start short and grow towards the past. */
#include "runner/commands/debug/verbs/search.h"

#include "runner/base/text.h"
#include "runner/commands/debug/verbs/travel.h"

#define FIRST_STRETCH_US 100000
#define STRETCH_GROWTH 20

typedef struct {
    Debugger *debugger;
    Condition condition; /* a shallow copy */
    char *metric;        /* its name, since each pass has a ledger of its own */
    guint64 before_ns;   /* only earlier moments count */
    guint64 wanted_ns;   /* the moment to stop at, once that is known */

    Watchpoints *watchpoints;
    gboolean holds, held_at_first;
    guint reasons;
    GError *error;

    /* The latest moment at which it has turned true. */
    char *why;
    guint64 found_ns;
    CaughtWrite write;
} Search;

static void search_clear(Search *search)
{
    g_free(search->metric);
    g_free(search->why);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

/* What cannot be read, such as a task that has yet to start, counts as false. */
static char *test(Search *search)
{
    const RunView *run = run_view(search->debugger->run);
    Condition *condition = &search->condition;
    if (condition->kind == CONDITION_METRIC) {
        condition->metric = ledger_metric(run->ledger, search->metric);
        return condition->metric ? condition_find_match(condition, run->ledger) : NULL;
    }
    if (condition->kind == CONDITION_FAILURE) {
        const GPtrArray *reasons = run->status->reasons;
        gboolean is_new = reasons->len > search->reasons;
        search->reasons = reasons->len;
        search->holds = FALSE; /* each reason counts */
        return is_new ? g_strdup("the run has failed") : NULL;
    }
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(ExprRead));
    char *why = condition_test(search->debugger->scope, condition->text, reads, NULL);
    if (!watchpoints_move(search->watchpoints, reads, &search->error))
        g_clear_pointer(&why, g_free);
    return why;
}

static gboolean look(void *data)
{
    Search *search = data;
    CaughtWrite write = watchpoints_take_write(search->watchpoints);
    g_autofree char *why = test(search);
    guint64 now_ns = debugger_now_ns(search->debugger);
    gboolean turned = why && !search->holds && now_ns < search->before_ns;
    search->holds = why != NULL;
    if (turned) {
        g_free(search->why);
        search->why = g_steal_pointer(&why);
        search->found_ns = now_ns;
        search->write = write;
    }
    return search->error || (turned && now_ns >= search->wanted_ns);
}

/* Notes what turns true after the beat @from_us, up to the beat @to_us. */
static gboolean scan(Search *search, guint64 from_us, guint64 to_us, GError **error)
{
    Debugger *debugger = search->debugger;
    if (!travel_to(debugger, from_us, error))
        return FALSE;
    g_autoptr(Watchpoints) watchpoints = search->watchpoints = watchpoints_new(debugger->run);
    g_autofree char *at_first = test(search);
    search->holds = search->held_at_first = at_first != NULL;
    Probe probe = {.wants_stop = look,
                   .data = search,
                   .each_beat = search->condition.kind == CONDITION_EXPRESSION};
    g_autoptr(GError) failure = NULL;
    gboolean ran = !search->error && travel_on(debugger, to_us, &probe, &failure);
    debugger_settle(debugger);
    /* A guest that has panicked ends its run again, at the same moment. */
    if (!search->error && (ran || (run_view(debugger->run)->status->over &&
                                   debugger_now_ns(debugger) >= search->before_ns)))
        return TRUE;
    g_propagate_error(error, search->error ? search->error : g_steal_pointer(&failure));
    return FALSE;
}

static gboolean go_to_found(Search *search, GError **error)
{
    if (search->condition.kind != CONDITION_EXPRESSION)
        return travel_to(search->debugger, search->found_ns / 1000, error);
    /* A hold at a beat can be an instruction late, so the time does not tell a beat from a write
     * just after it. */
    guint64 from_us = travel_beat_us(MAX(search->found_ns / 1000, 1) - 1);
    search->wanted_ns = search->found_ns;
    search->found_ns = 0;
    return scan(search, from_us, from_us + 2 * BEAT_US, error) &&
           (search->found_ns == search->wanted_ns ||
            runner_fail(error, RUNNER_ERROR_BROKEN,
                        "the condition turned true at %.6f s, but not when that was run again",
                        (double)search->wanted_ns / 1e9));
}

static gboolean fail_as_not_found(const Search *search, guint64 from_us, GError **error)
{
    g_autofree char *now = debugger_now_text(search->debugger);
    return runner_fail(error, RUNNER_ERROR_USAGE,
                       "that has not turned true since %.3f s%s%s; the guest is at %s s",
                       (double)from_us / 1e6, search->held_at_first ? ", when it held already" : "",
                       search->condition.kind == CONDITION_METRIC ? ", at any sample" : "", now);
}

char *search_back(Debugger *debugger, const Condition *condition, CaughtWrite *write,
                  GError **error)
{
    g_auto(Search) search = {.debugger = debugger,
                             .condition = *condition,
                             .metric = condition->metric ? g_strdup(condition->metric->name) : NULL,
                             .before_ns = debugger_now_ns(debugger),
                             .wanted_ns = G_MAXUINT64};
    guint64 now_us = debugger_now_us(debugger);
    guint64 first_us =
        condition->within_us ? travel_beat_us(now_us - MIN(condition->within_us, now_us)) : 0;
    guint64 to_us = travel_beat_us(now_us) + BEAT_US;
    /* A look at each sample costs nothing. */
    guint64 stretch_us = condition->kind == CONDITION_EXPRESSION ? FIRST_STRETCH_US : to_us;
    for (; to_us > first_us && !search.why; stretch_us *= STRETCH_GROWTH) {
        guint64 from_us = to_us - MIN(stretch_us, to_us - first_us);
        if (!scan(&search, from_us, to_us, error))
            return NULL;
        to_us = from_us;
    }
    if (!search.why) {
        if (travel_to(debugger, travel_beat_us(now_us + BEAT_US - 1), error))
            fail_as_not_found(&search, first_us, error);
        return NULL;
    }
    if (!go_to_found(&search, error))
        return NULL;
    *write = search.write;
    return g_steal_pointer(&search.why);
}
