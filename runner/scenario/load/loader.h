/* What the files that read a scenario share. Not for use outside runner/scenario. */
#pragma once

#include "runner/base/cgroup_paths.h"
#include "runner/base/yaml/yaml.h"
#include "runner/scenario/expectation.h"
#include "runner/scenario/scenario.h"
#include "runner/scenario/vocabulary.h"

/* A cgroup as the scenario has it, at the moment up to which the steps have been read. */
typedef struct CgroupModel {
    const char *path;
    struct CgroupModel *parent;
    guint depth;
    GPtrArray *children; /* CgroupModel: the live ones */
    GPtrArray *running;  /* Work that was started in it or moved to it, and not stopped */
    const GArray *cpus;  /* its cpuset.cpus, or NULL */
    gboolean removed;
    ScenarioCgroup *initial; /* NULL if a step creates it */
} CgroupModel;

/* The values of $i and $n inside a cgroup with a `count`. Elsewhere @count is 0. */
typedef struct {
    guint index, count;
} CopyIndex;

typedef struct ScenarioLoader {
    Scenario *scenario;
    guint64 written_duration_us; /* before any override */
    gboolean emulated;
    guint64 effort;

    GPtrArray *cgroups;  /* CgroupModel: all that there ever were */
    GHashTable *by_path; /* the latest CgroupModel of each path */
    GHashTable *by_name; /* a name that the scenario gave, to a GPtrArray of Work */
    GPtrArray *homes;    /* by Work.index, the CgroupModel that it starts in */
    GHashTable *phases;
    GHashTable *figures; /* the first FigureSpec of each metric */

    gboolean in_steps;       /* changes become steps at @now_us, and not part of the set-up */
    gboolean in_open_repeat; /* in a round that happens only if the run lasts that long */
    guint64 now_us;
    guint step_count;
    guint snapshot_count;
    gboolean offline[MACHINE_MAX_CPUS];
    gboolean detached;
} ScenarioLoader;

struct ScenarioStore {
    YamlFile *file; /* which owns most of the strings */
    GPtrArray *blocks;
    GPtrArray *arrays;
    GPtrArray *regexes;
    Policy *trace;
    GError *trace_error;
};

/* loader.c */
Scenario *scenario_new(YamlFile *file); /* takes @file */
void loader_init(ScenarioLoader *loader, Scenario *scenario);
void loader_clear(ScenarioLoader *loader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScenarioLoader, loader_clear)

/* What these three return lasts as long as the scenario, as does all that is read below. */
void *loader_keep(ScenarioLoader *loader, void *block);
GArray *loader_keep_array(ScenarioLoader *loader, GArray *array);
const char *loader_format(ScenarioLoader *loader, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A list of scalars, or one; empty for a NULL @node. */
gboolean loader_strings(ScenarioLoader *loader, const YamlNode *node, const char *const **out,
                        GError **error);

/* The absolute path of a readable file or folder, given from the scenario's folder. */
const char *loader_host_path(ScenarioLoader *loader, const YamlNode *node, GError **error);
const char *loader_guest_path(ScenarioLoader *loader, const YamlNode *node, GError **error);

/* @text with $i and $n filled in. */
const char *loader_substitute(ScenarioLoader *loader, const char *text, CopyIndex copy);

/* A path comes without empty and "." components, or as "." if it has no others. */
const char *loader_cgroup_path(ScenarioLoader *loader, const YamlNode *node, const char *text,
                               GError **error);

/* See shape_select_cpus(). */
const GArray *loader_cpus(ScenarioLoader *loader, const YamlNode *node, CopyIndex copy,
                          GError **error);

/* A number, "per-cpu" or "2 per llc", that comes to at most @max. A NULL @node leaves @out. */
gboolean loader_count(ScenarioLoader *loader, const YamlNode *node, guint max, guint *out,
                      GError **error);

/* Counts work done, so that no combination of counts, globs and repeats can take long. A unit
 * of @effort is about that of looking at one value. */
gboolean loader_spend(ScenarioLoader *loader, const YamlNode *node, guint64 effort, GError **error);

/* Adds a copy of @step, which stands at @node, at the present moment. */
gboolean loader_add_step(ScenarioLoader *loader, const YamlNode *node, Step step, GError **error);

/* shape.c, requires.c and guest.c */
gboolean load_machine(ScenarioLoader *loader, const YamlNode *node, GError **error);
gboolean override_machine(VmShape *shape, const ScenarioOverrides *overrides, GError **error);
gboolean load_requires(ScenarioLoader *loader, const YamlNode *node, const VmShape *shape,
                       GError **error);
gboolean load_needs(ScenarioLoader *loader, const YamlNode *node, GError **error);
gboolean load_offline_at_start(ScenarioLoader *loader, const YamlNode *node, GError **error);
gboolean load_guest(ScenarioLoader *loader, const YamlNode *root, GError **error);
gboolean load_shares(ScenarioLoader *loader, const YamlNode *root,
                     const ScenarioOverrides *overrides, GError **error);

/* cgroups.c */
gboolean load_cgroups(ScenarioLoader *loader, const YamlNode *node, GError **error);

/* model.c */

/* The live cgroup at @path, or NULL. */
CgroupModel *model_find(const ScenarioLoader *loader, const char *path);

/* Finds the cgroup at @path, or makes it and any parents that it lacks. */
CgroupModel *model_ensure(ScenarioLoader *loader, const char *path, const YamlNode *node,
                          GError **error);

gboolean model_stop_work(ScenarioLoader *loader, const Work *work, const YamlNode *node,
                         GError **error);

/* Stops the work in @cgroup and below it. */
gboolean model_stop_work_within(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                                GError **error);

/* Removes @cgroup and all below it, and stops their work. */
gboolean model_remove(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                      GError **error);

/* The CgroupModel that the glob, or list of globs, at @node matches: at least one. Removed ones
 * count only with @ever. Free with g_ptr_array_unref(). */
GPtrArray *model_match(ScenarioLoader *loader, const YamlNode *node, gboolean ever, GError **error);

/* Fails if @cpus lie wholly outside the cpuset that holds for @cgroup. */
gboolean model_check_cpus(const CgroupModel *cgroup, const GArray *cpus, const YamlNode *node,
                          GError **error);

/* settings.c */
gboolean load_settings(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                       CopyIndex copy, GError **error);

#define COMMAND_KEYS "env", "status", "user", "background", "results", "known_failures", "metrics"

/* command.c. The first fills in the command that the map @node has under "run". */
gboolean load_command(ScenarioLoader *loader, const YamlNode *node, Work *work, GError **error);
gboolean load_scheduler(ScenarioLoader *loader, const YamlNode *node, const SchedulerSpec **out,
                        GError **error);

/* figures.c */
gboolean load_figures(ScenarioLoader *loader, const YamlNode *node, Work *work, GError **error);

/* For an expectation on a command's metric: checks that its cgroup has such a command, or fills in
 * the only cgroup that does. */
gboolean figures_place_expectation(ScenarioLoader *loader, const YamlNode *node,
                                   Expectation *expectation, GError **error);

/* work.c */
gboolean load_work(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *node,
                   CopyIndex copy, GError **error);
gboolean load_step_command(ScenarioLoader *loader, CgroupModel *cgroup, const YamlNode *step,
                           GError **error);
gboolean work_start(ScenarioLoader *loader, const Work *work, const YamlNode *node, GError **error);

/* after.c and scratch.c. The last two need all the work. */
gboolean load_after(ScenarioLoader *loader, const YamlNode *node, Work *work, GError **error);
gboolean check_afters(const ScenarioLoader *loader, GError **error);
gboolean load_scratch(ScenarioLoader *loader, const YamlNode *node, GError **error);

/* expand.c and actions.c */
gboolean load_steps(ScenarioLoader *loader, const YamlNode *node, GError **error);

/* expectation.c */
gboolean load_expectations(ScenarioLoader *loader, const YamlNode *node, GError **error);

/* stretch.c. Call it last: it multiplies the times that have been read. */
gboolean load_stretch(ScenarioLoader *loader, const YamlNode *node, GError **error);

/* known_failures.c. @node is a list of names, or a map from each name to the reason; or NULL. */
guint count_known_failures(const YamlNode *node);
gboolean read_known_failure(const YamlNode *node, guint index, KnownFailure *out, GError **error);
