/* A scenario played through on paper: where its work ends up, and the extremes on the way. */
#pragma once

#include "runner/scenario/scenario.h"

/* In a scenario that a hunt makes up, the steps are over by this time. So is work that starves
 * other tasks, with a little to spare. */
#define COURSE_TURMOIL_US 1000000
#define COURSE_SPARE_US 100000

typedef struct {
    const Work *work;
    const char *cgroup; /* where it was last; NULL if it never starts, or is outside the workload */
    guint tasks;
    guint64 last_start_us;
    guint fewest_cpus; /* that it is ever confined to */
    gboolean lasts;    /* it runs on after the turmoil */
    gboolean ends_in_cpuset;
} WorkCourse;

typedef struct {
    double least_weight, most_weight;
    double least_quota; /* in CPUs; infinite if it never has one */
} CgroupCourse;

typedef struct {
    const Scenario *scenario;
    GArray *work;           /* WorkCourse, by Work.index */
    GHashTable *cgroups;    /* CgroupCourse, by path */
    const char *refusal;    /* the first thing that the guest would refuse, or NULL */
    gboolean has_idle_step; /* one that acts on no task */
    gboolean swaps_scheduler;
} Course;

/* Borrows @scenario. */
Course *course_new(const Scenario *scenario);

/* The same if only the first @steps steps are ever taken. */
Course *course_new_partial(const Scenario *scenario, guint steps);

void course_free(Course *course);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Course, course_free)

static inline const WorkCourse *course_work(const Course *course, guint index)
{
    return &g_array_index(course->work, WorkCourse, index);
}

/* Whether it stops, kills or moves tasks. */
gboolean step_takes_tasks_away(const Step *step);

static inline gboolean work_is_kind(const Work *work, const char *kind)
{
    return g_strcmp0(work->kind, kind) == 0;
}

static inline gboolean work_is_realtime(const Work *work)
{
    return work->policy == SPAWN_POLICY_FIFO || work->policy == SPAWN_POLICY_RR;
}
