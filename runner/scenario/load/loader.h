/* What the files that read a scenario share. Not for use outside runner/scenario. */
#pragma once

#include "runner/base/cgroup_paths.h"
#include "runner/scenario/scenario.h"

/* A cgroup as the scenario has it, at the moment up to which the steps have been read. */
typedef struct Planned {
    const char *path;
    struct Planned *parent;
    guint depth;
    GPtrArray *children; /* Planned: the live ones */
    GPtrArray *running;  /* Work that was started in it or moved to it, and not stopped */
    const GArray *cpus;  /* its cpuset.cpus, or NULL */
    gboolean removed;
    ScenarioCgroup *initial; /* NULL if a step creates it */
} Planned;

/* The values of $i and $n inside a cgroup with a `count`. Elsewhere @count is 0. */
typedef struct {
    guint index, count;
} Copy;

typedef struct {
    Scenario *scenario;
    guint64 written_duration_us; /* before any override */
    gboolean emulated;
    guint64 effort;
    guint64 workers;

    GPtrArray *planned;  /* Planned: all that there ever were */
    GHashTable *by_path; /* the latest Planned of each path */
    GHashTable *by_name; /* a name that the scenario gave, to a GPtrArray of Work */
    GPtrArray *homes;    /* by Work.index, the Planned that it starts in */
    GHashTable *phases;

    gboolean in_steps; /* changes become steps at @now_us, and not part of the set-up */
    guint64 now_us;
    guint step_count;
    guint snapshot_count;
    gboolean offline[MACHINE_MAX_CPUS];
    gboolean detached;
} Loader;

/* loader.c */
Scenario *scenario_new(YamlFile *file); /* takes @file */
void loader_init(Loader *loader, Scenario *scenario);
void loader_clear(Loader *loader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loader, loader_clear)

/* What these three return lasts as long as the scenario, as does all that is read below. */
void *loader_keep(Loader *loader, void *block);
GArray *loader_keep_array(Loader *loader, GArray *array);
const char *loader_format(Loader *loader, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A list of scalars, or one; empty for a NULL @node. */
gboolean loader_strings(Loader *loader, const YamlNode *node, const char *const **out,
                        GError **error);

/* The absolute path of a readable file or folder, given from the scenario's folder. */
const char *loader_host_path(Loader *loader, const YamlNode *node, GError **error);

/* @text with $i and $n filled in. */
const char *loader_substitute(Loader *loader, const char *text, Copy copy);

/* See shape_select_cpus(). */
const GArray *loader_cpus(Loader *loader, const YamlNode *node, Copy copy, GError **error);

/* A number, "per-cpu" or "2 per llc", that comes to at most @max. A NULL @node leaves @out. */
gboolean loader_count(Loader *loader, const YamlNode *node, guint max, guint *out, GError **error);

/* Counts work done, so that no combination of counts, globs and repeats can take long. A unit
 * of @effort is about that of looking at one value. */
gboolean loader_spend(Loader *loader, const YamlNode *node, guint64 effort, GError **error);

/* Adds a copy of @step, at the present moment. */
gboolean loader_add_step(Loader *loader, Step step, GError **error);

/* shape.c, requires.c and guest.c */
gboolean load_machine(Loader *loader, const YamlNode *node, GError **error);
gboolean override_machine(VmShape *shape, const ScenarioOverrides *overrides, GError **error);
gboolean load_requires(Loader *loader, const YamlNode *node, const VmShape *shape, GError **error);
gboolean load_guest(Loader *loader, const YamlNode *root, GError **error);

/* cgroups.c. A path comes without empty and "." components, or as "." if it has no others. */
const char *load_cgroup_path(Loader *loader, const YamlNode *node, const char *text,
                             GError **error);
gboolean load_cgroups(Loader *loader, const YamlNode *node, GError **error);

/* planned.c */
void planned_free(void *data);

/* The live cgroup at @path, or NULL. */
Planned *planned_find(const Loader *loader, const char *path);

/* Finds the cgroup at @path, or makes it and any parents that it lacks. */
Planned *planned_ensure(Loader *loader, const char *path, const YamlNode *node, GError **error);

/* Removes @cgroup and all below it, and stops their work. */
gboolean planned_remove(Loader *loader, Planned *cgroup, const YamlNode *node, GError **error);

/* The Planned that the glob, or list of globs, at @node matches: at least one. Removed ones count
 * only with @ever. Free with g_ptr_array_unref(). */
GPtrArray *planned_match(Loader *loader, const YamlNode *node, gboolean ever, GError **error);

/* Fails if @cpus lie wholly outside the cpuset that holds for @cgroup. */
gboolean planned_check_cpus(const Planned *cgroup, const GArray *cpus, const YamlNode *node,
                            GError **error);

/* settings.c */
gboolean load_settings(Loader *loader, Planned *cgroup, const YamlNode *node, Copy copy,
                       GError **error);

/* command.c. The first fills in the command that the map work->node has under "run". */
gboolean load_command(Loader *loader, Work *work, GError **error);
gboolean load_scheduler(Loader *loader, const YamlNode *node, const SchedulerSpec **out,
                        GError **error);

/* work.c */
gboolean load_work(Loader *loader, Planned *cgroup, const YamlNode *node, Copy copy,
                   GError **error);
gboolean load_step_command(Loader *loader, Planned *cgroup, const YamlNode *step, GError **error);
gboolean work_start(Loader *loader, const Work *work, const YamlNode *node, GError **error);
gboolean work_stop(Loader *loader, const Work *work, const YamlNode *node, GError **error);

/* Stops the work in @cgroup and below it. */
gboolean work_stop_within(Loader *loader, Planned *cgroup, const YamlNode *node, GError **error);

/* timeline.c and actions.c */
gboolean load_steps(Loader *loader, const YamlNode *node, GError **error);

typedef struct {
    const char *key;
    /* @value stands under @key in the map @step. */
    gboolean (*load)(Loader *loader, const YamlNode *value, const YamlNode *step, GError **error);
} Action;

/* Ends with a NULL key. */
extern const Action step_actions[];

/* expectation.c */
gboolean load_expectations(Loader *loader, const YamlNode *node, GError **error);

/* stretch.c. Call it last: it multiplies the times that have been read. */
gboolean load_stretch(Loader *loader, const YamlNode *node, GError **error);
