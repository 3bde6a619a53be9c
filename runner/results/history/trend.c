#include "runner/results/history/trend.h"

#include <string.h>

/* A test is flaky if its outcome has changed this often within so many nights, unless it has
 * settled into failing. */
#define FLAKY_CHANGES 3
#define FLAKY_NIGHTS 10
#define SETTLED_NIGHTS 3

const char *const trend_kind_names[TREND_KIND_COUNT] = {"newly failing", "fixed", "flaky",
                                                        "still failing", "steady"};

Mark mark_join(Mark first, Mark second)
{
    static const char ranks[] = {MARK_NONE,   MARK_SKIP, MARK_PASS,  MARK_MISSING,
                                 MARK_BROKEN, MARK_FAIL, MARK_MIXED, 0};
    if ((first == MARK_PASS && second == MARK_FAIL) || (first == MARK_FAIL && second == MARK_PASS))
        return MARK_MIXED;
    return strchr(ranks, first) > strchr(ranks, second) ? first : second;
}

/* The nights that say something of the test, tonight first. */
typedef struct {
    const char *marks;
    int *nights;
    guint count;
} Evidence;

/* A night without a verdict counts only while tonight has none either: a host that was down for a
 * night neither fails a test nor fixes it. */
static gboolean is_evidence(Mark mark, Mark tonight)
{
    return mark == MARK_PASS || mark == MARK_FAIL || mark == MARK_MIXED || mark == tonight ||
           (mark == MARK_NONE && tonight == MARK_MISSING);
}

static Mark mark_at(const Evidence *evidence, guint age)
{
    return age < evidence->count ? (Mark)evidence->marks[evidence->nights[age]] : MARK_NONE;
}

static gboolean is_bad(const Evidence *evidence, guint age)
{
    return age < evidence->count && mark_at(evidence, age) != MARK_PASS;
}

static gboolean is_flaky(const Evidence *evidence)
{
    guint from = is_bad(evidence, 0) ? 0 : 1, hard = 0;
    while (is_bad(evidence, from + hard) && mark_at(evidence, from + hard) != MARK_MIXED)
        hard++;
    if (hard >= SETTLED_NIGHTS)
        return FALSE;
    guint changes = 0;
    gboolean mixed = FALSE;
    for (guint age = 0; age < MIN(evidence->count, FLAKY_NIGHTS); age++) {
        changes += age > 0 && is_bad(evidence, age) != is_bad(evidence, age - 1);
        mixed |= mark_at(evidence, age) == MARK_MIXED;
    }
    return changes >= FLAKY_CHANGES || mark_at(evidence, 0) == MARK_MIXED ||
           (mixed && !is_bad(evidence, 0));
}

static TrendKind kind_of(const Evidence *evidence)
{
    if (is_flaky(evidence))
        return TREND_FLAKY;
    if (is_bad(evidence, 0))
        return is_bad(evidence, 1) ? TREND_STILL_FAILING : TREND_NEWLY_FAILING;
    return is_bad(evidence, 1) ? TREND_FIXED : TREND_STEADY;
}

Trend trend_of(const char *marks)
{
    int tonight = (int)strlen(marks) - 1, first = 0;
    Trend trend = {.kind = TREND_STEADY, .first_bad = NO_NIGHT, .last_good = NO_NIGHT};
    if (marks[tonight] == MARK_SKIP || marks[tonight] == MARK_NONE)
        return trend;
    while (marks[first] == MARK_NONE)
        first++;
    g_autofree int *nights = g_new(int, tonight + 1);
    Evidence evidence = {.marks = marks, .nights = nights};
    for (int night = tonight; night >= first; night--)
        if (is_evidence(marks[night], marks[tonight]))
            nights[evidence.count++] = night;
    trend.kind = kind_of(&evidence);
    if (trend.kind == TREND_STEADY)
        return trend;

    /* The trouble goes back to a good night, or for a flaky test to a long run of them. */
    guint allowed = trend.kind == TREND_FLAKY ? FLAKY_NIGHTS : 1, good = 0;
    for (guint age = 0; age < evidence.count && (good < allowed || !trend.bad_count); age++) {
        good = is_bad(&evidence, age) ? 0 : good + 1;
        if (good)
            continue;
        trend.bad_count++;
        trend.night_count = age + 1;
        trend.first_bad = nights[age];
        trend.last_good = age + 1 < evidence.count ? nights[age + 1] : NO_NIGHT;
    }
    return trend;
}
