#include "runner/hunt/generate/course.h"

#include "guest/workloads/kinds.h"
#include "runner/base/cgroup_paths.h"
#include "runner/base/text.h"
#include "runner/monitors/verdict/intent.h"

#include <math.h>

/* The kernel admits about 90% of a CPU, and each takes a tenth by default. */
#define MAX_DEADLINE_TASKS 6
#define MIN_DEADLINE_PERIOD_US 1000
#define DEFAULT_QUOTA_PERIOD_US 100000

typedef struct {
    Course *course;
    Intent *intent;
    guint64 now_us;
    guint64 *ends_us;    /* for each Work; 0 while it does not run */
    GPtrArray *killed;   /* paths */
    GPtrArray *frozen;   /* paths */
    GHashTable *weighed; /* for each path: the file that has set its weight */
    guint deadline_tasks;
} Rehearsal;

static void refuse_if(Rehearsal *rehearsal, gboolean condition, const char *why)
{
    if (condition && !rehearsal->course->refusal)
        rehearsal->course->refusal = why;
}

static WorkCourse *work_at(const Rehearsal *rehearsal, guint index)
{
    return &g_array_index(rehearsal->course->work, WorkCourse, index);
}

static gboolean is_running(const Rehearsal *rehearsal, guint index)
{
    return rehearsal->ends_us[index] && rehearsal->ends_us[index] >= rehearsal->now_us;
}

static void note_cgroup(Rehearsal *rehearsal, const char *path, const Setting *setting)
{
    CgroupCourse *cgroup = g_hash_table_lookup(rehearsal->course->cgroups, path);
    if (!cgroup) {
        cgroup = g_new(CgroupCourse, 1);
        *cgroup = (CgroupCourse){.least_weight = INFINITY, .least_quota = INFINITY};
        g_hash_table_insert(rehearsal->course->cgroups, (char *)path, cgroup);
    }
    cgroup->least_weight = MIN(cgroup->least_weight, intent_weight(rehearsal->intent, path));
    cgroup->most_weight = MAX(cgroup->most_weight, intent_weight(rehearsal->intent, path));
    if (!setting)
        return;

    char *rest;
    double quota_us = g_ascii_strtod(setting->value, &rest), period_us = g_ascii_strtod(rest, NULL);
    if (g_str_equal(setting->name, "cpu.max") && quota_us > 0)
        cgroup->least_quota = MIN(cgroup->least_quota,
                                  quota_us / (period_us > 0 ? period_us : DEFAULT_QUOTA_PERIOD_US));
    if (g_strv_contains(WORDS("cpu.idle", "cpu.weight", "cpu.weight.nice"), setting->name)) {
        refuse_if(rehearsal,
                  g_strcmp0(g_hash_table_lookup(rehearsal->weighed, path), "cpu.idle") == 0 &&
                      !g_str_equal(setting->name, "cpu.idle"),
                  "an idle cgroup takes no weight");
        g_hash_table_insert(rehearsal->weighed, (char *)path, (char *)setting->name);
    }
}

static void confine(Rehearsal *rehearsal, WorkCourse *work, const GArray *affinity)
{
    CpuMask allowed = intent_cpus(rehearsal->intent, work->cgroup);
    guint count = 0;
    for (guint i = 0; i < affinity->len; i++)
        count += cpu_mask_has(&allowed, g_array_index(affinity, guint, i));
    work->fewest_cpus = MIN(work->fewest_cpus, MAX(count, 1));
    refuse_if(rehearsal, count == 0, "an affinity has no CPU that is online and in the cpuset");
    refuse_if(rehearsal, work->work->policy == SPAWN_POLICY_DEADLINE,
              "a deadline task takes no affinity");
}

static gboolean is_in_cpuset(const Rehearsal *rehearsal, const WorkCourse *work)
{
    CpuMask own = intent_cpus(rehearsal->intent, work->cgroup);
    CpuMask all = intent_cpus(rehearsal->intent, ".");
    return cpu_mask_compare(&own, &all) != 0;
}

static void admit_deadline(Rehearsal *rehearsal, const WorkCourse *course)
{
    const Work *work = course->work;
    rehearsal->deadline_tasks += course->tasks;
    refuse_if(rehearsal,
              rehearsal->deadline_tasks > MAX_DEADLINE_TASKS ||
                  work->period_us < MIN_DEADLINE_PERIOD_US,
              "the kernel would not admit the deadline tasks");
    refuse_if(rehearsal, is_in_cpuset(rehearsal, course) || work_is_kind(work, "affinity-churn"),
              "a deadline task takes no affinity");
    refuse_if(rehearsal, !work->kind || work->threads || work_is_kind(work, "stop-continue"),
              "a deadline task cannot fork");
}

static void start(Rehearsal *rehearsal, const Work *work)
{
    WorkCourse *course = work_at(rehearsal, work->index);
    if (!work->cgroup)
        return;
    guint tasks =
        work->count * (work->kind ? work_team_size(work_kind_find(work->kind), work->params) : 1);
    course->tasks = tasks + (is_running(rehearsal, work->index) ? course->tasks : 0);
    course->cgroup = work->cgroup;
    course->last_start_us = rehearsal->now_us;
    rehearsal->ends_us[work->index] = work->for_us ? rehearsal->now_us + work->for_us : G_MAXUINT64;
    if (work->affinity)
        confine(rehearsal, course, work->affinity);
    if (work_is_kind(work, "affinity-churn"))
        course->fewest_cpus = 1;
    if (work->policy == SPAWN_POLICY_DEADLINE)
        admit_deadline(rehearsal, course);
    for (guint i = 0; i < rehearsal->frozen->len; i++)
        refuse_if(rehearsal, cgroup_path_is_within(work->cgroup, rehearsal->frozen->pdata[i]),
                  "work cannot start in a frozen cgroup");
    for (guint i = 0; i < rehearsal->killed->len; i++)
        refuse_if(rehearsal, cgroup_path_is_within(work->cgroup, rehearsal->killed->pdata[i]),
                  "some kernels kill whatever is cloned into a cgroup after cgroup.kill");
}

/* For a step that stops, kills or moves tasks, or changes their affinity. */
static void act_on_tasks(Rehearsal *rehearsal, const Step *step)
{
    gboolean acted = FALSE;
    for (guint i = 0; i < rehearsal->course->work->len; i++) {
        WorkCourse *work = work_at(rehearsal, i);
        if (!is_running(rehearsal, i) ||
            (step->work               ? step->work != work->work
             : step->kind == STEP_SET ? !cgroup_path_is_within(work->cgroup, step->cgroup)
                                      : !g_str_equal(work->cgroup, step->cgroup)))
            continue;
        acted |= step->kind != STEP_MOVE || !g_str_equal(work->cgroup, step->to);
        if (step->kind == STEP_MOVE)
            work->cgroup = step->to;
        else if (step->kind == STEP_AFFINITY)
            confine(rehearsal, work, step->cpus);
        else
            rehearsal->ends_us[i] = 0;
    }
    rehearsal->course->has_idle_step |= !acted && step->kind != STEP_STOP;
}

static gboolean step_kills(const Step *step)
{
    return step->kind == STEP_SET && g_str_equal(step->setting.name, "cgroup.kill");
}

gboolean step_takes_tasks_away(const Step *step)
{
    return step_kills(step) || step->kind == STEP_STOP || step->kind == STEP_MOVE;
}

static void take_step(Rehearsal *rehearsal, const Step *step)
{
    guint index;
    rehearsal->course->swaps_scheduler |= step->kind == STEP_SCHEDULER_SWAP;
    if (step_kills(step))
        g_ptr_array_add(rehearsal->killed, (char *)step->cgroup);
    if (step_takes_tasks_away(step) || step->kind == STEP_AFFINITY)
        act_on_tasks(rehearsal, step);
    else if (step->kind == STEP_SET || step->kind == STEP_CREATE)
        note_cgroup(rehearsal, step->cgroup, step->kind == STEP_SET ? &step->setting : NULL);
    else if (step->kind == STEP_START)
        start(rehearsal, step->work);
    else if (step->kind == STEP_FREEZE)
        g_ptr_array_add(rehearsal->frozen, (char *)step->cgroup);
    else if ((step->kind == STEP_THAW || step->kind == STEP_REMOVE) &&
             g_ptr_array_find_with_equal_func(rehearsal->frozen, step->cgroup, g_str_equal, &index))
        g_ptr_array_remove_index(rehearsal->frozen, index);
}

static void note_cpus(Rehearsal *rehearsal)
{
    for (guint i = 0; i < rehearsal->course->work->len; i++) {
        WorkCourse *work = work_at(rehearsal, i);
        if (!is_running(rehearsal, i))
            continue;
        CpuMask cpus = intent_cpus(rehearsal->intent, work->cgroup);
        work->fewest_cpus = MIN(work->fewest_cpus, cpu_mask_count(&cpus));
    }
}

static void set_up(Rehearsal *rehearsal, const Scenario *scenario)
{
    for (guint i = 0; i < scenario->cgroups->len; i++) {
        const ScenarioCgroup *cgroup = scenario->cgroups->pdata[i];
        note_cgroup(rehearsal, cgroup->path, NULL);
        for (guint j = 0; j < cgroup->settings->len; j++)
            note_cgroup(rehearsal, cgroup->path, &g_array_index(cgroup->settings, Setting, j));
    }
    for (guint i = 0; i < scenario->work->len; i++) {
        WorkCourse work = {.work = scenario->work->pdata[i], .fewest_cpus = G_MAXUINT};
        g_array_append_val(rehearsal->course->work, work);
        if (work.work->at_start)
            start(rehearsal, work.work);
    }
}

Course *course_new(const Scenario *scenario)
{
    return course_new_partial(scenario, scenario->steps->len);
}

Course *course_new_partial(const Scenario *scenario, guint steps)
{
    Course *course = g_new(Course, 1);
    *course = (Course){.scenario = scenario,
                       .work = g_array_new(FALSE, FALSE, sizeof(WorkCourse)),
                       .cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    g_autoptr(Intent) intent = intent_new(scenario);
    g_autofree guint64 *ends_us = g_new0(guint64, scenario->work->len + 1);
    g_autoptr(GPtrArray) frozen = g_ptr_array_new(), killed = g_ptr_array_new();
    g_autoptr(GHashTable) weighed = g_hash_table_new(g_str_hash, g_str_equal);
    Rehearsal rehearsal = {.course = course,
                           .intent = intent,
                           .ends_us = ends_us,
                           .killed = killed,
                           .frozen = frozen,
                           .weighed = weighed};

    set_up(&rehearsal, scenario);
    note_cpus(&rehearsal);
    for (guint i = 0; i < steps; i++) {
        const Step *step = scenario->steps->pdata[i];
        rehearsal.now_us = step->at_us;
        intent_advance(intent, i + 1, step->at_us);
        take_step(&rehearsal, step);
        note_cpus(&rehearsal);
    }
    for (guint i = 0; i < course->work->len; i++) {
        WorkCourse *work = work_at(&rehearsal, i);
        work->lasts = ends_us[i] > COURSE_TURMOIL_US + COURSE_SPARE_US;
        work->ends_in_cpuset = work->lasts && is_in_cpuset(&rehearsal, work);
    }
    return course;
}

void course_free(Course *course)
{
    g_array_unref(course->work);
    g_hash_table_unref(course->cgroups);
    g_free(course);
}
