#include "runner/hunt/generate/starvation.h"

#include "runner/base/cgroup_paths.h"

#include <math.h>

/* Of sched_ext's default slice, 20 ms. That is half the time after which a wait is a stall. */
#define MOST_SLICES_OF_WAITING 50

/* More than a made-up scenario has. */
#define MOST_STEPS_HELD_UP 64

/* On the scale of cpu.weight, on which sched_ext has no weight below 1. */
#define NORMAL_WEIGHT 100.0
#define LEAST_WEIGHT 1.0
#define NICE_STEP 1.25
#define CHURNED_NICE 5

/* Indexes of parameters. */
#define INVERSION_HOLDER_NICE 3
#define CGROUP_CHURN_SIBLING 1

static double weight_of_nice(int nice)
{
    return MAX(LEAST_WEIGHT, floor(NORMAL_WEIGHT / pow(NICE_STEP, nice)));
}

/* Whether all its tasks keep to a budget, and have no part in a contest of weights. */
static gboolean stays_deadline(const Work *work)
{
    return work->policy == SPAWN_POLICY_DEADLINE && !work_is_kind(work, "policy-churn") &&
           !work_is_kind(work, "inversion");
}

static double weight_as_victim(const Work *work)
{
    if (work->policy == SPAWN_POLICY_IDLE || work_is_kind(work, "policy-churn"))
        return LEAST_WEIGHT;
    if (work_is_kind(work, "inversion"))
        return weight_of_nice(MAX(work->nice, (int)work->params[INVERSION_HOLDER_NICE]));
    return weight_of_nice(work_is_kind(work, "nice-churn") ? CHURNED_NICE : work->nice);
}

/* Of all its tasks together. */
static double weight_as_rival(const WorkCourse *course)
{
    const Work *work = course->work;
    gboolean keeps_weight =
        !work_is_kind(work, "nice-churn") && !work_is_kind(work, "policy-churn");
    double each = !keeps_weight                       ? weight_of_nice(MIN(work->nice, 0))
                  : work->policy == SPAWN_POLICY_IDLE ? LEAST_WEIGHT
                                                      : weight_of_nice(work->nice);
    return stays_deadline(work) ? 0 : course->tasks * each;
}

/* Of the rivals in and below the cgroup @path: those that last, or @all. */
static double weight_within(const Course *course, const char *path, gboolean all)
{
    double weight = 0;
    for (guint i = 0; i < course->work->len; i++) {
        const WorkCourse *work = course_work(course, i);
        if ((all ? work->cgroup != NULL : work->lasts) && cgroup_path_is_within(work->cgroup, path))
            weight += weight_as_rival(work);
    }
    return weight;
}

/* Of the cgroups that workers make as children of @parent. */
static double weight_of_churned(const Course *course, const char *parent, gboolean all)
{
    double weight = 0;
    for (guint i = 0; i < course->work->len; i++) {
        const WorkCourse *work = course_work(course, i);
        g_autofree char *above = work->cgroup ? g_path_get_dirname(work->cgroup) : NULL;
        if (work_is_kind(work->work, "cgroup-churn") && work->work->params[CGROUP_CHURN_SIBLING] &&
            (all || work->lasts) && g_strcmp0(above, parent) == 0)
            weight += work->tasks * NORMAL_WEIGHT;
    }
    return weight;
}

/* How many slices its busy siblings may have for each one of the cgroup at @path, plus its own. */
static double turns_among_siblings(const Course *course, const char *path, gboolean in_debt)
{
    g_autofree char *parent = g_path_get_dirname(path);

    double rivals = weight_of_churned(course, parent, in_debt);
    GHashTableIter all;
    void *other, *cgroup;
    for (g_hash_table_iter_init(&all, course->cgroups);
         g_hash_table_iter_next(&all, &other, &cgroup);) {
        g_autofree char *others_parent = g_path_get_dirname(other);
        if (g_str_equal(parent, others_parent) && !g_str_equal(other, parent) &&
            !g_str_equal(other, path) && weight_within(course, other, in_debt) > 0)
            rivals += ((CgroupCourse *)cgroup)->most_weight;
    }
    const CgroupCourse *own = g_hash_table_lookup(course->cgroups, path);
    return 1 + rivals / MAX(own->least_weight, LEAST_WEIGHT);
}

/* The worse of two schedulers: one that follows cgroups' weights and quotas, and one that follows
 * only tasks' weights. */
static double slices_of_waiting(const Course *course, const WorkCourse *victim)
{
    double weight = weight_as_victim(victim->work);
    double lasting = weight_within(course, ".", FALSE);
    /* A slice may be priced by the rivals of that moment, and paid for after they have gone. */
    gboolean in_debt = lasting > (victim->lasts ? weight_as_rival(victim) / victim->tasks : 0);
    double turns = MAX(1, weight_within(course, victim->cgroup, in_debt) / weight), worst = 0;
    g_autofree char *path = g_strdup(victim->cgroup);
    while (!g_str_equal(path, ".")) {
        const CgroupCourse *cgroup = g_hash_table_lookup(course->cgroups, path);
        worst = MAX(worst, turns / cgroup->least_quota);
        turns *= turns_among_siblings(course, path, in_debt);
        g_autofree char *child = path;
        path = g_path_get_dirname(child);
    }
    return MAX(worst, MAX(turns, lasting / weight) / victim->fewest_cpus);
}

static const Work *heaviest_rival(const Course *course, const WorkCourse *victim)
{
    const Work *heaviest = victim->lasts ? victim->work : NULL;
    double most = 0;
    for (guint i = 0; i < course->work->len; i++) {
        const WorkCourse *rival = course_work(course, i);
        if (!rival->lasts || rival == victim)
            continue;
        const CgroupCourse *cgroup = g_hash_table_lookup(course->cgroups, rival->cgroup);
        if (weight_as_rival(rival) * cgroup->most_weight > most) {
            most = weight_as_rival(rival) * cgroup->most_weight;
            heaviest = rival->work;
        }
    }
    return heaviest;
}

static const Work *find_culprit(const Course *course)
{
    for (guint i = 0; i < course->work->len; i++) {
        const WorkCourse *work = course_work(course, i);
        if (work->lasts && work_is_realtime(work->work))
            return work->work;
    }
    /* Work that has been stopped still needs a turn, in which to exit. */
    for (guint i = 0; i < course->work->len; i++) {
        const WorkCourse *work = course_work(course, i);
        const Work *culprit = work->cgroup && !stays_deadline(work->work) &&
                                      slices_of_waiting(course, work) > MOST_SLICES_OF_WAITING
                                  ? heaviest_rival(course, work)
                                  : NULL;
        if (culprit)
            return culprit;
    }
    return NULL;
}

/* A starved task may hold a lock that the agent needs. The step that was to relieve the task then
 * never comes. */
const Work *starvation_find_culprit(const Course *course)
{
    const GPtrArray *steps = course->scenario->steps;
    const Work *culprit = find_culprit(course);
    for (guint i = 0; !culprit && i < MIN(steps->len, MOST_STEPS_HELD_UP); i++) {
        if (!step_takes_tasks_away(steps->pdata[i]))
            continue;
        g_autoptr(Course) partial = course_new_partial(course->scenario, i);
        culprit = find_culprit(partial);
    }
    return culprit;
}
