/* Reads the figures of each group of runs, and tests each for a change. */
#include <math.h>

#include "runner/base/cgroup_paths.h"
#include "runner/results/compare/conditions.h"
#include "runner/results/input/figures.h"

/* The least spread that a figure is taken to have from run to run. A percentile moves in steps of a
 * histogram's bucket, about a fifth, and is then spread evenly within one. */
#define LEAST_SHARE_DEVIATION 0.002
#define LEAST_LOG_DEVIATION 0.01
#define LEAST_PERCENTILE_LOG_DEVIATION 0.06

/* A command may count in any unit, so 0.5 against 0.4 must be a fifth too. */
#define LEAST_REPORTED_VALUE 1e-9

/* The share of a group's runs that failed is a metric too. */
static const Figure failed_runs = {
    .metric = "failed runs", .kind = "share", .unit = "share", .better = "lower"};

typedef struct {
    const CompareOptions *options;
    Comparison *comparison;
    GHashTable *by_key; /* the changes of the group being read */
    const RunGroup *group;
    const Cell *run;
    Side side;
} GroupReader;

/* Near the logarithm for values well above the figure's least, yet defined at zero and below. */
static double to_log(const Change *change, double value)
{
    return copysign(log1p(fabs(value) / change->least_value), value);
}

static double from_log(const Change *change, double value)
{
    return copysign(expm1(fabs(value)) * change->least_value, value);
}

/* The machine is no cgroup, so no glob matches it but its own name. */
static gboolean cgroup_matches(const char *glob, const char *path)
{
    return g_str_equal(path, MACHINE_PATH) ? g_str_equal(glob, path)
                                           : cgroup_glob_matches(glob, path);
}

static gboolean is_chosen(char **globs, const char *name,
                          gboolean (*matches)(const char *glob, const char *name))
{
    for (char **glob = globs; glob && *glob; glob++)
        if (matches(*glob, name))
            return TRUE;
    return !globs;
}

static void change_free(Change *change)
{
    g_free(change->cgroup);
    g_free(change->metric);
    g_free(change->phase);
    g_free(change->unit);
    g_free(change);
}

static Change *add_change(Comparison *comparison, const RunGroup *group, const Figure *figure)
{
    Change *change = g_new(Change, 1);
    *change = (Change){
        .group = group,
        .cgroup = g_strdup(figure->cgroup),
        .metric = g_strdup(figure->metric),
        .phase = g_strdup(figure->phase),
        .unit = g_strdup(figure->unit),
        .worse = g_str_equal(figure->better, "lower") - g_str_equal(figure->better, "higher"),
        .by_ratio = !g_str_equal(figure->kind, "share"),
        .counted = g_str_equal(figure->kind, "count"),
        .reported = figure_is_commands(figure),
        .p_value = NAN,
    };
    change->least_value = change->reported ? LEAST_REPORTED_VALUE : 1;
    change->least_deviation = g_str_equal(figure->kind, "histogram")
                                  ? LEAST_PERCENTILE_LOG_DEVIATION
                              : change->by_ratio ? LEAST_LOG_DEVIATION
                                                 : LEAST_SHARE_DEVIATION;
    g_ptr_array_add(comparison->changes, change);
    return change;
}

static void add_figure(const Figure *figure, void *data)
{
    GroupReader *reader = data;
    if (isnan(figure->value) ||
        !is_chosen(reader->options->metrics, figure->metric, g_pattern_match_simple) ||
        !is_chosen(reader->options->cgroups, figure->cgroup, cgroup_matches))
        return;
    g_autofree char *key = g_strjoin("\n", figure->cgroup, figure->metric, figure->phase, NULL);
    Change *change = g_hash_table_lookup(reader->by_key, key);
    if (!change) {
        change = add_change(reader->comparison, reader->group, figure);
        g_hash_table_insert(reader->by_key, g_steal_pointer(&key), change);
    }
    /* A cgroup made again under the same name is no second, independent reading. */
    if (change->last_run == reader->run)
        return;
    change->last_run = reader->run;
    sample_add(&change->sides[reader->side],
               change->by_ratio ? to_log(change, figure->value) : figure->value);
}

static void read_group(Comparison *comparison, const RunGroup *group, const CompareOptions *options)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Conditions) conditions = conditions_new();
    Change *failed = add_change(comparison, group, &failed_runs);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < group->runs[side]->len; i++) {
            const Cell *run = group->runs[side]->pdata[i];
            g_autoptr(JsonObject) head = result_read_head(run->source);
            sample_add(&failed->sides[side], run->verdict == VERDICT_FAIL);
            conditions_add(conditions, side, head);
            figures_of_run(head, run->source, add_figure,
                           &(GroupReader){.options = options,
                                          .comparison = comparison,
                                          .by_key = by_key,
                                          .group = group,
                                          .run = run,
                                          .side = side});
        }
    }
    conditions_warn(conditions, comparison);
    guint least = MIN(group->runs[SIDE_OLD]->len, group->runs[SIDE_NEW]->len);
    comparison->least_runs = MIN(comparison->least_runs, least);
    comparison->thin_count += least < STATS_MIN_COUNT;
}

/* A benchmark that no longer gives its figure may no longer work at all. */
static void doubt_if_vanished(Comparison *comparison, const Change *change)
{
    guint old = change->sides[SIDE_OLD].count, new = change->sides[SIDE_NEW].count;
    guint old_runs = change->group->runs[SIDE_OLD]->len, runs = change->group->runs[SIDE_NEW]->len;
    if (!change->reported || !old)
        return;
    if ((guint64) new *old_runs < (guint64)old * runs)
        comparison_doubt(comparison, "%s of %s in %s is absent from %u of %u runs on the new side",
                         change->metric, change->cgroup, change->group->name, runs - new, runs);
    else if (MIN(old, new) < STATS_MIN_COUNT && MIN(old_runs, runs) >= STATS_MIN_COUNT)
        comparison_doubt(comparison, "%s of %s in %s is in too few runs to be compared",
                         change->metric, change->cgroup, change->group->name);
}

/* Which figures go does not depend on which side is which, so it biases no test. */
static void drop_untestable(Comparison *comparison)
{
    GPtrArray *changes = comparison->changes;
    guint kept = 0, one_sided = 0;
    const char *example = NULL;
    for (guint i = 0; i < changes->len; i++) {
        Change *change = changes->pdata[i];
        const SampleStats *old = &change->sides[SIDE_OLD], *new = &change->sides[SIDE_NEW];
        doubt_if_vanished(comparison, change);
        if (!old->count || !new->count) {
            one_sided++;
            example = change->metric;
        } else if (old->mean == new->mean && old->squares == 0 && new->squares == 0) {
            comparison->constant_count += change->cgroup != NULL;
        } else {
            changes->pdata[i] = changes->pdata[kept];
            changes->pdata[kept++] = change;
        }
    }
    if (one_sided)
        comparison_warn(comparison, "figures that only one side has are left out: %u, such as %s",
                        one_sided, example);
    g_ptr_array_set_size(changes, kept);
}

static ChangeKind kind_of(Shift shift, int worse)
{
    if (shift == SHIFT_UNKNOWN || shift == SHIFT_NONE)
        return shift == SHIFT_NONE ? CHANGE_SAME : CHANGE_UNCLEAR;
    if (!worse)
        return CHANGE_NEUTRAL;
    return (shift == SHIFT_UP) == (worse > 0) ? CHANGE_REGRESSION : CHANGE_IMPROVEMENT;
}

/* A command's figure is the one that its user came for, so it need not prove the whole margin: a
 * shift counts if it is surely not zero, and is estimated to be beyond the margin. */
static Shift shift_of(const Change *change, Interval interval, double margin)
{
    Shift sure = stats_shift(interval, 0);
    if (change->reported && fabs(interval.estimate) > margin &&
        (sure == SHIFT_UP || sure == SHIFT_DOWN))
        return sure;
    return stats_shift(interval, margin);
}

static void test_figure(Comparison *comparison, Change *change, const CompareOptions *options,
                        double alpha)
{
    const SampleStats *sides = change->sides;
    for (Side side = 0; side < SIDE_COUNT; side++)
        change->typical[side] =
            change->by_ratio ? from_log(change, sides[side].mean) : sides[side].mean;
    /* A count varies by its square root from chance alone. */
    double count = fmax(fabs(change->typical[SIDE_OLD]), fabs(change->typical[SIDE_NEW]));
    double least = fmax(change->least_deviation, change->counted ? 1 / sqrt(count + 1) : 0);

    Interval interval = stats_difference(&sides[SIDE_OLD], &sides[SIDE_NEW], least, alpha);
    double margin = change->by_ratio ? log1p(options->min_ratio) : options->min_share;
    change->kind = kind_of(shift_of(change, interval, margin), change->worse);
    Interval alone = stats_difference(&sides[SIDE_OLD], &sides[SIDE_NEW], least, options->alpha);
    /* Every command has an elapsed time, and among so many one would often be in doubt by chance.
     */
    if (change->reported && !g_str_has_suffix(change->metric, ".elapsed") &&
        change->kind == CHANGE_UNCLEAR &&
        kind_of(shift_of(change, alone, margin), change->worse) == CHANGE_REGRESSION)
        comparison_doubt(
            comparison,
            "%s of %s in %s has changed by %+.0f%%, but more runs are needed to be sure",
            change->metric, change->cgroup, change->group->name, 100 * expm1(interval.estimate));
    change->change = change->by_ratio ? (Interval){.estimate = expm1(interval.estimate),
                                                   .low = expm1(interval.low),
                                                   .high = expm1(interval.high)}
                                      : interval;
}

static Failures failures_of(const Change *change)
{
    const SampleStats *old = &change->sides[SIDE_OLD], *new = &change->sides[SIDE_NEW];
    return (Failures){.old_failed = lround(old->mean * old->count),
                      .old_count = old->count,
                      .new_failed = lround(new->mean *new->count),
                      .new_count = new->count};
}

static gboolean has_enough_runs(const Change *change)
{
    return MIN(change->sides[SIDE_OLD].count, change->sides[SIDE_NEW].count) >= STATS_MIN_COUNT;
}

/* @change sums up the @count @groups. */
static void test_failures(Change *change, const Failures *groups, guint count, double alpha)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        change->typical[side] = change->sides[side].mean;
    double rise = change->typical[SIDE_NEW] - change->typical[SIDE_OLD];
    Shift shift = rise > 0 ? SHIFT_UP : SHIFT_DOWN;
    change->change = (Interval){.estimate = rise, .low = -INFINITY, .high = INFINITY};
    change->p_value = stats_failures_p(groups, count, shift);
    /* From no failure to nothing else, or back, needs no test. */
    gboolean clear = (change->p_value <= alpha || fabs(rise) == 1) && has_enough_runs(change);
    change->kind = kind_of(clear ? shift : SHIFT_UNKNOWN, change->worse);
}

/* Five runs that all fail are too little for one test among many, so a kernel that fails everywhere
 * would get by. Hence one more test, of all groups together. Fills @groups with those. */
static Change *add_failures_together(Comparison *comparison, GArray *groups)
{
    Failures sum = {0};
    for (guint i = 0; i < comparison->changes->len; i++) {
        const Change *change = comparison->changes->pdata[i];
        if (change->cgroup || !has_enough_runs(change))
            continue;
        Failures group = failures_of(change);
        g_array_append_val(groups, group);
        sum = (Failures){.old_failed = sum.old_failed + group.old_failed,
                         .old_count = sum.old_count + group.old_count,
                         .new_failed = sum.new_failed + group.new_failed,
                         .new_count = sum.new_count + group.new_count};
    }
    if (groups->len < 2)
        return NULL;
    Change *change = add_change(comparison, comparison->together, &failed_runs);
    change->sides[SIDE_OLD] =
        (SampleStats){.count = sum.old_count, .mean = (double)sum.old_failed / sum.old_count};
    change->sides[SIDE_NEW] =
        (SampleStats){.count = sum.new_count, .mean = (double)sum.new_failed / sum.new_count};
    return change;
}

/* Bonferroni's correction: the intervals hold all together, however the figures depend on each
 * other. An alarm needs an interval to miss on its worse side, which leaves half of alpha for the
 * failures. The commands' few figures get half of alpha to themselves, so that the many others do
 * not widen their intervals. */
static void test_changes(Comparison *comparison, const CompareOptions *options)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(Failures));
    const Change *together = add_failures_together(comparison, groups);
    guint figures = 0, reported = 0;
    for (guint i = 0; i < comparison->changes->len; i++) {
        figures += ((Change *)comparison->changes->pdata[i])->cgroup != NULL;
        reported += ((Change *)comparison->changes->pdata[i])->reported;
    }
    double family_alpha = options->alpha / (reported && reported < figures ? 2 : 1);
    double failure_alpha = options->alpha / 2 / MAX(comparison->changes->len - figures, 1);

    for (guint i = 0; i < comparison->changes->len; i++) {
        Change *change = comparison->changes->pdata[i];
        if (change->cgroup)
            test_figure(comparison, change, options,
                        family_alpha / (change->reported ? reported : figures - reported));
        else if (change == together)
            test_failures(change, (Failures *)groups->data, groups->len, failure_alpha);
        else
            test_failures(change, (Failures[]){failures_of(change)}, 1, failure_alpha);
        comparison->counts[change->kind]++;
        if (!change->cgroup && change != together && change->kind == CHANGE_UNCLEAR &&
            change->typical[SIDE_OLD] == 0 && change->typical[SIDE_NEW] > 0.5)
            comparison_doubt(
                comparison, "%s never failed on the old side, and fails %u of %u runs on the new",
                change->group->name, failures_of(change).new_failed, change->sides[SIDE_NEW].count);
    }
}

static int by_kind(const void *a, const void *b)
{
    return (int)(*(Change *const *)a)->kind - (int)(*(Change *const *)b)->kind;
}

Comparison *comparison_new(GPtrArray *const cells[SIDE_COUNT], const CompareOptions *options,
                           GError **error)
{
    g_autoptr(Comparison) comparison = g_new0(Comparison, 1);
    comparison->groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
    comparison->together = group_new("(together)");
    comparison->changes = g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
    comparison->warnings = g_ptr_array_new_with_free_func(g_free);
    comparison->doubts = g_ptr_array_new_with_free_func(g_free);
    if (!groups_form(comparison, cells, error))
        return NULL;

    comparison->least_runs = comparison->groups->len ? G_MAXUINT : 0;
    for (guint i = 0; i < comparison->groups->len; i++)
        read_group(comparison, comparison->groups->pdata[i], options);
    if ((options->metrics || options->cgroups) && comparison->groups->len &&
        comparison->changes->len == comparison->groups->len) {
        g_set_error(error, RUNNER_ERROR, RUNNER_ERROR_USAGE,
                    "--metric and --cgroup match no figure of these runs");
        return NULL;
    }
    drop_untestable(comparison);
    test_changes(comparison, options);
    g_ptr_array_sort(comparison->changes, by_kind);
    return g_steal_pointer(&comparison);
}
