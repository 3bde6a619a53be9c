/* A made-up scenario's expectations. Faults, ejections and stalls fail a run without any. The
 * bounds here are far from what a sound scheduler gives, so that a busy host does not cross them.
 */
#include "runner/base/cgroup_paths.h"
#include "runner/hunt/generate/private.h"

#include <math.h>

#define CONTEST_CHANCE 0.04
#define QUOTA_CHANCE 0.3
#define QUOTA_SLACK 1.5
#define QUOTA_MARGIN_CPUS 0.15

/* Busy cgroups that no step touches, beside whatever else the scenario does. */
static const struct {
    Need need;
    const char *cgroups, *expectation;
} contests[] = {
    {.need = NEED_CGROUP_WEIGHT,
     .cgroups = "{light: {work: [{kind: spin, count: 3 per cpu}]},"
                " heavy: {set: {cpu.weight: 400}, work: [{kind: spin, count: 3 per cpu}]}}",
     .expectation = "{cgroup: heavy, metric: cpu.usage, ratio_to: light, min: 1.6}"},
    {.need = NEED_NICE,
     .cgroups = "{shared: {set: {cgroup.subtree_control: -cpu}},"
                " shared/eager: {work: [{kind: spin, count: 3 per cpu}]},"
                " shared/polite: {work: [{kind: spin, count: 3 per cpu, nice: 5}]}}",
     .expectation = "{cgroup: shared/eager, metric: cpu.usage, ratio_to: shared/polite, min: 1.4}"},
};

/* 0 if the scheduler does not claim it. */
static GQuark feature_of(Generator *generator, Need need)
{
    gboolean applies =
        (generator->settings.claims >> need & 1) &&
        generator_kernel_has(generator, need == NEED_CGROUP_MAX ? "cpu_max" : "cpu_weight");
    return applies ? generator_declare(generator, "a check of %s", need_names[need]) : 0;
}

void oracles_declare(Generator *generator)
{
    for (guint i = 0; i < G_N_ELEMENTS(contests); i++)
        feature_of(generator, contests[i].need);
    feature_of(generator, NEED_CGROUP_MAX);
}

static void expect(Sketch *sketch, Need need, Draft *expectation)
{
    draft_insert(sketch_list(sketch, "needs"), -1, draft_new("%s", need_names[need]));
    draft_insert(sketch_list(sketch, "expect"), -1, expectation);
}

gboolean oracles_add_contest(Sketch *sketch)
{
    for (guint i = 0; i < G_N_ELEMENTS(contests); i++) {
        GQuark feature = feature_of(sketch->generator, contests[i].need);
        if (!feature || !sketch_takes(sketch, feature, CONTEST_CHANCE))
            continue;
        g_autoptr(Draft) cgroups = draft_new("%s", contests[i].cgroups);
        while (cgroups->children->len)
            draft_insert(draft_get(sketch->draft, "cgroups"), -1, draft_child(cgroups, 0));
        expect(sketch, contests[i].need, draft_new("%s", contests[i].expectation));
        return TRUE;
    }
    return FALSE;
}

/* Whether the only CPU time that cgroups are charged is that which cpu.max governs. */
static gboolean quotas_govern(const Course *course)
{
    const Scenario *scenario = course->scenario;
    for (guint i = 0; i < scenario->work->len; i++) {
        const Work *work = scenario->work->pdata[i];
        if (work_is_realtime(work) || work->policy == SPAWN_POLICY_DEADLINE ||
            work_is_kind(work, "policy-churn") || work_is_kind(work, "interrupts"))
            return FALSE;
    }
    for (guint i = 0; i < scenario->steps->len; i++) {
        const Step *step = scenario->steps->pdata[i];
        if (step->kind == STEP_REMOVE ||
            (step->kind == STEP_SET && g_str_has_prefix(step->setting.name, "cpu.max")))
            return FALSE;
    }
    return !course->swaps_scheduler;
}

static gboolean has_lasting_work(const Course *course, const char *path)
{
    for (guint i = 0; i < course->work->len; i++)
        if (course_work(course, i)->lasts &&
            cgroup_path_is_within(course_work(course, i)->cgroup, path))
            return TRUE;
    return FALSE;
}

static void check_quota(Sketch *sketch, const Course *course)
{
    const Scenario *scenario = course->scenario;
    GQuark feature = feature_of(sketch->generator, NEED_CGROUP_MAX);
    for (guint i = 0; feature && quotas_govern(course) && i < scenario->cgroups->len; i++) {
        const char *path = ((const ScenarioCgroup *)scenario->cgroups->pdata[i])->path;
        double quota = ((CgroupCourse *)g_hash_table_lookup(course->cgroups, path))->least_quota;
        double most = quota * QUOTA_SLACK + QUOTA_MARGIN_CPUS;
        if (most < vm_shape_cpus(&scenario->shape) && has_lasting_work(course, path) &&
            sketch_takes(sketch, feature, QUOTA_CHANCE)) {
            expect(sketch, NEED_CGROUP_MAX,
                   draft_new("{cgroup: %s, metric: cpu.usage, max: %.0f%%}", path, 100 * most));
            return;
        }
    }
}

/* A task that moves itself is in its new cgroup a moment before it is on that cgroup's CPUs. */
static void check_cpusets(Sketch *sketch, const Course *course)
{
    gboolean confined = FALSE;
    for (guint i = 0; i < course->work->len; i++) {
        if (work_is_kind(course_work(course, i)->work, "cgroup-churn"))
            return;
        confined |= course_work(course, i)->ends_in_cpuset;
    }
    if (confined)
        draft_insert(sketch_list(sketch, "expect"), -1, draft_new("{check: cpuset-isolation}"));
}

void oracles_add_checks(Sketch *sketch, const Course *course)
{
    check_quota(sketch, course);
    check_cpusets(sketch, course);
}
